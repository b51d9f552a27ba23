"""Decides whether a graph is small enough for its loops, branches and calls to stay single ops."""

import itertools
from collections.abc import Mapping

from tfnb import spelling
from tfnb.core import bodies, traits
from tfnb.core.graph import Graph
from tfnb.views import formatting
from tfnb.views.diagram.options import SMALL, Options
from tfnb.views.diagram.picture import Note
from tfnb.views.families import family

# `tf.function` names what it traces so. Such calls hold a model's layers, and nobody wrote them.
_TRACED = "__inference_"


def keeps_calls(stored: Graph, options: Options) -> bool:
    """Returns whether a graph is drawn from its stored nodes, and not from its flat model."""
    origin = stored.origin
    is_served = options.signature is not None or origin.saved_model is not None or origin.lite
    return not is_served and keeps_functions(stored, options)


def keeps_functions(graph: Graph, options: Options) -> bool:
    """Returns whether a graph's nodes are drawn without the functions that they run.

    They are if the graph is small even with those functions, and no option asks to look inside.
    """
    looks_inside = options.depth is not None or options.scope is not None
    named = filter(None, [options.around, *options.named])
    # A converter wrote a .tflite file's subgraphs, so their names say nothing.
    looks_inside = looks_inside or graph.origin.lite is not None
    if not graph.library or looks_inside or any(name not in graph.by_name for name in named):
        return False
    nodes = bodies.with_called(graph, graph)
    ops = (n for n in nodes if family(n.op) != "weight" and n.op not in traits.READ_OPS)
    if any(itertools.islice(ops, SMALL, None)):
        return False
    callees = (bodies.callee(graph, node) for node in nodes)
    return not any(called and called.name.startswith(_TRACED) for called in callees)


def note(graph: Graph, sources: Mapping[str, str]) -> Note | None:
    """Returns the note that names the functions left closed, or None if there are none.

    A copy goes by its name in `sources`.
    """
    used = (name for node in graph for name in bodies.functions_used(graph, node))
    closed = list(dict.fromkeys(sources.get(n, n) for n in used if n in graph.functions))
    if not closed:
        return None
    function, depth = map(spelling.parameter, ("function", "depth"))
    return Note(
        f"Functions not drawn: {', '.join(formatting.first_lines(closed, 6))}",
        f"{function} draws one, and {depth} opens them in place",
    )
