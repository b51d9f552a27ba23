"""Infers the tensors at a region's ends, and records the outputs' shapes on the custom op."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

from tfnb.analysis import followed_dims
from tfnb.analysis.followed_dims import Link
from tfnb.analysis.inference import Inference
from tfnb.core import names, ports
from tfnb.core.dtypes import DType
from tfnb.core.shape import Shape
from tfnb.core.signature_def import TensorSpec
from tfnb.ops.dims import Dims
from tfnb.ops.tensor_info import TensorInfo
from tfnb.rewrite.fusion.levels import Level
from tfnb.rewrite.fusion.part import Part

# The sizes that are tried for an open batch, and those from which other open axes are counted.
# They are small and large, odd and even, so that cropping or rounding is not taken for a multiple.
_TRIALS = ((1, 101), (6, 1000), (10_007, 20_011))


class Tensors:
    """What is known of one level's tensors."""

    def __init__(self, level: Level, inference: Inference) -> None:
        self._graph = level.graph
        self.inferred = inference.of(level.function.name if level.function else None)

    def spec(self, tensor: str) -> TensorSpec:
        """Returns a tensor's dtype and shape."""
        info = self.inferred[tensor]
        dtype = info.dtype or self._read_as.get(names.plain(tensor))
        return TensorSpec(tensor, dtype, Shape(info.dims))

    @cached_property
    def _read_as(self) -> dict[str, DType]:
        """The dtypes that nodes take, which may show what an unknown op gives."""
        return {
            names.plain(source): port.dtype
            for node in self._graph
            for source, port in zip(
                node.inputs, ports.input_ports(self._graph, node) or (), strict=False
            )
            if port.dtype
        }


class ShapeRecorder:
    """Makes the attributes that keep shapes known after each copy of one part."""

    def __init__(self, part: Part) -> None:
        self._part = part
        self._tried: dict[Hashable, list[list[Dims | None]]] = {}

    def attrs(self, inputs: Sequence[TensorInfo], outputs: Sequence[TensorSpec]) -> dict[str, Any]:
        """Returns the attributes for a copy with those inputs and outputs."""
        attrs: dict[str, Any] = {"_output_shapes": tuple(spec.shape for spec in outputs)}
        links = [
            link
            for at, spec in enumerate(outputs)
            for axis in _open_axes(spec.shape.dims)
            for link in self._links(inputs, at, axis)
        ]
        return attrs | ({followed_dims.ATTR: followed_dims.encoded(links)} if links else {})

    def _links(self, inputs: Sequence[TensorInfo], output: int, axis: int) -> list[Link]:
        """Returns the open axes of the inputs of which an output's axis is one multiple."""
        shapes = (trial[output] or () for trial in self._trials(inputs))
        sizes = [dims[axis] if axis < len(dims) else None for dims in shapes]
        links = []
        for at, info in enumerate(inputs):
            for source in _open_axes(info.dims):
                tried = [_size(trial, source) for trial in _TRIALS]
                factor = (sizes[0] or 0) // tried[0]
                if factor and sizes == [factor * size for size in tried]:
                    links.append(Link(output, axis, at, source, factor))
        return links

    def _trials(self, inputs: Sequence[TensorInfo]) -> list[list[Dims | None]]:
        """Returns the outputs' dimensions for each trial size of the inputs' open axes."""
        # Weights have no bearing on shapes, and would make every copy's key another.
        infos = [
            TensorInfo(info.dims) if info.dims and info.dtype and info.dtype.is_floating else info
            for info in inputs
        ]
        key = tuple(info.key for info in infos)
        if key not in self._tried:
            self._tried[key] = []
            for trial in _TRIALS:
                sized = (_with_sizes(info, trial) for info in infos)
                given = {(n, 0): info for n, info in zip(self._part.inputs, sized, strict=True)}
                inferred = Inference(self._part.graph, given).top
                self._tried[key].append([inferred[tensor].dims for tensor in self._part.outputs])
        return self._tried[key]


def _open_axes(dims: Dims | None) -> list[int]:
    return [axis for axis, dim in enumerate(dims or ()) if dim is None]


def _size(trial: tuple[int, int], axis: int) -> int:
    return trial[1] + axis if axis else trial[0]


def _with_sizes(info: TensorInfo, trial: tuple[int, int]) -> TensorInfo:
    if not _open_axes(info.dims):
        return info
    dims = enumerate(info.dims or ())
    return TensorInfo(tuple(_size(trial, axis) if dim is None else dim for axis, dim in dims))
