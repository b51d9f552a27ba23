"""`set_batch_size`, which fixes or opens the batch."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import cache, cached_property, partial

from tfnb import spelling
from tfnb.analysis.inference import infer
from tfnb.compare.rows import Batching, Layout
from tfnb.compare.subject import Subject
from tfnb.core import bodies, edits, names, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError, counted, listing, warn
from tfnb.model.choose import usual_model
from tfnb.ops import registry
from tfnb.rewrite.batch.baseline import baseline
from tfnb.rewrite.batch.declared import has_list_with_open_batch
from tfnb.rewrite.batch.emit import rebuilt
from tfnb.rewrite.batch.inputs import Inputs, find_inputs, inner_inputs
from tfnb.rewrite.batch.mends import Obstacle
from tfnb.rewrite.batch.probe import Trail
from tfnb.rewrite.batch.proof import SMALL_BATCH, Proof, Unproved, prove
from tfnb.rewrite.batch.search import search
from tfnb.rewrite.passes.stripping import strip_unused_nodes
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.runtime.api import resolve_fetches

# The most multiply-adds that a batch in the proof may take.
_MAX_WORK = 2 * 10**11
_MAX_BATCH = 1024
_REDUCING_OPS = (
    *("Max", "Mean", "Min", "Prod", "Sum"),
    *("QuantizeDownAndShrinkRange", "QuantizedInstanceNorm", "RequantizationRange"),
)


def set_batch_size(
    graph: Graph,
    context: PassContext,
    *,
    size: str,
    input: tuple[str, ...] = (),
    allow_mixing: bool = False,
) -> Graph:
    """Fixes the batch at a size, or opens it for -1, and proves the result by a run.

    The batch is the first axis of each `input`, by default of those that seem to have one. It
    raises, naming the node, if a row would get other results than the original gives it. With
    `allow_mixing` that is a warning, where the cause is that rows depend on one another.
    """
    wanted = _parse_size(size)
    graph = _with_own_functions(graph, context)
    inputs = find_inputs(_subject(graph, context), context, input)
    if inner := inner_inputs(graph, inputs):
        warn(f"set_batch_size cuts the graph at {listing(inner)}, to give that a batch size")
        places = [context.inputs.index(tensor) for tensor in inner if tensor in context.inputs]
        _give_batch(context, inputs, None)
        graph = strip_unused_nodes(graph, context)
        named = (
            [context.inputs[at] for at in places] if len(inner) == len(inputs.batched) else input
        )
        inputs = find_inputs(_subject(graph, context), context, named)
    for key in inputs.batched if wanted and not context.samples else ():
        if inputs.stated[key] is None and key not in context.input_shapes:
            warn(
                f"set_batch_size gives {names.join(*key)!r}, whose rank was unknown, the rank "
                f"{len(inputs.dims[key] or ())}; for another, give its shape with "
                f"{spelling.parameter('input_shapes')}"
            )
    original = _subject(graph, context)
    start = baseline(_needed_part(original, inputs, context), inputs)
    needed = start.graph
    has_size = wanted and all(
        (known.stated[key] or [None])[0] == wanted
        for known in (inputs, start.inputs)
        for key in inputs.batched
    )
    if has_size and not any(map(has_list_with_open_batch, start.probes.values())):
        context.notes.append(f"changed nothing, as the batch size is {wanted:,} already")
        return graph
    job = _Job(replace(original, graph=needed), context, start, wanted, allow_mixing)
    trail = job.find_mends()
    result = _with_the_rest(graph, needed, job.build(trail, wanted), trail)
    if lost := [name for name, _ in inputs.batched if result[name].op != graph[name].op]:
        warn(f"set_batch_size dropped the default of {listing(lost)}, which has another batch size")
    _follow(context, trail, wanted)
    return result


def _parse_size(text: str) -> int | None:
    """Returns a batch size, or None for an open one."""
    if text.strip().lower() in ("-1", "?", "none"):
        return None
    if not (text.isascii() and text.isdecimal() and 0 < len(text) < 10 and int(text)):
        raise TfnbError(f"'size' takes a number from 1 up, or -1 for an open batch, not {text!r}")
    return int(text)


def _subject(graph: Graph, context: PassContext) -> Subject:
    return Subject(graph, resolve_fetches(graph, context.outputs))


def _with_own_functions(graph: Graph, context: PassContext) -> Graph:
    """Returns a graph in which no function has two callers, who might need different mends."""
    called = [bodies.functions_used(graph, node) for node in bodies.with_called(graph, graph)]
    users = Counter(name for listed in called for name in listed if name in graph.functions)
    if all(n == 1 and not graph.functions[name].signature.attrs for name, n in users.items()):
        return graph
    context.notes.append("inlined the calls, since functions were shared")
    return usual_model(graph, None, context.kept)


def _needed_part(original: Subject, inputs: Inputs, context: PassContext) -> Graph:
    """Returns the nodes that the outputs need, and the inputs that have the batch."""
    ends = [name for name, _ in (*original.fetches.values(), *inputs.batched)]
    return edits.needed_part(original.graph, [*ends, *context.initializers])


class _Job:
    """The search for one graph's mends, and their proof."""

    def __init__(
        self, original: Subject, context: PassContext, start: Trail, size: int | None, may_mix: bool
    ) -> None:
        self._original, self._context, self._start = original, context, start
        self._size, self._may_mix = size, may_mix
        self._notes: list[str] = []
        self._warning = ""

    def build(self, trail: Trail, size: int | None) -> Graph:
        """Returns the graph with a walk's mends, or raises if its shapes do not fit."""
        graph = rebuilt(trail, self._context, size)
        shapes = trail.inputs.shapes(size or trail.base)
        for name, reason in infer(
            graph, {k: Shape(d) for k, d in shapes.items()}
        ).top.clashes.items():
            if ("", name) not in trail.ignored:
                raise Obstacle(("", name), f"{name!r} {reason}")
        return graph

    def find_mends(self) -> Trail:
        """Returns the walk whose mends hold, tells of its proof, or raises naming the obstacle."""
        start = self._start
        # At the size that it runs at anyway, the original is right as it is.
        fresh = replace(
            start,
            prime=start.free_prime(),
            is_mending=self._size != start.base,
            ignored=start.clashes,
        )
        trail, obstacle, is_walked = search(fresh, self._prove)
        if obstacle and not (is_walked and self._excuses(trail, obstacle)):
            what = f"be {self._size:,}" if self._size else "be opened"
            hint = ""
            if is_walked and not self._may_mix and self._is_mixing(trail, obstacle):
                hint = "; allow_mixing=true accepts that rows depend on one another"
            elif len(batched := trail.inputs.batched) > 1 and not obstacle.is_final:
                fed = listing([names.join(*key) for key in batched])
                hint = f"; if not all of {fed} have the batch, give input= for each that does"
            raise TfnbError(f"the batch size cannot {what}: {obstacle}{hint}")
        fed = listing([names.join(*key) for key in trail.inputs.batched])
        mended = [name for _, name in trail.mended]
        changes = f", and mended {listing(mended, limit=3)}" if mended else ""
        self._context.notes += [f"set the batch of {fed}{changes}", *self._notes]
        if self._warning:
            self._context.notes.append(self._warning)
            warn(f"set_batch_size {self._warning}")
        return trail

    def _prove(self, trail: Trail, same_rows: bool = False) -> None:
        """Notes how a walk's mends were proved or why they were not, or raises an `Obstacle`."""
        self._notes, self._warning = [], ""
        proof = Proof(self._original, trail, same_rows=same_rows)
        build = cache(partial(self.build, trail))
        build(self._size)  # Its shapes have to fit, even where it is too large to run.
        try:
            how = prove(proof, build, self._size, self._most_rows)
        except Unproved as reason:
            said = " ".join(str(reason).split())
            if not self._context.samples and ("cannot take" in said or "is unknown" in said):
                said += f"; give typical inputs with {spelling.parameter('samples')}"
            _refuse_added_axes(trail, said)
            self._warning = f"checked the shapes, but could not prove the results, as {said}"
            return
        self._notes = [f"ran {how}: each row is as in the original"]
        if trail.inputs.size and trail.is_mending and (pooled := _pooling(trail, self._original)):
            proof.doubts[
                f"{listing(pooled, limit=2)} reduces over the whole batch, so on other inputs a "
                f"row may depend on the others; try some with {spelling.parameter('samples')}"
            ] = None
        if proof.doubts:
            self._warning = f"proved the results only in part: {'; '.join(proof.doubts)}"

    @cached_property
    def _most_rows(self) -> int:
        """The largest batch that is worth running."""
        shapes = self._start.inputs.shapes(self._start.base)
        top = infer(self._original.graph, {key: Shape(dims) for key, dims in shapes.items()}).top
        work = sum(top.cost(node) or 0 for node in top.graph) // self._start.base
        return min(_MAX_WORK // max(work, 1), _MAX_BATCH)

    def _is_mixing(self, trail: Trail, obstacle: Obstacle) -> bool:
        """Returns whether all that is wrong is that rows depend on one another."""
        if obstacle.site is None or obstacle.is_final:
            return False
        scope, name = obstacle.site
        graph = trail.probes[scope].graph if scope in trail.probes else trail.graph
        if obstacle.is_shared:
            return name in graph.by_name and graph[name].op in _REDUCING_OPS
        try:
            self._prove(trail, same_rows=True)
        except Obstacle:
            return False
        return True

    def _excuses(self, trail: Trail, obstacle: Obstacle) -> bool:
        """Returns whether rows that differ are acceptable, and then sets the warning.

        They are if the original takes this batch as it is, since the results are then its own.
        """
        size = self._size if self._size and self._size <= self._most_rows else SMALL_BATCH
        takes_it = trail.inputs.size in (None, size) and not obstacle.is_final and obstacle.site
        if takes_it and Proof(self._original, trail).is_as_whole(self.build(trail, size), size):
            self._warning = "gives the original's results, in which rows are not independent"
        elif self._may_mix and self._is_mixing(trail, obstacle):
            self._warning = "made the rows depend on one another"
        else:
            return False
        self._notes, self._warning = [], f"{self._warning}: {obstacle}"
        return True


def _refuse_added_axes(trail: Trail, why_unproved: str) -> None:
    """Raises if a node's meaning may have changed with an axis that its input has gained.

    Shapes cannot tell: an op that counts axes from the first may now work along the batch.
    """
    for probe in trail.probes.values():
        for node in probe.graph:
            dropper = next(filter(None, (probe.mark(t).dropped_by for t in node.inputs)), None)
            if not dropper:
                continue
            definition = registry.find(node.op)
            is_safe = node.op == "Identity" or (definition and definition.is_elementwise)
            # Broadcasting is safe only while the result's shape shows where the batch went.
            if not (is_safe and probe.layout(node.name)):
                reason = (
                    f"gets the batch axis that {dropper!r} removed, so only a run can show that it "
                    f"does the same, and {why_unproved}"
                )
                raise probe.obstacle(node, reason, is_final=True)


def _pooling(trail: Trail, original: Subject) -> list[str]:
    """Returns the reductions that take the batch away from floats or truth values.

    Those of integers are mostly a loop's length. Those that only an Assert reads are left out too.
    """
    top = trail.probes[""].graph
    ends = (name for name, _ in original.fetches.values())
    read = walk.reachable(ends, lambda name: map(names.node_of, top[name].inputs))
    return [
        node.name
        for scope, probe in trail.probes.items()
        for node in probe.graph
        if node.op in traits.REDUCTION_OPS and (scope or node.name in read)
        if probe.layout(node.inputs[0]) and not probe.layout(node.name)
        if (info := probe[node.name]).size and info.dtype and not info.dtype.is_integer
    ]


def _with_the_rest(whole: Graph, needed: Graph, mended: Graph, trail: Trail) -> Graph:
    """Returns the mended part together with the nodes that the outputs do not need.

    Those that read the batch are unproved. They are dropped, unless they took any size before.
    """
    readers = walk.consumers(whole)
    changed = [whole[name] for name, _ in trail.inputs.batched]
    gone = [node for node in needed if node.name not in mended.by_name]
    rest = [node for node in whole if node.name not in needed.by_name]
    stale: Collection[str] = ()
    if trail.inputs.size or trail.mended or trail.base > 1:
        stale = {node.name for node in walk.reachable(changed, readers.__getitem__)}
    if dropped := [node.name for node in rest if node.name in stale]:
        warn(
            f"set_batch_size dropped {counted(len(dropped), 'node')} that the outputs do not need, "
            f"and that may be tied to the old size: {listing(dropped, limit=3)}"
        )
    kept = [node.name for node in rest if node.name not in stale]
    kept += edits.ancestors(whole, kept).intersection(node.name for node in gone)
    place = {node.name: at for at, node in enumerate(whole)}
    nodes = [*mended, *map(whole.by_name.__getitem__, kept)]
    nodes.sort(key=lambda node: place.get(node.name, len(place)))
    return edits.clean_up(mended.with_nodes(nodes))


def _give_batch(context: PassContext, inputs: Inputs, size: int | None) -> None:
    """Puts a batch size into the shapes that the user gave."""
    context.input_shapes = {
        key: Shape((size, *shape.dims[1:])) if key in inputs.batched and shape.dims else shape
        for key, shape in context.input_shapes.items()
    }


def _follow(context: PassContext, trail: Trail, size: int | None) -> None:
    """Tells later passes, and the comparison of the results, about the new batch size."""
    top, batched = trail.probes[""], trail.inputs.batched
    _give_batch(context, trail.inputs, size)
    earlier = context.batching.outputs if context.batching else [None] * len(context.outputs)

    def layout(tensor: str, before: Layout | None) -> Layout | None:
        dims = top[tensor].dims
        is_vague = top.mark(tensor).is_touched and (dims is None or None in dims)
        return before or top.layout(tensor) or (Layout() if is_vague else None)

    places = (at for at, tensor in enumerate(context.inputs) if names.split(tensor) in batched)
    context.batching = Batching(size, tuple(places), tuple(map(layout, context.outputs, earlier)))
