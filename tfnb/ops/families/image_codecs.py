"""Image codecs.

A file's content decides how it is decoded, so most of the ops take the others' formats too.
"""

from typing import Any

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.errors import one_of
from tfnb.ops.dims import Dim, Dims, OpError, require
from tfnb.ops.registry import op, shape_only
from tfnb.ops.support import bmp, gif, jpeg, png
from tfnb.ops.support.arrays import vector_as_dims_of_rank
from tfnb.ops.tensor_info import TensorInfo

_SIGNATURES = {"JPEG": b"\xff\xd8\xff", "PNG": b"\x89PNG\r\n\x1a\n", "GIF": b"GIF8", "BMP": b"BM"}
_INTERCHANGEABLE = ("JPEG", "PNG", "GIF")
_BYTES, _JPEG_DEFAULTS = DType("uint8"), jpeg.Options()


def _format(content: bytes, accepted: tuple[str, ...]) -> str:
    """Returns the name of a file's format, which must be one of those `accepted`."""
    require(content, "the picture is empty")
    names = one_of(accepted)
    for name, signature in _SIGNATURES.items():
        if content.startswith(signature):
            require(name in accepted, f"the picture is a {name} file, and this op takes {names}")
            return name
    require(content[8:12] != b"WEBP", f"tfnb does not decode WebP; convert the picture to {names}")
    raise OpError(f"the picture is not a {names} file: it starts with {content[:16]!r}")


def _decode(
    contents: Array,
    accepted: tuple[str, ...],
    channels: int,
    dtype: DType = _BYTES,
    options: jpeg.Options = _JPEG_DEFAULTS,
    only_first: bool = False,
) -> Any:
    """Decodes a file of any format. Only a GIF has an axis for its frames."""
    require(channels in (0, 1, 3, 4), f"channels must be 0, 1, 3 or 4, not {channels}")
    require(dtype in ("uint8", "uint16", "float32"), f"a picture cannot be decoded to {dtype}")
    content = contents.item()
    kind = _format(content, accepted)
    if kind == "PNG":
        pixels = png.decode(content, channels, wants_16_bits=dtype != "uint8")
    elif kind == "JPEG":
        pixels = jpeg.decode(content, channels, options)
    elif kind == "BMP":
        pixels = bmp.decode(content, channels)
    else:
        require(channels in (0, 3), f"a GIF file is decoded to 3 channels, not {channels}")
        pixels = gif.decode(content, only_first)
    if dtype == "float32":
        return pixels.astype(np.float32) * np.float32(1 / np.iinfo(pixels.dtype).max)
    return pixels if pixels.dtype == dtype.numpy else pixels.astype(np.uint16) << 8


def _still(pixels: Array) -> Any:
    """Drops the axis of frames, of which there must be one."""
    if pixels.ndim == 3:
        return pixels
    require(len(pixels) == 1, f"the GIF has {len(pixels)} frames; use DecodeGif or DecodeImage")
    return pixels[0]


def _still_dims(contents: TensorInfo, *, channels: int = 0) -> Dims:
    return (None, None, _channel_count(contents, channels))


def _channel_count(contents: TensorInfo, channels: int) -> Dim:
    """Returns the number of channels, or None for 0, which means as many as the file has."""
    contents.with_rank(0, "the file's contents")
    require(channels >= 0, "the number of channels cannot be negative")
    return channels or None


@op("DecodePng", shape=_still_dims, evaluated=False)
def decode_png(contents: Array, *, channels: int, dtype: DType) -> Any:
    return _still(_decode(contents, _INTERCHANGEABLE, channels, dtype))


@op("DecodeBmp", shape=_still_dims, evaluated=False)
def decode_bmp(contents: Array, *, channels: int) -> Any:
    return _decode(contents, ("BMP",), channels)


def _jpeg_dims(contents: TensorInfo, window: TensorInfo | None = None, *, channels: int) -> Dims:
    size = (None, None) if window is None else vector_as_dims_of_rank(window, 4)[2:]
    return (*size, _channel_count(contents, channels))


@op("DecodeJpeg", "DecodeAndCropJpeg", shape=_jpeg_dims, evaluated=False)
def decode_jpeg(
    contents: Array,
    window: Array | None = None,
    *,
    channels: int,
    ratio: int,
    fancy_upscaling: bool,
    try_recover_truncated: bool,
    dct_method: str,
) -> Any:
    require(ratio in (1, 2, 4, 8), f"ratio must be 1, 2, 4 or 8, not {ratio}")
    require(
        dct_method in ("", "INTEGER_FAST", "INTEGER_ACCURATE"),
        f"dct_method must be INTEGER_FAST or INTEGER_ACCURATE, not {dct_method!r}",
    )
    crop = None if window is None else window.tolist()
    options = jpeg.Options(ratio, fancy_upscaling, try_recover_truncated, dct_method, crop)
    accepted = _INTERCHANGEABLE if window is None else ("JPEG",)
    return _still(_decode(contents, accepted, channels, options=options))


@shape_only("DecodeWebP")
def animation_dims(contents: TensorInfo, *, channels: int = 3) -> Dims:
    return (None, None, None, _channel_count(contents, channels))


@op("DecodeGif", shape=animation_dims, evaluated=False)
def decode_gif(contents: Array) -> Any:
    pixels = _decode(contents, _INTERCHANGEABLE, 3)
    return pixels if pixels.ndim == 4 else pixels[None]


def _image_dims(contents: TensorInfo, *, channels: int, expand_animations: bool) -> Dims | None:
    dims = _still_dims(contents, channels=channels)
    return None if expand_animations else dims


@op("DecodeImage", shape=_image_dims, evaluated=False)
def decode_image(contents: Array, *, channels: int, dtype: DType, expand_animations: bool) -> Any:
    pixels = _decode(contents, (*_SIGNATURES,), channels, dtype, only_first=not expand_animations)
    return pixels if expand_animations else _still(pixels)


def _jpeg_shape_dims(contents: TensorInfo) -> Dims:
    contents.with_rank(0, "the file's contents")
    return (3,)


@op("ExtractJpegShape", shape=_jpeg_shape_dims, evaluated=False)
def extract_jpeg_shape(contents: Array) -> Array:
    _format(contents.item(), ("JPEG",))
    header = jpeg.read_header(contents.item())
    return np.array([header.height, header.width, len(header.sampling)])


@shape_only("EncodeJpeg", "EncodeJpegVariableQuality")
def encode_jpeg(image: TensorInfo, *quality: TensorInfo) -> Dims:
    image.with_rank(3, "the image")
    return ()


@shape_only("EncodePng")
def encode_png(images: TensorInfo) -> Dims | None:
    if images.dims is None:
        return None
    require(len(images.dims) >= 3, "an image needs a height, a width and channels")
    return images.dims[:-3]
