"""Runs many models, each on several batches.

It reads a pickled list of (a GraphDef's file or a SavedModel's folder, a list of feeds, outputs),
and replaces it by a list with, for each, the outputs of every batch or else an error's text.
"""

import os
import pickle
import sys

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1


def run(path, batches, outputs):
    if os.path.isdir(path):
        model = tf.saved_model.load(path)
        call = model.signatures.get("serving_default") or next(iter(model.signatures.values()))
        specs = call.structured_input_signature[1]
        given = ({k: tf.constant(v, specs[k].dtype) for k, v in feeds.items()} for feeds in batches)
        results = (call(**feeds) for feeds in given)
        return [[np.asarray(result[key].numpy()) for key in outputs] for result in results]
    with open(path, "rb") as file, tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(v1.GraphDef.FromString(file.read()), name="")
        return [session.run(outputs, feeds) for feeds in batches]


def answer(*question):
    try:
        return run(*question)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


with open(sys.argv[1], "rb") as file:
    questions = pickle.load(file)
answers = [answer(*question) for question in questions]
with open(sys.argv[1], "wb") as file:
    # NumPy 1 and 2 cannot read each other's pickles.
    plain = [
        a
        if isinstance(a, str)
        else [[(v.shape, v.ravel().tolist()) for v in map(np.asarray, r)] for r in a]
        for a in answers
    ]
    pickle.dump(plain, file, protocol=4)
