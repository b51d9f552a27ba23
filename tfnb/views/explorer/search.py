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
        named = dict.fromkeys([node.name for node in (*drawn_graph.graph, *whole)])
        by_name, stands_for = whole.by_name, drawn_graph.stands_for
        self._nodes = [by_name[name] for name in named if name not in stands_for]
        details = graph_view.op_details().items()
        shown = {name: _lines(lines) for name, lines in details if lines}
        self._labels = set(labels_in("\n".join(set(shown.values()))))
        self._shown = [shown.get(node.name, "") for node in self._nodes]
        self._functions: list[str | None] = [None] * len(self._nodes)
        is_flat = bool(drawn_graph.model.origin.flattening)
        for function in drawn_graph.model.library if graph_view.function is None else ():
            # The nodes of a flat model's loops are in the view already.
            unseen = [node for node in function.nodes if not (is_flat and node.name in named)]
            self._nodes += unseen
            self._shown += [""] * len(unseen)
            self._functions += [function.name] * len(unseen)
        self._names = [normalized(f"{node.name}\n{node.op}") for node in self._nodes]

    @cached_property
    def _with_attributes(self) -> list[str]:
        """Each node's names, and then its attributes."""
        pairs = zip(self._names, self._nodes, strict=True)
        return [_lines([names, *_attributes(node)]) for names, node in pairs]

    def _matching(self, query: Query, names: list[str]) -> list[Entry]:
        """Returns the nodes that match by their entry in `names`, or by what their boxes say."""
        return [
            (Hit(self._nodes[at], self._functions[at]), Text(names[at], self._shown[at]))
            for at in query.places_in(names, self._shown)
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
        A scope that a word names in full comes first, starting with its main op. What the view
        leaves out, and weights, come after the rest.
        """
        query, exact = Query(typed, self._labels), typed.strip().lower()
        if not query:
            return []
        found = dict(
            self._matching(query, self._with_attributes if "=" in typed else self._names)
            or query.matching(self._groups())
            or self._matching(query, self._with_attributes)
        )

        words = exact.split()

        def rank(hit: Hit) -> tuple[object, ...]:
            node, graph_view = hit.node, self._graph_view
            path, op = f"/{node.name.lower()}/", node.op.lower()
            whole = sum(word != op and f"/{word}/" in path for word in words)
            return (
                path != f"/{exact}/",
                op not in words,
                -whole,
                bool(hit.function) or not graph_view.shows(node.name),
                family(node.op) == "weight" or node.op == "Identity",
                not query.matches(Text(found[hit].names)),
                -graph_view.prominence(node.name) if whole else 0,
            )

        return sorted(found, key=rank)


def _lines(lines: Iterable[str]) -> str:
    return normalized("\n".join(lines))


def _rows(box: Box) -> list[str]:
    copies = [f"×{box.copies:,} {box.remark}"] if box.copies > 1 else []
    return [*copies, *box.steps, *box.details]


def _attributes(node: Node) -> Iterator[str]:
    """Yields a node's device and attributes as `name=value`, without spaces or quotes."""
    yield f"device={node.device}"
    for name, value in node.attrs.items():
        text = value.dtype if isinstance(value, Tensor) else formatting.value(value)
        yield f"{name}={text}".replace("'", "").replace(" ", "")
