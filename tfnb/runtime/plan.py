"""Plans a run: which nodes, in what order, and when each value can be dropped."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tfnb.core import bodies, frames, names, ports, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.core.node import Node
from tfnb.core.update_order import UpdateOrder
from tfnb.errors import TfnbError, listing
from tfnb.ops.bound import FAILURES, BoundOp, bind, explain_failure
from tfnb.ops.registry import OpDefinition

# In place of a port, this stands for whether a node ran at all.
CONTROL = -1


@dataclass(eq=False, slots=True)
class Step:
    """One node to run.

    Attributes:
        outputs: The ports that something reads.
        references: The inputs that may be a variable, of which the op wants the value.
        done: The values that nothing reads after this step.
        checked: The size limit and the input shapes that its shape rule last accepted.
        sizing: The small inputs whose values decide the outputs' shapes.
        sizes: Their values at that time.
        new_bytes: What its outputs will then take, as far as their shapes tell.
    """

    node: Node
    bound: BoundOp
    inputs: list[TensorId]
    controls: list[TensorId]
    references: list[int]
    outputs: list[TensorId] = field(default_factory=list)
    done: list[TensorId] = field(default_factory=list)
    checked: object = None
    sizing: Sequence[int] = ()
    sizes: object = None
    new_bytes: int = 0


@dataclass(eq=False, slots=True)
class Loop:
    """A TF1 loop. Its Enter nodes run before it."""

    name: str
    body: list["Step | Loop"]
    enters: list[Step]
    exits: list[Step]
    nexts: list[Step]
    done: list[TensorId] = field(default_factory=list)

    @property
    def inputs(self) -> list[TensorId]:
        """The tensors that its Enter nodes give."""
        return [key for step in self.enters for key in step.outputs]

    @property
    def outputs(self) -> list[TensorId]:
        """The tensors that its Exit nodes give."""
        return [key for step in self.exits for key in step.outputs]


def needed_nodes(
    graph: Graph,
    fetches: Iterable[TensorId],
    fed: Iterable[TensorId],
    stop: Callable[[Node], bool] = lambda node: False,
) -> dict[Node, list[Node]]:
    """Maps each node that the fetches need to the nodes that it waits for, as far as `stop`."""
    fed = set(fed)
    fed_nodes = {name for name, _ in fed}

    def sources(keys: Iterable[TensorId], reader: Node | None) -> list[Node]:
        found = []
        for name, port in keys:
            if name not in graph and reader:
                raise TfnbError(f"{reader.name!r} reads {name!r}, which is not in the graph")
            if (name, port) not in fed and not (port == CONTROL and name in fed_nodes):
                found.append(graph[name])
        return found

    before: dict[Node, list[Node]] = {}

    def wait_for(node: Node) -> list[Node]:
        keys = [*map(names.split, node.inputs), *((n, CONTROL) for n in node.control_inputs)]
        before[node] = [] if stop(node) else sources(keys, node)
        return before[node]

    return {node: before[node] for node in walk.postorder(sources(fetches, None), wait_for)}


class Plan:
    """The steps that compute some tensors from others.

    Attributes:
        unsupported: The nodes that cannot be run. If there are any, there are no steps.
        calls: How many calls running it is sure to make, at any depth.
    """

    def __init__(
        self,
        graph: Graph,
        fetches: Sequence[TensorId],
        fed: Sequence[TensorId],
        custom: Mapping[str, OpDefinition],
    ) -> None:
        self.graph, self.fetches, self.fed = graph, fetches, fed
        before = needed_nodes(graph, fetches, fed)
        self.nodes = list(before)
        self.calls = bodies.count_calls(graph, self.nodes).total()
        self.has_branches = any(node.op in traits.SWITCH_OPS for node in before)
        bounds = {node: _bind(graph, node, custom) for node in before}
        self.unsupported = [n for n, b in bounds.items() if not (b and b.definition.kernel)]
        self.steps: list[Step | Loop] = []
        if self.unsupported:
            return
        self._steps = {node: self._step(node, bound) for node, bound in bounds.items() if bound}
        order = UpdateOrder(graph, before)
        if order.has_updates:
            self._read_afresh(order)
        self._connect()
        self.steps = self._sequence(frames.schedule(before, order.late), set(self.fetches))
        inner = frames.loop_of(graph) if any(isinstance(s, Loop) for s in self.steps) else {}
        for name, _ in (*fetches, *fed):
            if inner.get(graph[name]):
                raise TfnbError(
                    f"{name!r} is inside a loop, where it has a value at each iteration; use a "
                    "tensor before the loop's Enter nodes, or one of its Exit nodes"
                )

    def _step(self, node: Node, bound: BoundOp) -> Step:
        """Returns the step for a node, still without its outputs and references."""
        inputs = [names.split(tensor) for tensor in node.inputs]
        controls = [(name, CONTROL) for name in node.control_inputs] if self.has_branches else []
        return Step(node, bound, inputs, controls, [])

    def _read_afresh(self, order: UpdateOrder) -> None:
        """Points whatever should see a reference variable's new value at the variable itself."""

        def source(key: TensorId, reader: Node | None) -> TensorId:
            variable = order.updated_behind(key[0], reader) if key[1] == 0 else None
            return (variable.name, 0) if variable else key

        self.fetches = [source(key, None) for key in self.fetches]
        for node, step in self._steps.items():
            step.inputs = [source(key, node) for key in step.inputs]

    def _connect(self) -> None:
        """Fills in each step's outputs and references, and checks each edge's port and dtype."""
        by_name = {node.name: step for node, step in self._steps.items()}
        fed = set(self.fed)
        read = {key for step in self._steps.values() for key in (*step.inputs, *step.controls)}
        for name, port in sorted(read.union(self.fetches) - fed):
            if name in by_name:
                by_name[name].outputs.append((name, port))
        by_reference = {
            name
            for name, step in by_name.items()
            if step.bound.signature and any(arg.is_ref for arg in step.bound.signature.outputs)
        }
        for step in self._steps.values():
            step.controls = [key for key in step.controls if key[0] in by_name]
            wanted = ports.input_ports(self.graph, step.node)
            for at, (name, port) in enumerate(step.inputs):
                takes = ports.port_at(wanted, at)
                if name in by_reference and not (takes and takes.arg.is_ref):
                    step.references.append(at)
                dtypes = by_name[name].bound.dtypes if name in by_name else None
                if dtypes is None:
                    continue
                reads = f"{step.node.name!r} reads {names.join(name, port)!r}"
                if port >= len(dtypes):
                    raise TfnbError(f"{reads}, but {name!r} has no such output")
                if takes and takes.dtype and dtypes[port] not in (None, takes.dtype):
                    raise TfnbError(f"{reads} as {takes.dtype}, but it is {dtypes[port]}")

    def _sequence(
        self, items: Iterable[Node | frames.Frame], kept: set[TensorId]
    ) -> list[Step | Loop]:
        """Returns the steps for a schedule, noting where each value that is not `kept` can go."""
        sequence = [self._steps[i] if isinstance(i, Node) else self._loop(i) for i in items]
        last: dict[TensorId, Step | Loop] = {}
        for item in sequence:
            controls = item.controls if isinstance(item, Step) else []
            last.update((key, item) for key in (*item.inputs, *controls) if key in last)
            last.update(dict.fromkeys(item.outputs, item))
        for key, item in last.items():
            if key not in kept:
                item.done.append(key)
        return sequence

    def _loop(self, frame: frames.Frame) -> Loop:
        """Returns the steps of one TF1 loop."""
        own = [self._steps[item] for item in frame.body if isinstance(item, Node)]
        exits = [step for step in own if step.node.op in traits.EXIT_OPS]
        nexts = [step for step in own if step.node.op in traits.BACK_EDGE_OPS]
        kept = {key for step in (*exits, *nexts) for key in step.outputs}
        enters = [self._steps[node] for node in frame.enters]
        return Loop(frame.name, self._sequence(frame.body, kept), enters, exits, nexts)


def _bind(graph: Graph, node: Node, custom: Mapping[str, OpDefinition]) -> BoundOp | None:
    """Binds a node's op, or raises an error that names the node."""
    try:
        return bind(graph, node, custom)
    except FAILURES as error:
        raise TfnbError(
            f"{node.name!r} in {graph.origin.label} {explain_failure(node, [], error)}"
        ) from None


def describe(nodes: Iterable[tuple[str, Node]]) -> Iterator[str]:
    """Yields a line for each op, listing its nodes. Each node comes with its function, or ""."""
    by_op: dict[str, list[str]] = {}
    for function, node in nodes:
        by_op.setdefault(node.op, []).append(f"{function}/{node.name}".lstrip("/"))
    for op, found in sorted(by_op.items()):
        yield f"  {op}: {listing(found, limit=len(found))}"
