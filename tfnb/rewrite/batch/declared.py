"""Rewrites the shapes that nodes and functions declare, which compute nothing but are checked.

They are ignored while the batch is followed, and then given the batch wherever it turned up.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfnb.core import bodies, names, ports, traits
from tfnb.core.dtypes import DType
from tfnb.core.function import Function
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.ops import registry
from tfnb.ops.dims import Dim, Dims
from tfnb.ops.tensor_info import TensorInfo
from tfnb.rewrite.batch.mends import Sizes

if TYPE_CHECKING:
    from tfnb.rewrite.batch.probe import Probe

# These have a `shape` attribute that describes their result.
_SHAPED_OPS = ("AccumulateNV2", "EnsureShape", "FakeParam", "PlaceholderWithDefault")
_ELEMENT_ATTRS = ("element_shape", "element_shape_except0")
_LISTING_OPS = traits.LOOP_OPS | traits.BRANCH_OPS | {"OptionalGetValue"}


def element_shape_inputs(graph: Graph, node: Node) -> list[int]:
    """Returns the place of a list op's input that states the shape of the elements."""
    found = ports.input_ports(graph, node) if node.op in traits.LIST_OPS else None
    return [at for at, port in enumerate(found or ()) if port.arg.name == "element_shape"]


def loosened(probe: Probe, node: Node) -> Node:
    """Returns a node that declares no shape.

    Of an unknown op the noted shapes are all there is. It is taken to keep its input's batch.
    """
    attrs = node.attrs
    changes: dict[str, object] = {key: Shape(None) for key in _ELEMENT_ATTRS if key in attrs}
    if node.op == "PlaceholderWithDefault":
        return Node(node.name, "Identity", node.inputs, {"T": attrs.get("dtype")})
    if node.op in _SHAPED_OPS:
        changes["shape"] = Shape(None)
    elif node.op in _LISTING_OPS and attrs.get("output_shapes"):
        changes["output_shapes"] = (Shape(None),) * len(attrs["output_shapes"])
    elif not registry.find(node.op) and (noted := attrs.get("_output_shapes")):
        inputs = (probe[tensor].dims for tensor in probe.graph[node.name].inputs)
        if dims := next((dims for dims in inputs if probe.trail.axis(dims) == 0), None):
            fitting = (None, probe.trail.original(dims)[0])
            changes["_output_shapes"] = tuple(
                Shape((dims[0], *s.dims[1:])) if s.dims and s.dims[0] in fitting else s
                for s in noted
            )
    return node.replace(attrs=changes) if changes else node


def note_elements(probe: Probe, node: Node, infos: list[TensorInfo]) -> None:
    """Tells the node that made a list what is stored in it, if this node stores something."""
    data = infos[0].handle_data if infos else None
    if not (data and data.is_written and node.inputs and node.op in traits.LIST_OPS):
        return
    tensor, seen = node.name, set()
    while (probe.scope, tensor) not in seen:
        seen.add((probe.scope, tensor))
        name, port = names.split(tensor)
        node = probe.graph[name]
        if outer := probe.outer(tensor):
            probe, node, port = outer
        elif node.op not in traits.LOOP_OPS:
            port = 0
        if port >= len(node.inputs) or probe[node.inputs[port]].handle_data is None:
            probe.trail.elements[probe.site(node)] = data.written
            return
        tensor = node.inputs[port]


def _element_dims(probe: Probe, node: Node) -> Dims | None:
    """Returns the shape of the elements of the list that a node makes or reads."""
    if probe.site(node) in probe.trail.elements:
        return probe.trail.elements[probe.site(node)]
    held = (probe[tensor].handle_data for tensor in node.inputs)
    return next((data.written for data in held if data and data.is_written), None)


def has_list_with_open_batch(probe: Probe) -> bool:
    """Returns whether a list's elements have the batch, while their stated shape leaves it open.

    Unlike a tensor's shape, that does not follow from the inputs' when those are fixed.
    """
    return any(
        (probe[node.inputs[place]].ints() or [None])[0] == -1
        and (_element_dims(probe, node) or [None])[0] == probe.trail.base
        for node in probe.graph
        for place in element_shape_inputs(probe.graph, node)
        if probe[node.inputs[place]].rank == 1
    )


