import numpy as np

from tests.helpers.op_cases import Case, sample
from tests.helpers.op_cases.shapes import WORDS, ints

OPS = [f"TensorScatter{kind}" for kind in ("Update", "Add", "Sub", "Min", "Max")]


def cases(random):
    shape = (3, 4, 2)
    for outer, depth, dtype, index_type in (
        *(((6,), 1, "float32", "int32"), ((2, 3), 2, "int32", "int64")),
        *(((9,), 3, "float64", "int32"), ((0,), 2, "float32", "int64")),
        ((5,), 2, "float16", "int32"),
    ):
        indices = sample(random, (*outer, depth), index_type, 0, 2)
        updates = sample(random, (*outer, *shape[depth:]), dtype)
        yield Case("ScatterNd", indices, updates, ints(shape, index_type))
        for op in (*OPS, "ScatterNdNonAliasingAdd"):
            yield Case(op, sample(random, shape, dtype), indices, updates)
    x, row = sample(random, (3, 2)), sample(random, (1, 2))
    yield Case("ScatterNd", [[1], [1], [2]], [True, True, False], [3])
    yield Case("ScatterNd", ints([]).reshape(0, 1), x[:0], [0, 2])
    yield Case("ScatterNd", [[3], [1], [-1]], x, [3, 2], bad_indices_policy="IGNORE")
    yield Case("TensorScatterUpdate", WORDS, [[2]], WORDS[:1])
    yield Case("TensorScatterAdd", x, [[3], [1], [1]], x, bad_indices_policy="IGNORE")
    for indices, updates in (([[3]], row), ([[-1]], row), ([[0]], x), ([[0, 0, 0]], row[0, :1])):
        yield Case("ScatterNd", indices, updates, [3, 2], fails=True)
        yield Case("TensorScatterUpdate", x, indices, updates, fails=True)
    yield Case("ScatterNd", [[0]], row, [0, 2], fails=True)

    for op in ("InplaceUpdate", "InplaceAdd", "InplaceSub"):
        yield Case(op, x, [2, 0], sample(random, (2, 2)))
        yield Case(op, sample(random, (4,), "int64"), [-1, 5, 1], sample(random, (3,), "int64"))
        yield Case(op, x, [0], x, fails=True)

    data = sample(random, (4, 5, 2))
    for rank in range(4):
        chosen = sample(random, data.shape[:rank], "int32", 0, 3)
        yield Case("DynamicPartition", data, chosen, num_partitions=4)
    yield Case("DynamicPartition", WORDS, [1, 0, 1], num_partitions=2)
    yield Case("DynamicPartition", data[:0], ints([]), num_partitions=1)
    for chosen in ([0, 1, 2], [0, -1, 1], [0, 1]):
        yield Case("DynamicPartition", x, chosen, num_partitions=2, fails=True)

    for op in ("DynamicStitch", "ParallelDynamicStitch"):
        indices = [ints(6), ints([4, 1]), ints([[5, 2], [0, 3]]), ints([])]
        for item, dtype in (((), "int32"), ((2,), "float32"), ((0,), "float32")):
            yield Case(op, indices, [sample(random, i.shape + item, dtype) for i in indices])
    yield Case("DynamicStitch", [ints([0, 1, 2]), ints([1])], [WORDS, WORDS[2:]])
    yield Case("DynamicStitch", [ints([])], [x[:0]])
    yield Case("DynamicStitch", [ints([0, 1])], [x], fails=True)
    yield Case("DynamicStitch", [ints([0, 1, -1])], [x], fails=True)
    yield Case("DynamicStitch", [ints([0]), ints([1])], [row, np.hstack([row, row])], fails=True)
