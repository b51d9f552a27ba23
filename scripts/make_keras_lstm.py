"""Trains and exports the example `keras_lstm`, then cures and converts it to `keras_lstm_lite`.

Run it with a Python that has TensorFlow 2, Keras 3 and scikit-learn, and with `tfnb` on PATH. The
data and the held-out images are those of `make_digits_model.py`.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from sklearn.datasets import load_digits

FOLDER = Path(__file__).resolve().parent.parent / "tfnb" / "examples" / "keras_lstm"
HELD_OUT = 360


def trained() -> keras.Model:
    """Returns an LSTM that reads a digit row by row, trained on all but the held-out digits."""
    keras.utils.set_random_seed(0)
    image = keras.Input((8, 8, 1), name="image")
    rows = keras.layers.Reshape((8, 8), name="rows")(image)
    state = keras.layers.LSTM(32, name="lstm")(rows)
    scores = keras.layers.Dense(10, "softmax", name="head")(state)
    model = keras.Model(image, scores, name="net")
    data = load_digits()
    order = np.random.RandomState(0).permutation(len(data.target))[HELD_OUT:]
    model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
    model.fit(data.images[order, :, :, None] / 16, data.target[order], epochs=40, verbose=0)
    return model


def export(model: keras.Model) -> None:
    """Writes the model with an open batch, as Keras does by default."""
    archive = keras.export.ExportArchive()
    archive.track(model)
    spec = tf.TensorSpec((None, 8, 8, 1), name="image")
    archive.add_endpoint("serve", lambda image: {"scores": model(image, training=False)}, [spec])
    shutil.rmtree(FOLDER, ignore_errors=True)
    archive.write_out(str(FOLDER), verbose=False)
    (FOLDER / "fingerprint.pb").unlink()


def convert(scratch: str) -> None:
    """Applies the cure that `readiness` names, and converts the result with int8 weights."""
    cure = ["--out_graph", f"{scratch}/", "--transforms", "set_batch_size(size=1)"]
    subprocess.run(["tfnb", "transform", "--in_graph", str(FOLDER), *cure], check=True)
    converter = tf.lite.TFLiteConverter.from_saved_model(scratch, ["serving_default"])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    FOLDER.with_name("keras_lstm_lite.tflite").write_bytes(converter.convert())


if __name__ == "__main__":
    export(trained())
    with tempfile.TemporaryDirectory() as folder:
        convert(folder)
