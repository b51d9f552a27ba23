import numpy as np

from tests.helpers.op_cases import Case, sample
from tests.helpers.op_cases.shapes import WORDS, ints


def cases(random):
    x = sample(random, (3, 4, 5, 2))
    for shape in ((), (4,), (2, 3), (0,)):
        yield Case("Gather", x, sample(random, shape, "int32", 0, 3))
        for axis, dtype in ((0, "int32"), (2, "int64"), (-1, "int32"), (np.int64(1), "int16")):
            yield Case("GatherV2", x, sample(random, shape, dtype, 0, 2), axis)
    for shape, axis, batch in (
        *(((3,), 1, 1), ((3, 6), 1, 1), ((3, 2, 2), 2, 1), ((3, 4, 7), 2, 2), ((3, 4, 1), -1, 2)),
        *(((3, 4, 2), 2, -1), ((3, 0), 1, 1), ((3, 4, 5, 3), 3, 3)),
    ):
        yield Case("GatherV2", x, sample(random, shape, "int32", 0, 2), axis, batch_dims=batch)
    for params in (WORDS, WORDS[:, 0], WORDS[:, :0], sample(random, (3,), "bool")):
        yield Case("GatherV2", params, 1, 0)
    yield Case("GatherV2", x[:0], ints([]), 0)
    for indices, axis in (([3], 0), ([-1], 1), ([0], 4), ([0], [0])):
        yield Case("GatherV2", x, indices, axis, fails=True)
    yield Case("GatherV2", x, [[0], [1]], 1, batch_dims=1, fails=True)
    yield Case("GatherV2", x, [[0], [4], [0]], 1, batch_dims=1, fails=True)
    yield Case("GatherV2", x, [0, 1, 1], 0, batch_dims=1, fails=True)
    yield Case("GatherV2", x, [0, 1, 1], 2, batch_dims=2, fails=True)
    yield Case("Gather", 1.0, 0, fails=True)

    for shape in ((5, 2), (4,), (1,), (2, 3, 4), (2, 0), (0, 3), (0,)):
        for dtype in ("int32", "int64"):
            yield Case("GatherNd", x, sample(random, shape, dtype, 0, 2))
    yield Case("GatherNd", WORDS, [1, 0])
    yield Case("GatherNd", x, [[0, 4], [1, 1], [-1, 0]], bad_indices_policy="IGNORE")
    for indices in ([[0, 4]], [[-1]], [[0] * 5], 0):
        yield Case("GatherNd", x, indices, fails=True)
