"""Reads ops and kernels that are given by name rather than by a graph."""

import json
import os
import re
from pathlib import Path

from tfnb.core import names
from tfnb.errors import TfnbError
from tfnb.io.source import Source

Pair = tuple[str, str | None]

_EXAMPLE = '[["Add", "BinaryOp<CPUDevice, functor::add<float>>"], ["NoOp", ""]]'
_LONE_COLON = re.compile(r"(?<!:):(?!:)")


def from_flag(text: str) -> list[Pair]:
    """Reads `Op:Kernel` pairs, which commas or line ends separate outside a class's brackets.

    >>> from_flag("NoOp:NoOp, Add:BinaryOp<CPUDevice, add<float>>,Abs")
    [('NoOp', 'NoOp'), ('Add', 'BinaryOp<CPUDevice, add<float>>'), ('Abs', None)]
    """
    items, depth = [""], 0
    for char in names.unquoted(text):
        depth += (char in "<(") - (char in ">)")
        if char in ",\n" and not depth:
            items.append("")
        else:
            items[-1] += " " if char.isspace() else char  # The header ignores only plain spaces.
    if depth:
        raise TfnbError(f"the brackets in the default ops do not match: {items[-1]!r}")
    parts = [item.partition(":") for item in items if item.strip()]
    if any(not op.strip() for op, _, _ in parts):
        raise TfnbError(f"default ops are `Op:Kernel` pairs, and one in {text!r} has no op")
    if joined := next((kernel for _, _, kernel in parts if _LONE_COLON.search(kernel)), None):
        raise TfnbError(f"{joined!r} is not a C++ class; put a comma between two default ops")
    return [(op.strip(), kernel.strip() or None) for op, _, kernel in parts]


def from_file(path: str | os.PathLike[str]) -> list[Pair]:
    """Reads an `ops_list` file."""
    return from_source(Source.open(Path(os.path.expanduser(path)), str(path)))


def from_source(source: Source) -> list[Pair]:
    """Reads the content of an `ops_list` file."""
    path = source.label
    try:
        data = json.loads(source.whole())
    except (ValueError, RecursionError) as error:
        raise TfnbError(f"{path} is not an ops list, such as {_EXAMPLE}: {error}") from None
    if not isinstance(data, list) or not data:
        raise TfnbError(f"{path} lists no ops; an ops list is like {_EXAMPLE}")
    pairs = []
    for item in data:
        match item:
            case [str(op), str() | None as kernel] if op:
                pairs.append((op, kernel or None))
            case _:
                raise TfnbError(f"{path} has {json.dumps(item)[:80]} where [op, kernel] belongs")
    return pairs
