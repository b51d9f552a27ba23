"""`read_image`, which fits a picture to one of a model's inputs."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from tfnb import spelling
from tfnb.core import images as codecs
from tfnb.core import limits, names
from tfnb.core.dtypes import Array, DType
from tfnb.core.graph import Graph
from tfnb.core.lite.quantization import Quantization
from tfnb.core.shape import Shape
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import TfnbError, listing, type_of, warn
from tfnb.io import images
from tfnb.io.images import Layout
from tfnb.io.source import Source
from tfnb.model import boundary, picture_hints
from tfnb.model.choose import model_for, usual_model
from tfnb.model.load import Model, load
from tfnb.model.resolver import Resolver

FilePath: TypeAlias = str | os.PathLike[str]


class Fitting(NamedTuple):
    """What a user has said of how to fit pictures. `read_image` documents both parts."""

    pixel_range: Sequence[float] | None = None
    size: Sequence[int] | None = None


AS_USUAL = Fitting()


def read_image(
    path: FilePath,
    model: Model | None = None,
    input: str | None = None,
    *,
    size: Sequence[int] | None = None,
    pixel_range: Sequence[float] | None = None,
    signature: str | None = None,
) -> Array:
    """Reads a picture as an array that fits a model's input in size, channels and dtype.

    The picture is turned as its EXIF data say, and stretched without cropping. Unless `pixel_range`
    is given, a warning says which range was used. An input that takes a string gets the file's
    bytes.

    Args:
        path: A PNG, JPEG, GIF or BMP file.
        model: Anything that `load` takes. Without it, the array is 1×height×width×3, in float32.
        input: Which of its inputs. By default, the only one that can hold a picture.
        size: The height and width, where the input leaves them open. By default they are the
            picture's, shrunk until neither is over 512.
        pixel_range: The values of black and white, such as `(-1, 1)`. By default it is 0 to 255
            for integers and for a model that scales such values itself, and else 0 to 1.
        signature: Which of a SavedModel's.

    Returns:
        The array to feed.

    Raises:
        TfnbError: The file is no picture, is damaged or is over the limit on pixels, or the input
            cannot hold a picture.

    Example:
        >>> import PIL.Image, tfnb
        >>> PIL.Image.new("RGB", (640, 480), "white").save("white.png")
        >>> image = tfnb.read_image("white.png", "digits", pixel_range=(0, 1))
        >>> image.shape, float(image.max())
        ((1, 8, 8, 1), 1.0)
    """
    if model is None and input is not None:
        raise TfnbError(f"{input!r} names an input, so give its model too")
    graph = None if model is None else load(model)
    target = PictureInput(graph, input, signature, Fitting(pixel_range, size))
    return target.read(open_file(path))


def open_file(path: FilePath) -> Source:
    """Opens a file that a user has named."""
    if not isinstance(path, str | os.PathLike):
        raise TfnbError(f"a picture is the path of its file, not {type_of(path)}")
    return Source.open(Path(os.path.expanduser(path)))


class PictureInput:
    """An input of a model that is to be fed pictures.

    Attributes:
        name: What to feed it by: the signature's key, or else the tensor's name.
    """

    def __init__(
        self,
        graph: Graph | None,
        name: str | None,
        signature: str | None = None,
        fitting: Fitting = AS_USUAL,
        fed: Collection[str] = (),
    ) -> None:
        """Without a name, it is the one input that can hold a picture and is not among `fed`."""
        self.name, spec = "", TensorSpec("", DType("float32"), Shape(None))
        if graph is not None:
            graph = usual_model(model_for(graph, name, signature=signature, takes_lite=True))
            self.name, spec = _named(graph, name) if name else _only_candidate(graph, fed)
        else:
            graph = Graph()
        if (layout := _stated_layout(spec)) is None:
            raise TfnbError(f"{self.name!r} is {spec.description}, which cannot hold a picture")
        assert spec.dtype
        self._dtype, self._shape = spec.dtype, spec.shape
        self._layout = _sized(_with_channels(layout, graph, spec.name), fitting.size, self.name)
        self._is_range_given = fitting.pixel_range is not None
        coded = _coded_range(graph, spec)
        if coded:  # A run turns the floats into codes.
            self._dtype = DType("float32")
        if fitting.pixel_range is None and coded:
            self._range = picture_hints.PixelRange(coded, ", which is what its codes cover")
        elif fitting.pixel_range is None:
            self._range = picture_hints.pixel_range(graph, spec.name, spec.dtype)
        else:
            self._range = picture_hints.PixelRange(_pair(fitting.pixel_range, "pixel_range"), "")

    def read(self, source: Source) -> Array:
        """Returns one picture, repeated if the input has a fixed batch."""
        array, (height, width) = self._fit(source)
        if (batch := self._layout.batch or 1) > 1:
            limits.TENSOR_BYTES.check(array.nbytes * batch, f"a batch of {batch:,} pictures")
            array = array.repeat(batch, axis=0)
        self._tell(f"{source.label}, {height:,} high and {width:,} wide, is", array.shape)
        return array

    def read_samples(self, path: Path) -> list[dict[str, Array]]:
        """Returns a picture, or a folder's, as samples: in one array if they are of one size."""
        files = _pictures_in(path) if path.is_dir() else [path]
        arrays, size = [], 0
        for file in files:
            arrays.append(self._fit(Source.open(file)).array)
            size += arrays[-1].nbytes
            limits.TENSOR_BYTES.check(size, f"reading the pictures in {path}")
        shape = arrays[0].shape if len({array.shape for array in arrays}) == 1 else None
        several = f"each of the {len(files):,} pictures in {path}"
        self._tell(f"{several if len(files) > 1 else files[0]} is", shape)
        if not self._layout.axes.startswith("N"):
            if self._shape.dims is None:
                return [{self.name: array} for array in arrays]
            # Without an axis of their own, the rows of a picture would pass for samples.
            arrays = [array[np.newaxis] for array in arrays]
        return [{self.name: a} for a in (arrays if shape is None else [np.concatenate(arrays)])]

    def _fit(self, source: Source) -> images.Fitted:
        """Returns a picture for this input, with a batch of one."""
        if self._dtype != "string":
            return images.fit(source, self._layout, self._dtype, self._range.ends)
        content = source.whole()
        with codecs.opened(content, source.label) as picture:
            size = picture.height, picture.width
        return images.Fitted(np.array(content, object, ndmin=len(self._shape.dims or ())), size)

    def _tell(self, subject: str, shape: tuple[int, ...] | None) -> None:
        """Says what was made of some pictures, unless the user has chosen the range."""
        if self._is_range_given or self._dtype == "string":
            return
        low, high = self._range.ends
        sized = "in its own size" if shape is None else "×".join(map(str, shape))
        warn(
            f"{subject} read as {self._dtype} {sized}, with pixels from {low} to {high}"
            f"{self._range.reason}; {spelling.parameter('pixel_range', of='read_image')} sets that"
        )


