import numpy as np

from tests.helpers.op_cases import Case, sample

INTEGRAL = [
    "Add",
    "AddV2",
    "Sub",
    "Mul",
    "Div",
    "TruncateDiv",
    "FloorDiv",
    "FloorMod",
    "Mod",
    "TruncateMod",
    "Maximum",
    "Minimum",
    "SquaredDifference",
]
FRACTIONAL = ["RealDiv", "DivNoNan", "MulNoNan", "Xdivy", "Xlogy", "Xlog1py", "Pow"]
SHAPES = [((2, 1, 3), (4, 1)), ((), ()), ((0, 3), (1, 3)), ((5,), ())]
EDGES = np.float32([0, 1, -1, 2.5, -7, 0.1, np.inf, -np.inf, np.nan])


def cases(random):
    def pair(dtype, low=-4, high=4):
        return sample(random, (4, 5), dtype, low, high), sample(random, (5,), dtype, low, high)

    for op in [*INTEGRAL, *FRACTIONAL, "Atan2", "NextAfter"]:
        for a, b in SHAPES:
            yield Case(op, sample(random, a), sample(random, b))
        yield Case(op, *pair("float64"))
        yield Case(op, EDGES[:, None], EDGES)
    yield Case("Add", sample(random, (2, 3)), sample(random, (2,)), fails=True)
    yield Case("Add", np.array([b"a", b"b\0"], object), np.array(b"c", object))
    yield Case("Add", np.array(b"a", object), np.array(b"\0", object))
    for op in INTEGRAL:
        for dtype in ("int32", "int64"):
            yield Case(op, sample(random, (9, 1), dtype, -20, 20), np.array([-3, 1, 7], dtype))
    for op in ("Div", "TruncateDiv", "FloorDiv", "FloorMod", "Mod", "TruncateMod"):
        yield Case(op, [4, 5], [1, 0], fails=True)
    for op in ("AddV2", "Sub", "Mul", "Div", "FloorDiv", "Maximum"):
        for dtype in ("uint8", "float16", "bfloat16"):
            yield Case(op, *pair(dtype, 1, 200))
    for op in ("AddV2", "Mul", "SquaredDifference", *FRACTIONAL):
        yield Case(op, *pair("complex64"))
    for power in (2, 3, 0.5, -1):
        yield Case("Pow", sample(random, (6,)), np.float32(power))
    yield Case("Pow", [[-3], [0], [7]], [0, 1, 5, 15])
    yield Case("Pow", [2], [-1], fails=True)
    for op in ("BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift"):
        for dtype in ("int8", "int32", "uint64"):
            yield Case(op, *pair(dtype, -20, 70))
    for dtype in ("float32", "float64"):
        for op in ("Igamma", "Igammac", "Zeta"):
            yield Case(op, *pair(dtype, 0, 12))
        yield Case("Polygamma", np.arange(4, dtype=dtype), sample(random, (5, 1), dtype, 0.5, 9))
        a, b = (sample(random, (20,), dtype, 0, 9) for _ in range(2))
        yield Case("Betainc", a, b, np.linspace(0, 1, 20, dtype=dtype))
        poles = np.array([0, -0.0, 0.5, -0.5, 1, -1, 2, -2, 2.5, -2.5, 3], dtype)
        for op in ("Igamma", "Igammac", "Zeta", "Polygamma"):
            yield Case(op, poles[:, None], poles)
        yield Case("Betainc", *np.meshgrid(poles, poles, poles))
    yield Case("Betainc", 2.0, [1.0, 3.0], 0.3)
    yield Case("Complex", [1.0, 2.0], [[np.inf], [3.0]])
    yield Case("Complex", np.float64(1), np.float64(2), Tout="complex128")
    for dtype, count in (("float32", 3), ("int32", 1), ("float16", 9)):
        yield Case("AddN", [sample(random, (2, 3), dtype) for _ in range(count)])
    yield Case("AddN", [sample(random, (2, 3)), sample(random, (3,))], fails=True)
    yield Case("AccumulateNV2", [sample(random, (2, 3))] * 2, shape=[2, 3], judge="tf1")
    for shape in ((2, 3), (2, 3, 3), (2, 3, 4, 3), (1, 3, 2, 2, 3), (0, 3, 3)):
        yield Case("BiasAddV1", sample(random, shape), sample(random, (3,)))
        for layout in ("NHWC", "NCHW")[: len(shape) - 1]:
            yield Case("BiasAdd", sample(random, shape), sample(random, (3,)), data_format=layout)
            yield Case("BiasAddGrad", sample(random, shape), data_format=layout)
    yield Case("BiasAdd", sample(random, (2, 3)), sample(random, (1,)), fails=True)
    yield Case("BiasAdd", sample(random, (3,)), sample(random, (3,)), fails=True)
    for dtype in ("float32", "int32"):
        for low, high in (((), ()), ((2, 3), ()), ((2, 3), (2, 3))):
            bounds = sample(random, low, dtype, -3, 0), sample(random, high, dtype, 0, 3)
            yield Case("ClipByValue", sample(random, (2, 3), dtype), *bounds)
    yield Case("ClipByValue", [0.0, 5.0], 3.0, 1.0)
    yield Case("ClipByValue", sample(random, (2, 3)), sample(random, (3,)), 1.0, fails=True)
