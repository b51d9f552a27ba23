import itertools

import numpy as np

from tests.helpers.op_cases import Case, sample

FORMS = [
    *(((2, 3, 4), 1), ((2, 3, 4), [-1, 0]), ((2, 1, 4), []), ((), [])),
    *(((0, 3), [0]), ((0, 3), [1]), ((5,), [0]), ((2, 3), [0, 1])),
]


def cases(random):
    for op in ("Sum", "Mean", "Prod", "Min", "Max", "EuclideanNorm", "All", "Any"):
        dtypes = ["bool"] if op in ("All", "Any") else ["float32", "int32"]
        for dtype, (shape, axes) in itertools.product(dtypes, FORMS):
            keep = bool(random.rand() < 0.5)
            yield Case(op, sample(random, shape, dtype), np.int32(axes), keep_dims=keep)
        for axes in ([2], [[0, 1]]):
            yield Case(op, sample(random, (2, 3), dtypes[0]), axes, fails=True)
    for op in ("Sum", "Mean", "Prod", "Min", "Max"):
        for dtype in ("float16", "bfloat16", "float64"):
            yield Case(op, sample(random, (3, 4), dtype), np.int64(1))
        yield Case(op, sample(random, (3, 9), "uint8", 0, 256), 1)
        yield Case(op, np.float32([[1, np.nan], [np.inf, 2]]), 1)
    for op in ("Sum", "Mean", "Prod", "EuclideanNorm"):
        yield Case(op, sample(random, (3, 4), "complex64"), 0)
    yield Case("Sum", sample(random, (2, 3)), [1, -1], judge="tf1")
    for op in ("Cumsum", "Cumprod", "CumulativeLogsumexp"):
        for exclusive, reverse in itertools.product((False, True), repeat=2):
            for shape, axis in (((2, 3, 4), -2), ((5,), 0), ((0, 2), 0)):
                yield Case(op, sample(random, shape), axis, exclusive=exclusive, reverse=reverse)
        yield Case(op, sample(random, (2, 3)), 2, fails=True)
    for op, dtype in itertools.product(("Cumsum", "Cumprod"), ("int8", "int64", "float16")):
        yield Case(op, sample(random, (2, 6), dtype), 1)
