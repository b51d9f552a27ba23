"""Opens zip and tar archives as folders, and compressed files as what they hold."""

import importlib
import re
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tfnb.core import limits
from tfnb.errors import TfnbError, listing, warn
from tfnb.io.places import Member, Parts, Place, Tree
from tfnb.io.scratch import Scratch, UnpackingError
from tfnb.io.source import CHUNK_BYTES, Source

_ZIP, _TAR = "a zip archive", "a tar archive"
# The module that reads each. A Python may have been built without `bz2` or `lzma`.
_COMPRESSIONS = {"a gzip archive": "gzip", "a bzip2 archive": "bz2", "an xz archive": "lzma"}
_MARKS = {
    _ZIP: rb"PK\x03\x04|PK\x05\x06",
    _TAR: rb"(?s).{257}ustar(\x0000|  \x00)",
    "a gzip archive": rb"\x1f\x8b",
    "a bzip2 archive": rb"BZh\d1AY",
    "an xz archive": rb"\xfd7zXZ",
}
_MAX_LAYERS = 6
_MAX_FOLDER_DEPTH = 100


def kind_of(source: Source) -> str | None:
    """Returns which kind of archive a file is, such as `a zip archive`, or None."""
    return next((kind for kind, mark in _MARKS.items() if re.match(mark, source.head())), None)


def decompressed(source: Source) -> Source:
    """Returns what a gzip, bzip2 or xz file holds. Any other file is returned as it is."""
    while (kind := kind_of(source)) and kind in _COMPRESSIONS:
        unpacker, place = _Unpacker(source, kind), source.place
        if place and place.suffix in (".gz", ".bz2", ".xz"):
            place = place.parent / place.stem
        with unpacker.reading():
            opened = partial(importlib.import_module(_COMPRESSIONS[kind]).open, source.stream())
        source = unpacker.unpack(opened, source.label, place)
    return source


def root_of(source: Source) -> Member | None:
    """Returns the top folder of a zip or tar archive, or None for any other file."""
    kind = kind_of(source)
    if kind not in (_ZIP, _TAR):
        return None
    unpacker = _Unpacker(source, kind)
    files, links = {}, []
    with unpacker.reading():
        entries = unpacker.zip_entries() if kind == _ZIP else unpacker.tar_entries()
        for count, (name, opener) in enumerate(entries, 1):
            limits.ARCHIVE_FILES.check(count, source.label)
            if not (parts := _parts(name, source.label)):
                continue
            if opener:
                files[parts] = _once(opener)
            else:
                links.append("/".join(parts))
    if links:
        warn(f"{source.label} has links, which are not followed: {listing(links)}")
    return Member(Tree(source.label, files))


def find(path: Path) -> Place:
    """Returns the place that a path names, which may lead into an archive: `models.zip/inner`."""
    outer = next((above for above in (path, *path.parents) if above.exists()), path)
    place: Place = outer
    for name in path.parts[len(outer.parts) :]:
        place = ((place.is_file() and root_of(decompressed(Source.open(place)))) or place) / name
    return place


def _parts(name: str, label: str) -> Parts:
    """Splits a file's name in an archive. Folders, and the files that macOS adds, give no parts."""
    parts = tuple(part for part in re.split(r"[/\\]", name) if part not in ("", ".", ".."))
    if len(parts) > _MAX_FOLDER_DEPTH:
        raise UnpackingError(f"{label} has folders more than {_MAX_FOLDER_DEPTH} levels deep")
    if not parts or name.endswith(("/", "\\")):
        return ()
    is_litter = "__MACOSX" in parts or parts[-1].startswith("._") or parts[-1] == ".DS_Store"
    return () if is_litter else parts


_Opener = Callable[[Member], Source]


def _once(opener: _Opener) -> _Opener:
    """Returns an opener that unpacks its file only the first time."""
    opened: list[Source] = []

    def open_once(member: Member) -> Source:
        if not opened:
            # With its place it would close a cycle, and the archive would stay open for longer.
            opened.append(opener(member).at(None))
        return opened[0].at(member)

    return open_once


