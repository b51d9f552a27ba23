"""Finds nodes by their names, ops and attributes, and by what their boxes say."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from tfnb.core import garbage_collection
from tfnb.core.node import Node
from tfnb.core.tensor import Tensor
from tfnb.views import formatting
from tfnb.views.diagram.picture import Box
from tfnb.views.explorer.graph_view import GraphView
from tfnb.views.explorer.query import Query, Text, labels_in, normalized
from tfnb.views.families import family


class Hit(NamedTuple):
    """A node that a search can find. `function` is None for a node of the view itself."""

    node: Node
    function: str | None


Entry = tuple[Hit, Text]


class Index:
    """A search index of a view's nodes, the nodes that it leaves out, and a graph's functions."""

    @garbage_collection.paused()
    def __init__(self, graph_view: GraphView) -> None:
        self._graph_view, drawn_graph = graph_view, graph_view.drawn_graph
        whole = drawn_graph.whole
        nodes = {node.name: whole[node.name] for node in (*drawn_graph.graph, *whole)}
        hits = [Hit(n, None) for name, n in nodes.items() if name not in drawn_graph.stands_for]
        is_flat = bool(drawn_graph.model.origin.flattening)
        for function in drawn_graph.model.library if graph_view.function is None else ():
            # The nodes of a flat model's loops are in the view already.
            unseen = (node for node in function.nodes if not (is_flat and node.name in nodes))
            hits += [Hit(node, function.name) for node in unseen]
        shown = {box.nodes[0].name: _lines(box.details) for box in graph_view.op_boxes()}
        self._labels = set(labels_in("\n".join(set(shown.values()))))
        self._nodes: list[Entry] = [
            (hit, Text(_names(hit.node), "" if hit.function else shown.get(hit.node.name, "")))
            for hit in hits
        ]

    @cached_property
    def _with_attributes(self) -> list[Entry]:
        return [
            (hit, text._replace(names=_lines([text.names, *_attributes(hit.node)])))
            for hit, text in self._nodes
        ]

    def _groups(self) -> Iterator[Entry]:
        """Yields each layer, and each box in the picture, as a hit on its main node."""
        graph_view = self._graph_view
        whole, stands_for = graph_view.drawn_graph.whole, graph_view.drawn_graph.stands_for
        for box in (*graph_view.layer_boxes, *graph_view.picture.boxes):
            named = (n.name for n in box.nodes if n.name in whole and n.name not in stands_for)
            if name := next(named, None):
                names = _lines([box.title, box.name, name])
                shown = _lines(_rows(box))
                yield Hit(whole[name], None), Text(names, shown)

    def find(self, typed: str) -> list[Hit]:
        """Returns the nodes that match a query, with exact matches first.

        A node matches by its name, its op and what its own box says. If none does, the boxes of
        layers and groups count, and then attributes. With an `=`, attributes count at once.
        What the view leaves out, and weights, come after the rest.
        """
        query, exact = Query(typed, self._labels), typed.strip().lower()

        if not query:
            return []
        found = dict(
            query.matching(self._with_attributes if "=" in typed else self._nodes)
            or query.matching(self._groups())
            or query.matching(self._with_attributes)
        )

        def rank(hit: Hit) -> tuple[bool, ...]:
            node = hit.node
            return (
                node.name.lower() != exact,
                node.op.lower() not in exact.split(),
                bool(hit.function) or not self._graph_view.shows(node.name),
                family(node.op) == "weight" or node.op == "Identity",
                not query.matches(Text(found[hit].names)),
            )

        return sorted(found, key=rank)


def _lines(lines: Iterable[str]) -> str:
    return normalized("\n".join(lines))


def _names(node: Node) -> str:
    return _lines([node.name, node.op])


def _rows(box: Box) -> list[str]:
    copies = [f"×{box.copies:,} {box.remark}"] if box.copies > 1 else []
    return [*copies, *box.steps, *box.details]


def _attributes(node: Node) -> Iterator[str]:
    """Yields a node's device and attributes as `name=value`, without spaces or quotes."""
    yield f"device={node.device}"
    for name, value in node.attrs.items():
        text = value.dtype if isinstance(value, Tensor) else formatting.value(value)
        yield f"{name}={text}".replace("'", "").replace(" ", "")
