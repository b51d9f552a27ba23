"""Trains the example `keras_digits`, and exports it as a SavedModel.

Run it with a Python that has TensorFlow 2, Keras 3 and scikit-learn. The data and the held-out
images are those of `make_digits_model.py`.
"""

import contextlib
import shutil
import tempfile
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from sklearn.datasets import load_digits

FOLDER = Path(__file__).resolve().parent.parent / "tfnb" / "examples" / "keras_digits"
HELD_OUT = 360
NAMES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def trained() -> keras.Model:
    """Returns a small convolutional classifier, trained on all but the held-out digits."""
    keras.utils.set_random_seed(0)
    layers = keras.layers
    x = image = keras.Input((8, 8, 1), name="image")
    for at, (channels, stride) in enumerate(((12, 1), (24, 2)), 1):
        x = layers.Conv2D(channels, 3, stride, "same", name=f"conv_{at}")(x)
        x = layers.BatchNormalization(momentum=0.9, name=f"norm_{at}")(x)
        x = layers.ReLU(name=f"relu_{at}")(x)
    x = layers.Dense(10, "softmax", name="head")(layers.Flatten(name="flatten")(x))
    model = keras.Model(image, x, name="net")
    data = load_digits()
    order = np.random.RandomState(0).permutation(len(data.target))[HELD_OUT:]
    model.compile("adam", "sparse_categorical_crossentropy")
    model.fit(data.images[order, :, :, None] / 16, data.target[order], epochs=20, verbose=0)
    return model


def export(model: keras.Model) -> None:
    """Writes the model with a table, read from an asset, that gives each digit's name."""
    Path("names.txt").write_text("\n".join(NAMES) + "\n")
    index = tf.lookup.TextFileIndex
    lines = tf.lookup.TextFileInitializer(
        "names.txt", tf.int64, index.LINE_NUMBER, tf.string, index.WHOLE_LINE
    )
    table = tf.lookup.StaticHashTable(lines, "?")

    def serve(image: tf.Tensor) -> dict[str, tf.Tensor]:
        scores = model(image, training=False)
        return {"scores": scores, "name": table.lookup(tf.argmax(scores, 1), name="naming")}

    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.track(table)
    archive.add_endpoint("serve", serve, [tf.TensorSpec((None, 8, 8, 1), name="image")])
    shutil.rmtree(FOLDER, ignore_errors=True)
    archive.write_out(str(FOLDER), verbose=False)
    (FOLDER / "fingerprint.pb").unlink()


if __name__ == "__main__":
    # The graph records the vocabulary's path, so that path is kept relative.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        export(trained())
