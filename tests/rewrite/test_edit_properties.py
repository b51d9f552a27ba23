"""Each verb on seeded graphs with branches, loops and control edges, run by real TensorFlow.

Beside each edit stands a graph that must compute the same, made without the editor.
"""

import pickle
import random

import numpy as np
import pytest

import tfnb
from tests.helpers import judging
from tests.helpers.random_graphs import FEEDS, SHAPE, sample
from tfnb import Node, Tensor, TfnbError
from tfnb.core import edits, frames, names

pytestmark = pytest.mark.filterwarnings("ignore::tfnb.TfnbWarning")

CASES_PER_VERB = 12
# TensorFlow's optimizers fail or abort on the graphs of these seeds even before any edit.
UNJUDGED = {4002, 8015, 9017}


class Unsuited(Exception):
    """A seed's graph has no place for a verb."""


UNARY = ("Relu", "Relu6", "Neg", "Tanh", "Abs")


class Case:
    """A graph whose results are all gathered in `out`, so that no edit removes one."""

    def __init__(self, seed):
        made, self.random = sample(seed), random.Random(seed)
        ends = ["x", *made.outputs]
        out = Node("out", "Pack", ends, {"T": "float32", "N": len(ends)})
        self.graph = edits.prune(made.graph.with_nodes([*made.graph, out]), ["out"])
        present = (names.plain(t) for t in made.tensors if names.node_of(t) in self.graph)
        self.tensors = list(present)
        self.shapes = tfnb.shapes(self.graph)
        self.edit = self.graph.edit()
        conditions = frames.Conditions(self.graph)
        self.is_inside = lambda tensor: bool(conditions.of_tensor(tensor))

    def pick(self, tensors):
        """Prefers what is inside a branch or a loop."""
        tensors = list(tensors)
        inner = list(filter(self.is_inside, tensors))
        if not tensors:
            raise Unsuited
        return self.random.choice(inner if inner and self.random.random() < 0.7 else tensors)

    def node(self, *ops):
        return self.graph[self.pick(node.name for node in self.graph if node.op in ops)]

    def image(self, *ops):
        """Leaves out a loop's counter, and the halves of a Split."""
        nodes = (n.name for n in self.graph if n.op in ops)
        return self.graph[self.pick(n for n in nodes if self.shapes[n].shape.dims == SHAPE)]

    def with_node(self, new):
        return self.graph.with_nodes(new if node.name == new.name else node for node in self.graph)

    def with_op_after(self, tensor, op):
        def moved(node):
            inputs = ["extra" if names.plain(t) == tensor else t for t in node.inputs]
            return node.replace(inputs=inputs)

        extra = Node("extra", op, [tensor], {"T": "float32"})
        return self.graph.with_nodes([*map(moved, self.graph), extra])


def add_and_rewire(case):
    tensor = case.pick(case.tensors)
    half = case.edit.add("Mul(t, -0.5)", t=tensor)
    case.edit.rewire(tensor, case.edit.op("Mul", half, 2))
    return case.with_op_after(tensor, "Neg")


def insert_after(case):
    tensor = case.pick(case.tensors)
    case.edit.insert_after(tensor, "Sub(zero, x)", zero=np.zeros([1], "float32"))
    return case.with_op_after(tensor, "Neg")


def replace(case):
    node = case.node(*UNARY)
    case.edit.replace(node.name, "Maximum(Mul(x, 1), Const(0.0))")
    return case.with_node(node.replace(op="Relu"))


def replace_by_constant(case):
    """Nothing then holds the node in its branch or loop, unless the editor does."""
    node = case.image(*UNARY)
    case.edit.replace(node.name, "ones", ones=np.ones(SHAPE, "float32"))
    return case.with_node(node.replace(op="OnesLike"))


def bypass(case):
    node = case.image(*UNARY, "Add", "Sub")
    case.edit.bypass(node.name)
    return case.with_node(node.replace(op="Identity", inputs=node.inputs[:1]))


def rewire_to_input(case):
    looped = frames.nodes_in_loops(case.graph)
    tensor = case.pick(t for t in case.tensors if t != "x" and names.node_of(t) not in looped)
    if case.graph[names.node_of(tensor)].op == "Split":
        raise Unsuited
    case.edit.rewire(tensor, "x")
    zeros = case.with_op_after(tensor, "ZerosLike")
    total = Node("extra", "Add", ["zeros", "x"], {"T": "float32"})
    return zeros.with_nodes([*zeros.nodes[:-1], zeros.nodes[-1].replace(name="zeros"), total])


