"""Computes tensors."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from tfnb.core import names, ports
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.errors import TfnbError
from tfnb.io import arrays
from tfnb.io.checkpoint.api import Values
from tfnb.io.load import Model, load
from tfnb.model import boundary
from tfnb.ops.custom import Kernels, definitions
from tfnb.ops.state import DEAD, Handle, Variable
from tfnb.runtime import feeds as feeding
from tfnb.runtime.executor import Observer
from tfnb.runtime.plan import CONTROL, Key
from tfnb.runtime.session import Session

if TYPE_CHECKING:
    from tqdm import tqdm

Feeds: TypeAlias = Mapping[str, Any] | str | os.PathLike[str] | None
Outputs: TypeAlias = str | Iterable[str] | None

_SECONDS_BEFORE_PROGRESS = 2


def run(
    model: Model,
    feeds: Feeds = None,
    outputs: Outputs = None,
    *,
    signature: str | None = None,
    checkpoint: Values | None = None,
    initialize: bool = False,
    ops: Kernels | None = None,
    seed: int = 0,
    progress: bool = True,
) -> dict[str, Array]:
    """Runs as much of a graph as the outputs need, in NumPy, and returns them by the names given.

    Args:
        model: Anything that `load` takes.
        feeds: Values for any tensors, by name or signature key, or the path of an `.npz` file.
        outputs: Names of tensors or signature keys. By default, the signature's or the likely ones.
        signature: Which of a SavedModel's. By default, `serving_default` or else the first.
        checkpoint: Values for its variables.
        initialize: Starts a variable that has no saved value as the graph's initialiser says.
        ops: Kernels for this run only, by op or by node name. See `register_op`.
        seed: For the random ops that state no seed of their own.
        progress: Shows a bar on stderr once a run has taken two seconds.

    >>> from tfnb import tfcompile_graph
    >>> run(tfcompile_graph("tfadd_with_ckpt"), {"x_hold": [1]}, "x_y_sum")
    {'x_y_sum': array([43], dtype=int32)}
    """
    graph = load(model, checkpoint=checkpoint)
    session = Session(graph, seed=seed, initialize=initialize, custom=definitions(ops))
    fed, fetches = given(graph, feeds, signature), fetched(graph, outputs, signature)
    return evaluate(session, fed, fetches, progress)


def given(graph: Graph, feeds: Feeds, signature: str | None = None) -> dict[Key, Array]:
    if isinstance(feeds, str | os.PathLike):
        feeds = arrays.load_arrays(feeds)
    if not isinstance(feeds, Mapping | None):
        raise TfnbError(f"feeds are a dict of values by tensor name, not a {type(feeds).__name__}")
    return feeding.resolved(graph, feeds or {}, signature)


def evaluate(
    session: Session, fed: Mapping[Key, Array], fetches: Mapping[str, Key], progress: bool
) -> dict[str, Array]:
    from tqdm import tqdm

    _, count = session.plan(list(fetches.values()), fed)
    wait = _SECONDS_BEFORE_PROGRESS
    with tqdm(total=count, unit="node", delay=wait, leave=False, disable=not progress) as bar:
        if progress:
            session.observe(_advancing(bar))
        values = session.run(list(fetches.values()), fed)
    pairs = zip(fetches.items(), values, strict=True)
    return {name: _result(name, value) for (name, key), value in pairs if key[1] != CONTROL}


def fetched(graph: Graph, outputs: Outputs, signature: str | None = None) -> dict[str, Key]:
    """A node without outputs, such as a training step, is run for its effect."""
    chosen = boundary.chosen_signature(graph, signature)
    if outputs is None:
        outputs = list(chosen.outputs) if chosen else [s.name for s in boundary.outputs(graph)]
    fetches = {}
    for name in names.listed(outputs):
        is_key = chosen and name in chosen.outputs
        if not is_key and name in graph and ports.output_ports(graph, graph[name]) == []:
            fetches[name] = name, CONTROL
        else:
            fetches[name] = boundary.find_output(graph, name, signature)
    if not fetches:
        raise TfnbError("say which outputs to compute")
    return fetches


def _advancing(bar: "tqdm[Any]") -> Observer:
    """A node in a loop counts once, but keeps the clock going."""
    seen: set[Node] = set()

    def observe(function: str, node: Node, values: list[Any], seconds: float) -> None:
        bar.update(node not in seen)
        seen.add(node)

    return observe


def _result(name: str, value: Any) -> Array:
    if value is DEAD:
        raise TfnbError(f"{name!r} has no value: it is in a branch that was not taken")
    if isinstance(value, Variable):
        value = value.read()
    if isinstance(value, Handle):
        raise TfnbError(f"{name!r} is a handle, which has no value to fetch")
    # A view may share its memory with a feed, a weight or another result.
    return np.array(value, order="C")
