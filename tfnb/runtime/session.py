"""`Session`, which runs a model again and again, and keeps its state in between."""

from __future__ import annotations

import copy
import os
import threading
from collections.abc import Hashable, Iterable, Iterator, Mapping
from pathlib import Path

from tfnb.core import names, traits
from tfnb.core.checkpoint import Checkpoint
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph, derived
from tfnb.core.names import TensorId
from tfnb.core.tensor import Tensor
from tfnb.errors import MissingKeyError, TfnbError, choices, counted, listing, type_of
from tfnb.io.checkpoint.api import Values, checkpoint_of, save_checkpoint
from tfnb.model import initializers, resources
from tfnb.model.choose import model_for
from tfnb.model.load import Model, load
from tfnb.model.resolver import Names
from tfnb.model.variables import EDITED, variables, with_values
from tfnb.ops.custom import Kernels, definitions
from tfnb.ops.families import lookup
from tfnb.ops.state import Variable
from tfnb.runtime import api
from tfnb.runtime.feeds import Feeds, loaded_feeds, resolve_feeds, with_names
from tfnb.runtime.runner import Runner, SessionState


class Session:
    """Runs a model as `run` does, but keeps its variables and tables from one call to the next.

    From its second run on it also keeps its constants in memory, and so is faster than `run`.
    Threads may share a session. Their calls then take turns.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        signature: The one that `run` uses unless it is told another.
        checkpoint: The values that its variables start from.
        initialize: Starts a variable that has no saved value as the graph's initialiser says.
        ops: Kernels for this session only, by op or by node name.
        seed: For the random ops that state no seed of their own.

    Example:
        >>> import numpy as np, tfnb
        >>> counter = tfnb.parse('''
        ...     count = VariableV2(shape=[], dtype=int32)
        ...     step = AssignAdd(count, 1)
        ... ''')
        >>> session = tfnb.Session(counter, checkpoint={"count": np.int32(0)})
        >>> [int(session.run({}, "step")["step"]) for _ in range(3)]
        [1, 2, 3]
        >>> session.reset()
        >>> session.variables["count"]
        array(0, dtype=int32)
    """

    def __init__(
        self,
        model: Model,
        *,
        signature: str | None = None,
        checkpoint: Values | None = None,
        initialize: bool = False,
        ops: Kernels | None = None,
        seed: int = 0,
    ) -> None:
        self._stored = load(model, checkpoint=checkpoint)
        model_for(self._stored, signature=signature, prefer_stored=signature is None)
        self._signature, self._initialize, self._seed = signature, initialize, seed
        self._custom, self._lock = definitions(ops), threading.RLock()
        self._start()

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_lock": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update(state, _lock=threading.RLock())

    def _start(self) -> None:
        """Forgets all that has run."""
        self._state = SessionState()
        self._runners: dict[int, Runner] = {}
        self._requests: dict[Hashable, tuple[Graph, dict[str, TensorId]]] = {}

    def _runner(self, graph: Graph) -> Runner:
        """Returns the runner of one of the model's views. They all share the state."""
        if id(graph) not in self._runners:
            self._runners[id(graph)] = Runner(
                graph,
                seed=self._seed,
                initialize=self._initialize,
                custom=self._custom,
                state=self._state,
            )
        return self._runners[id(graph)]

    def run(
        self, feeds: Feeds = None, outputs: Names = None, *, signature: str | None = None
    ) -> dict[str, Array]:
        """Runs as much of the model as the outputs need, and returns an array for each.

        The arguments are those of `tfnb.run`. An output may be a node that gives nothing, such as
        a training step: it runs, and is left out of the result.
        """
        signature = signature or self._signature
        feeds = loaded_feeds(feeds, self._stored, signature)
        if isinstance(outputs, Iterator):
            outputs = list(outputs)
        request = (tuple(feeds), repr(outputs), signature)
        if (known := self._requests.get(request)) is None:
            graph = model_for(
                self._stored, feeds, fetches=outputs, signature=signature, prefer_stored=True
            )
            known = self._requests[request] = graph, api.resolve_fetches(graph, outputs, signature)
        graph, fetches = known
        fed = resolve_feeds(graph, with_names(graph, feeds, fetches.values(), signature), signature)
        # A variable may keep what it is fed, and the caller may fill that array again.
        fed = {tensor: value.copy() for tensor, value in fed.items()}
        with self._lock:
            return api.evaluate(self._runner(graph), fed, fetches, progress=True)

    def _node_of(self, name: object) -> str:
        """Returns the node of the variable that a user has named, or raises."""
        if not isinstance(name, str):
            raise MissingKeyError(f"a variable's name is a string, not {type_of(name)}")
        known, node = _variable_names(self._stored), name.removesuffix(":0")
        if node not in known:
            label = self._stored.origin.label
            raise MissingKeyError(f"no variable {name!r} in {label}{choices(node, known)}")
        return node

    def _variable(self, node: str) -> Variable:
        with self._lock:
            variable: Variable = self._runner(self._stored).run([(node, 0)], {})[0]
        return variable

    def _has_value(self, node: str) -> bool:
        """Returns whether a variable has a value, or would get one when it is read."""
        would_start = self._initialize and node in initializers.first_assignments(self._stored)
        return would_start or self._variable(node).has_value

    def _names_with_values(self) -> list[str]:
        return list(filter(self._has_value, _variable_names(self._stored)))

    @property
    def variables(self) -> Mapping[str, Array]:
        """A copy of each variable's present value, by its node's name, made when it is read."""
        return _Variables(self)

    def reset(self, variables: Names = None) -> None:
        """Puts some variables back as they started or, with none named, the whole session."""
        if variables is None:
            with self._lock:
                self._start()
            return
        if not isinstance(variables, Iterable):
            raise TfnbError(f"names are a string or a list of strings, not {type_of(variables)}")
        # A new session knows what a SavedModel's loader assigns, which no checkpoint holds.
        new = copy.copy(self)
        new._start()
        with self._lock:
            for node in [self._node_of(name) for name in names.listed(variables)]:
                self._variable(node).value = new._variable(node).value

    @property
    def graph(self) -> Graph:
        """The model with its variables and tables as they are now, to trace, freeze or save."""
        saved, changed = variables(self._stored).values, {}
        # The loader gives these their values each time, so they have no place in a checkpoint.
        unsaved = initializers.assigned_at_load(self._stored).keys() - saved.keys()
        with self._lock:
            for name in (name for name in self._names_with_values() if name not in unsaved):
                variable = self._variable(name)
                if variable.value is not None or name not in saved:
                    dtype = self._stored[name].attrs["dtype"].base
                    changed[name] = Tensor.from_array(variable.read(), dtype)
            return self._with_tables(with_values(self._stored, changed))

    def _with_tables(self, graph: Graph) -> Graph:
        """Returns a graph whose checkpoint has the present contents of the tables in it."""
        keys, checkpoint = resources.table_keys(graph), checkpoint_of(graph.origin)
        contents = {
            key: Tensor.from_array(array, dtype)
            for (_, name), table in self._state.resources.items()
            if isinstance(table, lookup.Table) and name in keys
            for key, array, dtype in zip(
                keys[name], lookup.export(table), table.dtypes, strict=True
            )
        }
        if not contents:
            return graph
        tensors = {**(checkpoint.tensors if checkpoint is not None else {}), **contents}
        return graph.with_origin(checkpoint=Checkpoint(EDITED, None, tensors))

    def save_checkpoint(self, path: str | os.PathLike[str], *, version: int = 2) -> Path:
        """Writes the variables as they are now, under the keys that the model restores them from.

        The arguments and the result are those of `tfnb.save_checkpoint`.
        """
        checkpoint = checkpoint_of(self.graph.origin)
        if checkpoint is None:
            raise TfnbError(f"{self._stored.origin.label} has no variable with a value to save")
        return save_checkpoint(checkpoint, path, version=version)

    def __repr__(self) -> str:
        count = counted(len(_variable_names(self._stored)), "variable")
        return f"<tfnb.Session of {self._stored.origin.label}, with {count}>"


@derived
def _variable_names(graph: Graph) -> Mapping[str, None]:
    """Returns the names of a graph's variables, in order, as the keys of a dict."""
    return dict.fromkeys(node.name for node in graph if node.op in traits.VARIABLE_OPS)


class _Variables(Mapping[str, Array]):
    """A session's variables that have values."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def __getitem__(self, name: str) -> Array:
        node = self._session._node_of(name)
        try:
            with self._session._lock:
                return api.as_result(name, self._session._variable(node))
        except TfnbError as error:
            if self._session._has_value(node):
                raise
            raise MissingKeyError(str(error)) from None

    def __contains__(self, name: object) -> bool:
        node = name.removesuffix(":0") if isinstance(name, str) else ""
        return node in _variable_names(self._session._stored) and self._session._has_value(node)

    def __iter__(self) -> Iterator[str]:
        return iter(self._session._names_with_values())

    def __len__(self) -> int:
        return len(self._session._names_with_values())

    def __repr__(self) -> str:
        return f"<variables: {listing(list(self), limit=30) or 'none with a value'}>"
