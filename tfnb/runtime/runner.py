"""Runs one graph: its variables, its function calls, and what it refuses before starting."""

import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

from tfnb import spelling
from tfnb.core import bodies, limits, names, traits
from tfnb.core.attrs import FunctionRef
from tfnb.core.dtypes import Array
from tfnb.core.function import Function
from tfnb.core.graph import Graph, derived
from tfnb.core.names import TensorId
from tfnb.core.node import Node
from tfnb.core.threads import POOL
from tfnb.errors import TfnbError, counted, listing
from tfnb.io.checkpoint.api import checkpoint_of
from tfnb.model import assets, initializers, resources
from tfnb.model.variables import Variables, variables
from tfnb.ops import registry
from tfnb.ops.registry import OpDefinition
from tfnb.ops.state import LoopStack, Variable
from tfnb.progress import progress_bar
from tfnb.runtime.executor import Executor, NodeError, Observer
from tfnb.runtime.memory import MemoryBudget
from tfnb.runtime.plan import Plan, describe
from tfnb.runtime.steps import CONTROL

_MAX_KEPT_PLANS = 256


@derived
def _plans(graph: Graph) -> dict[Hashable, Plan]:
    """Returns where a graph's plans are kept, for its runners to share."""
    return {}


class _Request(NamedTuple):
    """A plan that can run, with how many nodes it and its functions have."""

    plan: Plan
    size: int
    initializers: list[Node]


class UnsupportedError(TfnbError):
    """A run lacks feeds or kernels.

    Attributes:
        nodes: The nodes that have no kernel.
    """

    def __init__(self, message: str, nodes: Sequence[Node] = ()) -> None:
        super().__init__(message)
        self.nodes = nodes


@dataclass
class SessionState:
    """What lasts from one run to the next. The runners of a model's views may share it.

    Attributes:
        resources: The variables and tables, by container and shared name.
        node_memory: What each node remembers, such as how far its random numbers have got.
        initialized_by: The graph whose initializers have filled each resource.
    """

    resources: dict[tuple[str, str], Any] = field(default_factory=dict)
    node_memory: dict[Node, dict[Hashable, Any]] = field(default_factory=dict)
    initialized_by: dict[str, Graph] = field(default_factory=dict)


