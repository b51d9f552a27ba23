"""What the explorer's search finds, and where it leaves the user."""

import numpy as np
import pytest

import tfnb
from tests.helpers.support import enter, manifest

FILTERS = {"a": (1, 7), "b": (7, 1), "c": (11, 7), "d": (1, 70), "e": (3, 3)}


@pytest.fixture(scope="module")
def convolutions():
    weights = {f"w{name}": np.ones((*size, 2, 2), "float32") for name, size in FILTERS.items()}
    lines = [
        f"{name} = Conv2D(x, w{name}, strides=[1, {step}, {step}, 1], padding='SAME')"
        for name, step in zip(FILTERS, (1, 2, 3, 1, 1), strict=True)
    ]
    text = "\n".join(["x = Placeholder(dtype='float32', shape=[1, 99, 99, 2])", *lines])
    return tfnb.explore(tfnb.parse(text, weights))


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("Conv2D 1x7", "a"),
        ("filter 1×7×…", "a"),
        ("7X1 conv", "b"),
        ("7x2", "ac"),
        ("70", "d"),
        ("stride 2", "b"),
        ("stride 3", "c"),
        ("filter 3", "e"),
        ("float32 99x99", "adex"),
        ("1x77", ""),
    ],
)
def test_sizes_match_whole(query, found, convolutions):
    assert sorted(convolutions.search(query)) == sorted(found)


def test_inception(large):
    explorer = tfnb.explore(large("inception_v3"))
    graph, found = explorer.graph, explorer.search("Conv2D 1x7")
    shapes = tfnb.shapes(graph)
    convolutions = (node for node in graph if node.op == "Conv2D")
    wanted = [n.name for n in convolutions if shapes[n.inputs[1]].shape.dims[:2] == (1, 7)]
    assert sorted(found) == sorted(wanted) and len(found) == 13


@manifest()
def test_every_line_of_every_box_can_be_found(entry, corpus):
    navigator = tfnb.explore(corpus / entry["path"])._viewer.navigator
    view = navigator.graph_view
    lines = {line for box in view.picture.boxes for line in (box.title, *box.steps, *box.details)}
    some = sorted(lines - {"…"})[:: 1 + len(view.drawn_graph.whole) // 100]
    assert [line for line in some if not navigator.locations[0].index(False).find(line)] == []


def test_a_search_does_not_stay_where_the_last_one_led():
    explorer = tfnb.explore("keras_digits")
    navigator, convolutions = explorer._viewer.navigator, explorer.search("Conv2D")
    for detail in (False, True):
        explorer._tools.detail.value = detail
        for far in ("StatefulPartitionedCall", "Softmax"):
            assert all(name in explorer.graph for name in explorer.search(far))
            assert explorer.search("serving_default_image") == ["serving_default_image"]
            assert len(navigator.locations) == 1 and explorer._tools.detail.value == detail
    explorer.search("Softmax")
    assert len(navigator.locations) == 2
    explorer.selection = "serving_default_image"
    explorer._tools.detail.value = False
    assert explorer.search("Conv2D") == convolutions


def test_a_search_from_inside_a_function_starts_there_and_covers_the_rest():
    explorer = tfnb.explore("tffunction")
    navigator, (function,) = explorer._viewer.navigator, explorer.graph.functions
    navigator.enter(function)
    explorer.search("Add")
    assert navigator.locations[-1].function == function
    assert explorer.search("x_const") == ["x_const"] == list(explorer.selection)


def lit(explorer):
    viewer = explorer._viewer
    return {viewer.view["items"][key]["name"] for key in viewer.paint["hits"]}


@pytest.fixture
def leaky():
    return tfnb.explore(
        tfnb.parse("""
x = Placeholder(dtype=float32, shape=[2])
a = Maximum(x, Mul(x, 0.2, name="slope_a"))
b = Maximum(Mul(a, 0.2, name="slope_b"), a)
c = Tanh(b)
""")
    )


def test_a_pattern_lights_its_matches_and_enter_steps_through_them(leaky):
    moves = leaky._viewer.paint["moves"]
    enter(leaky._tools.search, "Maximum(x, Mul(x, 0.2))")
    assert leaky.selection == ("a",) and lit(leaky) == {"a", "slope_a", "b", "slope_b"}
    assert leaky._viewer.paint["moves"] == moves + 1
    leaky._tools.search.entered += 1
    assert leaky.selection == ("b",) and leaky._viewer.panel["search"]["names"] == [["x", "a"]]


def test_a_pattern_with_no_match_goes_to_the_nearest_miss(leaky):
    assert leaky.search("Tanh(Maximum(x, Mul(x, 0.3)))") == []
    miss = leaky._viewer.panel["search"]["miss"]
    assert "0.2" in miss["reason"] and "0.3" in miss["reason"]
    assert leaky.selection == (miss["node"],) and lit(leaky) == {"c", "b", "slope_b"}


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("Maximum(x, Mul(x,", "Mul(x, y) is still open"),
        ("(", "a bracket is still open"),
        ("Maximun(x, y)", "did you mean 'Maximum'"),
        ("Maximum(x)", "lacks 'y'"),
    ],
)
def test_a_half_typed_pattern_gets_a_hint_and_moves_nothing(typed, hint, leaky):
    leaky.selection = "c"
    enter(leaky._tools.search, typed)
    assert hint in leaky._viewer.panel["search"]["hint"]
    assert leaky.selection == ("c",) and not leaky._viewer.status["error"]


