"""Writes models of a fixed batch, from x to y. The arguments are a folder, and then their names.

NAME_SIZE.pb is a frozen graph, whose shapes TensorFlow's optimizer has folded into constants.
NAME_SIZE is a SavedModel, as Keras 3 exports it.
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.grappler import tf_optimizer

IS_TF1 = tf.__version__.startswith("1.")
v1, layers = tf.compat.v1, tf.keras.layers


def weights(*shape):
    return tf.constant(np.random.RandomState(sum(shape)).randn(*shape).astype("float32") / 2)


def stack(*steps):
    def call(x):
        for step in steps:
            x = step(x)
        return x

    return call


def encoder():
    """Is two blocks of a transformer over tokens."""
    embed, head = layers.Embedding(20, 8), stack(layers.GlobalAveragePooling1D(), layers.Dense(3))

    def block(y):
        y = layers.LayerNormalization()(y + layers.MultiHeadAttention(2, 4, dropout=0.1)(y, y))
        return layers.LayerNormalization()(y + layers.Dense(8)(layers.Dense(16, "gelu")(y)))

    return stack(embed, block, block, head)


def decoder(x):
    """Has positions, a causal mask, and a mask for padding."""
    y = layers.Embedding(20, 8, mask_zero=True)(x)
    y = layers.Lambda(lambda y: y + weights(6, 8), mask=lambda _, mask: mask)(y)
    y = layers.Add()([y, layers.MultiHeadAttention(2, 4)(y, y, use_causal_mask=True)])
    return layers.Dense(20, "softmax")(layers.LayerNormalization()(y))


def masked():
    recurrent = layers.Bidirectional(layers.LSTM(4, return_sequences=True)), layers.GRU(3)
    return stack(layers.Embedding(20, 8, mask_zero=True), *recurrent)


def transformer():
    attend = layers.MultiHeadAttention(2, 4)
    norm, dense = layers.LayerNormalization(), stack(layers.Dense(16, "gelu"), layers.Dense(8))

    def call(x):
        token = tf.tile(weights(1, 1, 8), [x.shape[0], 1, 1])
        y = tf.concat([token, x], 1)
        y = norm(y + attend(y, y, use_causal_mask=True))
        return (y + dense(y))[:, -1]

    return call


def heads(x):
    """Merges the batch with the heads, time first, as converted PyTorch models do."""
    rows = int(x.shape[0])
    y = tf.reshape(tf.transpose(x, [1, 0, 2]), [6 * rows, 8]) @ weights(8, 8)
    y = tf.transpose(tf.reshape(y, [6, rows * 2, 4]), [1, 0, 2])
    y = tf.nn.softmax(tf.matmul(y, y, transpose_b=True)) @ y
    y = tf.reshape(tf.transpose(y, [1, 0, 2]), [6, rows, 8])
    return tf.transpose(y, [1, 0, 2])


def flow(x):
    rows = int(x.shape[0])

    def step(at, state):
        flat = tf.reshape(x, [rows * 6, 8]) @ weights(8, 2)
        new = tf.tanh(tf.concat([tf.reshape(flat, [rows, 12]), state], 1) @ weights(16, 4))
        return at + 1, tf.cond(at > 0, lambda: new, lambda: tf.ones([rows, 4]))

    return tf.while_loop(lambda at, _: at < 3, step, (0, tf.zeros([rows, 4])))[1]


def sliced(x):
    rows = int(x.shape[0])
    y = tf.slice(x, [0, 1, 0], [rows, 4, 8]) + x[:rows, :4]
    y = tf.concat([y, tf.broadcast_to(weights(8), [rows, 1, 8]), tf.fill([rows, 1, 8], 2.0)], 1)
    return v1.ensure_shape(
        tf.squeeze(tf.reduce_max(y, 1, keepdims=True)) + tf.zeros([rows, 8]), [rows, 8]
    )


def mapped(x):
    return tf.map_fn(lambda row: tf.tanh(row @ weights(8, 3)) - tf.reduce_mean(row), x)


def last_step(x):
    rows = int(x.shape[0])
    return tf.gather_nd(
        x, tf.stack([tf.range(rows), tf.argmax(x[..., 0], 1, output_type=tf.int32)], 1)
    )


def dynamic_rnn():
    cell = v1.nn.rnn_cell.LSTMCell(4)
    return lambda x: v1.nn.dynamic_rnn(cell, x, dtype=tf.float32)[0]


SEQUENCE, IMAGE = (6, 8), (8, 8, 2)
MODELS = {
    "encoder": ((6,), encoder),
    "decoder": ((6,), lambda: decoder),
    "masked": ((6,), masked),
    "transformer": (SEQUENCE, transformer),
    "lstm": (SEQUENCE, lambda: stack(layers.LSTM(4, return_sequences=True), layers.Dense(3))),
    "dense": (
        SEQUENCE,
        lambda: stack(
            layers.Dense(5), layers.LayerNormalization(), layers.Flatten(), layers.Dense(3)
        ),
    ),
    "recurrent": (
        SEQUENCE,
        lambda: stack(
            layers.Bidirectional(layers.LSTM(4, return_sequences=True)),
            layers.GRU(4, return_sequences=True),
            layers.TimeDistributed(layers.Dense(3)),
            layers.SimpleRNN(2),
        ),
    ),
    "unrolled": (SEQUENCE, lambda: layers.LSTM(4, unroll=True)),
    "image": (
        IMAGE,
        lambda: stack(
            layers.Conv2DTranspose(2, 3, strides=2),
            layers.UpSampling2D(),
            layers.SeparableConv2D(3, 3, dilation_rate=2),
            layers.Reshape((-1, 3)),
            layers.Conv1D(2, 3, padding="causal", dilation_rate=2),
            layers.MaxPooling1D(),
        ),
    ),
    "video": ((3, *IMAGE), lambda: stack(layers.ConvLSTM2D(2, 3), layers.GlobalAveragePooling2D())),
    "dynamic_rnn": (SEQUENCE, dynamic_rnn),
    **{f.__name__: (SEQUENCE, lambda f=f: f) for f in (heads, flow, sliced, mapped, last_step)},
}


def frozen(call, shape):
    if IS_TF1:
        with tf.Session() as session:
            tf.identity(call(tf.placeholder(tf.float32, shape, "x")), "y")
            session.run(tf.global_variables_initializer())
            graph = session.graph.as_graph_def(add_shapes=True)
            return tf.graph_util.convert_variables_to_constants(session, graph, ["y"])
    call(tf.ones(shape))
    function = tf.function(lambda x: tf.identity(call(x), "y"))
    concrete = function.get_concrete_function(tf.TensorSpec(shape, name="x"))
    if concrete.variables:
        concrete = convert_variables_to_constants_v2(concrete, lower_control_flow=False)
    return concrete.graph.as_graph_def(add_shapes=True)


def folded(graph_def):
    meta = v1.MetaGraphDef(graph_def=graph_def)
    meta.collection_def["train_op"].node_list.value.append("y")
    config = v1.ConfigProto()
    options = config.graph_options.rewrite_options
    options.optimizers.append("constfold")
    options.constant_folding, options.min_graph_nodes = options.AGGRESSIVE, -1
    return tf_optimizer.OptimizeGraph(config, meta)


def export(call, shape, path):
    x = tf.keras.Input(batch_shape=shape, dtype="int32" if len(shape) == 2 else "float32", name="x")
    tf.keras.Model(x, {"y": call(x)}).export(path, verbose=False)


for label in sys.argv[2:]:
    name, size = label.replace(".pb", "").rsplit("_", 1)
    tf.keras.backend.clear_session()
    if not IS_TF1:
        tf.keras.utils.set_random_seed(0)
    dims, make = MODELS[name]
    shape, path = (int(size), *dims), f"{sys.argv[1]}/{label}"
    if label.endswith(".pb"):
        Path(path).write_bytes(folded(frozen(make(), shape)).SerializeToString())
    else:
        export(make(), shape, path)
