import numpy as np

from tests.helpers.op_cases import Case, OldCase, sample

DRAWS = {
    "RandomUniform": "StatelessRandomUniform",
    "RandomStandardNormal": "StatelessRandomNormal",
    "TruncatedNormal": "StatelessTruncatedNormal",
}


def cases(random):
    def seeds():
        return {"seed": int(random.randint(-(2**40), 2**40)), "seed2": int(random.randint(-9, 9))}

    def seed(dtype="int64"):
        return sample(random, (2,), dtype, -(2**31), 2**31)

    def keyed(algorithm=3):
        # The counter's low half overflows within the first few numbers.
        return np.uint64([2**63 + random.randint(2**40)]), np.uint64([2**64 - 2, 7]), algorithm

    for op, stateless in DRAWS.items():
        for dtype in ("float32", "float64", "float16", "bfloat16"):
            yield Case(op, [7, 31], dtype=dtype, **seeds())
            yield Case(stateless, [7, 31], seed(), dtype=dtype)
            yield Case(f"{stateless}V2", [7, 31], *keyed(), dtype=dtype)
        for shape in ([], [0, 3], [40001]):
            yield Case(op, np.int64(shape), dtype="float32", **seeds())
        yield Case(stateless, [5], seed("int32"))
        yield Case(op, [2, -2], dtype="float32", fails=True)
        yield Case(stateless, [2], [1, 2, 3], fails=True)
    yield Case("StatelessRandomUniformV2", [2], *keyed(2), fails=True)
    for dtype, high in (("int32", 10), ("int32", 2**31 - 1), ("int64", 2**62)):
        bounds = np.array(-high, dtype), np.array(high, dtype)
        yield Case("RandomUniformInt", [3, 5], *bounds, **seeds())
        yield Case("StatelessRandomUniformInt", [3, 5], seed(), *bounds)
        yield Case("StatelessRandomUniformIntV2", [3, 5], *keyed(1), *bounds)
    yield Case("RandomUniformInt", [2], 3, 3, fails=True)
    yield Case("RandomUniformInt", [0], 3, 3)
    for dtype in ("uint32", "int32", "int64", "uint64"):
        yield Case("StatelessRandomUniformFullInt", [7], seed(), dtype=dtype)
        yield Case("StatelessRandomUniformFullIntV2", [7], *keyed(), dtype=dtype)
    for shape, dtype, count in (
        ((3, 5), "float32", 7),
        ((1, 9), "float64", 20),
        ((2, 2), "float16", 0),
    ):
        logits = sample(random, shape, dtype, -1, 1)
        logits[0, 1] = -np.inf
        yield Case("Multinomial", logits, count, **seeds())
        yield Case("StatelessMultinomial", logits, count, seed(), output_dtype="int32")
    yield Case("Multinomial", sample(random, (2, 0)), 1, fails=True)
    for shape in ((20,), (6, 2), (1, 3), (), (0,)):
        yield Case("RandomShuffle", sample(random, shape), **seeds())
        yield Case("StatelessShuffle", sample(random, shape), *keyed(1))
    for dtype in ("int32", "int64"):
        yield Case("StatelessRandomGetKeyCounter", seed(dtype))
        yield Case("StatelessRandomGetKeyCounterAlg", seed(dtype))
    yield Case("StatelessRandomGetAlg")
    for dtype in ("float32", "float64", "float16"):
        alphas = np.array([[0.05, 0.7, 1], [1.01, 2.5, 9]], dtype)
        yield Case("RandomGamma", [3, 20], alphas, **seeds())
    yield Case("RandomGamma", [400], np.float64([0.01, 1.1, 300]), **seeds())
    yield Case("RandomGamma", [4], np.float32([0, -1, np.inf, np.nan]), **seeds())
    rates = np.array([[0, 0.4, 3], [9.9, 10, 250]])
    for given, dtype in (("float32", "int64"), ("float64", "float32"), ("int32", "float16")):
        yield Case("RandomPoissonV2", [3, 20], rates.astype(given), dtype=dtype, **seeds())
    yield Case("RandomPoissonV2", [900], np.float32([12, 1e6]), dtype="int32", **seeds())
    yield Case("RandomPoissonV2", [9], np.float32([-1, 65400, np.inf]), dtype="float16", **seeds())
    yield OldCase("RandomPoisson", [5], rates, **seeds())
    for op in ("RandomGamma", "RandomPoissonV2"):
        for shape, parameters in (([], 2.0), ([0, 2], [2.0]), ([2], np.float32([]))):
            yield Case(op, np.int64(shape), parameters, **seeds())
        yield Case(op, [-1], 2.0, fails=True)
