"""Predicts what tfcompile would refuse of a graph and its config."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from tfnb import spelling
from tfnb.analysis import shape_advice
from tfnb.core import names, ports
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.errors import listing
from tfnb.model.boundary import stated_shape
from tfnb.model.resolver import InputShapes, Names
from tfnb.targets.report import Blocker, Readiness
from tfnb.targets.survey import Survey, survey
from tfnb.targets.xla.compilation import Compilation, Feed, is_placeholder, resolve
from tfnb.targets.xla.freezing import frozen
from tfnb.targets.xla.nodes import NodeChecker, bundling
from tfnb.targets.xla.table import table

KINDS = {
    "op": "no XLA kernel",
    "string": "strings",
    "dtype": "unsupported dtype",
    "limit": "beyond the kernel's limits",
    "constant": "needs a constant",
    "shape": "open or wrong shape",
    "variable": "neither frozen nor declared",
    "ends": "cannot be fed or fetched so",
}
# Finding a shape to suggest infers the whole graph several times.
_MAX_SUGGESTED = 4


def check(
    graph: Graph, inputs: Names, outputs: Names, input_shapes: InputShapes | None
) -> Readiness:
    """Judges a graph with the config that `tfcompile_config` writes for it.

    tfcompile cannot read a SavedModel, so one is judged as its bundle.
    """
    is_bundled = graph.origin.saved_model is not None
    wanted = resolve(graph, inputs or None, outputs, input_shapes, is_bundled=is_bundled)
    unfed = [Feed((node.name, 0), stated_shape(wanted.graph, node)) for node in wanted.unfed]
    wanted = replace(wanted, feeds=[*wanted.feeds, *unfed])
    if not is_bundled:
        return assess(wanted)
    found = assess(frozen(wanted)[0], wanted)
    note = f"tfcompile cannot read a SavedModel, so this is the graph that {bundling()} writes."
    return replace(found, notes=(*found.notes, note))


def assess(compilation: Compilation, source: Compilation | None = None) -> Readiness:
    """Returns what tfcompile would refuse of a graph and its config.

    A cure names a feed as `source` does, which is what the compilation was frozen from.
    """
    shapes = {names.with_port(names.join(*f.tensor)): f.shape for f in compilation.feeds}
    fetches = [names.with_port(names.join(*fetch.tensor)) for fetch in compilation.fetches]
    found = survey(compilation.graph, list(shapes), fetches, shapes)
    declared = [variable.shared_name for variable in compilation.variables]
    checker = NodeChecker(found, compilation)
    blockers = [*_feed_blockers(compilation, source or compilation, found)]
    blockers += [blocker for site in found.sites for blocker in checker.blockers(site)]
    blockers += _fetch_blockers(compilation, found)
    outcomes = {site.node.name: "compiled" for site in found.sites}
    outcomes |= {names.node_of(tensor): "fed" for tensor in found.inputs}
    return Readiness(
        found.graph,
        tuple(dict.fromkeys(blockers)),
        "tfcompile",
        KINDS,
        outcomes,
        details=[("Declared", [listing(declared)])] if declared else (),
        notes=(
            f"This is a prediction, for the tfcompile of TensorFlow {table().version}.",
            f"It compiles larger layers only with `{table().environment}` in its environment.",
        ),
    )


def _feed_blockers(
    compilation: Compilation, source: Compilation, found: Survey
) -> Iterator[Blocker]:
    """Yields what is wrong with each feed's shape and dtype."""
    suggested = 0
    for feed, given in zip(compilation.feeds, source.feeds, strict=True):
        tensor, node = names.join(*feed.tensor), found.graph[feed.tensor[0]]
        if feed.shape.size is None:
            suggested += 1
            how = f" with {spelling.parameter('input_shapes')}"
            if suggested <= _MAX_SUGGESTED:
                how = shape_advice.advice(source.graph, names.join(*given.tensor), source.shapes)
            reason = f"its shape, {feed.shape}, is open, and tfcompile needs it fixed"
            yield Blocker(node.name, node.op, "shape", reason, f"give the shape{how}")
        yield from _cpp_blockers(node, found.inputs[tensor].dtype, "feed")


def _fetch_blockers(compilation: Compilation, found: Survey) -> Iterator[Blocker]:
    """Yields the fetches that tfcompile cannot return."""
    copy = f"fetch an Identity of it, as {bundling()} does"
    for tensor, count in Counter(fetch.tensor for fetch in compilation.fetches).items():
        node = found.graph[tensor[0]]
        if count > 1:
            yield Blocker(node.name, node.op, "ends", "it is fetched twice", copy)
        if tensor in compilation.shapes and is_placeholder(node):
            yield Blocker(node.name, node.op, "ends", "it is both fed and fetched", copy)
        dtype = ports.dtype_of(found.graph, names.join(*tensor))
        yield from _cpp_blockers(node, dtype, "fetch")


def _cpp_blockers(node: Node, dtype: DType | None, end: str) -> Iterator[Blocker]:
    """Yields a blocker for a feed or a fetch whose dtype the generated class cannot express."""
    if dtype is None or dtype.base in table().cpp_dtypes:
        return
    if dtype.base == "string":
        cure = f"{end} a tensor of numbers {'after' if end == 'feed' else 'before'} the text ops"
        yield Blocker(node.name, node.op, "string", f"XLA cannot {end} strings", cure)
    else:
        reason = f"tfcompile has no C++ type for a {end} of {dtype.base}"
        cure = f"{end} another dtype, such as float32, and convert inside the graph"
        yield Blocker(node.name, node.op, "dtype", reason, cure)
