"""The surface that was released as 6800f2f, and files that it wrote.

Programs and stored files depend on all of this. Never change or remove an entry in the folder
`6800f2f`: a later release adds a folder and a test of its own.
"""

import inspect
import json
import operator
import pickle
import re
import warnings
from pathlib import Path

import pytest

import tfnb
from tfnb import proto
from tfnb.commands.reading import SHOW
from tfnb.core import limits
from tfnb.magics.widgets import COMMANDS

FOLDER = Path(__file__).with_name("6800f2f")
SURFACE = json.loads((FOLDER / "surface.json").read_text())


def signature_of(parameters):
    return inspect.signature(eval(f"lambda {parameters}: None"))


def assert_compatible(released, current):
    """Every call that the released signature took must mean the same to the current one."""
    now = list(current.parameters.values())
    for at, old in enumerate(released.parameters.values()):
        new = current.parameters[old.name]
        if old.kind is not old.KEYWORD_ONLY:
            assert (now[at].name, now[at].kind) == (old.name, old.kind)
        # An ellipsis stands for a default that depends on the machine.
        if old.default is not old.empty:
            assert new.default is not new.empty and old.default in (..., new.default), old.name
    added = [new for new in now if new.name not in released.parameters]
    assert all(new.default is not new.empty for new in added)


def test_names():
    names = SURFACE["names"].split()
    assert set(names) <= set(tfnb.__all__) & set(dir(tfnb))
    assert [getattr(tfnb, name).__name__ for name in names] == names
    assert issubclass(tfnb.TfnbError, Exception) and issubclass(tfnb.TfnbWarning, UserWarning)
    assert issubclass(tfnb.DType, str)


@pytest.mark.parametrize("name", SURFACE["calls"])
def test_parameters(name):
    parameters = SURFACE["calls"][name]
    if "." in name:
        parameters = f"self, {parameters}"
    assert_compatible(signature_of(parameters), inspect.signature(operator.attrgetter(name)(tfnb)))


@pytest.fixture(scope="module")
def instances():
    """One object of each released type. Those in lower case have no public name."""
    digits = tfnb.example("digits")
    calling = tfnb.parse(
        "def f(a: float32):\n  return Neg(a)\nPartitionedCall([1.0], f=f, name='call')"
    )
    served = proto.SavedModel()
    served.meta_graphs.add(graph_def=calling.to_proto()).signature_def["s"].method_name = "m"
    contexts = []
    tfnb.register_transform("peek", lambda graph, context: contexts.append(context) or graph)
    report = tfnb.transform_report(digits, None, None, "peek quantize_weights", verify=True)
    diff = tfnb.diff(digits, report.graph, run=True)
    with warnings.catch_warnings(action="ignore", category=tfnb.TfnbWarning):
        preparation, readiness = tfnb.prepare_for_hexagon(digits), tfnb.hexagon_readiness(digits)
    kernel = digits["conv_1/kernel"].attrs["value"]
    broken = tfnb.check(digits.with_nodes(digits.nodes[1:]))
    shapes = tfnb.shapes(digits)
    public = [
        *(digits, digits.nodes[0], calling.functions["f"], kernel, kernel.dtype, broken),
        *(shapes, shapes["image"], shapes["image"].shape, tfnb.summary(digits)),
        *(tfnb.diagram(digits), tfnb.load_checkpoint({"a": 1}), tfnb.header(digits)),
        *(tfnb.plan_fusion(digits, "pool", "probabilities"), report, contexts[0], diff),
        *(preparation, readiness, tfnb.explore(digits)),
    ]
    return {type(value).__name__: value for value in public} | {
        "Form": tfnb.gallery(),
        "problem": broken.problems[0],
        "step": report.steps[0],
        "blocker": readiness.blockers[0],
        "change": diff.changes[0],
        "signature": tfnb.load(served.SerializeToString()).signatures["s"],
        "comparison": diff.comparison,
        "deviation": diff.comparison.outputs[0],
        "function reference": calling["call"].attrs["f"],
    }


