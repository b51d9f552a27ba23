"""A SavedModel's signatures, and the description of one tensor."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tfnb import proto
from tfnb.core.dtypes import DType
from tfnb.core.immutable import FrozenDict
from tfnb.core.shape import Shape


@dataclass(frozen=True, slots=True)
class TensorSpec:
    """A description of one tensor in a graph.

    Attributes:
        name: The tensor's name: `node` or `node:port`.
        dtype: Its element type, or None if that is unknown.
        shape: Its `Shape`, which may be partly or wholly unknown.
    """

    name: str
    dtype: DType | None
    shape: Shape

    @property
    def description(self) -> str:
        """What is known of its dtype and shape."""
        return " ".join(
            filter(None, [self.dtype, "" if self.shape.dims is None else str(self.shape)])
        )

    def __str__(self) -> str:
        return f"{self.name} ({self.description})" if self.description else self.name


@dataclass(frozen=True, slots=True)
class Signature:
    """One way to call a SavedModel.

    Attributes:
        inputs: A `TensorSpec` for each input, by the key that callers use.
        outputs: The same for each output.
        method: Its method name, such as `tensorflow/serving/predict`.
    """

    inputs: Mapping[str, TensorSpec]
    outputs: Mapping[str, TensorSpec]
    method: str

    @staticmethod
    def from_proto(message: proto.Message) -> "Signature":
        """Returns the signature in a SignatureDef message."""
        inputs, outputs = FrozenDict(_specs(message.inputs)), FrozenDict(_specs(message.outputs))
        return Signature(inputs, outputs, message.method_name)


def _specs(infos: Mapping[str, proto.Message]) -> dict[str, TensorSpec]:
    """Returns a spec for each key, or for each `key.part` of a sparse or composite tensor."""
    specs = {}
    for key, info in sorted(infos.items()):
        dtype = DType.from_number(info.dtype).base
        match info.WhichOneof("encoding"):
            case "coo_sparse":
                for part in ("indices", "values", "dense_shape"):
                    name = getattr(info.coo_sparse, f"{part}_tensor_name")
                    part_dtype = dtype if part == "values" else DType("int64")
                    specs[f"{key}.{part}"] = TensorSpec(name, part_dtype, Shape(None))
            case "composite_tensor":
                parts = enumerate(info.composite_tensor.components)
                specs |= _specs({f"{key}.{index}": part for index, part in parts})
            case _:
                stated = info.HasField("tensor_shape")
                shape = Shape.from_proto(info.tensor_shape) if stated else Shape(None)
                specs[key] = TensorSpec(info.name, dtype if info.dtype else None, shape)
    return specs


def name_fields(infos: Mapping[str, proto.Message]) -> Iterator[tuple[str, proto.Message, str]]:
    """Yields each tensor's key as `Signature` has it, and the message and field that name it."""
    for key, info in infos.items():
        if info.HasField("coo_sparse"):
            for part in ("indices", "values", "dense_shape"):
                yield f"{key}.{part}", info.coo_sparse, f"{part}_tensor_name"
        elif info.HasField("composite_tensor"):
            parts = enumerate(info.composite_tensor.components)
            yield from name_fields({f"{key}.{index}": part for index, part in parts})
        else:
            yield key, info, "name"
