import numpy as np

from tests.helpers.op_cases import Case, sample
from tests.helpers.op_cases.shapes import WORDS, ints


def cases(random):
    x = sample(random, (2, 3, 4))
    for op in ("Transpose", "ConjugateTranspose"):
        for shape, dtype in (
            *(((2, 3, 4), "float32"), ((2, 1, 3, 2, 2), "int64"), ((3, 2), "complex64")),
            *(((), "float32"), ((4,), "bool"), ((0, 3), "float16"), ((3, 3), "uint8")),
        ):
            yield Case(op, sample(random, shape, dtype), ints(random.permutation(len(shape))))
    yield Case("Transpose", WORDS, ints([1, 0], "int64"))
    yield Case("Transpose", x, [-1, 0, 1])
    for order in ([0, 1], [0, 1, 1], [0, 1, 3], [[0, 1, 2]]):
        yield Case("Transpose", x, order, fails=True)

    for axes in ([0], [-1, 1], [], [0, 1, 2]):
        yield Case("ReverseV2", x, ints(axes))
        yield Case("Reverse", x, np.isin([0, 1, 2], axes))
    yield Case("ReverseV2", WORDS, ints([1], "int64"))
    yield Case("ReverseV2", x[:0], [0])
    yield Case("ReverseV2", np.float32(1), ints([]))
    for axes in ([3], [0, -3], 0):
        yield Case("ReverseV2", x, axes, fails=True)
    yield Case("Reverse", x, [True], fails=True)

    for batch, steps, dtype in ((0, 1, "int64"), (1, 0, "int32"), (2, 1, "int64"), (0, 2, "int32")):
        lengths = sample(random, (x.shape[batch],), dtype, 0, x.shape[steps] + 1)
        yield Case("ReverseSequence", x, lengths, seq_dim=steps, batch_dim=batch)
    yield Case("ReverseSequence", x[:0], ints([]), seq_dim=1)
    for lengths, steps in (([1, 4], 1), ([1, -1], 1), ([1], 1), ([1, 1], 0), ([1, 1], 3)):
        yield Case("ReverseSequence", x, lengths, seq_dim=steps, fails=True)

    for shift, axis in ((1, 0), (-5, -1), ([1, 2], [1, 2]), ([1, 1, 7], [2, -1, 0])):
        yield Case("Roll", x, shift, axis)
    yield Case("Roll", WORDS, np.int64(2**30), np.int64(0))
    yield Case("Roll", x[:0], 1, 0)
    for shift, axis in ((1, 3), ([1, 2], [0]), ([[1]], [[0]])):
        yield Case("Roll", x, shift, axis, fails=True)
