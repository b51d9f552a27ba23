"""Builds the graph that has a custom op in place of each region."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tfnb.core import bodies, edits, names, ports, walk
from tfnb.core.define import define
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.rewrite.fusion.levels import Level
from tfnb.rewrite.fusion.region import Region


def by_level(regions: Sequence[Region]) -> dict[Level, list[Region]]:
    """Groups regions by the level that they are in."""
    found: dict[Level, list[Region]] = {}
    for region in regions:
        found.setdefault(region.level, []).append(region)
    return found


def leaving(regions: Sequence[Region]) -> set[str]:
    """Returns the nodes that leave one level. A constant that only its regions read is one."""
    level = regions[0].level
    gone = {name for region in regions for name in region.removed}
    inner = gone.union(*(region.members.difference(region.rewired) for region in regions))
    shared = inner - gone
    needed = {names.node_of(tensor) for region in regions for tensor in region.ends.inputs}
    needed.update(name for region in regions for name in region.controls)
    needed.update(
        n for n in shared if any(r.name not in inner for r in level.readers[level.graph[n]])
    )
    staying = walk.reachable(
        needed & shared, lambda name: shared.intersection(level.graph[name].sources)
    )
    return inner - staying


def fused_model(model: Graph, customs: Mapping[Region, Node]) -> Graph:
    """Returns a model with each region's custom node in its place, in functions too."""
    functions, nodes = dict(model.functions), list(model)
    for level, regions in by_level(list(customs)).items():
        fused, standing = _fused_nodes({region: customs[region] for region in regions})
        if function := level.function:
            effects = (standing.get(n, n) for n in bodies.effects(level.graph, function))
            body = level.graph.with_nodes(fused)
            functions[function.name] = define(function.name, body, dict.fromkeys(effects), function)
        else:
            nodes = fused
    return model.with_nodes(nodes).with_functions(functions.values())


def _fused_nodes(customs: Mapping[Region, Node]) -> tuple[list[Node], dict[str, str]]:
    """Returns one level's nodes, and the custom node that stands for each one that is gone.

    With one region, the order is `fuse_op`'s: all up to the inputs, the new node, the outputs, and
    the rest. With several, each new node and its outputs are where its first output was.
    """
    regions = list(customs)
    graph, gone = regions[0].graph, leaving(regions)
    unique_name = names.Namer([*graph.by_name, *(node.name for node in customs.values())])
    made = {
        names.node_of(region.ends.outputs[0]): [custom, *_output_nodes(region, custom, unique_name)]
        for region, custom in customs.items()
    }
    new = {node.name for group in made.values() for node in group}
    placed = gone | new
    if len(regions) == 1:
        starts = map(names.node_of, regions[0].ends.inputs)
        first = walk.reachable(starts, lambda name: _tied_to(graph, name))
        others = [node for node in graph if node.name not in placed]
        nodes = [
            *(node for node in others if node.name in first),
            *next(iter(made.values())),
            *(node for node in others if node.name not in first),
        ]
    else:
        groups = (made.get(n.name, []) if n.name in placed else [n] for n in graph)
        nodes = [node for group in groups for node in group]
    standing = {
        name: custom.name
        for region, custom in customs.items()
        for name in region.removed.difference(region.absorbed)
    }

    def redirect_controls(node: Node) -> Node:
        """Returns a node that waits for a custom op in place of any node that is gone."""
        if standing.keys().isdisjoint(node.control_inputs):
            return node
        controls = (standing.get(name, name) for name in node.control_inputs)
        return node.replace(control_inputs=dict.fromkeys(controls))

    present = {node.name for node in nodes}
    return [edits.restrict_colocation(redirect_controls(n), present) for n in nodes], standing


def _tied_to(graph: Graph, name: str) -> list[str]:
    """Returns the nodes that a node waits for or is colocated with."""
    node = graph[name]
    return [other for other in (*node.sources, *edits.colocated_with(node)) if other in graph]


def _output_nodes(region: Region, custom: Node, unique_name: names.Namer) -> Iterator[Node]:
    """Yields the output nodes as they are after the fusion, reading from the custom op."""
    graph, dtypes = region.graph, custom.attrs["_output_types"]
    given: dict[str, dict[int, int]] = {}  # For each output node's ports, the custom op's.
    count = 0
    for name, port in map(names.split, region.ends.outputs):
        if name in region.absorbed or name not in given:
            given.setdefault(name, {})[port] = count
            count += 1
    for name, by_port in given.items():
        node, tensors, typed = graph[name], [], []
        if name in region.rewired:
            (index,) = by_port.values()
            controls = [other for other in node.control_inputs if other not in region.removed]
            yield node.replace(inputs=[names.join(custom.name, index)], control_inputs=controls)
            continue
        for port in range(max(by_port) + 1):
            if port in by_port:
                tensors.append(names.join(custom.name, by_port[port]))
                typed.append(dtypes[by_port[port]])
            else:
                # Nothing reads this port, but it has to be there for the later ones to keep theirs.
                typed.append(ports.dtype_of(graph, names.join(name, port)) or DType("float32"))
                empty = edits.constant(unique_name(f"{name}/unused"), np.zeros(0), typed[-1])
                tensors.append(empty.name)
                yield empty.replace(control_inputs=[custom.name])
        op, stated = ("IdentityN", tuple(typed)) if typed[1:] else ("Identity", typed[0])
        yield Node(name, op, tensors, {"T": stated}, device=node.device)
