"""Serves many SavedModels in one process, and converts them to TensorFlow Lite on request.

It reads a pickled list of (folder, signature, feeds, whether to convert), and replaces it by a list
of (outputs by key or an error's text, the converted model's output keys or None).
Given a list of feeds, it answers for the last call.
"""

import pickle
import sys

import numpy as np
import tensorflow as tf


def serve(folder, key, feeds):
    model = tf.saved_model.load(folder)
    for call in feeds if isinstance(feeds, list) else [feeds]:
        # TensorFlow takes a sparse input's parts as `key/indices` and so on.
        given = {name.replace(".", "/"): tf.constant(value) for name, value in call.items()}
        results = model.signatures[key](**given)
    return {part: np.asarray(t.numpy()) for pair in results.items() for part, t in parts(*pair)}


def parts(name, value):
    if not isinstance(value, tf.SparseTensor):
        return [(name, value)]
    return [(f"{name}.{p}", getattr(value, p)) for p in ("indices", "values", "dense_shape")]


def converted(folder, key, feeds):
    try:
        model = tf.lite.TFLiteConverter.from_saved_model(folder, signature_keys=[key]).convert()
    except Exception:
        return None
    return sorted(tf.lite.Interpreter(model_content=model).get_signature_list()[key]["outputs"])


def answer(folder, key, feeds, converts):
    try:
        results = serve(folder, key, feeds)
    except Exception as error:
        results = f"{type(error).__name__}: {error}"
    return results, converted(folder, key, feeds) if converts else None


with open(sys.argv[1], "rb") as file:
    questions = pickle.load(file)
with open(sys.argv[1], "wb") as file:
    pickle.dump([answer(*question) for question in questions], file, protocol=4)
