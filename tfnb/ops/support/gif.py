"""Decodes GIF files as TensorFlow does, which is not as a browser or Pillow shows them.

The canvas is as wide and as tall as the largest frames, whatever the file states. It starts black,
and each frame is drawn over the last: disposal methods are ignored. Pillow only expands the frames,
since its reader also gets the later frames of some grey animations wrong.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tfnb.core import images
from tfnb.core.dtypes import Array
from tfnb.ops.dims import OpError, require

_EXTENSION, _IMAGE, _GRAPHIC_CONTROL = b"!", b",", b"!\xf9"
_HAS_PALETTE, _IS_INTERLACED = 0x80, 0x40


class _Frame(NamedTuple):
    """Holds one frame as stored.

    `transparent` is an index, or -1. `data` is the code size, and then the compressed blocks.
    """

    left: int
    top: int
    width: int
    height: int
    is_interlaced: bool
    palette: bytes
    transparent: int
    data: bytes


def decode(content: bytes, only_first: bool) -> Array:
    """Returns the frames, rows, columns and three channels.

    A file that is cut short gives the frames that are whole.
    """
    frames = list(_frames(content))
    require(frames, "the GIF file has no whole frame")
    height, width = max(frame.height for frame in frames), max(frame.width for frame in frames)
    frames = frames[:1] if only_first else frames
    images.check_pixels(height, width, len(frames), "the picture")
    result = np.zeros((len(frames), height, width, 3), np.uint8)
    for at, frame in enumerate(frames):
        if at:
            result[at] = result[at - 1]
        _draw(frame, result[at])
    return result


def _frames(content: bytes) -> Iterator[_Frame]:
    """Yields the frames up to the file's end, or to the first thing that is not a whole block."""
    shared = _palette(content, 13, int.from_bytes(content[10:11], "little"))
    at, control = 13 + len(shared), b""
    while at + 10 < len(content):
        if content.startswith(_EXTENSION, at):
            if content.startswith(_GRAPHIC_CONTROL, at):
                control = control or content[at + 3 : at + 7]
            at = _end_of_blocks(content, at + 2)
        elif content.startswith(_IMAGE, at):
            left, top, width, height, flags = struct.unpack_from("<4HB", content, at + 1)
            own = _palette(content, at + 10, flags)
            start = at + 10 + len(own)
            at = _end_of_blocks(content, start + 1)
            if at > len(content) or not width * height:
                return
            transparent = control[3] if control and control[0] & 1 else -1
            is_interlaced, data = bool(flags & _IS_INTERLACED), content[start:at]
            yield _Frame(left, top, width, height, is_interlaced, own or shared, transparent, data)
            control = b""
        else:
            return


def _palette(content: bytes, at: int, flags: int) -> bytes:
    return content[at : at + (6 << (flags & 7))] if flags & _HAS_PALETTE else b""


def _end_of_blocks(content: bytes, at: int) -> int:
    """Skips blocks that each start with their length, and the empty one that ends them."""
    while at < len(content) and content[at]:
        at += 1 + content[at]
    return at + 1


def _draw(frame: _Frame, canvas: Array) -> None:
    """Paints the frame's pixels that are on the canvas and not transparent."""
    from PIL import Image

    require(frame.palette, "a frame of the GIF file has no palette")
    size, bits = (frame.width, frame.height), frame.data[0]
    try:
        image = Image.frombytes("P", size, frame.data[1:], "gif", bits, frame.is_interlaced, -1)
    except ValueError as error:
        raise OpError(f"the GIF file is damaged: {error}") from None
    area = canvas[frame.top : frame.top + frame.height, frame.left : frame.left + frame.width]
    indices = np.asarray(image)[: area.shape[0], : area.shape[1]]
    shown = indices != frame.transparent
    colors = np.frombuffer(frame.palette, np.uint8).reshape(-1, 3)
    require(
        indices.max(initial=0, where=shown) < len(colors),
        "the GIF file is damaged: a colour is beyond its palette",
    )
    np.copyto(area, colors.take(indices, 0, mode="clip"), where=shown[..., None])
