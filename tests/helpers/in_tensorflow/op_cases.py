"""Runs each pickled one-op graph in IN, infers its vaguer forms' shapes, and pickles to OUT."""

import pickle
import sys

import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
tf.logging.set_verbosity(tf.logging.ERROR)
CONFIG = tf.ConfigProto(inter_op_parallelism_threads=1, intra_op_parallelism_threads=1)
CONFIG.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
CONFIG.graph_options.rewrite_options.disable_meta_optimizer = True


def outputs(data):
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(tf.GraphDef.FromString(data), name="")
    return graph.get_operation_by_name("op").outputs


def values(data):
    try:
        tensors = outputs(data)
        with tf.Session(graph=tensors[0].graph, config=CONFIG) as session:
            results = session.run(tensors)
    except (tf.errors.OpError, ValueError) as error:
        return str(error)[:600]
    return [
        tf.make_tensor_proto(results[at], tensor.dtype).SerializeToString()
        for at, tensor in enumerate(tensors)
    ]


def shapes(data):
    try:
        return [None if t.shape.rank is None else t.shape.as_list() for t in outputs(data)]
    except (tf.errors.OpError, ValueError):
        return None


with open(sys.argv[1], "rb") as file:
    cases = pickle.load(file)
answers = []
for name, exact, vague in cases:
    print(name, file=sys.stderr, flush=True)  # The last name tells which case made it abort.
    answers.append((values(exact), [shapes(data) for data in vague]))
with open(sys.argv[2], "wb") as file:
    pickle.dump(answers, file, protocol=4)