class _Entry(NamedTuple):
    """A name in an archive, and the function that opens it. A link has none."""

    name: str
    opener: _Opener | None


class _Unpacker:
    """Lists and unpacks one archive. Archives inside it share its scratch file, and its limit."""

    def __init__(self, source: Source, kind: str) -> None:
        if len(source.packing) >= _MAX_LAYERS:
            raise UnpackingError(f"{source.label} is packed more than {_MAX_LAYERS} times over")
        self._source, self._kind = source, kind
        self._scratch = source.scratch or Scratch(source.label)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turns a failure to read the archive inside the block into an `UnpackingError`."""
        subject = f"{self._source.label} is {self._kind}"
        try:
            yield
        except (TfnbError, MemoryError):
            raise
        except ImportError as error:
            raise UnpackingError(f"{subject}, and this Python lacks {error.name}") from None
        except Exception as error:  # Each decoder has errors of its own, and lets others through.
            raise UnpackingError(
                f"{subject} that is cut off or damaged ({error}). Download or copy it again"
            ) from None

    def unpack(self, opened: Callable[[], Any], label: str, place: Place | None) -> Source:
        """Copies the stream that `opened` returns into the scratch file."""
        with self.reading(), opened() as stream:
            span = self._scratch.add(iter(partial(stream.read, CHUNK_BYTES), b""))
        return self._part(self._scratch.read, span, label, place)

    def _part(
        self, read: Callable[[int, int], bytes], span: range, label: str, place: Place | None
    ) -> Source:
        """Returns a source for a span of bytes that are already unpacked."""
        return Source(
            lambda start, size: read(span.start + start, size),
            len(span),
            label,
            path=self._source.path,
            place=place,
            packing=(*self._source.packing, self._kind),
            scratch=self._scratch,
        )

    def zip_entries(self) -> Iterator[_Entry]:
        """Yields the entries of a zip archive."""
        stream: Any = self._source.stream()
        try:
            # macOS writes names in UTF-8 without saying so.
            archive = zipfile.ZipFile(stream, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            archive = zipfile.ZipFile(stream)

        def unzip(info: zipfile.ZipInfo, member: Member) -> Source:
            if info.flag_bits & 1:
                raise UnpackingError(f"{member} needs a password; unpack the archive first")
            # With other methods, `zipfile` expands a few bytes in memory to any size.
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                method = zipfile.compressor_names.get(info.compress_type, "an unknown method")  # type: ignore[attr-defined]
                raise UnpackingError(f"{member} is packed with {method}; unpack the archive first")
            return self.unpack(partial(archive.open, info), str(member), member)

        for info in archive.infolist():
            is_link = stat.S_ISLNK(info.external_attr >> 16)
            yield _Entry(info.filename, None if is_link else partial(unzip, info))

    def tar_entries(self) -> Iterator[_Entry]:
        """Yields the entries of a tar archive, other than its folders and devices."""
        stream: Any = self._source.stream()
        archive = tarfile.TarFile(fileobj=stream, encoding="utf-8")

        def untar(info: tarfile.TarInfo, member: Member) -> Source:
            if self._source.packing and not info.issparse():
                span = range(info.offset_data, info.offset_data + info.size)
                # With its place, it would keep an archive around this one open.
                return self._part(self._source.at(None).read, span, str(member), member)
            return self.unpack(partial(archive.extractfile, info), str(member), member)

        for info in archive:
            if info.size < 0:
                raise ValueError("a file's size is negative")
            if info.isfile():
                yield _Entry(info.name, partial(untar, info))
            else:
                yield _Entry(info.name if info.issym() or info.islnk() else "", None)
        # `tarfile` takes a header that is cut off or damaged for the end.
        if self._source.read(archive.offset, tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise ValueError(f"no header at byte {archive.offset:,}")
