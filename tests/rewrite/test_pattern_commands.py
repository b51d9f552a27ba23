"""`find` and `replace` in a shell, as line magics and as cells."""

import json

import numpy as np
import pytest

import tfnb
from tests.rewrite.test_find import LEAKY, graph
from tests.rewrite.test_replace import FUSED
from tfnb.magics import completion

TEXT = "y = Maximum(a, Mul(a, 0.2)); m = Mul(b, 0.2); z = Maximum(b, m); n = Mul(m, [1, 2, 3, 4])"


@pytest.fixture
def path(tmp_path):
    return tfnb.save(graph(TEXT), tmp_path / "model.pb")


def test_find_in_a_shell(tfnb_cli, path, tmp_path):
    status, out, _ = tfnb_cli("find", path, LEAKY, "--draw", tmp_path / "lit.svg")
    assert status == 0 and "2 matches" in out and "#ffd27f" in (tmp_path / "lit.svg").read_text()
    _, out, _ = tfnb_cli("find", path, LEAKY, "--where", "x.tensor == 'b'", "--format", "json")
    assert json.loads(out) == [{"node": "z", "op": "Maximum", "function": None, "x": "b"}]
    assert "reads 0.2, not 0.1" in tfnb_cli("find", path, "Maximum(x, Mul(x, 0.1))")[1]
    np.savez(tmp_path / "k.npz", k=np.arange(1, 5))
    assert "1 match" in tfnb_cli("find", path, "Mul(x, k)", "--variables", tmp_path / "k.npz")[1]
    status, _, error = tfnb_cli("find", path, LEAKY, "--where", "w.shape")
    assert status == 1 and "the condition fails at 'y': NameError" in error


def test_replace_in_a_shell(tfnb_cli, path, tmp_path):
    status, out, error = tfnb_cli("replace", path, LEAKY, FUSED, "-o", tmp_path / "new.pb")
    assert (status, out) == (0, "") and tfnb.load(tmp_path / "new.pb")["y"].op == "LeakyRelu"
    assert "'z' is left alone: 'n' also needs 'm'" in error and "replaced 1 of 2 matches" in error
    assert "'n' also needs 'm'" in tfnb_cli("replace", path, LEAKY, FUSED, "--report")[1]
    assert tfnb_cli("replace", path, LEAKY, FUSED)[0] == 2


def test_line_magics_take_only_the_variables_that_are_asked_for(shell, path):
    shell.cell("x = 5.0; slope = 0.2; k = [1, 2, 3, 4]; first = lambda m: m.node.name == 'y'")
    assert len(shell.cell(f"%tfgraph find model.pb '{LEAKY}'")) == 2
    assert len(shell.cell("%tfgraph find model.pb 'Mul(x, Const(k))'")) == 1
    line = f"%tfgraph replace model.pb '{LEAKY}' 'LeakyRelu(x, alpha=slope)' --where first"
    assert shell.cell(line)["y"].attrs["alpha"] == 0.2


def test_cells(shell, path):
    pattern = "low = Mul(x, 0.2)\nMaximum(x, low)\nwhere x.tensor == 'a'  # Not b.\n"
    (match,) = shell.cell(f"%%tfgraph find model.pb\n{pattern}")
    assert match["low"].node.op == "Mul"
    report = shell.cell(f"%%tfgraph replace model.pb --name new\n{pattern}->\n{FUSED}")
    assert not report.declined and shell.user_ns["new"]["y"].op == "LeakyRelu"
    with pytest.raises(tfnb.TfnbError, match="the replacement, line 5: no op 'Rleu'"):
        shell.cell(f"%%tfgraph replace model.pb\n{pattern}-> Rleu(x)")
    with pytest.raises(tfnb.TfnbError, match="a line `->`"):
        shell.cell(f"%%tfgraph replace model.pb\n{pattern}")
    shell.cell("%%tfgraph find\ny = Const(1)")
    assert isinstance(shell.user_ns["find"], tfnb.Graph)


def test_tab_completes_a_pattern_cell():
    for text, expected in [
        ("%%tfgraph find digits --na", "--name"),
        ("%%tfgraph find m\nRelu", "Relu6"),
    ]:
        assert any(word.startswith(expected) for word in completion.find(text, len(text), {}).kinds)


def test_names_stay_text_in_the_notebook():
    model = tfnb.Graph([tfnb.Node("<b>x</b>", "Relu", ["<i>"]), tfnb.Node("<i>", "Placeholder")])
    for pattern in ("Relu(x)  # <u>", "Relu(Neg(x))"):
        html = tfnb.find(model, pattern)._repr_mimebundle_()["text/html"]
        assert "&lt;b&gt;x" in html and not any(tag in html for tag in ("<b>x", "<i>", "<u>"))
