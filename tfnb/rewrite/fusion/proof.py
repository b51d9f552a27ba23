"""Runs each copy of a fusion: for test vectors, and to show that one kernel computes them all."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from tfnb.core import bodies, edits, names, traits, walk
from tfnb.core.dtypes import Array
from tfnb.core.effects import is_effectful
from tfnb.core.names import TensorId
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import TfnbError, causes, listing, reworded
from tfnb.ops.custom import Kernels
from tfnb.ops.state import Handle
from tfnb.rewrite.fusion.levels import Level, value_inputs
from tfnb.rewrite.fusion.part import Part
from tfnb.rewrite.fusion.sites import Site
from tfnb.runtime import api as running
from tfnb.runtime.runner import Runner, UnsupportedError
from tfnb.runtime.steps import CONTROL

# What an open dimension gets in made-up inputs.
_OPEN_SIZE = 2


@dataclass
class Calls:
    """The inputs and outputs of each copy, as its own nodes computed them the first time it ran.

    Attributes:
        made_up: The copies that no run reached, and that got random inputs of their own.
        failed: Why each of the remaining copies has no values.
    """

    sites: Sequence[Site]
    seed: int
    values: dict[Site, tuple[list[Any], list[Any]]] = field(default_factory=dict)
    made_up: list[Site] = field(default_factory=list)
    failed: dict[Site, str] = field(default_factory=dict)

    def kernels(self, part: Part) -> Kernels:
        """Returns a kernel for each node, which runs `part` and notes the node's first call."""

        def run(site: Site, *inputs: Any) -> list[Array]:
            if site not in self.values:
                self._note(site, inputs[: len(site.inputs)])
            return part.run(inputs, self.seed)

        return {site.node.name: partial(run, site) for site in self.sites}

    def _note(self, site: Site, inputs: Sequence[Any]) -> None:
        self.values[site] = list(inputs), Part(site._region, site.inputs).run(inputs, self.seed)

    def make_up_the_rest(self) -> None:
        """Runs each copy that has no values yet on its own weights and on random inputs."""
        for site in (site for site in self.sites if site not in self.values):
            random, level = np.random.default_rng(self.seed), site._region.level
            try:
                self._note(site, [_made_up(level, spec, random) for spec in site.inputs])
                self.made_up.append(site)
            except TfnbError as error:
                self.failed[site] = str(error)

    def remarks(self) -> Iterator[str]:
        """Yields a remark on the copies that the model's inputs did not reach."""
        if self.made_up:
            yield (
                f"the model's inputs never reach {listing([s.node.name for s in self.made_up])}, "
                f"so {'each' if self.made_up[1:] else 'it'} was run by itself on random values"
            )
        for site, reason in self.failed.items():
            yield (
                f"{site.node.name!r} was not run: the model's inputs never reach it, and it cannot "
                f"be run by itself, since {reason}"
            )

    def require_alike(self, part: Part) -> None:
        """Raises if one part does not give what each copy's own nodes gave."""
        if any(is_effectful(part.graph, node) for node in part.graph):
            return  # Random numbers depend on the nodes' names, and state on what ran before.
        for site, (inputs, expected) in self.values.items():
            if any(isinstance(value, Handle) for value in (*inputs, *expected)):
                continue
            if not all(map(_are_alike, expected, part.run(inputs, self.seed))):
                raise TfnbError(f"the kernel does not give what {site.outputs[0].name!r} gave")


@contextmanager
def advising() -> Iterator[None]:
    """Adds to an error how to prove a fusion, if the custom op of an earlier one caused it."""
    try:
        yield
    except TfnbError as error:
        refusals = (cause for cause in causes(error) if isinstance(cause, UnsupportedError))
        if not any("_output_types" in node.attrs for said in refusals for node in said.nodes):
            raise
        advice = "After an earlier fusion, prove this one on the model that has neither."
        raise reworded(error, f"{error}\n{advice}") from None


def _are_alike(expected: Array, actual: Array) -> bool:
    if expected.shape != actual.shape or expected.dtype.kind not in "fc":
        return bool(np.array_equal(expected, actual))
    # A copy may add its terms in another order.
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return bool(np.allclose(actual, expected, 0, 16 * np.finfo(expected.dtype).eps * scale, True))


def always_runs(site: Site) -> bool:
    """Returns whether a copy is outside all loops and branches, so that its ends can be fetched."""
    level, tensor = site._region.level, site.outputs[0].name
    is_enclosed = level.loops[level.node(tensor)] or level.conditions.of_tensor(tensor)
    return not (level.function or is_enclosed)


def enclosing_ends(sites: Iterable[Site]) -> list[TensorId]:
    """Returns what to run at the top level, so that each copy runs if its loop or branch does."""
    found: dict[str, None] = {}
    loops: set[str] = set()
    for site in sites:
        level, name = site._region.level, names.node_of(site._region.ends.outputs[0])
        while (holder := level.holder) and level.outer:
            level, name = level.outer, holder.name
        if path := level.loops[level.node(name)]:
            loops.add(path[0])
        else:
            found[name] = None
    exits = (node for node in level.graph if node.op in traits.EXIT_OPS) if loops else ()
    for node in exits:
        if not level.loops[node] and loops.issuperset(level.loops[level.node(node.inputs[0])]):
            found[node.name] = None
    return [(name, CONTROL) for name in found]


def _made_up(level: Level, spec: TensorSpec, random: np.random.Generator) -> Array:
    """Returns a stored tensor's own value, or random values for any other."""
    if names.node_of(spec.name) in level.stored:
        return _stored_value(level, spec.name)
    if spec.shape.dims is None or spec.dtype is None or not spec.dtype.is_numeric:
        raise TfnbError(f"values for {spec} cannot be made up")
    dims = [_OPEN_SIZE if dim is None else dim for dim in spec.shape.dims]
    is_real = spec.dtype.is_floating or spec.dtype.is_complex
    values = random.standard_normal(dims) if is_real else random.integers(2, size=dims)
    return np.asarray(values).astype(spec.dtype.numpy)


def _stored_value(level: Level, tensor: str) -> Array:
    """Computes a stored value as if it were outside all loops and branches."""
    graph = level.graph

    def source(name: str) -> str:
        while level.node(name).op in traits.CONTROL_FLOW_OPS:
            name = level.node(name).inputs[0]
        return name

    tensor = source(tensor)
    needed = walk.postorder(
        [level.node(tensor)], lambda node: (level.node(source(t)) for t in value_inputs(node))
    )
    nodes = (n.replace(inputs=map(source, n.inputs), control_inputs=()) for n in needed)
    fed: Mapping[TensorId, Array] = {
        (node.name, 0): _stored_value(level.outer, level.passed[node.name])
        for node in needed
        if node.op == bodies.ARGUMENT and level.outer
    }
    runner = Runner(edits.clean_up(graph.with_nodes(nodes)))
    return running.evaluate(runner, fed, {tensor: names.split(tensor)}, progress=False)[tensor]
