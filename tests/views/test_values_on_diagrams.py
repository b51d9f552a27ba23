"""What a trace's diagram says, at the end of a run and at each step."""

import io
import json
import re

import numpy as np
import pytest
from PIL import Image

import tfnb
from tests.helpers.loops import CYCLE, DOUBLING, MAGNITUDE, SWITCHED
from tests.helpers.support import svg_texts
from tfnb.views.diagram.picture import State

LABELS = tfnb.example_digits()[1]


def name(box):
    return box.nodes[0].name


def values(picture):
    """Returns the value that can be seen on each arrow, by its ends."""
    shown = (arrow for arrow in picture.arrows if arrow.glimpse and not arrow.glimpse.is_hidden)
    return {(name(arrow.source), name(arrow.target)): arrow.glimpse.value for arrow in shown}


def in_state(picture, state):
    return [name(box) for box in picture.boxes if box.state is state]


def test_small_values_are_on_the_edges_and_in_the_last_box():
    diagram = tfnb.trace("tfadd").diagram
    assert values(diagram._picture) == {
        ("x_const", "x_y_sum"): "[1]",
        ("y_const", "x_y_sum"): "[2]",
    }
    assert "[3]" in svg_texts(diagram.svg)


def test_a_constant_that_is_fed_does_not_show_what_it_stores():
    texts = " ".join(svg_texts(tfnb.trace("tfadd", {"x_const": [40]}).diagram.svg))
    assert "[40]" in texts and "[42]" in texts and "[1]" not in texts


@pytest.mark.parametrize(
    "graph, x, idle",
    [
        (SWITCHED, -3, "keep"),
        (SWITCHED, 3, "negate"),
        (MAGNITUDE, -3, "y/else/Mul"),
        (MAGNITUDE, 3, "y/then/Neg"),
    ],
)
def test_the_branch_not_taken_is_grey(graph, x, idle):
    diagram = tfnb.trace(graph, {"x": x}).diagram
    picture = diagram._picture
    assert in_state(picture, State.IDLE) == [idle] and "did not run" in dict(diagram.legend)
    for arrow in picture.arrows:
        assert arrow.is_idle == (idle in (name(arrow.source), name(arrow.target)))
        assert arrow.is_idle == (arrow.glimpse is None)


def test_only_the_first_nan_is_marked():
    graph = tfnb.parse("x = Placeholder(dtype=float32)\nbad = Sqrt(x)\ny = Neg(bad)")
    assert in_state(tfnb.trace(graph, {"x": -1}).diagram._picture, State.NAN) == ["bad"]


def test_a_nan_in_a_later_copy_is_named_and_the_explorer_opens_that_copy():
    broken = tfnb.load("tiny_resnet")
    norm = next(n for n in broken if n.name.startswith("block_3") and "BatchNorm" in n.op)
    variance = norm.inputs[4].removesuffix("/read")
    values = -1 - broken[variance].attrs["value"].numpy()
    traced = tfnb.trace(broken.edit().set_weight(variance, values).result())
    assert {"first NaN, in one of the copies", norm.name} <= set(svg_texts(traced.diagram.svg))
    picture = tfnb.explore(traced)._viewer.navigator.graph_view.picture
    assert [name.partition("/")[0] for name in in_state(picture, State.NAN)] == ["block_3"]


def test_a_while_of_no_iterations_passes_its_first_value_on():
    graph = DOUBLING.with_nodes(
        [*DOUBLING, tfnb.Node("y", "Neg", ["end"], {"T": tfnb.DType("int32")})]
    )
    shown = values(tfnb.trace(graph, {"start": 500}, "y").diagram._picture)
    assert shown["end/Mul", "y"] == "500"


def test_an_edge_in_a_loop_has_the_last_value_that_went_along_it():
    shown = values(tfnb.trace(DOUBLING, {"start": 3}).diagram._picture)
    assert shown["end/Merge", "end/Mul"] == "96" and shown["end/Merge", "end/cond/Less"] == "192"


