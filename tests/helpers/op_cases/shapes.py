import numpy as np

from tests.helpers.op_cases import Case, sample, typed

WORDS = np.array([[b"a", b""], [b"bc\0", b"d"], [b"e", b"a"]], object)


def ints(values, dtype="int32"):
    return np.array(values, dtype)


def cases(random):
    tensors = [sample(random, shape) for shape in ((2, 3, 4), (), (0, 5), (1,))]
    for x in (*tensors, WORDS):
        yield Case("Rank", x)
        for out_type in ("int32", "int64"):
            yield Case("Shape", x, out_type=out_type)
            yield Case("Size", x, out_type=out_type)
    yield Case("ShapeN", tensors)
    yield Case("ShapeN", tensors[:1], out_type="int64")

    for old, new in (
        *(((2, 3, 4), new) for new in ([6, 4], [-1], [2, -1, 2], [-1, 24], [1, 2, 3, 4, 1])),
        *(((), []), ((1, 1), []), ((), [1, -1]), ((0, 3), [-1, 3]), ((0, 3), [5, 0])),
        *(((0, 6), [0, -1]), ((4, 0, 6), [-1, 0, 3]), ((0, 5), [0, 2, -1]), ((0,), [-1, 0])),
    ):
        for dtype in ("int32", "int64"):
            yield Case("Reshape", sample(random, old), ints(new, dtype))
    for x in (WORDS, sample(random, (3, 2), "bool"), typed([[1, 2, 3]] * 2, "quint8")):
        yield Case("Reshape", x, [2, -1])
    for new in ([5, 5], [-1, 5], [-1, -1], [-2, 12], [0, -1], [], [[6, 4]]):
        yield Case("Reshape", tensors[0], ints(new), fails=True)
    yield Case("Reshape", tensors[2], [5], fails=True)

    for axis in (0, 1, 3, -1, -4, [2], np.int64(1)):
        yield Case("ExpandDims", tensors[0], axis)
    for x in (tensors[1], tensors[2], WORDS):
        yield Case("ExpandDims", x, -1)
    for axis in (4, -5, [0, 1]):
        yield Case("ExpandDims", tensors[0], axis, fails=True)

    thin = sample(random, (1, 3, 1, 0, 1))
    for axes in ([], [0], [-1, 2], [0, 0], [0, -5], [4, 2, 0]):
        yield Case("Squeeze", thin, squeeze_dims=axes)
    yield Case("Squeeze", WORDS[:1, :1])
    yield Case("Squeeze", tensors[1])
    for axes in ([1], [3], [5], [-6]):
        yield Case("Squeeze", thin, squeeze_dims=axes, fails=True)

    for op in ("BroadcastArgs", "BroadcastGradientArgs"):
        for a, b in (
            *(([2, 1, 3], [5, 1]), ([], [4, 1]), ([1, 3], [1, 3]), ([1, 3], [3]), ([], [])),
            *(([0, 1], [1, 1]), ([1], [1, 1]), ([2, 1, 4], [1, 1, 4])),
        ):
            yield Case(op, ints(a), ints(b))
        yield Case(op, ints([2, 1], "int64"), ints([3], "int64"))
        yield Case(op, [2, 3], [2], fails=True)

    for count, dtype in ((5, "int32"), (20, "int64"), (0, "int32")):
        yield Case("InvertPermutation", random.permutation(count).astype(dtype))
    for bad in ([0, 0], [1, 2], [-1, 0], [[0]]):
        yield Case("InvertPermutation", bad, fails=True)

    for source, target in (
        ("NHWC", "NCHW"),
        ("NCHW", "NHWC"),
        ("HWNC", "NCWH"),
        ("NDHWC", "NCDHW"),
    ):
        formats, rank = {"src_format": source, "dst_format": target}, len(source)
        for shape in ((rank,), (rank, 2), (rank - 2,), (rank - 2, 2)):
            yield Case("DataFormatVecPermute", sample(random, shape, "int32", 0, 99), **formats)
        yield Case("DataFormatDimMap", ints(range(-rank, rank)), **formats)
    yield Case("DataFormatDimMap", np.int64(1))
    yield Case("DataFormatDimMap", 1, dst_format="NCHX", fails=True)
    for shape in ((3,), (4, 3), ()):
        yield Case("DataFormatVecPermute", sample(random, shape, "int32"), fails=True)
