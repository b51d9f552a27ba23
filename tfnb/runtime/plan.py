"""Plans a run: which nodes, in what order, and when each value can be dropped."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from tfnb.core import bodies, frames, names, ports, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.core.node import Node
from tfnb.errors import TfnbError, listing
from tfnb.ops.bound import FAILURES, BoundOp, bind, explain_failure
from tfnb.ops.registry import OpDefinition
from tfnb.runtime.steps import CONTROL, Item, Loop, Step, mark_last_uses
from tfnb.runtime.update_order import UpdateOrder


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
    """The steps that compute some tensors from others. It does not change once it is made.

    Attributes:
        unsupported: The nodes that cannot be run. If there are any, there are no steps.
        calls: How many calls running it is sure to make, at any depth.
        start: What each slot holds before a run, which is None unless it is a resident constant.
        fed_slots: The slot of each tensor in `fed`.
        fetched_slots: The slot of each tensor in `fetches`.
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
        self.steps: list[Item] = []
        if self.unsupported:
            return
        order = UpdateOrder(graph, before)
        wiring = _Wiring(self, {node.name: (node, b) for node, b in bounds.items() if b}, order)
        self.fed_slots = [wiring.slot(key) for key in fed]
        self.fetched_slots = [wiring.slot(wiring.source(key, None)) for key in fetches]
        steps = wiring.steps()
        self.start: list[Any] = [None] * len(wiring.slots)
        self.steps = _sequence(frames.schedule(before, order.late), steps, set(self.fetched_slots))
        inner = frames.loop_of(graph) if any(isinstance(s, Loop) for s in self.steps) else {}
        for name, _ in (*fetches, *fed):
            if inner.get(graph[name]):
                raise TfnbError(
                    f"{name!r} is inside a loop, where it has a value at each iteration; use a "
                    "tensor before the loop's Enter nodes, or one of its Exit nodes"
                )


class _Wiring:
    """Gives each tensor of a plan a slot, and checks each edge's port and dtype."""

    def __init__(
        self, plan: Plan, nodes: Mapping[str, tuple[Node, BoundOp]], order: UpdateOrder
    ) -> None:
        self._plan, self._nodes, self._order = plan, nodes, order
        self.slots: dict[TensorId, int] = {}
        self._by_reference = {
            name
            for name, (_, bound) in nodes.items()
            if bound.signature and any(arg.is_ref for arg in bound.signature.outputs)
        }

    def slot(self, key: TensorId) -> int:
        return self.slots.setdefault(key, len(self.slots))

    def source(self, key: TensorId, reader: Node | None) -> TensorId:
        """Returns a tensor, or its reference variable if the reader should see a new value."""
        is_exposed = self._order.has_updates and key[1] == 0
        variable = self._order.updated_behind(key[0], reader) if is_exposed else None
        return (variable.name, 0) if variable else key

    def steps(self) -> dict[str, Step]:
        """Returns each node's step, which fills the slots that have been asked for by then."""
        steps = {name: self._step(*pair) for name, pair in self._nodes.items()}
        fed = set(self._plan.fed)
        for (name, port), slot in self.slots.items():
            if name in steps and (name, port) not in fed:
                steps[name].outputs = sorted([*steps[name].outputs, (port, slot)])
        return steps

    def _step(self, node: Node, bound: BoundOp) -> Step:
        keys = [self.source(names.split(tensor), node) for tensor in node.inputs]
        step = Step(node, bound, [self.slot(key) for key in keys])
        if self._plan.has_branches:
            waited_for = (name for name in node.control_inputs if name in self._nodes)
            step.controls = [self.slot((name, CONTROL)) for name in waited_for]
        wanted, references = ports.input_ports(self._plan.graph, node), []
        for at, (name, port) in enumerate(keys):
            takes = ports.port_at(wanted, at)
            if name in self._by_reference and not (takes and takes.arg.is_ref):
                references.append(at)
            dtypes = self._nodes[name][1].dtypes if name in self._nodes else None
            if dtypes is None:
                continue
            if port >= len(dtypes):
                raise TfnbError(f"{_reading(node, name, port)}, but {name!r} has no such output")
            if takes and takes.dtype and dtypes[port] not in (None, takes.dtype):
                reading = _reading(node, name, port)
                raise TfnbError(f"{reading} as {takes.dtype}, but it is {dtypes[port]}")
        step.references = tuple(references)
        return step


def _reading(node: Node, name: str, port: int) -> str:
    return f"{node.name!r} reads {names.join(name, port)!r}"


def _sequence(
    schedule: Iterable[Node | frames.Frame], steps: Mapping[str, Step], kept: set[int]
) -> list[Item]:
    """Returns the items for a schedule, noting where each value that is not `kept` can go."""
    items = [steps[i.name] if isinstance(i, Node) else _loop(i, steps) for i in schedule]
    mark_last_uses(items, kept)
    return list(items)


def _loop(frame: frames.Frame, steps: Mapping[str, Step]) -> Loop:
    """Returns the steps of one TF1 loop."""

    def slots(nodes: Iterable[Node]) -> list[int]:
        return [slot for node in nodes for slot in steps[node.name].writes]

    own = [item for item in frame.body if isinstance(item, Node)]
    carried = slots(node for node in own if node.op in traits.BACK_EDGE_OPS)
    results = slots(node for node in own if node.op in traits.EXIT_OPS)
    first_only = slots(node for node in frame.enters if not node.attrs.get("is_constant"))
    body = _sequence(frame.body, steps, {*carried, *results})
    return Loop(frame.name, body, slots(frame.enters), first_only, carried, results)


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
