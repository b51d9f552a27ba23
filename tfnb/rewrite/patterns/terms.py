"""The parts that a pattern is made of."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from tfnb.core.dtypes import Array, DType
from tfnb.core.node import Node


@dataclass(frozen=True, eq=False)
class Wildcard:
    """Any tensor, or any value of an attribute. Without a name, it need not be the same twice."""

    name: str | None


@dataclass(frozen=True, eq=False)
class Several:
    """Any number of tensors, in an input that takes a list."""

    name: str | None


@dataclass(frozen=True, eq=False)
class Constant:
    """A constant with this value and dtype. None allows any."""

    value: Array | None = None
    dtype: DType | None = None


@dataclass(frozen=True, eq=False)
class Call:
    """A node that has one of the `ops`.

    Attributes:
        inputs: The terms for each of the op's arguments in order, or None for one that is free.
        is_open: Whether the op may have further arguments.
        attrs: Values, in which there may be wildcards.
        labels: Shell-style patterns for the node's `name` and `device`.
        among: The only nodes that it may be, if the others have been ruled out beforehand.
    """

    ops: tuple[str, ...]
    inputs: tuple["tuple[Term | Several, ...] | None", ...]
    is_open: bool = False
    attrs: Mapping[str, Any] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    among: Container[Node] | None = None


@dataclass(frozen=True, eq=False)
class Port:
    """One output of a call."""

    call: Call
    index: int


@dataclass(frozen=True, eq=False)
class Choice:
    """The first of several terms that fits."""

    options: tuple["Term", ...]


@dataclass(frozen=True, eq=False)
class Named:
    """A term whose tensor has a name."""

    name: str
    term: "Term"


Term: TypeAlias = Wildcard | Constant | Call | Port | Choice | Named


@dataclass(frozen=True, eq=False)
class Pattern:
    """A pattern that has been read.

    Attributes:
        outputs: The terms whose tensors it gives.
        names: Every name that a match may give a meaning, in the order of the text.
        inner: How many of the last outputs only join its parts. Matches may share their nodes.
    """

    text: str
    outputs: tuple[Term, ...]
    names: tuple[str, ...]
    inner: int = 0


def heads(term: Term) -> list[Term]:
    """Returns the calls, constants and wildcards that a term may be at its outermost."""
    match term:
        case Named(_, inner) | Port(inner, _):
            return heads(inner)
        case Choice(options):
            return [head for option in options for head in heads(option)]
    return [term]


def certain(term: "Term | Several", known: dict[Any, frozenset[Any]]) -> frozenset[Any]:
    """Returns the names and calls that every match of a term binds. `known` remembers them."""
    if term not in known:
        found: set[Any] = set()
        match term:
            case Wildcard(str(name)) | Several(str(name)):
                found = {name}
            case Named(name, inner):
                found = {name, *certain(inner, known)}
            case Port(call, _):
                found = set(certain(call, known))
            case Choice(options):
                found = set(frozenset.intersection(*(certain(o, known) for o in options)))
            case Call():
                below = [item for group in term.inputs for item in group or ()]
                values = [v if isinstance(v, list) else [v] for v in term.attrs.values()]
                below += [v for items in values for v in items if isinstance(v, Wildcard)]
                found = {term}.union(*(certain(item, known) for item in below))
        known[term] = frozenset(found)
    return known[term]
