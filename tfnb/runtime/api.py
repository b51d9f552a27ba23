"""`run`, which computes tensors of a model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tfnb.core import limits, names, ports
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.errors import TfnbError
from tfnb.io.checkpoint.api import Values
from tfnb.model.choose import model_for
from tfnb.model.flat import flat_model
from tfnb.model.load import Model, load
from tfnb.model.resolver import Names, Resolver
from tfnb.ops.custom import Kernels, definitions
from tfnb.ops.state import DEAD, Handle, Variable
from tfnb.ops.support.tensor_list import TensorList
from tfnb.runtime.feeds import Feeds, loaded_feeds, resolve_feeds, with_names
from tfnb.runtime.lite import api as lite
from tfnb.runtime.runner import Runner
from tfnb.runtime.steps import CONTROL


def run(
    model: Model,
    feeds: Feeds = None,
    outputs: Names = None,
    *,
    signature: str | None = None,
    checkpoint: Values | None = None,
    initialize: bool = False,
    ops: Kernels | None = None,
    seed: int = 0,
    progress: bool = True,
) -> dict[str, Array]:
    """Runs as much of a graph as the outputs need, in NumPy.

    LiteRT's interpreter runs a TensorFlow Lite model, which needs the extra `tfnb[lite]`.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        feeds: Values for any tensors, by name or signature key. Or an array for the one input, or
            the path of an `.npz` file, or of a picture, which `read_image` then reads.
        outputs: Names of tensors or signature keys. By default, the signature's or the likely ones.
        signature: Which of a SavedModel's. By default, `serving_default` or else the first.
        checkpoint: Values for its variables.
        initialize: Starts a variable that has no saved value as the graph's initialiser says.
        ops: Kernels for this run only, by op or by node name. See `register_op`.
        seed: For the random ops that state no seed of their own.
        progress: Shows a bar on stderr once a run has taken two seconds.

    Returns:
        An array for each output, under the name that it was asked for by.

    Raises:
        TfnbError: The model cannot be loaded, a name does not exist, a feed is missing or does not
            fit, an op has no kernel, or a node fails.

    Example:
        >>> import tfnb
        >>> tfnb.run("tfadd_with_ckpt", {"x_hold": [1]}, "x_y_sum")
        {'x_y_sum': array([43], dtype=int32)}
    """
    stored = load(model, checkpoint=checkpoint)
    feeds = loaded_feeds(feeds, stored, signature)
    if stored.origin.lite:
        return _run_lite(flat_model(stored, signature), feeds, outputs, ops or checkpoint)
    graph = model_for(stored, feeds, fetches=outputs, signature=signature, prefer_stored=True)
    runner = Runner(graph, seed=seed, initialize=initialize, custom=definitions(ops))
    fetches = resolve_fetches(graph, outputs, signature)
    fed = resolve_feeds(graph, with_names(graph, feeds, fetches.values(), signature), signature)
    return evaluate(runner, fed, fetches, progress)


def _run_lite(graph: Graph, feeds: Feeds, outputs: Names, unusable: object) -> dict[str, Array]:
    """Runs a TensorFlow Lite model. Kernels or a checkpoint are `unusable`, and an error."""
    if unusable:
        raise TfnbError(
            f"LiteRT runs {graph.origin.label} as it is, so it takes neither kernels nor a "
            "checkpoint; give them to the source"
        )
    fetches = resolve_fetches(graph, outputs)
    fed = resolve_feeds(graph, lite.with_codes(graph, with_names(graph, feeds, fetches.values())))
    return lite.evaluate(graph, fed, {n: key for n, key in fetches.items() if key[1] != CONTROL})


def evaluate(
    runner: Runner, fed: Mapping[TensorId, Array], fetches: Mapping[str, TensorId], progress: bool
) -> dict[str, Array]:
    """Runs a graph, and returns a fresh array for each fetch that has a value."""
    keys = list(fetches.values())
    with runner.showing_progress(keys, fed, progress):
        values = runner.run(keys, fed)
    # A value that repeats one element took no room in the run, and is now spelt out.
    size = sum(value.nbytes for value in values if isinstance(value, np.ndarray))
    limits.RUN_BYTES.check(size, f"returning {size:,} bytes of outputs")
    pairs = zip(fetches.items(), values, strict=True)
    return {name: as_result(name, value) for (name, key), value in pairs if key[1] != CONTROL}


def resolve_fetches(
    graph: Graph, outputs: Names, signature: str | None = None
) -> dict[str, TensorId]:
    """Returns the tensors to fetch, by name. A node without outputs is run for its effect."""
    return {
        name: (tensor, CONTROL)
        if tensor in graph and ports.output_ports(graph, graph[tensor]) == []
        else names.split(tensor)
        for name, tensor in Resolver(graph, signature).named_outputs(outputs, allow_ops=True)
    }


def as_result(name: str, value: Any) -> Array:
    """Returns a fetched value as a new array, or raises if it is dead or a handle.

    A list of tensors, in which a loop collects its results, is stacked once it is full.
    """
    if value is DEAD:
        raise TfnbError(f"{name!r} has no value: it is in a branch that was not taken")
    if isinstance(value, Variable):
        value = value.read()
    if (
        isinstance(value, TensorList)
        and len(value)
        and all(map(value.is_written, range(len(value))))
    ):
        value = value.gather(range(len(value)), None)
    if isinstance(value, Handle):
        raise TfnbError(f"{name!r} is a handle, which has no value to fetch")
    # A view may share its memory with a feed, a weight or another result.
    return np.array(value, order="C")
