"""Computes small values during inference, even where only some of their elements are known."""

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.bound import FAILURES, BoundOp, takes
from tfnb.ops.tensor_info import MAX_EVALUATED_ELEMENTS, TensorInfo


def with_values(
    bound: BoundOp, inputs: list[TensorInfo], infos: list[TensorInfo]
) -> list[TensorInfo]:
    """Returns what the shape rule gave, with the values that the known inputs determine."""
    definition = bound.definition
    if (
        all(info.elements is None for info in inputs)
        or any(i.elements is not None or (i.size or 0) > MAX_EVALUATED_ELEMENTS for i in infos)
        or definition.kernel is None
        or definition.is_custom
        or takes(definition.kernel, "state")
        or not definition.is_evaluated
        or not all(dtype and dtype.is_numeric for dtype in bound.dtypes or [None])
    ):
        return infos
    try:
        with np.errstate(all="ignore"):
            if all(info.value is not None for info in inputs):
                return [
                    TensorInfo.of(value) for value in bound.run([info.value for info in inputs])
                ]
            return _evaluate_partly(bound, inputs) or infos
    except FAILURES:  # A fault in values is for a run to report: the node may never run.
        return infos


def _evaluate_partly(bound: BoundOp, inputs: list[TensorInfo]) -> list[TensorInfo] | None:
    """Runs the kernel on inputs that are partly known, and works out which outputs are known.

    An op that only moves elements moves the marks of which are known in the same way.
    """
    definition, places = bound.definition, range(len(inputs))
    data = set(places if definition.is_elementwise else ())
    for argument in definition.moves:
        group = (bound.groups or places)[argument]
        data.update(places[group] if isinstance(group, slice) else [group])
    if all(inputs[at].elements is None for at in data):
        return None
    values, masks = [], []
    for at, info in enumerate(inputs):
        value, mask = _elements_and_mask(info) if at in data else (info.value, info.value)
        if value is None or mask is None:
            return None
        values.append(value)
        masks.append(mask)
    results = bound.run(values)
    if definition.is_elementwise:
        knowns = [np.all(np.broadcast_arrays(*masks), axis=0)] * len(results)
    else:
        knowns = bound.run(masks)
    pairs = zip(results, knowns, strict=True)
    return [TensorInfo(value.shape, None, value, np.asarray(known, bool)) for value, known in pairs]


def _elements_and_mask(info: TensorInfo) -> tuple[Array | None, Array | None]:
    """Returns a small tensor's elements and, in the same dtype, ones for those that are known."""
    if info.elements is not None:
        known = np.ones(info.elements.shape, bool) if info.known is None else info.known
        return info.elements, known.astype(info.elements.dtype)
    size, dtype, dims = info.size, info.dtype, info.fully_defined_dims
    if dims is None or (size or 0) > MAX_EVALUATED_ELEMENTS or not (dtype and dtype.is_numeric):
        return None, None
    return np.ones(dims, dtype.numpy), np.zeros(dims, dtype.numpy)
