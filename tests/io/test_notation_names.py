"""What a name means in the notation: inside a function, and to whoever fetches it."""

import json
import pickle
import textwrap

import numpy as np
import pytest

import tfnb

N = "n = Placeholder(dtype=int32, shape=[])\n"
SUM = """
def more(i: int32, total: int32): return Less(i, n)
def step(i: int32, total: int32): return AddV2(i, 1), AddV2(total, i)
"""
LOOP = "i, total = While([0, 0], cond=more, body=step)\n"

# Each text, and what it gives when `n` is fed 10.
CAPTURES = {
    "assigned before": (N + SUM + LOOP, {"i": 10, "total": 45}),
    "assigned after": (SUM + N + LOOP, {"i": 10, "total": 45}),
    "as it is at the use": (N + SUM + "n = Sub(n, 6)\n" + LOOP, {"total": 6}),
    "one result": (
        N + "def small(a: int32): return Less(a, n)\ndef twice(a: int32): return Mul(a, 2)\n"
        "y = Neg(While([1], cond=small, body=twice, T=[int32], output_shapes=[[]]))\n"
        "z = twice(n)",
        {"y": -16, "z": 20},
    ),
    "branches read different names": (
        N
        + "W = Neg(n)\ndef up(a: int32): return AddV2(a, n)\ndef down(a: int32): return Mul(a, W)\n"
        "y = If(Greater(n, 5), [1], then_branch=up, else_branch=down)\n"
        "z = If(Less(n, 5), [2], then_branch=up, else_branch=down)\n"
        "c = Case(1, [3], branches=[up, down])\nd = down(4)\ne = PartitionedCall([5], f=up)",
        {"y": 11, "z": -20, "c": -30, "d": -40, "e": 15},
    ),
    "no arguments": (
        N + "def same(): return n\ndef other(): return Neg(n)\n"
        "y = If(Less(n, 5), then_branch=same, else_branch=other)\nz = same()",
        {"y": -10, "z": 10},
    ),
    "for": (
        N + "def add(i: int32, a: int32): return AddV2(a, n)\ny = For(0, 3, 1, [1], body=add)",
        {"y": 31},
    ),
    "through a function whose argument has the same name": (
        "def outer(n: int32): return inner(n)\ndef inner(a: int32): return Sub(a, n)\n"
        f"{N}y = outer(3)",
        {"y": -7},
    ),
    "nested": (
        N
        + textwrap.dedent("""
        def rows(r: int32, total: int32):
            def columns(c: int32, total: int32): return AddV2(c, 1), AddV2(total, n)
            def in_row(c: int32, total: int32): return Less(c, r)
            c, total = While([0, total], cond=in_row, body=columns)
            return AddV2(r, 1), total
        def in_table(r: int32, total: int32): return Less(r, size)
        size = 4
        r, total = While([0, 0], cond=in_table, body=rows)
        """),
        {"total": 60},
    ),
    "one of several outputs": (
        N + "top = TopKV2(Pack([1, n, 3]), 1)\nboth = [n, Neg(n)]\n"
        "def f(a: int32): return AddN([a, Sum(top.indices, 0), *both, both[0]])\ny = f(100)",
        {"y": 111},
    ),
    "a variable": (
        N + "v = VarHandleOp(dtype=int32, shape=[], shared_name='v')\n"
        "def read(): return ReadVariableOp(v, dtype=int32)\n"
        "y = StatefulPartitionedCall(f=read, control_inputs=[AssignVariableOp(v, n)])",
        {"y": 10},
    ),
}


def values(graph, outputs, **feeds):
    return {name: value.tolist() for name, value in tfnb.run(graph, feeds, outputs).items()}


# Only TensorFlow has a kernel for For.
@pytest.mark.parametrize("case", [case for case in CAPTURES if case != "for"])
def test_a_function_reads_the_names_around_it(case):
    text, expected = CAPTURES[case]
    graph = tfnb.parse(text, {"n": 3, "size": 0})
    assert not tfnb.check(graph).problems
    assert values(graph, list(expected), n=10) == expected


def test_tensorflow_agrees_about_captures(tf, tmp_path):
    jobs = [
        (str(tfnb.save(tfnb.parse(text), tmp_path / f"{at}.pb")), {"n": 10}, list(expected))
        for at, (text, expected) in enumerate(CAPTURES.values())
    ]
    assert json.loads(tf.script("fetched", json.dumps(jobs))) == [e for _, e in CAPTURES.values()]


def test_only_what_is_read_is_passed():
    graph = tfnb.parse(CAPTURES["one of several outputs"][0])
    assert graph["y"].inputs == ("y/a", "top:1", "n", "Neg")
    graph = tfnb.parse(N + SUM + LOOP)
    assert list(map(repr, graph.functions.values())) == [
        "<Function more(i, total, n) -> output>",
        "<Function step(i, total, n) -> output, output_1, n_out>",
    ]


def test_a_plain_value_is_the_one_above_the_def():
    with pytest.warns(tfnb.TfnbWarning, match="'f' keeps the value that 'k' had"):
        graph = tfnb.parse(f"{N}k = 2\ndef f(a: int32): return Mul(a, k)\nk = 3\ny = f(n)")
    assert values(graph, "y", n=10) == {"y": 20}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y = Neg(n)\n" + N, "'n' is not assigned above this; the notebook's variable"),
        ("n = Neg(n)", "'n' is not assigned above this"),
        (SUM + LOOP + N, "line 2: 'n' is not assigned above the line that uses this function"),
        ("def n(a: int32): return a\ny = Neg(n)", "'n' is a function"),
    ],
)
def test_a_name_of_the_cell_is_never_the_notebooks(text, message):
    with pytest.raises(tfnb.TfnbError, match=message):
        tfnb.parse(text, {"n": 3})


