"""Keeps a model's files as they were when it was loaded.

A file that stays open outlives being removed, or replaced by a rename, at no cost. Only a copy
outlives being overwritten in place, and copies need no descriptor each. So small files are copied,
and large ones stay open while descriptors last. On Windows an open file is in the way of other
programs, so every file is copied.
"""

import os
import shutil
import tempfile
import threading
import weakref
from contextlib import suppress

from tfnb.errors import warn
from tfnb.io import open_file
from tfnb.io.open_file import OpenFile
from tfnb.io.source import CHUNK_BYTES, Source

# How much of one checkpoint is copied, and of one model's assets. The assets get more, because
# TensorFlow overwrites those in place when it exports again.
CHECKPOINT_BYTES = 16 << 20
ASSET_BYTES = 256 << 20
# Copies share a temporary file, which is freed with the last of them. At this size it is full.
_SHARED_BYTES = 256 << 20

_filling = threading.local()


class Snapshot:
    """Keeps some files that belong together, copying up to `allowance` bytes of them."""

    def __init__(self, allowance: int) -> None:
        self._allowance = allowance

    def keep(self, source: Source) -> Source:
        """Returns a source that gives the bytes which this one has now, or else an error."""
        # What comes from an archive has been unpacked into a temporary file, and locks nothing.
        locks = open_file.OPENING_LOCKS and not source.packing
        if source.size <= self._allowance or locks or open_file.too_many_are_open():
            self._allowance -= source.size
            with suppress(OSError):  # With no room for a copy, the file can still stay open.
                if 2 * source.size < shutil.disk_usage(tempfile.gettempdir()).free:
                    return _copy(source)
        if locks:
            warn(
                f"the temporary folder has no room for a copy of {source.label}, so other programs "
                "cannot replace that file while it is loaded. The environment variable TMPDIR "
                "picks another folder"
            )
        return source.at(None)


def _copy(source: Source) -> Source:
    """Copies a source to the end of a temporary file."""
    file = _temporary_file(source.size)
    offset = file.size
    for start in range(0, source.size, CHUNK_BYTES):
        file.append(source.read(start, CHUNK_BYTES))
    return Source(
        lambda start, size: file.read(offset + start, size),
        source.size,
        source.label,
        path=source.path,
        packing=source.packing,
    )


def _temporary_file(size: int) -> OpenFile:
    """Returns a file with room for `size` bytes, to which no other thread or process appends.

    It has no name, so no process that exits can remove it while another still reads it.
    """
    file = _filling.file() if getattr(_filling, "process", None) == os.getpid() else None
    if file is None or file.size + size > _SHARED_BYTES:
        file = OpenFile(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        _filling.process, _filling.file = os.getpid(), weakref.ref(file)
    return file
