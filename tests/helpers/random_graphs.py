"""Seeded graphs with forks, shared constants, control edges, several outputs, branches and loops.

They are wired as TensorFlow 1 wires them, so that it can run them too.
"""

import random
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tfnb import Graph, Node
from tfnb.core import edits, names
from tfnb.core.builder import PRODUCER
from tfnb.core.dtypes import DType
from tfnb.core.shape import Shape
from tfnb.proto import GraphDef

SHAPE = (1, 4, 4, 2)
_POSITIVE = np.random.default_rng(0).uniform(0.1, 1, SHAPE).astype("float32")
# Between them, they take both sides of a branch on the input.
FEEDS = [{"x": _POSITIVE}, {"x": -_POSITIVE}]
FLOAT, INT, BOOL = DType("float32"), DType("int32"), DType("bool")


class Sample(NamedTuple):
    graph: Graph
    outputs: list[str]
    tensors: list[str]


@dataclass
class _Scope:
    """The top level, a branch or a loop's body. `enter` brings a tensor in from `outer`."""

    images: list[str]
    outer: "_Scope | None" = None
    enter: object = None
    guard: tuple[str, ...] = ()
    constants: dict = field(default_factory=dict)


class _Maker:
    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.nodes = [Node("x", "Placeholder", (), {"dtype": FLOAT, "shape": Shape(SHAPE)})]
        self.tensors = ["x"]

    def add(self, op, *inputs, waits=(), **attrs):
        attrs = {key: value for key, value in ({"T": FLOAT} | attrs).items() if value is not None}
        spelt = [f"{t}:0" if ":" not in t and self.random.random() < 0.1 else t for t in inputs]
        self.nodes.append(Node(f"{op}_{len(self.nodes)}", op, spelt, attrs, control_inputs=waits))
        return self.nodes[-1].name

    def constant(self, scope, value):
        made = edits.constant(f"Const_{len(self.nodes)}", value)
        self.nodes.append(made.replace(control_inputs=scope.guard))
        return made.name

    def weight(self, scope, *shape):
        if scope.outer and self.random.random() < 0.3:
            return scope.enter(self.weight(scope.outer, *shape))
        if shape not in scope.constants or self.random.random() < 0.6:
            name = self.constant(scope, self.numbers.uniform(0.1, 0.6, shape).astype("float32"))
            scope.constants[shape] = self.add("Identity", name) if self.chance(0.4) else name
        return scope.constants[shape]

    def chance(self, share):
        return self.random.random() < share

    def image(self, scope):
        if scope.outer and (not scope.images or self.chance(0.2)):
            return scope.enter(self.image(scope.outer))
        if self.chance(0.12):
            return self.weight(scope, *SHAPE)
        return scope.images[-1] if self.chance(0.6) else self.random.choice(scope.images)

    def grow(self, scope, count, depth):
        plain = [self.unary, self.unary, self.binary, self.layer, self.halves, self.waiting]
        for _ in range(count):
            step = self.random.choice(plain + [self.branch, self.branch, self.loop] * (depth > 0))
            scope.images.append(step(scope, depth))
            self.tensors.append(scope.images[-1])
        return self.image(scope)

    def unary(self, scope, depth):
        op = self.random.choice(["Identity", "Identity", "Relu", "Relu6", "Neg", "Tanh", "Abs"])
        return self.add(op, self.image(scope))

    def binary(self, scope, depth):
        op = self.random.choice(["Add", "AddV2", "Sub", "Maximum"])
        return self.add(op, self.image(scope), self.image(scope))

    def layer(self, scope, depth):
        rate = self.random.choice([1, 1, 2])
        window = {"strides": (1, 1, 1, 1), "padding": "SAME", "dilations": (1, rate, rate, 1)}
        y = self.add("Conv2D", self.image(scope), self.weight(scope, 2, 2, 2, 2), **window)
        for op in self.random.choices(["BiasAdd", "Mul", "FusedBatchNorm"], k=2):
            if self.chance(0.2):
                scope.images.append(y)
            is_norm = op == "FusedBatchNorm"
            vectors = [self.weight(scope, 2) for _ in range(4 if is_norm else 1)]
            y = self.add(op, y, *vectors, is_training=False if is_norm else None)
        return y

    def halves(self, scope, depth):
        axis = self.constant(scope, np.int32(self.random.choice([1, 3, -1])))
        split = self.add("Split", axis, self.image(scope), num_split=2)
        self.tensors += [f"{split}:0", f"{split}:1"]
        return self.add("ConcatV2", f"{split}:1", self.add("Neg", split), axis, N=2)

    def waiting(self, scope, depth):
        other = self.add("Identity", self.image(scope))
        if self.chance(0.5):
            other = self.add("NoOp", waits=[other], T=None)
        return self.add(self.random.choice(["Identity", "Neg"]), self.image(scope), waits=[other])

    def predicate(self, scope):
        if scope.outer and self.chance(0.3):
            return scope.enter(self.predicate(scope.outer), BOOL)
        if self.chance(0.4):
            return self.constant(scope, np.bool_(self.chance(0.5)))
        # The sign of the input is the one thing that rounding cannot change.
        axes = self.constant(scope, np.arange(4, dtype="int32"))
        total = self.add("Sum", self.input(scope), axes)
        return self.add("Less", total, self.constant(scope, np.float32(0)))

    def input(self, scope):
        return scope.enter(self.input(scope.outer)) if scope.outer else "x"

    def branch(self, scope, depth):
        predicate = self.predicate(scope)
        marker = self.add("Switch", predicate, predicate, T=BOOL)
        copy, arms = self.add("Identity", predicate, T=BOOL), []
        for port in range(2):

            def enter(tensor, dtype=FLOAT, port=port):
                return names.join(self.add("Switch", tensor, copy, T=dtype), port)

            guard = self.add("Identity", names.join(marker, port), T=BOOL)
            inner = _Scope([], scope, enter, (guard,))
            count = self.random.randint(0, 2)
            arms.append(self.grow(inner, count, depth - 1) if count else self.weight(inner, *SHAPE))
        merge = self.add("Merge", *arms, N=2)
        if self.chance(0.3):
            index = self.add("Cast", f"{merge}:1", SrcT=INT, DstT=FLOAT, T=None)
            return self.add("Add", merge, index)
        return merge

    def loop(self, scope, depth):
        frame = f"loop_{len(self.nodes)}"

        def enter(tensor, dtype=FLOAT, is_constant=True):
            return self.add("Enter", tensor, T=dtype, frame_name=frame, is_constant=is_constant)

        starts = self.constant(scope, np.float32(0)), self.image(scope)
        merges = [
            self.add("Merge", enter(start, is_constant=False), f"{frame}/next_{at}", N=2)
            for at, start in enumerate(starts)
        ]
        limit = self.constant(_Scope([], guard=(merges[0],)), np.float32(self.random.randint(0, 2)))
        going = self.add("LoopCond", self.add("Less", merges[0], limit), T=None)
        switches = [self.add("Switch", merge, going) for merge in merges]
        count, image = (self.add("Identity", f"{switch}:1") for switch in switches)

        def invariant(tensor, dtype=FLOAT):
            return self.add("Identity", enter(tensor, dtype), T=dtype, waits=[count])

        inner = _Scope([image], scope, invariant, (count,))
        step = self.add("Add", count, self.constant(inner, np.float32(1)))
        for at, tensor in enumerate([step, self.grow(inner, 2, depth - 1)]):
            self.nodes.append(Node(f"{frame}/next_{at}", "NextIteration", [tensor], {"T": FLOAT}))
        return self.add("Exit", switches[1])


def sample(seed):
    maker, top = _Maker(seed), _Scope(["x"])
    last = maker.add("Add", maker.grow(top, maker.random.randint(2, 6), 2), "x")
    outputs = [last, *maker.random.sample(top.images[1:], maker.random.randint(0, 1))]
    if maker.chance(0.5):
        maker.random.shuffle(maker.nodes)
    graph = Graph(maker.nodes, rest=GraphDef(versions={"producer": PRODUCER}))
    return Sample(graph, outputs, list(dict.fromkeys([*maker.tensors, last])))
