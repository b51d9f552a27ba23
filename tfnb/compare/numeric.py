"""Runs two graphs on the same inputs."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tfnb import spelling
from tfnb.compare import samples
from tfnb.core import names, remote, traits
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.core.node import Node
from tfnb.core.signature_def import Signature, TensorSpec
from tfnb.errors import MissingKeyError
from tfnb.model.resolver import Names, ResolvedShapes, Resolver
from tfnb.ops.custom import Kernels, definitions
from tfnb.runtime import api
from tfnb.runtime.api import resolve_fetches
from tfnb.runtime.feeds import Feeds, resolve_feeds
from tfnb.runtime.session import Session

# Floats that differ by less than this share of their peak differ by rounding.
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Deviation:
    """The difference between one tensor's values in two graphs.

    Both figures are infinite where values cannot be matched up.

    Attributes:
        tensor: The tensor's name.
        error: The largest absolute difference.
        relative: That, as a share of the first graph's largest absolute value.
        is_same: Whether the values are equal or, for floats, differ only by rounding.
    """

    tensor: str
    error: float
    relative: float
    is_same: bool


def deviation(tensor: str, expected: Array, actual: Array) -> Deviation:
    """Measures how far a tensor's values are from those expected.

    Integers and strings must be equal. NaNs match where both have one.
    """
    if expected.shape != actual.shape or expected.dtype != actual.dtype:
        return Deviation(tensor, math.inf, math.inf, False)
    differs = np.asarray((expected != actual) & ((expected == expected) | (actual == actual)))
    if not differs.any():
        return Deviation(tensor, 0.0, 0.0, True)
    if expected.dtype == object:
        return Deviation(tensor, math.inf, math.inf, False)
    wide = np.complex128 if expected.dtype.kind == "c" else np.float64
    with np.errstate(all="ignore"):
        gaps = np.abs(expected[differs].astype(wide) - actual[differs].astype(wide))
        error = math.inf if np.isnan(gaps).any() else float(gaps.max())
        peak = float(np.abs(expected[np.isfinite(expected)].astype(wide)).max(initial=0))
    relative = error / peak if peak else math.inf
    return Deviation(
        tensor, error, relative, expected.dtype.kind not in "iub" and relative <= TOLERANCE
    )


@dataclass(frozen=True)
class Comparison:
    """The differences between two graphs' results on the same inputs.

    Attributes:
        outputs: For each output, its `tensor`, `error`, `relative` and `is_same`.
        first: The same for the earliest tensor of the second graph that is not as in the first,
            or None if there is none or inner tensors were not traced.
    """

    outputs: tuple[Deviation, ...]
    first: Deviation | None = None

    @property
    def is_same(self) -> bool:
        """Whether all the outputs agree, up to rounding."""
        return all(output.is_same for output in self.outputs)

    @property
    def relative(self) -> float:
        """The largest relative error among the outputs."""
        return max((output.relative for output in self.outputs), default=0.0)


@dataclass(frozen=True)
class Baseline:
    """One graph's results, and what it takes to get another's.

    Attributes:
        inner: Every computed tensor in order, where those are traced.
        signature: The first graph's, whose keys find its tensors in a graph that has other names.
    """

    fed: Mapping[TensorId, Array]
    fetches: Mapping[str, TensorId]
    values: Mapping[str, Array]
    inner: Mapping[str, Array] | None
    seed: int
    ops: Kernels | None
    signature: Signature | None

    @staticmethod
    def of(
        graph: Graph,
        feeds: Feeds,
        outputs: Names,
        *,
        inputs: Iterable[str] = (),
        input_shapes: ResolvedShapes | None = None,
        seed: int = 0,
        ops: Kernels | None = None,
        trace: bool = False,
    ) -> "Baseline":
        """Runs a graph, with random values for what is not fed, and returns its results.

        `inputs` get random values as Placeholders do, though they may be any tensors.
        """
        fetches, given = resolve_fetches(graph, outputs), resolve_feeds(graph, feeds)
        if not (given or inputs):
            inputs = samples.inner_inputs(graph, fetches.values())
        fed = samples.complete_feeds(graph, given, fetches.values(), input_shapes, seed, inputs)
        inner: Mapping[str, Array] | None = {} if trace else None
        return Baseline(fed, fetches, {}, inner, seed, ops, Resolver(graph).signature).rerun(graph)

    def with_renamed_inputs(self, inputs: Iterable[tuple[str, str]]) -> "Baseline":
        """Returns the baseline with its feeds renamed, given each input's old and new name."""
        keys = {names.split(old): names.split(new) for old, new in inputs}
        return replace(self, fed={keys.get(key, key): value for key, value in self.fed.items()})

    def rerun(self, graph: Graph) -> "Baseline":
        """Runs a graph that has inputs and outputs of the same names."""
        inner: dict[str, Array] = {}

        def keep(function: str, node: Node, values: list[Any], seconds: float) -> None:
            if not function and node.op not in traits.CONSTANT_OPS:
                arrays = ((at, v) for at, v in enumerate(values) if isinstance(v, np.ndarray))
                inner.update((names.join(node.name, port), value) for port, value in arrays)

        traced = self.inner is not None
        session = Session(
            graph, seed=self.seed, custom=definitions(self.ops), observers=[keep] if traced else []
        )
        old, new = self.signature, Resolver(graph).signature
        inputs = _by_keys(old.inputs, new.inputs) if old and new else {}
        outputs = _by_keys(old.outputs, new.outputs) if old and new else {}
        renamed = ((inputs.get(key, key), value) for key, value in self.fed.items())
        fed = {key: value for key, value in renamed if key[0] in graph}
        fetches = {
            name: outputs.get(key) or _locate_output(graph, name, key)
            for name, key in self.fetches.items()
        }
        values = api.evaluate(session, fed, fetches, progress=True)
        return replace(self, values=values, inner=inner if traced else None)

    def compare(self, other: "Baseline") -> Comparison:
        """Returns how another run's results differ from these."""
        outputs = tuple(deviation(name, v, other.values[name]) for name, v in self.values.items())
        ours = self.inner or {}
        # A tensor that has another dtype now, as after quantizing, is no longer the same thing.
        shared = (
            deviation(name, ours[name], value)
            for name, value in (other.inner or {}).items()
            if name in ours and ours[name].dtype == value.dtype
        )
        candidates = (*shared, *outputs) if self.inner is not None else ()
        return Comparison(outputs, next((d for d in candidates if not d.is_same), None))


def _by_keys(
    old: Mapping[str, TensorSpec], new: Mapping[str, TensorSpec]
) -> dict[TensorId, TensorId]:
    """Maps one signature's inputs or outputs to another's tensors of the same keys."""
    return {names.split(old[key].name): names.split(new[key].name) for key in old if key in new}


def _locate_output(graph: Graph, name: str, key: TensorId) -> TensorId:
    """Finds an output in another graph: by name, by signature key, or inside an embedded graph."""
    if key[0] in graph and (name not in graph or names.node_of(name) == key[0]):
        return key
    if name in graph:
        return name, 0
    if (signature := Resolver(graph).signature) and name in signature.outputs:
        return names.split(signature.outputs[name].name)
    for node in graph:
        if node.op == remote.OP:
            for port, spec in enumerate(remote.inside(node).outputs):
                if spec.name == name or names.split(spec.name) == key:
                    return node.name, port
    which = spelling.parameter("outputs")
    raise MissingKeyError(f"{graph.origin.label} has no output {name!r}; say which with {which}")
