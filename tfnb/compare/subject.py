"""Runs one of the graphs that are compared, on inputs that go by the first graph's names."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from tfnb import spelling
from tfnb.compare.coded_inputs import as_codes
from tfnb.compare.lite import running
from tfnb.core import names, ports, remote, traits
from tfnb.core.dtypes import Array, DType
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import MissingKeyError, TfnbError, listing
from tfnb.model import boundary
from tfnb.model.choose import usual_model
from tfnb.model.resolver import Resolver
from tfnb.ops.custom import Kernels, definitions
from tfnb.runtime import api
from tfnb.runtime.executor import Observer
from tfnb.runtime.feeds import as_array
from tfnb.runtime.runner import Runner
from tfnb.runtime.steps import CONTROL


@dataclass(frozen=True)
class Subject:
    """A graph under test, with what it takes to run it.

    Attributes:
        fetches: Its outputs, by the names that they are reported under.
        renamed: Its own tensor for each of the first graph's inputs that it calls otherwise.
        failure: Words to put before the error of a run that fails.
        notes: How its outputs are not those of the first graph.
        adapter: Given a function that runs this graph once, and feeds that suit the first graph,
            it returns the outputs. It is for a graph that has another batch size.
        lite: The TensorFlow Lite model that runs, if `graph` stands for one.
        watched: The tensors of that model which observers are told of.
    """

    graph: Graph
    fetches: Mapping[str, TensorId]
    seed: int = 0
    ops: Kernels | None = None
    renamed: Mapping[TensorId, TensorId] = field(default_factory=dict)
    failure: str = ""
    notes: Sequence[str] = ()
    adapter: Callable[..., dict[str, Array]] | None = None
    lite: Graph | None = None
    watched: Sequence[TensorId] = ()

    def counterpart(
        self, graph: Graph, renames: Iterable[tuple[str, str]] = (), failure: str = ""
    ) -> "Subject":
        """Returns another graph as a subject, with this one's inputs and outputs found in it.

        They go by signature key or by name. `renames` gives the old and new names of any others.
        """
        old, new = Resolver(self.graph).signature, Resolver(graph).signature
        renamed = _by_keys(old.inputs, new.inputs) if old and new else {}
        outputs = _by_keys(old.outputs, new.outputs) if old and new else {}
        told = {names.split(a): names.split(b) for a, b in renames if a != b}
        # A node that is run for its effect is fetched at a port of its own.
        outputs |= {
            key: (told[key[0], 0][0], CONTROL)
            for key in self.fetches.values()
            if key[1] == CONTROL and (key[0], 0) in told
        }
        renamed, outputs = renamed | told, outputs | told
        try:
            fetches = {
                name: outputs.get(key) or _locate_output(graph, name, key)
                for name, key in self.fetches.items()
            }
        except TfnbError as error:
            raise _prefixed(error, failure) from None
        notes = list(_other_keys(old.outputs, new.outputs, fetches)) if old and new else []
        return Subject(graph, fetches, self.seed, self.ops, renamed, failure, notes)

    def own_inputs(self, keys: Iterable[TensorId]) -> dict[TensorId, TensorId]:
        """Maps those of the first graph's inputs that this graph has to its own tensors."""
        pairs = ((key, self.renamed.get(key, key)) for key in keys)
        return {key: own for key, own in pairs if own[0] in self.graph.by_name}

    def batch_size(self, key: TensorId) -> int | None:
        """Returns the first dimension that the graph states for an input, or None if it is open."""
        own = self.own_inputs([key]).get(key)
        if own is None or self.graph[own[0]].op not in traits.PLACEHOLDER_OPS:
            return None
        return next(iter(boundary.stated_shape(self.graph, self.graph[own[0]]).dims or ()), None)

    def inlined(self, inputs: Iterable[TensorId]) -> "Subject":
        """Returns the subject with its calls inlined, so that what is inside them has names."""
        ends = (*self.own_inputs(inputs).values(), *self.fetches.values())
        if not self.graph.library or self.graph.origin.flattening or self.lite:
            return self
        return replace(self, graph=usual_model(self.graph, None, [name for name, _ in ends]))

    def run(
        self, fed: Mapping[TensorId, Array], observers: Sequence[Observer] = ()
    ) -> dict[str, Array]:
        """Returns the outputs, with every variable as it starts."""
        once = partial(self._run_once, observers=observers)
        return self.adapter(once, fed) if self.adapter else once(fed)

    def _run_once(
        self, fed: Mapping[TensorId, Array], observers: Sequence[Observer]
    ) -> dict[str, Array]:
        custom = definitions(self.ops)
        try:
            own = {to: fed[key] for key, to in self.own_inputs(fed).items()}
            if self.lite:
                return running.run(self.lite, own, self.fetches, observers, self.watched)
            runner = Runner(self.graph, seed=self.seed, custom=custom, observers=observers)
            own = {key: self._as_taken(value, key) for key, value in own.items()}
            return api.evaluate(runner, own, self.fetches, progress=False)
        except TfnbError as error:
            hint = self._misfit(fed)
            explained = TfnbError(f"{error}; {hint}") if hint else error
            raise _prefixed(explained, self.failure) from error.__cause__

    def _misfit(self, fed: Mapping[TensorId, Array]) -> str:
        """Says how the numbers of rows that are fed may have made a run fail, or returns ""."""
        rows = {key: len(fed[key]) for key in self.own_inputs(fed) if fed[key].ndim}
        for key, count in rows.items():
            if (size := self.batch_size(key)) and size != count:
                return f"this graph has a batch size of {size:,}, and is fed batches of {count:,}"
        open_ = {names.join(*key): count for key, count in rows.items() if not self.batch_size(key)}
        each = ", ".join(f"{count:,} for {name!r}" for name, count in open_.items())
        return f"the inputs' lengths differ: {each}" if len(set(open_.values())) > 1 else ""

    def _as_taken(self, value: Array, key: TensorId) -> Array:
        """Returns values in the dtype that this graph takes, which may not be the first graph's."""
        tensor = names.join(*key)
        dtype = ports.dtype_of(self.graph, tensor)
        if dtype and dtype.is_quantized and DType.of(value.dtype).is_floating:
            return as_codes(self.graph, tensor, value, dtype)
        try:
            return as_array(value, dtype)
        except TfnbError as error:
            raise TfnbError(f"cannot feed {tensor!r}: {error}") from None


