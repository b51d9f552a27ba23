"""Names of tensors and scopes."""

import itertools
import re
import string
from collections.abc import Collection, Container, Iterable
from typing import TypeAlias

# A node's name, and the port of one of its outputs.
TensorId: TypeAlias = tuple[str, int]

_VALID = re.compile(r"[A-Za-z0-9.][\w.\-/>]*", re.ASCII)


def is_valid(name: str) -> bool:
    """Returns whether TensorFlow accepts this as a node's name."""
    return bool(_VALID.fullmatch(name))


def split(tensor: str) -> TensorId:
    """Returns the node and port that a tensor name refers to.

    >>> split("conv/Relu"), split("split:1")
    (('conv/Relu', 0), ('split', 1))
    """
    if ":" in tensor:
        node, _, port = tensor.rpartition(":")
        if port.isascii() and port.isdigit() and len(port) < 10:
            return node, int(port)
    return tensor, 0


def node_of(tensor: str) -> str:
    """Returns the node's name in a tensor name such as `split:1`."""
    return split(tensor)[0] if ":" in tensor else tensor


def join(node: str, port: int) -> str:
    """Spells an input as TensorFlow does, leaving out port 0."""
    return f"{node}:{port}" if port else node


def plain(tensor: str) -> str:
    """Spells `node:0` as `node`."""
    return join(*split(tensor)) if ":" in tensor else tensor


def with_port(tensor: str) -> str:
    """Spells `node` as `node:0`."""
    return "{}:{}".format(*split(tensor))


def listed(given: str | Iterable[str]) -> list[str]:
    """Returns a list of names, given as a list or in one string with commas between them.

    >>> listed("a, b:1"), listed(["a,b"])
    (['a', 'b:1'], ['a,b'])
    """
    if isinstance(given, str):
        return [name.strip() for name in given.split(",") if name.strip()]
    return list(given)


def unquoted(text: str) -> str:
    """Trims the spaces and quotes that a shell or a paste leaves around a name.

    >>> unquoted(" 'conv/Relu' ")
    'conv/Relu'
    """
    return text.strip(string.whitespace + "'\"`\u2018\u2019\u201c\u201d")


def scope_of(name: str) -> str:
    """Returns the scope that a node is directly in, or "" at the top level."""
    return name.rpartition("/")[0]


def scopes_of(name: str) -> list[str]:
    """Returns every scope around a node, outermost first.

    >>> scopes_of("a/b/c")
    ['a', 'a/b']
    """
    return [name[:at] for at, char in enumerate(name) if char == "/" and at]


def common_scope(names: Collection[str]) -> str:
    """Returns the deepest scope that holds all the nodes.

    >>> common_scope(["a/bc/x", "a/bd/x"])
    'a'
    """
    columns = zip(*(name.split("/")[:-1] for name in names), strict=False)
    shared = itertools.takewhile(lambda parts: len(set(parts)) == 1, columns)
    return "/".join(parts[0] for parts in shared)


def is_within(name: str, scope: str) -> bool:
    """Returns whether a node is inside a scope, at any depth.

    A node that has a scope's own name counts as inside it, as `weights` does in `weights/`.
    """
    return name == scope or name.startswith(f"{scope}/")


def under(scope: str, name: str) -> str:
    """Joins a scope and a name without repeating what they share.

    >>> under("rnn/while", "while/add")
    'rnn/while/add'
    """
    parts = scope.split("/") if scope else []
    for start in range(len(parts)):
        if name.startswith("/".join(parts[start:]) + "/"):
            return "/".join([*parts[:start], name])
    return "/".join([*parts, name])


class Namer:
    """A source of free names. Calling it acts as `unique` does, in constant time."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.taken = set(taken)
        self._counts: dict[str, int] = {}

    def __call__(self, wanted: str) -> str:
        name = wanted
        while name in self.taken:
            self._counts[wanted] = self._counts.get(wanted, 0) + 1
            name = f"{wanted}_{self._counts[wanted]}"
        self.taken.add(name)
        return name


def unique(name: str, taken: Container[str]) -> str:
    """Returns `name`, or the first of `name_1`, `name_2`... that is free."""
    candidate, count = name, 0
    while candidate in taken:
        count += 1
        candidate = f"{name}_{count}"
    return candidate
