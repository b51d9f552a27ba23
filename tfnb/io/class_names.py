"""Reads the names of a model's classes."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

from tfnb.errors import TfnbError, type_of
from tfnb.io import text
from tfnb.io.source import Source

# The names in order, or the path of a text file with one on each line.
ClassNames: TypeAlias = str | os.PathLike[str] | Iterable[object] | None
# How JSON starts, and a label map of the Object Detection API. Their lines are not classes.
_STRUCTURED = re.compile(r'\s*+[\[{][\s\[{]*+"|(?:\s|#.*)*+item\s*:?\s*\{')


def load_class_names(labels: ClassNames) -> list[str] | None:
    """Returns the names of the classes as a list, or None if none are given."""
    if labels is None:
        return None
    if isinstance(labels, str | os.PathLike):
        return read_class_names(Source.open(Path(os.path.expanduser(labels))))
    if not isinstance(labels, Iterable) or isinstance(labels, Mapping):
        raise TfnbError(f"labels are a list of names or a text file, not {type_of(labels)}")
    return [x.decode(errors="replace") if isinstance(x, bytes) else str(x) for x in labels]


def read_class_names(source: Source) -> list[str]:
    """Returns the lines of a text file. A blank one counts as a class, unless it is at the end."""
    content = text.read(source).rstrip()
    if not content or "\ufffd" in content or "\0" in content:
        raise TfnbError(f"{source.label} should be text in UTF-8, with a label on each line")
    if _STRUCTURED.match(content):
        raise TfnbError(
            f"{source.label} is JSON or a label map. Give its names in the order of their classes, "
            "as a list or as a text file with one on each line"
        )
    names = [line.strip() for line in content.split("\n")]
    if len(names) > 3 and not any(names[1::2]):
        raise TfnbError(
            f"{source.label} has a blank line after each label, and each would count as a class; "
            "remove those lines"
        )
    return names
