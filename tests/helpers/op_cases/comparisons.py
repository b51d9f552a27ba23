import numpy as np

from tests.helpers.op_cases import Case, sample, typed

MAY_BE_SCALAR = "it states a rank though unknown dimensions may clash, which gives a scalar"


def cases(random):
    edges = np.float32([0, -0.0, 1, np.inf, np.nan])
    for op in ("Less", "LessEqual", "Greater", "GreaterEqual", "Equal", "NotEqual"):
        for dtype in ("int32", "uint8", "float64", "bfloat16"):
            yield Case(op, sample(random, (3, 1), dtype), sample(random, (4,), dtype))
        yield Case(op, edges[:, None], edges)
        yield Case(op, sample(random, (0, 2)), 1.0)
        yield Case(op, [1, 2], [1, 2, 3], fails=True)
    for op in ("Equal", "NotEqual"):
        yield Case(op, np.array([b"a", b"a\0"], object), np.array(b"a", object))
        yield Case(op, typed([1, 2], "quint8"), typed(2, "quint8"))
        for a, b in (((2,), (3,)), ((2, 3), (3,)), ((2, 1), (1, 4)), ((2,), ())):
            pair = sample(random, a), sample(random, b)
            yield Case(op, *pair, incompatible_shape_error=False, unsound=MAY_BE_SCALAR)
    yield Case("ApproximateEqual", [1.0, 2.0, 3.0], [1.05, 2.2, 3.0], tolerance=0.1)
    for op in ("LogicalAnd", "LogicalOr"):
        yield Case(op, [[True], [False]], [True, False])
    for dtype in ("float32", "int64", "bool"):
        for picks, shape in (
            ((3,), (3, 3)),
            ((), (2, 3)),
            ((2, 3), (2, 3)),
            ((0,), (0, 2)),
            ((), ()),
        ):
            sides = [sample(random, shape, dtype) for _ in range(2)]
            yield Case("Select", sample(random, picks, "bool"), *sides)
        for picks, a, b in (((3,), (3, 3), ()), ((2, 1), (3,), (1, 1, 1)), ((), (), ())):
            sides = sample(random, a, dtype), sample(random, b, dtype)
            yield Case("SelectV2", sample(random, picks, "bool"), *sides)
    yield Case("SelectV2", [True, False], np.array([b"a", b"b"], object), np.array(b"", object))
    yield Case("Select", [True, False], [1, 2], 3, fails=True)
    yield Case("Select", [True] * 3, sample(random, (2, 3)), sample(random, (2, 3)), fails=True)
