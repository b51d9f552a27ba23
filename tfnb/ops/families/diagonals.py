"""Diagonals and bands of matrices."""

import math
from collections.abc import Iterator

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dim, Dims, OpError, merge_shapes, require
from tfnb.ops.registry import op
from tfnb.ops.support.arrays import full, with_rank_at_least, zeros
from tfnb.ops.tensor_info import TensorInfo

# The lowest and the highest diagonal. The main one is 0, and those above it are positive.
Band = tuple[int, int]
# Before V3 there is no `align`, and short diagonals are padded at the end.
_OLD_ALIGN = "LEFT_LEFT"


def _band_part_dims(x: TensorInfo, lower: TensorInfo, upper: TensorInfo) -> Dims | None:
    with_rank_at_least(x, 2)
    for count in (lower, upper):
        count.with_rank(0, "a number of diagonals")
    return x.dims


@op("MatrixBandPart", shape=_band_part_dims)
def band_part(x: Array, lower: Array, upper: Array) -> Array:
    """Zeroes everything outside a band around the main diagonal.

    A negative count keeps the whole triangle.
    """
    (rows, columns), below, above = x.shape[-2:], int(lower), int(upper)
    require(below <= rows and above <= columns, "the band is wider than the matrix")
    if not x.size:
        return x
    kept = np.tri(rows, columns, columns if above < 0 else above, bool)
    if below >= 0:
        kept &= ~np.tri(rows, columns, -below - 1, bool)
    return np.where(kept, x, zeros((), x.dtype))


def _diag_dims(x: TensorInfo) -> Dims | None:
    with_rank_at_least(x, 1)
    return x.dims and x.dims * 2


@op("Diag", shape=_diag_dims)
def diag(x: Array) -> Array:
    return np.diag(x.ravel()).reshape(x.shape * 2)


def _diag_part_dims(x: TensorInfo) -> Dims | None:
    if x.dims is None:
        return None
    half, odd = divmod(len(x.dims), 2)
    require(half and not odd, "the rank must be even, and not 0")
    return merge_shapes(x.dims[:half], x.dims[half:])


