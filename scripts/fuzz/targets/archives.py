"""Unpacks zip and tar archives and compressed files, one inside another too."""

import gzip
import io
import tarfile
import zipfile
from dataclasses import replace
from pathlib import Path

from tfnb.io import archives
from tfnb.io.source import Source


def read(data: bytes, folder: Path) -> None:
    pending = [Source.of(data, "the archive")]
    while pending:
        source = archives.decompressed(pending.pop())
        source.head()
        if root := archives.root_of(source):
            pending += (Source.open(replace(root, parts=parts)) for parts in root.tree.files)


def seeds(folder: Path) -> list[bytes]:
    zipped, tarred = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("model/graph.pb", b"graph")
        archive.writestr("../café.gz", gzip.compress(b"text"), zipfile.ZIP_DEFLATED)
    with tarfile.open(fileobj=tarred, mode="w") as archive:
        entry = tarfile.TarInfo("model/inner.zip")
        entry.size = len(zipped.getvalue())
        archive.addfile(entry, io.BytesIO(zipped.getvalue()))
    short = tarred.getvalue()[: 4 * tarfile.BLOCKSIZE]
    return [short, zipped.getvalue(), gzip.compress(short)]
