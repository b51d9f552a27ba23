import html.parser
import json
import os
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import tfnb
from tests.helpers.support import RESNET, TEXT, Net, manifest, sketch, svg_texts
from tfnb import TfnbError
from tfnb.core.graph import Graph
from tfnb.core.node import Node


def outline(model, **options):
    return str(tfnb.diagram(model, **options))


def arrows(drawn):
    return {(a.source.name, a.target.name): a for a in drawn._picture.arrows}


def test_weights_fold_into_the_op_that_uses_them():
    net = Net()
    net.conv(net.image())
    texts = svg_texts(tfnb.diagram(net.graph()).svg)
    assert {"Conv2D", "conv2d/Conv2D", "filter 3×3×4×4"} <= set(texts) and "Const" not in texts
    assert {"Const", "Identity"} <= set(svg_texts(tfnb.diagram(net.graph(), fold=False).svg))


def test_control_edges_are_dashed_and_missing_inputs_marked():
    drawn = tfnb.diagram(sketch("init NoOp", "y Neg ghost ^init"))
    assert arrows(drawn)["init", "y"].is_control and not arrows(drawn)["ghost", "y"].is_control
    assert drawn.dot.count("style=dashed") == 1 and "missing  ghost" in str(drawn)


def test_flat_keras_scopes_fold_into_repeated_blocks():
    net = Net()
    x = net.conv(net.image(), stride=2)
    for index in range(6):
        branches = [net.conv(x, 1), net.conv(net.conv(x, 1), 5)]
        x = net.add("ConcatV2", branches, 3, name=f"mixed{index}/concat")
    net.add("Softmax", net.add("Mean", x, [1, 2], name="pool"), name="out")
    assert outline(net.graph()).splitlines() == [
        "Placeholder  image  float32 1×8×8×4",
        "Conv2D → Relu  conv2d  filter 3×3×4×4; stride 2",
        "mixed0 … mixed5 ×6 (in series):",
        "  Conv2D → Relu  conv2d_1  filter 1×1×4×4",
        "  Conv2D → Relu ×2  conv2d_2, conv2d_3  filter 1×1×4×4; filter 5×5×4×4; in series",
        "  ConcatV2  mixed0/concat  axis = 3",
        "Mean  pool  reduction_indices = [1, 2]",
        "Softmax  out  float32 1×8",
    ]


def test_towers_and_nested_repeats():
    lines, ends = ["x Placeholder"], []
    for tower in range(3):
        last = "x"
        for layer in range(8):
            at = f"tower_{tower}/layer_{layer}"
            lines += [f"{at}/m MatMul {last}", f"{at}/r Relu {at}/m", f"{at}/a Add {last} {at}/r"]
            last = f"{at}/a"
        ends.append(last)
    text = outline(sketch(*lines, f"loss AddN {' '.join(ends)}"))
    assert "tower_0 … tower_2 ×3 (side by side):\n  layer_0 … layer_7 ×8 (in series):" in text


def test_blocks_that_differ_are_not_called_repeats():
    lines, last = ["x Placeholder"], "x"
    for n, op in enumerate(["Relu", "Elu", "Selu", "Tanh", "Sigmoid", "Softplus"]):
        lines += [f"a{n} MatMul {last}", f"b{n} {op} a{n}", f"c{n} MatMul b{n}"]
        lines += [f"d{n} Neg c{n}", f"e{n} Add {last} d{n}"]
        last = f"e{n}"
    assert "×" not in outline(sketch(*lines))


def padded(*lines):
    """Adds a chain after the node `last`, so that a sketch is large enough for an overview."""
    tail = [f"tail{n + 1} Neg tail{n}" for n in range(30)]
    return sketch(*lines, "tail0 MaxPool last", *tail)


def output_names(graph):
    return [spec.name for spec in tfnb.summary(graph).outputs]


@pytest.mark.parametrize("stages", [(2, 3, 5, 2), (6, 12, 24, 16)])
def test_stages_keep_their_own_counts(stages):
    lines, last = ["x Placeholder"], "x"
    for stage, blocks in enumerate(stages):
        lines += [f"pool{stage} MaxPool {last}", f"in{stage} Conv3D pool{stage}"]
        last = f"in{stage}"
        for block in range(blocks):
            at = f"s{stage}b{block}"
            lines += [f"{at}_conv Conv2D {last}", f"{at}_add Add {last} {at}_conv"]
            lines += [f"{at}_out Relu {at}_add"]
            last = f"{at}_out"
    text = outline(sketch(*lines, f"y Softmax {last}"))
    assert [line for line in text.splitlines() if "×" in line] == [
        f"s{stage}b0_add … s{stage}b{blocks - 1}_out ×{blocks} (in series):"
        for stage, blocks in enumerate(stages)
    ]


