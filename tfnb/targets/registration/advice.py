"""Warnings about why a build with this header might still lack a kernel on the device."""

from collections.abc import Iterator, Sequence

from tfnb import spelling
from tfnb.core import op_table
from tfnb.core.builder import PRODUCER
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.op_table import OpTable
from tfnb.errors import counted, listing
from tfnb.targets.registration.kernels import deciding_attrs, kernel_class

_ON_EVERY_PHONE = ("float32", "int32", "bool")
_WITH_FULL_TYPES = ("string", "float16", "int64")
_GEMM = "Conv2DUsingGemmOp<float, Im2ColConvFunctor<float, float, float, FastGemmFunctor<float, float, float>>>"  # noqa: E501


def without_kernel(table: OpTable, node: Node) -> str | None:
    """Returns a warning that says why a node has no kernel, or None if it needs none."""
    op, name = node.op, f"TensorFlow {table.version}"
    if op == "AccumulateNV2":  # It is rewritten into other ops before it runs.
        return None
    if op not in table.ops:
        cause = f"{op} is not an op of {name}"
    elif not table.kernels(op):
        cause = f"{op} has no CPU kernel in {name}"
    else:
        attrs = {**deciding_attrs(table, node), "_kernel": node.attrs.get("_kernel", "")}
        stated = ", ".join(f"{key}={value}" for key, value in attrs.items() if value != "")
        cause = f"{op} has no known CPU kernel{stated and f' for {stated}'} in {name}"
    return (
        f"{cause}. It is registered as an op alone; if your build has a kernel for it, add that "
        f"as '{op}:Class' to {spelling.parameter('default_ops')}"
    )


def for_graphs(table: OpTable, graphs: Sequence[Graph], kinds: Sequence[Node]) -> Iterator[str]:
    """Yields the warnings that concern the graphs as a whole.

    `kinds` holds a node for each different op and kernel.
    """
    yield from _version_warnings(table, graphs, kinds)
    yield from _dtype_warnings(table, kinds)
    if any(node.op == "Conv2D" for node in kinds):
        yield (
            "A build with USE_GEMM_FOR_CONV, as on iOS, has another class for Conv2D. For one, add "
            f"'Conv2D:{_GEMM}' to {spelling.parameter('default_ops')}"
        )


def _version_warnings(
    table: OpTable, graphs: Sequence[Graph], kinds: Sequence[Node]
) -> Iterator[str]:
    """Yields a warning if the graphs seem to be from a TensorFlow with other kernel names."""
    is_old = table.version.startswith("1.")
    others = [graph.origin.label for graph in graphs if (graph.producer <= PRODUCER) != is_old]
    other = op_table.SHIPPED[0 if is_old else -1]

    def class_name(table: OpTable, node: Node) -> str:
        return (kernel_class(table, node) or "").replace(" ", "")

    table_of_other = op_table.shipped_table(other) if others else table
    differ = [node for node in kinds if class_name(table, node) != class_name(table_of_other, node)]
    if differ:
        yield (
            f"This header is for TensorFlow {table.version}, but TensorFlow {other[0]} seems to "
            f"have written {listing(others)}. With {other}, {counted(len(differ), 'kernel')} would "
            f"be named differently, so match {spelling.parameter('tf_version')} to the TensorFlow "
            "that you build"
        )


def _dtype_warnings(table: OpTable, kinds: Sequence[Node]) -> Iterator[str]:
    """Yields a warning if the nodes use dtypes that mobile builds leave out."""
    rare = {
        (str(value), node.op)
        for node in kinds
        for key, value in deciding_attrs(table, node).items()
        # Index types and quantized kernels are registered one by one, in every build.
        if key in ("T", "dtype", "Tparams") and isinstance(value, DType)
        if value not in _ON_EVERY_PHONE and not value.is_quantized
    }
    if rare:
        dtypes = sorted({dtype for dtype, _ in rare})
        flags = "-DSUPPORT_SELECTIVE_REGISTRATION"
        if set(dtypes) <= set(_WITH_FULL_TYPES):
            flags += " or -D__ANDROID_TYPES_FULL__"
        yield (
            f"Mobile builds leave out most kernels for {', '.join(dtypes)}, which are used by "
            f"{listing(sorted({op for _, op in rare}))}. Build with {flags} to keep them"
        )
