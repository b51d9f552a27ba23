"""Inference across nodes, and where its results are shown."""

import json

import pandas as pd
import pytest

import tfnb
from tests.helpers import support
from tests.helpers.loops import LOOP

NET = tfnb.parse(
    """
    x = Placeholder(dtype=float32, shape=[None, 8, 8, 3])
    w = Const(value=kernel, name="conv/w")
    c = Conv2D(x, w, strides=[1, 2, 2, 1], padding="SAME", name="conv/Conv2D")
    r = Relu(c, name="conv/Relu")
    batch = StridedSlice(Shape(r), [0], [1], [1], shrink_axis_mask=1)
    y = Reshape(r, Pack([batch, 16, 4]))
    """,
    {"kernel": [[[[1.0] * 4] * 3] * 3] * 3},
)


def test_partly_known_values_are_computed():
    assert tfnb.shapes(NET)["y"].shape.dims == (None, 16, 4)
    assert tfnb.shapes(NET, {"x": [5, None, 8, 3]})["y"].shape.dims == (5, 16, 4)


def test_loops_keep_what_never_changes():
    assert tfnb.shapes(LOOP)["y"].shape.dims == (2, 4)


def test_a_contradiction_names_the_node_and_both_shapes():
    graph = tfnb.parse("y = MatMul([[1.0, 2.0]], [[1.0, 2.0, 3.0]])")
    with pytest.raises(tfnb.TfnbError, match=r"'y'.*cannot take 1×2, 1×3"):
        tfnb.shapes(graph)
    assert [problem.kind for problem in tfnb.check(graph).problems] == ["shape clash"]
    assert "Some shapes are unknown: 'y'" in tfnb.diagram(graph).notes[0]
    with pytest.raises(tfnb.TfnbError, match=r"'x'.*\?×8×8×3.*1×9×8×3"):
        tfnb.shapes(NET, {"x": [1, 9, 8, 3]})


def test_an_unknown_op_gives_what_it_states_or_nothing():
    noted = tfnb.Node("a", "Odd", ["x"], {"_output_shapes": (tfnb.Shape((None, 7)),)})
    graph = tfnb.Graph([NET["x"], noted, tfnb.Node("b", "Odd", ["x"])])
    assert tfnb.shapes(graph).to_dict()["a:0"] == [None, [None, 7]]
    assert tfnb.shapes(graph).to_dict()["b:0"] == [None, None]
    assert tfnb.nodes(graph)["multiply_adds"].isna().tolist() == [False, True, True]


def test_costs():
    columns = ["parameters", "multiply_adds", "activation_bytes"]
    conv = tfnb.scopes(NET, input_shapes={"x": [2, 8, 8, 3]}).set_index("scope").loc["conv"]
    assert conv[columns].tolist() == [108, 2 * 4 * 4 * 108, 2 * (2 * 4 * 4 * 4) * 4]
    assert conv.index.name is None
    one = tfnb.nodes(NET).set_index("name").loc["conv/Conv2D"]
    assert one[["shape", "multiply_adds"]].tolist() == [(None, 4, 4, 4), 4 * 4 * 108]
    assert one.index.name == "costs for one example"
    image = NET["x"].replace(attrs={"shape": [None, None, None, 3]})
    open_size = NET.with_nodes(image if node.name == "x" else node for node in NET)
    assert pd.isna(tfnb.nodes(open_size).set_index("name").loc["conv/Conv2D", "multiply_adds"])


def test_edges_show_shapes():
    assert "?×4×4×4" in "".join(support.svg_texts(tfnb.diagram(NET).svg))
    assert "?×4×4×4" not in tfnb.diagram(NET, shapes=False).dot
    edges = tfnb.edges(NET)
    assert edges["shape"][edges.target == "y"].tolist() == [(None, 4, 4, 4), (3,)]


def test_the_command(tfnb_cli, tmp_path):
    path = tfnb.save(NET, tmp_path / "net.pb")
    printed = tfnb_cli("shapes", path, "--input_shape", "x=1,8,8,3", "--json")[1]
    assert json.loads(printed)["conv/Relu:0"] == ["float32", [1, 4, 4, 4]]
    assert "float32   ?×16×4" in tfnb_cli("shapes", path)[1]
