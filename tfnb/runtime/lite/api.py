"""Computes tensors of a TensorFlow Lite model."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tfnb.core import bodies, edits, limits, names, ports
from tfnb.core.dtypes import Array, DType
from tfnb.core.graph import Graph, derived
from tfnb.core.lite import ops
from tfnb.core.lite.model import LiteModel
from tfnb.core.lite.quantization import Quantization
from tfnb.core.names import TensorId
from tfnb.core.node import Node
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import TfnbError, listing, warn
from tfnb.model.resolver import Resolver
from tfnb.runtime.lite.process import PROCESS, LiteError

_RANDOM_OPS = frozenset({"MULTINOMIAL", "RANDOM_STANDARD_NORMAL", "RANDOM_UNIFORM"})
_STATEFUL_OPS = _RANDOM_OPS | {"CALL_ONCE", "HASHTABLE", "VAR_HANDLE"}


def quantization_of(graph: Graph, key: TensorId) -> tuple[Quantization, DType] | None:
    """Returns how a tensor's codes stand for real numbers, and their dtype. None if they do not."""
    if not graph.origin.lite or key[0] not in graph:
        return None
    found, dtype = Quantization.of(graph[key[0]], key[1]), ports.dtype_of(graph, names.join(*key))
    return (found, dtype) if found and dtype and dtype.is_integer else None


def with_codes(graph: Graph, feeds: Mapping[str, Any]) -> dict[str, Any]:
    """Returns feeds in which floats for a quantized input are its codes, and warns of each."""
    coded, resolver = dict(feeds), Resolver(graph)
    keys = resolver.signature.inputs if resolver.signature else {}
    nodes = (node.name for node in graph if node.op == "Placeholder")
    inputs = {spelt for name in nodes for spelt in (name, f"{name}:0")}
    for name, value in feeds.items():
        is_known = isinstance(name, str) and (name in keys or name in inputs)
        found = quantization_of(graph, names.split(resolver.input(name))) if is_known else None
        if found and (array := _floats(value)) is not None:
            coded[name] = found[0].codes(array, found[1])
            clipped = found[0].count_clipped(array, found[1])
            warn(
                f"{name!r} takes {found[1]} codes, so its floats are quantized with {found[0]}"
                + (f", and {clipped:,} of them are clipped to that range" if clipped else "")
            )
    return coded


def _floats(value: Any) -> Array | None:
    try:
        array = np.asarray(value)
    except ValueError:  # Feeding it says what is wrong.
        return None
    return array if array.dtype.kind == "f" else None


def evaluate(
    graph: Graph, fed: Mapping[TensorId, Array], fetches: Mapping[str, TensorId]
) -> dict[str, Array]:
    """Runs a model's default signature from its first state, and returns the fetches by name."""
    return fetched(values(graph, fed, list(fetches.values())), fetches)


def fetched(found: Mapping[TensorId, Array], fetches: Mapping[str, TensorId]) -> dict[str, Array]:
    """Returns the fetches among a run's values by name, or raises if one has no value."""
    if lacking := [name for name, key in fetches.items() if key not in found]:
        raise TfnbError(f"LiteRT has no value to give for {listing(lacking)}")
    return {name: found[key] for name, key in fetches.items()}


def values(
    graph: Graph, fed: Mapping[TensorId, Array], wanted: Sequence[TensorId]
) -> dict[TensorId, Array]:
    """Runs a model as `evaluate` does, and returns those of some tensors that have a value."""
    lite = _unchanged(graph)
    entry, signature = lite.entry, next(iter(lite.signatures), "")
    fed = _complete(graph, entry.inputs, fed, wanted)
    index = {names.split(name): at for name, at in entry.tensors.items()}
    outputs = {names.split(spec.name) for spec in entry.outputs}
    asked = [key for key in dict.fromkeys(wanted) if key in index and _has_value(graph, key)]
    keys = lite.signatures[signature].inputs if signature else {}
    request = {
        "signature": signature,
        "subgraph": entry.subgraph,
        "keys": {key: index[names.split(spec.name)] for key, spec in keys.items()},
        "inputs": {index[key]: np.asarray(value, order="C") for key, value in fed.items()},
        "wanted": [index[key] for key in asked],
        "keeps_tensors": not outputs.issuperset(asked),
        "has_state": _has_state(graph),
    }
    try:
        answers, refusal = PROCESS.run(lite.content, request, graph.origin.label)
    except LiteError as error:
        raise _explained(graph, str(error)) from None
    if refusal:
        warn(
            f"LiteRT fails on {graph.origin.label} with its default settings, so it ran without "
            f"the XNNPACK delegate, as your app would have to: {refusal}"
        )
    pairs = zip(asked, answers, strict=True)
    return {key: _as_result(value) for key, value in pairs if value is not None}


