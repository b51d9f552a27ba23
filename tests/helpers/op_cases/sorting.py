import numpy as np

from tests.helpers.op_cases import Case, sample


def cases(random):
    for op in ("ArgMax", "ArgMin"):
        for dtype in ("float32", "int32", "bool", "bfloat16"):
            for shape, axis in (((3, 4, 5), -2), ((9,), 0), ((0, 3), 1)):
                yield Case(op, sample(random, shape, dtype), axis)
        yield Case(op, sample(random, (2, 3)), np.int64(1), output_type="int32")
        yield Case(op, np.float32([[1, np.nan, 3, 0], [np.nan, 2, 1, 3], [np.nan] * 4]), 1)
        yield Case(op, sample(random, (0, 3)), 0, fails=True)
        yield Case(op, sample(random, (2, 3)), 2, fails=True)
    for dtype in ("float32", "uint8", "int64", "float16"):
        for shape, k in (((2, 3, 9), 4), ((7,), 7), ((2, 5), 0), ((0, 4), 2), ((2, 900), 30)):
            yield Case("TopKV2", sample(random, shape, dtype), k)
    yield Case("TopKV2", sample(random, (2, 5)), np.int64(1), index_type="int64")
    for k in (6, -1):
        yield Case("TopKV2", sample(random, (2, 5)), k, fails=True)
    scores = sample(random, (8, 5), "int32").astype("float32")
    scores[0, 1], scores[1, 2] = np.nan, np.inf
    for k in (0, 1, 3, 9):
        yield Case("InTopK", scores, [1, 2, 0, 1, 2, 3, 4, 4], k=k)
        yield Case("InTopKV2", scores, [0, 0, -1, 5, 2, 3, 4, 0], k)
    for reverse in (False, True):
        for shape in ((2, 3, 6), (3,), (0, 4)):
            yield Case("NthElement", sample(random, shape), 2, reverse=reverse)
    yield Case("NthElement", sample(random, (3,)), 3, fails=True)
    for op in ("LowerBound", "UpperBound"):
        for dtype, rows, length in (("int32", 2, 9), ("float32", 3, 0), ("float32", 0, 2)):
            ordered = np.sort(sample(random, (rows, length), dtype))
            yield Case(op, ordered, sample(random, (rows, 4), dtype))
    for shape in ((12,), (3, 4), (0,)):
        values = sample(random, shape, "int32", 0, 7)
        for weights in (np.int64([]), sample(random, shape)):
            yield Case("Bincount", values, 5, weights)
            yield Case("DenseBincount", values, 5, weights)
        yield Case("DenseBincount", values, 5, np.float32([]), binary_output=True)
    for op in ("Bincount", "DenseBincount"):
        yield Case(op, [1, -1], 3, np.float32([]), fails=True)
        yield Case(op, [1], -3, np.float32([]), fails=True)
    yield Case("HistogramFixedWidth", sample(random, (5, 9)), [-3.0, 2.0], 4)
    yield Case("HistogramFixedWidth", sample(random, (20,), "int32"), [-3, 2], 3)
    yield Case("HistogramFixedWidth", [1.0], [3.0, 2.0], 4, fails=True)

    x, points = np.int32([1, 1, 5, 0]), np.int64([[0, 0], [0, 1], [2, 0], [2, 1]])
    for weights, is_binary in (([], False), ([], True), ([1, 2, 3, 4], False)):
        rest, attrs = (3, np.float32(weights)), {"binary_output": is_binary}
        yield Case("RaggedBincount", np.int64([0, 2, 2, 4]), x, *rest, **attrs)
        yield Case("SparseBincount", points, x, np.int64([3, 2]), *rest, **attrs)
        yield Case(
            "SparseBincount", np.int64([[0], [1], [2], [3]]), x, np.int64([4]), *rest, **attrs
        )
