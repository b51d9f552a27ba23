"""What an op takes and gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tfnb import proto
from tfnb.core import attrs
from tfnb.core.dtypes import DType


@dataclass(frozen=True, slots=True)
class Arg:
    """An input or output: one tensor, `number_attr` of them, or one for each type in a list."""

    name: str
    dtype: DType | None = None
    type_attr: str = ""
    number_attr: str = ""
    type_list_attr: str = ""
    is_ref: bool = False

    @property
    def is_list(self) -> bool:
        """Whether it stands for a list of tensors."""
        return bool(self.number_attr or self.type_list_attr)


@dataclass(frozen=True, slots=True)
class AttrSpec:
    """An attribute of an op. `default` is None when a node has to state it."""

    kind: str
    default: Any = None
    allowed: tuple[Any, ...] = ()
    minimum: int | None = None


@dataclass(frozen=True, slots=True)
class OpSignature:
    """The signature of an op or a library function."""

    name: str
    inputs: tuple[Arg, ...]
    outputs: tuple[Arg, ...]
    attrs: Mapping[str, AttrSpec]
    is_stateful: bool = False

    @staticmethod
    def from_proto(message: proto.Message) -> "OpSignature":
        """Returns the signature in an OpDef message."""
        return OpSignature(
            message.name,
            tuple(map(_arg, message.input_arg)),
            tuple(map(_arg, message.output_arg)),
            {attr.name: _attr_spec(attr) for attr in message.attr},
            message.is_stateful,
        )


def _arg(message: proto.Message) -> Arg:
    return Arg(
        message.name,
        DType.from_number(message.type).base if message.type else None,
        message.type_attr,
        message.number_attr,
        message.type_list_attr,
        message.is_ref,
    )


def _attr_spec(message: proto.Message) -> AttrSpec:
    return AttrSpec(
        message.type,
        attrs.decode(message.default_value),
        attrs.decode(message.allowed_values) or (),
        message.minimum if message.has_minimum else None,
    )
