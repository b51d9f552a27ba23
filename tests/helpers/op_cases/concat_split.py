import numpy as np

from tests.helpers.op_cases import Case, sample
from tests.helpers.op_cases.shapes import WORDS, ints


def cases(random):
    for dtype in ("float32", "int32", "bool", "bfloat16"):
        for shapes, axis in (
            *((((2, 3), (1, 3), (4, 3)), 0), (((2, 1, 2), (2, 3, 2)), -2)),
            *((((2, 0), (2, 3)), 1), (((0, 2), (0, 3)), -1), (((1,), (2,)), 0)),
        ):
            xs = [sample(random, shape, dtype) for shape in shapes]
            yield Case("ConcatV2", xs, axis)
            if dtype == "float32":
                yield Case("Concat", axis, xs)
                yield Case("ConcatOffset", axis, list(map(ints, shapes)))
        for shape, count, axis in (((), 3, 0), ((2, 3), 2, 1), ((2,), 1, -1), ((0, 2), 2, -3)):
            xs = [sample(random, shape, dtype) for _ in range(count)]
            yield Case("Pack", xs, axis=axis)
            yield Case("Unpack", np.stack(xs, axis), num=count, axis=axis)
    x = sample(random, (2, 6, 3))
    yield Case("ConcatV2", [WORDS, WORDS], np.int64(1))
    yield Case("Pack", [WORDS[0, 0, ...], WORDS[1, 0, ...]])
    yield Case("Unpack", WORDS[1], num=2)
    for xs, axis in (([x, x], 3), ([x, x[0]], 0), ([x, x[:1]], 1), ([x[0, 0, 0]] * 2, 0)):
        yield Case("ConcatV2", xs, axis, fails=True)
    yield Case("ConcatOffset", 0, [ints([2, 3]), ints([2, 4])], fails=True)
    yield Case("Pack", [x, x[:1]], fails=True)
    yield Case("Pack", [x, x], axis=4, fails=True)
    yield Case("Unpack", x, num=3, fails=True)
    yield Case("Unpack", x, num=2, axis=3, fails=True)

    for axis, count in ((1, 3), (-2, 2), (0, 1), (2, 3)):
        yield Case("Split", axis, x, num_split=count)
    yield Case("Split", 0, WORDS, num_split=3)
    yield Case("Split", 0, x[:0], num_split=4)
    yield Case("Split", 1, x, num_split=4, fails=True)
    yield Case("Split", 3, x, num_split=1, fails=True)
    for sizes, axis in (([1, 2, 3], 1), ([2, -1, 0], -2), ([3, -1], 2), ([2], 0)):
        for dtype in ("int32", "int64"):
            yield Case("SplitV", x, ints(sizes, dtype), axis, num_split=len(sizes))
    yield Case("SplitV", WORDS, [1, 2], 0, num_split=2)
    for sizes in ([1, 2], [7, -1], [-1, -1], [8, -2], [1, 2, 3]):
        yield Case("SplitV", x, sizes, 1, num_split=2, fails=True)

    for shape, dtype in (((3, 2), "float32"), ((1,), "int32"), ((2, 2, 3), "bool")):
        yield Case("ParallelConcat", list(sample(random, shape, dtype)[:, None]), shape=shape)
    yield Case("ParallelConcat", [x, x], shape=(4, 6, 3), fails=True)
    yield Case("ParallelConcat", [x[:1], x[:1]], shape=(2, 6, 4), fails=True)
