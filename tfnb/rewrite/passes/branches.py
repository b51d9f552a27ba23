"""Removes the branches that a constant predicate never takes."""

from collections.abc import Container

from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.core import frames, names, traits, walk
from tfnb.core.binding import Literal
from tfnb.core.effects import without_idle_controls
from tfnb.core.graph import Graph
from tfnb.core.inline import inline_calls, without_result_identities
from tfnb.core.node import Node
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.workspace import Workspace, ports_read

_TWO_WAY_SWITCHES = ("Switch", "RefSwitch")
_BRANCHING_OPS = traits.CONTROL_FLOW_OPS | traits.BRANCH_OPS


def without_dead_branches(graph: Graph, context: PassContext) -> Graph:
    """Returns the graph without the branches that are never taken, or the same graph if none."""
    if not walk.with_op(graph, _BRANCHING_OPS):
        return graph
    inferred = context.infer(graph)
    switches = {
        node.name
        for node in graph
        if node.op in _TWO_WAY_SWITCHES
        and sum(info.is_dead for info in inferred.outputs[node.name]) == 1
    } - context.kept
    merges = {
        node.name: [not inferred[tensor].is_dead for tensor in node.inputs]
        for node in graph
        if node.op in traits.MERGE_OPS
        and node.name not in inferred.dead
        and any(inferred[tensor].is_dead for tensor in node.inputs)
    }
    if not (switches or merges or inferred.dead) or _is_in_use(graph, context, inferred, merges):
        return _inline_taken_branches(graph, context, inferred)
    work, conditions = Workspace(graph, context), frames.Conditions(graph)
    for name in inferred.dead:
        work.remove(name)
    for node in work:
        node = node.replace(
            control_inputs=[n for n in node.control_inputs if n not in inferred.dead]
        )
        work.put(node)
        if node.name in switches:
            # The predicate may be all that ties the Switch to an outer branch.
            for_data, for_predicate = map(conditions.of_tensor, graph[node.name].inputs)
            ties = [] if for_predicate <= for_data else [work.anchor(node.inputs[1])]
            work.put(_identity_for(node, node.inputs[0]))
            work.wait(node.name, ties)
            work.redirect(node.name, {1: node.name})
        elif node.name in merges:
            _narrow_merge(work, node, merges[node.name])
    return work.graph()


def _is_in_use(
    graph: Graph, context: PassContext, inferred: InferredGraph, merges: Container[str]
) -> bool:
    """Returns whether an input or an output would go with the branches."""
    for tensor in (*context.inputs, *context.outputs):
        name, port = names.split(tensor)
        if name in inferred.dead or inferred[tensor].is_dead or (port and name in merges):
            context.decline(graph[name], "it is fed or fetched, and needs a branch never taken")
            return True
    return False


def _identity_for(node: Node, tensor: str) -> Node:
    """Returns an Identity of a tensor, to stand in the place of a Switch or a Merge."""
    op = "RefIdentity" if node.op in traits.REFERENCE_PASSING_OPS else "Identity"
    typed, waits = {"T": node.attrs["T"]}, node.control_inputs
    return Node(node.name, op, [tensor], typed, control_inputs=waits, device=node.device)


def _narrow_merge(work: Workspace, node: Node, are_live: list[bool]) -> None:
    """Drops a Merge's dead inputs, keeping the numbering that its `value_index` reports."""
    places = [at for at, is_live in enumerate(are_live) if is_live]
    inputs = [node.inputs[at] for at in places]
    if 1 in ports_read(work, node.name):
        at = names.join(node.name, 1) if places[1:] else Literal(0, "first")
        text = "places = live; index = Gather(places, at, control_inputs=[merge])"
        after = Node(node.name, node.op, [node.name])
        lookup = work[work.build(text, after, live=places, at=at, merge=node.name)[0]]
        work.redirect(node.name, {1: lookup.name})
        work.put(lookup)  # It alone still reads the Merge's own index.
    narrowed = node.replace(inputs=inputs, attrs={"N": len(inputs)})
    work.put(narrowed if places[1:] else _identity_for(node, inputs[0]))


def _inline_taken_branches(graph: Graph, context: PassContext, inferred: InferredGraph) -> Graph:
    """Inlines the one function that an If or a Case always calls."""
    calls = {}
    for node in graph:
        is_open = node.op in traits.BRANCH_OPS and node.name not in context.fed
        if is_open and (value := inferred[node.inputs[0]].value) is not None and not value.ndim:
            if cases := node.attrs.get("branches"):
                arm = cases[int(value) if 0 <= value < len(cases) else -1]
            else:
                arm = node.attrs["then_branch" if value else "else_branch"]
            attrs = {"f": arm, "Tin": node.attrs["Tin"], "Tout": node.attrs["Tout"]}
            waits = node.control_inputs
            calls[node.name] = Node(
                node.name, "StatefulPartitionedCall", node.inputs[1:], attrs, control_inputs=waits
            )
    if not calls:
        return graph
    called = graph.with_nodes(calls.get(node.name, node) for node in graph)
    return without_result_identities(
        without_idle_controls(inline_calls(called, context.kept, only=calls)), graph.by_name
    )
