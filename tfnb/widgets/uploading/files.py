"""Holds an upload's files, which can be read as a folder before any of them is written."""

import re
from collections.abc import Container
from typing import TypeAlias

from tfnb.io.places import Member, Parts, Tree
from tfnb.io.source import Source

Files: TypeAlias = dict[Parts, Source]

_LITTER = r"\._.*|\.DS_Store|Thumbs\.db|desktop\.ini|__MACOSX|\.git|\.ipynb_checkpoints"
# What browsers, Finder and Explorer add to the name of a second copy.
_COPY_MARK = r"( ?\(\d+\)| - Copy| copy( \d+)?)+(?=\.|$)"


def safe_parts(name: str) -> Parts:
    r"""Splits a path from outside into names that cannot lead out of a folder, on any system.

    >>> safe_parts("../a\\C:b/.. /c\n.pb")
    ('a', 'C_b', 'c_.pb')
    """
    plain = "".join(c if c.isprintable() and c != ":" else "_" for c in name)
    return tuple(filter(None, (part.lstrip().rstrip(". ") for part in re.split(r"[/\\]", plain))))


def is_litter(parts: Parts) -> bool:
    """Returns whether a file is one that a file manager, Git or Jupyter leaves in folders."""
    return any(re.fullmatch(_LITTER, part) for part in parts)


def original_name(name: str) -> str:
    """Returns the name that a file had before it was downloaded or copied a second time.

    >>> original_name("variables (1).index"), original_name("assets copy")
    ('variables.index', 'assets')
    """
    return re.sub(_COPY_MARK, "", name) or name


def unused(parts: Parts, taken: Container[Parts]) -> Parts:
    """Returns a path as it is or, if it is taken, marked as a copy."""
    stem, dot, ending = parts[-1].partition(".")
    free, number = parts, 0
    while free in taken:
        number += 1
        free = (*parts[:-1], f"{stem} ({number}){dot}{ending}")
    return free


def below(files: Files, folder: Parts) -> Files:
    """Returns the files in a folder, by their paths from it."""
    depth = len(folder)
    return {p[depth:]: file for p, file in files.items() if p[:depth] == folder and p[depth:]}


def within(folder: Parts, files: Files) -> Files:
    """Returns files with a folder put before their paths."""
    return {(*folder, *parts): file for parts, file in files.items()}


def as_folder(files: Files, label: str = "the upload") -> Member:
    """Returns the files as a folder that tfnb's readers can look through."""
    return Member(Tree(label, {parts: file.at for parts, file in files.items()}))
