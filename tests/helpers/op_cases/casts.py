import itertools

import numpy as np

from tests.helpers.op_cases import Case, sample, typed

DTYPES = [
    "float32",
    "int32",
    "bool",
    "uint8",
    "int64",
    "uint64",
    "float16",
    "bfloat16",
    "float64",
    "complex64",
]


def cases(random):
    for source, target in itertools.permutations(DTYPES, 2):
        low = 0 if target == "uint64" else -100
        yield Case("Cast", sample(random, (6,), source, low, 100), DstT=target, error=0)
    yield Case("Cast", np.float32([0, 0.1, np.nan]), DstT="bool")
    yield Case("Cast", np.complex64([0, 1j, 1]), DstT="bool")
    yield Case("Cast", np.int64([2**40 + 5, -300]), DstT="int8")
    yield Case("Cast", sample(random, (0, 2)), DstT="int32")
    for source, target in (
        *(("float32", "bfloat16"), ("float32", "float16"), ("float64", "float32")),
        *(("complex128", "complex64"), ("float16", "float32"), ("float64", "float16")),
    ):
        for shape in ((20,), ()):
            yield Case("Cast", sample(random, shape, source), DstT=target, Truncate=True, error=0)
    yield Case("Cast", typed([0, 200], "quint8"), DstT="float32")
    yield Case("Cast", [-5.5, 100.0], DstT="qint8")
    yield Case("Cast", typed([-7, 9], "qint32"), DstT="int32")
    yield Case("Cast", np.array([b"1"], object), DstT="int32", fails=True)
    for shape, source, target in (
        *(((2, 3), "float32", "int32"), ((2,), "float32", "uint8"), ((3, 4), "uint8", "int32")),
        *(((), "int64", "int16"), ((2,), "int32", "int64"), ((0, 2), "float32", "complex64")),
        *(((3,), "uint8", "quint8"), ((3,), "bfloat16", "uint16")),
    ):
        yield Case("Bitcast", sample(random, shape, source), type=target)
    yield Case("Bitcast", sample(random, (3,), "uint8"), type="int32", fails=True)
