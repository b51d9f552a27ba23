"""Ops that users define."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any, TypeAlias

from tfnb.core import coerce
from tfnb.core.dtypes import DTypeLike
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError
from tfnb.ops import registry
from tfnb.ops.registry import OpDefinition, OpFunction
from tfnb.ops.tensor_info import TensorInfo

Kernels: TypeAlias = Mapping[str, Callable[..., Any]]


def register_op(
    op: str,
    kernel: Callable[..., Any] | None = None,
    *,
    shape: Callable[..., Any] | None = None,
    cost: Callable[..., Any] | None = None,
    dtypes: DTypeLike | Iterable[DTypeLike] | None = None,
) -> None:
    """Defines an op that tfnb lacks, for `run`, `shapes` and the rewrites, replacing any earlier.

    Each function takes one argument for each input, and by keyword any attributes that it names
    after a `*`.

    Args:
        op: Its name in graphs.
        kernel: Takes arrays, and returns an array, or a list of them for several outputs.
        shape: Takes each input's dimensions: a tuple with None where unknown, or None if even the
            rank is. It returns a tuple or None, or a list of these for several outputs.
        cost: Takes the same, and returns the number of multiply-adds or None.
        dtypes: Of the outputs, where neither TensorFlow nor the node states them.

    Returns:
        Nothing. The op stays defined until Python ends.

    Raises:
        TfnbError: The op is built in, or `dtypes` holds something that is not a dtype.

    Example:
        >>> import tfnb
        >>> tfnb.register_op("Triple", lambda x: 3 * x, shape=lambda x: x, dtypes=["int32"])
        >>> graph = tfnb.load("tfadd")
        >>> graph = graph.with_nodes([*graph, tfnb.Node("y", "Triple", ["x_y_sum"])])
        >>> tfnb.run(graph, outputs="y")
        {'y': array([9], dtype=int32)}
    """
    built_in = registry.built_in().get(op)
    if built_in and built_in.kernel:
        raise TfnbError(f"{op} is built in; replace it for one run with `run(..., ops=...)`")
    registry.registered[op] = OpDefinition(
        "custom",
        kernel,
        _on_dims(shape, _to_infos) if shape else None,
        _on_dims(cost, lambda count: count) if cost else None,
        is_custom=True,
        dtypes=None if dtypes is None else coerce.dtypes(dtypes),
    )


def _to_infos(result: Any) -> list[TensorInfo]:
    """Converts what a user's shape rule returns into a `TensorInfo` for each output."""
    return [
        TensorInfo(Shape.of(dims).dims)
        for dims in (result if isinstance(result, list) else [result])
    ]


def _on_dims(function: OpFunction, convert: OpFunction) -> OpFunction:
    """Wraps a user's rule, which takes dimensions, so that it takes a `TensorInfo` per input."""

    @wraps(function)
    def rule(*inputs: TensorInfo, **attrs: Any) -> Any:
        return convert(function(*(info.dims for info in inputs), **attrs))

    return rule


def definitions(kernels: Kernels | None) -> dict[str, OpDefinition]:
    """Returns a definition for each kernel that a user passes as `ops=`."""
    return {
        name: OpDefinition("custom", k, None, is_custom=True) for name, k in (kernels or {}).items()
    }
