"""Decodes PNG files to the values that libpng gives TensorFlow.

Pillow undoes the filters and the interlacing. Its own colour conversions, and its eight-bit view of
16-bit colour, differ from libpng's, so it is asked only for the samples as stored.
"""

import struct
import zlib
from typing import Any

import numpy as np

from tfnb.core import images
from tfnb.core.dtypes import Array
from tfnb.ops.dims import OpError, require

_PALETTE = 3
_CHANNELS_BY_COLOR_TYPE = {0: 1, 2: 3, _PALETTE: 1, 4: 2, 6: 4}
_MODES_BY_BYTES = {1: "P", 2: "LA", 3: "RGB", 4: "RGBA"}
# 0.299, 0.587 and the rest, in units of 2^-15.
_GREY_WEIGHTS = np.array([9797, 19234, 3737], np.uint32)
# A file states its gamma in these units, and libpng ignores one that is this close to 1.
_GAMMA_UNIT, _GAMMA_TOLERANCE = 100_000, 5_000
_SRGB_GAMMA = 45_455
# The CRC-32 of each ICC profile that libpng takes for sRGB: HP's three, and four of the ICC's own.
_SRGB_PROFILES = {
    0x182EA552,
    0xF29E526D,
    0x5D5129CE,
    0x3B8772B9,
    0x427EBB21,
    0x306FD8AE,
    0xBBEF7812,
}
_LONGEST_SRGB_PROFILE = 1 << 16


def decode(content: bytes, channels: int, wants_16_bits: bool) -> Array:
    """Returns a picture's rows, columns and channels. With `channels` 0, the file decides."""
    chunks = _chunks(content)
    with images.opened(content, "the picture", ["PNG"]):
        samples = _samples(chunks)
    depth, color_type = chunks[b"IHDR"][8:10]
    if color_type != _PALETTE:
        colors, alpha = _split_alpha(samples, depth, chunks.get(b"tRNS", b""))
        channels = channels or samples.shape[-1]
    else:
        colors, alpha = _look_up(samples[..., 0], chunks)
        channels = channels or (3 if alpha is None else 4)

    if channels >= 3:
        colors = np.broadcast_to(colors, (*colors.shape[:2], 3))
    elif colors.shape[-1] == 3:
        colors = _to_grey(colors, chunks, wants_16_bits)[..., None]
    if channels in (2, 4):
        # TensorFlow takes "opaque" from the file's depth, even where the colours were widened.
        opaque = np.full(colors.shape[:2], 2**depth - 1, colors.dtype)
        colors = np.dstack([colors, opaque if alpha is None else alpha])

    if depth == 16:
        return colors if wants_16_bits else (colors >> 8).astype(np.uint8)
    return colors.astype(np.uint16) * np.uint16(257) if wants_16_bits else colors


def _chunks(content: bytes) -> dict[bytes, bytes]:
    """Returns the first chunk of each kind before the pixels, and all of those as one chunk."""
    found: dict[bytes, bytes] = {}
    pixels: list[bytes] = []
    at, kind = 8, b""
    while kind != b"IEND":
        end = at + 8 + int.from_bytes(content[at : at + 4], "big")
        require(end + 4 <= len(content), "the PNG file is cut short")
        kind, data = content[at + 4 : at + 8], content[at + 8 : end]
        if zlib.crc32(data, zlib.crc32(kind)) != int.from_bytes(content[end : end + 4], "big"):
            require(kind[:1].islower(), "the PNG file is damaged: a checksum is wrong")
        elif kind == b"IDAT":
            pixels.append(data)
        elif kind == b"IHDR" and kind in found:  # Pillow would check one, and this use the other.
            raise OpError("the PNG file is damaged: it has two headers")
        elif not pixels:
            found.setdefault(kind, data)
        at = end + 4
    require(b"IHDR" in found, "the PNG file is damaged: it has no header before its pixels")
    return found | {b"IDAT": b"".join(pixels)}