@pytest.mark.parametrize("every_node", [False, True])
@pytest.mark.parametrize(
    ("model", "pattern"), [("keras_digits", "Conv2D(x, w)"), ("tffunction", "Add(x, y)")]
)
def test_a_pattern_is_shown_inside_calls(model, pattern, every_node):
    explorer = tfnb.explore(model)
    explorer._tools.detail.value = every_node
    found = explorer.search(pattern)
    assert found and found == [match.node.name for match in tfnb.find(model, pattern)]
    assert explorer.selection == (found[0],) and explorer._viewer.paint["selected"]


def test_a_pattern_finds_only_the_signature_that_is_drawn(corpus):
    explorer = tfnb.explore(corpus / "sm_tf2_half_plus_two")
    assert explorer.search("Add(Mul(a, x), b)") == ["Add"]


def test_typing_builds_the_index_and_enter_sends_the_outcome_in_one_message(monkeypatch):
    explorer, sent = tfnb.explore("digits"), []
    viewer, box = explorer._viewer, explorer._tools.search
    monkeypatch.setattr(viewer, "_send", lambda message, buffers=None: sent.append(message))
    box.value = "soft"
    assert viewer.navigator.locations[0]._indexes and not sent and not explorer.selection
    box.entered += 1
    busy, outcome = (message["state"] for message in sent)
    assert busy == {"status": {"busy": True}} and {"status", "paint", "panel"} <= outcome.keys()
    assert explorer.selection == ("probabilities",)


def test_a_layers_whole_name_finds_its_main_op_first():
    conv = "Conv2D({}, w, strides=[1, 1, 1, 1], padding='SAME', name='{}/convolution')"
    text = f"""
x = Placeholder(dtype='float32', shape=[1, 4, 4, 2])
a = {conv.format("x", "conv1")}
b = Reshape(a, [1, 4, 4, 2], name='conv2/Reshape')
c = {conv.format("b", "conv2")}
"""
    explorer = tfnb.explore(tfnb.parse(text, {"w": np.ones((1, 1, 2, 2), "float32")}))
    assert explorer.search("conv2")[:2] == ["conv2/convolution", "conv2/Reshape"]
    assert explorer.search("conv2 Conv2D") == ["conv2/convolution", "conv1/convolution"]
