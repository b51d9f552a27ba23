"""The error along a network, and the layer that is blamed for it."""

import random
import textwrap
from xml.etree import ElementTree

import numpy as np
import pytest

import tfnb
from tests.helpers.loops import LOOP
from tests.helpers.support import svg_texts
from tfnb.core import edits, names, traits, walk

IMAGES, LABELS = tfnb.example_digits()
CHAIN = """
x = Placeholder(dtype=float32, shape=[None, 2])
a = Mul(x, 2.0)
b = Add(a, 1.0)
c = Mul(b, 100.0)
y = Neg(c)
"""


def layers(a, b, **options):
    found = tfnb.diff(*(tfnb.parse(g) if isinstance(g, str) else g for g in (a, b)), **options)
    return found.comparison, found.comparison.layers.set_index("tensor")


def test_own_error_is_apart_from_what_is_handed_on():
    found, table = layers(CHAIN, CHAIN.replace("1.0", "1.5"), samples=np.ones((3, 2)))
    assert table["error"].to_dict() == {"a": 0, "b": 0.5, "c": 50, "y": 50}
    assert table["own_error"].to_dict() == {"a": 0, "b": 0.5, "c": 0, "y": 0}
    assert table.loc["b", "own_snr"] == pytest.approx(20 * np.log10(6))
    assert (found.first.tensor, found.worst_layers) == ("b", ("b",))


def test_a_second_fault_is_found_behind_the_first():
    other = CHAIN.replace("2.0", "3.0").replace("100.0", "101.0")
    assert layers(CHAIN, other, run=True)[0].worst_layers == ("a", "c")


def test_equal_graphs_blame_nothing():
    found, table = layers(CHAIN, CHAIN, run=True)
    assert (found.first, found.worst_layers) == (None, ())
    assert table["is_same"].all()
    assert (table["own_error"] == 0).all()


def with_fault(graph, fetches, seed):
    """Damages the weights of a random layer. Returns the graph, and that layer's name."""
    choice, needed = random.Random(seed), edits.ancestors(graph, map(names.node_of, fetches))
    weighted = [
        (node, weight)
        for node in graph
        if node.name in needed and node.op in traits.LAYER_OPS | {"BiasAdd"}
        if (weight := walk.source(graph, node.inputs[1])[0]).op == "Const"
        if weight.attrs["value"].numpy().any()
    ]
    layer, weight = choice.choice(weighted)
    values = weight.attrs["value"].numpy()
    faults = {
        "scaled": lambda: values * 1.1,
        "shifted channels": lambda: np.roll(values, 1),
        "coarse": lambda: np.round(values / values.std()) * values.std(),
    }
    damaged = edits.constant(weight.name, faults[choice.choice(sorted(faults))]())
    return graph.with_nodes(damaged if node is weight else node for node in graph), layer.name


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("model", "output", "given"),
    [
        ("digits", "probabilities", {"run": True}),
        (
            "kws_ds_cnn.pb",
            "labels_softmax",
            {"samples": {"Mfcc": np.sin(np.arange(980.0) ** 2).reshape(2, 49, 10)}},
        ),
    ],
)
def test_a_planted_fault_is_named(corpus, model, output, given, seed):
    graph = tfnb.load(model if model == "digits" else corpus / model)
    damaged, layer = with_fault(graph, [output], seed)
    found = tfnb.diff(graph, damaged, outputs=output, **given).comparison
    assert found.worst_layers == (layer,)
    assert found.first.tensor == layer


@pytest.mark.parametrize("seed", range(6))
def test_a_planted_fault_is_named_through_the_noise_of_eight_bits(seed):
    graph = tfnb.transform("digits", transforms="fold_old_batch_norms")
    layer = random.Random(seed).choice([n for n in graph if n.op in ("Conv2D", "MatMul")])
    weight = walk.source(graph, layer.inputs[1])[0]
    values = weight.attrs["value"].numpy().copy()
    values.flat[seed] = 20 * np.abs(values).max()  # One outlier leaves few steps for the others.
    damaged = graph.with_nodes(edits.constant(n.name, values) if n is weight else n for n in graph)
    quantized = tfnb.transform(damaged, transforms="quantize_nodes")
    assert tfnb.diff(graph, quantized, samples=IMAGES[:40]).comparison.worst_layers[0] == layer.name


