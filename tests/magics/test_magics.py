import shutil

import pandas as pd
import pytest

import tfnb
from tests.helpers.support import RESNET, TEXT
from tfnb import TfnbError


def test_every_magic_returns_its_result(shell):
    shutil.copy(RESNET, "my model.pb")
    shell.cell('g = %tfgraph "my model.pb"  # a comment')
    assert len(shell.user_ns["g"]) == 104
    assert shell.cell("%tfgraph g") is shell.user_ns["g"]
    assert isinstance(shell.cell("%tfgraph table g --of edges"), pd.DataFrame)
    assert shell.cell("%tfgraph summary g").nodes == 104
    assert shell.cell("%tfgraph check g").ok
    assert "(two words)" in shell.cell("%tfgraph dump g --message 'two words'")
    assert tfnb.load(shell.cell("%tfgraph convert g -o out.pbtxt"))["pool"].op == "Mean"
    shell.cell("heat = {'pool': 'hot'}")
    assert shell.cell("%tfgraph draw g --colors heat").legend[0][0] == "hot"


def test_a_variable_may_be_a_path_or_local(shell):
    shell.user_ns["path"] = RESNET
    assert len(shell.cell("%tfgraph path")) == len(shell.cell("%tfgraph {path}")) == 104
    assert (
        shell.cell("def f(local):\n    s = %tfgraph summary local\n    return s\nf(path).nodes")
        == 104
    )


def test_the_cell_magic_binds_a_graph(shell):
    assert shell.cell(f"%%tfgraph mine\n{TEXT}") is shell.user_ns["mine"]
    assert shell.user_ns["mine"]["sum"].inputs == ("x", "one")


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("%%tfgraph g\nnode {\n  name: x\n}", r"line 3: .*\n +name: x\n +\^"),
        (f"%%tfgraph 1st\n{TEXT}", "the name of a variable"),
        ("%tfgraph grpah", "no variable, file or folder called 'grpah'; did you mean 'graph'"),
        ("%tfgraph sumary graph", "did you mean 'summary'"),
        ("%tfgraph draw graph --around summ", "did you mean 'sum'"),
        ("%tfgraph draw graph --depth x", "invalid int value"),
        ("%tfgraph 'open", "no closing quotation"),
        ("%tfgraph number", "cannot read a graph from a"),
    ],
)
def test_a_mistake_is_one_message_without_a_traceback(shell, capsys, cell, message):
    shell.user_ns.update(graph=tfnb.parse(TEXT), number=3)
    with pytest.raises(TfnbError, match=message) as raised:
        shell.cell(cell)
    assert capsys.readouterr().out.strip() == f"TfnbError: {raised.value}"
    assert "g" not in shell.user_ns


def test_help(shell):
    assert "%%tfgraph [NAME]" in shell.cell("%tfgraph") == shell.find_magic("tfgraph").__doc__
    assert "--around NODE" in shell.cell("%tfgraph draw --help")
    assert shell.cell("%tfgraph help help") == shell.cell("%tfgraph")
