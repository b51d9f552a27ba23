"""Passes that remove, merge or reorder nodes without computing anything."""

import hashlib
from collections.abc import Hashable, Sequence

import numpy as np

from tfnb.core import edits, frames, names, traits, walk
from tfnb.core.attrs import FunctionRef
from tfnb.core.edits import Use
from tfnb.core.effects import is_effectful
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.tensor import CONTENT_FIELD, Tensor
from tfnb.rewrite.passes.branch_guards import BranchGuards
from tfnb.rewrite.patterns.match import Match
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.workspace import Declined, Workspace

# Without a bound, a chain would hand on a number of control edges that grows with its square.
_MAX_INHERITED = 64
# These attributes have no bearing on what a node computes.
_NOTES = ("_class", "_output_shapes")
CONCAT_V2 = "ConcatV2([*parts], axis)"


def remove_nodes(
    graph: Graph, context: PassContext, *, op: tuple[str, ...], max_inputs: int = 1
) -> Graph:
    """Removes each node of these ops, and makes its readers read its first input.

    It declines a node that is an input or an output, that has more than `max_inputs` inputs, whose
    first input cannot stand for what is read from it, that a branch or a loop needs, or that has
    gathered too many control inputs from removed nodes.
    """
    work = Workspace(graph, context)
    guards = BranchGuards(work)
    # In this order no edge is moved twice.
    for name in (n.name for n in walk.in_order(graph) if n.op in op):
        node = work[name]
        uses = list(work.uses(name))
        if reason := _why_it_stays(work, node, uses, max_inputs, guards):
            context.decline(node, reason)
        else:
            work.bypass(name, work.loop_anchors(node) if _is_guard(work, node, uses) else None)
    return edits.clean_up(work.graph())


def _is_guard(work: Workspace, node: Node, uses: Sequence[Use]) -> bool:
    """Returns whether a node is a branch's pivot: it reads a Switch, and others wait for it."""
    is_waited_for = any(use.port is None for use in uses)
    return is_waited_for and any(work[tensor].op in traits.SWITCH_OPS for tensor in node.inputs)


def _why_it_stays(
    work: Workspace, node: Node, uses: Sequence[Use], max_inputs: int, guards: BranchGuards
) -> str | None:
    """Returns the reason why `remove_nodes` has to keep a node, or None if it can go."""
    read = {use.port for use in uses if use.port is not None}
    if node.name in work.kept:
        return "it is an input or an output"
    if 0 <= max_inputs < len(node.inputs):
        return f"it has more than max_inputs={max_inputs} inputs"
    if read - {0} or (read and not node.inputs):
        return "no input can stand for what is read from it"
    if read and len({work.dtype(node.name), work.dtype(node.inputs[0])} - {None}) > 1:
        return "its input has another dtype"
    if len(node.control_inputs) > len(work.original[node.name].control_inputs) + _MAX_INHERITED:
        return "it gathers the control inputs of many nodes that were removed"
    is_guard = _is_guard(work, node, uses)
    gates_merge = node.control_inputs and any(use.op in traits.MERGE_OPS for use in uses)
    if gates_merge or node.op in traits.CONTROL_FLOW_OPS or (is_guard and not guards.release(node)):
        return "a branch or a loop needs it"
    return None


def remove_control_dependencies(graph: Graph, context: PassContext) -> Graph:
    """Removes control inputs. It declines those that keep a node in its loop or its branch."""
    conditions, loops = frames.Conditions(graph), frames.loop_of(graph)

    def drop_controls(node: Node) -> Node:
        implied = {taken for tensor in node.inputs for taken in conditions.of_tensor(tensor)}
        needed = [
            name
            for name in node.control_inputs
            if not conditions.of_node(name) <= implied or (loops[graph[name]] and not node.inputs)
        ]
        if needed:
            context.decline(node, "its control input keeps it in a branch or a loop")
        return node.replace(control_inputs=needed)

    return graph.with_nodes(drop_controls(node) if node.control_inputs else node for node in graph)


def sort_by_execution_order(graph: Graph, context: PassContext) -> Graph:
    """Orders the nodes so that each comes after its inputs, loops' back edges aside."""
    return edits.updated(graph, walk.in_order(graph))


def merge_duplicate_nodes(graph: Graph, context: PassContext) -> Graph:
    """Merges the nodes that have the same op, inputs, attributes and device into one.

    Inputs, outputs, control flow and nodes with effects are never removed.
    """
    seen: dict[Hashable, str] = {}
    twins: dict[str, str] = {}
    kept, fed = context.kept, context.fed
    for node in walk.in_order(graph):
        is_apart = node.op in traits.CONTROL_FLOW_OPS or node.op in traits.INPUT_OPS
        if is_apart or node.name in fed or is_effectful(graph, node):
            continue
        key = (
            *(node.op, node.device),
            tuple((twins.get(name, name), port) for name, port in map(names.split, node.inputs)),
            frozenset(twins.get(name, name) for name in node.control_inputs),
            tuple((k, fingerprint(v)) for k, v in node.attrs.items() if k not in _NOTES),
        )
        if seen.setdefault(key, node.name) != node.name and node.name not in kept:
            twins[node.name] = seen[key]
    return edits.rename_nodes(graph.with_nodes(n for n in graph if n.name not in twins), twins)


def fingerprint(value: object) -> Hashable:
    """Returns a hashable key that is equal for attribute values that are equal."""
    if isinstance(value, Tensor):
        return _digest(value)
    if isinstance(value, tuple):
        return tuple(map(fingerprint, value))
    if isinstance(value, FunctionRef):
        return value.name, tuple((k, fingerprint(v)) for k, v in sorted(value.attrs.items()))
    return repr(value)


def _digest(tensor: Tensor) -> bytes:
    """Returns a hash of a tensor as it is stored, wherever its elements are kept."""
    message, payload = tensor.bare_proto(), tensor.payload
    content = hashlib.sha256(message.tensor_content)
    floats = hashlib.sha256(np.array(message.float_val, np.float32).tobytes())
    for chunk in payload.chunks() if payload else ():
        (content if payload and payload.field == CONTENT_FIELD else floats).update(chunk)
    message.ClearField("tensor_content")
    message.ClearField("float_val")
    rest = hashlib.sha256(message.SerializeToString(deterministic=True))
    return rest.digest() + content.digest() + floats.digest()


def backport_concatv2(graph: Graph, context: PassContext) -> Graph:
    """Turns ConcatV2 into Concat, which takes its axis first, as an int32 that is not negative.

    It declines a node whose axis is negative while its rank is unknown.
    """
    work = Workspace(graph, context)
    work.apply(CONCAT_V2, as_old_concat)
    return work.result()


def as_old_concat(work: Workspace, match: Match) -> None:
    """Replaces one ConcatV2 by a Concat."""
    node, axis = match.node, match["axis"].tensor
    if work.attr(node, "Tidx") != "int32" and work.constant_behind(axis) is None:
        (axis,) = work.build("axis = Cast(wide, DstT=int32)", node, wide=axis)
    work.rewrite(match, "Concat(axis, parts)", axis=plain_axis(work, node, axis))


def plain_axis(work: Workspace, node: Node, axis: str) -> str:
    """Returns a constant axis as an int32 that is not negative, and any other as it is."""
    stored = work.constant_behind(axis)
    if stored is None or ((value := stored.numpy().item()) >= 0 and stored.dtype == "int32"):
        return axis
    rank = work.inferred[node.name].rank
    if value < 0 and not rank:
        raise Declined("its axis is negative, and its rank unknown")
    return work.build("concat_dim = Const(at)", node, at=value % rank if rank else value)[0]
