import numpy as np

from tests.helpers.op_cases import Case, sample
from tests.helpers.op_cases.shapes import WORDS, ints


def cases(random):
    for shape in ((7,), (3, 4, 2), (0, 2)):
        for dtype in ("bool", "int32", "float32"):
            yield Case("Where", sample(random, shape, "int32", -1, 2).astype(dtype))
    odd = np.float32([0, np.nan, -0.0, 1, np.nan, 1])
    yield Case("Where", odd)
    yield Case("Where", True, fails=True)

    numbers = sample(random, (20,), "int32")
    vectors = [numbers.astype(dtype) for dtype in ("int32", "int64", "float32", "bool")]
    for op in ("Unique", "UniqueWithCounts"):
        for x in (*vectors, odd, WORDS.ravel(), numbers[:0]):
            yield Case(op, x)
        yield Case(op, sample(random, (4,), "bfloat16")[[2, 1, 2, 0]], out_idx="int64")
        yield Case(op, WORDS, fails=True)
        cube = sample(random, (6, 2, 1), "int32", 0, 2)
        for x, axis in (
            (cube, 0),
            (cube.T.astype("float32"), -1),
            (WORDS[[0, 1, 0]], 0),
            (cube, 1),
        ):
            yield Case(f"{op}V2", x, [axis])
        yield Case(f"{op}V2", numbers, ints([], "int64"))
        for axes in ([3], [0, 1], []):
            yield Case(f"{op}V2", cube, ints(axes), fails=True)

    for x in (*vectors[:3], odd, WORDS.ravel(), numbers[:0]):
        yield Case("ListDiff", x, x[:2])
    yield Case("ListDiff", numbers, numbers[:0], out_idx="int64")
    yield Case("ListDiff", WORDS, WORDS, fails=True)

    for dtype in ("int32", "int64"):
        for indices in (7, [0, 23, 11]):
            yield Case("UnravelIndex", ints(indices, dtype), ints([2, 3, 4], dtype))
    for indices, shape in (([6], [2, 3]), ([0], [0, 3]), ([[1]], [2]), ([1], [-2, -2])):
        yield Case("UnravelIndex", indices, shape, fails=True)