def test_quantized_forms_pair_in_either_direction():
    graph = tfnb.transform("digits", transforms="fold_old_batch_norms")
    quantized = tfnb.transform(graph, transforms="quantize_nodes")
    (_, forth), (_, back) = (
        layers(*pair, samples=IMAGES[:20]) for pair in ((graph, quantized), (quantized, graph))
    )
    assert forth.loc["conv_2/Conv2D", "compared_with"] == "conv_2/Conv2D/eightbit/requantize"
    assert forth.loc["conv_2/Relu", "compared_with"] == "conv_2/Relu/eightbit"
    assert forth["error"].to_dict() == back["error"].to_dict()
    assert (forth["snr"] > 10).all()
    assert (back["own_snr"] > 10).all()


def test_a_folded_convolution_is_not_blamed():
    folded = tfnb.transform("digits", transforms="fold_old_batch_norms")
    found, table = layers(tfnb.load("digits"), folded, run=True)
    assert (found.first, found.worst_layers) == (None, ())
    assert "conv_1/norm" in table.index
    assert "the layers leave out 'conv_1/Conv2D'" in str(found)


@pytest.mark.parametrize(
    "between",
    [
        "BatchToSpaceND(conv, [2, 2], [[0, 0], [0, 0]])",
        "Reshape(Squeeze(conv, squeeze_dims=[1]), [1, 2, 2, 2])",
    ],
)
def test_a_convolution_is_not_blamed_for_a_fold_from_further_away(between):
    graph = tfnb.parse(f"""
x = Placeholder(dtype=float32, shape=[4, 1, 1, 1])
conv = Conv2D(x, [[[[1.0, 2.0]]]], strides=[1, 1, 1, 1], padding='VALID')
norm = FusedBatchNorm({between}, [3.0, 4.0], [1.0, 2.0], [0.0, 1.0], [1.0, 2.0], is_training=False)
y = Neg(norm)
""")
    folded = tfnb.transform(graph, transforms="fold_old_batch_norms")
    found, table = layers(graph, folded, run=True)
    assert (found.first, found.worst_layers, list(table.index)) == (None, (), ["norm", "y"])
    assert "the layers leave out 'conv'" in str(found)


USES = """
def more(i: int32, a: float32, b: float32): return Less(i, 2)
def apart(i: int32, a: float32, b: float32): return Add(i, 1), Sin(a), Cos(b)
def swap(i: int32, a: float32, b: float32): return Add(i, 1), Sin(b), Cos(a)
def left(a: float32, b: float32): return Sin(a)
def right(a: float32, b: float32): return Sin(b)
x = Placeholder(dtype=float32, shape=[2, 2])
changed = {}(x)
y = {}
"""


@pytest.mark.parametrize(
    ("use", "is_blamed"),
    [
        ("Add(x, ZerosLike(MatMul(Sin(changed), x)))", False),
        ("Reshape(x, Shape(Greater(changed, 0.0)))", False),
        ("Size(Where(changed))", True),
        ("Size(Where(Greater(changed, 0.0)))", True),
        ("Neg(While([0, x, changed], cond=more, body=apart)[1])", False),
        ("Neg(While([0, x, changed], cond=more, body=swap)[1])", True),
        ("Neg(If(True, [x, changed], then_branch=left, else_branch=left))", False),
        ("Neg(If(True, [x, changed], then_branch=right, else_branch=left))", True),
    ],
)
def test_a_node_is_blamed_only_if_its_values_can_reach_an_output(use, is_blamed):
    pair = (USES.format(op, use) for op in ("Neg", "Relu"))
    found, _ = layers(*pair, feeds={"x": np.float32([[1, -2], [3, 4]])}, outputs="y")
    assert found.worst_layers == (("changed",) if is_blamed else ())
    assert (found.first is not None) == is_blamed


CALLS = """
def inner(a: float32): return Mul(Tanh(a, name='bent'), {}, name='scaled')
def more(i: int32, v: float32, w: float32): return Less(i, {count})
def step(i: int32, v: float32, w: float32): return Add(i, 1), Sin(Mul(v, w, name='grown')), w
x = Placeholder(dtype=float32, shape=[None, 2])
n, v, w = While([0, inner(x, name='call'), {}], cond=more, body=step, name='loop')
y = Neg(v)
"""


def test_layers_inside_calls_and_loops():
    before = CALLS.format(2.0, 3.0, count=3)
    assert layers(before, CALLS.format(2.5, 3.0, count=3), outputs="y")[0].worst_layers == (
        "call/scaled",
    )
    (blamed,) = layers(before, CALLS.format(2.0, 3.5, count=3), outputs="y")[0].worst_layers
    assert blamed.startswith("loop/")
    assert blamed.endswith("/grown")