def test_an_activation_between_blocks_ends_the_block_before_it():
    lines, last = ["x Placeholder", "a Conv3D x", "b Add x a", "out Relu b"], "out"
    for n in range(8):
        lines += [f"conv{n} Conv2D {last}", f"add{n} Add {last} conv{n}", f"out{n} Relu add{n}"]
        last = f"out{n}"
    assert "add0 … out7 ×8" in outline(sketch(*lines, f"y Softmax {last}"))


def test_steps_read_as_the_layer_they_make():
    graph = padded(
        *("x Placeholder", "training Placeholder", "a Conv2D x"),
        *("bn/batchnorm/mul_1 Mul a", "bn/batchnorm/add_1 AddV2 bn/batchnorm/mul_1"),
        *("b MatMul bn/batchnorm/add_1", "scaled Mul b", "gate Sigmoid scaled", "swish Mul b gate"),
        *("c Conv3D swish", "cond/Switch Switch c training", "cond/a FusedBatchNorm cond/Switch"),
        *("cond/b FusedBatchNorm cond/Switch:1", "last Merge cond/a cond/b"),
    )
    assert {
        "Conv2D → batchnorm  a",
        "MatMul → Mul → Sigmoid → Mul  b",
        "Conv3D → FusedBatchNorm  c",
    } <= set(outline(graph).splitlines())


def test_embeddings_and_reshaped_weights_show_their_size():
    net = Net()
    x = net.add("Placeholder", dtype="int32", shape=[5], name="ids")
    x = net.add("GatherV2", net.constant(np.ones((100, 8), "float32")), x, 0, name="embed")
    kernel = net.add("Reshape", net.constant(np.ones((8, 2, 4), "float32")), [8, 8])
    x = net.add("MatMul", x, kernel, name="query")
    assert "MatMul  query  float32 5×8; weights 8×2×4, reshaped" in outline(net.graph())
    for _ in range(30):
        x = net.add("Tanh", x)
    assert "GatherV2  embed  params 100×8" in outline(net.graph())
    assert tfnb.diagram(net.graph())._picture.boxes[1].family == "matrix"


def test_a_constant_with_no_values_is_zeros_unless_the_graph_is_stripped():
    def constant(name, dtype, *sizes):
        dims = " ".join(f"dim {{ size: {size} }}" for size in sizes)
        tensor = f"tensor {{ dtype: {dtype} tensor_shape {{ {dims} }} }}"
        return f'node {{ name: "{name}" op: "Const" attr {{ key: "value" value {{ {tensor} }} }} }}'

    text = constant("at", "DT_INT32", 2) + 'node { name: "x" op: "Placeholder" }'
    text += 'node { name: "y" op: "Slice" input: ["x", "at", "x"] }'
    assert "begin = [0, 0]" in outline(tfnb.parse(text))
    assert "begin = [0, 0]" in outline(tfnb.parse(text + constant("bias", "DT_FLOAT", 9)))
    assert "begin 2 elements" in outline(tfnb.parse(text + constant("kernel", "DT_FLOAT", 9, 9)))


def test_a_layer_that_only_gives_a_shape_is_skipped():
    lines = ["x Placeholder", "probe MatMul x", "zeros ZerosLike probe", "last MatMul x zeros"]
    assert "probe" not in outline(padded(*lines))


def test_a_lowered_loop_reads_like_any_other():
    body = "rnn/while/body/_1/rnn/while"
    graph = padded(
        *("x Placeholder", "unused_control_flow_input_1 Placeholder", "rnn/while/enter/_2 Enter x"),
        "rnn/while/merge/_3 Merge rnn/while/enter/_2 rnn/while/next_iteration/_4",
        *(f"{body}/a MatMul rnn/while/merge/_3", f"{body}/b Conv2D {body}/a"),
        *(f"rnn/while/next_iteration/_4 NextIteration {body}/b", "last Exit rnn/while/merge/_3"),
    )
    assert [spec.name for spec in tfnb.summary(graph).inputs] == ["x"]
    assert outline(graph).splitlines()[:4] == [
        *("Placeholder  x", "rnn/while (loop):", "  MatMul  a", "  Conv2D  b")
    ]


def test_very_many_inputs_are_grouped():
    lines = [line for n in range(120) for line in (f"f{n} Placeholder", f"c{n} Cast f{n}")]
    columns = " ".join(f"c{n}" for n in range(120))
    text = outline(sketch(*lines, f"all Pack {columns}", "m MatMul all", "y Softmax m"))
    assert text.splitlines() == [
        "Placeholder ×120  f0 … f119  side by side",
        "MatMul  m",
        "Softmax  y",
    ]


