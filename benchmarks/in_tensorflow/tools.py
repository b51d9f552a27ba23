"""Does one job with TensorFlow's own tools: `tools.py JOB ARGUMENT...`.

`transform` and `quantize` need TensorFlow 1.15, so this file keeps to Python 3.7.
"""

import sys
from pathlib import Path

import tensorflow.compat.v1 as tf

_EIGHT_BIT_RECIPE = """
    add_default_attributes
    strip_unused_nodes(type=float, shape="1,299,299,3")
    remove_nodes(op=Identity, op=CheckNumerics)
    fold_constants(ignore_errors=true)
    fold_batch_norms
    fold_old_batch_norms
    quantize_weights
    quantize_nodes
    strip_unused_nodes
    sort_by_execution_order
"""


def _read(path: str) -> tf.GraphDef:
    return tf.GraphDef.FromString(Path(path).read_bytes())


def _write_transformed(graph: tf.GraphDef, target: str, passes: str) -> None:
    from tensorflow.tools.graph_transforms import TransformGraph

    result = TransformGraph(graph, ["Mul"], ["softmax"], [passes])
    Path(target).write_bytes(result.SerializeToString())


def import_graph(path: str) -> None:
    """Imports a graph, which checks each node and infers its shapes."""
    with tf.Graph().as_default():
        tf.import_graph_def(_read(path), name="")


def header(path: str) -> None:
    """Prints the header that registers only a graph's ops and kernels."""
    from tensorflow.python.tools.selective_registration_header_lib import get_header

    print(get_header([path]))


def transform(source: str, target: str, passes: str) -> None:
    """Runs the Graph Transform Tool on an image classifier."""
    _write_transformed(_read(source), target, passes)


def quantize(source: str, target: str) -> None:
    """Writes the eight-bit form of an image classifier that TensorFlow 2 wrote."""
    from tensorflow.python.framework.op_def_registry import get_registered_ops

    graph, definitions = _read(source), get_registered_ops()
    graph.ClearField("versions")
    for node in graph.node:
        # The tool folds only the first version of a batch norm, and refuses newer attributes.
        node.op = node.op.replace("FusedBatchNormV3", "FusedBatchNorm")
        for name in set(node.attr) - {attr.name for attr in definitions[node.op].attr}:
            del node.attr[name]
    _write_transformed(graph, target, _EIGHT_BIT_RECIPE)


if __name__ == "__main__":
    jobs = {"import": import_graph, "header": header, "transform": transform, "quantize": quantize}
    jobs[sys.argv[1]](*sys.argv[2:])
