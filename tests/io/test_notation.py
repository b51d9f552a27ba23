import json

import numpy as np
import pytest

import tfnb
from tfnb.core import op_table, traits
from tfnb.core.builder import Builder

X = "x = Placeholder(dtype=float32, shape=[None, 4])\n"

EVERYTHING = """
def halve(v: float32):
    return Mul(v, half)

x = Placeholder(dtype=tf.float32, shape=[2, 4])
hidden = Relu(BiasAdd(MatMul(x, weights), [0.5, -0.5], name="dense/bias"))
a, b = Split(1, hidden)
top = TopKV2(hidden, 1)
stride = [1, 1, 1, 1]
pooled = MaxPool(Reshape(a, [1, 2, 1, 1]), ksize=[1, 2, 1, 1], strides=stride, padding=VALID)
done = Assert(Less(Sum(b, [0, 1]), inf), [b])

i = Merge([Enter(0, frame_name="loop"), later])
stop, go = Switch(i, LoopCond(Less(i, Enter(3, frame_name="loop", is_constant=True))))
later = NextIteration(AddV2(go, Enter(1, frame_name="loop", is_constant=True)))

parts = [Reshape(pooled, [1]), Reshape(Cast(top.indices, DstT=float32), [2])]
y = ConcatV2([*parts, Pack([halve(Cast(Exit(stop), DstT=np.float32))])], 0, control_inputs=[done])
"""


def test_tensorflow_runs_what_it_builds(tf, tmp_path):
    graph = tfnb.parse(EVERYTHING, {"weights": np.ones((4, 2)), "half": 0.5})
    assert tfnb.check(graph).ok
    out = tf.script("as_run", tfnb.save(graph, tmp_path / "a.pb"), tmp_path / "b.pb")
    assert json.loads(out) == [4.5, 0, 0, 1.5]


def test_names_and_inferred_attributes():
    graph = tfnb.parse(EVERYTHING, {"weights": np.ones((4, 2)), "half": 0.5})
    assert graph["hidden"].inputs == ("dense/bias",)
    assert graph["MatMul"].inputs == ("x", "weights")
    assert dict(graph["MatMul"].attrs) == {
        "T": "float32",
        "transpose_a": False,
        "transpose_b": False,
    }
    assert graph["weights"].attrs["dtype"] == "float32"
    assert graph["Split"].attrs["num_split"] == 2
    assert (graph["y"].attrs["N"], graph["y"].control_inputs) == (3, ("done",))
    assert graph["i"].inputs == ("Enter", "later")
    assert "stride" not in graph


def test_constants():
    graph = tfnb.parse("a = 3\nb = [a, 2.5]\nc = Const([1, 2], dtype=uint8)\nd = -1+2j\ne = b'\\0'")
    values = {node.name: node.attrs["value"].numpy() for node in graph}
    assert {name: (v.dtype.name, v.tolist()) for name, v in values.items()} == {
        "b": ("float32", [3, 2.5]),
        "c": ("uint8", [1, 2]),
        "d": ("complex64", -1 + 2j),
        "e": ("object", b"\0"),
    }


def test_a_name_can_be_assigned_again():
    graph = tfnb.parse(X + "x = Relu(x)\nx = Neg(x)\nx_1 = Abs(x)")
    assert [(node.name, *node.inputs) for node in graph] == [
        ("x",),
        ("x_2", "x"),
        ("x_3", "x_2"),
        ("x_1", "x_3"),
    ]


def test_every_op_can_be_written():
    """Each op gets a Placeholder of a fitting dtype for each input, and its required attributes."""
    samples = {"int": 2, "float": 1.0, "bool": True, "string": "a", "type": "float32"}
    samples |= {"shape": [1], "func": "f", "tensor": 1}
    for op in op_table.known_ops():
        signature, attrs = Builder().signature(op), {}
        for name, spec in signature.attrs.items():
            kind = spec.kind.removeprefix("list(").removesuffix(")")
            if spec.default is None or name in (arg.type_list_attr for arg in signature.inputs):
                item = spec.allowed[0] if spec.allowed else samples[kind]
                if spec.kind == "int":
                    item = max(item, spec.minimum or 0)
                attrs[name] = item if kind == spec.kind else [item] * (spec.minimum or 1)
        full = {name: spec.default for name, spec in signature.attrs.items()} | attrs
        inputs = []
        for arg in signature.inputs:
            dtypes = full.get(arg.type_list_attr) or [arg.dtype or full[arg.type_attr]]
            source = "VariableV2" if arg.is_ref else "Placeholder"
            calls = [
                f"{source}(dtype={d}, shape=[])" for d in dtypes * full.get(arg.number_attr, 1)
            ]
            inputs.append(f"[{', '.join(calls)}]" if arg.is_list else calls[0])
        written = [f"{name}_={value!r}" for name, value in attrs.items()]
        call = f"{op.replace('>', '__')}({', '.join([*inputs, *written])})"
        graph = tfnb.parse(f"def f(a: float32): return a\nnode = {call}")
        assert graph["node"].op == op
        # The made-up inputs are all scalars, and come from no loop. `f` takes one float.
        allowed = {"shape clash"}
        if op in traits.CONTROL_FLOW_OPS:
            allowed.add("broken loop")
        if op in traits.CALL_OPS | traits.BRANCH_OPS | traits.LOOP_OPS | {"For"}:
            allowed.add("function clash")
        assert {problem.kind for problem in tfnb.check(graph).problems} <= allowed, call