def test_the_notebooks_names_that_stay_in_reach():
    text = "def f(a: int32):\n  k = Neg(a)\n  return k\nw = Const(w)\ny = Mul(f(w), k)"
    assert values(tfnb.parse(text, {"w": 2, "k": 3}), "y") == {"y": -6}


NAMES = """
x = Placeholder(dtype=int32, shape=[4], name="input")
a, b = Split(0, x)
same = b
k = 2
k = Mul(a, k)
h = Neg(a)
h, other = Split(0, h)
top = TopKV2(b, 1, name="scope/top")
best = top.indices
sizes = [1, 1]
pair = [sizes, sizes]
low, high = 5, 6
parts = [other, Abs(best)]
result = ConcatV2([*parts, k], 0)
y = result
"""


def test_every_name_can_be_fetched():
    expected = {"x": [1, 2, 3, 4], "a": [1, 2], "b": [3, 4], "same": [3, 4], "k": [2, 4]}
    expected |= {"h:0": [-1, -2], "h_1": [-1], "other": [-2], "top": [4], "top:1": [1], "best": [1]}
    expected |= {"sizes": [1, 1], "low": 5, "parts:1": [1], "y": [-2, 1, 2, 4]}
    graph = pickle.loads(pickle.dumps(tfnb.parse(NAMES)))
    assert values(graph, list(expected), x=[1, 2, 3, 4]) == expected
    assert values(graph, "k", a=[5, 5]) == {"k": [10, 10]}
    assert values(tfnb.freeze(graph, "b"), "b", input=[1, 2, 3, 4]) == {"b": [3, 4]}
    with pytest.warns(tfnb.TfnbWarning, match="its last value is 'h_1'"):
        assert values(graph, "h", x=[1, 2, 3, 4]) == {"h": [-1, -2]}


def test_only_the_names_of_results_add_nodes():
    graph = tfnb.parse(NAMES)
    assert [node.name for node in graph if node.op == "Identity"] == ["y"]
    assert (graph["Split"].op, graph["k"].inputs, graph["h"].op) == (
        "Split",
        ("Split", "k_1"),
        "Neg",
    )
    assert values(tfnb.parse(N + SUM + LOOP), None, n=np.int32(4)) == {"i": 4, "total": 6}


FUNCTIONS = """\
x = Placeholder(dtype=float32)
def pos(a: float32): return a
def neg(a: float32): return Neg(x)
def two(a: float32): return a, a
"""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("If(x, pos, neg)", r"'pos' is a function, .*If\(cond, \[input\], then_branch=..., else_"),
        ("While([x], pos, neg)", r"'pos' is a function, .*While\(\[input\], cond=..., body=...\)"),
        ("Case(0, [x], [pos, neg])", "'pos' is a function, .*branches="),
        ("If(x, [x])", "If needs then_branch=... and else_branch=..."),
        ("If(x, [x], then_branch=pos)", "If needs else_branch=..."),
        ("While([x], body=pos)", "While needs cond=..."),
        ("If(x, [x], then=pos, else_branch=neg)", "no attribute 'then'"),
        ("If(x, [x], then_branch=pos(x), else_branch=neg)", "name alone, without a call"),
        ("If(x, [x], then_branch=poss, else_branch=neg)", "did you mean 'pos'"),
        (
            "If(x, [x, x], then_branch=pos, else_branch=neg)",
            "passes 2 arguments, but '...' takes 1",
        ),
        ("While([x], cond=neg, body=two)", "needs 1 result, but its body 'two' gives 2"),
        ("i, j = While([x], cond=neg, body=pos)", "2 names for 1 output"),
        ("neg(x, x)", r"neg takes 1 input \(a\), not 2"),
        ("neg()", r"neg\(a\) lacks 'a'"),
        ("later(x)\ndef later(a: float32): return a", "move its `def` up"),
        ("def f(a: float32): return f(a)", "'f' calls itself; write While"),
        ("neg(x)\nx = Cast(x, DstT=int32)\nneg(1.0)", "'x' was float32 when a function first"),
        ("v = VariableV2(dtype=int32, shape=[])\ndef f(): return Assign(v, 1)", "the same graph"),
        ("RemoteCall('', [x], f=neg)", "RemoteCall cannot pass 'x'"),
        (
            "done = NoOp()\ndef f(): return Neg(1, control_inputs=[done])",
            "control input of the call",
        ),
        ("if x: y = Neg(x)", r"write If\("),
        ("def f(a: float32):\n if a: return a\n else: return x", r"write If\("),
        ("for i in x: Neg(x)", r"write While\(.* for `for`"),
        ("while x: Neg(x)", r"write While\(.* for `while`"),
        ("y = x if x else x", "write SelectV2"),
        ("y = x > 0", r"write Greater\(...\) for `>`"),
        ("x != 0", r"write NotEqual\(...\) for `!=`"),
        ("y = 0 < x <= 1", "write LogicalAnd"),
        ("y = x and x", "write LogicalAnd"),
        ("y = not x", "write LogicalNot"),
        ("y = x % 2", "write FloorMod"),
        ("x += 1", r"write x = AddV2\(...\) for `\+=`"),
        ("x[0] = 1", "TensorScatterUpdate"),
        ("y = x[1:]", "StridedSlice"),
        ("def f(a: float32): return a[0]", "StridedSlice"),
        ("y = x.shape", r"write Shape\(...\)"),
        ("assert x", "write Assert"),
        ("While([x], cond=lambda a: a, body=pos)", "write a `def`"),
    ],
)
def test_a_mistake_says_what_to_write(text, message):
    with pytest.raises(tfnb.TfnbError, match=message):
        tfnb.parse(FUNCTIONS + text)
