"""The Hexagon rewrite, its readiness report, and its undoing."""

import warnings

import numpy as np
import pytest

import tfnb
from tests.helpers import whole_graphs
from tests.helpers.support import manifest
from tfnb import proto
from tfnb.core import remote

NAME = "rewrite_quantized_stripped_model_for_hexagon"
READY = tfnb.parse("x = Placeholder(dtype=float32, shape=[None, 4])\ny = Softmax(Mul(x, 2.0))")


def opened(graph):
    """The embedded bytes hold maps, whose order is arbitrary, so they are compared as a message."""
    message = graph.to_proto()
    attr = message.node[-1].attr[remote.INFO]
    info = proto.RemoteFusedGraphExecuteInfo.FromString(attr.s)
    attr.s = b""
    return message, info


def assert_equal_to_original(path, inputs, outputs, tf1, tmp_path):
    parameters = (
        f'input_shape{at}="{",".join(map(str, shape))}" input_type{at}="float"'
        for at, shape in enumerate(inputs.values())
    )
    job = {
        "inputs": list(inputs),
        "outputs": outputs,
        "transforms": f"{NAME}({' '.join(parameters)})",
    }
    (theirs,) = whole_graphs.originals(tf1, tmp_path, [{"graph": path, **job}])
    with warnings.catch_warnings(action="ignore", category=tfnb.TfnbWarning):
        ours = tfnb.transform(path, **job)
        friendly = tfnb.hexagon(path, outputs=outputs, inputs=inputs, input_shapes=inputs)
    assert opened(ours) == opened(theirs) == opened(friendly)
    assert tfnb.extract(theirs).to_proto() == tfnb.load(path).to_proto()
    return ours


@manifest(lambda entry: entry["path"].startswith("quant_") and entry["path"] != "quant_cnn.pb")
def test_the_corpus_equals_the_original(entry, corpus, tf1, tmp_path):
    path, feeds = corpus / entry["path"], whole_graphs.feeds_for(entry)
    inputs = {name: value.shape for name, value in feeds.items()}
    ours = assert_equal_to_original(path, inputs, entry["outputs"], tf1, tmp_path)
    (inside,) = tfnb.run(ours, feeds).values()
    np.testing.assert_equal(inside, tfnb.run(path, feeds, entry["outputs"])[entry["outputs"][0]])


def test_a_graph_that_cannot_run_on_zeros(corpus):
    """It divides by its keep_prob, at which the original aborts."""
    shapes = {"img_batch": [1, 32, 32, 3], "keep_prob": []}
    with pytest.warns(tfnb.TfnbWarning, match="the DSP has no RandomUniform"):
        fused = tfnb.hexagon(corpus / "quant_cnn.pb", outputs="pred_label", input_shapes=shapes)
    assert str(tfnb.summary(fused).outputs[0]) == "remote_fused_graph_execute_node (int64 1)"


def test_inception_equals_the_original(large, tf1, tmp_path):
    inputs = {"Mul": (1, 299, 299, 3)}
    assert_equal_to_original(large("inception_v3_quantized"), inputs, ["softmax"], tf1, tmp_path)


def test_shapes_that_depend_on_data_equal_the_original(tf1, tmp_path):
    graph = tfnb.parse(
        "x = Placeholder(dtype=float32)\ny = Where(Equal(x, 0.0))\nunused = NoOp()\n"
        "s = Split(0, x, num_split=2)"
    )
    path = tfnb.save(graph, tmp_path / "in.pb")
    ours = assert_equal_to_original(path, {"x": (2, 3)}, ["y", "s:1"], tf1, tmp_path)
    assert tfnb.shapes(ours)["remote_fused_graph_execute_node"].shape.dims == (6, 2)


@pytest.mark.parametrize(
    ("inputs", "parameters", "message"),
    [
        ("X", "", "no node 'X'.*did you mean 'x'"),
        ("x", 'input_shape0="-1,4"', r"is \?×4, but the DSP needs every dimension"),
        ("x", 'input_shape0="1,5"', r"is \?×4 in the graph, so it cannot be 1×5"),
        ("x", 'input_shape0="1,4" input_type0=int32', "is float32 in the graph"),
        ("x", 'input_shape0="1,4" input_type0=flaot', "not a dtype"),
        ("x", 'input_shape0="one"', "not a shape"),
        ("x", 'input_shape1="1,4"', "there is no input 1"),
        ("x", 'input_shapes0="1,4"', "did you mean 'input_shape0'"),
    ],
)
def test_what_aborts_the_original(inputs, parameters, message):
    with pytest.raises(tfnb.TfnbError, match=message):
        tfnb.transform(READY, inputs, "y", f"{NAME}({parameters})")


