"""Formats numbers, values and text for display. It is the one place that escapes graph text."""

import html
from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from tfnb.core.attrs import AttrRef, FunctionRef
from tfnb.core.dtypes import DType
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError

# One longer cell does not widen its whole column.
_MAX_COLUMN_WIDTH = 72


def printable(text: str) -> str:
    r"""Spells out characters that would be invisible, break XML or steer a terminal.

    >>> print(printable("a\nb\x1b"))
    a\nb\x1b
    """
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def escape(text: object) -> str:
    """Makes text safe in HTML and SVG, attribute values included."""
    return html.escape(printable(str(text)))


def clip_start(text: str, limit: int) -> str:
    """Cuts text to `limit` characters by dropping its start.

    The end of a name is what tells it from its neighbours.

    >>> clip_start("tower/block/conv", 12)
    '…/block/conv'
    """
    return text if len(text) <= limit else "…" + text[1 - limit :]


def clip(text: str, limit: int) -> str:
    """Cuts text to `limit` characters by dropping its end, which an ellipsis replaces."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def abridge(text: str, limit: int) -> str:
    """Returns the first `limit` characters of a text, and says how many more it has.

    >>> abridge("abcdef", 2)
    'ab… [and 4 more characters]'
    """
    rest = len(text) - limit
    return text if rest <= 1 else f"{text[:limit]}… [and {rest:,} more characters]"


def first_lines(lines: Sequence[str], limit: int) -> list[str]:
    """Returns the first lines, and one that counts the rest.

    >>> first_lines("abcd", 2)
    ['a', 'b', 'and 2 more']
    """
    if len(lines) <= limit + 1:
        return list(lines)
    return [*lines[:limit], f"and {len(lines) - limit:,} more"]


def align_columns(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> list[str]:
    """Lays rows out in columns. Those whose indices are in `right` are aligned to the right.

    >>> align_columns([["op", "count"], ["Relu", "3"]], right=[1])
    ['op    count', 'Relu      3']
    """
    widths = [min(max(map(len, cells)), _MAX_COLUMN_WIDTH) for cells in zip(*rows, strict=True)]
    pads = [str.rjust if at in right else str.ljust for at in range(len(widths))]
    return [
        "  ".join(pad(cell, n) for pad, cell, n in zip(pads, row, widths, strict=True)).rstrip()
        for row in rows
    ]


def amount(count: int) -> str:
    """Rounds a count for reading.

    >>> amount(950), amount(23_851_784)
    ('950', '23.9M')
    """
    return _with_unit(count, ("", "k", "M", "G", "T"))


def size(nbytes: int) -> str:
    """Formats a number of bytes, as in `23.9 MB`."""
    return _with_unit(nbytes, (" B", " kB", " MB", " GB", " TB"))


def _with_unit(number: float, units: tuple[str, ...]) -> str:
    """Formats a number to three digits in the unit that suits it. Each is 1000 of the last."""
    for unit in units[:-1]:
        if number < 999.5:
            return f"{number:.3g}{unit}"
        number /= 1000
    return f"{number:.3g}{units[-1]}"


def value(item: Any) -> str:
    """Formats an attribute value on one line."""
    match item:
        case DType() | Shape():
            return str(item)
        case str() | bytes():
            return repr(item[:200]) + ("…" if len(item) > 200 else "")
        case float() | np.floating():
            return f"{item:.6g}"
        case tuple() | list():
            return f"[{', '.join(map(value, item[:32]))}{', …' if len(item) > 32 else ''}]"
        case Tensor():
            described = f"{item.dtype} {Shape(item.shape)}"
            return f"{described} = {shown}" if (shown := elements(item)) else described
        case FunctionRef(name):
            return name
        case AttrRef(name):
            return f"${name}"
    return "" if item is None else str(item)


def elements(tensor: Tensor, limit: int = 4) -> str | None:
    """Formats the elements of a tensor that is small enough to read at a glance, or gives None."""
    readable = tensor.dtype.is_numeric or tensor.dtype == "string"
    if tensor.size > limit or len(tensor.shape) > 1 or not readable:
        return None
    try:
        items = tensor.numpy().ravel().tolist()
    except TfnbError:
        return None
    items = [item.decode(errors="replace") if isinstance(item, bytes) else item for item in items]
    return value(items if tensor.shape else items[0])
