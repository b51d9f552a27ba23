"""Builds the two graphs that a fusion gives: the fused one, and the part that was cut out."""

from collections.abc import Iterator, Sequence

import numpy as np

from tfnb.core import edits, names, ports, walk
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.origin import Origin
from tfnb.core.signature_def import TensorSpec
from tfnb.rewrite.fusion.region import Region


def fused_graph(region: Region, custom: Node) -> Graph:
    """Returns the graph with the custom op's node in place of the region.

    The order is `fuse_op`'s: all up to the inputs, the new node, the outputs, and the rest.
    """
    graph = region.graph
    gone = region.removed - set(region.absorbed)

    def redirect_controls(node: Node) -> Node:
        """Returns a node that waits for the custom op in place of any node that is gone."""
        if gone.isdisjoint(node.control_inputs):
            return node
        controls = (custom.name if name in gone else name for name in node.control_inputs)
        return node.replace(control_inputs=dict.fromkeys(controls))

    ends = list(_output_nodes(region, custom))
    placed = region.removed | {node.name for node in ends}
    first = walk.reachable(map(names.node_of, region.ends.inputs), lambda n: _tied_to(graph, n))
    others = [node for node in graph if node.name not in placed]
    nodes = [
        *(node for node in others if node.name in first),
        custom,
        *ends,
        *(node for node in others if node.name not in first),
    ]
    present = {node.name for node in nodes}
    return graph.with_nodes(
        edits.restrict_colocation(redirect_controls(node), present) for node in nodes
    )


def _tied_to(graph: Graph, name: str) -> list[str]:
    """Returns the nodes that a node waits for or is colocated with."""
    node = graph[name]
    return [other for other in (*node.sources, *edits.colocated_with(node)) if other in graph]


def _output_nodes(region: Region, custom: Node) -> Iterator[Node]:
    """Yields the output nodes as they are after the fusion, reading from the custom op."""
    graph, dtypes = region.graph, custom.attrs["_output_types"]
    given: dict[str, dict[int, int]] = {}  # For each output node's ports, the custom op's.
    count = 0
    for name, port in map(names.split, region.ends.outputs):
        if name in region.absorbed or name not in given:
            given.setdefault(name, {})[port] = count
            count += 1
    unique_name = names.Namer([*graph.by_name, custom.name])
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


def subgraph(region: Region, inputs: Sequence[TensorSpec]) -> tuple[Graph, dict[str, str]]:
    """Returns the cut-out graph, and the Placeholder that stands in it for each input tensor."""
    graph, members = region.graph, region.members
    unique_name = names.Namer(members)
    stand_ins: dict[str, Node] = {}
    for spec in sorted(inputs, key=lambda spec: names.split(spec.name)[1]):
        if (tensor := names.plain(spec.name)) not in stand_ins:
            attrs = {"dtype": spec.dtype or DType("float32"), "shape": spec.shape}
            stand_ins[tensor] = Node(
                unique_name(tensor.replace(":", "_")), "Placeholder", attrs=attrs
            )
    renamed = {tensor: node.name for tensor, node in stand_ins.items()}
    inner = (
        node.replace(
            inputs=[renamed.get(names.plain(tensor), tensor) for tensor in node.inputs],
            control_inputs=[name for name in node.control_inputs if name in members],
        )
        for node in graph
        if node.name in members
    )
    origin = Origin(label="the fused part", checkpoint=graph.origin.checkpoint)
    cut = Graph([*stand_ins.values(), *inner], graph.library, graph.rest, origin)
    return edits.clean_up(cut), renamed
