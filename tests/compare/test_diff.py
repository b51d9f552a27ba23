import numpy as np

import tfnb
from tests.helpers.support import svg_texts
from tfnb.core import edits
from tfnb.model.choose import usual_model
from tfnb.views.diagram.units import Mark

BEFORE = """
x = Placeholder(dtype=float32, shape=[1, 2])
w = Const(value=[[1.0, 2.0], [3.0, 4.0]])
a = Relu(x)
m = MatMul(a, w)
gone = Identity(m)
y = Softmax(gone)
"""
AFTER = BEFORE.replace("4.0", "4.5").replace("(a, w)", "(a, w, transpose_b=True)")
AFTER = AFTER.replace("gone", "new")


def test_each_kind_of_change():
    result = tfnb.diff(tfnb.parse(BEFORE), tfnb.parse(AFTER))
    assert result.table[["change", "node", "what"]].astype(object).fillna("").values.tolist() == [
        ["removed", "gone", ""],
        ["changed", "w", "value"],
        ["changed", "m", "transpose_b"],
        ["added", "new", ""],
        ["rewired", "y", "inputs"],
    ]
    assert result.table["error"][1] == 0.5
    assert result.totals["multiply_adds"] == (4, 4)
    assert result.totals["bytes"][0] == tfnb.parse(BEFORE).to_proto().ByteSize()
    assert {"gone", "new"} <= set(svg_texts(result.diagram.svg))
    assert {"added", "removed", "rewired", "changed"} <= dict(result.diagram.legend).keys()


def test_a_bypassed_node_is_not_drawn_as_an_output():
    graph = tfnb.parse(BEFORE)
    drawn = tfnb.diff(graph, graph.edit().bypass("a").result()).diagram
    marked = [box.name for box in drawn._picture.boxes if box.mark is Mark.OUTPUT]
    assert marked == ["y"]
    assert "dashed edge: former input, or control input" in dict(drawn.legend)


def test_spelling_and_storage_are_no_change():
    listed = 'node { name: "c" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } } attr { '
    listed += 'key: "value" value { tensor { dtype: DT_FLOAT tensor_shape { dim { size: 3 } } '
    listed += 'float_val: nan } } } } node { name: "y" op: "Neg" input: "c:0" }'
    dense = [edits.constant("c", np.full(3, np.nan, "float32")), tfnb.Node("y", "Neg", ["c"])]
    assert not tfnb.diff(tfnb.parse(listed), tfnb.Graph(dense)).changes


def test_results():
    before, after = tfnb.parse(BEFORE), tfnb.parse(AFTER)
    comparison = tfnb.diff(before, after, feeds={"x": [[0, 1]]}, outputs="y,a").comparison
    assert [output.is_same for output in comparison.outputs] == [False, True]
    assert (comparison.first.tensor, comparison.first.error, comparison.first.relative) == (
        "m",
        1,
        0.25,
    )
    same = tfnb.diff(before, tfnb.parse(BEFORE), run=True).comparison
    assert same.is_same and same.first is None


def test_functions_and_saved_values():
    graph = tfnb.tfcompile_graph("tfadd_with_ckpt")
    other = tfnb.load(graph, checkpoint={"y_saved": np.int32([40])})
    (change,) = tfnb.diff(graph, other).changes
    assert (change.node, change.what, change.deviation.error) == ("y_saved", "saved value", 2)
    text = "def f(a: float32):\n    b = Neg(a)\n    return b\ny = f(1.0)"
    (change,) = tfnb.diff(tfnb.parse(text), tfnb.parse(text.replace("Neg", "Abs"))).changes
    assert (change.function, change.node, change.after) == ("f", "b", "Abs")


def test_the_command(tfnb_cli, tmp_path):
    paths = [
        tfnb.save(tfnb.parse(t), tmp_path / f"{at}.pb") for at, t in enumerate((BEFORE, AFTER))
    ]
    status, printed, _ = tfnb_cli("diff", *paths, "--run", "--draw", tmp_path / "diff.svg")
    assert status == 0 and "1 added, 1 removed, 1 rewired, 2 changed" in printed
    assert "Diverges at    m: differs by up to" in printed and (tmp_path / "diff.svg").exists()
    assert "no differences" in tfnb_cli("diff", paths[0], paths[0])[1]


def test_the_keys_of_signatures_are_compared(tmp_path):
    graph = tfnb.parse("x = Placeholder(dtype=float32, shape=[2])\na = Neg(x)\nb = Relu(x)")

    def compared(**outputs):
        keyed = {"old": {"p": "a", "q": "b"}, "new": outputs}
        saved = (tfnb.save(graph, f"{tmp_path / k}/", outputs=ends) for k, ends in keyed.items())
        found = tfnb.diff(*saved, run=True)
        return [(c.kind, c.node) for c in found.changes], found.comparison

    changes, swapped = compared(p="b", q="a")
    assert changes == [("rewired", "p"), ("rewired", "q")] and not swapped.is_same
    changes, renamed = compared(p="a", r="b", s="x")
    assert changes[-3:] == [("removed", "q"), ("added", "r"), ("added", "s")]
    assert renamed.notes == (
        "the second graph has no 'q', so 'r' stands for it",
        "not compared, as only the second graph has it: 's'",
    )


def test_the_functions_of_a_fused_loop_are_not_both_added_and_removed():
    graph = tfnb.parse("""
def more(a: float32): return Less(a, 9.0)
def step(a: float32): return Square(a)
x = Placeholder(dtype=float32, shape=[])
loop = While([x], cond=more, body=step)
y = Identity(loop)
""")
    plan = tfnb.plan_fusion(usual_model(graph), "x", "y")
    found = tfnb.diff(plan.original, plan.apply()).changes
    assert {change.node for change in found} == {"loop", "fused", "y"}


def test_the_title_tells_two_graphs_of_one_name_apart():
    edited = tfnb.load("digits").edit().bypass("conv_1/Relu").result()
    assert str(tfnb.diff("digits", edited)).startswith("digits (before) → digits (after): ")
    assert str(tfnb.diff("digits", "digits_eight_bit")).startswith("digits → digits_eight_bit: ")
