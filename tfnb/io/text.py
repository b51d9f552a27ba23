"""Reads text files of any kind, and points at a mistake in one."""

import io
import json
import re

from tfnb.core import limits
from tfnb.io.source import Source

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")


def decode(data: bytes) -> str:
    """Decodes UTF-8, UTF-16 or UTF-32, with or without a byte-order mark.

    A byte that does not decode is harmless in a comment and an error anywhere else.
    """
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), "replace").read()


def read(source: Source) -> str:
    """Returns a whole file as text, or raises if it is over the limit."""
    limits.TEXT_BYTES.check(source.size, source.label)
    return decode(source.read(0, source.size))


def is_text(head: bytes) -> bool:
    """Returns whether a file's first bytes look like text."""
    return not _CONTROL.search(decode(head))


def point_at(label: str, lines: list[str], line: int, column: int, reason: str) -> str:
    """Returns an error message with the line that it is on, and a caret under the column."""
    text = lines[line - 1].rstrip().replace("\t", " ")
    start = max(0, column - 60)
    caret = " " * (column - 1 - start) + "^"
    return f"{label}, line {line}: {reason}\n    {text[start : start + 100]}\n    {caret}"