class Runner:
    """Runs a graph by its tensors' own names, and holds its variables and tables.

    Variables start from their saved values.

    Attributes:
        on_call: Is told of each function that is about to run, and of its arguments.
    """

    def __init__(
        self,
        graph: Graph,
        *,
        seed: int = 0,
        initialize: bool = False,
        custom: Mapping[str, OpDefinition] | None = None,
        observers: Sequence[Observer] = (),
        memory: MemoryBudget | None = None,
        state: SessionState | None = None,
    ) -> None:
        self.graph, self.seed, self._initialize = graph, seed, initialize
        self._state = state or SessionState()
        self.resources, self.node_memory = self._state.resources, self._state.node_memory
        self.loops = LoopStack()
        self.on_call: Callable[[str, Sequence[Any]], None] | None = None
        self._custom = custom or {}
        self._observers = list(observers)
        self._memory = memory or MemoryBudget()
        # With a cycle of references, the variables would stay until the garbage collector came.
        self._weak: Runner = weakref.proxy(self)
        self._executor = Executor(self._weak, self._observers, self._memory)
        self.calls: list[tuple[str, str]] = []
        # How many calls and embedded graphs are around this runner's own graph.
        self._depth, self._depth_limit = 0, limits.CALL_DEPTH.value
        self._initialized: set[Node] = set()
        self._shared = {} if custom or registry.registered else _plans(graph)
        if len(self._shared) > _MAX_KEPT_PLANS:
            self._shared.clear()
        # A step remembers which inputs kept its outputs within this limit.
        self._tensor_limit = limits.TENSOR_BYTES.value
        self._requests: dict[Hashable, _Request] = {}
        self._bodies: dict[str, Plan] = {}

    @contextmanager
    def observed(self, observer: Observer) -> Iterator[None]:
        """Tells an observer of each node that runs inside the block."""
        self._observers.append(observer)
        try:
            yield
        finally:
            self._observers.remove(observer)

    @contextmanager
    def showing_progress(
        self, fetches: Sequence[TensorId], fed: Iterable[TensorId], is_shown: bool = True
    ) -> Iterator[None]:
        """Shows a bar for a run inside the block, once it has taken long."""
        with progress_bar(self._request(fetches, fed).size, "node", is_shown=is_shown) as bar:
            self._executor.progress = bar.update if is_shown else None
            try:
                yield
            finally:
                self._executor.progress = None

    def _shared_plan(self, key: Hashable, make: Callable[[], Plan]) -> Plan:
        """Returns a plan that this runner or another of the graph has made, or makes it."""
        key = key, self._tensor_limit
        return self._shared.get(key) or self._shared.setdefault(key, make())

    def _request(self, fetches: Sequence[TensorId], fed: Iterable[TensorId]) -> _Request:
        """Plans a run. Raises if a node that it needs is not fed and has no kernel."""
        key = (tuple(fetches), tuple(fed))
        if key in self._requests:
            return self._requests[key]
        plan = self._shared_plan(key, lambda: Plan(self.graph, *key, self._custom))
        size = bodies.count_called_nodes(self.graph, plan.nodes)
        limits.NODES.check(size, "the graph with all its calls")
        parts, pending = {"": plan}, [plan]
        while pending and self.graph.library:
            for node in pending.pop().nodes:
                for function in bodies.function_refs(self.graph, node):
                    if function.name not in parts:
                        parts[function.name] = self._function_plan(function)
                        pending.append(parts[function.name])
        _refuse_unsupported(
            [(name, node) for name, part in parts.items() for node in part.unsupported]
        )
        size = sum(len(part.nodes) for part in parts.values())
        self._requests[key] = _Request(plan, size, initializers.needed_by(self.graph, plan.nodes))
        return self._requests[key]

    def run(self, fetches: Sequence[TensorId], fed: Mapping[TensorId, Any]) -> list[Any]:
        """Returns the values of the fetches, after running any initializers that they need."""
        request = self._request(fetches, fed)
        for node in request.initializers:
            if node not in self._initialized:
                self._initialized.add(node)
                self._run_initializer(node)
        executor = self._executor
        executor.start_run()
        lasting = self.resources.values(), executor.constants.values()
        with (
            POOL.in_place_of_blas(),
            executor.underflow.watched(),
            self._memory.run(fed.values(), lasting),
        ):
            return executor.run(request.plan, fed.values())

    def _run_initializer(self, node: Node) -> None:
        """Runs an initializer, unless another view of the model has filled all that it would."""
        used = resources.behind(self.graph, [node.name])
        fillers = [self._state.initialized_by.setdefault(name, self.graph) for name in used]
        if any(graph is self.graph for graph in fillers):
            self.run([(node.name, CONTROL)], assets.feeds(self.graph))

    def _function_plan(self, function: FunctionRef) -> Plan:
        """Returns the plan for a function's body, making it only once."""
        found = self.graph.function(function.name)
        key = repr(function) if found.signature.attrs else function.name
        if key not in self._bodies:
            self._bodies[key] = self._shared_plan(key, lambda: self._plan_body(found, function))
        return self._bodies[key]

    def _plan_body(self, found: Function, function: FunctionRef) -> Plan:
        body = bodies.body(self.graph, found, function.attrs)
        arguments = [(node.name, 0) for node in bodies.arguments(body)]
        results = bodies.results(body)
        if lacking := [node.name for node in results if not node.inputs]:
            raise TfnbError(f"function {found.name!r} does not say what {lacking[0]!r} is")
        fetches = [names.split(node.inputs[0]) for node in results]
        effects = [(name, CONTROL) for name in bodies.effects(body, found)]
        return Plan(body, fetches + effects, arguments, self._custom)

    def call(self, caller: str, function: FunctionRef, inputs: Sequence[Any]) -> list[Any]:
        """Runs a library function on some values for a node, and returns its results."""
        plan = self._function_plan(function)
        if len(inputs) != len(plan.fed):
            raise TfnbError(f"{function.name!r} takes {counted(len(plan.fed), 'argument')}")
        if self._depth + len(self.calls) >= self._depth_limit:
            raise limits.CALL_DEPTH.error(f"calling {function.name!r}")
        self._executor.count_repeat()
        if self.on_call:
            self.on_call(function.name, inputs)
        self.calls.append((caller, function.name))
        try:
            values = self._executor.run(plan, inputs, function.name)
        finally:
            self.calls.pop()
        pairs = zip(plan.fetches, values, strict=True)
        return [value for (_, port), value in pairs if port != CONTROL]

    def run_graph(self, graph: Graph, feeds: dict[str, Any], outputs: list[str]) -> list[Any]:
        """Runs a graph that a node holds."""
        inner = Runner(
            graph,
            seed=self.seed,
            custom=self._custom,
            observers=self._observers,
            memory=self._memory,
        )
        inner._depth = self._depth + len(self.calls) + 1
        limits.CALL_DEPTH.check(inner._depth, "running an embedded graph")
        fed = {names.split(tensor): value for tensor, value in feeds.items()}
        return inner.run([names.split(tensor) for tensor in outputs], fed)

    @cached_property
    def _saved(self) -> Variables:
        """The saved values of the graph's variables."""
        return variables(self.graph)

    def saved_table(self, name: str) -> tuple[Array, Array] | None:
        """Returns a table's keys and values from the checkpoint, or None if it is not restored.

        Raises if the graph restores it and the checkpoint lacks it, unless `initialize` is set.
        """
        keys = resources.table_keys(self.graph).get(name)
        if keys is None:
            return None
        checkpoint = checkpoint_of(self.graph.origin)
        if checkpoint is not None and all(key in checkpoint for key in keys):
            return checkpoint[keys[0]], checkpoint[keys[1]]
        if self._initialize:
            return None
        raise NodeError(f"table {name!r} has no contents; {_give_checkpoint(repr(keys[0]))}")

    def asset(self, path: bytes) -> bytes:
        """Returns the content of one of the model's assets, or raises for any other path."""
        return assets.read(self.graph, path)

    def variable(self, node: str) -> Variable:
        """Returns a new variable for a node, which gets its first value when that is needed."""
        return Variable(
            node, partial(Runner.first_value, self._weak, node), node in self._saved.values
        )

    def first_value(self, name: str) -> Array:
        """Returns a variable's saved value or, with `initialize`, its initialiser's.

        Else it raises.
        """
        saved = self._saved
        if name in saved.values:
            return saved.values[name].numpy()
        if name in saved.misfits:
            raise NodeError(f"variable {name!r} {saved.misfits[name]}")
        assignment = initializers.first_assignments(self.graph).get(name)
        if not (self._initialize and assignment):
            lacks = f"is not in {saved.checkpoint.name}" if saved.checkpoint else "has no value"
            option = spelling.arguments(initialize=True)
            start = f", or start it as the graph says with {option}" if assignment else ""
            raise NodeError(f"variable {name!r} {lacks}; {_give_checkpoint('it')}{start}")
        # By itself, so that it reads other variables as they start and not as they are by now.
        apart = Runner(
            self.graph, seed=self.seed, initialize=True, custom=self._custom, memory=self._memory
        )
        apart._depth = self._depth + 1
        limits.CALL_DEPTH.check(apart._depth, f"the initialiser of {name!r}")
        (value,) = apart.run([names.split(assignment.inputs[1])], {})
        first: Array = value.read() if isinstance(value, Variable) else value
        return first


def _give_checkpoint(what: str) -> str:
    """Returns the advice to give a checkpoint, as the end of an error message."""
    return f"give a checkpoint that has {what} with {spelling.parameter('checkpoint', of='load')}"


def _refuse_unsupported(nodes: list[tuple[str, Node]]) -> None:
    """Raises an error that lists the unfed placeholders and the nodes without a kernel, if any."""
    unfed = [node.name for _, node in nodes if node.op in traits.PLACEHOLDER_OPS]
    unknown = [
        (function, node) for function, node in nodes if node.op not in traits.PLACEHOLDER_OPS
    ]
    lines = [f"the outputs need a feed for {listing(unfed, limit=30)}"] if unfed else []
    if unknown:
        lines += [
            f"tfnb has no kernel for {counted(len(unknown), 'node')} that the outputs need:",
            *describe(unknown),
            "Feed their outputs, or define their ops with `tfnb.register_op`.",
        ]
    if lines:
        raise UnsupportedError("\n".join(lines), [node for _, node in unknown])
