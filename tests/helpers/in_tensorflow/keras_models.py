"""Writes each named Keras model into a folder, frozen by TensorFlow and as a SavedModel."""

import json
import sys

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

IS_TF1 = tf.__version__.startswith("1.")
keras = tf.keras
layers = keras.layers


def stack(shape, *steps):
    y = x = keras.Input(shape)
    for step in steps:
        y = step(y)
    return keras.Model(x, y)


def attention():
    x = keras.Input((6, 8))
    y = layers.Attention()([x, x]) + layers.AdditiveAttention()([x, x])
    if not IS_TF1:
        y = layers.MultiHeadAttention(2, 4)(y, y, use_causal_mask=True)
        y = layers.Dense(8, activation="gelu")(layers.GroupNormalization(2)(y))
    return keras.Model(x, layers.GlobalAveragePooling1D()(layers.LayerNormalization()(y)))


OURS = {
    "attention": attention,
    "recurrent": lambda: stack(
        (5, 3),
        layers.Masking(),
        layers.Bidirectional(layers.LSTM(4, return_sequences=True)),
        layers.GRU(4, return_sequences=True),
        layers.TimeDistributed(layers.Dense(3)),
        layers.SimpleRNN(2),
    ),
    "video": lambda: stack(
        (3, 8, 8, 2),
        layers.Conv3D(3, 2, padding="same"),
        layers.ConvLSTM2D(2, 3),
        layers.Conv2DTranspose(2, 3, strides=2),
        layers.UpSampling2D(interpolation="bilinear"),
        layers.SeparableConv2D(3, 3, dilation_rate=2),
        layers.PReLU(),
        layers.Reshape((-1, 3)),
        layers.Conv1D(2, 3, padding="causal", dilation_rate=2),
        layers.MaxPooling1D(),
    ),
}


def build(name):
    if name in OURS:
        return OURS[name]()
    return getattr(keras.applications, name)(
        weights=None, include_top=False, input_shape=(96, 96, 3)
    )


def varied(weights):
    """Fresh layers have zeros and ones, which would hide mistakes."""
    random = np.random.RandomState(0)
    return [
        w + random.uniform(0, 0.1, w.shape).astype(w.dtype)
        if w.ndim == 1 and w.dtype.kind == "f"
        else w
        for w in weights
    ]


def write(name, folder):
    keras.backend.clear_session()
    if IS_TF1:
        keras.backend.set_learning_phase(0)
    model = build(name)
    model.set_weights(varied(model.get_weights()))
    if IS_TF1:
        session, (x,), (y,) = keras.backend.get_session(), model.inputs, model.outputs
        graph = tf.graph_util.convert_variables_to_constants(
            session, session.graph_def, [y.op.name]
        )
        tf.saved_model.simple_save(session, f"{folder}/{name}", {"x": x}, {"y": y})
    else:
        spec = tf.TensorSpec(model.inputs[0].shape, name="x")
        call = tf.function(lambda x: {"y": model(x, training=False)}, input_signature=[spec])
        frozen = convert_variables_to_constants_v2(call.get_concrete_function())
        graph, (x,), (y,) = frozen.graph.as_graph_def(), frozen.inputs, frozen.outputs
        archive = keras.export.ExportArchive()
        archive.track(model)
        archive.add_endpoint("serving_default", call)
        archive.write_out(f"{folder}/{name}", verbose=False)
    with open(f"{folder}/{name}.pb", "wb") as file:
        file.write(graph.SerializeToString())
    return {"input": x.name, "shape": [2, *x.shape.as_list()[1:]], "output": y.name}


print(json.dumps({name: write(name, sys.argv[1]) for name in sys.argv[2:]}))
