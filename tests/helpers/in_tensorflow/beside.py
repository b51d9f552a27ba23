"""Uses tfnb and TensorFlow in one process. Arguments: which to import first, then import paths."""

import importlib
import sys
import tempfile

sys.path += sys.argv[2:]
importlib.import_module(sys.argv[1])
tf, tfnb = importlib.import_module("tensorflow"), importlib.import_module("tfnb")


@tf.function
def double(x):
    return tf.multiply(x, 2.0, name="doubled")


concrete = double.get_concrete_function(tf.TensorSpec([3], tf.float32))
for live in (concrete, concrete.graph, concrete.graph.as_graph_def()):
    graph = tfnb.load(live)
    assert graph["doubled"].op == "Mul"
    back = tf.compat.v1.GraphDef.FromString(graph.to_proto().SerializeToString())
    assert back == concrete.graph.as_graph_def()

try:
    tfnb.load(double)
    raise AssertionError("a function that is not concrete loaded")
except tfnb.TfnbError as error:
    assert "get_concrete_function" in str(error)

logs = tempfile.TemporaryDirectory()
with tf.summary.create_file_writer(logs.name).as_default():
    tf.summary.trace_on(graph=True)
    double(tf.ones([2]))
    tf.summary.trace_export("double", step=0)
    tf.summary.flush()
assert tfnb.load(logs.name)["doubled"].op == "Mul"

saved = tempfile.TemporaryDirectory()
module = tf.Module()
module.double = double
tf.saved_model.save(module, saved.name, signatures=concrete)
with open(f"{saved.name}/saved_model.pb", "rb") as file:
    theirs = file.read()
assert "doubled" in str(tfnb.diagram(theirs))
print("ok")