def test_loose_ends_are_not_outputs():
    graph = sketch(
        *("x Placeholder", "m MatMul x", "head MatMul m", "scaled Neg x", "rnn/Min Min x"),
        *("size Shape m", "batch ExpandDims size", "a Neg m", "b Neg a", "rnn/states Neg b"),
    )
    assert output_names(graph) == ["head", "rnn/states", "scaled"]


def test_a_training_graph_offers_its_logits_and_not_its_batch_statistics():
    graph = sketch(
        *("x Placeholder", "y Placeholder", "w VariableV2", "mean VariableV2", "m MatMul x w"),
        *("bn/fused FusedBatchNorm m", "bn/Merge Merge bn/fused:1", "logits BiasAdd bn/fused"),
        *("bn/AssignMovingAvg AssignSub mean bn/Merge", "flat Reshape logits"),
        *("loss SoftmaxCrossEntropyWithLogits flat y", "gradients/w Neg loss:1"),
        "step ApplyGradientDescent w gradients/w",
    )
    assert output_names(graph) == ["logits", "loss"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("quant_cnn.pb", ["QuantizedConv2D → QuantizedAdd → QuantizedRelu ×2", "weights 512×256"]),
        ("mtcnn.pb", ["pnet:", "while (loop):", "rnet/cond:", "onet/cond:", "CropAndResize"]),
        ("sm_tf2_keras_lstm", ["lstm:", "while (loop):", "weights 32×128", "Sigmoid", "Tanh"]),
        ("lstm_unrolled.pb", ["×27 (in series)"]),
        ("quant_stylize.pb", ["residual1 … residual6 ×6 (in series)"]),
        ("inception_v3.meta", ["Mixed_6b … Mixed_6e ×4", "Set aside: 4,167 saver"]),
        ("lenet_train_queues.pbtxt", ["filter 5×5×1×32", "190 gradient"]),
    ],
)
def test_real_architectures_can_be_read(corpus, path, expected):
    text = outline(corpus / path)
    assert [part for part in expected if part not in text] == []
    assert not any(noise in text for noise in ("PartitionedCall", "Requantiz", "Switch", "Apply"))


@manifest()
def test_every_corpus_graph_displays_within_a_megabyte(corpus, entry):
    graph = tfnb.load(corpus / entry["path"])
    bundle = graph._repr_mimebundle_()
    assert len(json.dumps(bundle)) < 1_000_000 and "<table" in bundle["text/html"]
    assert svg_texts(bundle["image/svg+xml"]) and f"{entry['nodes']:,} node" in bundle["text/plain"]
    for options in ({"depth": 1}, {"depth": 3}, {"everything": True}, {"max_nodes": 4}):
        drawn = tfnb.diagram(graph, **options)
        assert 0 < len(drawn._picture.boxes) <= options.get("max_nodes", 400)
    for name in graph.functions:
        assert tfnb.diagram(graph, function=name)._picture.boxes