def test_a_long_loop_says_how_far_it_was_followed():
    found, _ = layers(*(CALLS.format(2.0, w, count=150) for w in (1.0, 1.1)), outputs="y")
    assert "measured in the first 100 iterations" in str(found)


def test_layers_in_a_tensorflow_1_loop():
    other = LOOP.with_nodes(n.replace(op="Neg") if n.op == "Abs" else n for n in LOOP)
    found, _ = layers(LOOP, other, feeds={"x": np.full((2, 4), 2.0)})
    assert found.is_same
    assert [LOOP[name].op for name in found.worst_layers] == ["Abs"]


def test_layers_inside_an_embedded_graph():
    shapes = {"image": [1, 8, 8, 1]}
    embedded = tfnb.hexagon("digits_eight_bit", input_shapes=shapes)
    tables = (
        layers(tfnb.load("digits"), g, samples=IMAGES[:5])[1]
        for g in (embedded, tfnb.load("digits_eight_bit"))
    )
    inside, plain = (table.drop(index="probabilities") for table in tables)
    assert len(inside) > 5
    assert inside.equals(plain)


def test_layers_without_room_are_owned_up_to(monkeypatch):
    monkeypatch.setenv("TFNB_MAX_RUN_BYTES", "30000")
    x = np.ones((1, 1000))
    pair = (text.replace("[None, 2]", "[1, 1000]") for text in (CHAIN, CHAIN.replace("1.0", "1.5")))
    found, table = layers(*pair, samples=x)
    assert table.index.tolist() == ["a", "b"]
    assert "leave out 2 tensors, from 'c' on" in str(found)
    assert found.outputs[0].error == 50


def test_own_error_is_unknown_where_the_first_graph_cannot_take_the_others_values():
    text = "x = Placeholder(dtype=int32, shape=[1])\nat = Add(x, {})\ny = GatherV2({}, at, 0)"
    found, table = layers(text.format(0, [1.0]), text.format(1, [2.0, 3.0]), feeds={"x": [0]})
    assert table["error"].tolist() == [1, 2]
    assert table["own_error"].isna().all()
    assert "own error is unknown" in str(found)


def test_the_plot_and_the_diagram_name_the_worst(tmp_path):
    found, _ = layers(CHAIN, CHAIN.replace("1.0", "1.5"), run=True)
    texts = svg_texts(found.plot.save(tmp_path / "plot.svg").read_text())
    assert {"1  b", "adds the most"} <= set(texts)
    assert {"adds the most", "equal up to rounding"} <= dict(found.diagram.legend).keys()
    assert found.plot.svg in found._repr_mimebundle_()["text/html"]
    with pytest.raises(tfnb.TfnbError, match=r"end .* in \.svg"):
        found.plot.save(tmp_path / "plot.png")


def test_a_long_network_with_odd_names_is_plotted_whole():
    def chain(fault):
        nodes = [tfnb.parse("x = Placeholder(dtype=float32, shape=[2])")["x"]]
        for at in range(1000):
            op = "Abs" if at == fault else "Neg"
            nodes.append(tfnb.Node(f"<b>&{at}", op, [nodes[-1].name], {"T": tfnb.DType("float32")}))
        return tfnb.Graph(nodes)

    svg = layers(chain(None), chain(701), run=True)[0].plot.svg
    assert "1  <b>&701" in [element.text for element in ElementTree.fromstring(svg).iter()]
    assert "1,000 layers, in the order of the run; a column shows the worst of 3" in svg


def test_the_command(tfnb_cli, tmp_path):
    np.savez(path := tmp_path / "digits.npz", image=IMAGES[:30], truth=LABELS[:30])
    line = ["diff", "digits", "digits_eight_bit", "--samples", path, "--labels", "truth"]
    _, printed, _ = tfnb_cli(*line, "--plot", tmp_path / "plot.svg")
    for words in ("30 samples", "Accuracy", "signal-to-noise", "Adds the most", "top-1"):
        assert words in printed
    assert "conv_2/norm" in (tmp_path / "plot.svg").read_text()
    _, printed, _ = tfnb_cli(*line, "--layers", "--format", "csv", "--draw", tmp_path / "error.svg")
    assert printed.startswith("tensor,op,own_snr,own_error,error,")
    assert "#f58b86" in (tmp_path / "error.svg").read_text()


