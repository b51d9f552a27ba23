"""The node that takes a region's place."""

from collections.abc import Collection, Sequence

from tfnb.core import names
from tfnb.core.dtypes import DType
from tfnb.core.node import Node
from tfnb.errors import TfnbError, counted
from tfnb.io import text

DEFAULT_NAME = "fused"
DEFAULT_OP = "CustomTfLiteOp"


class DefinitionError(TfnbError):
    """The custom op's own description is at fault."""


def custom_node(
    plain: Node, definition: str, dtypes: Sequence[DType], quantized: bool, taken: Collection[str]
) -> Node:
    """Returns the custom op's node: `plain`, with a NodeDef in text format merged over it.

    One without a name gets a free one.
    """
    typed = plain.replace(attrs={"_output_types": tuple(dtypes), "_output_quantized": quantized})
    message = typed.to_proto()
    try:
        message.MergeFrom(text.parse(definition, "NodeDef", "the op's definition", strict=True))
    except TfnbError as error:
        raise DefinitionError(str(error)) from None
    merged = Node.from_proto(message)
    node = merged.replace(name=merged.name or names.unique(DEFAULT_NAME, taken))
    if not names.is_valid(node.name):
        raise DefinitionError(f"{node.name!r} is not a name that TensorFlow accepts for a node")
    if node.name in taken:
        raise DefinitionError(f"the graph already has a node named {node.name!r}")
    if not node.op:
        raise DefinitionError("the custom op needs a type")
    stated = node.attrs["_output_types"]
    if not isinstance(stated, tuple) or len(stated) != len(dtypes):
        raise DefinitionError(f"_output_types must list {counted(len(dtypes), 'type')}")
    # The definition's inputs come after our control inputs in the message, which is out of order.
    del message.input[:]
    return Node.from_proto(message).replace(
        name=node.name, inputs=node.inputs, control_inputs=node.control_inputs
    )