def test_depth_scope_and_neighbourhood():
    assert [line.split()[0] for line in outline(RESNET, depth=1).splitlines()[:-1]] == [
        *("Placeholder", "stem:", "block_1:", "block_2:", "block_3:", "Mean", "dense:", "Softmax")
    ]
    inside = tfnb.diagram(RESNET, scope="block_2/")._picture.boxes
    outside = {box.nodes[0].name for box in inside if box.mark and box.mark.name == "OUTSIDE"}
    assert len(inside) == 7 + 3
    assert outside == {"block_1/Relu", "block_3/add", "block_3/conv_a/Conv2D"}
    near = tfnb.diagram(RESNET, around="pool:0", radius=1)._picture.boxes
    assert [box.title for box in near] == ["Add", "Relu", "Mean", "MatMul", "BiasAdd"]
    assert "Const  " in outline(RESNET, around="dense/kernel")
    assert "Const" in outline(RESNET, scope="dense/kernel")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"around": "dense/MatMull"}, "did you mean 'dense/MatMul'"),
        ({"scope": "blok_1"}, "no scope 'blok_1'.*did you mean 'block_1'"),
        ({"function": "f"}, "it has no functions"),
        ({"signature": "s"}, "it has no signatures"),
        ({"direction": "up"}, "direction is one of"),
        ({"depth": -1}, "depth must be at least 0"),
        ({"colors": pd.Series([1, 2])}, "index it by node name"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(TfnbError, match=message):
        tfnb.diagram(RESNET, **options)


def test_colours_from_a_series():
    graph, ends = tfnb.parse(TEXT), ["input", "output"]
    scale = tfnb.diagram(graph, colors=pd.Series({"x": 0.0, "one": 10.0, "sum": None}))
    assert [label for label, _ in scale.legend] == ["0", "5", "10", *ends]
    assert scale.legend[0][1] in scale.svg and scale.legend[2][1] in scale.svg
    kinds = tfnb.diagram(graph, colors=tfnb.nodes(graph).set_index("name")["op"])
    assert [label for label, _ in kinds.legend] == ["Add", "Placeholder", *ends]


def test_direction_and_export(tmp_path):
    tall, wide = tfnb.diagram(RESNET), tfnb.diagram(RESNET, direction="lr")
    assert tall._layout.height > tall._layout.width and wide._layout.width > wide._layout.height
    assert (
        tall._start_position()[1] < 0.1
        and tfnb.diagram(RESNET, direction="RL")._start_position()[0] > 0.9
    )
    assert tall.save(tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "image" in svg_texts(tall.save(tmp_path / "a.SVG").read_text())
    assert tall.save(tmp_path / "a.dot").read_text().startswith("digraph")
    with pytest.raises(TfnbError, match=r"end it in \.svg"):
        tall.save(tmp_path / "a.pdf")


@pytest.mark.parametrize(
    "name", ["<b>a&b<.b>", "a\"b'c", "a\\Nb\\", "&amp;&#10;", "x:y", "{a|b}", "]]>-->", "名前 é"]
)
def test_names_stay_text(name):
    nodes = [Node(f"{name}/{n}", name, [name], {"a": name}, device=name) for n in "pqr"]
    bundle = Graph(
        [Node(name, "Placeholder"), *nodes, Node("z", "Neg", ["?" + name])]
    )._repr_mimebundle_()
    assert svg_texts(bundle["image/svg+xml"]).count(name) >= 5
    seen = []
    parser = html.parser.HTMLParser()
    parser.handle_data = seen.append
    parser.feed(bundle["text/html"])
    assert f"{name}/p" in seen


def test_control_characters_are_spelt_out():
    assert "a\\x00\\n\\x1b" in svg_texts(tfnb.diagram(Graph([Node("a\0\n\x1b", "NoOp")])).svg)


def tangle(seed, size):
    """A random graph with scopes, cycles, control edges and missing inputs."""
    pick = random.Random(seed)
    ops = ["MatMul", "Relu", "Add", "Identity", "Const", "Merge", "Switch", "NextIteration"]
    ops += ["Exit", "Shape", "Placeholder", "Assign", "Mystery"]
    names = [f"{'/'.join(pick.choices('abc', k=pick.randrange(4)))}/{n}" for n in range(size)]
    lines = []
    for index, name in enumerate(names):
        pool = names if pick.random() < 0.05 else names[max(index - 6, 0) : index] or ["gone"]
        inputs = [
            pick.choice(["", "", "", "^"]) + pick.choice(pool) for _ in range(pick.randrange(4))
        ]
        lines.append(" ".join([name, pick.choice(ops), *inputs]))
    return sketch(*lines)


@pytest.mark.parametrize("seed", range(60))
def test_any_graph_fits_its_budget(seed):
    graph = tangle(seed, 5 + seed * 6)
    for options in ({}, {"max_nodes": 12}, {"depth": 2}, {"around": graph.nodes[3].name}):
        picture = tfnb.diagram(graph, **options)._picture
        assert 0 < len(picture.boxes) <= options.get("max_nodes", 400 if options else 90)
        assert {end for a in picture.arrows for end in (a.source, a.target)} <= set(picture.boxes)


def test_extreme_graphs_stay_small_and_say_what_is_left_out():
    chain = sketch("n0 Placeholder", *(f"n{n + 1} Relu n{n}" for n in range(20_000)))
    assert "Relu ×19,999" in outline(chain)
    dense = sketch(*(f"n{n} Op{n} " + " ".join(f"n{m}" for m in range(n)) for n in range(60)))
    assert "longest edges" in outline(dense)
    wide = sketch(*(f"{'long_name' * 20}{n} Op{n}" for n in range(1500)))
    bundle = tfnb.diagram(wide, max_nodes=1500)._repr_mimebundle_()
    assert len(json.dumps(bundle)) < 1_000_000 and "Reduced to keep" in bundle["text/html"]
    assert set(Graph()._repr_mimebundle_()) == {"text/html", "image/svg+xml", "text/plain"}


def test_output_is_repeatable_and_needs_no_system_graphviz(tmp_path):
    source = tfnb.save(tangle(7, 300), tmp_path / "tangle.pb")
    for seed in "12":
        command = [sys.executable, "-m", "tfnb", "draw", source, "-o", tmp_path / f"{seed}.svg"]
        subprocess.run(command, env={**os.environ, "PATH": "", "PYTHONHASHSEED": seed}, check=True)
    assert (tmp_path / "1.svg").read_text() == (tmp_path / "2.svg").read_text()
