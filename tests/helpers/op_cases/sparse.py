import numpy as np

from tests.helpers.op_cases import Case, sample
from tests.helpers.op_cases.shapes import WORDS, ints


def longs(values):
    return ints(values, "int64")


def cases(random):
    points, shape = longs([[0, 1], [0, 3], [2, 0], [4, 2]]), longs([6, 4])
    shuffled, none = points[[3, 1, 2, 0]], points[:0]
    for dtype in ("float32", "int64", "bool"):
        values, default = sample(random, (4,), dtype), sample(random, (), dtype)
        yield Case("SparseToDense", points, shape, values, default)
        yield Case("SparseToDense", shuffled, shape, values, default, validate_indices=False)
        yield Case("SparseReorder", shuffled, values, shape)
        for indices in (points, shuffled, none):
            yield Case("SparseFillEmptyRows", indices, values[: len(indices)], shape, default)
    words, word = WORDS.ravel()[:4], WORDS[2, 0, ...]
    yield Case("SparseToDense", points, shape, words, word)
    yield Case("SparseToDense", points, shape, word, word)
    yield Case("SparseToDense", [1, 3], [5], 2.0, -1.0)
    yield Case("SparseToDense", 1, [3], 2.0, -1.0)
    yield Case("SparseToDense", none, shape, 2.0, -1.0)
    for indices in (shuffled, points[[0, 0]], points + 1, -points[:1], points[:, :1]):
        yield Case("SparseToDense", indices, shape, 1.0, 0.0, fails=True)
    yield Case("SparseToDense", points, shape, [1.0, 2.0], 0.0, fails=True)

    yield Case("SparseReorder", none, words[:0], shape)
    yield Case("SparseFillEmptyRows", points, words, shape, word)
    yield Case("SparseFillEmptyRows", none, words[:0], longs([0, 4]), word)
    yield Case("SparseFillEmptyRows", points, words, longs([4, 4]), word, fails=True)
    yield Case("SparseFillEmptyRowsGrad", longs([3, 0]), sample(random, (5,)))
    yield Case("SparseFillEmptyRowsGrad", longs([5]), sample(random, (5,)), fails=True)

    for new in ([24], [2, -1, 3], [6, 4], [-1, 1]):
        yield Case("SparseReshape", shuffled, shape, longs(new))
    yield Case("SparseReshape", none, longs([0, 4]), longs([-1, 2]))
    yield Case("SparseReshape", np.zeros((1, 2), "int64"), longs([1, 1]), longs([]))
    for new in ([25], [-1, 5], [-1, -1], [0, -1]):
        yield Case("SparseReshape", points, shape, longs(new), fails=True)

    values = sample(random, (4,))
    for start, size in (([0, 1], [3, 9]), ([2, 0], [1, 1]), ([7, 0], [1, 4])):
        yield Case("SparseSlice", points, values, shape, longs(start), longs(size))
    for dims, a, b in (((4, 3), False, False), ((6, 3), True, False), ((3, 4), False, True)):
        dense = sample(random, dims)
        yield Case(
            "SparseTensorDenseMatMul", points, values, shape, dense, adjoint_a=a, adjoint_b=b
        )

    for indices in (shuffled, points[[0, 0, 1, 1]], none):
        for dtype in ("float32", "int32"):
            values, dense = sample(random, (len(indices),), dtype), sample(random, (6, 4), dtype)
            yield Case("SparseTensorDenseAdd", indices, values, shape, dense)
    for indices, dims in ((points + 1, (6, 4)), (-points, (6, 4)), (points, (6, 5))):
        values, dense = sample(random, (4,)), sample(random, dims)
        yield Case("SparseTensorDenseAdd", indices, values, shape, dense, fails=True)

    def sets(a, b, operation, **options):
        return Case("DenseToDenseSetOperation", a, b, set_operation=operation, **options)

    for operation in ("a-b", "b-a", "intersection", "union"):
        for groups, dtype in (((3,), "int64"), ((2, 3), "int8"), ((0,), "int32")):
            yield sets(*(sample(random, (*groups, size), dtype) for size in (4, 3)), operation)
        yield sets(WORDS, WORDS[::-1, :1], operation)
    yield sets(points, points, "a-b")
    yield sets(points, points[:, :0], "Union")
    yield sets(points, points, "xor", fails=True)
    yield sets(points, points[1:], "union", fails=True)
    yield sets(shape, shape, "union", fails=True)
