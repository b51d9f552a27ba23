"""Prints what each of some graphs gives. Its argument is JSON: [[path, feeds, fetches], ...]."""

import json
import sys

import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
results = []
for path, feeds, fetches in json.loads(sys.argv[1]):
    with open(path, "rb") as file, tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(tf.GraphDef.FromString(file.read()), name="")
        fed = {f"{name}:0": value for name, value in feeds.items()}
        results.append({name: session.run(f"{name}:0", fed).tolist() for name in fetches})
print(json.dumps(results))
