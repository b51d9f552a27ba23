"""Runs each GRAPH for `y`, and prints as JSON the error that each gives, or null."""

import json
import sys

import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
tf.logging.set_verbosity(tf.logging.ERROR)


def refusal(path):
    try:
        with open(path, "rb") as file, tf.Graph().as_default() as graph:
            tf.import_graph_def(tf.GraphDef.FromString(file.read()), name="")
        with tf.Session(graph=graph) as session:
            # Feeds keep the optimizer from folding the faults away. Each branch gets its turn.
            for choice in range(2):
                session.run("y:0", {"x:0": 1.0, "choice:0": choice})
    except (tf.errors.OpError, ValueError) as error:
        return str(error)[:300]
    return None


print(json.dumps([refusal(path) for path in sys.argv[1:]]))
