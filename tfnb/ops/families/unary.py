"""Element-wise functions of one tensor."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import require
from tfnb.ops.registry import op
from tfnb.ops.support import special
from tfnb.ops.support.arithmetic import equal_dims, is_integer, unchanged_dims, upcast


def _sign(x: Array) -> Any:
    """Returns the sign, which is x / |x| for complex numbers. NumPy 1 defines that differently."""
    return np.where(x == 0, 0, x / np.abs(x)) if x.dtype.kind == "c" else np.sign(x)


def _population_count(x: Array) -> Any:
    octets = x.ravel().view(np.uint8).reshape(*x.shape, x.itemsize)
    return np.unpackbits(octets, axis=-1).sum(-1)


_FUNCTIONS: dict[str, Callable[[Array], Any]] = {
    "Abs": np.abs,
    "Neg": np.negative,
    "Sign": _sign,
    "Square": np.square,
    "Sqrt": np.sqrt,
    "Rsqrt": lambda x: 1 / np.sqrt(x),
    "Reciprocal": np.reciprocal,
    "Inv": np.reciprocal,
    "Exp": np.exp,
    "Expm1": np.expm1,
    "Log": np.log,
    "Log1p": np.log1p,
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Rint": np.rint,
    "Round": lambda x: x if is_integer(x) else np.rint(x),
    "Sin": np.sin,
    "Cos": np.cos,
    "Tan": np.tan,
    "Asin": np.arcsin,
    "Acos": np.arccos,
    "Atan": np.arctan,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Asinh": np.arcsinh,
    "Acosh": np.arccosh,
    "Atanh": np.arctanh,
    "Erf": special.erf,
    "Erfc": special.erfc,
    "Erfinv": special.erfinv,
    "Ndtri": special.ndtri,
    "Lgamma": special.lgamma,
    "Digamma": special.digamma,
    "BesselI0e": special.bessel_i0e,
    "BesselI1e": special.bessel_i1e,
    "BesselI0": lambda x: special.bessel_i0e(x) * np.exp(np.abs(x)),
    "BesselI1": lambda x: special.bessel_i1e(x) * np.exp(np.abs(x)),
    "IsNan": np.isnan,
    "IsInf": np.isinf,
    "IsFinite": np.isfinite,
    "Real": np.real,
    "Imag": np.imag,
    "Conj": np.conj,
    "Angle": np.angle,
    "ComplexAbs": np.abs,
    "LogicalNot": np.logical_not,
    "Invert": np.invert,
    "PopulationCount": _population_count,
}


@op(*_FUNCTIONS, shape=unchanged_dims, shortcut=lambda x, *, op: _FUNCTIONS[op], elementwise=True)
def unary(x: Array, *, op: str) -> Any:
    return _FUNCTIONS[op](upcast(x))


# Each takes the function's output, and the gradient there.
_GRADIENTS: dict[str, Callable[[Array, Array], Any]] = {
    "SqrtGrad": lambda y, dy: 0.5 * dy / y,
    "RsqrtGrad": lambda y, dy: -0.5 * dy * y * y * y,
    "ReciprocalGrad": lambda y, dy: -dy * y * y,
    "InvGrad": lambda y, dy: -dy * y * y,
}


@op(*_GRADIENTS, shape=equal_dims)
def gradient(y: Array, dy: Array, *, op: str) -> Any:
    return _GRADIENTS[op](upcast(y).conj(), upcast(dy))


@op("Bucketize", shape=unchanged_dims, elementwise=True)
def bucketize(x: Array, *, boundaries: tuple[float, ...]) -> Any:
    edges = np.array(boundaries, np.float32)
    require((edges[:-1] <= edges[1:]).all(), "the boundaries must be sorted")
    return np.searchsorted(edges, x.astype(np.float32) if is_integer(x) else x, side="right")
