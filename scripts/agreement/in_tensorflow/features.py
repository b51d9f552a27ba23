"""Writes small SavedModels into FOLDER, each with one feature on which converters may trip.

They cover variables, lookup tables, tensor lists, control flow, open shapes and Keras's layers.
Further arguments pick some by name.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

FOLDER, WANTED = Path(sys.argv[1]), sys.argv[2:]
Spec, raw, lookup = tf.TensorSpec, tf.raw_ops, tf.lookup
FIXED, OPEN, WORDS = Spec([2, 3]), Spec([None, 3]), Spec([2], "string")
ROOT = 0.5**0.5


def save(name: str, function: Callable, *specs: tf.TensorSpec, holds: object = None) -> None:
    if name in WANTED or not WANTED:
        module = tf.Module()
        module.held = holds
        traced = tf.function(function, autograph=False).get_concrete_function(*specs)
        tf.saved_model.save(module, str(FOLDER / name), traced)


def export(name: str, shape: list[int | None], *steps: Callable, dtype: str = "float32") -> None:
    if name in WANTED or not WANTED:
        x = y = keras.Input(batch_shape=shape, dtype=dtype)
        for step in steps:
            y = step(y)
        model = keras.Model(x, y)
        model.export(FOLDER / name, verbose=False, input_signature=[Spec(shape, dtype)])


def variables() -> None:
    def assigning(variable: tf.Variable) -> Callable:
        return lambda x: variable.assign(x).read_value()

    for dtype in ("float32", "float16", "int16", "int64", "bool", "string"):
        held = tf.Variable(tf.zeros([2, 3], dtype))
        save(f"variable_{dtype}", assigning(held), Spec([2, 3], dtype), holds=held)
    v = tf.Variable(tf.zeros([2, 3]))
    uses = {
        "add": lambda x: v.assign_add(x) + 1,
        "scatter_nd": lambda x: v.scatter_nd_update([[0]], x[:1]) + 1,
        "scatter_add": lambda x: v.scatter_add(tf.IndexedSlices(x[:1], [0])) + 1,
        "scatter_sub": lambda x: v.scatter_sub(tf.IndexedSlices(x[:1], [0])) + 1,
        "gather": lambda x: tf.gather(v, tf.cast(x, "int32")),
        "gather_nd": lambda x: v.gather_nd(tf.cast(x[0, :2], "int32")),
        "slice": lambda x: v[0].assign(x[0]) + 1,
        "in_loop": lambda x: tf.while_loop(
            lambda s: s < 3, lambda s: [v.assign_add(x)[0, 0]], [0.0]
        ),
        "folded": lambda x: x + tf.math.erf(v),
    }
    for name, use in uses.items():
        save(f"variable_{name}", use, FIXED, holds=v)


def tables() -> None:
    def static(keys: Any, values: Any, **options: bool) -> lookup.StaticHashTable:
        pairs = lookup.KeyValueTensorInitializer(keys, values)
        return lookup.StaticHashTable(pairs, values[0], **options)

    word, number = tf.constant(["a"]), tf.constant([1], "int64")
    FOLDER.mkdir(parents=True, exist_ok=True)
    (path := FOLDER / "words.txt").write_text("a\nb\n")
    lines = lookup.TextFileInitializer(str(path), "string", -2, "int64", -1)
    kinds = {
        "string_int64": static(word, number),
        "int64_string": static(number, word),
        "int64_int64": static(number, number),
        "string_float32": static(word, tf.constant([1.0])),
        "anonymous": static(word, number, experimental_is_anonymous=True),
        "mutable": lookup.experimental.MutableHashTable("string", "int64", 0),
        "file": lookup.StaticHashTable(lines, 0),
        "buckets": lookup.StaticVocabularyTable(lookup.KeyValueTensorInitializer(word, number), 2),
    }
    for name, table in kinds.items():
        save(f"table_{name}", table.lookup, Spec([2], table.key_dtype), holds=table)
    table = kinds["string_int64"]
    save("table_size", lambda x: table.lookup(x) + table.size(), WORDS, holds=table)
    save("table_export", lambda x: table.lookup(x) + table.export()[1], WORDS, holds=table)
    path.unlink()


def lists() -> None:
    def filled(x: tf.Tensor, **options: Any) -> tf.TensorArray:
        start = [0, tf.TensorArray("float32", **options)]
        return tf.while_loop(lambda i, _: i < 2, lambda i, a: [i + 1, a.write(i, x[i])], start)[1]

    def array() -> tf.TensorArray:
        return tf.TensorArray("float32", 2)

    for dtype in ("float32", "float64", "int32", "uint8", "bool", "string"):
        save(
            f"map_{dtype}",
            lambda x: tf.map_fn(lambda r: tf.concat([r, r], 0), x),
            Spec([2, 3], dtype),
        )
    save("map_open_batch", lambda x: tf.map_fn(tf.tanh, x), OPEN)
    save("map_open_elements", lambda x: tf.map_fn(tf.tanh, x), Spec([2, None]))
    save("scan", lambda x: tf.scan(tf.add, x), OPEN)
    save("list_growing", lambda x: filled(x, size=0, dynamic_size=True).stack(), FIXED)
    save("list_concat", lambda x: filled(x, size=2, element_shape=[3]).concat(), FIXED)
    save("list_gather", lambda x: filled(x, size=2, element_shape=[3]).gather([1]), FIXED)
    save("list_without_loop", lambda x: array().write(0, x).write(1, x * 2).stack(), OPEN)
    save("list_unstack", lambda x: array().unstack(x).read(1), Spec([2, None]))
    save("list_scatter", lambda x: array().scatter([1, 0], x).stack(), FIXED)
    save("list_split", lambda x: array().split(x, [1, 1]).stack(), FIXED)


def flow() -> None:
    def asserting(x: tf.Tensor) -> tf.Tensor:
        tf.debugging.assert_positive(tf.math.erf(x))
        return x + 1

    save("cond", lambda x: tf.cond(x[0, 0] > 0, lambda: x + 1, lambda: x * 2), FIXED)
    save("cond_erf", lambda x: tf.cond(x[0, 0] > 0, lambda: tf.math.erf(x), lambda: x), FIXED)
    save(
        "cond_dead", lambda x: tf.cond(tf.shape(x)[1] > 5, lambda: tf.math.erf(x), lambda: x), OPEN
    )
    save(
        "case", lambda x: tf.switch_case(tf.cast(x[0, 0], "int32"), [lambda: x, lambda: -x]), FIXED
    )
    save("assert", asserting, FIXED)
    save("print", lambda x: (tf.print(x), x + 1)[1], FIXED)
    save("check_numerics", lambda x: tf.debugging.check_numerics(x, "x"), FIXED)
    save("ensure_shape", lambda x: tf.ensure_shape(x, [2, 3]) + 1, OPEN)
    save("ensure_known_shape", lambda x: tf.ensure_shape(x, [None, 3]) + 1, OPEN)
    save("python", lambda x: tf.numpy_function(np.sin, [x], "float32"), FIXED)


def arithmetic() -> None:
    erf, both_open = tf.math.erf, Spec([None, None])
    save("gelu", tf.nn.gelu, FIXED)
    save("gelu_erf", lambda x: 0.5 * x * (1 + erf(x / 2**0.5)), OPEN)
    save("gelu_reordered", lambda x: x * (1 + erf(x * ROOT)) * 0.5, FIXED)
    save("folded_erf", lambda x: x + erf(tf.constant([1.0, 2, 3])), FIXED)
    save("bfloat16_input", lambda x: tf.reshape(x, [6]), Spec([2, 3], "bfloat16"))
    save("dropout", lambda x: tf.nn.dropout(x, 0.1), FIXED)
    save("stateless_random", lambda x: x + tf.random.stateless_uniform([2, 3], [1, 2]), FIXED)
    save("suppression", lambda x: tf.image.non_max_suppression(x, x[:, 0], 3), Spec([2, 4]))
    save("stft", lambda x: tf.abs(tf.signal.stft(x, 16, 8)), Spec([1, 64]))
    save("trace", lambda x: tf.einsum("aa->a", x), Spec([3, 3]))
    save("einsum_sum", lambda x: raw.Einsum(inputs=[x, x], equation="ab,cb->a"), FIXED)
    save("einsum_open", lambda x: tf.einsum("abc,adc->abd", x, x), Spec([None, None, 4]))
    save("new_axis", lambda x: x[:, None], both_open)
    save("new_last_axis", lambda x: x[..., None], both_open)
    save("band_part", lambda x: tf.linalg.band_part(x, -1, 0), both_open)
    save("boolean_mask", lambda x: tf.boolean_mask(x, x[:, 0] > 0), OPEN)
    save("rank_seven", lambda x: tf.pad(x, [[1, 0]] * 7), Spec([2] * 7))
    for name, dims in (("channels", [1, 4, 4, None]), ("size", [None, None, None, 3])):
        save(
            f"open_{name}", lambda x: tf.nn.conv2d(x, tf.ones([3, 3, 3, 2]), 1, "SAME"), Spec(dims)
        )


def computed_shapes() -> None:
    def convolving(step: Callable) -> Callable:
        return lambda x: tf.nn.conv2d(step(x), tf.ones([3, 3, 3, 2]), 1, "SAME")

    steps = {
        "repeat_rows": lambda x: tf.repeat(x, 2, axis=1),
        "repeat_columns": lambda x: tf.repeat(x, 2, axis=2),
        "repeat_ensured": lambda x: tf.ensure_shape(tf.repeat(x, 2, axis=1), x.shape),
        "computed_padding": lambda x: tf.pad(x, [[0, 0], [0, tf.shape(x)[1] % 2], [0, 0], [0, 0]]),
    }
    for name, step in steps.items():
        save(name, convolving(step), Spec([None, None, None, 3]))


def keras_layers() -> None:
    def attend(x: keras.KerasTensor) -> keras.KerasTensor:
        return layers.MultiHeadAttention(2, 4)(x, x, use_causal_mask=True)

    image, steps = [None, 4, 4, 4], [None, 4, 3]
    export("rnn", steps, layers.SimpleRNN(2))
    export("unrolled", steps, layers.LSTM(2, unroll=True))
    export("open_time", [1, None, 3], layers.LSTM(2, return_sequences=True))
    export("stateful", [1, 4, 3], layers.LSTM(2, stateful=True))
    export("conv_lstm", [1, 2, 4, 4, 1], layers.ConvLSTM2D(2, 3))
    export("conv_3d", [*image, 1], layers.Conv3D(2, 3), layers.MaxPooling3D())
    export("upsampling", image, layers.Conv2DTranspose(2, 3, 2), layers.UpSampling2D())
    export("open_upsampling", [None, None, None, 3], layers.UpSampling2D(), layers.Conv2D(2, 3))
    export("bicubic", image, layers.Resizing(8, 8, "bicubic"))
    export("norms", image, layers.GroupNormalization(2), layers.UnitNormalization(), layers.PReLU())
    activations = ("elu", "selu", "softplus", "swish", "mish", "hard_silu", "log_softmax", "gelu")
    export("activations", steps, *map(layers.Activation, activations))
    export("causal", steps, layers.Conv1D(4, 2, padding="causal", dilation_rate=2))
    export("open_attention", [None, None, 8], attend)
    export("hashing", [None, 2], layers.Hashing(4), layers.CategoryEncoding(4), dtype="string")
    export("integer_lookup", [None, 2], layers.IntegerLookup(vocabulary=[3, 4]), dtype="int64")
    export("mel", [None, 256], layers.MelSpectrogram(64, 32, num_mel_bins=8))


for write in (variables, tables, lists, flow, arithmetic, computed_shapes, keras_layers):
    write()
