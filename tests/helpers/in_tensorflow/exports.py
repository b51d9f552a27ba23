"""Writes SavedModels that cover what a flat model has to get right."""

import os
import sys

import keras
import numpy as np
import tensorflow as tf

FOLDER = sys.argv[1]
layers = keras.layers


def export(name, inputs, outputs):
    model = keras.Model(inputs, outputs, name="net")
    random = np.random.RandomState(0)
    # Fresh layers have zeros and ones, which would hide mistakes.
    model.set_weights(
        [w + random.uniform(0, 0.3, w.shape) * (w.ndim == 1) for w in model.get_weights()]
    )
    model.export(f"{FOLDER}/{name}", verbose=False)


def cnn():
    x = y = keras.Input((16, 16, 3), name="image")
    y = layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(8, 3, padding="same")(y)))
    z = layers.BatchNormalization()(layers.DepthwiseConv2D(3, padding="same", use_bias=False)(y))
    y = layers.MaxPooling2D()(layers.Dropout(0.2)(y + z))
    y = layers.Reshape((-1, 8))(y)
    y = layers.BatchNormalization()(layers.Conv1D(6, 3, dilation_rate=2)(y))
    y = layers.BatchNormalization()(layers.Dense(5)(y))
    features = layers.GlobalAveragePooling1D()(y)
    export("cnn", x, {"features": features, "scores": layers.Dense(3, "softmax")(features)})


def transformer():
    x = keras.Input((6,), dtype="int32", name="tokens")
    y = layers.Embedding(20, 8)(x)
    for _ in range(2):
        y = layers.LayerNormalization()(y + layers.MultiHeadAttention(2, 4, dropout=0.1)(y, y))
        y = layers.LayerNormalization()(y + layers.Dense(8)(layers.Dense(16, "gelu")(y)))
    export("transformer", x, layers.Dense(3)(layers.GlobalAveragePooling1D()(y)))


def lstm():
    for name, batch in (("lstm", None), ("lstm_of_one", 1)):
        x = keras.Input(batch_shape=(batch, 5, 3), name="steps")
        y = layers.Bidirectional(layers.LSTM(4, return_sequences=True))(x)
        export(name, x, layers.Dense(2)(layers.GRU(4, recurrent_dropout=0.1)(y)))


def flow():
    """Has batch norms in a loop, and in a branch inside it, and counts its calls."""
    model, random = tf.Module(), np.random.RandomState(0)
    model.kernel = tf.Variable(random.randn(3, 3, 2, 2).astype("float32") / 4)
    model.stats = [tf.Variable(random.uniform(0.5, 1, 2).astype("float32")) for _ in range(4)]
    model.calls = tf.Variable(10)

    @tf.function
    def block(x):
        y = tf.nn.conv2d(x, model.kernel, 1, "SAME", name="conv")
        return tf.compat.v1.nn.fused_batch_norm(y, *model.stats, is_training=False)[0]

    def step(count, x):
        y = tf.nn.tanh(block(x))
        return count + 1, tf.cond(count > 0, lambda: block(y), lambda: tf.negative(y, name="flip"))

    spec = tf.TensorSpec([None, 4, 4, 2], name="x"), tf.TensorSpec([], name="unread")

    @tf.function(input_signature=spec)
    def serve(x, unread):
        y = tf.while_loop(lambda count, _: count < 3, step, (0, x), name="loop")[1]
        return {"y": y, "calls": model.calls.assign_add(1), "same": x}

    tf.saved_model.save(model, f"{FOLDER}/flow", serve)


def resources():
    """Has no signature, but tables and an asset. A second export wraps it in a signature."""
    with open(words := f"{FOLDER}/words.txt", "w") as file:
        file.write("wren\t4\ntern\t5\r\ngull\t6")
    model = tf.Module()
    model.gain, model.bias, model.file = (
        tf.Variable(2.0),
        tf.Variable(3.0),
        tf.saved_model.Asset(words),
    )
    columns = tf.lookup.TextFileInitializer(words, tf.string, 0, tf.int64, 1, value_index_offset=2)
    model.fixed = tf.lookup.StaticHashTable(columns, -1)
    model.learnt = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, 0)
    model.learnt.insert(["owl"], tf.constant([70], tf.int64))

    def find(myX, words):
        ids = model.fixed.lookup(words) + model.learnt.lookup(words)
        return {"y": myX * model.gain + model.bias, "ids": ids, "text": tf.io.read_file(model.file)}

    spec = tf.TensorSpec([]), tf.TensorSpec([None], tf.string)
    model.inner = tf.Module()
    model.inner.find = tf.function(find, input_signature=spec)
    tf.saved_model.save(model, f"{FOLDER}/unsigned")
    outer = tf.Module()
    outer.loaded = tf.saved_model.load(f"{FOLDER}/unsigned")
    serve = tf.function(lambda x, words: outer.loaded.inner.find(x, words), input_signature=spec)
    tf.saved_model.save(outer, f"{FOLDER}/resources", serve)
    os.remove(words)


def grouped():
    """Keras has XLA compile its convolution."""
    x = keras.Input((6, 6, 4), name="image")
    export("grouped", x, layers.Conv2D(8, 3, groups=2, activation="relu")(x))


def stateful():
    x = keras.Input(batch_shape=(2, 3, 4), name="steps")
    export("stateful", x, layers.Dense(2, name="head")(layers.LSTM(3, stateful=True)(x)))


def tables():
    """Has a dense table, an anonymous one and one of vectors."""
    model, keys, lookup = tf.Module(), tf.constant([3, 9, 12], tf.int64), tf.lookup.experimental
    model.dense = lookup.DenseHashTable(tf.int64, tf.float32, [0.0, 0.0], -1, -2, 16)
    model.vectors = lookup.MutableHashTable(tf.int64, tf.float32, [0.0, 0.0])
    pairs = tf.lookup.KeyValueTensorInitializer(keys, [0.5, 1.5, 2.5])
    model.anonymous = tf.lookup.StaticHashTable(pairs, -1.0, experimental_is_anonymous=True)
    for table in (model.dense, model.vectors):
        table.insert(keys, [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int64, name="x")])
    def serve(x):
        x = tf.concat([x, keys], 0)
        return {name: getattr(model, name).lookup(x) for name in ("dense", "vectors", "anonymous")}

    tf.saved_model.save(model, f"{FOLDER}/tables", serve)


def session():
    """Is a TF1 export with a sparse output, and two nodes for one table."""
    with open(words := f"{FOLDER}/words.txt", "w") as file:
        file.write("wren\ntern\ngull\n")
    v1, index = tf.compat.v1, tf.lookup.TextFileIndex
    with tf.Graph().as_default(), v1.Session() as running:
        x, found = v1.placeholder(tf.string, [None], "words"), []
        for _ in range(2):
            columns = (tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER)
            lines = tf.lookup.TextFileInitializer(words, *columns, value_index_offset=2)
            table = v1.lookup.StaticHashTable(lines, -1)
            found.append(table.lookup(x))
        outputs = {"ids": found[0], "sparse": tf.sparse.from_dense(found[1])}
        start = v1.tables_initializer()
        v1.saved_model.simple_save(running, f"{FOLDER}/session", {"words": x}, outputs, start)
    os.remove(words)


keras.utils.set_random_seed(0)
for write in (cnn, transformer, lstm, flow, resources, grouped, stateful, tables, session):
    write()
