import itertools
from functools import partial

import numpy as np

from tests.helpers.op_cases import Case, sample, typed
from tfnb.core.dtypes import DType

MODES = ("MIN_COMBINED", "MIN_FIRST", "SCALED")
DTYPES = ("quint8", "qint8", "quint16", "qint16", "qint32")

# Floats must match to the last bit too, since the next op rounds them.
exact = partial(Case, judge="tf1", error=0)
newer = partial(Case, error=0)


def codes(random, shape, dtype="quint8"):
    limits = np.iinfo(DType(dtype).numpy)
    return sample(random, shape, dtype, limits.min, limits.max + 1)


def ends(random, shape=()):
    """A range that includes zero."""
    return sample(random, shape, low=-5, high=-0.1), sample(random, shape, low=0.1, high=5)


def ranges(random):
    """Ranges around zero, from zero, and to either side of it."""
    stated = [(0, 6), (0.7, 3.1), (-3.3, -0.9)]
    return [ends(random), *(tuple(np.float32(pair)) for pair in stated)]


def _quantize(random):
    ties = np.arange(-260, 520, dtype=np.float32) / 2
    for mode, dtype in itertools.product(MODES, DTYPES):
        attrs = {"T": dtype, "mode": mode}
        for low, high in [*ranges(random), (0.0, 0.0), (2.7, 2.7), (-1.9, -1.9), (0.0, 1e-4)]:
            yield exact("QuantizeV2", sample(random, (3, 70)), low, high, **attrs)
            yield exact("Dequantize", codes(random, (3, 70), dtype), low, high, mode=mode)
        yield exact("QuantizeV2", ties, -128.0, 127.0, **attrs)
    for mode in MODES:
        for shape in ((), (0, 3)):
            yield exact("QuantizeV2", sample(random, shape), *ends(random), T="quint8", mode=mode)
            yield exact("Dequantize", codes(random, shape), *ends(random), mode=mode)
        even = {"T": "qint8", "mode": mode, "round_mode": "HALF_TO_EVEN"}
        yield exact("QuantizeV2", ties, -128.0, 127.0, fails=mode != "SCALED", **even)
        yield exact("QuantizeV2", ties, 1.0, -1.0, T="quint8", mode=mode, fails=True)
        yield newer("QuantizeV2", ties, 0.0, 0.1, T="quint8", mode=mode, ensure_minimum_range=0.3)
    yield newer("QuantizeV2", ties, *ends(random, (2,)), T="quint8", fails=True)
    yield newer("Dequantize", codes(random, (2,)), *ends(random, (2,)), fails=True)


def _newer_attributes(random):
    shape = (3, 4, 5)
    for mode, dtype, axis in itertools.product(MODES, DTYPES[:4], (-1, 0, 2)):
        attrs = {"mode": mode, "axis": axis, "narrow_range": dtype[1] == "i" or axis == 0}
        attrs["fails"] = mode == "MIN_FIRST" and axis >= 0
        bounds = ends(random, (shape[axis],) if axis >= 0 else ())
        yield newer("QuantizeV2", sample(random, shape), *bounds, T=dtype, **attrs)
        yield newer("Dequantize", codes(random, shape, dtype), *bounds, **attrs)
    for axis, count in ((1, 3), (3, 5), (-2, 4)):
        bounds = ends(random, (count,))
        yield newer("QuantizeV2", sample(random, shape), *bounds, T="qint8", axis=axis, fails=True)
        yield newer("Dequantize", codes(random, shape), *bounds, axis=axis, fails=True)
    for mode in MODES:
        attrs = {"mode": mode, "dtype": "bfloat16", "fails": mode != "MIN_COMBINED"}
        yield newer("Dequantize", codes(random, shape), *ends(random), **attrs)


def _requantize(random):
    for bits, shape in ((31, (4, 50)), (20, (70000,)), (12, (300,)), (9, ()), (9, (0, 2))):
        x = sample(random, shape, "qint32", -(2**bits), 2**bits)
        most = np.float32(random.uniform(1, 5) * 2 ** (31 - bits))
        for low, high in ((-most, most), (-most / np.float32(2), most), (most, most)):
            yield exact("RequantizationRange", x, low, high)
            yield exact("QuantizeDownAndShrinkRange", x, low, high, out_type="quint8")
            for dtype, new in itertools.product(("quint8", "qint8"), (ends(random), (0.0, 0.0))):
                yield exact("Requantize", x, low, high, *new, out_type=dtype)
    for x in (typed([5, 900], "qint32"), typed([-900, -5], "qint32"), typed([0, 0], "qint32")):
        yield exact("RequantizationRange", x, -1e6, 1e6)
        yield exact("QuantizeDownAndShrinkRange", x, -1e6, 1e6, out_type="quint8")
    # Only among this many codes do the last bits of the fixed-point arithmetic show.
    many = codes(random, (400000,), "qint32")
    for _ in range(3):
        yield exact("Requantize", many, -3.0, 3.0, *ends(random), out_type="quint8")
    for new in ((0.5, 1.0), (-1.0, -2.0)):
        yield exact("Requantize", x, -1.0, 1.0, *new, out_type="quint8", fails=True)
    yield exact("RequantizationRange", x, *ends(random, (2,)), fails=True)


def cases(random):
    yield from _quantize(random)
    yield from _newer_attributes(random)
    yield from _requantize(random)
