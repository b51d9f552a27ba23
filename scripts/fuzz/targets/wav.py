"""Decodes WAV files."""

from pathlib import Path

import numpy as np

from tfnb.ops.families import audio


def read(data: bytes, folder: Path) -> None:
    for desired in (-1, 3):
        audio.decode_wav(np.array(data, object), desired_channels=desired, desired_samples=desired)


def seeds(folder: Path) -> list[bytes]:
    plain = audio.encode_wav(np.eye(2), np.array(16_000))
    return [plain, plain[:36] + b"LIST\1\0\0\0a\0" + plain[36:]]
