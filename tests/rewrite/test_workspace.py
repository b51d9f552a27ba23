"""What a pass can rely on, tried with the pass that the guide shows."""

import re

import pytest

import tfnb
from tests.helpers.support import ROOT
from tfnb.rewrite.pipeline import registry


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
