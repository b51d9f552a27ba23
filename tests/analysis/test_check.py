import pytest

import tfnb
from tests.helpers.support import TEXT, manifest, sketch


def faults(model):
    return [(problem.kind, problem.node) for problem in tfnb.check(model).problems]


@manifest()
def test_only_what_tensorflow_refuses_has_problems(corpus, entry):
    unknown_op = all("not registered" in e for e in entry.get("import_errors", {}).values())
    report = tfnb.check(corpus / entry["path"])
    assert report.ok == (bool(entry["imports_in"]) or not unknown_op), report.problems[:3]


@pytest.mark.parametrize(
    ("old", "new", "kind", "said"),
    [
        ('op: "Add"', 'op: "Addd"', "unknown op", "did you mean 'Add'"),
        ('input: "one"', 'input: "onee"', "missing input", "did you mean 'one'"),
        ('input: "one"', 'input: "one" input: "^gone"', "missing input", "'gone'"),
        ('input: "one"', 'input: "one:1"', "missing output", "'one' has 1 output"),
        ('input: "one"', 'input: "sum"', "cycle", "depends on itself"),
        ('input: "one"', 'input: "^x" input: "one"', "input order", "control input before"),
        ('input: "one"', "", "wrong arity", "has 1 input, but Add takes 2 ('x', 'y')"),
        ('key: "T"', 'key: "t"', "missing attribute", "lacks 'T', which Add needs; is it misspelt"),
        ('"T" value { type: DT_FLOAT', '"T" value { i: 1', "bad attribute", "be type, not int"),
        ("type: DT_FLOAT", "type: DT_INT32", "dtype clash", "float32 as x, but 'x' is int32"),
        ('name: "sum"', 'name: "a sum"', "invalid name", "not a name"),
        ("float_val: 1.5", 'tensor_content: "ab"', "bad tensor", "holds 2 bytes"),
        ("versions", 'node { name: "sum" op: "NoOp" } versions', "duplicate name", "2 nodes"),
    ],
)
def test_each_fault_is_found_and_still_displays(old, new, kind, said):
    graph = tfnb.parse(TEXT.replace(old, new, 1))
    (problem,) = tfnb.check(graph).problems
    assert problem.kind == kind and said in problem.message
    assert "Placeholder" in graph._repr_mimebundle_()["image/svg+xml"]


def test_a_loop_is_no_cycle_but_other_cycles_are():
    loop = ["in Enter", "merge Merge in next", "next NextIteration merge"]
    found = faults(sketch(*loop, "a NoOp ^c", "b NoOp ^a", "c NoOp ^b"))
    assert [node for kind, node in found if kind == "cycle"] == ["a"]


def test_function_bodies_are_checked():
    graph = tfnb.parse("""
        node { name: "call" op: "PartitionedCall" attr { key: "f" value { func { name: "g" } } }
               attr { key: "Tin" value { list {} } } attr { key: "Tout" value { list {} } } }
        library { function {
          signature { name: "f" input_arg { name: "x" type: DT_INT32 }
                      output_arg { name: "y" type: DT_FLOAT } }
          node_def { name: "n" op: "Neg" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
          ret { key: "y" value: "gone:y:0" } } }""")
    assert {(p.kind, p.node, p.function) for p in tfnb.check(graph).problems} == {
        ("missing function", "call", None),
        ("dtype clash", "n", "f"),
        ("missing input", "y", "f"),
    }
