"""Refuses a rewrite's input or result if its wiring is broken."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

from tfnb.analysis import check_ops
from tfnb.analysis.check import wiring_faults
from tfnb.analysis.inference import infer
from tfnb.core import bodies
from tfnb.core.graph import Graph, derived
from tfnb.errors import TfnbError
from tfnb.ops.bound import FAILURES

_MAX_LISTED = 5


def require_sound(graph: Graph, preface: str = "") -> None:
    """Raises if a graph's names or edges are broken. The error starts with `preface`.

    Unknown ops are allowed, since graphs for devices have them. Dangling inputs are not.
    """
    if faults := _faults(graph):
        more = f"\n  and {len(faults) - _MAX_LISTED:,} more" if len(faults) > _MAX_LISTED else ""
        preface = preface or f"{graph.origin.label} is broken"
        raise TfnbError(f"{preface}:\n  " + "\n  ".join(faults[:_MAX_LISTED]) + more)


@derived
def _faults(graph: Graph) -> list[str]:
    """Returns the faults in a graph's wiring. A pass that changes nothing is not checked again."""
    return [f"{kind}: {node!r} {message}" for kind, node, message in wiring_faults(graph)]


@contextmanager
def blaming_misfits(graph: Graph) -> Iterator[None]:
    """Blames a failure inside the block on a node that does not fit its op, if there is one."""
    try:
        yield
    except TfnbError:
        raise
    except FAILURES as error:
        faults = (f for _, part in bodies.graph_and_bodies(graph) for f in check_ops.faults(part))
        misfits = ((node, said) for kind, node, said in faults if kind != "unknown op")
        for node, said in chain(misfits, infer(graph).top.clashes.items()):
            raise TfnbError(f"it failed on a graph in which {node!r} {said}") from error
        raise


def validate_result(graph: Graph, work: str) -> Graph:
    """Returns a rewrite's result, or raises if it is broken. `work` names the rewrite."""
    require_sound(graph, f"{work} would give a broken graph")
    return graph