@pytest.mark.parametrize("dtype", ["uint8", "int64"])
def test_other_dtypes_and_a_missing_type(dtype):
    graph = tfnb.parse(f"x = Placeholder(dtype={dtype})\ny = Identity(x)")
    for parameters in (f'input_shape0="2" input_type0={dtype}', "input_shape0=2"):
        fused = tfnb.transform(graph, "x:0", "y", f"{NAME}({parameters})").nodes[-1]
        assert fused.attrs["Tinputs"] == fused.attrs["Toutputs"] == (dtype,)


BLOCKED = tfnb.parse(
    """
    x = Placeholder(dtype=float32, shape=[1, 2, 2, 2])
    t = Tanh(x)
    wide = ExpandDims(t, 0)
    y = Reshape(wide, Mul([2, 2], [1, 2], name="sizes"))
    stray = Neg(x)
    """
)


def test_the_report():
    report = tfnb.hexagon_readiness(BLOCKED, outputs="y")
    table = report.table.set_index("node")
    assert table["kind"].to_dict() == {"t": "op", "wide": "rank", "sizes": "dtype", "stray": "op"}
    assert "ENABLE_EXPERIMENTAL_HEXNN_OPS" in table.cure["t"]
    assert "strip_unused_nodes" in table.cure["stray"] and "fold_constants" in table.cure["sizes"]
    assert {"unsupported op", "unsupported rank", "accepted"} <= dict(report.diagram.legend).keys()
    experimental = tfnb.hexagon_readiness(BLOCKED, outputs="y", experimental=True)
    assert {blocker.node for blocker in experimental.blockers} == {"wide", "sizes", "stray"}


def test_the_command(tfnb_cli, tmp_path):
    blocked, ready = tfnb.save(BLOCKED, tmp_path / "b.pb"), tfnb.save(READY, tmp_path / "r.pb")
    out = tmp_path / "out.pb"
    status, _, error = tfnb_cli("hexagon", blocked, "-o", out, "--strict")
    assert status == 1 and "the DSP has no Tanh" in error and not out.exists()
    status, _, error = tfnb_cli("hexagon", blocked, "-o", out)
    assert status == 0 and error.startswith("warning: the DSP would refuse 4 of")
    assert tfnb_cli("hexagon", blocked, "--report")[0] == 1
    status, _, error = tfnb_cli("hexagon", ready, "-o", out, "--strict")
    assert status == 0 and "is taken as 1×4" in error
    assert tfnb_cli("extract", out, "-o", tmp_path / "back.pb")[0] == 0
    assert (tmp_path / "back.pb").read_bytes() == ready.read_bytes()
    assert "rewritten already" in tfnb_cli("hexagon", out, "-o", out)[2]


def test_the_fused_node_opens():
    fused = tfnb.hexagon(READY, input_shapes={"x": [3, 4]})
    assert "Softmax" in str(tfnb.diagram(fused))
    assert "Softmax" not in str(tfnb.diagram(fused, everything=True))
    assert tfnb.diff(READY, fused, run=True, input_shapes={"x": [3, 4]}).comparison.is_same
    damaged = fused.with_nodes([fused["x"], fused.nodes[-1].replace(attrs={remote.INFO: b"\xff"})])
    assert "RemoteFusedGraphExecute" in str(tfnb.diagram(damaged))
    with pytest.raises(tfnb.TfnbError, match="damaged"):
        tfnb.extract(damaged)


def test_a_diagram_needs_the_report(tfnb_cli, tmp_path):
    out = tmp_path / "dsp.pb"
    status, _, said = tfnb_cli("hexagon", "model.pb", "-o", out, "--draw", tmp_path / "dsp.svg")
    assert status and "add --report" in said and not out.exists()


def test_folding_is_the_cure_for_just_what_needs_no_input():
    graph = tfnb.parse("""
x = Placeholder(dtype=float32, shape=[None, 2])
n = Placeholder(dtype=int32, shape=[2])
scale = Rsqrt([4.0, 9.0])
learnt = Rsqrt(VariableV2(dtype=float32, shape=[2], name="v"))
odd = FloorMod(Shape(x), 2)
live = Rsqrt(Mul(Mul(x, scale), learnt))
counts = Mul(n, odd)
""")
    report = tfnb.hexagon_readiness(graph, outputs="live,counts", input_shapes={"x": [3, 2]})
    cures = {blocker.node: blocker.cure for blocker in report.blockers}
    assert cures["scale"] == "fold_constants turns it into a constant"
    assert cures["learnt"] == f"{cures['scale']}, once the graph is frozen"
    assert cures["odd"] == f"{cures['scale']}, once the inputs' shapes are fixed"
    assert cures["live"] == cures["counts"] and cures["live"].startswith("cut the graph")
