"""Finds what each of some graphs gives in two runs, after its node `init` if it has one.

Its argument is a pickle of [(path, feeds, fetches), ...], and the answers replace it.
"""

import pickle
import sys

import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
with open(sys.argv[1], "rb") as file:
    calls = pickle.load(file)
results = []
for path, feeds, fetches in calls:
    with open(path, "rb") as file, tf.Graph().as_default() as graph, tf.Session() as session:
        tf.import_graph_def(tf.GraphDef.FromString(file.read()), name="")
        session.run([op for op in graph.get_operations() if op.name == "init"])
        fed, tensors = {f"{k}:0": v for k, v in feeds.items()}, [f"{name}:0" for name in fetches]
        results.append([[value.tolist() for value in session.run(tensors, fed)] for _ in range(2)])
with open(sys.argv[1], "wb") as file:
    pickle.dump(results, file, protocol=4)
