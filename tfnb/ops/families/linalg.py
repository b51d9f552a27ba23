"""Matrix products and linear algebra."""

from typing import Any

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.ops.dims import (
    Dim,
    Dims,
    OpError,
    broadcast,
    dim_product,
    merge_dim,
    merge_shapes,
    require,
)
from tfnb.ops.families.activations import ACTIVATIONS, leaky_relu
from tfnb.ops.registry import OpFunction, op
from tfnb.ops.support import blas, special
from tfnb.ops.support.arithmetic import upcast
from tfnb.ops.support.arrays import merge_leading_axes, with_rank_at_least
from tfnb.ops.tensor_info import TensorInfo

# With so few multiply-adds, a matrix product is quick whatever its operands' layout.
_SMALL_PRODUCT = 1 << 17


def _rows_and_columns(x: TensorInfo, is_transposed: bool) -> Dims:
    rows, columns = (with_rank_at_least(x, 2, "a matrix") or (None, None))[-2:]
    return (columns, rows) if is_transposed else (rows, columns)


def _batch_dims(x: TensorInfo) -> Dims | None:
    return x.dims and x.dims[:-2]


def _product_sizes(
    a: TensorInfo, b: TensorInfo, transpose_a: bool, transpose_b: bool
) -> tuple[Dim, Dim, Dim]:
    """Returns the result's rows and columns, and the length of each sum."""
    (rows, inner), (other, columns) = (
        _rows_and_columns(a, transpose_a),
        _rows_and_columns(b, transpose_b),
    )
    return rows, columns, merge_dim(inner, other, "the inner dimensions")


def matmul_dims(a: TensorInfo, b: TensorInfo, *, transpose_a: bool, transpose_b: bool) -> Dims:
    for x in (a, b):
        x.with_rank(2, "a matrix")
    return _product_sizes(a, b, transpose_a, transpose_b)[:2]


def matmul_cost(
    a: TensorInfo, b: TensorInfo, *fused: Any, transpose_a: bool, transpose_b: bool
) -> Dim:
    return dim_product(_product_sizes(a, b, transpose_a, transpose_b))


def _matmul_shortcut(
    a: TensorInfo, b: TensorInfo, *, transpose_a: bool, transpose_b: bool
) -> OpFunction | None:
    cost = matmul_cost(a, b, transpose_a=transpose_a, transpose_b=transpose_b) or 0
    return None if transpose_a or transpose_b or cost > _SMALL_PRODUCT else np.matmul


@op("MatMul", "SparseMatMul", shape=matmul_dims, cost=matmul_cost, shortcut=_matmul_shortcut)
def matmul(a: Array, b: Array, *, transpose_a: bool, transpose_b: bool) -> Any:
    return blas.matmul(a.T if transpose_a else a, b.T if transpose_b else b)


def _fused_dims(
    a: TensorInfo, b: TensorInfo, args: list[TensorInfo], *, transpose_a: bool, transpose_b: bool
) -> Dims:
    rows, columns = matmul_dims(a, b, transpose_a=transpose_a, transpose_b=transpose_b)
    if args and args[0].dims:
        columns = merge_dim(columns, args[0].dims[-1], "the columns and the bias's length")
    return rows, columns


@op("_FusedMatMul", shape=_fused_dims, cost=matmul_cost)
def fused_matmul(
    a: Array,
    b: Array,
    args: list[Array],
    *,
    transpose_a: bool,
    transpose_b: bool,
    fused_ops: tuple[str, ...],
    leakyrelu_alpha: float = 0.2,
) -> Any:
    addends = iter(args)
    require(
        sum(name in ("BiasAdd", "Add") for name in fused_ops) == len(args),
        "each fused sum takes one argument",
    )
    x = matmul(a, b, transpose_a=transpose_a, transpose_b=transpose_b)
    for name in fused_ops:
        if name in ("BiasAdd", "Add"):
            x += upcast(next(addends))
        elif name == "LeakyRelu":
            x = leaky_relu(x, alpha=leakyrelu_alpha)
        elif name == "GeluExact":
            x = 0.5 * x * special.erfc(x * -(0.5**0.5))
        elif name == "GeluApproximate":
            x = 0.5 * x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x)))
        else:
            require(name in ACTIVATIONS, f"{name!r} cannot be fused with a matrix product")
            x = ACTIVATIONS[name](x)
    return x


