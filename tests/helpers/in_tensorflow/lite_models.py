"""Converts small models with the real converter, into `.tflite` files in a folder.

The arguments are that folder and the folder of tfnb's examples. A source that is made here is
saved beside its conversion, under the same name.
"""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

FOLDER, EXAMPLES = map(Path, sys.argv[1:])
IMAGES = np.load(EXAMPLES / "digits.npz")["images"].astype(np.float32) / 16
RANDOM = np.random.default_rng(0)
OPTIMIZE = {"optimizations": [tf.lite.Optimize.DEFAULT]}
INT8 = OPTIMIZE | {"representative_dataset": lambda: ([image[None]] for image in IMAGES[:100])}


def write(name, converter, ops=None, types=None, **settings):
    converter.target_spec.supported_ops = ops or converter.target_spec.supported_ops
    converter.target_spec.supported_types = types or []
    vars(converter).update(settings)
    (FOLDER / f"{name}.tflite").write_bytes(converter.convert())


def digits(name, shape=(None, 8, 8, 1), **settings):
    ends = ["image"], ["probabilities"], {"image": list(shape)}
    converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(
        str(EXAMPLES / "digits.pb"), *ends
    )
    write(name, converter, **settings)


def saved(name, source=None, **settings):
    write(
        name, tf.lite.TFLiteConverter.from_saved_model(str(FOLDER / (source or name))), **settings
    )


def module(name, signatures, holder=None, **settings):
    traced = {
        key: tf.function(function).get_concrete_function(*specs)
        for key, (function, *specs) in signatures.items()
    }
    tf.saved_model.save(holder or tf.Module(), str(FOLDER / name), traced)
    saved(name, **settings)


def spec(name, *shape, dtype=tf.float32):
    return tf.TensorSpec(shape, dtype, name)


def weights(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


digits("digits")
digits(
    "digits_int8", (1, 8, 8, 1), inference_input_type=tf.int8, inference_output_type=tf.int8, **INT8
)
digits("digits_float16", types=[tf.float16], **OPTIMIZE)
digits("digits_dynamic", **OPTIMIZE)
digits("digits_outside", _experimental_use_buffer_offset=True)

keras.utils.set_random_seed(0)
layers = keras.layers
image = keras.Input((8, 8, 1), name="image")
x = layers.Conv2D(8, 3, padding="same", name="stem")(image)
x = layers.ReLU(6.0, name="stem_relu")(layers.BatchNormalization(name="stem_norm")(x))
y = layers.DepthwiseConv2D(3, padding="same", activation="relu", name="depthwise")(x)
x = layers.MaxPooling2D(name="pool")(layers.Add(name="add")([x, y]))
x = layers.Conv2DTranspose(4, 3, strides=2, name="up")(x)
features = layers.Dense(16, activation="relu", name="hidden")(layers.Flatten(name="flat")(x))
scores = layers.Dense(10, activation="softmax", name="scores")(features)
model = keras.Model(image, {"scores": scores, "features": features})
for weight in (w for w in model.weights if w.name in ("bias", "beta", "moving_mean")):
    weight.assign(weights(*weight.shape) / 10)
model.export(FOLDER / "keras", verbose=False)
saved("keras")
saved("keras_int8", "keras", **INT8)

MATRIX = weights(4, 4)
SPARSE = weights(64, 32) * (RANDOM.random((64, 32)) < 0.1)


def flow(x, count):
    _, y = tf.while_loop(lambda i, y: i < count, lambda i, y: (i + 1, tf.tanh(y @ MATRIX)), (0, x))
    return {"y": tf.cond(count > 2, lambda: tf.sin(y) @ MATRIX, lambda: tf.exp(y))}


module("flow", {"serving_default": (flow, spec("x", 1, 4), spec("count", dtype=tf.int32))})


def looped(x):
    kernel = weights(3, 3, 2, 2)
    x = tf.nn.atrous_conv2d(x, kernel, 2, "SAME")
    _, y = tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, tf.tanh(y + x)), (0, x))
    return {"y": y}


module("looped", {"serving_default": (looped, spec("x", None, None, None, 2))})
module(
    "two_signatures",
    {
        "encode": (lambda x: {"code": tf.nn.relu(x @ MATRIX)}, spec("x", None, 4)),
        "decode": (
            lambda code: {"x": code @ MATRIX.T, "top": tf.argmax(code, 1)},
            spec("code", None, 4),
        ),
    },
)
counter = tf.Module()
counter.total = tf.Variable([1.0, 2.0])
module(
    "counter",
    {"serving_default": (lambda x: {"total": counter.total.assign_add(x)}, spec("x", 2))},
    counter,
)
module(
    "sparse",
    {"serving_default": (lambda x: {"y": x @ SPARSE}, spec("x", 1, 64))},
    optimizations=[tf.lite.Optimize.EXPERIMENTAL_SPARSITY],
)
module(
    "words",
    {
        "serving_default": (
            lambda i: {"word": tf.gather(["no", "yes", "é"], i)},
            spec("i", None, dtype=tf.int32),
        )
    },
)


def shapely(x):
    """Applies many of the ops whose results are shaped by their inputs."""
    y = tf.nn.depthwise_conv2d(x, weights(3, 3, 3, 2), [1, 2, 2, 1], "VALID")
    y = tf.nn.avg_pool2d(tf.pad(y, [[0, 0], [1, 2], [0, 1], [0, 0]]), 2, 2, "SAME")
    y = tf.image.resize(tf.concat([y, tf.nn.leaky_relu(y)], -1), tf.shape(x)[1:3])
    rows = tf.reshape(y[:, 1:, ::2], [tf.shape(x)[0], -1, 12])
    a, b = tf.split(rows, 2, -1)
    scores = tf.nn.softmax(tf.matmul(a, b, transpose_b=True))
    flat = tf.reshape(tf.transpose(a, [1, 0, 2]), [-1, 6]) @ weights(6, 5)
    return {"scores": tf.reduce_max(scores, 1), "flat": tf.gather(flat, [0, 2], axis=1)}


module("shapely", {"serving_default": (shapely, spec("x", None, None, None, 3))})
module(
    "flex",
    {"serving_default": (lambda x: {"y": tf.math.erf(tf.roll(x, 1, 0))}, spec("x", 4))},
    ops=[tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS],
)
