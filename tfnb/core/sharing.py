"""Reads NodeDefs into nodes that share their attributes, since most nodes repeat another's."""

from collections.abc import Callable

from tfnb import proto
from tfnb.core.attrs import Attrs
from tfnb.core.node import COLOCATION, Node, OpConfig, assemble, split_inputs

# A larger NodeDef holds a weight. It is seldom repeated, and costly to keep for comparing.
_MAX_SHARED_BYTES = 4096


def sharing_reader(
    to_node: Callable[[proto.Message], Node] = Node.from_proto,
) -> Callable[[proto.Message], Node]:
    """Returns a function that turns NodeDefs into nodes which share all that they have in common.

    It takes the name and the inputs out of each message, and calls `to_node` once for each
    different rest.
    """
    rests: dict[bytes, tuple[str, str, Attrs, OpConfig]] = {}
    configs: dict[bytes, OpConfig] = {}

    def read_rest(message: proto.Message, data: bytes) -> tuple[str, str, Attrs, OpConfig]:
        node = to_node(message)
        if len(data) > _MAX_SHARED_BYTES:
            return node.op, node.device, node.attrs, node.op_config
        config = configs.setdefault(_without_colocation(message, data), node.op_config)
        rests[data] = node.op, node.device, node.attrs, config
        return rests[data]

    def read(message: proto.Message) -> Node:
        name, written = message.name, message.input[:]
        inputs, controls = split_inputs(written)
        message.ClearField("name")
        # A control input that is out of place stays, so that it is saved as it was written.
        if written and not (controls and tuple(written[: len(inputs)]) != inputs):
            message.ClearField("input")
        data = message.SerializeToString(deterministic=True)
        op, device, attrs, config = rests.get(data) or read_rest(message, data)
        return assemble(name, op, inputs, controls, device, attrs, config)

    return read


def _without_colocation(message: proto.Message, data: bytes) -> bytes:
    """Returns a serialised NodeDef without the attribute that names the nodes it is placed with."""
    if COLOCATION not in message.attr:
        return data
    copy = proto.NodeDef.FromString(data)
    del copy.attr[COLOCATION]
    return bytes(copy.SerializeToString(deterministic=True))