@op("DiagPart", shape=_diag_part_dims, moves=(0,))
def diag_part(x: Array) -> Array:
    shape = x.shape[: x.ndim // 2]
    return x.reshape(math.prod(shape), math.prod(shape)).diagonal().reshape(shape)


def _read_band(k: Array | None) -> Band:
    """Returns the lowest and the highest diagonal that `k` names.

    The first version of each op has no `k`, and means the main diagonal.
    """
    listed = [0] if k is None else k.ravel().tolist()
    require(len(listed) in (1, 2), "k must be one number or two")
    require(listed[0] <= listed[-1], "the first of k is above the second")
    return listed[0], listed[-1]


def _known_band(k: TensorInfo | None) -> Band | None:
    if k is None:
        return _read_band(None)
    require(k.rank in (None, 0, 1), "k must be a scalar or a vector")
    return None if k.value is None else _read_band(k.value)


def _packed_dims(dims: Dims, band: Band) -> Dims:
    """Returns the shape in which a band of matrices is stored: a row for each diagonal."""
    (*batch, rows, columns), (low, high) = dims, band
    for k in band:
        side = columns if k > 0 else rows
        require(not k or side is None or abs(k) < side, f"the matrices have no diagonal {k}")
    longest = None
    if rows is not None and columns is not None:
        longest = min(rows + min(high, 0), columns - max(low, 0))
    return (*batch, longest) if low == high else (*batch, high - low + 1, longest)


def _diagonal_views(
    matrices: Array, packed: Array, band: Band, align: str
) -> Iterator[tuple[Array, Array]]:
    """Yields a view of each diagonal in contiguous `matrices`, and one of its place in `packed`."""
    if not packed.size:
        return
    (*batch, rows, columns), (low, high) = matrices.shape, band
    flat, packed = matrices.reshape(*batch, -1), packed.reshape(*batch, high - low + 1, -1)
    above, below = align.split("_")
    for k in range(low, high + 1):
        length = min(rows + min(k, 0), columns - max(k, 0))
        shift = packed.shape[-1] - length if (above if k > 0 else below) == "RIGHT" else 0
        diagonal = flat[..., max(k, -k * columns) :: columns + 1][..., :length]
        yield diagonal, packed[..., high - k, shift : shift + length]


def _matrix_dims(packed: Dims, band: Band, rows: Dim, columns: Dim) -> Dims:
    """Returns the shape of the matrices that packed diagonals fill.

    A side of -1 is as short as can be. If both are, the matrices are square.
    """
    (low, high), longest = band, packed[-1]
    if low != high:
        is_whole = len(packed) > 1 and packed[-2] in (None, high - low + 1)
        require(is_whole, f"k names {high - low + 1} diagonals, which the input does not have")
    batch = packed[: -1 if low == high else -2]
    if longest is None or rows is None or columns is None:
        return (*batch, *(None if side == -1 else side for side in (rows, columns)))
    least = longest - min(high, 0), longest + max(low, 0)
    if rows == columns == -1:
        rows = columns = max(least)
    rows, columns = least[0] if rows == -1 else rows, least[1] if columns == -1 else columns
    if min(rows - least[0], columns - least[1]) != 0:
        raise OpError(f"diagonals of length {longest} do not fit {Shape((rows, columns))}")
    return (*batch, rows, columns)


def _matrix_diag_dims(
    x: TensorInfo, k: TensorInfo | None = None, *scalars: TensorInfo
) -> Dims | None:
    with_rank_at_least(x, 1)
    for scalar in scalars:
        scalar.with_rank(0, "each of num_rows, num_cols and padding_value")
    band = _known_band(k)
    if x.dims is None or band is None:
        return None
    return _matrix_dims(x.dims, band, *([side.scalar() for side in scalars[:2]] or [-1, -1]))


@op("MatrixDiag", "MatrixDiagV2", "MatrixDiagV3", shape=_matrix_diag_dims)
def matrix_diag(
    x: Array, k: Array | None = None, *scalars: Array, align: str = _OLD_ALIGN
) -> Array:
    band = _read_band(k)
    dims = _matrix_dims(x.shape, band, *([int(side) for side in scalars[:2]] or [-1, -1]))
    shape = [dim or 0 for dim in dims]
    result = full(shape, scalars[2]) if scalars else zeros(shape, x.dtype)
    for diagonal, values in _diagonal_views(result, x, band, align):
        diagonal[...] = values
    return result


def _matrix_part_dims(
    x: TensorInfo, k: TensorInfo | None = None, padding: TensorInfo | None = None
) -> Dims | None:
    with_rank_at_least(x, 2)
    if padding is not None:
        padding.with_rank(0, "padding_value")
    band = _known_band(k)
    if x.dims is None:
        return None
    if band is None:
        return (*x.dims[:-2], None) if k is not None and k.size == 1 else None
    return _packed_dims(x.dims, band)


@op("MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3", shape=_matrix_part_dims)
def matrix_diag_part(
    x: Array, k: Array | None = None, padding: Array | None = None, *, align: str = _OLD_ALIGN
) -> Array:
    band = _read_band(k)
    shape = [dim or 0 for dim in _packed_dims(x.shape, band)]
    result = zeros(shape, x.dtype) if padding is None else full(shape, padding)
    for diagonal, values in _diagonal_views(x, result, band, align):
        values[...] = diagonal
    return result


def _set_diag_dims(x: TensorInfo, packed: TensorInfo, k: TensorInfo | None = None) -> Dims | None:
    with_rank_at_least(x, 2)
    band = _known_band(k)
    with_rank_at_least(packed, 1, "the diagonals")
    if packed.dims is None:
        return x.dims
    if band is not None:
        batch = packed.dims[: -1 if band[0] == band[1] else -2]
    elif x.dims is not None:
        batch = packed.dims[: len(x.dims) - 2]
    elif len(packed.dims) == 1 or (k is not None and k.size == 1):
        batch = packed.dims[:-1]
    else:
        return None
    dims = merge_shapes(x.dims, (*batch, None, None))
    if dims and band:
        merge_shapes(_packed_dims(dims, band), packed.dims)
    return dims


@op("MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3", shape=_set_diag_dims, moves=(0, 1))
def matrix_set_diag(
    x: Array, packed: Array, k: Array | None = None, *, align: str = _OLD_ALIGN
) -> Array:
    band, result = _read_band(k), x.copy()
    merge_shapes(_packed_dims(x.shape, band), packed.shape)
    for diagonal, values in _diagonal_views(result, packed, band, align):
        diagonal[...] = values
    return result
