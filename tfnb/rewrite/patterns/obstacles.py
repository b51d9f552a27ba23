"""Tells why a match cannot be replaced."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence

from tfnb.analysis.inference import Inference
from tfnb.core import names, ports, traits, walk
from tfnb.core.attrs import AttrRef
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dims
from tfnb.rewrite.patterns.match import Match, MatchedTensor
from tfnb.rewrite.patterns.places import Place
from tfnb.rewrite.pipeline.workspace import Declined, Workspace


class Obstacles:
    """Judges the matches in one place. Each `require_` method raises `Declined` or returns."""

    def __init__(self, place: Place, work: Workspace) -> None:
        self._place, self._work = place, work
        self._users: dict[str, list[Node]] = {}
        self._replaced_in: dict[str, str] = {}
        self._trials: dict[Hashable, list[Dims | None]] = {}

    def leaving(self, match: Match, read: Iterable[str]) -> list[Node]:
        """Returns the nodes of a match that would go if its replacement read some tensors.

        A constant or a variable may stay for other readers, so those are not among them.
        """
        place, own = self._place, {node.name for node in match.nodes}

        def among(tensors: Iterable[str]) -> list[str]:
            found = (names.node_of(t) for tensor in tensors for t in (tensor, place.behind(tensor)))
            return [name for name in found if name in own]

        staying = walk.reachable(among(read), lambda name: among(place.graph[name].inputs))
        roots = set(map(names.node_of, match.outputs))
        return [
            node
            for node in match.nodes
            if node.name in roots
            or (node.name not in staying and node.inputs and place.constant(node.name) is None)
        ]

    def require_free(self, match: Match, leaving: Sequence[Node]) -> None:
        """Declines unless some nodes of a match can go, and nothing else will miss them."""
        roots, gone = set(map(names.node_of, match.outputs)), {node.name for node in leaving}
        copies = {node for node in leaving if node.op in traits.IDENTITY_OPS}
        for node in leaving:
            if other := self._replaced_in.get(node.name):
                raise Declined(f"it overlaps the match at {other!r}, which is replaced")
        for node in leaving:
            if node.name in self._work.fed:
                raise Declined(f"{node.name!r} is an input")
            given = ports.output_ports(self._place.graph, node) or ()
            if node.op in traits.CONTROL_FLOW_OPS or any(port.arg.is_ref for port in given):
                raise Declined(f"{node.name!r} is {node.op}, which does more than compute")
            for user in () if node.name in roots else self._users_of(node, copies):
                if user is node:
                    raise Declined(f"{node.name!r}, which is inside it, is an output")
                if user.name not in gone:
                    raise Declined(f"{user.name!r} also needs {node.name!r}, which is inside it")

    def note_replaced(self, match: Match, leaving: Sequence[Node]) -> None:
        """Records that some nodes have gone, so that no other match uses them."""
        self._replaced_in |= {node.name: match.node.name for node in leaving}

    def _users_of(self, node: Node, stops: Collection[Node]) -> Iterable[Node]:
        """Returns the nodes that need a node, less the Identity nodes that only lead to them.

        One that is an output needs itself. The Identity nodes in `stops` count as any other.
        """

        def users() -> Iterator[Node]:
            pending, readers = [node], walk.consumers(self._place.graph)
            for source in pending:
                if source.name in self._work.kept or not readers[source]:
                    yield source
                for reader in readers[source]:
                    is_link = (
                        reader.op in traits.IDENTITY_OPS
                        and source.name not in reader.control_inputs
                    )
                    if is_link and reader not in stops:
                        pending.append(reader)
                    else:
                        yield reader

        if not stops and node.name not in self._users:
            self._users[node.name] = list(users())
        return users() if stops else self._users[node.name]

    def require_alike(self, made: Sequence[Node], new: Mapping[str, str]) -> None:
        """Declines unless new nodes fit, and give the dtype and shape of each old tensor."""
        place, work = self._place, self._work
        shapes = self._shapes_after(made, list(new.values()))
        for (old, tensor), now in zip(new.items(), shapes, strict=True):
            before, after = MatchedTensor(old, place).dtype, work.dtype(tensor)
            if before and before != after:
                raise Declined(f"{old!r} would change from {before} to {after}")
            if _differ(was := place.infer()[old].dims, now):
                raise Declined(f"{old!r} would change from the shape {Shape(was)} to {Shape(now)}")

    def _shapes_after(self, made: Sequence[Node], results: Sequence[str]) -> list[Dims | None]:
        """Returns the shapes of some tensors with new nodes in place, or declines at a clash.

        Like nodes on like inputs, as in a network's repeated layers, are inferred only once.
        """
        own = {node.name: at for at, node in enumerate(made)}
        tensors = [*(tensor for node in made for tensor in node.inputs), *results]
        read = dict.fromkeys(t for t in tensors if names.node_of(t) not in own)
        stubs = {tensor: f"^{at}" for at, tensor in enumerate(read)}
        dtypes, known = list(map(self._work.dtype, read)), self._place.infer
        given = {(stub, 0): known()[t].with_status(None, False) for t, stub in stubs.items()}
        key = (
            tuple((node.op_config, len(node.inputs)) for node in made),
            tuple(stubs.get(t) or (own[names.node_of(t)], names.split(t)[1]) for t in tensors),
            tuple(zip(dtypes, (info.key for info in given.values()), strict=True)),
        )
        if key not in self._trials:
            pairs = zip(stubs.values(), dtypes, strict=True)
            trial = [Node(stub, "Placeholder", attrs={"dtype": t}) for stub, t in pairs if t]
            trial += (
                node.replace(inputs=[stubs.get(t, t) for t in node.inputs], control_inputs=())
                for node in made
            )
            inferred = Inference(Graph(trial, self._place.graph.library), given).top
            for name, clash in inferred.clashes.items():
                raise Declined(f"the new node {name!r} {clash}")
            self._trials[key] = [inferred[stubs.get(t, t)].dims for t in results]
        return self._trials[key]


def _differ(was: Dims | None, now: Dims | None) -> bool:
    """Returns whether a shape has changed. An open size that is now 1 was being broadcast."""
    if was is None or now is None:
        return False
    pairs = zip(was, now, strict=False)
    return len(was) != len(now) or any(
        b == 1 if a is None else b not in (a, None) for a, b in pairs
    )


def why_fixed(place: Place) -> str | None:
    """Says why a function's body cannot be written back, if it cannot."""
    for node in place.graph if place.function else ():
        if any(isinstance(value, AttrRef) for value in node.attrs.values()):
            return f"the function {place.function!r} takes its dtypes from its callers"
        for source in map(place.node, node.inputs):
            if source and not place.graph.op_signature(source.op):
                return f"the function {place.function!r} has the unknown op {source.op!r}"
    return None


def in_cycles(graph: Graph) -> Collection[str]:
    """Returns the nodes that wait for themselves, other than through a TF1 loop's next step."""
    before = walk.producers(graph)
    forward = {n: [o for o in before[n] if o.op not in traits.BACK_EDGE_OPS] for n in before}
    return {node.name for cycle in walk.cycles(forward, forward.__getitem__) for node in cycle}
