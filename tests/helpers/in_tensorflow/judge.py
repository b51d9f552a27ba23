"""For each pickled (graph file, feeds, fetches) in IN, pickles its values and shapes to OUT."""

import functools
import pickle
import sys

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto

tf.disable_eager_execution()
tf.logging.set_verbosity(tf.logging.ERROR)


@functools.lru_cache(maxsize=1)
def imported(path):
    with open(path, "rb") as file, tf.Graph().as_default() as graph:
        tf.import_graph_def(tf.GraphDef.FromString(file.read()), name="")
    shapes = {
        tensor.name: None if tensor.shape.rank is None else tensor.shape.as_list()
        for op in graph.get_operations()
        for tensor in op.outputs
    }
    return graph, shapes


def judged(path, feeds, fetches):
    graph, shapes = imported(path)
    fed = {name: tf.make_ndarray(TensorProto.FromString(data)) for name, data in feeds.items()}
    tensors = [graph.get_tensor_by_name(name) for name in fetches]
    with tf.Session(graph=graph) as session:
        session.run([op for op in graph.get_operations() if "TableImport" in op.type])
        values = session.run(tensors, fed)
    return shapes, [
        tf.make_tensor_proto(np.asarray(value), tensor.dtype).SerializeToString()
        for value, tensor in zip(values, tensors)  # noqa: B905
    ]


with open(sys.argv[1], "rb") as file:
    answers = [judged(*question) for question in pickle.load(file)]
with open(sys.argv[2], "wb") as file:
    pickle.dump(answers, file, protocol=4)
