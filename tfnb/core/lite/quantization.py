"""How a TensorFlow Lite tensor's whole numbers stand for real ones."""

from typing import Any, NamedTuple

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.core.node import Node
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError

PREFIX = "quantization."


def attr_name(field: str, port: int = 0) -> str:
    """Returns the attribute that holds one field of an output's quantization.

    >>> attr_name("scale"), attr_name("scale", 1)
    ('quantization.scale', 'quantization.scale:1')
    """
    return f"{PREFIX}{field}:{port}" if port else PREFIX + field


class Quantization(NamedTuple):
    """The rule `real = scale * (code - zero_point)`.

    Attributes:
        scale: One number, or a tensor with one for each channel or block.
        zero_point: Likewise.
        axis: The axis of the channels, or None for one scale.
        block_size: How many elements share a scale, or None unless they do so in blocks.
    """

    scale: float | Tensor
    zero_point: int | Tensor = 0
    axis: int | None = None
    block_size: int | None = None

    @staticmethod
    def of(node: Node, port: int = 0) -> "Quantization | None":
        """Returns the quantization of one of a node's outputs, or None if it has none."""
        attrs = node.attrs
        if not isinstance(attrs.get(attr_name("scale", port)), float | Tensor):
            return None
        found: dict[str, Any] = {f: attrs.get(attr_name(f, port)) for f in Quantization._fields}
        return Quantization(**{name: value for name, value in found.items() if value is not None})

    def real(self, codes: Array) -> Array:
        """Returns the real numbers that some codes stand for."""
        scale, zero_point = self._spread(codes.shape)
        with np.errstate(all="ignore"):
            return np.asarray((codes.astype(np.float32) - zero_point) * scale, np.float32)

    def codes(self, values: Array, dtype: DType) -> Array:
        """Returns the nearest codes for some real numbers, which are clipped to the range."""
        bounds = np.iinfo(dtype.numpy)
        return np.asarray(self._unclipped(values).clip(bounds.min, bounds.max), dtype.numpy)

    def covered(self, dtype: DType) -> Array:
        """Returns the real numbers that a dtype's least and greatest codes stand for."""
        bounds = np.iinfo(dtype.numpy)
        return self.real(np.array([bounds.min, bounds.max]))

    def count_clipped(self, values: Array, dtype: DType) -> int:
        """Returns how many of some real numbers lie outside the range that the codes cover."""
        bounds, codes = np.iinfo(dtype.numpy), self._unclipped(values)
        return int(np.count_nonzero((codes < bounds.min) | (codes > bounds.max)))

    def _unclipped(self, values: Array) -> Array:
        scale, zero_point = self._spread(values.shape)
        with np.errstate(all="ignore"):
            steps = np.nan_to_num(values.astype(np.float32) / scale)
        return np.asarray(np.rint(steps.astype(np.float64)) + zero_point)

    def _spread(self, shape: tuple[int, ...]) -> list[Array]:
        """Returns the scales and the zero points, shaped to broadcast against a tensor."""
        spread = []
        for part in (self.scale, self.zero_point):
            array = np.asarray(part.numpy() if isinstance(part, Tensor) else part, np.float32)
            if array.size == 1:
                spread.append(array.reshape(()))
            elif self.block_size and array.size * self.block_size == np.prod(shape):
                spread.append(np.repeat(array, self.block_size).reshape(shape))
            elif self.axis is not None and shape[self.axis :][:1] == (array.size,):
                spread.append(array.reshape(-1, *[1] * len(shape[self.axis :][1:])))
            else:
                raise TfnbError("the tensor's scales do not follow one axis or simple blocks")
        return spread

    def __str__(self) -> str:
        said = f"scale {_span(self.scale)}, zero point {_span(self.zero_point)}"
        if self.block_size is not None:
            return f"{said}, for each block of {self.block_size:,}"
        if isinstance(self.scale, Tensor):
            along = "" if self.axis is None else f" along axis {self.axis}"
            return f"{said}, for each of {self.scale.size:,} channels{along}"
        return said


def _span(part: float | Tensor) -> str:
    """Formats a number, or the lowest and the highest in a tensor."""
    values = np.asarray(part.stored_values() if isinstance(part, Tensor) else part, np.float64)
    return " to ".join(dict.fromkeys(f"{end:.6g}" for end in (values.min(), values.max())))
