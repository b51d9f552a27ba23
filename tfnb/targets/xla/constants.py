"""Tells which tensors XLA can know at compile time."""

from typing import NamedTuple

import numpy as np

from tfnb.analysis.inference import Inference
from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.core import bodies, names, traits
from tfnb.core.effects import is_effectful
from tfnb.core.node import Node
from tfnb.ops.tensor_info import TensorInfo
from tfnb.targets.survey import Site, Survey

# The graph or function body that holds a node, and the node's name.
NodeKey = tuple[InferredGraph, str]

# These give constants whatever values they read.
_OF_SHAPES = traits.MEASURING_OPS | {"VariableShape", "TensorListElementShape"}
# Of those, these tell a size, which may be one that depends on the data.
_OF_SIZES = frozenset({"Shape", "ShapeN", "Size"})
# The inputs whose values decide the size of an op's results, and which need not be constant.
_SIZED_BY = {
    "Where": (0,),
    "Unique": (0,),
    "UniqueV2": (0,),
    "DynamicPartition": (1,),
    "NonMaxSuppressionV3": (0, 1),
    "Slice": (2,),
    "StridedSlice": (1, 2),
    "TopKV2": (1,),
}
_MAX_FOLDED_BYTES = 10 * 2**20
# A loop that was traced under XLA has this attribute, and lets computed constants in.
_PROPAGATES = "_xla_propagate_compile_time_consts"
# These hand on their first input, or the weight that it stands for.
_PASSING = traits.READ_OPS | traits.SWITCH_OPS | traits.ENTER_OPS


class Cause(NamedTuple):
    """Why XLA does not know a tensor's value.

    Attributes:
        text: What the value depends on, such as `the feed 'x'`.
        is_foldable: The value is constant, but was computed outside the loop that reads it.
        is_bounded: The value comes from a size that depends on the data. XLA knows a bound for it,
            which is enough for some of the inputs that must be constant.
    """

    text: str
    is_foldable: bool = False
    is_bounded: bool = False


