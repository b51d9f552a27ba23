import numpy as np

from tests.helpers.op_cases import Case, sample
from tests.helpers.op_cases.shapes import WORDS, ints


def cases(random):
    for shape, dtype in (
        *(((3, 4), "float32"), ((3,), "int32"), ((3, 3, 4, 3), "float16"), ((3, 5), "uint8")),
        *(((0, 3), "float32"), ((), "float64"), ((2, 2), "bool")),
    ):
        x = sample(random, shape, dtype)
        for index_type in ("int32", "int64"):
            paddings = sample(random, (len(shape), 2), index_type, 0, 3)
            yield Case("Pad", x, paddings)
            yield Case("PadV2", x, paddings, sample(random, (), dtype))
            yield Case("Tile", x, sample(random, (len(shape),), index_type, 1, 4))
            if x.size and dtype != "bool":
                for mode in ("REFLECT", "SYMMETRIC"):
                    yield Case("MirrorPad", x, paddings, mode=mode)
                    dy = sample(random, np.add(ints(shape), paddings.sum(1)))
                    yield Case("MirrorPadGrad", dy, ints(paddings), mode=mode)
    x = sample(random, (2, 3))
    yield Case("Pad", WORDS, [[1, 0], [0, 1]])
    yield Case("Pad", x, [[0, 0], [0, 0]])
    yield Case("PadV2", WORDS, [[1, 0], [0, 1]], WORDS[1, 0, ...])
    yield Case("MirrorPad", WORDS, [[1, 2], [0, 1]], mode="REFLECT")
    yield Case("MirrorPad", x, [[2, 2], [3, 0]], mode="SYMMETRIC")
    yield Case("MirrorPad", x[:0], [[0, 0], [1, 2]], mode="SYMMETRIC")
    for paddings in ([[1, 1]], [[1, -1], [0, 0]], [1, 1], [[1, 1, 1], [1, 1, 1]]):
        yield Case("Pad", x, paddings, fails=True)
    yield Case("PadV2", x, [[1, 1], [1, 1]], [1.0], fails=True)
    yield Case("MirrorPad", x, [[2, 0], [0, 0]], mode="REFLECT", fails=True)
    yield Case("MirrorPad", x, [[0, 0], [0, 4]], mode="SYMMETRIC", fails=True)
    yield Case("MirrorPadGrad", x, [[1, 0], [0, 0]], mode="REFLECT", fails=True)
    yield Case("Tile", WORDS, [2, 1])
    yield Case("Tile", x, [0, 2])
    for multiples in ([2], [1, -1], [[1, 1]]):
        yield Case("Tile", x, multiples, fails=True)
