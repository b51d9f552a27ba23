"""Finds the nodes between a fusion's ends, and refuses a cut that would break the graph."""

from collections.abc import Iterable
from dataclasses import replace

from tfnb.core import frames, names, ports, traits, walk
from tfnb.core.effects import constant_nodes
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.errors import listing
from tfnb.rewrite.fusion.cut import Cut, CutError, absorbed_nodes


class Region:
    """The part of a graph that one custom op stands for.

    Finding it takes time linear in the graph.

    Attributes:
        absorbed: The output nodes that give way to an Identity.
        rewired: The output nodes that keep their op.
        results: The tensors that the custom op gives.
        members: The nodes that it computes.
        removed: Those that leave the graph. Constants that others read stay, as do `rewired`.
        controls: The nodes outside that it has to wait for.
        upstream: The input nodes and all that they wait for.
    """

    def __init__(self, graph: Graph, ends: Cut) -> None:
        self.graph, self.ends = graph, ends
        self._fed = {names.plain(tensor) for tensor in ends.inputs}
        self._readers = walk.invert_edges(walk.producers(graph))
        self._constants = constant_nodes(graph)
        self._loops = frames.loop_of(graph)
        self._level = self._enclosing_loops()
        self.upstream = self._ancestors(map(names.node_of, ends.inputs))
        self._refuse_cycle()
        self.absorbed = dict.fromkeys(absorbed_nodes(graph, ends))
        nodes = dict.fromkeys(map(names.node_of, ends.outputs))
        self.rewired = dict.fromkeys(name for name in nodes if name not in self.absorbed)
        self.results = self._results()
        self.members: set[str] = set()
        self._undeclared: dict[str, str] = {}
        self._grow()
        self._refuse_undeclared()
        self.removed = self._removable_nodes()
        self.controls = self._controls()
        self._refuse_split_branch()

    def _ancestors(self, starts: Iterable[str]) -> set[str]:
        """Returns the names of some nodes and of all that they wait for.

        Within a loop, only what comes earlier in the same iteration counts.
        """

        def sources(name: str) -> list[str]:
            node = self.graph[name]
            is_back_edge = node.op in traits.BACK_EDGE_OPS and self._loops[node] == self._level
            return [] if is_back_edge else node.sources

        return walk.reachable(starts, sources)

    def _enclosing_loops(self) -> frames.Path:
        """Returns the loops that the custom op is in, or raises if the cut would split one."""
        ends = self.ends
        nodes = ((tensor, self._node(tensor)) for tensor in ends.outputs)
        read = [t if ends.absorb or len(node.inputs) != 1 else node.inputs[0] for t, node in nodes]
        paths = {tensor: self._loops[self._node(tensor)] for tensor in (*ends.inputs, *read)}
        deepest = max(paths, key=lambda tensor: len(paths[tensor]))
        loop = paths[deepest]
        outside = [tensor for tensor, path in paths.items() if path != loop]
        turning = [tensor for tensor in paths if self._node(tensor).op in traits.BACK_EDGE_OPS]
        turning += [tensor for tensor in read if self._node(tensor).op == "LoopCond"]
        if turning:
            raise CutError(
                f"the cut would split a loop, which needs {turning[0]!r} to go round; cut at its "
                f"input, {listing(self._node(turning[0]).inputs)}",
                "outputs" if turning[0] in read else "inputs",
            )
        if not outside:
            return loop
        said = (
            f"the cut would split the loop {loop[-1]!r}: {deepest!r} is inside it and "
            f"{outside[0]!r} is not"
        )
        if len({self._loops[self._node(tensor)] for tensor in (*ends.inputs, *ends.outputs)}) == 1:
            raise CutError(said, "outputs", replace(ends, absorb=True))
        own = [node for node in self.graph if self._loops[node] == loop]
        entering = [t for node in own if node.op in traits.ENTER_OPS for t in node.inputs]
        leaving = [r.name for node in own for r in self._readers[node] if r.op in traits.EXIT_OPS]
        raise CutError(
            f"{said}. Keep all the ends inside, or take the whole loop, which reads "
            f"{listing(list(dict.fromkeys(entering)))} and gives {listing(leaving)}",
            "inputs" if deepest in ends.inputs else "outputs",
        )

    def _node(self, tensor: str) -> Node:
        return self.graph[names.node_of(tensor)]

    def _refuse_cycle(self) -> None:
        """Raises if an output comes before an input, so that the custom op would read itself."""
        inputs, outputs = self.ends.inputs, self.ends.outputs
        early = [tensor for tensor in outputs if names.node_of(tensor) in self.upstream]
        if not early:
            return
        input_nodes = set(map(names.node_of, inputs))
        if both := [tensor for tensor in early if names.node_of(tensor) in input_nodes]:
            raise CutError(f"{listing(both)} cannot be both an input and an output", "outputs")
        after = walk.reachable(
            map(self._node, early),
            lambda node: () if node.op in traits.BACK_EDGE_OPS else self._readers[node],
        )
        late = [tensor for tensor in inputs if self._node(tensor) in after] or list(inputs)
        order = f"the output {listing(early)} comes before the input {listing(late)}"
        if len(early) == len(outputs) and len(late) == len(inputs):
            swapped = replace(self.ends, inputs=outputs, outputs=inputs)
            raise CutError(f"the ends are swapped: {order}", "inputs and outputs", swapped)
        raise CutError(
            f"the cut would make a cycle: {order}. Leave one of them out, or fuse the two parts "
            "one after the other",
            "inputs",
        )

    def _results(self) -> list[str]:
        """Returns the tensors that the custom op has to give.

        Several tensors of one node that keeps its op take a single result.
        """
        results: dict[str, str] = {}
        for tensor in self.ends.outputs:
            node = self._node(tensor)
            if node.name in self.absorbed:
                results[names.plain(tensor)] = names.plain(tensor)
            else:
                results[node.name] = names.plain(node.inputs[0])
        return list(results.values())

    def _grow(self) -> None:
        """Fills `members` with what the results are computed from, and what must move with that."""
        whole_loops: dict[frames.Path, list[str]] = {}
        for node, path in self._loops.items():
            leaves = node.op in traits.EXIT_OPS and node.inputs
            inner = self._loops[self._node(node.inputs[0])] if leaves else path
            if len(inner) > len(self._level):
                whole_loops.setdefault(inner[: len(self._level) + 1], []).append(node.name)
        below: set[Node] = set()
        waited_for = {c: None for name in self.rewired for c in self.graph[name].control_inputs}
        pending = [(tensor, self.ends.outputs[0]) for tensor in self.results]
        while pending:
            added = self._add_ancestors(pending)
            live = [node for node in added if node.name not in self._constants]
            below.update(walk.reachable(live, lambda n: () if n in below else self._readers[n]))
            waited_for |= {name: None for node in added for name in node.control_inputs}
            between = [name for name in waited_for if self._is_between(self.graph[name], below)]
            for name in between:
                del waited_for[name]
            loops = {self._loops[node][: len(self._level) + 1] for node in added}
            between += [name for loop in loops for name in whole_loops.pop(loop, ())]
            pending = [(name, name) for name in between if name not in self.members]

    def _add_ancestors(self, pending: list[tuple[str, str]]) -> list[Node]:
        """Adds to `members` the nodes behind some tensors, and returns those that are new.

        Each tensor comes with the name of its reader.
        """
        added = []
        while pending:
            tensor, reader = pending.pop()
            node = self._node(tensor)
            if tensor in self._fed or node.name in self.members:
                continue
            if self._is_foreign(node):
                self._undeclared.setdefault(tensor, reader)
            else:
                self.members.add(node.name)
                added.append(node)
                pending += ((names.plain(source), node.name) for source in reversed(node.inputs))
        return added

    def _is_foreign(self, node: Node) -> bool:
        """Returns whether a node has to stay outside, and so can be read only as an input."""
        if node.name in self._constants:
            return False
        drives_loop = node.op in traits.ENTER_OPS | {"LoopCond"} or any(
            self._node(tensor).op in {*traits.BACK_EDGE_OPS, "LoopCond"} for tensor in node.inputs
        )
        is_around = drives_loop and self._loops[node] == self._level
        return node.name in self.upstream or node.op in traits.INPUT_OPS or is_around

    def _is_between(self, node: Node, below: set[Node]) -> bool:
        """Returns whether a node that the region waits for has to move into it.

        A check of an inner value has to move in. So may a mere group of inner constants.
        """
        if node.name in self.upstream or node.name in self.rewired:
            return False
        is_group = node.name in self._constants and not self.members.isdisjoint(node.sources)
        return node in below or is_group

    def _refuse_undeclared(self) -> None:
        """Raises if the region reads a tensor from outside that is not among the inputs."""
        if self._undeclared:
            tensor, reader = next(iter(self._undeclared.items()))
            lacking = list(self._undeclared)
            more = f", and the same goes for {listing(lacking[1:])}" if lacking[1:] else ""
            raise CutError(
                f"{reader!r} needs {tensor!r}, which is not among the inputs{more}",
                "inputs",
                replace(self.ends, inputs=(*self.ends.inputs, *lacking)),
            )

    def _removable_nodes(self) -> set[str]:
        """Returns the members that leave the graph, or raises if a node outside still reads one."""
        going = self.members - set(self.rewired)
        given = {names.plain(tensor) for tensor in self.ends.outputs}
        outside = [n for n in self.graph if n.name not in going and n.name not in self.rewired]
        read = {names.plain(tensor): node.name for node in outside for tensor in node.inputs}
        read |= dict.fromkeys(self._fed, "the custom op")
        escaping = {t: r for t, r in read.items() if names.node_of(t) in going and t not in given}
        waited_for = (c for node in outside for c in node.control_inputs if c in self._constants)
        staying = self._constants.difference(self.absorbed)
        shared = walk.reachable(
            staying.intersection((*map(names.node_of, escaping), *waited_for)),
            lambda name: (other for other in self.graph[name].sources if other in staying),
        )
        # A constant that stays is a reader outside, too.
        for node in (node for node in self.graph if node.name in shared and node.name in going):
            tensors = (t for t in map(names.plain, node.inputs) if t not in given)
            escaping |= {t: node.name for t in tensors if names.node_of(t) in self.absorbed}
        if leaks := {t: r for t, r in escaping.items() if names.node_of(t) not in shared}:
            raise self._leak_error(leaks)
        return going - shared

    def _leak_error(self, leaks: dict[str, str]) -> CutError:
        """Returns the error for removed tensors that are read outside, each with its reader."""
        pairs = [f"{reader!r} reads {tensor!r}" for tensor, reader in leaks.items()]
        more = f", and {len(pairs) - 4:,} more" if pairs[4:] else ""
        said = f"nodes outside read what would be removed: {', '.join(pairs[:4])}{more}"
        if variables := [t for t in leaks if self._node(t).op in traits.VARIABLE_OPS]:
            return CutError(
                f"{said}. Freeze the graph first, or add {listing(variables)} to the inputs",
                "inputs",
            )
        outputs = (*self.ends.outputs, *leaks)
        nodes = [self._node(tensor) for tensor in leaks]
        absorb = self.ends.absorb or any(
            len(node.inputs) != 1 or len(ports.output_ports(self.graph, node) or ()) > 1
            for node in nodes
        )
        return CutError(said, "outputs", Cut(self.ends.inputs, outputs, absorb))

    def _controls(self) -> list[str]:
        """Returns the nodes outside that the custom op needs as control inputs.

        Reading an input already waits for its node.
        """
        implied = {*self.members, *self.rewired, *map(names.node_of, self.ends.inputs)}
        inner = (node for node in self.graph if node.name in self.members)
        waited_for = (name for node in inner for name in node.control_inputs)
        return [name for name in dict.fromkeys(waited_for) if name not in implied]

    def _refuse_split_branch(self) -> None:
        """Raises if the cut would split a branch.

        One op gives all its outputs or none, so they must all be in the same branch.
        """
        conditions = frames.Conditions(self.graph)
        runs_if = frozenset[tuple[str, int]]().union(
            *map(conditions.of_tensor, self.ends.inputs), *map(conditions.of_node, self.controls)
        )
        for tensor in self.results:
            if differing := conditions.of_tensor(tensor) ^ runs_if:
                raise CutError(
                    f"the cut would split a branch on {min(differing)[0]!r}: {tensor!r} does not "
                    "have a value just when all the inputs do. Keep all the ends inside one "
                    "branch, or start before the Switch nodes and end after the Merge nodes",
                    "outputs",
                )