@pytest.mark.parametrize(
    ("line", "column", "words"),
    [
        ("y = Rleu(x)", 5, "no op 'Rleu'; did you mean 'Relu'"),
        ("y = tf.nn.bias_add(x)", 5, "did you mean 'BiasAdd'"),
        ("y = MatMul(x, x, transpose=True)", 18, "did you mean 'transpose_[ab]'"),
        ("y = Relu(xx)", 10, "'xx' is not defined; did you mean 'x'"),
        ("y = Relu(x, x)", 5, "takes 1 input"),
        ("y = Add(x)", 5, "lacks 'y'"),
        ("y = Add(x, Const(1))", 12, "T is float32 since 'x' is float32.*add a Cast"),
        ("y = Reshape(x, [1.5])", 16, "int32 is needed|not one of"),
        ("y = Cast(x)", 5, "needs the attribute DstT"),
        ("y = Cast(x, DstT=flaot32)", 13, "did you mean 'float32'"),
        ("y = Add(x, [[1], [2, 3]])", 12, "equally long"),
        ("y = x + x", 5, r"write AddV2\(...\)"),
        ("y = Relu(x[1])", 10, "StridedSlice"),
        ("y = TopKV2(x, 1).index", 5, "did you mean 'indices'"),
        ("a, b, c = TopKV2(x, 1)", 1, r"3 names for 2 outputs \(values, indices\)"),
        ("y = Relu(x, name='x')", 5, "already a node named 'x'"),
        ("y = Relu(x, name='é é')", 5, "cannot name a node"),
        ("y = Relu(x, control_inputs=[1])", 13, "takes nodes"),
        ("y = Relu(y)", 10, "not assigned above"),
        ("y = Relu(module)", 10, "is a module"),
        ("y = Relu(x", 9, "never closed"),
        ("import os", 1, "Python is not run"),
        ("def f(a): return a", 7, "say its dtype"),
    ],
)
def test_a_mistake_points_at_its_place(line, column, words):
    with pytest.raises(tfnb.TfnbError, match=f"line 2: .*({words})") as error:
        tfnb.parse(X + line, {"module": np})
    assert str(error.value).splitlines()[1:] == [f"    {line}", " " * (3 + column) + "^"]


def test_nothing_is_executed(tmp_path):
    for call in (f"open({str(tmp_path / 'f')!r}, 'w')", "Relu(touch())", "[touch() for _ in 'a']"):
        with pytest.raises(tfnb.TfnbError):
            tfnb.parse(f"y = {call}", {"touch": (tmp_path / "f").touch})
    assert not list(tmp_path.iterdir())


def test_pasted_text():
    clean = tfnb.parse(X + "y = Relu(x)").to_proto()
    assert (
        tfnb.parse(f"\ufeff    # A comment\r\n    {X[:-1]}\r\n\r\n    y = Relu(x)").to_proto()
        == clean
    )


def test_the_cell_magic(shell):
    shell.user_ns["weights"] = np.eye(4, dtype="float32")
    graph = shell.cell(f"%%tfgraph g\n{X}y = MatMul(x, weights)")
    assert graph is shell.user_ns["g"]
    shell.user_ns["weights"][0, 0] = 7
    assert np.array_equal(graph["weights"].attrs["value"].numpy(), np.eye(4))
    with pytest.raises(tfnb.TfnbError, match=r"the cell, line 3: .*did you mean 'weights'"):
        shell.cell(f"%%tfgraph\n{X}y = MatMul(x, wieghts)")
