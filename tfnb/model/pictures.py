"""`read_image`, which fits a picture to one of a model's inputs."""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from tfnb import spelling
from tfnb.core import images as codecs
from tfnb.core import names
from tfnb.core.dtypes import Array, DType
from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import TfnbError, counted, listing, type_of, warn
from tfnb.io import images
from tfnb.io.images import Layout
from tfnb.io.source import Source
from tfnb.model import boundary, pixel_range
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
            graph = usual_model(model_for(graph, name, signature=signature))
            self.name, spec = _named(graph, name) if name else _only_candidate(graph, fed)
        if not _can_hold_picture(spec):
            raise TfnbError(f"{self.name!r} is {spec.description}, which cannot hold a picture")
        assert spec.dtype
        self._dtype, self._shape = spec.dtype, spec.shape
        self._layout = _sized(Layout.of(spec.shape) or Layout(""), fitting.size, self.name)
        self._is_range_given = fitting.pixel_range is not None
        if fitting.pixel_range is None:
            self._range = pixel_range.guess(graph or Graph(), spec.name, spec.dtype)
        else:
            self._range = pixel_range.PixelRange(_pair(fitting.pixel_range, "pixel_range"), "")

    def read(self, source: Source) -> Array:
        """Returns one picture, repeated if the input has a fixed batch."""
        array, (height, width) = self._fit(source)
        if (self._layout.batch or 1) > 1:
            array = array.repeat(self._layout.batch or 1, axis=0)
        self._tell(f"{source.label}, {height:,} high and {width:,} wide, is", array.shape)
        return array

    def read_folder(self, folder: Path) -> list[dict[str, Array]]:
        """Returns a folder's pictures as samples: in one batch if they can be, and else apart."""
        files, others = images.in_folder(folder)
        if not files:
            raise TfnbError(f"{folder} has no files that end in {', '.join(images.SUFFIXES)}")
        if others:
            warn(f"not used, as they are no pictures: {listing([file.name for file in others])}")
        arrays = [self._fit(Source.open(file)).array for file in files]
        shapes = {array.shape for array in arrays}
        shape = arrays[0].shape if len(shapes) == 1 else None
        self._tell(f"each of the {counted(len(files), 'picture')} in {folder} is", shape)
        has_batch = self._layout.axes.startswith("N") or (self._dtype == "string" and shape)
        return [
            {self.name: a} for a in ([np.concatenate(arrays)] if shape and has_batch else arrays)
        ]

    def _fit(self, source: Source) -> images.Fitted:
        if self._dtype != "string":
            return images.fit(source, self._layout, self._dtype, self._range.ends)
        content = source.whole()
        with codecs.opened(content, source.label) as picture:
            size = picture.height, picture.width
        dims = [dim or 1 for dim in self._shape.dims or ()]
        return images.Fitted(np.array([content] * math.prod(dims), object).reshape(dims), size)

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


def _named(graph: Graph, name: str) -> tuple[str, TensorSpec]:
    """Returns a name as it was given, with what the graph states of its tensor."""
    node, port = names.split(Resolver(graph).input(name))
    return name, boundary.spec_of(graph, graph[node], port)


def _only_candidate(graph: Graph, fed: Collection[str]) -> tuple[str, TensorSpec]:
    """Returns the input that a picture without a name is for, or raises if that is unclear."""
    signature = Resolver(graph).signature
    listed = list(signature.inputs) if signature else [s.name for s in boundary.inputs(graph)]
    inputs = [_named(graph, name) for name in listed if name not in fed]
    found = [pair for pair in inputs if _can_hold_picture(pair[1])]
    for rank in (4, 3, 2):  # A state or a mask may have a picture's shape too, but of a lower rank.
        if best := [pair for pair in found if len(pair[1].shape.dims or ()) == rank]:
            found = best
            break
    if len(found) != 1 and len(inputs) != 1:
        some = listing([name for name, _ in found or inputs]) or "no inputs"
        raise TfnbError(f"name the input that the picture is for; the model has {some}")
    return (found or inputs)[0]


def _can_hold_picture(spec: TensorSpec) -> bool:
    if spec.dtype == "string":
        return len(spec.shape.dims or ()) <= 2
    dtype = spec.dtype
    is_real = dtype and dtype.is_numeric and not dtype.is_complex and dtype != "bool"
    return bool(is_real and Layout.of(spec.shape))


def _sized(layout: Layout, size: Sequence[int] | None, name: str) -> Layout:
    """Returns a layout with the size that the user gave, or raises if it has another."""
    if size is None:
        return layout
    height, width = (int(side) for side in _pair(size, "size"))
    if min(height, width) < 1:
        raise TfnbError(f"a picture cannot be {height}×{width}")
    codecs.check_pixels(height, width, 1, "a picture")
    if not Shape(layout[2:4]).admits((height, width)):
        raise TfnbError(f"{name!r} takes pictures of {Shape(layout[2:4])}, not {height}×{width}")
    return layout._replace(height=height, width=width)


def _pair(given: Sequence[float], what: str) -> tuple[float, float]:
    """Returns two finite numbers, or raises."""
    try:
        first, second = np.asarray_chkfinite(given, np.float64).tolist()
        return float(first), float(second)
    except (TypeError, ValueError):
        raise TfnbError(f"{spelling.parameter(what)} takes two numbers, not {given!r}") from None