class RunTimeValues:
    """The tensors whose values XLA leaves to run time, each with its cause.

    `Site.constant_inputs` holds only where tfnb can prove a value constant. XLA also knows the
    shapes that tfnb could not infer, and those that the user has yet to give.
    """

    def __init__(self, survey: Survey, inference: Inference, declared: set[str]) -> None:
        self._inference, self._declared = inference, declared
        self._fed = set(map(names.split, survey.inputs))
        self._causes: dict[NodeKey, Cause] = {}
        # For each node whose results' sizes depend on the data, the node that made them do so.
        self._resized: dict[NodeKey, str] = {}
        # While a feed's shape is open, an unknown size may be one that the user has yet to give.
        is_fixed = all(info.fully_defined_dims is not None for info in survey.inputs.values())
        for site in survey.sites:
            if is_fixed and (origin := self._resizer_of_outputs(site)):
                self._resized[site.inferred, site.node.name] = origin
            if cause := self._of_outputs(site):
                self._causes[site.inferred, site.node.name] = cause

    def cause(self, site: Site, at: int) -> Cause | None:
        """Returns why one of a node's inputs is not constant, or None if it is."""
        text = site.node.inputs[at]
        info, tensor = site.inferred[text], names.split(text)
        source, found = site.inferred.graph[tensor[0]], None
        if site.caller is None and tensor in self._fed:
            return Cause(f"the feed {names.join(*tensor)!r}") if info.size != 0 else None
        if site.caller is not None and source.op == bodies.ARGUMENT:
            found = self._of_argument(site.caller, source.attrs["index"])
        else:
            found = self._causes.get((site.inferred, source.name))
        # XLA follows single elements too, such as the constant one of two that were stacked.
        is_known = info.value is not None and not (found and found.is_foldable)
        return None if is_known or info.size == 0 else found

    def _resizer(self, site: Site, at: int) -> str | None:
        """Returns the node that makes the size of an input depend on the data, if one does."""
        text = site.node.inputs[at]
        source = site.inferred.graph[names.node_of(text)]
        if site.inferred[text].fully_defined_dims is not None:
            return None
        if site.caller is not None and source.op == bodies.ARGUMENT:
            outside = _input_for(site.caller.node, source.attrs["index"])
            is_passed = outside < len(site.caller.node.inputs)
            return self._resizer(site.caller, outside) if is_passed else None
        return self._resized.get((site.inferred, source.name))

    def _resizer_of_outputs(self, site: Site) -> str | None:
        """Returns the node that makes the size of some results depend on the data, if one does."""
        node = site.node
        if all(info.fully_defined_dims is not None for info in site.outputs):
            return None
        for at in range(len(node.inputs)):
            if origin := self._resizer(site, at):
                return origin
            cause = self.cause(site, at)
            decides = at in _SIZED_BY.get(node.op, ())
            if cause and not cause.is_foldable and (cause.is_bounded or decides):
                return node.name
        return None

    def _of_argument(self, caller: Site, index: int) -> Cause | None:
        """Returns the cause for one of the arguments that a node passes to its function."""
        node = caller.node
        at = _input_for(node, index)
        if at >= len(node.inputs):
            return None
        if node.op not in traits.LOOP_OPS:
            return self.cause(caller, at)
        body = self._inference.of(bodies.parts(node)["body"].name).graph
        if index not in bodies.invariants(body):
            return Cause(f"the loop {node.name!r}")
        return self._entering_loop(caller, at)

    def _entering_loop(self, site: Site, at: int) -> Cause | None:
        """Returns the cause for a tensor that a loop only reads. Only a Const stays constant."""
        cause = self.cause(site, at)
        if site.node.attrs.get(_PROPAGATES):
            return cause
        if cause:
            return cause._replace(is_bounded=False)
        if _is_literal(site, at):
            return None
        return Cause(f"{site.node.inputs[at]!r}, which is computed outside the loop", True)

    def _of_outputs(self, site: Site) -> Cause | None:
        node, graph = site.node, site.inferred.graph
        if node.op in _OF_SIZES:
            origins = (self._resizer(site, at) for at in range(len(node.inputs)))
            if origin := next(filter(None, origins), None):
                return Cause(f"the size of {origin!r}, which varies with the data", is_bounded=True)
        if node.op in _OF_SHAPES:
            return None
        if node.op in traits.VARIABLE_OPS:
            # Any other variable is a weight, which has a blocker of its own until it is frozen.
            is_declared = node.attrs.get("shared_name") in self._declared
            return Cause(f"the variable {node.name!r}") if is_declared else None
        if node.op in traits.ENTER_OPS and node.inputs:
            return self._entering_loop(site, 0)
        sources = (graph[names.node_of(tensor)].op for tensor in node.inputs)
        if node.op in traits.LOOP_OPS or not traits.BACK_EDGE_OPS.isdisjoint(sources):
            return Cause(f"the loop at {node.name!r}")
        # What passes through a Switch stays as it was.
        read = node.inputs[:1] if node.op in traits.SWITCH_OPS else node.inputs
        if causes := list(filter(None, (self.cause(site, at) for at in range(len(read))))):
            return min(causes, key=lambda cause: (cause.is_foldable, cause.is_bounded))
        if node.op in traits.MERGE_OPS and not any(info.is_dead for info in site.inputs):
            return Cause(f"the branch that {node.name!r} takes")
        is_drawn = is_effectful(graph, node) and node.op not in traits.STATE_READING_OPS
        return Cause(repr(node.name)) if is_drawn else None


def folded_in_functions(survey: Survey) -> set[NodeKey]:
    """Returns the nodes of loops and branches that TensorFlow folds before it looks for kernels."""
    folded: set[NodeKey] = set()

    def is_known(site: Site, at: int) -> bool:
        source = names.node_of(site.node.inputs[at])
        is_literal = site.constant_inputs[at] and _is_literal(site, at)
        return is_literal or (site.inferred, source) in folded

    for site in survey.sites:
        if site.caller and site.is_constant and all(map(_is_small, site.outputs)):
            inputs = range(len(site.node.inputs))
            if site.node.op in _OF_SIZES or all(is_known(site, at) for at in inputs):
                folded.add((site.inferred, site.node.name))
    return folded


def _is_small(info: TensorInfo) -> bool:
    """Returns whether a tensor is known to be within the size that TensorFlow folds."""
    if info.size is None or info.dtype is None:
        return False
    width = np.dtype(info.dtype.numpy).itemsize if info.dtype.is_numeric else 1
    return info.size * width <= _MAX_FOLDED_BYTES


def _input_for(caller: Node, argument: int) -> int:
    """Returns which input of a node becomes an argument of its function."""
    return argument + bodies.first_passed(caller)


def _is_literal(site: Site, at: int) -> bool:
    """Returns whether an input is a Const, or a weight that freezing will make one."""
    graph = site.inferred.graph
    source, seen = graph[names.node_of(site.node.inputs[at])], set()
    while source.op in _PASSING and source.inputs and source not in seen:
        seen.add(source)
        source = graph[names.node_of(source.inputs[0])]
    if source.op == bodies.ARGUMENT and site.caller:
        outside = _input_for(site.caller.node, source.attrs["index"])
        return outside >= len(site.caller.node.inputs) or _is_literal(site.caller, outside)
    return source.op in traits.CONSTANT_OPS | traits.VARIABLE_OPS
