"""Tells from its structure which message a binary file holds.

Parsing alone cannot tell: protobuf accepts nearly any message as any other.
"""

import itertools
import re
from collections.abc import Iterator
from contextlib import suppress

from google.protobuf.message import DecodeError

from tfnb import proto
from tfnb.core import limits, wire
from tfnb.core.wire import Field
from tfnb.io.source import Source

_LOOKED_AT = 32
_OP_NAME = re.compile(rb"[^\x00-\x1f]+")


def binary_kind(source: Source) -> str | None:
    """Returns `GraphDef`, `MetaGraphDef`, `SavedModel`, or None if it holds no node or function."""
    whole = [Field(0, wire.DELIMITED, 0, 0, source.size)]
    inner = _children(source, whole, 2)
    graphs = {"GraphDef": whole, "MetaGraphDef": inner, "SavedModel": _children(source, inner, 2)}
    for kind, fields in graphs.items():
        if any(_has_usual_op(source, node) for node in _nodes(source, fields)):
            return kind
    # With no usual op, a MetaGraphDef's first field can pass for a node, and so can a function.
    is_innermost_first = bool(_children(source, whole, 1))
    for kind in reversed(graphs) if is_innermost_first else graphs:
        fields = graphs[kind]
        if (any(_nodes(source, fields)) or _functions(source, fields)) and _is_exactly(
            source, kind
        ):
            return kind
    return None


def _is_exactly(source: Source, kind: str) -> bool:
    """Returns whether every byte of a file is a known field of that message."""
    if source.size > limits.FILE_BYTES.value:
        return False
    try:
        message = getattr(proto, kind).FromString(source.whole())
    except DecodeError:
        return False
    message.DiscardUnknownFields()
    return bool(message.ByteSize() == source.size)


def leading_fields(source: Source, parent: Field | None = None) -> list[Field]:
    """Returns a message's first few fields, as far as they are well formed."""
    start, end = (parent.start, parent.end) if parent else (0, source.size)
    found = []
    with suppress(wire.WireError):
        for field in itertools.islice(wire.fields(source, start, end), _LOOKED_AT):
            found.append(field)
    return found


def _children(source: Source, parents: list[Field], number: int) -> list[Field]:
    """Returns the first few delimited fields that have that number in any of the messages."""
    found = (field for parent in parents for field in leading_fields(source, parent))
    wanted = (f for f in found if (f.number, f.wire_type) == (number, wire.DELIMITED))
    return list(itertools.islice(wanted, _LOOKED_AT))


def _functions(source: Source, graphs: list[Field]) -> list[Field]:
    return _children(source, _children(source, graphs, 2), 1)


def _nodes(source: Source, graphs: list[Field]) -> Iterator[Field]:
    """Yields what would be the first nodes of these GraphDefs, or else of their functions.

    It passes over what cannot be a NodeDef, whose first five fields are all delimited.
    """
    for node in _children(source, graphs, 1) or _children(source, _functions(source, graphs), 3):
        if all(
            f.wire_type == wire.DELIMITED
            for f in leading_fields(source, node)
            if 1 <= f.number <= 5
        ):
            yield node


def _has_usual_op(source: Source, node: Field) -> bool:
    """Returns whether a node has one op, with no control character in it."""
    ops = _children(source, [node], 2)
    return len(ops) == 1 and bool(
        _OP_NAME.fullmatch(source.read(ops[0].start, min(ops[0].size, 200)))
    )