def _batch_matmul_dims(
    a: TensorInfo, b: TensorInfo, *, op: str, adj_x: bool, adj_y: bool
) -> Dims | None:
    """Returns the product's shape. Only the later versions broadcast the batch."""
    sides = _product_sizes(a, b, adj_x, adj_y)[:2]
    batch = (
        merge_shapes(_batch_dims(a), _batch_dims(b))
        if op == "BatchMatMul"
        else broadcast(_batch_dims(a), _batch_dims(b))
    )
    return None if batch is None else batch + sides


def _batch_matmul_cost(
    a: TensorInfo, b: TensorInfo, *, out: TensorInfo, adj_x: bool, adj_y: bool
) -> Dim:
    return dim_product((out.size, _product_sizes(a, b, adj_x, adj_y)[2]))


def _adjoint(x: Array, is_wanted: bool = True) -> Array:
    x = upcast(x)
    return x.conj().swapaxes(-1, -2) if is_wanted else x


@op(
    *("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"),
    shape=_batch_matmul_dims,
    cost=_batch_matmul_cost,
)
def batch_matmul(a: Array, b: Array, *, adj_x: bool, adj_y: bool, Tout: DType | None = None) -> Any:
    if Tout:
        a, b = (x.astype(Tout.numpy, copy=False) for x in (a, b))
    return blas.matmul(_adjoint(a, adj_x), _adjoint(b, adj_y))


def _square_dims(x: TensorInfo) -> Dims | None:
    rows, columns = _rows_and_columns(x, False)
    side = merge_dim(rows, columns, "a matrix's rows and columns")
    return x.dims and (*x.dims[:-2], side, side)


def _solve(matrix: Array, right: Array) -> Any:
    # NumPy 1 takes a right side of lower rank for a stack of vectors.
    right = right.reshape((1,) * (matrix.ndim - right.ndim) + right.shape)
    try:
        return np.linalg.solve(matrix, upcast(right))
    except np.linalg.LinAlgError:
        raise OpError("a matrix is not invertible") from None


def _factoring_work(matrix: TensorInfo, *others: TensorInfo) -> int:
    side = min(dim or 0 for dim in (matrix.dims or (0,))[-2:])
    return side * sum(info.size or 0 for info in (matrix, *others))


@op("MatrixInverse", shape=_square_dims, work=_factoring_work)
def inverse(x: Array, *, adjoint: bool) -> Any:
    return _solve(_adjoint(x, adjoint), np.eye(x.shape[-1], dtype=x.dtype))


@op("Cholesky", shape=_square_dims, work=_factoring_work)
def cholesky(x: Array) -> Array:
    """Computes the Cholesky factor, reading only the lower triangle.

    A matrix that is not positive definite gives NaN there and zero above it, where TensorFlow
    leaves the output uninitialized.
    """
    x = upcast(x)
    try:
        return np.linalg.cholesky(x)
    except np.linalg.LinAlgError:
        return np.stack(list(map(cholesky, x))) if x.ndim > 2 else np.tril(np.full_like(x, np.nan))


def _determinant_dims(x: TensorInfo) -> Dims | None:
    return _batch_dims(TensorInfo(_square_dims(x)))


@op("MatrixDeterminant", shape=_determinant_dims, work=_factoring_work)
def determinant(x: Array) -> Any:
    return np.linalg.det(upcast(x))


@op("LogMatrixDeterminant", shape=lambda x: [_determinant_dims(x)] * 2, work=_factoring_work)
def log_determinant(x: Array) -> list[Any]:
    return list(np.linalg.slogdet(upcast(x)))


