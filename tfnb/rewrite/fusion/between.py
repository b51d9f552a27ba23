"""Finds the nodes between a fusion's ends, and refuses ends that enclose no region."""

from collections.abc import Iterable
from dataclasses import replace

from tfnb.core import frames, names, traits, walk
from tfnb.core.node import Node
from tfnb.errors import listing
from tfnb.rewrite.fusion.cut import Cut, CutError, absorbed_nodes, results_of, rewired_nodes
from tfnb.rewrite.fusion.levels import Level


class Between:
    """The nodes between some ends. Finding them takes time linear in the graph.

    With `takes_stored`, weights and other stored values need not be among the inputs.

    Attributes:
        members: The nodes that the custom op computes.
        results: The tensors that it gives.
        passed_in: The stored values that they read from outside, and that are not among the inputs.
        upstream: The input nodes and all that they wait for.
    """

    def __init__(self, level: Level, ends: Cut, takes_stored: bool = False) -> None:
        self.graph, self.ends, self._takes_stored = level.graph, ends, takes_stored
        self._node, self._readers, self._loops = level.node, level.readers, level.loops
        self._constants, self._conditions = level.constants, level.conditions
        self._stored = level.stored if takes_stored else {}
        self._fed = {names.plain(tensor) for tensor in ends.inputs}
        self._runs_if = frames.Taken().union(*map(level.conditions.of_tensor, ends.inputs))
        self._level = enclosing_loops(level, ends)
        self.upstream = self._ancestors(map(names.node_of, ends.inputs))
        self._refuse_cycle()
        absorbed = absorbed_nodes(level.graph, ends)
        self._rewired = rewired_nodes(ends, absorbed)
        self.results = results_of(level.graph, ends, absorbed)
        self.members: set[str] = set()
        self.passed_in: dict[str, None] = {}
        self._undeclared: dict[str, str] = {}
        self._grow()
        self._refuse_undeclared()

    def _ancestors(self, starts: Iterable[str]) -> set[str]:
        """Returns the names of some nodes and of all that they wait for.

        Within a loop, only what comes earlier in the same iteration counts.
        """

        def sources(name: str) -> list[str]:
            node = self.graph[name]
            is_back_edge = node.op in traits.BACK_EDGE_OPS and self._loops[node] == self._level
            return [] if is_back_edge else node.sources

        return walk.reachable(starts, sources)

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

    def _grow(self) -> None:
        """Fills `members` with what the results are computed from, and what must move with that."""
        whole_loops: dict[frames.Path, list[str]] = {}
        for node, path in self._loops.items():
            leaves = node.op in traits.EXIT_OPS and node.inputs
            inner = self._loops[self._node(node.inputs[0])] if leaves else path
            if len(inner) > len(self._level):
                whole_loops.setdefault(inner[: len(self._level) + 1], []).append(node.name)
        below: set[Node] = set()
        waited_for = {c: None for name in self._rewired for c in self.graph[name].control_inputs}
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
            if self._takes_stored and self._is_passed_in(node, tensor):
                self.passed_in[tensor] = None
            elif self._is_foreign(node):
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

    def _is_passed_in(self, node: Node, tensor: str) -> bool:
        """Returns whether a tensor is a stored value that can only come from outside."""
        if node.name not in self._stored:
            return False
        if node.op in traits.SWITCH_OPS and self._conditions.of_tensor(tensor) <= self._runs_if:
            return True
        return self._is_foreign(node)

    def _is_between(self, node: Node, below: set[Node]) -> bool:
        """Returns whether a node that the region waits for has to move into it.

        A check of an inner value has to move in. So may a mere group of inner constants.
        """
        if node.name in self.upstream or node.name in self._rewired:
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


def enclosing_loops(level: Level, ends: Cut) -> frames.Path:
    """Returns the loops that the custom op is in, or raises if the cut would split one."""
    nodes = ((tensor, level.node(tensor)) for tensor in ends.outputs)
    read = [t if ends.absorb or len(node.inputs) != 1 else node.inputs[0] for t, node in nodes]
    paths = {tensor: level.loops[level.node(tensor)] for tensor in (*ends.inputs, *read)}
    deepest = max(paths, key=lambda tensor: len(paths[tensor]))
    loop = paths[deepest]
    outside = [tensor for tensor, path in paths.items() if path != loop]
    turning = [tensor for tensor in paths if level.node(tensor).op in traits.BACK_EDGE_OPS]
    turning += [tensor for tensor in read if level.node(tensor).op == "LoopCond"]
    if turning:
        raise CutError(
            f"the cut would split a loop, which needs {turning[0]!r} to go round; cut at its "
            f"input, {listing(level.node(turning[0]).inputs)}",
            "outputs" if turning[0] in read else "inputs",
        )
    if not outside:
        return loop
    said = (
        f"the cut would split the loop {loop[-1]!r}: {deepest!r} is inside it and "
        f"{outside[0]!r} is not"
    )
    if len({level.loops[level.node(tensor)] for tensor in (*ends.inputs, *ends.outputs)}) == 1:
        raise CutError(said, "outputs", replace(ends, absorb=True))
    own = [node for node in level.graph if level.loops[node] == loop]
    entering = [t for node in own if node.op in traits.ENTER_OPS for t in node.inputs]
    leaving = [r.name for node in own for r in level.readers[node] if r.op in traits.EXIT_OPS]
    raise CutError(
        f"{said}. Keep all the ends inside, or take the whole loop, which reads "
        f"{listing(list(dict.fromkeys(entering)))} and gives {listing(leaving)}",
        "inputs" if deepest in ends.inputs else "outputs",
    )
