"""A dtype may be spelt as a name, a NumPy type or TensorFlow's own, wherever one is taken."""

import numpy as np
import pytest

import tfnb
from tfnb.ops import registry


class TensorFlowInt64:
    """What tfnb uses of `tf.int64`. The real one is tried where tfnb is installed beside it."""

    as_datatype_enum = 9


@pytest.fixture(params=["int64", "DT_INT64", np.int64, np.dtype("int64"), TensorFlowInt64()])
def int64(request):
    return request.param


def test_in_the_notation(int64):
    graph = tfnb.parse("y = Cast(Const(1, dtype=t), DstT=t)", {"t": int64})
    assert tfnb.run(graph)["y"].dtype == np.int64


def test_in_a_node(int64):
    one = tfnb.Node("x", "Placeholder", attrs={"dtype": int64})
    several = tfnb.Node("y", "IdentityN", ["x"]).replace(attrs={"T": [int64]})
    graph = tfnb.load("tfadd").with_nodes([one, several])
    assert tfnb.check(graph).ok
    assert list(graph.to_proto().node[1].attr["T"].list.type) == [9]


def test_in_a_fusion(int64):
    for given in (int64, [int64]):
        plan = tfnb.plan_fusion("digits", "pool", "probabilities", output_dtypes=given)
        assert plan.node.attrs["_output_types"] == ("int64",)


def test_in_a_custom_op(int64, monkeypatch):
    monkeypatch.setattr(registry, "registered", {})
    tfnb.register_op("One", lambda: 1.0, dtypes=[int64])
    graph = tfnb.load("tfadd").with_nodes([tfnb.Node("y", "One")])
    assert tfnb.run(graph, outputs="y")["y"].dtype == np.int64


@pytest.mark.parametrize("wrong", ["flaot32", 1.5, None, 0, np.datetime64])
def test_what_is_no_dtype(wrong):
    with pytest.raises(tfnb.TfnbError, match="dtype"):
        tfnb.plan_fusion("digits", "pool", "probabilities", output_dtypes=[wrong])