class Restater:
    """Gives declared shapes a batch size, or None for an open one."""

    def __init__(self, probe: Probe, size: int | None) -> None:
        self._probe, self._trail, self._size = probe, probe.trail, size
        self._is_baked = bool(self._trail.inputs.size or self._trail.mended)

    def dims(self, stated: Dims | None, found: Dims | None, is_touched: bool = True) -> Dims | None:
        """Returns declared dimensions, given those that were found for the same tensor."""
        if stated is None or not is_touched:
            return stated
        if found is not None and len(found) != len(stated):
            return None
        pairs = zip(stated, found or (None,) * len(stated), strict=True)
        return tuple(self._dim(*pair) for pair in pairs)

    def _dim(self, stated: Dim, found: Dim) -> Dim:
        trail = self._trail
        if found is None:
            may_be_batch = self._is_baked and stated and stated % trail.base == 0
            return None if may_be_batch else stated
        if not trail.has_batch(found):
            return stated
        factor = found // trail.prime
        is_certain = stated is not None or factor == 1 or trail.inputs.are_exact
        return self._size * factor if self._size and is_certain else None

    def shape(self, stated: Shape, tensor: str) -> Shape:
        """Returns the shape to declare for a tensor, in place of the one that is stated."""
        is_touched = self._probe.mark(tensor).is_touched
        return Shape(self.dims(stated.dims, self._probe[tensor].dims, is_touched))

    def node(self, node: Node) -> Node:
        """Returns a node whose attributes declare the new batch size."""
        attrs, changes = node.attrs, dict[str, object]()
        listing = ["output_shapes"] if node.op in _LISTING_OPS else []
        for key in ("_output_shapes", *listing):
            if isinstance(listed := attrs.get(key), tuple):
                tensors = (names.join(node.name, port) for port in range(len(listed)))
                changes[key] = tuple(map(self.shape, listed, tensors))
        if node.op in _SHAPED_OPS and "shape" in attrs:
            changes["shape"] = self.shape(attrs["shape"], node.name)
        for key in filter(attrs.__contains__, _ELEMENT_ATTRS):
            found = _element_dims(self._probe, node)
            changes[key] = Shape(self.dims(attrs[key].dims, found and found[key.endswith("0") :]))
        changes = {key: value for key, value in changes.items() if value != attrs[key]}
        node = node.replace(attrs=changes) if changes else node
        # This repeats the elements' shapes, in a form that nothing needs.
        is_list = any(info.handle_data for info in self._probe.outputs.get(node.name, ()))
        return (
            node.without("_handle_data")
            if is_list and self._probe.mark(node.name).is_touched
            else node
        )

    def element_shapes(self, node: Node) -> dict[int, Sizes]:
        """Returns the change to the input of a list op that states the elements' shape."""
        changes: dict[int, Sizes] = {}
        for place in element_shape_inputs(self._probe.graph, node):
            info = self._probe[node.inputs[place]]
            if info.rank != 1 or not (old := info.ints()):
                continue
            stated = tuple(None if dim == -1 else dim for dim in old)
            new = self.dims(stated, _element_dims(self._probe, node)) or (None,) * len(old)
            sizes = tuple(
                None if was is None or self._trail.has_batch(was) or before == now else now or -1
                for was, before, now in zip(old, stated, new, strict=True)
            )
            if any(size is not None for size in sizes):
                changes[place] = sizes
        return changes

    def function(self, function: Function) -> Function:
        """Returns this probe's function with the new batch size in its arguments' shapes."""
        message = function.with_nodes(()).to_proto()
        arguments = [node.name for node in bodies.arguments(self._probe.graph)]
        listed = message.attr["_input_shapes"].list.shape if "_input_shapes" in message.attr else []
        noted = [(shape, name) for shape, name in zip(listed, arguments, strict=False)]
        for index, name in enumerate(arguments):
            if index in message.arg_attr and "_output_shapes" in message.arg_attr[index].attr:
                shapes = message.arg_attr[index].attr["_output_shapes"].list.shape
                noted += [(shape, name) for shape in shapes]
        for shape, name in noted:
            shape.CopyFrom(self.shape(Shape.from_proto(shape), name).to_proto())
        for argument in (*message.signature.input_arg, *message.signature.output_arg):
            if argument.type == DType("variant").number:
                argument.ClearField("handle_data")
        return Function(message, function.nodes)
