"""What a pass can rely on, tried with the pass that the guide shows."""

import re

import numpy as np
import pytest

import tfnb
from tests.helpers.support import ROOT
from tfnb.io.notation import fragments
from tfnb.rewrite.pipeline import registry
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.workspace import Workspace


@pytest.fixture
def double_negation(monkeypatch):
    guide = (ROOT / "docs/development.md").read_text()
    code = re.search(r"(?s)## Adding a pass.*?```python\n(.*?)```", guide)[1]
    exec(code, defined := {})
    monkeypatch.setitem(registry.registered, "cancel", defined["drop_double_negation"])


def test_an_inner_nodes_control_input_survives(double_negation):
    graph = tfnb.parse("""
        x = Placeholder(dtype=float32, shape=[2])
        ok = Placeholder(dtype=bool, shape=[])
        guard = Assert(ok, [x])
        y = Neg(Neg(x, control_inputs=[guard]))
    """)
    result = tfnb.transform(graph, "x,ok", "y", "cancel")
    assert [node.op for node in result] == ["Placeholder", "Placeholder", "Assert", "Identity"]
    assert tfnb.run(result, {"x": [1, 2], "ok": True})["y"].tolist() == [1, 2]
    with pytest.raises(tfnb.TfnbError, match="assertion failed"):
        tfnb.run(result, {"x": [1, 2], "ok": False}, "y")


def workspace():
    graph = tfnb.parse("""
        a = Placeholder(dtype=float32)
        b = Split(0, a, num_split=2)
        c = Placeholder(dtype=int32)
        d = Neg(c)
    """)
    return Workspace(graph, PassContext(("a", "c"), ("b", "d")))


def test_a_pass_writes_no_defaults_and_names_constants_under_its_node():
    work = workspace()
    assert work.build("total = Sum(Mul(x, 2), 0)", work["b"], x="b:1") == ["b/total"]
    assert work["b/Mul"].inputs == ("b:1", "b/constant")
    assert work["b/total"].inputs == ("b/Mul", "b/constant_1")
    assert dict(work["b/total"].attrs) == {"T": "float32", "Tidx": "int32"}


@pytest.mark.parametrize(
    "text",
    [
        "Mul(x, k)",
        "both = Split(0, Add(x, k), num_split=2, control_inputs=[x]); both[1], x",
        "AddN([*xs, k])",
        "Mul(x, k, name='a/exact')",
        "Mul(x, b)",
    ],
)
def test_a_text_that_is_used_again_gives_what_reading_it_afresh_does(text):
    def outcomes(is_afresh):
        work = workspace()
        uses = [("a", 1), ("b:1", 1), ("c", 1), ("d", 1.5), ("a", 0.0), ("a", -0.0), ("b", True)]
        for at, (x, k) in enumerate([*uses, *uses, ("a", np.float32([1, 2])), ("lost", 1)]):
            if is_afresh:
                work._reader = fragments.FragmentReader()
            beside = work["a"].replace(name=f"scope{at // 2}" if at else "a")
            try:
                yield work.build(text, beside, x=x, xs=[x, x], k=k)
            except tfnb.TfnbError as error:
                yield str(error)
        yield [str(node.to_proto()) for node in work]

    assert list(outcomes(is_afresh=False)) == list(outcomes(is_afresh=True))


def test_a_text_is_not_read_again_at_each_node(monkeypatch):
    work, texts, read = workspace(), [], fragments._read
    monkeypatch.setattr(fragments, "_read", lambda *given: texts.append(given[0]) or read(*given))
    for at in range(20):
        work.build("Mul(x, 2)", work["a"].replace(name=f"scope{at}"), x=f"b:{at % 2}")
    assert len(texts) == 2
    assert work["scope19/Mul"].inputs == ("b:1", "scope19/constant")


def test_users_edits_are_built_as_parse_builds_them():
    graph = tfnb.parse("x = Placeholder(dtype=float32); y = Neg(x)")
    edit = graph.edit()
    edit.replace("y", "Relu(Sum(x, 0))")
    for result in (edit.result(), tfnb.replace(graph, "Neg(x)", "Relu(Sum(x, 0))")):
        assert result["y/Sum"].inputs == ("x", "y/Sum/reduction_indices")
        assert result["y/Sum"].attrs["keep_dims"] is False


def test_a_pass_that_finds_nothing_to_do_returns_its_graph():
    recipe = "strip_unused_nodes remove_nodes(op=Identity) fold_constants fold_batch_norms"
    steps = tfnb.transform_report("digits", transforms=f"{recipe} {recipe}").steps
    assert all(step.after is step.before for step in steps[4:])
