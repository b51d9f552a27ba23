"""Holds a tensor to draw, with what its graph says about how to read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.core.shape import Shape
from tfnb.views.pictures.roles import Role

_IMAGE_CHANNELS = (1, 3)


@dataclass(frozen=True)
class Subject:
    """A tensor to draw.

    Attributes:
        channel_axis: 1 or -1 if its graph says where the channels are.
        labels: The names of the classes.
        classes: How many classes its whole numbers were chosen among, if that is known.
        backdrop: The picture that the model was fed, to lay a mask over.
        dtype: Its dtype in the graph, where NumPy's may have another name.
        batch: How many samples the model was fed, if that is known.
        remark: Something to say under its picture.
    """

    array: Array
    name: str = ""
    role: Role = Role.NONE
    channel_axis: int | None = None
    labels: Sequence[str] | None = None
    classes: int | None = None
    backdrop: "Subject | None" = None
    dtype: DType | None = None
    batch: int | None = None
    remark: str = ""

    @property
    def description(self) -> str:
        """Its dtype and shape."""
        return f"{self.dtype or DType.of(self.array.dtype)} {Shape(self.array.shape)}"

    @cached_property
    def channels_last(self) -> Array:
        """Its values with the samples first and the channels last, and as magnitudes if complex."""
        array = np.abs(self.array) if self.array.dtype.kind == "c" else self.array
        if self.role is Role.TRANSPOSED_FILTER and array.ndim > 1:
            return array.swapaxes(-1, -2)
        if self.role is Role.LITE_FILTER and array.ndim == 4:
            return np.moveaxis(array, 0, -1)
        if array.ndim == 3 and len(array) != self.batch == array.shape[1]:
            return array.swapaxes(0, 1)  # A recurrent layer puts time first.
        return np.moveaxis(array, 1, -1) if self.has_channels_first else array

    @property
    def has_channels_first(self) -> bool:
        """Whether the graph says so, or else the shape does, by ending in a larger plane."""
        if self.array.ndim < 4 or self.role.is_weight:
            return False
        if self.channel_axis or self.role is Role.ATTENTION:
            return self.channel_axis == 1 or self.role is Role.ATTENTION
        second, height, width = self.array.shape[1], *self.array.shape[-2:]
        is_picture = (
            second in _IMAGE_CHANNELS and min(height, width) > 4 and self.role is Role.INPUT
        )
        is_square = height == width != second and width > 1
        return is_picture or is_square

    @property
    def is_picture(self) -> bool:
        """Whether it has a picture's shape, or each of its samples has if it is a batch."""
        shape, is_bytes = self.channels_last.shape, self.array.dtype == np.uint8
        has_plane = len(shape) == 4 or (len(shape) == 3 and shape[0] != self.batch)
        if not has_plane or min(shape[-3:-1]) < 4 or self.role.is_weight:
            return False
        return shape[-1] in _IMAGE_CHANNELS or (shape[-1] == 4 and is_bytes)
