"""Exports Keras 3 models into FOLDER, each with an open batch and, as NAME_of_one, a batch of 1."""

import sys
from collections.abc import Callable, Iterator

import keras
from keras import layers

WORDS = ["the wren sings", "a tern dives", "gulls wheel over the quay"]


def attention(x: keras.KerasTensor) -> keras.KerasTensor:
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 4)(x, x, use_causal_mask=True))
    return layers.LayerNormalization()(x + layers.Dense(8)(layers.Dense(16, "gelu")(x)))


def vectorizer(**options: object) -> layers.TextVectorization:
    layer = layers.TextVectorization(**options)
    layer.adapt(WORDS)
    return layer


def models() -> Iterator[tuple[str, tuple[int, ...], str, list[Callable]]]:
    """Yields each model's name, its input's shape and dtype, and its layers."""
    pool = layers.GlobalAveragePooling1D
    cnn = [layers.Conv2D(8, 3), layers.BatchNormalization(), layers.ReLU(), layers.MaxPooling2D()]
    cnn += [layers.SeparableConv2D(8, 3), layers.Dropout(0.2), layers.Flatten()]
    yield "cnn", (16, 16, 3), "float32", cnn
    yield "transformer", (6,), "int32", [layers.Embedding(20, 8), attention, attention, pool()]
    yield "lstm", (5, 3), "float32", [layers.LSTM(4)]
    both = layers.Bidirectional(layers.LSTM(4, return_sequences=True))
    yield (
        "masked_lstm",
        (6,),
        "int32",
        [layers.Embedding(20, 8, mask_zero=True), both, layers.GRU(4)],
    )
    yield (
        "text",
        (1,),
        "string",
        [vectorizer(output_sequence_length=6), layers.Embedding(20, 8), pool()],
    )
    lookup = layers.StringLookup(vocabulary=["wren", "tern", "gull"])
    yield "lookup", (3,), "string", [lookup, layers.Embedding(4, 8), pool()]


for batch, suffix in ((None, ""), (1, "_of_one")):
    keras.utils.set_random_seed(0)
    for name, shape, dtype, steps in models():
        x = y = keras.Input(shape, dtype=dtype, name="x")
        for step in [*steps, layers.Dense(3, "softmax")]:
            y = step(y)
        spec = [keras.InputSpec(dtype, (batch, *shape), name="x")]
        keras.Model(x, y).export(
            f"{sys.argv[1]}/{name}{suffix}", verbose=False, input_signature=spec
        )