@pytest.mark.parametrize("kind", SURFACE["attributes"])
def test_attributes(kind, instances):
    value = instances[kind]
    assert kind.islower() or isinstance(value, getattr(tfnb, kind))
    assert [name for name in SURFACE["attributes"][kind].split() if not hasattr(value, name)] == []


@pytest.mark.parametrize("name", SURFACE["columns"])
def test_columns(name, instances):
    table = getattr(tfnb, name)(instances["Graph"]) if name.islower() else instances[name].table
    assert set(SURFACE["columns"][name].split()) <= set(table.columns)


@pytest.mark.parametrize("name", SURFACE["commands"])
def test_flags(name):
    command, released = (SHOW if name == "MODEL" else COMMANDS[name]), SURFACE["commands"][name]
    current = {flag: a.settings for a in command.arguments for flag in a.flags}
    for flags, old in released.items():
        for new in map(current.__getitem__, flags.split()):
            assert (new.get("action"), new.get("nargs")) == (old.get("action"), old.get("nargs"))
            assert set(old.get("choices", ())) <= set(new.get("choices", old.get("choices", ())))
    required = {flag for flag, settings in current.items() if settings.get("required")}
    assert required <= {f for fs, old in released.items() if "required" in old for f in fs.split()}
    positional = [[flag for flag in flags if flag[0] != "-"] for flags in (released, current)]
    assert positional[0] == positional[1]


@pytest.mark.parametrize("name", SURFACE["passes"])
def test_passes_and_their_parameters(name):
    """A wrong parameter is refused before any pass runs, so a misspelt last pass shows that."""
    parameters = signature_of(SURFACE["passes"][name]).parameters
    numbered = {"input_shape": "input_shape0", "input_type": "input_type0"}
    given = ", ".join(f"{numbered.get(key, key)}=1" for key in parameters)
    with pytest.raises(tfnb.TfnbError, match=re.escape("no transform 'the_end'")):
        tfnb.transform(tfnb.example("tfadd"), None, None, f"{name}({given}) the_end")


def test_magics(shell):
    assert shell.cell("%%tfgraph g\ny = Neg(1.0)") is shell.user_ns["g"]
    assert shell.cell("%tfgraph g") is shell.user_ns["g"]


def test_examples_and_limits():
    assert all(len(tfnb.example(name)) for name in SURFACE["examples"].split())
    known = {limit.variable for limit in vars(limits).values() if isinstance(limit, limits.Limit)}
    assert set(SURFACE["limits"].split()) <= known


def test_an_op_table_of_format_1():
    header = tfnb.header(tfnb.example("tfadd"), op_table=FOLDER / "op_table.json.gz")
    assert header.tf_version == "1.15.5"
    assert dict(zip(header.table["op"], header.table["kernel"], strict=True)) == {
        "Add": "BinaryOp<CPUDevice, functor::add<int32>>",
        "Const": "ConstantOp",
        "NoOp": "NoOp",
        "_Recv": "RecvOp",
        "_Send": "SendOp",
    }


def test_stored_graphs_and_checkpoints():
    for name in ("function.pb", "function.pbtxt"):
        assert tfnb.run(FOLDER / name, outputs="func_call")["func_call"].tolist() == [3]
    assert tfnb.run(FOLDER / "sum.ckpt.meta", {"x_hold": [1]}, "x_y_sum")["x_y_sum"] == [43]
    assert tfnb.load_checkpoint(FOLDER / "sum.ckpt")["words"].tolist() == [b"a", b""]


def test_a_pickled_graph_finds_its_checkpoint(monkeypatch):
    monkeypatch.chdir(FOLDER)
    graph = pickle.loads((FOLDER / "sum.pickle").read_bytes())
    assert tfnb.run(graph, {"x_hold": [1]}, "x_y_sum")["x_y_sum"] == [43]