def test_large_values_have_thumbnails_in_svg_and_png(tmp_path):
    red = np.full((1, 20, 20, 3), [1, 0, 0], np.float32)
    graph = tfnb.parse("x = Placeholder(dtype=float32)\ny = Sum(x, [1, 2])")
    diagram = tfnb.trace(graph, {"x": red}).diagram
    assert diagram.svg.count("<image") == 1 and "#fe0" not in diagram.svg
    assert {"1×20×20×3", "0 to 1"} <= set(svg_texts(diagram.svg))
    for png in (diagram.png, diagram.save(tmp_path / "d.png").read_bytes()):
        pixels = np.asarray(Image.open(io.BytesIO(png)))
        assert (pixels == [255, 0, 0]).all(-1).sum() == pytest.approx(144**2, rel=0.05)


def test_gradients_are_drawn_when_they_ran(corpus):
    feeds, path = {"x": [1.0, 2], "y": [3.0, 5]}, corpus / "regression_train.pb"
    traced = tfnb.trace(path, feeds, "train", initialize=True)
    drawn = {node.op for box in traced.diagram._picture.boxes for node in box.nodes}
    assert "ApplyGradientDescent" in drawn and "SaveV2" not in drawn


def test_what_a_kernel_sends_for_a_trace(kernel):
    code = (
        "t = tfnb.trace('digits', {'image': tfnb.example_digits()[0][:1]}, labels=[*'abcdefghij'])"
    )
    (output,) = kernel.run(f"{code}\nt")
    data = output["data"]
    assert f"{'abcdefghij'[LABELS[0]]}: >99.9%" in data["text/plain"]
    assert "data:image/png" in data["text/html"] and len(json.dumps(data)) < 1_000_000
    (output,) = kernel.run("%tfgraph trace digits --show conv_1/Relu --channel 2")
    assert "Channel 2 of 16" in output["data"]["text/plain"]
    assert "<script" not in output["data"]["text/html"] and "<img" in output["data"]["text/html"]


def walk(graph, feeds):
    """Yields the viewer at each step of a run."""
    viewer = tfnb.explore(graph, feeds=feeds)._viewer
    for _ in range(viewer.paint["steps"]["count"]):
        viewer.act(lambda navigator: navigator.step_by(1))
        yield viewer
    viewer.act(lambda navigator: navigator.step_by(1))
    assert viewer.paint["steps"]["at"] is None


def test_stepping_round_a_tf1_loop():
    said, outlines = [], set()
    for viewer in walk(CYCLE, {"start": 30}):
        picture, text = viewer.navigator.graph_view.picture, viewer.paint["steps"]["text"]
        said.append(text)
        outlines.add(str(viewer.view["size"]))
        assert in_state(picture, State.CURRENT) == [text.split()[1]]
        if text == "Merge n passes on what came from again · loop, iteration 1":
            assert in_state(picture, State.WAITING) == [
                *("less", "goes_on", "switch", "double", "again", "end")
            ]
            assert values(picture)["again", "n"] == values(picture)["n", "less"] == "60"
            assert ("less", "goes_on") not in values(picture)
        if text.startswith("Switch"):
            cut_off = ["end"] if "true side" in text else ["double", "again"]
            assert in_state(picture, State.IDLE) == cut_off
    assert [re.search("the (.*) side", text)[1] for text in said if "Switch" in text] == [
        *("true", "true", "false")
    ]
    assert "Merge n passes on what came from enter · loop, iteration 0" in said
    assert "Merge n passes on what came from again · loop, iteration 1" in said
    assert len(outlines) == 1


def test_stepping_round_a_while():
    products = [
        values(viewer.navigator.graph_view.picture)["end/Mul", "end/NextIteration"]
        for viewer in walk(DOUBLING, {"start": 20})
        if viewer.paint["steps"]["text"].startswith("Mul")
    ]
    assert products == ["40", "80", "160"]
