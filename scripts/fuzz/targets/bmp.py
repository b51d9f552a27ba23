"""Decodes BMP files. The first byte picks the number of channels."""

from pathlib import Path

import numpy as np

from tests.helpers import pictures
from tfnb.ops.support import bmp


def read(data: bytes, folder: Path) -> None:
    bmp.decode(data[1:], (0, 1, 3, 4)[sum(data[:1]) % 4])


def seeds(folder: Path) -> list[bytes]:
    return [b"\0" + pictures.bmp(np.ones((2, 3, n)), top_down=n == 4) for n in (1, 3, 4)]