def rename(case):
    inner = [node.name for node in case.graph if node.name not in ("x", "out")]
    for name in case.random.sample(inner, min(len(inner), 12)):
        case.edit.rename(name, f"new/{name}")
    case.edit.rename("new", "newer")
    return case.graph


def set_attr(case):
    node = case.node("FusedBatchNorm")
    case.edit.set_attr(node.name, "epsilon", 2)
    return case.with_node(node.replace(attrs={"epsilon": 2.0}))


def delete_attr(case):
    node = case.node("Conv2D")
    case.edit.delete_attr(node.name, "dilations")
    return case.with_node(node.replace(attrs={"dilations": [1, 1, 1, 1]}))


def set_weight(case):
    reader = case.node("Conv2D").inputs[1]
    constant = case.graph[names.node_of(reader)]
    while constant.op != "Const":
        constant = case.graph[names.node_of(constant.inputs[0])]
    value = -constant.attrs["value"].numpy()
    case.edit.set_weight(reader, value.astype("float64"))
    return case.with_node(constant.replace(attrs={"value": value}))


def cut_and_join(case):
    looped = frames.nodes_in_loops(case.graph)
    tensor = case.pick(
        t for t in case.tensors if t in case.graph and t not in looped and not case.is_inside(t)
    )
    if case.graph[tensor].op in ("Placeholder", "Split", "Merge"):
        raise Unsuited
    head = case.graph.edit().cut(outputs=tensor).result()
    tail = case.edit.cut(inputs=tensor, outputs="out").result()
    if "x" not in head:
        raise Unsuited
    joined = tfnb.join(head, tail, {tensor: tensor, "x": "x"}, scope="tail")
    case.edit = joined.edit().rename("tail/out", "out")
    return case.graph


VERBS = (
    *(add_and_rewire, insert_after, replace, replace_by_constant, bypass, rewire_to_input),
    *(rename, set_attr, delete_attr, set_weight, cut_and_join),
)


def pairs(verb, count):
    """Returns edited graphs, each with its seed and the graph that it has to agree with."""
    found = []
    for seed in range(1000 * VERBS.index(verb), 1000 * VERBS.index(verb) + 1000):
        if seed in UNJUDGED:
            continue
        case = Case(seed)
        try:
            expected = verb(case)
        except TfnbError as error:
            pytest.fail(f"{verb.__name__}, seed {seed}: {error}")
        except Unsuited:
            continue
        found.append((f"{verb.__name__}, seed {seed}", case.edit.result(), expected))
        if len(found) == count:
            return found
    return pytest.fail(f"too few graphs suit {verb.__name__}")


@pytest.fixture(scope="module")
def edited():
    return [pair for verb in VERBS for pair in pairs(verb, CASES_PER_VERB)]


def test_each_result_is_valid(edited):
    for label, graph, _ in edited:
        assert not tfnb.check(graph).problems, label
        # TensorFlow's optimizer can hang on a control edge from a Switch.
        assert "Switch" not in {graph[n].op for node in graph for n in node.control_inputs}, label


def test_each_result_runs_in_tensorflow(edited, tf, tmp_path):
    fed = [{"x:0": Tensor.from_array(f["x"]).to_proto().SerializeToString()} for f in FEEDS]
    paths = [tfnb.save(graph, tmp_path / f"{at}.pb") for at, (_, graph, _) in enumerate(edited)]
    questions = [(str(path), feeds, ["out:0"]) for path in paths for feeds in fed]
    (tmp_path / "questions").write_bytes(pickle.dumps(questions, protocol=4))
    tf.script("judge", tmp_path / "questions", tmp_path / "answers")
    answers = iter(pickle.loads((tmp_path / "answers").read_bytes()))
    for label, _, expected in edited:
        for feeds in FEEDS:
            theirs = judging.tensor(next(answers)[1][0]).numpy()
            wanted = tfnb.run(expected, feeds, "out")["out"]
            room = 1e-4 * max(np.abs(wanted).max(), 1)
            np.testing.assert_allclose(theirs, wanted, rtol=0, atol=room, err_msg=label)
