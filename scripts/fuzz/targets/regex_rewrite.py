"""Reads the rewrite string of RegexReplace, and applies it to the text after it."""

from pathlib import Path

from scripts.fuzz.samples import BETWEEN
from tfnb.ops.support import regex


def read(data: bytes, folder: Path) -> None:
    rewrite, _, text = data[:200].partition(BETWEEN)
    for replace_global in (True, False):
        regex.replacer(b"(a)|(b*)", rewrite, replace_global)(text)


def seeds(folder: Path) -> list[bytes]:
    return [rb"<\0\2\\>" + BETWEEN + "abbé".encode()]
