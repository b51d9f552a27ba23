"""Turns picture files into arrays of a given shape, dtype and pixel range."""

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tfnb.core import images, limits
from tfnb.core.dtypes import Array, DType
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError
from tfnb.io.source import Source

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".bmp")
# Where an input leaves its size open, a photo is shrunk until neither side is longer than this.
LONGEST_SIDE = 512
# Pillow's name for each number of channels.
MODES = {1: "L", 3: "RGB", 4: "RGBA"}
# What puts a picture upright, by its EXIF orientation.
_TURNS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}


class Layout(NamedTuple):
    """How an input holds a picture. A size that is None is open.

    Attributes:
        axes: A letter for each axis: `N` for the batch, `H`, `W` and `C`, or `F` for all the pixels
            in one row. A file's bytes have `N` or no axis.
    """

    axes: str
    batch: int | None = None
    height: int | None = None
    width: int | None = None
    channels: int | None = None

    @staticmethod
    def of(shape: Shape) -> "Layout | None":
        """Returns the layout that a shape suggests, or None if it cannot hold a picture.

        >>> Layout.of(Shape((1, 3, 224, 224))).axes, Layout.of(Shape((None, 784)))[2:]
        ('NCHW', (28, 28, 1))
        """
        match shape.dims:
            case None:
                return Layout("NHWC")
            case (n, h, w, c) if c in MODES or (c is None and h not in (1, 3)):
                return Layout("NHWC", n, h, w, c)
            case (n, c, h, w) if c in MODES or c is None:
                return Layout("NCHW", n, h, w, c)
            case (h, w, c) if (c in MODES and h != 1) or h is w is c is None:
                return Layout("HWC", None, h, w, c)
            case (3, h, w):
                return Layout("CHW", None, h, w, 3)
            case (n, h, w):
                return Layout("NHW", n, h, w, 1)
            case (n, int(size)) if flat := _square(size):
                return Layout("NF", n, *flat) if n != size else Layout("HW", None, n, size, 1)
            case (int(h), int(w)) if min(h, w) > 4:
                return Layout("HW", None, h, w, 1)
            case (int(size),) if flat := _square(size):
                return Layout("F", None, *flat)
        return None


def _square(size: int) -> tuple[int, int, int] | None:
    """Returns the sides and the channels of a square picture of so many values, if there is one."""
    for channels in (1, 3):
        side = math.isqrt(size // channels)
        if side > 4 and side * side * channels == size:
            return side, side, channels
    return None


class Fitted(NamedTuple):
    """A picture as an array with a batch of one, and the height and width that it had upright."""

    array: Array
    size: tuple[int, int]


def is_named_as_picture(path: object) -> bool:
    """Returns whether something is a path that ends as a picture file's does."""
    return isinstance(path, str | os.PathLike) and Path(path).suffix.lower() in SUFFIXES


def in_folder(folder: Path) -> tuple[list[Path], list[Path]]:
    """Returns the pictures at or below a folder in order of name, and its other files.

    Hidden files and folders, such as `.ipynb_checkpoints`, are in neither list.
    """
    found = (path for path in sorted(folder.rglob("*")) if path.is_file())
    seen = [p for p in found if not any(n.startswith(".") for n in p.relative_to(folder).parts)]
    pictures = list(filter(is_named_as_picture, seen))
    return pictures, [path for path in seen if not is_named_as_picture(path)]


def fit(source: Source, layout: Layout, dtype: DType, pixel_range: tuple[float, float]) -> Fitted:
    """Returns a picture turned upright and resized, with black and white at the range's ends."""
    from PIL import Image

    with images.opened(source.whole(), source.label) as stored:
        upright, channels = _upright(stored), layout.channels or 3
        size = _fitted_size(layout, upright.height, upright.width)
        subject = f"{source.label}, once resized"
        images.check_pixels(*size, 1, subject)
        # The values are scaled as float64.
        limits.TENSOR_BYTES.check(math.prod(size) * channels * 8, f"{subject},")
        resized = _in_mode(upright, channels).resize(size[::-1], Image.Resampling.BILINEAR)
    levels = np.asarray(resized, np.float64).reshape(*size, -1)
    if levels.shape[2] < channels:  # Sixteen bits of grey, which no mode in colour can hold.
        levels = np.dstack([levels] * 3 + [np.full_like(levels, 255)])[..., :channels]
    low, high = pixel_range
    pixels = _cast(low + levels * (high - low) / 255, dtype, pixel_range)
    match layout.axes.removeprefix("N"):
        case "CHW":
            pixels = pixels.transpose(2, 0, 1)
        case "HW":
            pixels = pixels[..., 0]
        case "F":
            pixels = pixels.ravel()
    batched = pixels[np.newaxis] if layout.axes.startswith("N") else pixels
    return Fitted(np.ascontiguousarray(batched), (upright.height, upright.width))


def _upright(picture: "Image") -> "Image":
    """Returns a picture turned as its EXIF data say.

    Pillow's own function also writes those data anew, which fails if any other tag is malformed.
    """
    from PIL import ExifTags, Image

    turn = _TURNS.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
    return picture.transpose(Image.Transpose[turn]) if turn else picture


def _fitted_size(layout: Layout, height: int, width: int) -> tuple[int, int]:
    """Returns the height and width to resize to. An open side keeps the picture's proportions."""
    if layout.height:
        scale = layout.height / height
    elif layout.width:
        scale = layout.width / width
    else:
        scale = min(LONGEST_SIDE / max(height, width), 1)
    return (
        layout.height or max(round(height * scale), 1),
        layout.width or max(round(width * scale), 1),
    )


def _in_mode(picture: "Image", channels: int) -> "Image":
    """Returns a picture with so many channels, on a scale of 255. Clear parts become white."""
    from PIL import Image

    if picture.mode.startswith("I"):
        return Image.fromarray(np.asarray(picture, np.float32) / 257)
    if picture.has_transparency_data and channels < 4:
        paper = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(paper, picture.convert("RGBA"))
    return picture.convert(MODES[channels])


def _cast(values: Array, dtype: DType, pixel_range: tuple[float, float]) -> Array:
    """Returns pixels in a dtype, or raises if that cannot hold their range."""
    if np.issubdtype(dtype.numpy, np.integer):
        held = np.iinfo(dtype.numpy)
        if min(pixel_range) < held.min or max(pixel_range) > held.max:
            low, high = pixel_range
            raise TfnbError(f"{dtype} cannot hold pixels from {low:g} to {high:g}")
        values = values.round()
    return values.astype(dtype.numpy)
