import numpy as np

from tests.helpers.op_cases import Case, sample
from tests.helpers.op_cases.shapes import ints


def cases(random):
    for shape, block, amounts, dtype in (
        ((2, 4, 6, 3), [2, 3], [[0, 0], [0, 0]], "float32"),
        ((1, 5, 4, 2), [2, 2], [[1, 0], [3, 1]], "uint8"),
        ((2, 5, 3), [3], [[2, 2]], "float16"),
        ((3, 2, 3, 4), [1, 2, 2], [[0, 0], [0, 1], [2, 0]], "int32"),
        ((2, 3, 2, 2, 2), [2], [[1, 0]], "float64"),
        ((0, 3, 3, 1), [3, 3], [[0, 0], [1, 2]], "float32"),
    ):
        count = len(block)
        space = (shape[1 : count + 1] + np.sum(amounts, 1)) // block
        batched = sample(random, (shape[0] * np.prod(block), *space, *shape[count + 1 :]), dtype)
        for op, x in (("SpaceToBatch", sample(random, shape, dtype)), ("BatchToSpace", batched)):
            for index_type in ("int32", "int64"):
                yield Case(f"{op}ND", x, ints(block, index_type), ints(amounts, index_type))
            if block == block[:1] * 2:
                yield Case(op, x, amounts, block_size=block[0])
    x = sample(random, (4, 3, 2, 1))
    yield Case("BatchToSpaceND", x, [2], [[3, 3]])
    for op in ("SpaceToBatchND", "BatchToSpaceND"):
        for block, amounts in (
            *(([5], [[0, 0]]), ([0], [[0, 0]]), ([2], [[-1, 0]]), ([2], [[4, 4]])),
            *(([1, 1], [[0, 0]]), ([1] * 4, [[0, 0]] * 4)),
        ):
            yield Case(op, x, block, amounts, fails=True)
    yield Case("SpaceToBatch", x[0], [[0, 0], [0, 0]], block_size=2, fails=True)

    for (n, h, w, c), size, dtype in (
        *(((2, 2, 3, 2), 2, "float32"), ((1, 1, 2, 1), 3, "uint8")),
        *(((1, 2, 1, 3), 2, "bool"), ((0, 1, 1, 2), 2, "float32")),
    ):
        wide, deep = (n, h * size, w * size, c), (n, h, w, c * size * size)
        yield Case("SpaceToDepth", sample(random, wide, dtype), block_size=size)
        yield Case("DepthToSpace", sample(random, deep, dtype), block_size=size)
    for op in ("SpaceToDepth", "DepthToSpace"):
        yield Case(op, x, block_size=2, fails=True)
        yield Case(op, sample(random, (4, 4, 4)), block_size=2, fails=True)
