"""Changes of dtype."""

from typing import Any

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.ops.dims import Dims, merge_dim, require
from tfnb.ops.registry import op
from tfnb.ops.support.arithmetic import unchanged_dims, upcast
from tfnb.ops.support.arrays import with_rank_at_least
from tfnb.ops.tensor_info import TensorInfo

_FRACTION_BITS = {"bfloat16": 7, "float16": 10, "float32": 23, "float64": 52}
_FRACTION_BITS |= {"complex64": 23, "complex128": 52}


def _clear_low_bits(x: Array, bits: int) -> Array:
    """Clears the last bits of each float, so that narrowing it has nothing to round."""
    parts = x.ravel().view(x.real.dtype)
    words = parts.view(f"u{parts.itemsize}")
    shift = words.dtype.type(bits)
    cleared = (words >> shift << shift).view(parts.dtype)
    return np.where(np.isnan(parts), parts, cleared).view(x.dtype).reshape(x.shape)


@op("Cast", "_HostCast", shape=unchanged_dims, elementwise=True)
def cast(x: Array, *, SrcT: DType, DstT: DType, Truncate: bool = False) -> Any:
    if SrcT == DstT:
        return x
    require(SrcT.is_numeric and DstT.is_numeric, f"there is no cast from {SrcT} to {DstT}")
    if SrcT.is_complex and not DstT.is_complex:
        x = x.real
    lost = _FRACTION_BITS.get(SrcT, 0) - _FRACTION_BITS.get(DstT, 64)
    if Truncate and lost > 0:
        x = _clear_low_bits(x, lost)
    # Not every narrow type converts directly to every other.
    x = upcast(x)
    if x.dtype.kind == "f" and DstT.numpy.kind in "iu" and DstT.numpy.itemsize < 4:
        x = x.astype(np.int32)  # A float that is out of range wraps around, on any processor.
    return x.astype(DstT.numpy)


def _bitcast_dims(x: TensorInfo, *, T: DType, type: DType) -> Dims | None:
    before, after = T.numpy.itemsize, type.numpy.itemsize
    if before >= after:
        return x.dims if x.dims is None or before == after else (*x.dims, before // after)
    if (dims := with_rank_at_least(x, 1)) is None:
        return None
    merge_dim(dims[-1], after // before, f"the last dimension and the count of {T} in one {type}")
    return dims[:-1]


@op("Bitcast", shape=_bitcast_dims)
def bitcast(x: Array, *, T: DType, type: DType) -> Array:
    dims = TensorInfo(_bitcast_dims(TensorInfo(x.shape), T=T, type=type)).fully_defined_dims
    return x.ravel().view(type.numpy).reshape(dims or ())
