"""Decodes PNG files, given as chunks whose pixels are not yet compressed."""

import zlib
from pathlib import Path

import numpy as np

from scripts.fuzz.samples import BETWEEN
from tests.helpers import pictures
from tfnb.ops.support import png


def read(data: bytes, folder: Path) -> None:
    choice, content = sum(data[:1]), b"\x89PNG\r\n\x1a\n"
    for chunk in data[1:].split(BETWEEN):
        kind, body = chunk[:4], chunk[4:]
        content += pictures.png_chunk(kind, zlib.compress(body) if kind == b"IDAT" else body)
    png.decode(content, (0, 1, 3, 4)[choice % 4], wants_16_bits=bool(choice & 4))


def seeds(folder: Path) -> list[bytes]:
    random, found = np.random.RandomState(0), []
    extra = {"gAMA": b"\0\0\xb1\x8f", "sBIT": b"\5\5\5", "iCCP": b"p\0\0" + zlib.compress(b"p")}
    for color_type, depths in pictures.PNG_DEPTHS.items():
        for depth in depths:
            options = {"transparent": color_type < 4, "interlaced": depth == 8, **extra}
            chunks = png._chunks(pictures.random_png(random, color_type, depth, (2, 3), **options))
            chunks |= {b"IDAT": zlib.decompress(chunks[b"IDAT"]), b"IEND": b""}
            found.append(b"\1" + BETWEEN.join(kind + body for kind, body in chunks.items()))
    return found
