"""The likely inputs and outputs of a graph, which a GraphDef does not state."""

from collections.abc import Callable

from tfnb.core import frames, names, ports, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.signature_def import TensorSpec
from tfnb.model import roles

# Before this GraphDef version, a Placeholder's empty shape meant "unknown", not "scalar".
_SCALAR_PLACEHOLDERS_SINCE = 22
_PASS_THROUGH = ("Identity", "ReadVariableOp", "StopGradient")
_NEVER_RESULTS = ("Switch", "RefSwitch", "LoopCond", "Enter", "NextIteration", "ControlTrigger")
# Exporters leave these behind unread; they are results only if nothing else is.
_LEFTOVERS = ("Shape", "Rank", "Size", "Exit", "QuantizeV2", "Const", *traits.PLACEHOLDER_OPS)
# Freezing a TF2 function leaves these in place of what its loops and branches never read.
_STAND_IN = "unused_control_flow_input"


def stated_shape(graph: Graph, node: Node, port: int = 0) -> Shape:
    """Returns the shape that a node's own attributes give for an output."""
    attrs = node.attrs
    shape = attrs.get("shape") if node.op in traits.PLACEHOLDER_OPS | traits.VARIABLE_OPS else None
    legacy = node.op == "Placeholder" and graph.producer < _SCALAR_PLACEHOLDERS_SINCE
    if isinstance(shape, Shape) and shape.dims is not None and (shape.dims or not legacy):
        return shape
    for key in ("_output_shapes", "output_shapes"):
        listed = attrs.get(key)
        if isinstance(listed, tuple) and port < len(listed) and isinstance(listed[port], Shape):
            return Shape(listed[port].dims)
    return Shape(None)


def batch_advice(stated: Shape, wanted: tuple[int | None, ...] | None) -> str:
    """Returns words to end a message with, if an input's fixed batch is what is not as wanted."""
    old, new = stated.dims or (), wanted or ()
    if not (old and new) or old[0] in (None, new[0]) or not Shape(old[1:]).admits(new[1:]):
        return ""
    does = "opens" if new[0] is None else "changes"
    return f"; the transform set_batch_size(size={new[0] or -1}) {does} the batch size"


def spec_of(graph: Graph, node: Node, port: int = 0) -> TensorSpec:
    """Returns the name, dtype and stated shape of one of a node's outputs."""
    found = ports.port_at(ports.output_ports(graph, node), port)
    dtype = found.dtype if found else None
    return TensorSpec(names.join(node.name, port), dtype, stated_shape(graph, node, port))


def is_handle(node: Node) -> bool:
    """Returns whether a placeholder or argument stands for a variable or table kept elsewhere."""
    return node.op in traits.INPUT_OPS and "resource" in map(node.attrs.get, ("dtype", "T"))


def is_input(node: Node) -> bool:
    """Returns whether a node is one through which data enters the model."""
    is_stand_in = node.name.rpartition("/")[2].startswith(_STAND_IN)
    return node.op in traits.INPUT_OPS and not is_handle(node) and not is_stand_in


def input_nodes(graph: Graph) -> list[Node]:
    """Returns the model's placeholders, and the nodes that take from a queue or an iterator."""
    machinery = roles.machinery(graph)
    return [n for n in walk.with_op(graph, traits.INPUT_OPS) if n not in machinery and is_input(n)]


def inputs(graph: Graph) -> list[TensorSpec]:
    """Returns the default signature's inputs if there is one, and else the likely ones."""
    if graph.signatures:
        return list(next(iter(graph.signatures.values())).inputs.values())
    if graph.origin.lite:
        return list(graph.origin.lite.entry.inputs)
    return [
        spec_of(graph, node, port)
        for node in input_nodes(graph)
        for port in range(len(ports.output_ports(graph, node) or [None]))
    ]


