"""Follows the path in a `checkpoint` state file."""

from pathlib import Path

import tfnb
from tfnb.io.checkpoint import paths


def read(data: bytes, folder: Path) -> None:
    (folder / "train" / paths.STATE_FILE).write_bytes(data)
    tfnb.load_checkpoint(folder / "train")


def seeds(folder: Path) -> list[bytes]:
    (folder / "train").mkdir()
    tfnb.save_checkpoint({"a": 1.0}, folder / "train" / "model.ckpt-1")
    starts = (b"", b"/home/train/", rb"C:\\train\\", rb"gs://b\303\251/./")
    return [b'model_checkpoint_path: "%smodel.ckpt-1"\nother: 1\n' % start for start in starts]
