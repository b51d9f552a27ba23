"""Does the arithmetic of windows that slide over images, for convolutions and pools.

Arrays here are channels last: a batch axis, the spatial axes, then the channels.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dim, Dims, require

Pads = tuple[tuple[int, int], ...]


class Layout(NamedTuple):
    """Says where a tensor with `rank` spatial axes has its channels. The batch may have any rank.

    >>> Layout.of("NCHW").split((8, 3, 20, None))
    ((8,), (20, None), 3)
    """

    rank: int = 2
    is_channels_first: bool = False

    @staticmethod
    def of(data_format: str) -> "Layout":
        """Returns the layout that a `data_format` attribute names."""
        is_known = data_format in ("NHWC", "NCHW", "NDHWC", "NCDHW")
        require(is_known, f"the data format {data_format!r} is not supported")
        return Layout(len(data_format) - 2, data_format[1] == "C")

    def split(self, dims: Dims) -> tuple[Dims, Dims, Dim]:
        """Returns the batch, the spatial and the channel dimensions."""
        least = self.rank + 1
        require(len(dims) >= least, f"an input needs {self.rank} spatial axes and channels")
        batch, rest = dims[:-least], dims[-least:]
        return (
            (batch, rest[1:], rest[0]) if self.is_channels_first else (batch, rest[:-1], rest[-1])
        )

    def join(self, batch: Dims, space: Dims, channels: Dim) -> Dims:
        """Returns the shape with these batch, spatial and channel dimensions."""
        return (*batch, channels, *space) if self.is_channels_first else (*batch, *space, channels)

    def spatial(self, values: Sequence[Any], what: str, neutral: object = 1) -> tuple[Any, ...]:
        """Returns the spatial items of an attribute that has one for every axis."""
        require(len(values) == self.rank + 2, f"{what} must cover {self.rank + 2} axes")
        batch, space, channels = self.split(tuple(values))
        is_plain = all(item in (neutral, None) for item in (*batch, channels))
        require(is_plain, f"{what} cannot apply to the batch or the channels")
        return space

    def to_channels_last(self, x: Array) -> Array:
        """Returns a view of an array in this layout that has its channels last."""
        return np.moveaxis(x, -self.rank - 1, -1) if self.is_channels_first else x

    def from_channels_last(self, x: Array) -> Array:
        """Returns a view in this layout of an array that has its channels last."""
        return np.moveaxis(x, -1, -self.rank - 1) if self.is_channels_first else x


class Window(NamedTuple):
    """Describes how a window moves. Each tuple has an item for each spatial axis.

    Its size is passed to each method, since a filter's may be unknown.

    >>> window = Window.of((1, 2, 2, 1), "SAME")
    >>> window.outputs((7, None), (3, 3)), window.pads((7, 8), (3, 3))
    ((4, None), ((1, 1), (0, 1)))

    Attributes:
        explicit: The padding before and after, or None for SAME, where it depends on the input.
    """

    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    explicit: Pads | None
    layout: Layout

    @staticmethod
    def of(
        strides: Sequence[int],
        padding: str,
        data_format: str | Layout = "NHWC",
        dilations: Sequence[int] = (),
        explicit_paddings: Sequence[int] = (),
    ) -> "Window":
        """Reads and checks a node's attributes."""
        layout = Layout.of(data_format) if isinstance(data_format, str) else data_format
        steps = layout.spatial(strides, "the strides")
        gaps = layout.spatial(dilations, "the dilations") if dilations else (1,) * layout.rank
        require(min(steps + gaps) > 0, "strides and dilations must be positive")
        require(padding in ("SAME", "VALID", "EXPLICIT"), f"there is no padding {padding!r}")
        if padding != "EXPLICIT":
            require(not explicit_paddings, f"{padding} padding takes no explicit paddings")
            return Window(
                steps, gaps, None if padding == "SAME" else ((0, 0),) * layout.rank, layout
            )
        require(len(explicit_paddings) % 2 == 0, "explicit paddings must come in pairs")
        require(min(explicit_paddings, default=0) >= 0, "explicit paddings cannot be negative")
        pairs = list(zip(explicit_paddings[::2], explicit_paddings[1::2], strict=True))
        return Window(steps, gaps, layout.spatial(pairs, "explicit paddings", (0, 0)), layout)

    @staticmethod
    def of_node(op: str, attrs: Mapping[str, Any]) -> "Window":
        """Reads the attributes as a node has them, where those with defaults may be missing."""
        return Window.of(
            attrs.get("strides") or (),
            attrs.get("padding", ""),
            attrs.get("data_format") or ("NDHWC" if "3D" in op or "Volume" in op else "NHWC"),
            attrs.get("dilations") or attrs.get("rates") or (),
            attrs.get("explicit_paddings") or (),
        )

    def output(self, axis: int, length: Dim, size: Dim) -> Dim:
        """Returns how many places a window has along one spatial axis."""
        require(size is None or size > 0, "a window's size must be positive")
        if length is None:
            return None
        if self.explicit is None:
            return -(-length // self.strides[axis])
        if size is None:
            return None
        length, span = length + sum(self.explicit[axis]), (size - 1) * self.dilations[axis] + 1
        require(span <= length, f"a window of {span} does not fit in a dimension of {length}")
        return (length - span) // self.strides[axis] + 1

    def outputs(self, space: Dims, sizes: Dims) -> Dims:
        """Returns the output's spatial dimensions, for an input's and a window's."""
        return tuple(map(self.output, range(len(space)), space, sizes))

    def counts(self, space: Sequence[int], sizes: Sequence[int]) -> tuple[int, ...]:
        """Returns the same as `outputs`, for dimensions that are all known."""
        return tuple(count or 0 for count in self.outputs(tuple(space), tuple(sizes)))

    def pads(self, space: Sequence[int], sizes: Sequence[int]) -> Pads:
        """Returns the padding before and after each spatial axis.

        SAME puts the odd element of padding at the end.
        """
        if self.explicit is not None:
            return self.explicit
        axes = zip(space, sizes, self.strides, self.dilations, strict=True)
        totals = [max((size - 1) * gap - (n - 1) % step, 0) for n, size, step, gap in axes]
        return tuple((total // 2, total - total // 2) for total in totals)

    def crop_to_center(self, x: Array, sizes: Sequence[int]) -> Array:
        """Crops the front of an input so that the windows lie in its middle.

        Where long strides leave inputs over, a few ops' SAME skips half of them at the front.
        """
        if self.explicit is not None:
            return x
        axes = zip(x.shape[1:-1], self.strides, sizes, strict=True)
        skips = (max((length - 1) % step + 1 - size, 0) // 2 for length, step, size in axes)
        return x[(slice(None), *(slice(skip, None) for skip in skips))]

    def overlaps(
        self, axis: int, space: Sequence[int], sizes: Sequence[int]
    ) -> Iterator[tuple[int, slice, slice]]:
        """Yields along one axis each element of the window that ever lies inside the input.

        With it come the outputs for which it does, and the inputs that it then lies on.
        """
        length, step, gap = space[axis], self.strides[axis], self.dilations[axis]
        count, before = self.counts(space, sizes)[axis], self.pads(space, sizes)[axis][0]
        earliest = max((before - (count - 1) * step) // gap, 0)
        for element in range(earliest, min(sizes[axis], (before + length - 1) // gap + 1)):
            offset = element * gap - before
            first, last = max(-(offset // step), 0), min((length - 1 - offset) // step, count - 1)
            if first <= last:
                inputs = slice(first * step + offset, last * step + offset + 1, step)
                yield element, slice(first, last + 1), inputs

    def taps(
        self, space: Sequence[int], sizes: Sequence[int]
    ) -> list[tuple[tuple[int, ...], tuple[slice, ...], tuple[slice, ...]]]:
        """Returns `overlaps` for all axes at once. The slices index arrays with a batch axis."""
        found: list[Any] = [((), (slice(None),), (slice(None),))]
        for axis in range(len(space)):
            more = list(self.overlaps(axis, space, sizes))
            found = [((*e, f), (*o, p), (*i, j)) for e, o, i in found for f, p, j in more]
        return found


class Patches(NamedTuple):
    """Says where in an input's memory the elements under each place of a window are.

    Attributes:
        shape: The batch, the window's places, its elements and the channels.
        strides: In bytes, in the input or else in its padded copy.
        offset: Of the first patch, likewise.
        padded: The shape of that copy, or None where no patch reaches into the padding.
        source: What the copy takes from the input.
        target: Where it puts that.
    """

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    padded: tuple[int, ...] | None
    source: tuple[slice, ...]
    target: tuple[slice, ...]

    @staticmethod
    def of(
        x: Sequence[int],
        sizes: Sequence[int],
        window: Window,
        itemsize: int,
        block: Sequence[slice] = (),
    ) -> "Patches":
        """Locates the patches in an input of shape `x`, which must not be empty.

        `block` picks a part of the batch and of the window's places. By default it is all of them.
        """
        space = x[1:-1]
        batch, *places = (
            range(count)[block[axis] if block else slice(None)]
            for axis, count in enumerate((x[0], *window.counts(space, sizes)))
        )
        pads = window.pads(space, sizes)
        axes = zip(places, sizes, window.strides, window.dilations, pads, strict=True)
        reach = [batch] + [
            range(at[0] * step - before, at[-1] * step + (size - 1) * gap + 1 - before)
            for at, size, step, gap, (before, _) in axes
        ]
        inside = [range(max(r.start, 0), min(r.stop, n)) for r, n in zip(reach, x, strict=False)]
        padded = None if inside == reach else (*map(len, reach), x[-1])
        held = padded or x
        *steps, channel = (itemsize * math.prod(held[axis + 1 :]) for axis in range(len(held)))
        moves = zip(steps[1:] * 2, window.strides + window.dilations, strict=True)
        starts = [part.start - whole.start for part, whole in zip(inside, reach, strict=True)]
        return Patches(
            (len(batch), *map(len, places), *sizes, x[-1]),
            (steps[0], *map(math.prod, moves), channel),
            0 if padded else sum(r.start * step for r, step in zip(reach, steps, strict=True)),
            padded,
            tuple(slice(r.start, r.start + len(r)) for r in inside),
            tuple(slice(start, start + len(r)) for start, r in zip(starts, inside, strict=True)),
        )

    def view(self, x: Array, fill: Any = 0) -> Array:
        """Returns the patches of a contiguous input, with `fill` in the padding."""
        if self.padded:
            copy = np.full(self.padded, fill, x.dtype) if fill else np.zeros(self.padded, x.dtype)
            copy[self.target] = x[self.source]
            x = copy
        return np.ndarray(self.shape, x.dtype, x, self.offset, self.strides)
