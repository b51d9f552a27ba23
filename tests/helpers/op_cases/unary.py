import numpy as np

from tests.helpers.op_cases import Case, sample

FLOATS = ("float32", "float64", "float16", "bfloat16")
ANALYTIC = [
    "Neg",
    "Sign",
    "Square",
    "Sqrt",
    "Rsqrt",
    "Reciprocal",
    "Inv",
    "Exp",
    "Expm1",
    "Log",
    "Log1p",
    "Sin",
    "Cos",
    "Tan",
    "Sinh",
    "Cosh",
    "Asinh",
    "Acosh",
    "Atanh",
]
REAL = [
    "Abs",
    "Floor",
    "Ceil",
    "Rint",
    "Round",
    "Asin",
    "Acos",
    "Atan",
    "Erf",
    "Erfc",
    "IsNan",
    "IsInf",
    "IsFinite",
]
SPECIAL = ["Lgamma", "Digamma", "Erfinv", "Ndtri", "BesselI0e", "BesselI1e", "BesselI0", "BesselI1"]
EDGES = [0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2, 2.5, -3, np.inf, -np.inf, np.nan]


def cases(random):
    for op in ANALYTIC + REAL + SPECIAL:
        for dtype in FLOATS[:2] if op in (*SPECIAL, "Rint") else FLOATS:
            yield Case(op, sample(random, (3, 7), dtype))
        yield Case(op, sample(random, (), low=0.1, high=0.9))
        yield Case(op, sample(random, (0, 2)))
        yield Case(op, np.float32(EDGES))
    for op in [*ANALYTIC, "Real", "Imag", "Conj", "Angle", "ComplexAbs"]:
        yield Case(op, sample(random, (2, 3), "complex64"))
    yield Case("ComplexAbs", sample(random, (3,), "complex128"), Tout="float64")
    for dtype in FLOATS[:2]:
        for op in ("Erfinv", "Ndtri", "Erf"):
            yield Case(op, sample(random, (200,), dtype, -1, 1))
        for op in ("Erf", "Ndtri", "Lgamma", "Digamma"):
            yield Case(op, sample(random, (9,), dtype, 0, 1e-9))
        for op in ("Lgamma", "Digamma", "BesselI0e", "BesselI1e", "Erf", "Erfc"):
            yield Case(op, sample(random, (200,), dtype, -5, 60))
        yield Case("Erfc", sample(random, (9,), dtype, 5, 6))
    for dtype in ("int32", "int64"):
        for op in ("Abs", "Neg", "Sign", "Square", "Round"):
            yield Case(op, sample(random, (5,), dtype, -(2**30), 2**30))
    for dtype in ("int8", "uint16", "int32", "uint64"):
        for op in ("Invert", "PopulationCount"):
            yield Case(op, sample(random, (2, 3), dtype, -100, 100))
    yield Case("PopulationCount", np.int64(-1))
    yield Case("LogicalNot", sample(random, (5,), "bool"))
    for op in ("SqrtGrad", "RsqrtGrad", "ReciprocalGrad", "InvGrad"):
        for dtype in ("float32", "complex64"):
            yield Case(op, sample(random, (2, 3), dtype), sample(random, (2, 3), dtype))
    for dtype in ("float32", "float64", "int32"):
        yield Case("Bucketize", sample(random, (3, 5), dtype), boundaries=[-2.0, 0.0, 0.0, 1.5])
    yield Case("Bucketize", [1.0], boundaries=[1.0, 0.0], fails=True)
