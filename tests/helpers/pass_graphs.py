"""Small graphs to try passes on, and a check that a pass keeps their values."""

import numpy as np

import tfnb
from tests.helpers import judging

RANDOM = np.random.default_rng(0)


def floats(*shape, low=-1):
    return RANDOM.uniform(low, 1, shape).astype("float32")


VALUES = {"w": floats(3, 3, 4, 4), "m": floats(4, 4), "b": floats(4), "v": floats(4, low=0.1)}
VALUES |= {"big": floats(40, 40), "d": floats(3, 3, 4, 1), "v8": floats(8, low=0.1)}
X = {"x": floats(2, 8, 8, 4)}
SAME = 'strides=[1, 1, 1, 1], padding="SAME"'


def graph_of(*lines, **values):
    head = "x = Placeholder(dtype=float32, shape=[2, 8, 8, 4])"
    return tfnb.parse("\n".join([head, *lines]), VALUES | values)


def applied(graph, transforms, error=1e-5, feeds=X, inputs="x"):
    """Returns the result's ops and the reasons for declining, after checking its values."""
    report = tfnb.transform_report(graph, inputs, "y", transforms)
    assert tfnb.check(report.graph).ok
    if error is not None:
        expected = tfnb.Tensor.from_array(tfnb.run(graph, feeds, "y")["y"])
        judging.assert_close(tfnb.run(report.graph, feeds, "y")["y"], expected, error=error)
    assert report.graph.producer == graph.producer
    ops = [node.op for node in report.graph if node.op not in ("Const", "Placeholder")]
    return ops, " ".join(reason for step in report.steps for _, reason in step.declined)


NORMS = [
    *(f"FusedBatchNorm{v}(h, b, b, b, v, is_training=False)" for v in ("", "V2", "V3")),
    "BatchNormWithGlobalNormalization(h, b, v, b, b, variance_epsilon=0.1, "
    "scale_after_normalization=True)",
    "BatchNormWithGlobalNormalization(h, b, v, b, b, variance_epsilon=0.1, "
    "scale_after_normalization=False)",
]
LAYERS = [
    f"Conv2D(x, Identity(w), {SAME})",
    f"Identity(BiasAdd(Conv2D(x, w, {SAME}), b))",
    f"BiasAdd(DepthwiseConv2dNative(x, d, {SAME}), b)",
    f"Conv2DBackpropInput([2, 8, 8, 4], w, x, {SAME})",
]


def branching(predicate, arm="Mul(Identity(yes), Square(two))"):
    graph = graph_of(
        f"flag = {predicate}",
        "no, yes = Switch(x, flag)",
        "pivot = Identity(Switch(flag, flag)[1])",
        "two = Const(value=2.0)",
        f"merged, index = Merge([Neg(no), {arm}])",
        "y = Add(merged, Cast(index, DstT=float32))",
    )
    return graph.with_nodes(n.replace(control_inputs=["pivot"] * (n.name == "two")) for n in graph)
