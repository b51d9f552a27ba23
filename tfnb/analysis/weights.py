"""A graph's constants and variables, and statistics of their values."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tfnb.core import traits
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph, derived
from tfnb.core.lite import ops as lite_ops
from tfnb.core.lite.quantization import Quantization
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.model.boundary import stated_shape

_CHUNK = 1 << 20
_HOLDING_OPS = traits.CONSTANT_OPS | traits.VARIABLE_OPS


class Weight(NamedTuple):
    """A constant or a variable.

    Attributes:
        value: None for a variable whose value is not at hand.
        quantization: In a `.tflite` file, how its codes stand for real numbers.
        buffer: There, the index and the size of the buffer that holds it.
        is_state: Whether it is only the first value of a recurrent op's state.
    """

    name: str
    is_variable: bool
    dtype: DType | None
    shape: Shape
    value: Tensor | None
    quantization: Quantization | None = None
    buffer: tuple[int, int] | None = None
    is_state: bool = False

    @property
    def nbytes(self) -> int | None:
        """Its size in bytes, or None if that is unknown."""
        if self.buffer:
            return self.buffer[1]
        if self.value:
            return self.value.nbytes
        if self.dtype and self.dtype.is_numeric and self.shape.size is not None:
            return self.shape.size * self.dtype.numpy.itemsize
        return None

    @property
    def storage(self) -> str:
        """Its dtype, and what each scale is for if it has several, as in `int8 per channel`."""
        found = self.quantization
        if found and isinstance(found.scale, Tensor):
            return f"{self.dtype} per {'channel' if found.block_size is None else 'block'}"
        return str(self.dtype)

    @property
    def parameters(self) -> int:
        """The number of its elements if it looks learnt, and else 0.

        Shapes, axes and scalars such as an epsilon do not look learnt.
        """
        dtype = self.dtype
        if dtype is None or self.is_state or not (self.is_variable or self.shape.dims):
            return 0
        learnt = dtype.is_floating or dtype.is_complex or dtype.is_quantized or dtype == "int8"
        return (self.shape.size or 0) if learnt or self.quantization else 0


def weight_of(graph: Graph, node: Node) -> Weight | None:
    """Returns the weight that a constant or a variable holds, or None for any other node."""
    if node.op in traits.CONSTANT_OPS:
        value = (attrs := node.attrs).get("value")
        if isinstance(value, Tensor):
            weight = Weight(node.name, False, value.dtype, Shape(value.shape), value)
            return _with_lite_storage(weight, node) if lite_ops.BUFFER in attrs else weight
    elif node.op in traits.VARIABLE_OPS:
        stated = node.attrs.get("dtype")
        dtype = stated.base if isinstance(stated, DType) else None
        return Weight(node.name, True, dtype, stated_shape(graph, node), None)
    return None


def _with_lite_storage(weight: Weight, node: Node) -> Weight:
    attrs = node.attrs
    index, size = attrs[lite_ops.BUFFER], attrs.get(lite_ops.STORED_BYTES)
    return weight._replace(
        quantization=Quantization.of(node),
        buffer=(index, size) if isinstance(size, int) else None,
        is_state="is_variable" in attrs,
    )


def stored_once(weights: Iterable[Weight]) -> list[Weight]:
    """Returns weights without those that share the buffer of an earlier one."""
    found: dict[object, Weight] = {}
    for at, weight in enumerate(weights):
        found.setdefault(weight.buffer if weight.buffer and weight.nbytes else at, weight)
    return list(found.values())


def weights_of(
    graph: Graph, nodes: Iterable[Node], saved: Mapping[str, Tensor] | None = None
) -> dict[Node, Weight]:
    """Returns the weight of each of the nodes that is a constant or a variable.

    `saved` holds the values of variables, by their nodes' names.
    """
    holders = (node for node in nodes if node.op in _HOLDING_OPS)
    found = {node: weight for node in holders if (weight := weight_of(graph, node))}
    for node, weight in found.items():
        if weight.is_variable and saved and (value := saved.get(node.name)):
            found[node] = weight._replace(shape=Shape(value.shape), value=value)
    return found


@derived
def is_stripped(model: Graph) -> bool:
    """Returns whether a tool seems to have taken the values out of a model's constants.

    TensorFlow reads a constant that stores no values as zeros. Real zeros, such as a bias or an
    RNN's first state, are small. So a model counts as stripped if its largest kernel has no values.
    """
    weights = weights_of(model, [*model, *model.library.nodes]).values()
    kernels = (w for w in weights if len(w.shape.dims or ()) > 1 and w.parameters > 16)
    largest = max(kernels, key=lambda weight: weight.parameters, default=None)
    return bool(largest and largest.value and not largest.value.has_values)


@dataclass(frozen=True, slots=True)
class Statistics:
    """Statistics of one tensor's values.

    `sparsity` is the share of elements that are zero. All are NaN where there are no numbers.
    """

    min: float = math.nan
    max: float = math.nan
    mean: float = math.nan
    std: float = math.nan
    sparsity: float = math.nan


def statistics(tensor: Tensor | None) -> Statistics:
    """Measures a tensor without expanding repeated values. Complex values count by magnitude."""
    if not tensor or not tensor.dtype.is_numeric or not tensor.size or tensor.defect():
        return Statistics()
    values = tensor.stored_values()
    if tensor.dtype.is_complex:
        values = np.abs(values)
    # Each piece comes with how often it occurs. Pieces keep the float64 copies small.
    pieces = [(values[at : at + _CHUNK], 1.0) for at in range(0, values.size, _CHUNK)]
    if repeats := tensor.size - values.size:
        pieces.append((values[-1:], float(repeats)))
    lows, highs, total, zeros = [], [], 0.0, 0.0
    with np.errstate(all="ignore"):
        for piece, times in pieces:
            wide = piece.astype(np.float64)
            lows.append(wide.min())
            highs.append(wide.max())
            total += wide.sum() * times
            zeros += (wide.size - np.count_nonzero(wide)) * times
        mean = total / tensor.size
        spread = sum(np.square(p.astype(np.float64) - mean).sum() * times for p, times in pieces)
        std = np.sqrt(spread / tensor.size)
    return Statistics(*map(float, (np.min(lows), np.max(highs), mean, std, zeros / tensor.size)))
