"""Reads NodeDefs into nodes that share their attributes, since most nodes repeat another's."""

from collections.abc import Callable

from tfnb import proto
from tfnb.core.attrs import Attrs
from tfnb.core.node import COLOCATION, Node, OpConfig, assemble, split_inputs

# A larger NodeDef holds a weight. It is seldom repeated, and costly to keep for comparing.
_MAX_SHARED_BYTES = 4096
# A node's op, device, attributes and `OpConfig`: all but its name and its inputs.
_Rest = tuple[str, str, Attrs, OpConfig]


def sharing_reader(
    to_node: Callable[[proto.Message], Node] = Node.from_proto,
) -> Callable[[proto.Message], Node]:
    """Returns a function that turns NodeDefs into nodes which share all that they have in common.

    It takes the name and the inputs out of each message, and calls `to_node` once for each
    different rest, colocation aside.
    """
    rests: dict[bytes, _Rest] = {}
    unplaced: dict[bytes, _Rest] = {}

    def read_rest(message: proto.Message, data: bytes) -> _Rest:
        if len(data) > _MAX_SHARED_BYTES:
            return _rest_of(to_node(message))
        key = _without_colocation(message, data)
        if key in unplaced:
            op, device, attrs, config = unplaced[key]
            rests[data] = op, device, Attrs(message, attrs.changed), config
        else:
            rests[data] = unplaced[key] = _rest_of(to_node(message))
        return rests[data]

    def read(message: proto.Message) -> Node:
        name, written = message.name, message.input[:]
        inputs, controls = split_inputs(written) if written else ((), ())
        message.ClearField("name")
        # A control input that is out of place stays, so that it is saved as it was written.
        if written and not (controls and tuple(written[: len(inputs)]) != inputs):
            message.ClearField("input")
        data = message.SerializeToString(deterministic=True)
        op, device, attrs, config = rests.get(data) or read_rest(message, data)
        return assemble(name, op, inputs, controls, device, attrs, config)

    return read


def _rest_of(node: Node) -> _Rest:
    return node.op, node.device, node.attrs, node.op_config


def _without_colocation(message: proto.Message, data: bytes) -> bytes:
    """Returns a serialised NodeDef without the attribute that names the nodes it is placed with."""
    if COLOCATION not in message.attr:
        return data
    copy = proto.NodeDef.FromString(data)
    del copy.attr[COLOCATION]
    return bytes(copy.SerializeToString(deterministic=True))
