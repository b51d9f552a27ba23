"""Decodes JPEG files to the values that libjpeg-turbo gives TensorFlow.

TensorFlow's default is the fast inverse DCT with smooth enlargement of the colour planes. Pillow's
is the accurate DCT, which is up to 20 levels away on photos of high quality. It offers the fast one
only with blocky enlargement, so the planes are then smoothed and converted here.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tfnb.core import images
from tfnb.core.dtypes import Array
from tfnb.ops.dims import OpError, require

_END = b"\xff\xd9"
_MODES = {1: "L", 3: "RGB", 4: "CMYK"}
# What the blue and the red chroma add to red, green and blue by JFIF's formulas, in units of 2^-16.
_CHROMA_WEIGHTS = ((0, 91881), (-22554, -46802), (116130, 0))


class Options(NamedTuple):
    """Holds the attributes of DecodeJpeg, with the defaults that the other ops use.

    `window` is the top, left, height and width of a part of the reduced picture.
    """

    ratio: int = 1
    fancy_upscaling: bool = True
    try_recover_truncated: bool = False
    dct_method: str = ""
    window: Sequence[int] | None = None


class Header(NamedTuple):
    """Describes a JPEG file.

    Attributes:
        sampling: How many blocks of each plane, across and down, are stored together.
        is_ycc: The first three planes are luma and chroma.
        is_adobe: It has Adobe's marker, with which four planes are stored inverted.
    """

    height: int
    width: int
    sampling: list[tuple[int, int]]
    is_ycc: bool
    is_adobe: bool


def read_header(content: bytes) -> Header:
    """Reads what a file says before its pixels."""
    image: Any
    with images.opened(content, "the picture", ["JPEG"]) as image:
        names = bytes(plane[0] for plane in image.layer)
        transform = image.info.get("adobe_transform")
        if len(names) == 3 and "jfif" in image.info:
            is_ycc = True
        elif transform is not None:
            is_ycc = transform != 0
        else:
            is_ycc = len(names) == 3 and names != b"RGB"
        sampling = [plane[1:3] for plane in image.layer]
        # Pillow lists the planes of every frame header, where libjpeg refuses a second one.
        require(len(sampling) == image.layers, "the JPEG file is damaged: its headers disagree")
        return Header(image.height, image.width, sampling, is_ycc, "adobe" in image.info)


def decode(content: bytes, channels: int, options: Options) -> Array:
    """Returns a picture's rows, columns and channels. With `channels` 0, the file decides."""
    header = read_header(content)
    count = len(header.sampling)
    require(channels != 4, "a JPEG file cannot be decoded to 4 channels")
    require((count, channels) != (4, 1), "a CMYK JPEG file cannot be decoded to 1 channel")
    size = -(-header.width // options.ratio), -(-header.height // options.ratio)
    top, left, height, width = options.window or (0, 0, size[1], size[0])
    require(
        0 <= top < top + height <= size[1] and 0 <= left < left + width <= size[0],
        f"the crop window is empty, or not inside the {size[1]} rows and {size[0]} columns",
    )
    if options.try_recover_truncated:
        content += _END
    # Pillow does not miss the end marker once it has every row.
    require(_END in content[content.rfind(b"\xff\xda") :], "the JPEG file is cut short")

    mode = "L" if channels == 1 else _MODES[count]
    factors = [(1, 1)] if mode == "L" else _enlargements(header, options.ratio)
    is_enlarged, is_fast = set(factors) != {(1, 1)}, options.dct_method != "INTEGER_ACCURATE"
    is_smooth = options.fancy_upscaling and options.ratio < 8
    if is_enlarged and is_smooth and is_fast:
        planes = _decompress(content, mode, size, options.ratio, is_draft=True, stored_as=mode)
        # libjpeg smooths only the columns from the window's first group of blocks to its end.
        start = left - left % (8 // options.ratio * max(header.sampling)[0])
        pixels = _smooth(planes[:, start : left + width], factors, header.is_ycc)
        left -= start
    else:
        is_draft = is_fast or (is_enlarged and not options.fancy_upscaling and options.ratio < 8)
        pixels = _decompress(content, mode, size, options.ratio, is_draft)
    pixels = pixels[top : top + height, left : left + width]

    if count == 4:
        light = (pixels if header.is_adobe else ~pixels).astype(np.uint16)
        return (light[..., :3] * light[..., 3:] // 255).astype(np.uint8)
    return np.broadcast_to(pixels, (height, width, channels or count))


def _decompress(
    content: bytes,
    mode: str,
    size: tuple[int, int],
    ratio: int,
    is_draft: bool,
    stored_as: str = "",
) -> Array:
    """Runs libjpeg. A draft has the fast DCT and blocky enlargement.

    Claiming that the file is `stored_as` the wanted mode turns off the colour conversion.
    """
    from PIL import Image

    try:
        image = Image.frombytes(mode, size, content, "jpeg", mode, stored_as, ratio, is_draft)
    except ValueError as error:
        raise OpError(f"the JPEG file is damaged: {error}") from None
    return np.atleast_3d(np.asarray(image))


def _enlargements(header: Header, ratio: int) -> list[tuple[int, int]]:
    """Returns by how much each plane is enlarged, across and down, after its DCT.

    Where the picture is reduced, libjpeg reduces a coarse plane less in place of enlarging it.
    """
    require(min(map(min, header.sampling)) > 0, "the JPEG file is damaged: a plane has no blocks")
    widest, tallest = map(max, zip(*header.sampling, strict=True))
    factors = []
    for blocks_across, blocks_down in header.sampling:
        across, down, spare = widest // blocks_across, tallest // blocks_down, ratio
        while spare > 1 and across % 2 == down % 2 == 0:
            across, down, spare = across // 2, down // 2, spare // 2
        factors.append((across, down))
    return factors


def _smooth(planes: Array, factors: list[tuple[int, int]], is_ycc: bool) -> Array:
    """Turns blocky planes, as stored, into smooth RGB or CMYK."""
    smooth = [_smooth_plane(planes[..., at], *factor) for at, factor in enumerate(factors)]
    if is_ycc:
        luma, blue, red = smooth[0], *(plane.astype(np.int32) - 128 for plane in smooth[1:3])
        for at, (of_blue, of_red) in enumerate(_CHROMA_WEIGHTS):
            color = luma + ((of_blue * blue + of_red * red + (1 << 15)) >> 16)
            smooth[at] = color.clip(0, 255).astype(np.uint8)
            if len(smooth) == 4:
                smooth[at] = ~smooth[at]
    return np.stack(smooth, -1)


def _smooth_plane(blocky: Array, across: int, down: int) -> Array:
    """Interpolates a plane that was enlarged by repeating. libjpeg does so only for doublings."""
    height, width = blocky.shape
    if max(across, down) != 2 or (across == 2 and width <= 4):
        return blocky
    plane: Array = blocky[::down, ::across].astype(np.uint16)
    if across == down:
        plane = _double_rows(_double_rows(plane, 0, 0).T, 8, 7).T >> 4
    elif down == 2:
        plane = _double_rows(plane, 1, 2) >> 2
    else:
        plane = _double_rows(plane.T, 1, 2).T >> 2
    return plane[:height, :width].astype(np.uint8)


def _double_rows(plane: Array, even_bias: int, odd_bias: int) -> Array:
    """Makes two rows of each: three parts of itself, one of the nearer neighbour, and a bias."""
    padded = np.concatenate([plane[:1], plane, plane[-1:]])
    result = np.empty_like(plane, shape=(2 * len(plane), plane.shape[1]))
    result[0::2] = 3 * plane + padded[:-2] + even_bias
    result[1::2] = 3 * plane + padded[2:] + odd_bias
    return result
