"""Runs GRAPH with ones as x, and writes the graph that TensorFlow really executed to OUT."""

import sys

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
with open(sys.argv[1], "rb") as file:
    tf.import_graph_def(tf.GraphDef.FromString(file.read()), name="")
with tf.Session() as session:
    trace = tf.RunMetadata()
    x = np.ones(session.graph.get_tensor_by_name("x:0").shape.as_list())
    options = tf.RunOptions(output_partition_graphs=True)
    print(session.run("y:0", {"x:0": x}, options, trace).ravel().tolist())
with open(sys.argv[2], "wb") as file:
    file.write(trace.partition_graphs[0].SerializeToString())
