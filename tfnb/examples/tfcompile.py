"""The graphs that tfcompile is tested with, and what their configs say."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from tfnb import proto
from tfnb.core.builder import Builder, BuiltNode
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, choices
from tfnb.examples import later_graphs as later
from tfnb.examples import saver
from tfnb.io.checkpoint.api import load_checkpoint

PREFIX = "test_graph_"


def _constants(build: Builder) -> tuple[BuiltNode, BuiltNode]:
    """Adds the two constants that several of the graphs start from."""
    return build.constant([1], name="x_const"), build.constant([2], name="y_const")


def _add(build: Builder) -> Graph:
    """Builds `tfadd`."""
    build.add("Add", *_constants(build), name="x_y_sum")
    return build.graph()


def _add_with_checkpoint(scope: str, build: Builder) -> Graph:
    """Builds `tfadd_with_ckpt`, with its saver's nodes under `scope`."""
    x = build.add("Placeholder", dtype="int32", name="x_hold")
    y, variable = saver.add_variable(build, "y_saved", build.constant([0]))
    read = partial(build.add_node, "ReadVariableOp", [y], {"dtype": "int32"})
    build.add("Add", x, read(name="x_y_sum/ReadVariableOp"), name="x_y_sum")
    initializer = BuiltNode(build.nodes[variable.initializer_name], ())
    build.add_node("NoOp", [], {}, name="init", control_inputs=[initializer])
    meta = proto.MetaGraphDef(saver_def=saver.add_saver(build, scope, y, variable))
    # The step that takes the variable from its first value to the one that is saved.
    read(
        control_inputs=[
            build.add("AssignVariableOp", y, build.add("AddV2", read(), 42, name="add"))
        ]
    )
    for collection in ("variables", "trainable_variables"):
        meta.collection_def[collection].bytes_list.value.append(variable.SerializeToString())
    return build.graph().with_origin(meta=meta, checkpoint=load_checkpoint({"y_saved": [42]}))


def _gather(build: Builder) -> Graph:
    """Builds `tfgather`."""
    params = build.add("Placeholder", dtype="float32", name="params")
    indices = build.add("Placeholder", dtype="int32", name="indices")
    build.add("GatherV2", params, indices, 0, name="gather_output")
    return build.graph()


def _matmul(build: Builder, and_add: bool = False) -> Graph:
    """Builds `tfmatmul`, or `tfmatmulandadd` with `and_add`."""
    x, y = (build.add("Placeholder", dtype="float32", name=name) for name in ("x_hold", "y_hold"))
    build.add("BatchMatMulV2", x, y, name="x_y_prod")
    if and_add:
        build.add("Add", x, y, name="x_y_sum")
    return build.graph()


def _function(build: Builder) -> Graph:
    """Builds `tffunction`."""
    body = Builder(functions=build.functions)
    total = body.add("Add", *(body.argument(name, DType("int32")) for name in "ab"), name="add_0")
    body.define("test_func", {"add": total.outputs[0]})
    build.add("test_func", *_constants(build), name="func_call")
    return build.graph()


@dataclass(frozen=True)
class Example:
    """One test graph: the function that builds it, the shapes of its feeds, and its fetches.

    Attributes:
        names: The names in C++ of those feeds and fetches that have one.
    """

    make: Callable[[Builder], Graph]
    feeds: Mapping[str, tuple[int, ...]]
    fetches: tuple[str, ...]
    names: Mapping[str, str] = field(default_factory=dict)


_CONSTANTS = {"x_const": (1,), "y_const": (1,)}
EXAMPLES = {
    "tfadd": Example(_add, _CONSTANTS, ("x_y_sum",)),
    "tfadd_with_ckpt": Example(
        partial(_add_with_checkpoint, "save"), {"x_hold": (1,)}, ("x_y_sum",)
    ),
    "tfadd_with_ckpt_saver": Example(
        partial(_add_with_checkpoint, "abcprefix"), {"x_hold": (1,)}, ("x_y_sum",)
    ),
    "tfgather": Example(_gather, {"params": (4,), "indices": (2,)}, ("gather_output",)),
    "tfmatmul": Example(_matmul, {"x_hold": (2, 3), "y_hold": (3, 2)}, ("x_y_prod",)),
    "tfmatmulandadd": Example(
        partial(_matmul, and_add=True),
        {"x_hold": (2, 2), "y_hold": (2, 2)},
        ("x_y_prod", "x_y_sum"),
        {"x_hold": "x", "y_hold": "y", "x_y_prod": "x_y_prod", "x_y_sum": "x_y_sum"},
    ),
    "tffunction": Example(_function, _CONSTANTS, ("func_call",)),
    "tfassert_eq": Example(later.assert_eq, {"x_hold": (1,), "y_hold": (1,)}, ("x_y_diff",)),
    "tfcond": Example(later.cond, {"p_hold": (), "x_hold": (1,), "y_hold": (1,)}, ("result",)),
    "tfmatmul_with_constant": Example(
        later.matmul_with_constant, {"x_hold": (512, 1024)}, ("x_constant_y_prod",)
    ),
    "tfrandom_uniform": Example(later.random_uniform, {}, ("result",)),
    "tfscatter": Example(
        later.scatter,
        {"indices_0": (4, 1), "updates_0": (4,), "indices_1": (4, 1), "updates_1": (4,)},
        ("result_0", "result_1"),
    ),
    "tfsplits": Example(later.splits, {"x": (2, 2), "y": (2, 2)}, ("result",)),
    "tftop_k": Example(later.top_k, {"x": (5,)}, ("values", "indices")),
    "tfvariable": Example(later.variable, {}, ("result",)),
    "tfvariable_readonly": Example(later.variable_readonly, {}, ("result",)),
    "tfvariable_sequential_updates": Example(later.variable_sequential_updates, {}, ("result",)),
}


def tfcompile_graph(name: str) -> Graph:
    """Builds one of tfcompile's test graphs in memory.

    Args:
        name: Such as `tfadd`, with or without `test_graph_` before it.

    Returns:
        The graph, with its checkpoint if it has one.

    Raises:
        TfnbError: There is no test graph of that name.

    Example:
        >>> import tfnb
        >>> tfnb.tfcompile_graph("tfadd")["x_y_sum"]
        <Node x_y_sum = Add(x_const, y_const)>
    """
    name = name.removeprefix(PREFIX)
    if name not in EXAMPLES:
        raise TfnbError(f"no test graph {name!r}{choices(name, EXAMPLES)}")
    return EXAMPLES[name].make(Builder()).with_origin(label=name)
