"""Finds nodes by name, op or attribute."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from tfnb.core.node import Node
from tfnb.core.tensor import Tensor
from tfnb.views import formatting
from tfnb.views.diagram.drawn_graph import DrawnGraph
from tfnb.views.families import family


class Hit(NamedTuple):
    """A node that a search can find. `function` is None for a node of the view itself."""

    node: Node
    function: str | None


class Index:
    """A search index of a view's nodes, the nodes that it leaves out and, if asked, its functions'.

    Every word of a query must be in a node's name or op, or in an attribute as `name=value`.
    """

    def __init__(self, drawn_graph: DrawnGraph, with_functions: bool) -> None:
        whole = drawn_graph.whole
        nodes = {node.name: whole[node.name] for node in (*drawn_graph.graph, *whole)}
        self._hits = [
            Hit(n, None) for name, n in nodes.items() if name not in drawn_graph.stands_for
        ]
        is_flat = bool(drawn_graph.model.origin.flattening)
        for function in drawn_graph.model.library if with_functions else ():
            # The nodes of a flat model's loops are in the view already.
            unseen = (node for node in function.nodes if not (is_flat and node.name in nodes))
            self._hits += [Hit(node, function.name) for node in unseen]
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
