"""Decodes GIF files."""

from pathlib import Path

import numpy as np

from tests.helpers import pictures
from tfnb.ops.support import gif


def read(data: bytes, folder: Path) -> None:
    gif.decode(data, only_first=False)


def seeds(folder: Path) -> list[bytes]:
    indices, palette = np.arange(6).reshape(3, 2) % 4, bytes(range(12))
    later = pictures.gif_frame(indices, 1, 1, palette, transparent=2, interlaced=True)
    return [pictures.gif(3, 2, palette, pictures.gif_frame(indices), later)]
