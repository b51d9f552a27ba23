"""Turns plain Python values into the constants and attributes that an op's signature asks for."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from tfnb.core import attrs, names
from tfnb.core.attrs import AttrRef, FunctionRef
from tfnb.core.dtypes import Array, DType, DTypeLike, is_dtype_object
from tfnb.core.op_signature import AttrSpec
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError, counted, listing, suggestion

_INT32 = np.iinfo(np.int32)


def _array(value: Any) -> Array:
    """Returns a plain value as an array, or raises if a constant cannot hold it."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise TfnbError("a constant's rows must all be equally long") from None
    if array.dtype.kind in "OSU" and not isinstance(value, np.ndarray):
        # NumPy would turn numbers among strings into text, and drop trailing NULs.
        array = np.asarray(value, object)
    if array.dtype == object and not all(isinstance(item, str | bytes) for item in array.flat):
        raise TfnbError("a constant holds either numbers of at most 64 bits or strings")
    return array


def natural_dtype(value: Any) -> DType:
    """Returns the dtype that a value has when nothing else decides.

    An array keeps its dtype. Python's numbers become 32-bit, as in TensorFlow.
    """
    if isinstance(value, Tensor):
        return value.dtype
    array = _array(value)
    if isinstance(value, np.ndarray | np.generic) or array.dtype.kind not in "ifc":
        return DType.of(array.dtype)
    if array.dtype.kind == "i":
        return DType(
            "int32" if array.min() >= _INT32.min and array.max() <= _INT32.max else "int64"
        )
    return DType("float32" if array.dtype.kind == "f" else "complex64")


def _conversion_rank(dtype: DType) -> int | None:
    """Returns a dtype's place in the order of conversion, or None if it is not a number.

    Numbers convert upwards: integers to floats, and floats to complex numbers.
    """
    kinds = (dtype.is_integer or dtype.is_quantized, dtype.is_floating, dtype.is_complex)
    return kinds.index(True) if any(kinds) else None


def can_convert(value: Any, dtype: DType) -> bool:
    """Returns whether a value's kind suits a dtype. An empty list suits any."""
    own = natural_dtype(value)
    if isinstance(value, Tensor) or own == dtype:
        return own == dtype
    if not _array(value).size:
        return dtype.is_numeric or dtype == "string"
    have, want = _conversion_rank(own), _conversion_rank(dtype)
    return have is not None and want is not None and have <= want


def tensor(value: Any, dtype: DType | None = None) -> Tensor:
    """Makes a constant's value, refusing to drop fractions or wrap integers around."""
    dtype = dtype or natural_dtype(value)
    if not can_convert(value, dtype):
        raise TfnbError(f"{dtype} is needed here, but the value is {natural_dtype(value)}")
    if isinstance(value, Tensor):
        return value
    array = _array(value)
    if dtype == "string":
        return Tensor.from_array(array, dtype)
    with np.errstate(all="ignore"):
        cast = array.astype(dtype.numpy)
    if dtype.is_floating or dtype.is_complex:
        fits = np.array_equal(np.isfinite(cast), np.isfinite(array)) or not array.size
    else:
        fits = cast.tolist() == array.tolist()
    if not fits:
        raise TfnbError(f"the value does not fit in {dtype}")
    return Tensor.from_array(cast, dtype)


def dtype(value: Any) -> DType:
    """Returns the dtype that an attribute's value names. A number there is a mistake."""
    if isinstance(value, str | type) or is_dtype_object(value):
        return DType.of(value)
    raise TfnbError(f"it should be a dtype, not {attrs.kind_of(value)}")


def dtypes(given: DTypeLike | Iterable[DTypeLike]) -> tuple[DType, ...]:
    """Returns the dtypes in a list, in a string with commas, or the one that is given alone."""
    listed = names.listed(given) if isinstance(given, str) else given
    return tuple(map(DType.of, listed if isinstance(listed, Iterable) else [listed]))


def attr(value: Any, spec: AttrSpec) -> Any:
    """Returns an attribute's value in the form that its kind calls for, checked."""
    kind = spec.kind.removeprefix("list(").removesuffix(")")
    if isinstance(value, np.ndarray | np.generic) and kind != "tensor":
        value = value.tolist()
    if kind == spec.kind:
        value = _convert_item(value, kind)
    elif isinstance(value, list | tuple):
        value = tuple(_convert_item(item, kind) for item in value)
    if problem := attr_problem(value, spec):
        raise TfnbError(problem)
    return value


def _convert_item(value: Any, kind: str) -> Any:
    """Converts one item of an attribute to the given kind, where it can be converted."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    match kind, value:
        case "type", _:
            return dtype(value)
        case "float", _ if is_number:
            return float(value)
        case "int", int() if is_number and not -(2**63) <= value < 2**63:
            raise TfnbError(f"{value} does not fit in 64 bits")
        case "shape", None | list() | tuple():
            return Shape.of(value)
        case "tensor", _:
            return tensor(value)
        case "func", str():
            return FunctionRef(value)
    return value


def free_attr(value: Any) -> Any:
    """Returns the value of an attribute that no signature describes, such as `_class`."""
    items = tuple(value) if isinstance(value, list | tuple) else (value,)
    items = tuple(DType.of(item) if is_dtype_object(item) else item for item in items)
    kinds = {attrs.kind_of(item) for item in items}
    if len(kinds) > 1 or not kinds <= attrs.ITEM_KINDS:
        raise TfnbError("it should be a number, a string, a dtype, or a list of one of these")
    checked = tuple(_convert_item(item, attrs.kind_of(item)) for item in items)
    return checked if isinstance(value, list | tuple) else checked[0]


def attr_problem(value: Any, spec: AttrSpec) -> str | None:
    """Says why a value does not suit an attribute, if it does not."""
    is_list = spec.kind.startswith("list")
    if isinstance(value, AttrRef):
        return None
    if value is None and is_list:  # Old writers left an empty list out altogether.
        value = ()
    kinds = {attrs.kind_of(value)}
    if isinstance(value, tuple) and is_list:
        kinds = {f"list({attrs.kind_of(item)})" for item in value}
    if wrong := kinds - {spec.kind}:
        return f"it should be {spec.kind}, not {min(wrong)}"
    for item in (value if is_list else (value,)) if spec.allowed else ():
        if item not in spec.allowed:
            hint = suggestion(item, spec.allowed) if type(item) is str else ""
            return f"{item!r} is not one of {listing(spec.allowed, limit=24)}{hint}"
    if spec.minimum is not None:
        if is_list and len(value) < spec.minimum:
            return f"it needs at least {counted(spec.minimum, 'item')}"
        if spec.kind == "int" and value < spec.minimum:
            return f"{value} is below the minimum of {spec.minimum}"
    return None
