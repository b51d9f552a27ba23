import re

import pytest

import tfnb
from tests.helpers.support import RESNET, Net, sketch, svg_texts
from tfnb.views.diagram import palette
from tfnb.views.explorer import colours
from tfnb.views.explorer.graph_view import GraphView
from tfnb.views.highlights import Highlights


def labels_by_box(picture, colour, legend):
    """Returns the legend's label for each box whose colour it lists, by the box's first node."""
    label_of = {fill: label for label, fill in reversed(legend)}
    return {box.nodes[0].name: label_of.get(colour(box)) for box in picture.boxes}


def drawn_labels(model, colors):
    picture = tfnb.diagram(model)._picture
    return labels_by_box(picture, *palette.colouring(picture, colors)[:2])


@pytest.mark.parametrize(
    ("colors", "expected"),
    [
        ({"stem/Conv2D": 1, "block_1/conv_b/Conv2D": 2, "block_3/conv_b/Conv2D": 9}, "9"),
        ({"block_3/conv_b/Conv2D": "slow"}, "slow"),
        ({"block_1/conv_b/Conv2D": "fast", "block_3/conv_b/Conv2D": "slow"}, "fast + slow"),
        (Highlights({"block_3/conv_b/Conv2D": "blocks"}, {"blocks": "#ff0000"}, "fine"), "blocks"),
    ],
)
def test_a_value_in_the_third_copy_shows(colors, expected):
    labels = drawn_labels(RESNET, colors)
    assert [name for name in labels if labels[name] == expected] == ["block_1/conv_b/Conv2D"]


def test_a_closed_repeat_shows_that_its_copies_disagree():
    graph = sketch("n0 Placeholder", *(f"n{n + 1} MatMul n{n}" for n in range(30)))
    colors = {node.name: "gpu" for node in graph} | {"n20": "cpu"}
    assert drawn_labels(graph, colors) == {"n0": "gpu", "n1": "cpu + gpu", "n30": "gpu"}


@pytest.mark.parametrize(("mode", "total"), [("parameters", "1.15k"), ("multiply-adds", "73.7k")])
def test_the_explorer_sums_every_copy(mode, total):
    net = Net()
    x = net.conv(net.image(), size=5)  # It costs more than any one of the eight blocks.
    for _ in range(8):
        x = net.add("Add", x, net.conv(x))
    net.add("Softmax", x)
    view = GraphView(net.graph(), None, False, None)
    colour, legend, remark = colours.colouring(view, mode)
    assert labels_by_box(view.picture, colour, legend)["conv2d_1/Conv2D"] == legend[2][0] == total
    assert remark.endswith("summed in a box and all its copies")


def test_an_unknown_cost_is_not_shown_as_none():
    view = GraphView(sketch("x Placeholder", "y MatMul x x", "z Relu y"), None, False, None)
    labels = labels_by_box(view.picture, *colours.colouring(view, "multiply-adds")[:2])
    assert labels == {"x": "none", "y": "unknown", "z": "none"}


def unexplained(drawn):
    """Returns the colours of a diagram's fills, outlines and edges that its legend lacks."""
    used = set(re.findall(r'\b(?:fill)?color="(#[0-9a-f]{6})"', drawn.dot))
    return used - {palette.LINE} - {colour for _, colour in drawn.legend}


def test_every_mark_is_in_the_legend():
    graph = sketch("x Placeholder", "a Add x ghost", "b Neg a ^x", "c Neg b", "d Neg c")
    assert list(dict(tfnb.diagram(graph).legend))[-4:] == [
        *("outline: input", "output"),
        *("outline: missing", "dashed edge: control input"),
    ]
    for options in ({}, {"around": "b", "radius": 1}, {"colors": {"a": 1}}, {"colors": {"a": "x"}}):
        assert not unexplained(tfnb.diagram(graph, **options))


def test_a_notebook_shows_the_legend_and_what_a_colour_covers(kernel):
    (output,) = kernel.run("tfnb.diagram('tiny_resnet', colors={'block_3/add': 7})")
    page = output["data"]["text/html"]
    assert '#6b85ea">output<' in page and "largest value in a box and all its copies" in page


def test_values_that_no_box_shows_are_named_and_zero_is_not_hot():
    drawn = tfnb.diagram("digits", colors={"pool": 0, "nope": 1})
    assert "No box shows the values for 'nope'" in drawn.notes[0]
    ramp = tfnb.diagram("digits", colors={"pool": 0, "image": 1_179_648}).legend
    assert drawn.legend[0] == ramp[0] and ramp[2][0] == "1,179,648"


def test_a_saved_file_has_the_legend_and_the_attributes_do_not(tmp_path):
    graph = tfnb.parse("x = Placeholder(dtype=float32)\ny = Relu(x)\nz = Neg(y)")
    drawn = tfnb.diagram(graph, colors={"x": "<b>&\\N", "y": "gpu", "z": ""})
    saved = svg_texts(drawn.save(tmp_path / "a.svg").read_text())
    assert {"<b>&\\N", "gpu", "input", "Relu"} <= set(saved) and "gpu" not in drawn.svg + drawn.dot
    heights = [png[20:24] for png in (drawn.save(tmp_path / "a.png").read_bytes(), drawn.png)]
    assert heights[0] > heights[1]
