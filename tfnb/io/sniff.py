"""Tells from its structure which message a binary file holds.

Parsing cannot tell: protobuf accepts nearly any message as any other.
"""

import itertools
import re
from contextlib import suppress

from tfnb.io import wire
from tfnb.io.source import Source
from tfnb.io.wire import Field

_LOOKED_AT = 32
_OP_NAME = re.compile(rb"[\w<>./\-\x80-\xff]+")


def binary_kind(source: Source) -> str | None:
    """Returns `GraphDef`, `MetaGraphDef`, `SavedModel`, or None if it holds no node."""
    whole = Field(0, wire.DELIMITED, 0, 0, source.size)
    if _is_graph(source, whole):
        return "GraphDef"
    if _is_meta_graph(source, whole):
        return "MetaGraphDef"
    if any(_is_meta_graph(source, meta) for meta in _children(source, whole, 2)):
        return "SavedModel"
    return None


def leading_fields(source: Source, parent: Field | None = None) -> list[Field]:
    """Returns a message's first few fields, as far as they are well formed."""
    start, end = (parent.start, parent.end) if parent else (0, source.size)
    found = []
    with suppress(wire.WireError):
        for field in itertools.islice(wire.fields(source, start, end), _LOOKED_AT):
            found.append(field)
    return found


def _children(source: Source, parent: Field, number: int) -> list[Field]:
    """Returns those of a message's leading fields that are delimited and have that number."""
    wanted = (number, wire.DELIMITED)
    return [f for f in leading_fields(source, parent) if (f.number, f.wire_type) == wanted]


def _is_node(source: Source, field: Field) -> bool:
    """Returns whether a field looks like a NodeDef.

    A NodeDef's first five fields are all delimited, and the second is an op's name.
    """
    parts = leading_fields(source, field)
    if any(part.wire_type != wire.DELIMITED for part in parts if 1 <= part.number <= 5):
        return False
    ops = [part for part in parts if part.number == 2]
    return len(ops) == 1 and bool(
        _OP_NAME.fullmatch(source.read(ops[0].start, min(ops[0].size, 200)))
    )


def _is_graph(source: Source, field: Field) -> bool:
    if nodes := _children(source, field, 1):
        return any(_is_node(source, node) for node in nodes)
    return any(
        _is_node(source, node)
        for library in _children(source, field, 2)
        for function in _children(source, library, 1)
        for node in _children(source, function, 3)
    )


def _is_meta_graph(source: Source, field: Field) -> bool:
    return any(_is_graph(source, graph) for graph in _children(source, field, 2))
