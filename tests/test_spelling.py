"""A message names a parameter, and each front end spells it in its own way."""

import ast
import inspect
import re

import pytest

import tfnb
from tests.helpers.support import ROOT
from tfnb.commands import COMMANDS
from tfnb.commands.flags import FlagSpelling
from tfnb.rewrite.passes import BUILT_IN

FRONT_ENDS = ("cli.py", "commands", "magics", "widgets")
LIBRARY = [
    node
    for path in (ROOT / "tfnb").rglob("*.py")
    if path.relative_to(ROOT / "tfnb").parts[0] not in FRONT_ENDS
    for node in ast.walk(ast.parse(path.read_text()))
]
CUT = ("detector", "box_encodings,logits", "detection_boxes")


def test_no_text_in_the_library_names_a_flag():
    texts = (node.value for node in LIBRARY if isinstance(node, ast.Constant))
    assert [text for text in texts if re.search(r"(?<![\w(-])--[a-z]", str(text))] == []


def test_what_messages_name_exists_in_python_and_in_the_shell():
    flags, named = FlagSpelling("tfnb"), {"parameter": set(), "arguments": set(), "function": set()}
    for node in LIBRARY:
        match node:
            case ast.Call(ast.Attribute(ast.Name("spelling"), "arguments"), _, keywords):
                named["arguments"].update(keyword.arg for keyword in keywords if keyword.arg)
            case ast.Call(ast.Attribute(ast.Name("spelling"), "term"), [ast.Constant(name)]):
                assert name in BUILT_IN
            case ast.Call(ast.Attribute(ast.Name("spelling"), kind), [ast.Constant(name)]):
                named[kind].add(name)
    assert all(named.values())
    functions = [f for name in tfnb.__all__ if inspect.isfunction(f := getattr(tfnb, name))]
    for name in named["parameter"] | named["arguments"]:
        assert any(name in inspect.signature(function).parameters for function in functions), name
        assert any(flags.parameter(name) in command.flags for command in COMMANDS.values()), name
    for name in named["function"]:
        _, command, *rest = flags.function(name).strip("`").split()
        assert name in tfnb.__all__ and set(rest) <= set(COMMANDS[command].flags)


def test_one_mistake_in_each_front_end(tfnb_cli, shell):
    outputs = "detection_boxes,select/scores,select/suppress"
    with pytest.raises(tfnb.TfnbError, match=f"`outputs='{outputs}', absorb_outputs=True` would"):
        tfnb.plan_fusion(*CUT)
    line = "fuse --plan --input_graph {} --inputs {} --outputs {}".format(*CUT)
    assert f"--outputs {outputs} --absorb_outputs would" in tfnb_cli(*line.split())[2]
    with pytest.raises(tfnb.TfnbError, match=f"--outputs {outputs} --absorb_outputs would"):
        shell.cell(f"%tfgraph {line}")
    form = shell.cell("%tfgraph form fuse {} --inputs {} --outputs {}".format(*CUT))
    said = form._ends["outputs"].message.text
    assert f'{outputs} in "Outputs" and "Absorb the output nodes" would' in said


def test_a_forms_warnings_name_its_controls():
    said = " ".join(tfnb.header_form("digits").result.warnings)
    assert '"Add the ops that TensorFlow inserts" adds them' in said and 'to "Default ops"' in said


def test_a_result_is_shown_in_the_words_of_whatever_returned_it(shell, tfnb_cli, capsys):
    with pytest.warns(tfnb.TfnbWarning, match="lacks the values of 1 variable"):
        tfnb.save("tfadd_with_ckpt", "bare.pb")
    shell.display_formatter.active_types = ["text/plain", "text/html"]
    shell.cell("import tfnb")

    def shown(cell):
        shell.cell(cell)
        return capsys.readouterr().out

    assert "--checkpoint names" in shown("%tfgraph bare.pb")
    assert "--checkpoint names" in shown("%tfgraph summary bare.pb")
    assert "--checkpoint names" in tfnb_cli("summary", "bare.pb")[1]
    python = "`tfnb.load(..., checkpoint=)` names"
    assert python in shown("graph = %tfgraph bare.pb\ntfnb.summary(graph)")
    assert python in shown("graph")


def test_the_explorer_leaves_out_advice_that_it_has_no_control_for():
    notes = tfnb.explore("tfadd_with_ckpt")._viewer.view["notes"]
    assert "Set aside" in notes and "everything" not in notes