def test_layers_that_were_only_renamed_are_paired_by_their_place():
    other = """
    x = Placeholder(dtype=float32, shape=[None, 2])
    b = Mul(x, 2.0)
    c = Add(Identity(b), 1.5)
    d = Mul(c, 100.0)
    y = Neg(d)
    """
    found, table = layers(CHAIN, textwrap.dedent(other), run=True)
    assert table["compared_with"].to_dict() == {"a": "b", "b": "c", "c": "d", "y": "y"}
    assert found.worst_layers == ("b",)


def test_a_model_with_obfuscated_names_keeps_all_its_layers():
    hidden = tfnb.transform("digits", "image", "probabilities", "obfuscate_names")
    _, table = layers(tfnb.example("digits"), hidden, samples=IMAGES[:2])
    assert {"conv_2/Conv2D", "conv_2/norm", "dense/MatMul"} <= set(table.index)
    assert (table["error"] == 0).all()


def test_a_layer_without_a_counterpart_is_named():
    start = "x = Placeholder(dtype=float32, shape=[None, 1])\n"
    found, _ = layers(start + "m = MatMul(x, [[2.0]])\ny = Neg(m)", start + "y = Neg(x)", run=True)
    assert "leave out 'm', which the second graph lacks" in str(found)


def test_outputs_that_nothing_reads_are_not_paired():
    graph = tfnb.parse("""
x = Placeholder(dtype=float32, shape=[3, 2])
rows = Unpack(x, num=3)
y = Neg(rows[2])
""")
    plan = tfnb.plan_fusion(graph, "x", "rows:2")
    found, table = layers(graph, plan.apply(), run=True, ops={plan.node.name: plan.kernel})
    assert found.first is None and list(table.index) == ["rows:2", "y"]


def test_a_layer_that_is_zero_but_for_rounding_is_not_blamed():
    text = """
        x = Placeholder(dtype=float32, shape=[4, 50])
        scaled = Mul(x, {})
        centred = Sub(scaled, Mean(scaled, 1, keep_dims=True))
        residue = Mean(centred, 1, keep_dims=True)
        y = Sub(centred, residue)
    """
    feeds = {"x": np.random.default_rng(0).random((4, 50), "float32")}
    before, after = (tfnb.parse(textwrap.dedent(text).format(factor)) for factor in (1.0, 1.000001))
    comparison = tfnb.diff(before, after, feeds=feeds).comparison
    row = comparison.layers.set_index("tensor").loc["residue"]
    assert 0 < row["error"] < 1e-6 and "zero but for rounding" in row["remark"]
    assert comparison.is_same and comparison.first is None and not comparison.worst_layers


SEGMENTER = """
x = Placeholder(dtype=float32, shape=[1, 40000, 2])
logits = Mul(x, [1.0, {}])
classes = ArgMax(logits, 2)
share = Mean(Cast(classes, DstT=float32), 1)
"""


@pytest.mark.parametrize(
    ("factor", "outputs", "is_same", "is_rounding"),
    [
        (1.000001, "share", True, True),
        (1.000001, "share,classes", False, True),
        (1.5, "share", True, False),
        (1.5, "classes", False, False),
    ],
)
def test_graphs_diverge_only_if_their_outputs_differ(factor, outputs, is_same, is_rounding):
    pixels = np.tile(np.float32([1, 2]), (1, 40000, 1))
    pixels[0, 0] = 1  # The only tie.
    before, after = (tfnb.parse(SEGMENTER.format(k)) for k in (1.0, factor))
    found = tfnb.diff(before, after, feeds={"x": pixels}, outputs=outputs)
    assert found.comparison.is_same == is_same
    assert found.comparison.first.tensor == ("classes" if is_rounding else "logits")
    for report in map(str, (found, found.comparison)):
        assert ("Inner tensor" in report, "Diverges at" in report) == (is_same, not is_same)
        assert ("tipped a near-tie" in report) == is_rounding


def test_a_top_k_is_judged_by_its_indices():
    text = "x = Placeholder(dtype=float32, shape=[1, 4])\ntop = TopKV2(Add(x, {}), 3)"
    before, after = (tfnb.parse(text.format(bias)) for bias in ("0.0", "[0.0, 0.0, 1.5, 0.0]"))
    feeds = {"x": np.float32([[1, 2, 3, 4]])}
    scores, ids = tfnb.diff(before, after, feeds=feeds, outputs="top:0,top:1").comparison.outputs
    assert scores.agreement is None and ids.remark == "2 of 3 values differ"
