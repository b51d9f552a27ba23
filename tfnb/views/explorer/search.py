"""Finds nodes by name, op or attribute."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.tensor import Tensor
from tfnb.views import formatting
from tfnb.views.families import family


class Hit(NamedTuple):
    """A node that a search can find. `function` is None for a node of the view itself."""

    node: Node
    function: str | None


class Index:
    """A search index of a view's nodes, the nodes that it leaves out and, if asked, its functions'.

    Every word of a query must be in a node's name or op, or in an attribute as `name=value`.
    """

    def __init__(self, view: Graph, whole: Graph, with_functions: bool) -> None:
        self._hits = [Hit(node, None) for node in view]
        self._hits += [Hit(node, None) for node in whole if node.name not in view]
        if with_functions:
            self._hits += [Hit(node, f.name) for f in whole.library for node in f.nodes]
        self._names = [f"{hit.node.name}\n{hit.node.op}".lower() for hit in self._hits]

    @cached_property
    def _full_texts(self) -> list[str]:
        """Returns the text to search for each node: its name, op and attributes."""
        pairs = zip(self._names, self._hits, strict=True)
        return ["\n".join([name, *_attributes(hit.node)]).lower() for name, hit in pairs]

    def find(self, query: str) -> list[Hit]:
        """Returns the nodes that match a query, with exact matches first and weights last.

        Attributes count if the query has an `=`, or if nothing else matches.
        """
        wanted = query.lower().replace(" = ", "=").split()

        def matching(texts: list[str]) -> list[Hit]:
            found: range | list[int] = range(len(texts))
            for word in wanted:
                found = [at for at in found if word in texts[at]]
            return [self._hits[at] for at in found]

        if not wanted:
            return []
        hits = ("=" not in query and matching(self._names)) or matching(self._full_texts)
        exact = query.strip().lower()

        def rank(hit: Hit) -> tuple[bool, ...]:
            node = hit.node
            is_weight = family(node.op) == "weight" or node.op == "Identity"
            return node.name.lower() != exact, node.op.lower() != exact, is_weight

        return sorted(hits, key=rank)


def _attributes(node: Node) -> Iterator[str]:
    """Yields a node's device and attributes as `name=value`, without spaces or quotes."""
    yield f"device={node.device}"
    for name, value in node.attrs.items():
        text = value.dtype if isinstance(value, Tensor) else formatting.value(value)
        yield f"{name}={text}".replace("'", "").replace(" ", "")
