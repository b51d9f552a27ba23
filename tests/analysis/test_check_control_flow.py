import json

import pytest

import tfnb
from tests.helpers.control_faults import MODELS, calling, edited, working
from tfnb.core.attrs import FunctionRef

LOWERED = {"_lower_using_switch_merge": True}
ENTERS = ("start", "limit", "gain")


def reading(*tensors):
    return {"inputs": tensors}


def having(**attrs):
    return {"attrs": attrs}


SOUND = {
    **{model: working(model) for model in MODELS},
    "a float as condition": calling("while", cond="left"),
    "lowered": edited("while", op=having(**LOWERED)),
    "mixed parallel_iterations": edited("loop", gain=having(parallel_iterations=3)),
}
# Each comes with words of its first problem, and a loop with the nodes at fault too.
CLASHES = {
    "call argument": (calling("call", f="widened"), "passes float32 as argument 0, but its fun"),
    "call result": (calling("call", f="rounded"), "result 0, but its function 'rounded' gives int"),
    "call arguments": (calling("call", f="total"), "1 argument, but its function 'total' takes 2"),
    "call results": (calling("call", f="pair"), "1 result, but its function 'pair' gives 2"),
    "if result": (calling("if", else_branch="rounded"), "its else_branch 'rounded' gives int32"),
    "if argument": (calling("if", then_branch="widened"), "its then_branch 'widened' takes int32"),
    "if arguments": (calling("if", then_branch="total"), "'total' takes 2"),
    "if results": (calling("if", then_branch="pair"), "'pair' gives 2"),
    "if lowered": (edited("if", op=having(**LOWERED)), "needs a bool and not int32"),
    "case result": (calling("case", branches=["double", "rounded"]), "case_1 'rounded' gives int"),
    "case argument": (calling("case", branches=["widened", "double"]), "case_0 'widened' takes"),
    "while dtypes": (calling("while", cond="small_int", body="double_int"), "'double_int' takes"),
    "while cond": (calling("while", cond="small_int"), "its cond 'small_int' takes int32"),
    "while result": (calling("while", body="rounded"), "its body 'rounded' gives int32"),
    "while results": (calling("while", body="pair"), "its body 'pair' gives 2"),
    "while conditions": (calling("while", cond="two_tests"), "its cond 'two_tests' gives 2"),
    "while swapped": (calling("while", cond="double", body="small"), "body 'small' swapped"),
    "while lowered": (edited("while", op=having(cond=FunctionRef("left"), **LOWERED)), "bool"),
    "for index": (calling("for", body="total"), "passes int32 as argument 0"),
}
SECOND_CONDITION = """
stop, more = Switch(merge, LoopCond(Less(merge, Add(limit, gain)), name='go_on'))
other = Identity(more)"""
LOOPS = {
    "no Enter": (edited("loop", scaled=reading("item", "two")), "scaled", "'two' needs an Enter"),
    "none in the test": (edited("loop", test=reading("merge", "five")), "test", "'five' needs an"),
    "none at the start": (edited("loop", merge=reading("x", "again")), "merge", "'x' needs an"),
    "loose constant": (edited("loop", one={"control_inputs": []}), "next", "'one' outside any"),
    "control edge": (edited("loop", scaled={"control_inputs": ["x"]}), "scaled", "'x' needs an"),
    "no Exit": (
        edited("loop", "late = Mul(op, x)", op=reading("switch", "x"), y=reading("late")),
        "op",
        "'switch' needs an Exit",
    ),
    "two names": (edited("loop", gain=having(frame_name="pool")), "scaled", "one frame_name"),
    "no name": (edited("loop", **dict.fromkeys(ENTERS, having(frame_name=""))), ENTERS, "empty"),
    "only once": (edited("loop", gain=having(is_constant=False)), "gain", "is_constant=true"),
    "tested once": (edited("loop", limit=having(is_constant=False)), "limit", "is_constant=true"),
    "two places": (
        edited(
            "loop",
            "out = Exit(Enter(item, frame_name='loop', is_constant=True, name='inner'))",
            next=reading("scaled", "out"),
        ),
        "inner",
        "another Enter of it is outside any loop",
    ),
    "two conditions": (
        edited("loop", SECOND_CONDITION, next=reading("scaled", "other")),
        "go_on",
        "second LoopCond in the loop 'loop', after 'go'",
    ),
}
# TensorFlow 2 crashes or hangs on these, so it is not asked.
FATAL = {
    "stray Exit": (edited("loop", "stray = Exit(x)"), "stray", "outside any loop"),
    "stray back edge": (edited("loop", "stray = NextIteration(x)"), "stray", "outside any loop"),
    "constant start": (edited("loop", start=having(is_constant=True)), "start", "constant=false"),
    "no iterations": (edited("loop", gain=having(parallel_iterations=0)), "gain", "at least 1"),
}


@pytest.mark.parametrize("name", SOUND)
def test_what_works_has_no_problem(name):
    assert tfnb.check(SOUND[name]).problems == ()


@pytest.mark.parametrize("name", CLASHES)
def test_a_function_that_does_not_fit_is_named(name):
    graph, said = CLASHES[name]
    problems = tfnb.check(graph).problems
    assert {(problem.kind, problem.node) for problem in problems} == {("function clash", "op")}
    assert said in problems[0].message


@pytest.mark.parametrize("name", LOOPS | FATAL)
def test_a_broken_loop_is_blamed_on_the_node_at_fault(name):
    graph, nodes, said = (LOOPS | FATAL)[name]
    problems = tfnb.check(graph).problems
    blamed = [nodes] if isinstance(nodes, str) else nodes
    assert [(p.kind, p.node) for p in problems] == [("broken loop", node) for node in blamed]
    assert said in problems[0].message


def test_tensorflow_refuses_just_the_faulty_ones(tf, tmp_path):
    graphs = SOUND | {name: case[0] for name, case in (CLASHES | LOOPS).items()}
    paths = [tfnb.save(graph, tmp_path / f"{name}.pb") for name, graph in graphs.items()]
    errors = dict(zip(graphs, json.loads(tf.script("refusals", *paths)), strict=True))
    assert [name for name, error in errors.items() if error is None] == list(SOUND)


def test_a_call_inside_a_function_is_checked():
    graph = working("call", "def outer(a: float32): return While([a], cond=double, body=small)")
    (problem,) = tfnb.check(graph).problems
    assert (problem.kind, problem.function) == ("function clash", "outer")


def test_a_missing_enter_node_is_only_a_missing_input():
    graph = working("loop")
    graph = graph.with_nodes(node for node in graph if node.name != "start")
    assert [problem.kind for problem in tfnb.check(graph).problems] == ["missing input"]


def test_tensorflows_own_loops_and_their_gradients_have_no_problem(tf, tmp_path):
    tf.script("trained_loops", tmp_path)
    switched, functional = (tfnb.load(tmp_path / f"{name}.pb") for name in ("v1", "v2"))
    assert sum(node.op == "LoopCond" for node in switched) == 10 and len(functional.library) > 20
    assert tfnb.check(switched).problems == tfnb.check(functional).problems == ()
