"""The nodes that take the regions' places."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tfnb.core import names
from tfnb.core.dtypes import DType
from tfnb.core.node import Node
from tfnb.errors import TfnbError, counted
from tfnb.io import proto_text
from tfnb.rewrite.fusion.region import Region

DEFAULT_NAME = "fused"
DEFAULT_OP = "CustomTfLiteOp"


class DefinitionError(TfnbError):
    """The custom op's own description is at fault."""


class NodeMaker:
    """Makes the custom op's nodes, with a NodeDef in text format merged over each.

    The first has the name that is asked for, or else a free one. The others are numbered after it.
    """

    def __init__(
        self, name: str | None, op: str, definition: str, quantized: bool, taken: Iterable[str]
    ) -> None:
        try:
            self._definition = proto_text.parse(
                definition, "NodeDef", "the op's definition", strict=True
            )
        except TfnbError as error:
            word = str(definition).strip()
            hint = f'; to name the op, write op: "{word}"' if word.isidentifier() else ""
            raise DefinitionError(f"{error}{hint}") from None
        self._op, self._quantized, self._unique_name = op, quantized, names.Namer(taken)
        asked = self._definition.name or name
        self._name = asked or DEFAULT_NAME
        if not names.is_valid(self._name):
            raise DefinitionError(f"{asked!r} is not a name that TensorFlow accepts for a node")
        if asked in self._unique_name.taken:
            raise DefinitionError(f"the graph already has a node named {asked!r}")
        if not (self._definition.op or op):
            raise DefinitionError("the custom op needs a type")

    def node(self, region: Region, dtypes: Sequence[DType], attrs: Mapping[str, Any]) -> Node:
        """Returns the node for a region."""
        typed = {"_output_types": tuple(dtypes), "_output_quantized": self._quantized, **attrs}
        plain = Node("", self._op, region.ends.inputs, typed, control_inputs=region.controls)
        message = plain.to_proto()
        message.MergeFrom(self._definition)
        merged = Node.from_proto(message)
        stated = merged.attrs["_output_types"]
        if not isinstance(stated, tuple) or len(stated) != len(dtypes):
            raise DefinitionError(f"_output_types must list {counted(len(dtypes), 'type')}")
        # The definition's inputs follow our control inputs in the message, which is out of order.
        del message.input[:]
        return Node.from_proto(message).replace(
            name=self._unique_name(self._name),
            inputs=merged.inputs,
            control_inputs=merged.control_inputs,
        )
