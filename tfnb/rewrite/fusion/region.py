"""Describes the nodes that one custom op stands for, and refuses them if the graph would break."""

from collections.abc import Iterable, Mapping

from tfnb import spelling
from tfnb.core import names, ports, traits, walk
from tfnb.errors import listing
from tfnb.rewrite.fusion.cut import Cut, CutError, absorbed_nodes, results_of, rewired_nodes
from tfnb.rewrite.fusion.levels import Level

# A node's name, and the place of one of its inputs.
Edge = tuple[str, int]


class SplitBranchError(CutError):
    """The ends of a cut are not all in the same branch."""


class LeakError(CutError):
    """Nodes outside a region read tensors that would be removed.

    Attributes:
        leaks: Those tensors, each with a reader.
    """

    leaks: Mapping[str, str]


class Region:
    """The part of a graph that one custom op stands for.

    Checking it takes time linear in its own size.

    Attributes:
        members: The names of the nodes that the custom op computes.
        nodes: Those nodes, in file order.
        entries: For each edge that enters them, the custom op's input that takes its place.
        absorbed: The output nodes that give way to an Identity.
        rewired: The output nodes that keep their op.
        results: The tensors that the custom op gives.
        removed: The members that leave. Constants that others read stay, as do `rewired`.
        controls: The nodes outside that it has to wait for.
    """

    def __init__(
        self,
        level: Level,
        ends: Cut,
        members: Iterable[str],
        entries: Mapping[Edge, int] | None = None,
    ) -> None:
        self.level, self.graph, self.ends = level, level.graph, ends
        self.members, self._node = set(members), level.node
        self.nodes = [self.graph[n] for n in sorted(self.members, key=level.position.__getitem__)]
        self.entries = self._entries_by_name() if entries is None else entries
        self.absorbed = dict.fromkeys(absorbed_nodes(self.graph, ends))
        self.rewired = rewired_nodes(ends, self.absorbed)
        self.results = results_of(self.graph, ends, self.absorbed)
        self.removed = self._removable_nodes()
        self.controls = self._controls()
        self._refuse_split_branch()

    def _entries_by_name(self) -> dict[Edge, int]:
        """Returns the edges that read one of the inputs, each with the first such input."""
        places = {names.plain(t): at for at, t in reversed(list(enumerate(self.ends.inputs)))}
        return {
            (node.name, at): places[tensor]
            for node in self.nodes
            for at, tensor in enumerate(map(names.plain, node.inputs))
            if tensor in places
        }

    def _removable_nodes(self) -> set[str]:
        """Returns the members that leave the graph, or raises if a node outside still reads one."""
        going, position = self.members - set(self.rewired), self.level.position
        given = {names.plain(tensor) for tensor in self.ends.outputs}
        read, waited_for = [], []
        for name in going:
            for tensor, readers in self.level.uses[name].items():
                outside = (r for r in readers if r not in going and r not in self.rewired)
                if tensor in given or (reader := next(outside, None)) is None:
                    continue
                if tensor is None:
                    waited_for.append(name)
                else:
                    read.append((position[reader], position[name], tensor, reader))
        escaping = {tensor: reader for _, _, tensor, reader in sorted(read)}
        fed = map(names.plain, self.ends.inputs)
        escaping |= {t: "the custom op" for t in fed if names.node_of(t) in going}
        staying = (going & self.level.constants).difference(self.absorbed)
        shared = walk.reachable(
            staying.intersection((*map(names.node_of, escaping), *waited_for)),
            lambda name: (other for other in self.graph[name].sources if other in staying),
        )
        # A constant that stays is a reader outside, too.
        for node in (node for node in self.nodes if node.name in shared):
            tensors = (t for t in map(names.plain, node.inputs) if t not in given)
            escaping |= {t: node.name for t in tensors if names.node_of(t) in self.absorbed}
        if leaks := {t: r for t, r in escaping.items() if names.node_of(t) not in shared}:
            error = self._leak_error(leaks)
            error.leaks = leaks
            raise error
        return going - shared

    def _leak_error(self, leaks: dict[str, str]) -> LeakError:
        """Returns the error for removed tensors that are read outside, each with its reader."""
        pairs = [f"{reader!r} reads {tensor!r}" for tensor, reader in leaks.items()]
        more = f", and {len(pairs) - 4:,} more" if pairs[4:] else ""
        said = f"nodes outside read what would be removed: {', '.join(pairs[:4])}{more}"
        if variables := [t for t in leaks if self._node(t).op in traits.VARIABLE_OPS]:
            return LeakError(
                f"{said}. Freeze the graph first, or add {listing(variables)} to the inputs, as "
                f"{spelling.arguments(keep_weights=True)} does",
                "inputs",
            )
        outputs = (*self.ends.outputs, *leaks)
        nodes = [self._node(tensor) for tensor in leaks]
        absorb = self.ends.absorb or any(
            len(node.inputs) != 1 or len(ports.output_ports(self.graph, node) or ()) > 1
            for node in nodes
        )
        return LeakError(said, "outputs", Cut(self.ends.inputs, outputs, absorb))

    def _controls(self) -> list[str]:
        """Returns the nodes outside that the custom op needs as control inputs.

        Reading an input already waits for its node.
        """
        implied = {*self.members, *self.rewired, *map(names.node_of, self.ends.inputs)}
        waited_for = (name for node in self.nodes for name in node.control_inputs)
        return [name for name in dict.fromkeys(waited_for) if name not in implied]

    def _refuse_split_branch(self) -> None:
        """Raises if the cut would split a branch.

        One op gives all its outputs or none, so they must all be in the same branch.
        """
        conditions = self.level.conditions
        runs_if = frozenset[tuple[str, int]]().union(
            *map(conditions.of_tensor, self.ends.inputs), *map(conditions.of_node, self.controls)
        )
        for tensor in self.results:
            if differing := conditions.of_tensor(tensor) ^ runs_if:
                raise SplitBranchError(
                    f"the cut would split a branch on {min(differing)[0]!r}: {tensor!r} does not "
                    "have a value just when all the inputs do. Keep all the ends inside one "
                    "branch, or start before the Switch nodes and end after the Merge nodes",
                    "outputs",
                )
