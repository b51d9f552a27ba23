"""Compares the values in a pattern with constants and attributes."""

from decimal import Decimal
from typing import Any

import numpy as np

from tfnb.core.attrs import FunctionRef
from tfnb.core.dtypes import Array, DType
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor

# The bits after the point of each floating dtype, and the exponent of its least normal number.
_FLOATS = {
    "float16": (10, -14),
    "bfloat16": (7, -126),
    "float32": (23, -126),
    "float64": (52, -1022),
}
_FLOATS |= {"complex64": _FLOATS["float32"], "complex128": _FLOATS["float64"]}
_MAX_SHOWN = 8
# A number with this many digits may stand for a longer one, as 0.7071 does.
_MIN_DIGITS = 4


def holds(constant: Tensor, wanted: Array) -> bool:
    """Returns whether each element is the wanted one, which may be a scalar for them all."""
    if constant.defect() or (wanted.dtype == object) != (constant.dtype == "string"):
        return False
    if (wanted.dtype == bool) != (constant.dtype == "bool"):
        return False
    if constant.dtype != "string" and not constant.dtype.is_numeric:
        return False
    flat, start = wanted.reshape(-1), 0
    # Most constants differ at once, so the pieces are small.
    for piece in constant.pieces(4096):
        part = flat[start : start + piece.size] if wanted.ndim else wanted
        if not _are_close(piece, part, constant.dtype):
            return False
        start += piece.size
    return True


def _are_close(found: Array, wanted: Array, dtype: DType) -> bool:
    """Returns whether rounding the wanted numbers up or down to a dtype gives those found."""
    if dtype not in _FLOATS:
        return bool(np.all(found == wanted))
    bits, least = _FLOATS[dtype]
    wide = np.complex128 if dtype.is_complex or wanted.dtype.kind == "c" else np.float64
    a, b = found.astype(wide), wanted.astype(wide)
    with np.errstate(all="ignore"):
        exponent = np.floor(np.log2(np.minimum(np.abs(a), np.abs(b))))
        is_near = np.abs(a - b) < np.exp2(np.maximum(exponent, least) - bits)
        if b.size <= _MAX_SHOWN and wide is np.float64:
            is_near |= np.abs(a - b) <= np.vectorize(_slack, otypes=[float])(b)
        if dtype == "float64":  # Python's numbers often pass through float32 on their way in.
            is_near |= a == b.real.astype(np.float32)
        return bool(np.all(is_near | (a == b) | (np.isnan(a) & np.isnan(b))))


def _slack(number: float) -> float:
    """Returns half a unit in the last digit of a number that looks cut short, and else 0.

    One that float32 holds exactly, such as 127.5, is taken to be meant exactly.

    >>> _slack(0.7071), _slack(0.2), _slack(127.5)
    (5e-05, 0.0, 0.0)
    """
    _, digits, exponent = Decimal(str(number)).normalize().as_tuple()
    is_cut = len(digits) >= _MIN_DIGITS and number % 1 and float(np.float32(number)) != number
    return float(f"5e{int(exponent) - 1}") if is_cut else 0.0


def are_equal(found: Any, wanted: Any) -> bool:
    """Returns whether an attribute has a value. Its numbers are 32-bit."""
    found, wanted = plain(found), plain(wanted)
    if isinstance(found, tuple) and isinstance(wanted, tuple):
        return len(found) == len(wanted) and all(map(are_equal, found, wanted))
    if isinstance(found, np.ndarray) or isinstance(wanted, np.ndarray):
        return bool(np.array_equal(found, wanted))
    if isinstance(found, float) and isinstance(wanted, int | float):
        with np.errstate(all="ignore"):
            return _are_close(np.asarray(found, np.float32), np.asarray(wanted), DType("float32"))
    return bool(found == wanted)


def plain(value: Any) -> Any:
    """Returns an attribute's value as the notation would write it."""
    match value:
        case Shape():
            return value.dims
        case Tensor():
            return value.numpy()
        case FunctionRef():
            return value.name
        case tuple() | list():
            return tuple(map(plain, value))
    return value


def shown(value: Any) -> str:
    """Returns a constant or an attribute in a few words.

    >>> shown(Tensor.from_array(np.float32(0.2))), shown((1, 2)), shown(np.ones((3, 4)))
    ('0.2', '[1, 2]', 'an array of shape 3×4')
    """
    if isinstance(value, Tensor | np.ndarray):
        if value.size > _MAX_SHOWN or (isinstance(value, Tensor) and value.defect()):
            return f"an array of shape {Shape(value.shape)}"
        array = plain(value)
        return shown(list(array)) if array.ndim else str(array[()])
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(shown, value))}]"
    with np.errstate(all="ignore"):
        return str(np.float32(value) if type(value) is float else value)
