import numpy as np

from tests.helpers.op_cases import Case, sample
from tests.helpers.op_cases.shapes import WORDS, ints


def cases(random):
    for dtype in ("float32", "float16", "bfloat16", "int64", "uint8", "bool", "complex64"):
        yield Case("Fill", [2, 3], sample(random, (), dtype))
        yield Case("ZerosLike", sample(random, (2, 3), dtype))
        yield Case("OnesLike", sample(random, (2, 3), dtype))
    for shape in ((), (0, 2), (4,)):
        yield Case("Fill", ints(shape, "int64"), np.float32(2))
        yield Case("Fill", ints(shape), WORDS[1, 0, ...])
        yield Case("ZerosLike", sample(random, shape, "int32"))
        yield Case("OnesLike", sample(random, shape, "int32"))
        yield Case("Empty", ints(shape), dtype="float32", init=True)
    yield Case("ZerosLike", WORDS)
    yield Case("Fill", [2, -1], 1.0, fails=True)
    yield Case("Fill", [2], [1.0, 2.0], fails=True)
    yield Case("Fill", [[2]], 1.0, fails=True)
    yield Case("Empty", [-2], dtype="float32", fails=True)

    for dtype in ("int32", "int64", "float32", "float64"):
        for bounds in ((0, 5, 1), (3, 18, 4), (5, -4, -3), (2, 2, 1), (2, 2, -1), (0, 1, 7)):
            yield Case("Range", *ints(bounds, dtype))
        for bounds in ((0, 5, 0), (5, 0, 1), (0, 5, -1)):
            yield Case("Range", *ints(bounds, dtype), fails=True)
    for dtype in ("float32", "float64"):
        for bounds in ((0, 1, 0.1), (0, 0.3, 0.1), (1, 1.3, 0.1), (1, -2, -0.3), (0, 900, 0.1)):
            yield Case("Range", *np.array(bounds, dtype))
        for count in (1, 2, 7, np.int64(50)):
            yield Case("LinSpace", sample(random, (), dtype), sample(random, (), dtype), count)
    yield Case("Range", *ints([-(2**31), 2**31 - 1, 2**30]))
    yield Case("Range", [0, 1], 5, 1, fails=True)
    yield Case("Range", 0.0, np.inf, 1.0, fails=True)
    yield Case("LinSpace", 0.0, 1.0, 0, fails=True)

    for old, new in (((3,), [2, 3]), ((2, 1), [4, 2, 5]), ((), []), ((), [2]), ((1, 3), [0, 3])):
        yield Case("BroadcastTo", sample(random, old), ints(new))
    yield Case("BroadcastTo", WORDS, ints([2, 3, 2], "int64"))
    for new in ([3], [2, 4], [1, 3], [-1, 3]):
        yield Case("BroadcastTo", sample(random, (2, 3)), new, fails=True)

    for shape, axis in (((5,), -1), ((5,), 0), ((2, 3), 1), ((2, 3), 2), ((), -1), ((0, 2), 0)):
        for index_type, dtype in (("int32", "float32"), ("int64", "bool"), ("uint8", "int32")):
            indices = sample(random, shape, index_type, -2, 6)
            yield Case("OneHot", indices, 4, *np.array([3, 0], dtype), axis=axis)
    yield Case("OneHot", [0, 2], 3, WORDS[0, 0, ...], WORDS[1, 0, ...])
    yield Case("OneHot", [0, 2], 0, 1.0, -1.0)
    yield Case("OneHot", ints([0, 255], "uint8"), 300, 1.0, -1.0)
    yield Case("OneHot", [0, 2], -1, 1.0, 0.0, fails=True)
    yield Case("OneHot", [0, 2], 3, [1.0], 0.0, fails=True)
    for axis in (2, -2):
        yield Case("OneHot", [0, 2], 3, 1.0, 0.0, axis=axis, fails=True)
