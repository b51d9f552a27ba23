import itertools

import numpy as np

from tests.helpers.op_cases import Case, OldCase, sample
from tests.helpers.op_cases.quantize import ends, exact, newer, ranges

TIES = np.arange(-270, 270, dtype=np.float32) / 2


def _fake_quant(random):
    op = "FakeQuantWithMinMax"
    for bits, is_narrow in ((8, False), (8, True), (2, True), (5, False), (16, False)):
        attrs = {"num_bits": bits, "narrow_range": is_narrow}
        for low, high in [*ranges(random), (0.0, 0.0)]:
            x, gradient = sample(random, (3, 40)), sample(random, (3, 40))
            stated = {"min": float(low), "max": float(high), "fails": low == high}
            yield exact(f"{op}Args", x, **stated, **attrs)
            yield exact(f"{op}ArgsGradient", gradient, x, **stated, **attrs)
            yield exact(f"{op}Vars", x, low, high, **attrs)
            yield Case(f"{op}VarsGradient", gradient, x, low, high, judge="tf1", **attrs)
        for shape in ((5,), (20, 5), (2, 3, 5), (2, 3, 4, 5), (0, 5)):
            x, gradient, (low, high) = (
                sample(random, shape),
                sample(random, shape),
                ends(random, (5,)),
            )
            low[1] = high[1] = 0
            yield exact(f"{op}VarsPerChannel", x, low, high, **attrs)
            yield Case(f"{op}VarsPerChannelGradient", gradient, x, low, high, judge="tf1", **attrs)
    for step in np.float32([1, 0.1, 0.037]):
        x, low, high = TIES * step, np.float32(-100.5) * step, np.float32(154.5) * step
        yield exact(f"{op}Args", x, min=float(low), max=float(high))
        yield exact(f"{op}Vars", x, low, high)
        yield exact(f"{op}VarsPerChannel", x[:, None], np.array([low]), np.array([high]))
    for shape in ((), (0, 2)):
        yield exact(f"{op}Args", sample(random, shape))
        yield exact(f"{op}Vars", sample(random, shape), *ends(random))
    for bits in (1, 17):
        yield exact(f"{op}Args", TIES, num_bits=bits, fails=True)
        yield exact(f"{op}Vars", TIES, -1.0, 1.0, num_bits=bits, fails=True)
    yield newer(f"{op}Vars", TIES, *ends(random, (2,)), fails=True)
    yield newer(f"{op}VarsPerChannel", TIES, *ends(random, (2,)), fails=True)
    yield newer(f"{op}ArgsGradient", TIES, TIES[1:], fails=True)


def _round_trips(random):
    op, flags = "QuantizeAndDequantize", (False, True)
    for is_signed, is_given, dtype in itertools.product(flags, flags, ("float32", "float64")):
        attrs = {"signed_input": is_signed, "range_given": is_given}
        for bits, pair in zip((8, 3, 16, 8), ranges(random), strict=True):
            x, (low, high) = sample(random, (3, 4, 5), dtype), np.array(pair, dtype)
            stated = {"input_min": float(low), "input_max": float(high)}
            yield OldCase(op, x, error=0, num_bits=bits, **stated, **attrs)
            yield exact(f"{op}V2", x, low, high, num_bits=bits, narrow_range=bits == 3, **attrs)
            yield exact(f"{op}V3", x, low, high, np.int32(bits), narrow_range=bits == 3, **attrs)
        for axis in (-1, 0, 2):
            bounds = [e.astype(dtype) for e in ends(random, (x.shape[axis],) if axis >= 0 else ())]
            if axis < 0 or not is_given:  # In TensorFlow, only V3 takes the ranges for an axis.
                yield newer(f"{op}V4", x, *bounds, axis=axis, **attrs)
            yield newer(f"{op}V3", x, *bounds, np.int32(4), axis=axis, **attrs)
            yield newer(f"{op}V4Grad", sample(random, x.shape, dtype), x, *bounds, axis=axis)
    for mode in ("HALF_UP", "HALF_TO_EVEN"):
        yield exact(f"{op}V2", TIES, -128.0, 127.0, range_given=True, round_mode=mode)
    for x in (np.zeros(3, np.float32), np.abs(TIES) + 1, -np.abs(TIES) - 1, TIES[:0], TIES[7]):
        for is_signed in flags:
            yield exact(f"{op}V2", x, 0.0, 0.0, signed_input=is_signed)
    yield exact(f"{op}V2", TIES, 1.0, -1.0, range_given=True, fails=True)
    yield OldCase(op, TIES, range_given=True, input_min=1.0, input_max=0.0, fails=True)
    for bits in (0, 62):
        yield exact(f"{op}V3", TIES, -1.0, 1.0, np.int32(bits), fails=True)
    yield newer(f"{op}V4", TIES, *ends(random, (2,)), axis=0, range_given=True, fails=True)
    yield newer(f"{op}V4", TIES, *ends(random, (2,)), axis=1, fails=True)


def cases(random):
    yield from _fake_quant(random)
    yield from _round_trips(random)
