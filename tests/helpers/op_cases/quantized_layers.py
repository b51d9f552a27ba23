import itertools

import numpy as np

from tests.helpers.op_cases import Case, sample
from tests.helpers.op_cases.quantize import codes, ends, exact, newer, ranges

DTYPES = ("quint8", "qint32")


def _activations(random):
    for op, dtype in itertools.product(("QuantizedRelu", "QuantizedRelu6"), DTYPES):
        for bounds in [*ranges(random), (-9.0, 9.0), (-2.0, 30.0), (7.0, 8.0), (1.0, 1.0)]:
            yield exact(op, codes(random, (3, 40), dtype), *bounds, out_type=dtype)
        for shape in ((), (0, 2)):
            yield exact(op, codes(random, shape, dtype), *ends(random), out_type=dtype)
    yield exact("QuantizedRelu", codes(random, (2,), "qint32"), *ends(random), fails=True)


def _pools(random):
    windows = [((3, 3), (1, 1)), ((2, 2), (2, 2)), ((3, 2), (2, 3)), ((1, 1), (3, 3))]
    for op in ("QuantizedMaxPool", "QuantizedAvgPool"):
        for (size, step), padding in itertools.product(windows, ("SAME", "VALID")):
            attrs = {"ksize": [1, *size, 1], "strides": [1, *step, 1], "padding": padding}
            yield exact(op, codes(random, (2, 7, 8, 3)), *ends(random), **attrs)
        yield exact(op, codes(random, (0, 7, 8, 3)), *ends(random), **attrs)
        yield exact(op, codes(random, (7, 8, 3)), *ends(random), fails=True, **attrs)
        attrs = {"ksize": [1, 3, 3, 1], "strides": [1, 2, 2, 1], "padding": "SAME"}
        yield newer(op, codes(random, (1, 5, 5, 4), "qint8"), *ends(random), **attrs)
        attrs = {"ksize": [1, 1, 1, 2], "strides": [1, 1, 1, 2], "padding": "VALID"}
        yield exact(op, codes(random, (1, 2, 2, 4)), *ends(random), fails="Avg" in op, **attrs)


def _moves(random):
    for dtype in DTYPES:
        for shape, wanted in (((2, 6), [3, -1]), ((1,), []), ((0, 3), [3, 0]), ((4,), [1, 4, 1])):
            x = codes(random, shape, dtype)
            yield exact("QuantizedReshape", x, np.array(wanted, np.int32), *ends(random))
        for axis, shapes in ((0, [(2, 90), (3, 90)]), (2, [(2, 3, 1), (2, 3, 60), (2, 3, 2)])):
            for first in [*ranges(random), (-6.0, 6.0)]:
                lows, highs = zip(first, *(ends(random) for _ in shapes[1:]), strict=True)
                parts = [codes(random, shape, dtype) for shape in shapes]
                yield exact("QuantizedConcat", np.int32(axis), parts, list(lows), list(highs))
    yield exact("QuantizedReshape", x, np.int32([3]), *ends(random), fails=True)
    parts = [codes(random, (2, 3)), codes(random, (2, 0))]
    for axis in (1, 0, -1, 2):
        bounds = [1.0, 2.0], [3.0, 4.0]
        yield exact("QuantizedConcat", np.int32(axis), parts, *bounds, fails=axis != 1)


def _resizes(random):
    op, sizes = "QuantizedResizeBilinear", ((3, 4), (11, 17), (5, 6), (1, 1))
    for flags, size in itertools.product(({}, "align_corners", "half_pixel_centers"), sizes):
        attrs, shape = {flags: True} if flags else {}, (2, 5, 6, random.randint(1, 5))
        for x in (codes(random, shape), codes(random, shape, "qint32"), sample(random, shape)):
            yield exact(op, x, np.int32(size), *ends(random), **attrs)
    yield exact(op, x, np.int32([0, 3]), *ends(random), fails=True)


def _norms(random):
    op, given = "QuantizedInstanceNorm", {"output_range_given": True, "given_y_min": -1.0}
    options = [{}, given | {"given_y_max": 1.5}, {"variance_epsilon": 0.5, "min_separation": 9.0}]
    for shape, attrs in itertools.product(((2, 5, 6, 3), (1, 9, 9, 16), (1, 1, 1, 2)), options):
        # TensorFlow's reciprocal square root is an approximation that depends on the processor.
        yield Case(op, codes(random, shape), *ends(random), judge="tf1", steps=1, **attrs)
    x = codes(random, (1, 2, 2, 3))
    yield exact(op, x, 1.0, 1.0, fails=True)
    yield exact(op, x, *ends(random), given_y_max=-2.0, fails=True, **given)
    yield newer(op, codes(random, (1, 0, 2, 3)), *ends(random))
    yield newer(op, codes(random, (2, 3)), *ends(random), fails=True)
    for is_scaled, most, depth in itertools.product((False, True), (3.0, 2000.0), (7, 6)):
        inputs = [codes(random, (2, 5, 5, 7)), -most, most]
        for bounds in (ends(random), (0.0, 2.0), ends(random), ends(random)):
            inputs += [codes(random, (depth,)), *bounds]
        attrs = {"variance_epsilon": 1e-3, "scale_after_normalization": is_scaled}
        op = "QuantizedBatchNormWithGlobalNormalization"
        yield exact(op, *inputs, out_type="qint32", fails=depth != 7, **attrs)


def cases(random):
    for part in (_activations, _pools, _moves, _resizes, _norms):
        yield from part(random)
