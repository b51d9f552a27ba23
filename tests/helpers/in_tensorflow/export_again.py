"""Exports the model of tests/io/test_snapshots.py twice to one folder. A line of input goes on."""

import os
import sys

import numpy as np
import tensorflow as tf

FOLDER, SIZE = sys.argv[1], int(sys.argv[2])


def export(weight, words):
    path = os.path.join(os.path.dirname(FOLDER), "words.txt")
    with open(path, "w") as file:
        file.write(words)
    model, index = tf.Module(), tf.lookup.TextFileIndex
    lines = tf.lookup.TextFileInitializer(
        path, tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER
    )
    model.table = tf.lookup.StaticHashTable(lines, -1)
    model.w = tf.Variable(np.full(SIZE, weight, np.float32))

    @tf.function(input_signature=[tf.TensorSpec([], tf.string, "word")])
    def serve(word):
        return {"id": model.table.lookup(word), "weight": tf.reduce_max(model.w)}

    tf.saved_model.save(model, FOLDER, serve)
    print("exported", flush=True)


export(1, "gull\nwren\n")
input()
export(2, "wren\ngull\n")
