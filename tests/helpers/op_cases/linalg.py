import itertools

import numpy as np

from tests.helpers.op_cases import Case, sample

FLAGS = list(itertools.product((False, True), repeat=2))


def cases(random):
    def operands(turns, dtype="float32", batches=((), ()), sizes=(2, 5, 3)):
        sides = zip(batches, (sizes[:2], sizes[1:]), turns, strict=True)
        return [sample(random, b + s[:: -1 if turn else 1], dtype) for b, s, turn in sides]

    for turns in FLAGS:
        plain = dict(zip(("transpose_a", "transpose_b"), turns, strict=True))
        for dtype in ("float32", "float64", "float16", "bfloat16", "int32", "complex64"):
            yield Case("MatMul", *operands(turns, dtype), **plain)
        yield Case("SparseMatMul", *operands(turns), **plain)
        adjoint = dict(zip(("adj_x", "adj_y"), turns, strict=True))
        for dtype in ("float32", "complex64"):
            yield Case("BatchMatMul", *operands(turns, dtype, [(2, 3)] * 2), **adjoint)
        for batches in (((2, 1), (3,)), ((2, 3), ()), ((), (2,)), ((0,), (1,)), ((), ())):
            yield Case("BatchMatMulV2", *operands(turns, batches=batches), **adjoint)
    for sizes in ((0, 2, 3), (2, 0, 3), (1, 1, 1)):
        yield Case("MatMul", *operands(FLAGS[0], sizes=sizes))
        yield Case("BatchMatMulV2", *operands(FLAGS[0], batches=((2,), ()), sizes=sizes))
    yield Case("BatchMatMulV3", *operands(FLAGS[0], batches=((2,), (1,))), Tout="float32")
    yield Case("BatchMatMulV3", *sample(random, (2, 1, 3, 3), "int8", -99, 99), Tout="int32")
    yield Case("MatMul", *sample(random, (2, 2, 3)), fails=True)
    yield Case("MatMul", *sample(random, (2, 2, 3, 3)), fails=True)
    yield Case("BatchMatMul", *operands(FLAGS[0], batches=((2,), (1,))), fails=True)
    for fused in ([], ["Relu"], ["Relu6"], ["Elu"], ["LeakyRelu"], ["Tanh"], ["Sigmoid"]):
        bias = [sample(random, (3,))]
        yield Case("_FusedMatMul", *operands(FLAGS[0]), bias, fused_ops=["BiasAdd", *fused])
    for batch, side, dtype in (
        ((), 3, "float32"),
        ((2,), 4, "complex128"),
        ((0,), 2, "float64"),
        ((2,), 0, "float32"),
    ):
        matrix = sample(random, (*batch, side, side), dtype) + 9 * np.eye(side, dtype=dtype)
        right = sample(random, (*batch, side, 2), dtype)
        yield Case("Cholesky", matrix @ matrix.conj().swapaxes(-1, -2))
        yield Case("MatrixDeterminant", matrix)
        yield Case("LogMatrixDeterminant", matrix)
        for adjoint, lower in FLAGS[1:3]:
            yield Case("MatrixInverse", matrix, adjoint=adjoint)
            yield Case("MatrixSolve", matrix, right, adjoint=adjoint)
            yield Case("MatrixTriangularSolve", matrix, right, adjoint=adjoint, lower=lower)
    yield Case("MatrixTriangularSolve", [[2.0, 9.0], [1.0, 3.0]], sample(random, (3, 2, 1)))
    # The first matrix is not positive definite, so TensorFlow writes only its lower triangle.
    matrices = [[[1.0, 2.0], [2.0, 1.0]], [[4.0, 9.0], [1.0, 3.0]]]
    yield Case("Cholesky", matrices, unwritten=np.s_[0, 0, 1])
    yield Case("MatrixInverse", np.ones((2, 2), "float32"), fails=True)
    yield Case("MatrixInverse", sample(random, (2, 3)), fails=True)
    yield Case("Cross", *sample(random, (2, 4, 3)))
    yield Case("Cross", *sample(random, (2, 2)), fails=True)
    for dtype in ("float32", "complex128"):
        for shape in ((3, 3), (2, 5, 3), (2, 4), (0, 2, 3), (2, 0)):
            for full in (False, True):
                yield Case("Qr", sample(random, shape, dtype), full_matrices=full)
        for shape in ((4, 4), (3, 2, 6, 6), (0, 2, 2), (2, 0, 0)):
            yield Case("Lu", sample(random, shape, dtype))
    yield Case("Qr", np.triu(sample(random, (3, 3))))
    yield Case("Qr", sample(random, (3,)), fails=True)
    yield Case("Lu", np.eye(3)[[1, 2, 0]], output_idx_type="int64")
    yield Case("Lu", np.ones((2, 2)), fails=True)
    yield Case("Lu", sample(random, (2, 3)), fails=True)
