"""Runs TensorFlow 1.15's fuse_op or transform_graph on each job in a JSON list.

A job writes its result to `out`, or nothing if TensorFlow refuses it. A fusion that leaves
dangling inputs or duplicate names counts as refused.
"""

import json
import sys

import tensorflow.compat.v1 as tf
from tensorflow.tools.graph_transforms import TransformGraph

tf.logging.set_verbosity(tf.logging.ERROR)


def fuse(graph, job):
    from tensorflow.contrib.framework.python.framework.graph_util import fuse_op

    fused = fuse_op(graph, job["inputs"], job["outputs"], job["dtypes"], False, "fused", "Custom")
    names = [node.name for node in fused.node]
    read = {name.lstrip("^").partition(":")[0] for node in fused.node for name in node.input}
    assert len(set(names)) == len(names) and read <= set(names)
    return fused


def transform(graph, job):
    return TransformGraph(graph, job["inputs"], job["outputs"], [job["transforms"]])


with open(sys.argv[1]) as file:
    jobs = json.load(file)
for job in jobs:
    with open(job["graph"], "rb") as file:
        graph = tf.GraphDef.FromString(file.read())
    try:
        result = (transform if "transforms" in job else fuse)(graph, job)
    except (AssertionError, TypeError, tf.errors.OpError):
        continue
    with open(job["out"], "wb") as file:
        file.write(result.SerializeToString())