def output_nodes(graph: Graph) -> list[Node]:
    """Returns the model's nodes whose results nothing in the model reads, the deepest first."""
    model = roles.model_part(graph)
    if results := walk.with_op(model, ["_Retval"]):
        return results
    if graph.origin.lite:
        stated = (spec for entry in graph.origin.lite.entries.values() for spec in entry.outputs)
        named = dict.fromkeys(names.node_of(spec.name) for spec in stated)
        return [graph[name] for name in named if name in graph]
    ends = _loose_ends(model)
    if len(ends) > 1:
        ends = _likeliest(model, ends, input_nodes(graph))
    if roles.GRADIENT not in roles.machinery(graph).values():
        return ends
    return [*dict.fromkeys(_predictions(model) + ends)]


def _loose_ends(model: Graph) -> list[Node]:
    """Returns the nodes that nothing reads, and that could be results."""
    read = {names.node_of(t) for node in model for t in node.inputs}
    waited_for = {name for node in model for name in node.control_inputs}
    before, looped = walk.producers(model), frames.nodes_in_loops(model)
    origin: dict[Node, Node] = {}
    for node in walk.in_order(model):
        is_updated = node.op == "ReadVariableOp" and node.control_inputs
        passes = node.op in _PASS_THROUGH and before[node] and not is_updated
        origin[node] = origin.get(before[node][0], node) if passes else node
    return [
        node
        for node in model
        if node.name not in read
        and node.name not in looped
        and (node.name not in waited_for or node.op not in _PASS_THROUGH)
        and origin[node].op not in _NEVER_RESULTS
        and origin[node].op not in traits.VARIABLE_OPS
        and ports.output_ports(model, node) != []
    ]


def _likeliest(model: Graph, ends: list[Node], inputs: list[Node]) -> list[Node]:
    """Returns those of a model's loose ends that look most like results, the deepest first."""
    before, after = walk.producers(model), walk.consumers(model)

    def value_readers(node: Node) -> list[Node]:
        return [other for other in after[node] if other.op not in traits.MEASURING_OPS]

    fed = walk.reachable(inputs, value_readers)
    learnt = walk.reachable(walk.with_op(model, traits.LAYER_OPS), value_readers)
    is_network = not learnt.isdisjoint(ends)
    tests: tuple[Callable[[Node], bool], ...] = (
        lambda node: node.op not in _LEFTOVERS,
        fed.__contains__,
        # What a library leaves unread lies inside its scopes, and has passed through no layer.
        lambda node: node in learnt or not is_network or "/" not in node.name,
    )
    for is_likely in tests:
        ends = [node for node in ends if is_likely(node)] or ends
    depth: dict[Node, tuple[int, int]] = {}  # The most layers, and then nodes, on a path to each.
    for node in walk.in_order(model):
        layers, steps = max(filter(None, map(depth.get, before[node])), default=(0, 0))
        depth[node] = layers + (node.op in traits.LAYER_OPS), steps + 1
    return sorted(ends, key=depth.__getitem__, reverse=True)


def _predictions(model: Graph) -> list[Node]:
    """Returns the nodes that hold a training graph's predictions.

    A training graph ends in its loss and metrics; its Softmax or its logits lie before.
    """
    before = walk.producers(model)
    hidden = walk.reachable(walk.with_op(model, traits.LAYER_OPS), before.__getitem__)
    if found := [node for node in model if node.op == "Softmax" and node not in hidden]:
        return found
    for loss in model:
        if loss.op in traits.SOFTMAX_LOSS_OPS and before[loss]:
            # The loss flattens its logits first.
            chain = walk.postorder(before[loss][:1], lambda n: before[n][: int(n.op == "Reshape")])
            found.append(chain[0])
    return found


def outputs(graph: Graph) -> list[TensorSpec]:
    """Returns the default signature's outputs if there is one, and else the likely ones."""
    if graph.signatures:
        return list(next(iter(graph.signatures.values())).outputs.values())
    if graph.origin.lite:
        return list(graph.origin.lite.entry.outputs)
    specs = []
    for node in output_nodes(graph):
        name, port = (
            names.split(node.inputs[0]) if node.op == "_Retval" and node.inputs else ("", 0)
        )
        specs.append(spec_of(graph, graph[name], port) if name in graph else spec_of(graph, node))
    return specs
