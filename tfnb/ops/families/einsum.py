"""Einsum.

The axes that an ellipsis stands for get labels too: negative numbers, counted from its end so that
they line up as in broadcasting.
"""

import math
import re
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dim, Dims, broadcast, dim_product, merge_dim, require
from tfnb.ops.registry import op
from tfnb.ops.support import blas
from tfnb.ops.support.arithmetic import upcast
from tfnb.ops.tensor_info import TensorInfo

_Labels: TypeAlias = list[str | int]
_TERM = re.compile(r"[^.,>\-]*(\.\.\.)?[^.,>\-]*")


def _parse_equation(equation: str, count: int) -> tuple[list[str], str]:
    left, arrow, output = equation.partition("->")
    terms = left.split(",")
    is_valid = arrow and all(map(_TERM.fullmatch, [*terms, output]))
    require(is_valid, f"{equation!r} is not an equation")
    require(len(terms) == count <= 2, f"{equation!r} must have a term for each of 1 or 2 inputs")
    require(set(output) <= {".", *left}, f"the output of {equation!r} has a label of its own")
    return terms, output


def _labels(term: str, unnamed: int) -> _Labels:
    before, ellipsis, after = term.partition("...")
    require(unnamed == 0 or (ellipsis and unnamed > 0), f"{term!r} does not fit its tensor's rank")
    return [*before, *range(-unnamed, 0), *after]


def _input_labels(term: str, rank: int) -> _Labels:
    return _labels(term, rank - len(term.replace("...", "")))


def _label_sizes(
    terms: list[str], xs: list[TensorInfo]
) -> tuple[dict[str | int, Dim], Dims | None]:
    """Returns what is known of each letter's dimension, and of those of the ellipsis."""
    sizes: dict[str | int, Dim] = dict.fromkeys("".join(terms).replace(".", ""))
    batch: Dims | None = ()
    for term, x in zip(terms, xs, strict=True):
        if x.dims is None:
            batch = None if "..." in term else batch
            continue
        pairs = list(zip(_input_labels(term, len(x.dims)), x.dims, strict=True))
        batch = broadcast(batch, tuple(dim for label, dim in pairs if label not in sizes))
        for label, dim in pairs:
            if label in sizes:
                sizes[label] = merge_dim(sizes[label], dim, f"the dimensions called {label!r}")
    return sizes, batch


def _dims(xs: list[TensorInfo], *, equation: str) -> Dims | None:
    terms, output = _parse_equation(equation, len(xs))
    sizes, batch = _label_sizes(terms, xs)
    if batch is None and "..." in output:
        return None
    batch = batch or ()
    return tuple(
        batch[at] if isinstance(at, int) else sizes[at] for at in _labels(output, len(batch))
    )


def _cost(xs: list[TensorInfo], *, equation: str) -> Dim:
    """Returns the number of multiply-adds.

    An axis that only one input has, and the output lacks, is summed before the product.
    """
    terms, output = _parse_equation(equation, len(xs))
    if len(terms) == 1:
        return 0
    sizes, batch = _label_sizes(terms, xs)
    used = {*output} | ({*terms[0]} & {*terms[1]})
    return dim_product(
        [dim_product(batch), *(dim for label, dim in sizes.items() if label in used)]
    )


def _arrange_axes(x: Array, labels: _Labels, wanted: Sequence[str | int]) -> Any:
    """Takes diagonals, sums the axes that are not wanted, and orders the rest."""
    return np.einsum(x, [*map(labels.index, labels)], [*map(labels.index, wanted)])


def _contract(xs: list[Array], labels: list[_Labels], kept: _Labels) -> tuple[Array, _Labels]:
    (a, b), (left, right) = xs, labels
    batch = [label for label in kept if label in left and label in right]
    rows = [label for label in kept if label not in right]
    columns = [label for label in kept if label not in left]
    inner = [label for label in dict.fromkeys(left) if label in right and label not in kept]
    a, b = (
        _arrange_axes(a, left, batch + rows + inner),
        _arrange_axes(b, right, batch + inner + columns),
    )
    start = len(batch)
    heights, widths = a.shape[start : start + len(rows)], b.shape[start + len(inner) :]
    depth = math.prod(a.shape[start + len(rows) :])
    result = blas.matmul(
        a.reshape(*a.shape[:start], math.prod(heights), depth),
        b.reshape(*b.shape[:start], depth, math.prod(widths)),
    )
    return result.reshape(result.shape[:start] + heights + widths), batch + rows + columns


@op("Einsum", shape=_dims, cost=_cost)
def einsum(xs: list[Array], *, equation: str) -> Any:
    terms, output = _parse_equation(equation, len(xs))
    labels = [_input_labels(term, x.ndim) for term, x in zip(terms, xs, strict=True)]
    wanted = _labels(output, max(sum(isinstance(at, int) for at in own) for own in labels))
    kept, xs = list(dict.fromkeys(wanted)), list(map(upcast, xs))
    x, present = _contract(xs, labels, kept) if len(xs) == 2 else (xs[0], labels[0])
    x = _arrange_axes(x, present, kept)
    if kept == wanted:
        return x
    # A label that the output repeats puts the values on a diagonal.
    result = np.zeros([x.shape[kept.index(label)] for label in wanted], x.dtype)
    _arrange_axes(result, wanted, kept)[...] = x
    return result
