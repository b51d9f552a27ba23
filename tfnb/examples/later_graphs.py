"""The ten test graphs that tfcompile has gained since TensorFlow's first seven."""

from typing import Any

import numpy as np

from tfnb.core.builder import Builder, BuiltNode
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.tensor import Tensor
from tfnb.examples import saver


def _placeholders(build: Builder, dtype: str, *names: str, **attrs: Any) -> list[BuiltNode]:
    """Adds a Placeholder of one dtype for each name."""
    return [build.add("Placeholder", dtype=dtype, name=name, **attrs) for name in names]


def _variables(build: Builder, **values: Any) -> list[BuiltNode]:
    """Adds a float variable for each name, and the node `init` that gives them their values."""
    handles, assignments = [], []
    for name, value in values.items():
        initial = build.constant(value, name=f"{name}/Initializer/initial_value")
        handle, variable = saver.add_variable(build, name, initial)
        handles.append(handle)
        assignments.append(BuiltNode(build.nodes[variable.initializer_name], ()))
    build.add_node("NoOp", [], {}, name="init", control_inputs=assignments)
    return handles


def _read(build: Builder, handle: BuiltNode, *after: BuiltNode) -> BuiltNode:
    """Adds a read of a float variable that waits for some nodes."""
    return build.add_node("ReadVariableOp", [handle], {"dtype": "float32"}, control_inputs=after)


def assert_eq(build: Builder) -> Graph:
    """Builds `tfassert_eq`."""
    x, y = _placeholders(build, "int32", "x_hold", "y_hold")
    # An Assert takes one truth value, whatever the shape of the feeds.
    equal = build.add("All", build.add("Reshape", build.add("Equal", x, y), [-1]), 0)
    build.add("Assert", equal, ["Expected x == y."], name="assert_eq")
    build.add("Add", x, build.add("Neg", y), name="x_y_diff")
    return build.graph()


def cond(build: Builder) -> Graph:
    """Builds `tfcond`."""
    (p,) = _placeholders(build, "bool", "p_hold")
    x, y = _placeholders(build, "int32", "x_hold", "y_hold")
    for name, picked in (("cond_true", "x"), ("cond_false", "y")):
        body = Builder(functions=build.functions)
        arguments = {argument: body.argument(argument, DType("int32")) for argument in "xy"}
        body.define(name, {"picked": body.add("Identity", arguments[picked]).outputs[0]})
    branches = {"then_branch": "cond_true", "else_branch": "cond_false", "Tout": ["int32"]}
    chosen = build.add_node("StatelessIf", [p, [x, y]], branches, name="cond")
    build.add("Identity", chosen, name="result")
    return build.graph()


def matmul_with_constant(build: Builder) -> Graph:
    """Builds `tfmatmul_with_constant`."""
    (x,) = _placeholders(build, "float32", "x_hold")
    # A tensor's last value fills the rest of it, so the file holds one number and not a megabyte.
    ones = Tensor.filled((1024, 256), np.ones(()), DType("float32"))
    y = build.constant(ones, name="constant_y_hold")
    build.add("BatchMatMulV2", x, y, name="x_constant_y_prod")
    return build.graph()


def random_uniform(build: Builder) -> Graph:
    """Builds `tfrandom_uniform`."""
    unit = build.add("RandomUniform", [1], dtype="float32")
    build.add("Identity", build.add("Mul", unit, 5, name="random_uniform"), name="result")
    return build.graph()


def scatter(build: Builder) -> Graph:
    """Builds `tfscatter`."""
    shape = build.constant([8], name="shape")
    for i in range(2):
        (indices,) = _placeholders(build, "int32", f"indices_{i}")
        (updates,) = _placeholders(build, "float32", f"updates_{i}")
        build.add("ScatterNd", indices, updates, shape, name=f"result_{i}")
    return build.graph()


def splits(build: Builder) -> Graph:
    """Builds `tfsplits`."""
    x, y = _placeholders(build, "float32", "x", "y", shape=[2, 2])
    for _ in range(3):
        (x0, x1), (y0, y1) = (build.add("Split", 0, v, num_split=2).outputs for v in (x, y))
        upper = build.add("ConcatV2", [build.add("AddV2", x0, 1), y1], 0)
        lower = build.add("ConcatV2", [build.add("AddV2", y0, 1), x1], 0)
        old_product = build.add("MatMul", x, y)
        x = build.add("MatMul", upper, lower)
        y = build.add("Add", x, old_product)
    build.add("Identity", y, name="result")
    return build.graph()


def top_k(build: Builder) -> Graph:
    """Builds `tftop_k`."""
    (x,) = _placeholders(build, "int32", "x", shape=[5])
    build.add("Identity", build.add("TopKV2", x, 2, name="values").outputs[1], name="indices")
    return build.graph()


def variable(build: Builder) -> Graph:
    """Builds `tfvariable`."""
    (x,) = _variables(build, x=[1000.0])
    old = _read(build, x)
    step = build.constant([42.0])
    added = build.add_node("AssignAddVariableOp", [x, step], {}, control_inputs=[old])
    build.add("Pack", [old, _read(build, x, added)], name="result")
    return build.graph()


def variable_readonly(build: Builder) -> Graph:
    """Builds `tfvariable_readonly`."""
    x, _ = _variables(build, x=1000.0, y=1000.0)
    build.add("Identity", build.add("Add", _read(build, x), 42), name="result")
    return build.graph()


def variable_sequential_updates(build: Builder) -> Graph:
    """Builds `tfvariable_sequential_updates`."""
    x, y = _variables(build, x=1.0, y=1.0)
    value = _read(build, x)
    for _ in range(3):
        step = build.add("Mul", 0.1, build.add("AddV2", value, _read(build, y)))
        value = _read(build, x, build.add("AssignSubVariableOp", x, step))
    build.add("Identity", value, name="result")
    return build.graph()
