"""Writes a SavedModel whose tables come from constants and a checkpoint, and its results."""

import pickle
import sys

import numpy as np
import tensorflow as tf

FOLDER = sys.argv[1]
WORDS = np.array([b"b", b"unknown", b"a"], object)
v1 = tf.compat.v1


def tables():
    lines = tf.lookup.KeyValueTensorInitializer(["a", "b"], [0, 1], tf.string, tf.int64)
    lookup = tf.contrib.lookup if tf.__version__ < "2" else tf.lookup.experimental
    vectors = lookup.MutableHashTable(tf.string, tf.float32, [0.0, -1.0])
    filling = vectors.insert(["a"], [[3.0, 4.0]])
    return tf.lookup.StaticVocabularyTable(lines, 3), vectors, filling


def in_session(path):
    x, (ids, vectors, filling) = v1.placeholder(tf.string, [None]), tables()
    steps = np.random.RandomState(0).randint(0, 3, (2, 6, 2, 3)).astype("int32")
    paths = tf.contrib.seq2seq.gather_tree(*steps, [6, 4], 2)
    outputs = {"ids": ids.lookup(x), "vectors": vectors.lookup(x), "paths": paths}
    with v1.Session() as session:
        start = v1.tables_initializer()
        session.run([start, filling])
        v1.saved_model.simple_save(session, path, {"x": x}, outputs, start)
        return session.run(outputs, {x: WORDS})


def as_module(path):
    model, layers = tf.Module(), tf.keras.layers
    model.ids, model.vectors, _ = tables()
    # It advances a seed at each call, though no output depends on the seed.
    model.layer = layers.LSTM(2, recurrent_dropout=0.1)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def call(x):
        vectors = model.vectors.lookup(x)
        y = model.layer(tf.reshape(vectors, [1, -1, 2]), training=False)
        return {"ids": model.ids.lookup(x), "vectors": vectors, "y": y}

    results = {key: value.numpy() for key, value in call(WORDS).items()}
    model.state = [variable.value for variable in model.layer.variables]
    tf.saved_model.save(model, path, call)
    return results


write = in_session if tf.__version__ < "2" else as_module
with open(f"{FOLDER}/results", "wb") as file:
    pickle.dump((WORDS, write(f"{FOLDER}/model")), file, protocol=4)
