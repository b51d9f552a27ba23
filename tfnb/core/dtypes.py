"""TensorFlow's element types."""

from functools import cache
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tfnb import proto
from tfnb.errors import TfnbError, suggestion

Array = NDArray[Any]

_REF_OFFSET = 100
_PYTHON_NAMES = {"float": "float32", "double": "float64", "half": "float16"}
_QUANTIZED = {"qint8", "quint8", "qint16", "quint16", "qint32"}
_OPAQUE = {"string", "resource", "variant"}


def _python_name(enum_name: str) -> str:
    name = enum_name.removeprefix("DT_").lower()
    base = name.removesuffix("_ref")
    return _PYTHON_NAMES.get(base, base) + name[len(base) :]


_NAMES = {value.number: _python_name(value.name) for value in proto.DataType.values}
_NUMBERS = {name: number for number, name in _NAMES.items()}
_NUMERIC = {name for name in _NUMBERS if name.removesuffix("_ref") not in {"invalid", *_OPAQUE}}


class DType(str):
    """An element type, equal to its name in TensorFlow's Python API.

    >>> DType.parse("DT_FLOAT") == "float32"
    True
    >>> DType("quint8").numpy
    dtype('uint8')
    """

    __slots__ = ()

    @staticmethod
    @cache
    def from_number(number: int) -> "DType":
        """Returns the dtype for a number of TensorFlow's DataType enum.

        A number from a newer TensorFlow becomes a type that is only a name.
        """
        return DType(_NAMES.get(number, f"dtype_{number}"))

    @staticmethod
    def parse(text: str) -> "DType":
        """Reads any of TensorFlow's spellings: `float32`, `float` or `DT_FLOAT`."""
        name = _python_name(text)
        if name not in _NUMBERS or name == "invalid":
            near = f"{name}32" if f"{name}32" in _NUMBERS else name  # The usual width.
            raise TfnbError(f"{text!r} is not a dtype{suggestion(near, _NUMBERS)}")
        return DType(name)

    @staticmethod
    def of(given: "DTypeLike") -> "DType":
        """Returns the dtype for a name, a NumPy type, a TensorFlow dtype or its enum number.

        >>> DType.of("float"), DType.of(np.int8), DType.of(np.dtype("S3")), DType.of(9)
        ('float32', 'int8', 'string', 'int64')
        """
        if isinstance(given, str):
            return DType.parse(given)
        if isinstance(given, np.dtype | type):
            dtype = np.dtype(given)
            if dtype.kind in "OSUT":
                return DType("string")
            if dtype.name not in _NUMBERS:
                raise TfnbError(f"TensorFlow has no dtype for NumPy's {dtype}")
            return DType(dtype.name)
        number = getattr(given, "as_datatype_enum", given)
        if type(number) is not int or not number or number not in _NAMES:
            raise TfnbError(f"{given!r:.60} is not a dtype, such as 'float32' or `np.float32`")
        return DType.from_number(number)

    @property
    def number(self) -> int:
        """The type's number in TensorFlow's DataType enum."""
        return _NUMBERS[self] if self in _NUMBERS else int(self.removeprefix("dtype_"))

    @property
    def enum_name(self) -> str:
        """The name in text graphs, such as `DT_FLOAT`."""
        value = proto.DataType.values_by_number.get(self.number)
        return str(value.name if value else self.number)

    @property
    def base(self) -> "DType":
        """The type without `_ref`."""
        return DType.from_number(self.number - _REF_OFFSET) if self.endswith("_ref") else self

    @property
    def is_floating(self) -> bool:
        """Whether it is a real floating-point type."""
        return self.startswith(("float", "bfloat"))

    @property
    def is_complex(self) -> bool:
        """Whether it is a complex type."""
        return self.startswith("complex")

    @property
    def is_integer(self) -> bool:
        """Whether it is a plain integer type, and not a quantized one."""
        return self.startswith(("int", "uint"))

    @property
    def is_quantized(self) -> bool:
        """Whether it is one of the quantized integer types, such as `quint8`."""
        return self.base in _QUANTIZED

    @property
    def is_numeric(self) -> bool:
        """Whether elements have a fixed size: numbers and booleans."""
        return self in _NUMERIC

    @property
    def numpy(self) -> np.dtype[Any]:
        """The NumPy dtype that holds this type's values.

        Quantized types map to plain integers; strings, resources and variants to objects. It raises
        a `TfnbError` for a type that tfnb does not know.
        """
        return _numpy_dtype(self)


class TensorFlowDType(Protocol):
    """A dtype of TensorFlow's own, such as `tf.float32`, known without importing TensorFlow."""

    @property
    def as_datatype_enum(self) -> int: ...


DTypeLike: TypeAlias = str | int | type | np.dtype[Any] | TensorFlowDType


def is_dtype_object(value: object) -> bool:
    """Returns whether a value is one of NumPy's or TensorFlow's dtypes."""
    is_scalar_type = isinstance(value, type) and issubclass(value, np.generic)
    is_tensorflows = hasattr(type(value), "as_datatype_enum")
    return is_scalar_type or is_tensorflows or isinstance(value, np.dtype)


@cache
def _numpy_dtype(dtype: DType) -> np.dtype[Any]:
    dtype = dtype.base
    if dtype in _OPAQUE:
        return np.dtype(object)
    if not dtype.is_numeric:
        raise TfnbError(f"the values of a tensor of dtype {dtype} cannot be read")
    name = dtype.removeprefix("q")
    if name in np.sctypeDict:
        return np.dtype(name)
    import ml_dtypes

    scalar: type[np.generic] = getattr(ml_dtypes, name)
    return np.dtype(scalar)