def _samples(chunks: dict[bytes, bytes]) -> Array:
    """Returns the stored numbers, unscaled, with a last axis for the file's channels."""
    from PIL import Image

    width, height, depth, color_type, interlace = struct.unpack_from(">IIBB2xB", chunks[b"IHDR"])
    count = _CHANNELS_BY_COLOR_TYPE[color_type]
    size = -(-count * depth // 8)

    def unfiltered(mode: str, raw_mode: str) -> Array:
        image = Image.frombytes(mode, (width, height), stream, "zip", raw_mode, interlace)
        return np.atleast_3d(np.asarray(image))

    try:
        # Pillow leaves the last rows black if the stream ends early, so it gets one with no end.
        rows = zlib.decompressobj().decompress(chunks[b"IDAT"], height * (width * size + 7))
        packer = zlib.compressobj(0)
        stream = packer.compress(rows) + packer.flush(zlib.Z_SYNC_FLUSH)
        if size <= 4:
            mode = _MODES_BY_BYTES[size]
            stored = unfiltered(mode, mode if depth >= 8 else f"P;{depth}")
        else:
            # Each of these raw modes keeps one byte of every 16-bit sample.
            mode = _MODES_BY_BYTES[count]
            halves = [unfiltered(mode, f"{mode};16{order}") for order in "BL"]
            stored = np.stack(halves, -1).reshape(height, width, size)
    except (zlib.error, ValueError) as error:
        raise OpError(f"the PNG file is damaged: {error}") from None
    return stored.view(">u2").astype(np.uint16) if depth == 16 else stored


def _split_alpha(samples: Array, depth: int, transparent: bytes) -> tuple[Array, Array | None]:
    """Returns the colours in at least eight bits, and the alpha if the file has any.

    `transparent` may name one colour, with two bytes for each channel.
    """
    count, peak = samples.shape[-1], int(np.iinfo(samples.dtype).max)
    if count in (2, 4):
        return samples[..., :-1], samples[..., -1]
    alpha = None
    if len(transparent) == 2 * count:
        key = np.frombuffer(transparent, ">u2") & (2**depth - 1)
        alpha = (samples != key).any(-1).astype(samples.dtype) * samples.dtype.type(peak)
    return samples * samples.dtype.type(peak // (2**depth - 1)), alpha


def _look_up(indices: Array, chunks: dict[bytes, bytes]) -> tuple[Array, Array | None]:
    """Returns the palette's colours, which are black beyond its end, and its alpha if any."""
    palette, opacities = chunks.get(b"PLTE", b""), chunks.get(b"tRNS", b"")
    require(palette and len(palette) % 3 == 0, "the PNG file is damaged: it has no whole palette")
    colors = np.frombuffer(palette.ljust(3 * 256, b"\0"), np.uint8).reshape(-1, 3)[indices]
    if not 0 < len(opacities) <= len(palette) // 3:
        return colors, None
    return colors, np.frombuffer(opacities.ljust(256, b"\xff"), np.uint8)[indices]


def _to_grey(colors: Array, chunks: dict[bytes, bytes], wants_16_bits: bool) -> Any:
    """Weighs red, green and blue, in linear light if the file states a gamma."""
    gamma = _gamma(chunks)
    inverse, is_wide = _reciprocal(gamma), colors.dtype == np.uint16
    if _is_linear(gamma) and _is_linear(inverse):
        return _weigh(colors, rounds=is_wide).astype(colors.dtype)

    # libpng's tables for 16 bits leave out the low bits that it takes to be insignificant.
    bits, peak = 8, int(np.iinfo(colors.dtype).max)
    if is_wide:
        significant = max(chunks.get(b"sBIT", b"")[:3], default=16)
        bits = max(8, min(significant, 16 if wants_16_bits else 11))
    shift = 8 * colors.itemsize - bits
    linear = _gamma_table(inverse, bits, peak)[colors >> shift]
    mixed = _gamma_table(_reciprocal(inverse), bits, peak)[_weigh(linear, rounds=True) >> shift]
    if is_wide and not wants_16_bits:
        bounds = ((np.arange(255) * 257 + 128) * (2**bits - 1) + 32768) // 65535
        neutral = np.searchsorted(bounds, np.arange(2**bits)) * 257
    else:
        neutral = _gamma_table(_GAMMA_UNIT, bits, peak)
    is_neutral = (colors == colors[..., :1]).all(-1)
    return np.where(is_neutral, neutral[colors[..., 0] >> shift], mixed).astype(colors.dtype)


def _gamma(chunks: dict[bytes, bytes]) -> int:
    """Returns the gamma that the file states, or that its colour profile implies, or else 1."""
    packed = chunks.get(b"iCCP", b"").partition(b"\0")[2][1:]
    try:
        profile = zlib.decompressobj().decompress(packed, _LONGEST_SRGB_PROFILE)
    except zlib.error:
        profile = b""
    if b"sRGB" in chunks or zlib.crc32(profile) in _SRGB_PROFILES:
        return _SRGB_GAMMA
    return int.from_bytes(chunks.get(b"gAMA", b""), "big") or _GAMMA_UNIT


def _weigh(colors: Array, rounds: bool) -> Any:
    """Returns the weighted mean of the three channels, rounded or cut off."""
    return (colors @ _GREY_WEIGHTS + (1 << 14 if rounds else 0)) >> 15


def _is_linear(gamma: int) -> bool:
    return abs(gamma - _GAMMA_UNIT) <= _GAMMA_TOLERANCE


def _reciprocal(gamma: int) -> int:
    return max(int(_GAMMA_UNIT**2 / gamma + 0.5), 1)


def _gamma_table(gamma: int, bits: int, peak: int) -> Any:
    """Returns each level of so many bits raised to the power `gamma`, on a scale up to `peak`."""
    power = 1 if _is_linear(gamma) else gamma / _GAMMA_UNIT
    return (peak * np.linspace(0, 1, 2**bits) ** power + 0.5).astype(np.uint16)
