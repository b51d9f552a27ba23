"""Writes picture files, including the kinds that Pillow cannot."""

import io
import struct
import zlib

import numpy as np
from PIL import Image

GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
PNG_CHANNELS = {GREY: 1, RGB: 3, PALETTE: 1, GREY_ALPHA: 2, RGBA: 4}
PNG_DEPTHS = {
    GREY: (1, 2, 4, 8, 16),
    RGB: (8, 16),
    PALETTE: (1, 2, 4, 8),
    GREY_ALPHA: (8, 16),
    RGBA: (8, 16),
}
# The first row and column of each pass, and its steps down and across.
_ADAM7 = (
    *((0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4)),
    *((2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)),
)


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def _png_rows(samples, depth):
    """Packs each row, and stores each byte as its difference from the pixel to the left."""
    step = -(-samples.shape[-1] * depth // 8)
    for row in samples if samples.size else ():
        packed = np.packbits((row.reshape(-1, 1) >> np.arange(depth)[::-1] & 1).astype(bool))
        packed[step:] -= packed[:-step].copy()
        yield b"\1" + packed.tobytes()


def png(samples, color_type, depth=8, interlaced=False, stated_height=None, **chunks):
    """`samples` has rows, columns and channels. The other keywords are chunks, in order."""
    height, width, _ = samples.shape
    passes = _ADAM7 if interlaced else [(0, 0, 1, 1)]
    rows = (
        row
        for y, x, down, across in passes
        for row in _png_rows(samples[y::down, x::across], depth)
    )
    data = zlib.compress(b"".join(rows))
    header = struct.pack(">IIBB2xB", width, stated_height or height, depth, color_type, interlaced)
    parts = [
        ("IHDR", header),
        *chunks.items(),
        ("IDAT", data[:9]),
        ("IDAT", data[9:]),
        ("IEND", b""),
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(kind.encode(), data) for kind, data in parts)


def random_png(random, color_type, depth, size=(5, 9), transparent=False, **options):
    """Its first row is grey. With `transparent`, so is the last pixel's colour, or some indices."""
    samples = random.randint(2**depth, size=(*size, PNG_CHANNELS[color_type]))
    samples[0, :, :3] = samples[0, :, :1]
    if color_type == PALETTE:
        options["PLTE"] = random.bytes(3 * 2**depth)
    if transparent:
        key = samples[-1, -1].astype(">u2").tobytes()
        options["tRNS"] = random.bytes(2**depth - 1) if color_type == PALETTE else key
    return png(samples, color_type, depth, **options)


def scene(random, height, width):
    """Returns RGB pixels with gradients, sharp edges and noise."""
    y, x = np.mgrid[:height, :width]
    pixels = np.dstack([x * 255 // width, y * 255 // height, (x // 5 + y // 3) % 2 * 255])
    return (pixels + random.randint(-30, 30, pixels.shape)).clip(0, 255).astype(np.uint8)


def saved(pixels, kind, mode="RGB", **options):
    """Returns the file that Pillow writes."""
    file = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(file, kind, **options)
    return file.getvalue()


def bmp(stored, top_down=False):
    """`stored` has rows, columns and each pixel's bytes. Eight bits get an inverted palette."""
    height, width, count = stored.shape
    rows = b"".join(row.tobytes() + bytes(-width * count % 4) for row in stored.astype(np.uint8))
    palette = np.arange(256, dtype=np.uint8)[::-1].repeat(4).tobytes() if count == 1 else b""
    start = 54 + len(palette)
    size = (width, -height if top_down else height)
    header = struct.pack(
        "<2sI4xIIiiHH24x", b"BM", start + len(rows), start, 40, *size, 1, 8 * count
    )
    return header + palette + rows


def _gif_palette(palette):
    """Returns the flags that announce a palette."""
    return 0x80 | (len(palette) // 3).bit_length() - 2 if palette else 0


def gif_frame(indices, left=0, top=0, palette=b"", transparent=None, disposal=0, interlaced=False):
    """Indices are below 128. Each is a code of one byte, after a code that clears the table."""
    height, width = indices.shape
    if interlaced:
        indices = np.concatenate([indices[::8], indices[4::8], indices[2::4], indices[1::2]])
    blocks = b"".join(bytes([2, 128, index]) for index in indices.flat) + b"\1\x81\0"
    control = struct.pack("<BHBx", disposal << 2 | (transparent is not None), 5, transparent or 0)
    place = struct.pack("<4HB", left, top, width, height, _gif_palette(palette) | interlaced << 6)
    return b"!\xf9\4" + control + b"," + place + palette + b"\7" + blocks


def gif(height, width, palette, *frames):
    screen = struct.pack("<HHBBx", width, height, _gif_palette(palette), 1)
    return b"GIF89a" + screen + palette + b"".join(frames) + b";"