def _as_result(value: Any) -> Array:
    """Returns a value as `run` gives it: as a writable array, with strings as `bytes` objects."""
    array = np.asarray(value)
    return array.astype(object) if array.dtype.kind == "S" else np.require(array, None, "W")


def _has_value(graph: Graph, key: TensorId) -> bool:
    return ports.dtype_of(graph, names.join(*key)) not in ("resource", "variant")


def _unchanged(graph: Graph) -> LiteModel:
    """Returns a graph's file, or raises if its nodes are no longer that file's."""
    lite = graph.origin.lite
    assert lite
    if not all(graph.by_name.get(node.name) is node for node in lite.entry.nodes):
        raise TfnbError(
            f"the nodes of {graph.origin.label} were changed after it was loaded, and LiteRT runs "
            "only the file; change the source, and convert that again"
        )
    return lite


def _complete(
    graph: Graph,
    specs: Sequence[TensorSpec],
    fed: Mapping[TensorId, Array],
    wanted: Sequence[TensorId],
) -> dict[TensorId, Array]:
    """Returns a value for every input, or raises if one that matters is not fed.

    LiteRT runs every op, so an input that the wanted tensors do not depend on gets zeros.
    """
    inputs = {names.split(spec.name): spec for spec in specs}
    if inner := [names.join(*key) for key in fed if key not in inputs]:
        raise TfnbError(
            f"cannot feed {listing(inner)}: a TensorFlow Lite model is fed only at its inputs, "
            f"which are {listing([spec.name for spec in specs]) or 'none'}"
        )
    lacking = {key: spec for key, spec in inputs.items() if key not in fed}
    needed = edits.ancestors(graph, (name for name, _ in wanted)) if lacking else set()
    if unfed := [name for name, _ in lacking if name in needed or _has_state(graph)]:
        raise TfnbError(f"the outputs need a feed for {listing(unfed, limit=30)}")
    return {**fed, **{key: _zeros(spec) for key, spec in lacking.items()}}


def _zeros(spec: TensorSpec) -> Array:
    assert spec.dtype
    shape = tuple(1 if dim is None else dim for dim in spec.shape.dims or ())
    limits.TENSOR_BYTES.check(math.prod(shape) * spec.dtype.numpy.itemsize, repr(spec.name))
    return np.full(shape, b"" if spec.dtype == "string" else 0, spec.dtype.numpy)


def has_variables(graph: Graph) -> bool:
    """Returns whether a model has variables or recurrent states, which last between runs."""
    nodes = bodies.with_called(graph, graph)
    return any(node.op == "VAR_HANDLE" or "is_variable" in node.attrs for node in nodes)


@derived
def _has_state(graph: Graph) -> bool:
    """Returns whether one run may leave something behind for the next."""

    def is_stateful(node: Node) -> bool:
        return (
            node.op in _STATEFUL_OPS or ops.IS_CUSTOM in node.attrs or "is_variable" in node.attrs
        )

    return any(map(is_stateful, bodies.with_called(graph, graph)))


def _explained(graph: Graph, said: str) -> TfnbError:
    """Returns the error for what LiteRT has said, with the next step if it lacks an op."""
    label, nodes = graph.origin.label, bodies.with_called(graph, graph)
    custom = list(dict.fromkeys(node.op for node in nodes if ops.IS_CUSTOM in node.attrs))
    flex = [op for op in custom if op.startswith("Flex")]
    if flex and ("Select TensorFlow op" in said or "Flex" in said):
        return TfnbError(
            f"LiteRT cannot run {label}: it has no kernels for the Flex ops {listing(flex)}, which "
            "need TensorFlow itself. Replace those ops in the source, and convert that again"
        )
    if found := re.search(r"unresolved custom op: (\S+?)\.?(See|\s|$)", said):
        others = [op for op in custom if op != found[1]]
        return TfnbError(
            f"LiteRT cannot run {label}: it has no kernel for the custom op {found[1]!r}"
            + (f". The model's other custom ops are {listing(others)}" if others else "")
            + ". A kernel from `tfnb.register_op` serves only the source"
        )
    return TfnbError(f"LiteRT cannot run {label}: {said}")