def _solve_dims(matrix: TensorInfo, right: TensorInfo, *, op: str) -> Dims | None:
    side, columns, inner = _product_sizes(TensorInfo(_square_dims(matrix)), right, False, False)
    batches = _batch_dims(matrix), _batch_dims(right)
    batch = merge_shapes(*batches) if op == "MatrixSolve" else broadcast(*batches)
    return None if batch is None else (*batch, merge_dim(side, inner), columns)


@op("MatrixSolve", shape=_solve_dims, work=_factoring_work)
def solve(matrix: Array, right: Array, *, adjoint: bool) -> Any:
    return _solve(_adjoint(matrix, adjoint), right)


@op("MatrixTriangularSolve", shape=_solve_dims, work=_factoring_work)
def triangular_solve(matrix: Array, right: Array, *, lower: bool, adjoint: bool) -> Any:
    return solve((np.tril if lower else np.triu)(upcast(matrix)), right, adjoint=adjoint)


def _cross_dims(a: TensorInfo, b: TensorInfo) -> Dims | None:
    dims = with_rank_at_least(TensorInfo(merge_shapes(a.dims, b.dims)), 1)
    return dims and (*dims[:-1], merge_dim(dims[-1], 3, "the last dimension and 3"))


@op("Cross", shape=_cross_dims)
def cross(a: Array, b: Array) -> Array:
    return np.cross(upcast(a), upcast(b))


def _shorter(rows: Dim, columns: Dim) -> Dim:
    if rows is None or columns is None:
        return 0 if 0 in (rows, columns) else None
    return min(rows, columns)


def _svd_dims(x: TensorInfo, *, compute_uv: bool, full_matrices: bool) -> list[Dims | None]:
    (rows, columns), batch = _rows_and_columns(x, False), _batch_dims(x)
    rank = _shorter(rows, columns)
    inner = [(rank,), *((side, side if full_matrices else rank) for side in (rows, columns))]
    shapes = [None if batch is None else batch + dims for dims in inner]
    return shapes if compute_uv else [shapes[0], (0,), (0,)]


@op("Svd", shape=_svd_dims, evaluated=False, work=_factoring_work)
def svd(x: Array, *, compute_uv: bool, full_matrices: bool) -> list[Any]:
    if not compute_uv:
        return [np.linalg.svd(upcast(x), compute_uv=False), [], []]
    left, values, right = np.linalg.svd(upcast(x), full_matrices)
    return [values, left, _adjoint(right)]


def _qr_dims(x: TensorInfo, *, full_matrices: bool) -> list[Dims | None]:
    (rows, columns), batch = _rows_and_columns(x, False), _batch_dims(x)
    inner = rows if full_matrices else _shorter(rows, columns)
    return [None, None] if batch is None else [(*batch, rows, inner), (*batch, inner, columns)]


@op("Qr", shape=_qr_dims, work=_factoring_work)
def qr(x: Array, *, full_matrices: bool) -> list[Any]:
    return list(np.linalg.qr(upcast(x), "complete" if full_matrices else "reduced"))


def _lu_dims(x: TensorInfo) -> list[Dims | None]:
    dims = _square_dims(x)
    return [dims, dims and dims[:-1]]


@op("Lu", shape=_lu_dims, work=_factoring_work)
def lu(x: Array) -> list[Array]:
    """Returns both triangular factors in one matrix, and the order of the input's rows in it.

    LAPACK measures a complex pivot in another way than TensorFlow, and would choose other rows.
    """
    factors = merge_leading_axes(upcast(x), -2).copy()
    count, side, _ = factors.shape
    matrices, order = np.arange(count), np.tile(np.arange(side), (count, 1))
    for at in range(side):
        best = at + np.abs(factors[:, at:, at]).argmax(1)
        for rows in (factors, order):
            rows[matrices, at], rows[matrices, best] = rows[matrices, best], rows[matrices, at]
        require(factors[:, at, at].all(), "a matrix is not invertible")
        below = factors[:, at + 1 :]
        below[..., at] /= factors[:, at, at, None]
        below[..., at + 1 :] -= below[..., at, None] * factors[:, None, at, at + 1 :]
    return [factors.reshape(x.shape), order.reshape(x.shape[:-1])]
