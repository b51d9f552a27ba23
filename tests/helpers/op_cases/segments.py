import numpy as np

from tests.helpers.op_cases import Case, sample

NONE = np.int32([])


def cases(random):
    for kind in ("Sum", "Mean", "Prod", "Min", "Max"):
        op = f"Segment{kind}"
        for shape, dtype in (((6, 2), "float32"), ((6,), "int32"), ((6, 0), "float64")):
            yield Case(op, sample(random, shape, dtype), [1, 1, 1, 3, 4, 4])
        yield Case(op, sample(random, (0, 2)), NONE)
        for ids in ([1, 0, 2], [-1, 0, 0], [0, 1]):
            yield Case(op, sample(random, (3,)), ids, fails=True)
    for kind in ("Sum", "Prod", "Min", "Max"):
        op = f"UnsortedSegment{kind}"
        for dtype in ("float32", "int32", "float16", "bfloat16"):
            yield Case(op, sample(random, (6, 2), dtype), [3, 0, -1, 3, 1, 0], 5)
        yield Case(op, sample(random, (2, 2, 3)), np.int64([[1, 0], [1, 1]]), 2)
        yield Case(op, sample(random, (3,)), 0, 1)
        yield Case(op, sample(random, (0, 2)), NONE, 2)
        yield Case(op, sample(random, (2,)), [0, 2], 2, fails=True)
    for kind in ("Sum", "Mean", "SqrtN"):
        op, picks = f"SparseSegment{kind}", ([3, 0, 3, 1, 2], [0, 0, 0, 2, 2])
        for shape, dtype in (((4, 2), "float32"), ((4,), "float64"), ((5, 2, 2), "float16")):
            yield Case(op, sample(random, shape, dtype), *picks)
            yield Case(f"{op}WithNumSegments", sample(random, shape, dtype), *picks, 5)
        yield Case(op, sample(random, (4, 2)), NONE, NONE)
        yield Case(op, sample(random, (3, 2)), *picks, fails=True)
        yield Case(f"{op}Grad", sample(random, (3, 2)), *picks, 6)
