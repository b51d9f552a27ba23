import itertools

import numpy as np

from tests.helpers.op_cases import sample, typed
from tests.helpers.op_cases.quantize import codes, ends, exact, ranges


def _convolutions(random):
    def case(x, filters, stride=1, padding="SAME", bounds=None, **attrs):
        x, filters = (codes(random, a) if type(a) is tuple else a for a in (x, filters))
        bounds = bounds or (*ends(random), *ends(random))
        attrs = {"strides": [1, stride, stride, 1], "padding": padding} | attrs
        return exact("QuantizedConv2D", x, filters, *bounds, **attrs)

    for padding in ("SAME", "VALID"):
        for stride, size in itertools.product((1, 2, 3, 4, 6), ((3, 3), (1, 1), (2, 5))):
            yield case((2, 12, 10, 3), (*size, 3, 4), stride, padding)
        for one, other in itertools.product(ranges(random), repeat=2):
            yield case((1, 5, 6, 2), (3, 3, 2, 3), 1, padding, (*one, *other))
    yield case((1, 4, 4, 200), (3, 3, 200, 5))
    # These sums are beyond what float32 holds exactly.
    bright = (sample(random, s, "quint8", 200, 256) for s in ((1, 4, 4, 200), (3, 3, 200, 5)))
    yield case(*bright, bounds=(0.0, 1.0, 0.0, 1.0))
    yield case((1, 4, 4, 2), (3, 3, 2, 1), bounds=(0.0, 0.0, -1.0, 1.0))
    yield case((1, 4, 4, 3), (3, 3, 2, 1), fails=True)
    yield case((1, 2, 2, 3), (3, 3, 3, 1), 1, "VALID", judge="tf2", fails=True)
    yield case((1, 4, 4, 2), (2, 2, 2, 1), strides=[1, 1, 2, 1], fails=True)
    yield case((1, 4, 4, 2), (2, 2, 2, 1), dilations=[1, 2, 2, 1], fails=True)
    yield case((1, 4, 4, 2), (2, 2, 2, 1), out_type="quint8", fails=True)


def _matrix_products(random):
    op = "QuantizedMatMul"
    for flip_a, flip_b, inner in itertools.product((False, True), (False, True), (7, 900)):
        a = codes(random, (inner, 3) if flip_a else (3, inner))
        b = codes(random, (5, inner) if flip_b else (inner, 5))
        yield exact(op, a, b, *ends(random), *ends(random), transpose_a=flip_a, transpose_b=flip_b)
    for one, other in itertools.product(ranges(random), repeat=2):
        yield exact(op, codes(random, (2, 9)), codes(random, (9, 4)), *one, *other)
    for inner in (1001, 40000):  # The second overflows 32 bits.
        a, b = (sample(random, s, "quint8", 250, 256) for s in ((2, inner), (inner, 2)))
        yield exact(op, a, b, 0.0, 1.0, 0.0, 1.0)
    yield exact(op, codes(random, (0, 3)), codes(random, (3, 2)), *ends(random), *ends(random))
    yield exact(op, a, a, *ends(random), *ends(random), fails=True)
    yield exact(op, a, b, 1.0, 1.0, *ends(random), fails=True)


def _element_wise(random):
    shapes = [((4, 90), (4, 90)), ((4, 90), (90,)), ((5,), (2, 3, 5)), ((), (300,))]
    shapes += [((3, 7), (1,)), ((), ()), ((2, 1, 3), (1, 1, 3)), ((0, 3), (0, 3))]
    for op in ("QuantizedAdd", "QuantizedMul"):
        for (x, y), bounds in itertools.product(shapes, ranges(random)):
            yield exact(op, codes(random, x), codes(random, y), *bounds, *ends(random))
        x = codes(random, (3,))
        yield exact(op, x, codes(random, (2,)), *ends(random), *ends(random), fails=True)
        yield exact(op, x, x, *ends(random), 1.0, 1.0, fails=True)
    op, wide = "QuantizedBiasAdd", {"out_type": "qint32"}
    for dtype, shape in itertools.product(("quint8", "qint8"), ((3, 5), (2, 6, 6, 7), (0, 2))):
        for bounds in [*ranges(random), (0.0, 0.0)]:
            x, bias = codes(random, shape, dtype), codes(random, shape[-1:], dtype)
            yield exact(op, x, bias, *ends(random), *bounds, **wide)
    x = typed(np.zeros((2, 3), int), "quint8")
    yield exact(op, x, codes(random, (3,)), 0.0, 0.0, 0.0, 0.0, **wide)
    for other, bias in ((x, (2,)), (x, (1, 3)), (codes(random, (3,)), (3,))):
        yield exact(op, other, codes(random, bias), -1.0, 1.0, -1.0, 1.0, fails=True, **wide)


def cases(random):
    yield from _convolutions(random)
    yield from _matrix_products(random)
    yield from _element_wise(random)
