"""The `--transforms` syntax, and the runner."""

from typing import Optional

import numpy as np
import pytest

import tfnb
from tfnb.rewrite.pipeline import registry, syntax

GRAPH = tfnb.parse("x = Placeholder(dtype=float32, shape=[2])\ny = Neg(Relu(x))")


@pytest.fixture(autouse=True)
def swap():
    def swapped(graph, context, *, old: list, new="Abs", times: int = 1):
        context.decline(graph["x"], "it is an input")
        return graph.with_nodes(n.replace(op=new) if n.op in old else n for n in graph)

    tfnb.register_transform("swap", swapped)
    yield
    registry.registered.clear()


@pytest.mark.parametrize(
    "text",
    [
        'a(op=X, op=Y) b c(shape="1,2")',
        "'\n  a(op=X op=Y)\r\n  b\n  c(shape='1,2')\n'",
        'a( op = X ,op=Y, ), \\\n b() \\\n c (shape=\\"1,2\\") \\',
        "a(op=X,\n op=Y) # why\nb c(shape=1,2)",
        "a(op=X,\r op=Y) # why\rb c(shape=1,2)",
        "a(op=X, op=Y) b c(shape=\u201c1,2\u201d)",
    ],
)
def test_pasted_forms(text):
    assert syntax.parse(text) == [("a", {"op": ["X", "Y"]}), ("b", {}), ("c", {"shape": ["1,2"]})]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("swap(old=Neg", "expected a parameter or `\\)`"),
        ("swap(old)", "expected `=` and a value for 'old'"),
        ('swap(old="Neg)', "with its quotes closed"),
        ("swop", "no transform 'swop'; did you mean 'swap'"),
        ("sparsify_gather", "one of TensorFlow's transforms that tfnb does not have"),
        ("swap(old=Neg, nwe=Abs, ignore_errors=true)", "no parameter 'nwe'; did you mean 'new'"),
        ("swap", "needs the parameter 'old'"),
        ("swap(old=Neg new=A new=B)", "'new' is given 2 times"),
        ("swap(old=Neg times=many)", "takes a whole number"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(tfnb.TfnbError, match=message):
        tfnb.transform(GRAPH, "x", "y", text)


@pytest.mark.parametrize("kind", [int | None, None | int, Optional[int]])  # noqa: UP045
def test_an_optional_parameter_is_converted(kind):
    seen = []

    def counting(graph, context, *, count: kind = None):
        seen.append(count)
        return graph

    tfnb.register_transform("counting", counting)
    tfnb.transform(GRAPH, "x", "y", "counting(count=3)")
    assert seen == [3]


def test_a_pass_cannot_hand_back_a_broken_graph():
    tfnb.register_transform("cut", lambda graph, context: graph.with_nodes(graph.nodes[1:]))
    with pytest.raises(tfnb.TfnbError, match="cut: it would give a broken graph"):
        tfnb.transform(GRAPH, "x", "y", "cut")
    with pytest.warns(tfnb.TfnbWarning, match="cut failed and is skipped"):
        assert tfnb.transform(GRAPH, "x", "y", "cut(ignore_errors=true)") is GRAPH


def test_the_report_names_the_pass_that_changed_the_results():
    steps = ["swap(old=Relu)", "swap(old=Neg, new=Square)", "swap(old=Abs, new=Relu)"]
    positive = {"x": np.array([0.5, 2])}
    table = tfnb.transform_report(GRAPH, "x", "y", steps, samples=positive, verify=True).table
    assert table.changed_results.tolist() == [False, True, False]
    # Random inputs are negative too, where a Relu does matter.
    assert tfnb.transform_report(GRAPH, "x", "y", steps, verify=True).steps[0].changed_results
    assert table.declined[0] == (("x", "it is an input"),)
    assert table.bytes_before[0] == GRAPH.to_proto().ByteSize()


def test_the_command(tfnb_cli, tmp_path):
    source, out = tfnb.save(GRAPH, tmp_path / "in.pb"), tmp_path / "out.pb"
    flags = ["transform", f"--in_graph={source}", f"--out_graph={out}", "--inputs=x", "--outputs=y"]
    status, printed, report = tfnb_cli(
        *flags, "--transforms=swap(old=Neg)", "--output_as_text=true"
    )
    assert (status, printed) == (0, "") and "swap left 'x': it is an input" in report
    assert 'op: "Abs"' in out.read_text()


def test_weights_that_are_all_too_small_to_quantize_are_reported():
    def report(model, transforms):
        return " ".join(str(tfnb.transform_report(model, transforms=transforms)).split())

    graph = tfnb.parse("y = Neg(w)", {"w": list(map(float, range(40)))})
    told = "minimum_size is 1,024 elements and the largest float constant has 40"
    assert told in report(graph, "quantize_weights")
    assert "changed nothing" not in report(graph, "quantize_weights(minimum_size=40)")
    assert "changed nothing" not in report("keras_lstm", "quantize_weights(minimum_size=64)")
