import numpy as np
import pytest

import tfnb
from tests.helpers.support import Net
from tests.views.test_diagram import outline, padded


def conv(net, x, name, channels=(4, 4), stride=1, activation="Relu", padding="SAME", **attrs):
    kernel = net.constant(np.ones((3, 3, *channels), "float32"), name=f"{name}/kernel")
    attrs |= {"strides": [1, stride, stride, 1], "padding": padding}
    x = net.add("Conv2D", x, kernel, name=f"{name}/Conv2D", **attrs)
    return net.add(activation, x, name=f"{name}/{activation}")


def detector(scope="", stride=2, head="Sigmoid", heads=("box", "score")):
    """Five stages of two layers, each with its own heads, which are joined at the end."""
    net = Net()
    x, found = net.image(), {name: [] for name in heads}
    for n in range(5):
        x = conv(net, conv(net, x, f"{scope}trunk{n}a"), f"{scope}trunk{n}b", stride=stride)
        for name in heads:
            y = conv(net, x, f"{scope}head_{name}{n}", activation=head)
            found[name].append(net.add("Reshape", y, [1, -1, 4], name=f"flat_{name}{n}"))
    for name in heads:
        net.add("ConcatV2", found[name], 1, name=f"all_{name}")
    return net.graph()


def repeats(drawn):
    """Returns the names of the convolutions in each repeat, open or closed."""
    picture = drawn._picture
    units = [item.unit for item in (*picture.boxes, *picture.frames()) if item.copies > 1]
    return [[leaf.name for leaf in unit.leaves() if leaf.main] for unit in units]


@pytest.mark.parametrize("scope", ["", "net/"])
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("head", ["Sigmoid", "Relu"])
@pytest.mark.parametrize("heads", [("box",), ("box", "score")])
def test_a_backbone_and_its_heads_repeat_apart(scope, stride, head, heads):
    found = repeats(tfnb.diagram(detector(scope, stride, head, heads)))
    kinds = [{"head" in name for name in names} for names in found]
    assert {True, False} not in kinds
    assert {False} in kinds and {True} in kinds


def test_the_steps_of_an_unrolled_loop_keep_their_shared_output_layer():
    net = Net()
    x = state = net.add("Placeholder", dtype="float32", shape=[1, 4], name="x")
    inner, outer = (net.constant(np.ones((4, 4), "float32")) for _ in range(2))
    results = []
    for _ in range(12):
        state = net.add("Tanh", net.add("MatMul", state, inner))
        results.append(net.add("MatMul", state, outer))
    net.add("Add", x, net.add("AddN", results))
    drawn = tfnb.diagram(net.graph())
    (steps,) = [frame for frame in drawn._picture.frames() if frame.copies >= 10]
    assert steps.unit.main == 2 * steps.copies


def test_branches_that_differ_in_stride_fold_and_list_it():
    net = Net()
    x = conv(net, net.image(), "stem")
    branches = []
    for size in (1, 2, 4, 8):
        window = {"ksize": [1, size, size, 1], "strides": [1, size, size, 1], "padding": "VALID"}
        y = net.add("AvgPool", x, name=f"pool{size}", **window)
        y = conv(net, conv(net, y, f"a{size}", activation="Tanh"), f"b{size}", stride=min(size, 2))
        branches.append(net.add("ResizeBilinear", y, [8, 8], name=f"up{size}"))
    net.add("ConcatV2", branches, 3)
    text = outline(net.graph())
    assert "×4 (side by side)" in text
    assert "window 1, 2×2, 4×4, 8×8 by copy; stride 1, 2, 4, 8 by copy" in text
    assert "stride 1, 2, 2, 2 by copy" in text


def test_branches_that_differ_in_dilation_fold_and_list_it():
    net = Net()
    x = net.image()
    for n in range(6):
        x = conv(net, x, f"stem{n}")
    branches = [conv(net, x, "rate1")]
    for rate in (2, 4, 8):
        y = net.add("SpaceToBatchND", x, [rate, rate], [[rate, rate]] * 2)
        y = conv(net, y, f"rate{rate}", padding="VALID")
        branches.append(net.add("BatchToSpaceND", y, [rate, rate], [[0, 0]] * 2))
    net.add("ConcatV2", branches, 3)
    assert "dilation 1, 2, 4, 8 by copy" in outline(net.graph())


def test_an_edge_names_the_copy_whose_shape_it_gives():
    net = Net()
    x = net.image()
    for n in range(8):
        x = conv(net, x, f"wide{n}", (4 + n, 9 + n))
        x = conv(net, x, f"narrow{n}", (9 + n, 5 + n), activation="Tanh")
    net.add("Softmax", x)
    labels = [arrow.label for arrow in tfnb.diagram(net.graph())._picture.arrows]
    assert labels == ["", "first: 1×8×8×9", "last: 1×8×8×12"]


def test_a_frame_says_when_its_copies_have_other_constants():
    net = Net()
    x = net.image()
    for n in range(8):
        x = net.add("Mul", net.add("Add", x, conv(net, x, f"conv{n}")), 0.5 if n < 7 else 2.0)
    net.add("Softmax", x)
    assert "×8 (in series; first shown; values differ)" in outline(net.graph())


@pytest.mark.parametrize("form", ["attribute", "SpaceToBatchND"])
@pytest.mark.parametrize(
    ("rates", "expected"),
    [([2], "dilation 2"), ([1, 2, 4] * 5, "dilation 1, 2, 4, 1, …, 4 by copy")],
)
def test_dilation_rates_are_shown(form, rates, expected):
    net = Net()
    x = net.image()
    for n, rate in enumerate(rates):
        if form == "attribute" or rate == 1:
            x = conv(net, x, f"conv{n}", dilations=[1, rate, rate, 1])
        else:
            x = net.add("SpaceToBatchND", x, [rate, rate], [[rate, rate]] * 2)
            x = conv(net, x, f"conv{n}", padding="VALID")
            x = net.add("BatchToSpaceND", x, [rate, rate], [[0, 0]] * 2)
    net.add("Softmax", x)
    assert f"filter 3×3×4×4; {expected}" in outline(net.graph())


@pytest.mark.parametrize("scope", ["", "attention/"])
def test_softmax_has_a_box_of_its_own(scope):
    ops = ["Mul", "Add", "Mul", "Softmax", "Mul", "Mul"]
    lines = [f"{scope}s{n + 1} {op} {scope}s{n}" for n, op in enumerate(ops)]
    graph = padded("x Placeholder", f"{scope}s0 Neg x", *lines, f"last Neg {scope}s6")
    assert "Softmax" in [box.title for box in tfnb.diagram(graph)._picture.boxes]


def test_a_layer_is_titled_after_its_telling_op():
    graph = padded("x Placeholder", "a Mul x", "b Add a", "gate Sigmoid b", "last Mul gate")
    drawn = tfnb.diagram(graph)
    box = drawn._picture.boxes[1]
    assert (box.title, box.family, box.nodes[0].name) == ("Sigmoid", "activation", "gate")
    assert "Mul → Add → Sigmoid → Mul  gate" in str(drawn)
