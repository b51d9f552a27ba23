"""Decodes JPEG files. The bits of the first byte pick the op's attributes."""

from pathlib import Path

import numpy as np

from tests.helpers import pictures
from tfnb.ops.support import jpeg


def read(data: bytes, folder: Path) -> None:
    choice = sum(data[:1])
    method = "INTEGER_ACCURATE" if choice & 16 else ""
    window = (1, 1, 1, 1) if choice & 32 else None
    options = jpeg.Options(1 << choice % 4, not choice & 4, bool(choice & 8), method, window)
    jpeg.decode(data[1:], (0, 0, 1, 3)[choice >> 6], options)


def seeds(folder: Path) -> list[bytes]:
    pixels = pictures.scene(np.random.RandomState(0), 17, 18)
    return [
        b"\0" + pictures.saved(pixels, "JPEG", mode, quality=5, optimize=True, **options)
        for mode in ("L", "RGB", "CMYK")
        for options in ({"subsampling": 1}, {"subsampling": 2, "progressive": True})
    ]