def _prefixed(error: TfnbError, words: str) -> TfnbError:
    return TfnbError(f"{words}: {error}") if words else error


def _by_keys(
    old: Mapping[str, TensorSpec], new: Mapping[str, TensorSpec]
) -> dict[TensorId, TensorId]:
    """Maps one signature's inputs or outputs to another's tensors of the same keys."""
    return {names.split(old[key].name): names.split(new[key].name) for key in old if key in new}


def _other_keys(
    old: Mapping[str, TensorSpec], new: Mapping[str, TensorSpec], fetches: Mapping[str, TensorId]
) -> Iterator[str]:
    """Yields what there is to say of the outputs whose keys only the second signature has."""
    added = {names.split(spec.name): key for key, spec in new.items() if key not in old}
    for name, tensor in fetches.items():
        if name in old and name not in new and tensor in added:
            yield f"the second graph has no {name!r}, so {added.pop(tensor)!r} stands for it"
    if added:
        yield f"not compared, as only the second graph has it: {listing(list(added.values()))}"


def _locate_output(graph: Graph, name: str, key: TensorId) -> TensorId:
    """Finds an output in another graph: by name, by signature key, or inside an embedded graph."""
    if key[0] in graph and (name not in graph or names.node_of(name) == key[0]):
        return key
    if name in graph:
        return name, 0
    if (signature := Resolver(graph).signature) and name in signature.outputs:
        return names.split(signature.outputs[name].name)
    for node in graph:
        if node.op == remote.OP:
            for port, spec in enumerate(remote.inside(node).outputs):
                if spec.name == name or names.split(spec.name) == key:
                    return node.name, port
    which = spelling.parameter("outputs")
    raise MissingKeyError(f"{graph.origin.label} has no output {name!r}; say which with {which}")