def _coded_range(graph: Graph, spec: TensorSpec) -> tuple[float, float] | None:
    """Returns the real numbers that a quantized input of a `.tflite` file runs from and to."""
    if not (graph.origin.lite and spec.dtype and spec.dtype.is_integer):
        return None
    node, port = names.split(spec.name)
    if not (found := Quantization.of(graph[node], port)):
        return None
    low, high = (float(f"{end:.6g}") for end in found.covered(spec.dtype))
    return low, high


def _named(graph: Graph, name: str) -> tuple[str, TensorSpec]:
    """Returns a name as it was given, with what the graph states of its tensor."""
    node, port = names.split(Resolver(graph).input(name))
    return name, boundary.spec_of(graph, graph[node], port)


def _pictures_in(folder: Path) -> list[Path]:
    """Returns a folder's pictures, and warns of its other files."""
    files, others = images.in_folder(folder)
    if not files:
        raise TfnbError(f"{folder} has no files that end in {', '.join(images.SUFFIXES)}")
    if others:
        warn(f"not used, as they are no pictures: {listing([file.name for file in others])}")
    return files


def _only_candidate(graph: Graph, fed: Collection[str]) -> tuple[str, TensorSpec]:
    """Returns the input that a picture without a name is for, or raises if that is unclear."""
    signature = Resolver(graph).signature
    listed = list(signature.inputs) if signature else [s.name for s in boundary.inputs(graph)]
    taken = {names.plain(str(name)) for name in fed}
    inputs = [_named(graph, name) for name in listed]
    inputs = [pair for pair in inputs if taken.isdisjoint((pair[0], pair[1].name))] or inputs
    found = [pair for pair in inputs if _can_hold_picture(pair[1])]
    for rank in (4, 3, 2):  # A state or a mask may have a picture's shape too, but of a lower rank.
        if best := [pair for pair in found if len(pair[1].shape.dims or ()) == rank]:
            found = best
            break
    if len(found) > 1:
        some = listing([name for name, _ in found])
        raise TfnbError(f"name the input that the picture is for; the model has {some}")
    if not found and len(inputs) != 1:
        some = listing([name for name, _ in inputs]) or "none"
        raise TfnbError(f"no input can hold a picture; the model has {some}")
    return (found or inputs)[0]


def _can_hold_picture(spec: TensorSpec) -> bool:
    return _stated_layout(spec) is not None


def _stated_layout(spec: TensorSpec) -> Layout | None:
    """Returns how a tensor would hold a picture, or None if it cannot. A string holds the file."""
    dtype = spec.dtype
    if dtype == "string":
        match spec.shape.dims:
            case None | ():
                return Layout("")
            case (batch,) | (batch, 1 | None):
                return Layout("N", batch)
        return None
    is_real = dtype and dtype.is_numeric and not dtype.is_complex and dtype != "bool"
    return Layout.of(spec.shape) if is_real else None


def _with_channels(layout: Layout, graph: Graph, tensor: str) -> Layout:
    """Fills in channels that an input leaves open, from the first convolution that it goes to."""
    if layout.channels is not None or not (found := picture_hints.convolution(graph, tensor)):
        return layout
    if found.channels not in images.MODES:
        return layout
    if found.is_channels_first and layout.axes == "NHWC" and layout.height is layout.width is None:
        layout = layout._replace(axes="NCHW")
    return layout._replace(channels=found.channels)


def _sized(layout: Layout, size: Sequence[int] | None, name: str) -> Layout:
    """Returns a layout with the size that the user gave, or raises if it has another."""
    if size is None:
        return layout
    sides = _pair(size, "size")
    if not all(side >= 1 and side.is_integer() for side in sides):
        raise TfnbError(f"a picture cannot be {sides[0]:g}×{sides[1]:g}")
    height, width = map(int, sides)
    codecs.check_pixels(height, width, 1, "a picture")
    if not (stated := Shape((layout.height, layout.width))).admits((height, width)):
        raise TfnbError(f"{name!r} takes pictures of {stated}, not {height}×{width}")
    return layout._replace(height=height, width=width)


def _pair(given: Sequence[float], what: str) -> tuple[float, float]:
    """Returns two finite numbers, or raises."""
    try:
        first, second = np.asarray_chkfinite(given, np.float64).tolist()
        return float(first), float(second)
    except (TypeError, ValueError):
        raise TfnbError(f"{spelling.parameter(what)} takes two numbers, not {given!r}") from None
