"""What TensorFlow cannot judge of the eight-bit ops."""

import numpy as np
import pytest

import tfnb
from tests.helpers.op_cases import Case, typed
from tests.helpers.op_cases.quantize import codes
from tfnb.ops.bound import bind
from tfnb.ops.support import quantization
from tfnb.ops.tensor_info import TensorInfo

ALL_CODES = typed(np.arange(256), "quint8")
RANGES = (-1.0, 1.5, -2.0, 3.0)


def run(op, *inputs, **attrs):
    graph = Case(op, *inputs, **attrs).graph()
    return list(tfnb.run(graph, outputs=["op:0", "op:1", "op:2"]).values())


@pytest.mark.parametrize("ends", [(-9.0, 9.0), (0.0, 6.0), (-1.0, 2.0), (7.0, 8.0)])
def test_relu_x_at_six_is_relu6(ends):
    ours = run("QuantizedReluX", ALL_CODES, 6.0, *ends)
    np.testing.assert_equal(ours, run("QuantizedRelu6", ALL_CODES, *ends))


def test_relu_x_stops_at_its_maximum():
    clipped, *ends = run("QuantizedReluX", ALL_CODES, 2.5, -10.0, 15.5)
    assert (clipped.min(), clipped.max(), ends) == (100, 125, [-10, 15.5])


@pytest.mark.parametrize(
    ("op", "function"), [("QuantizedAdd", np.add), ("QuantizedMul", np.multiply)]
)
def test_any_shapes_broadcast(op, function):
    """TensorFlow only repeats a vector along the last axes."""
    random = np.random.RandomState(0)
    x, y = codes(random, (4, 1, 3)), codes(random, (5, 1))
    result, _, high = run(op, x, y, *RANGES)
    values = (
        quantization.dequantize(x.numpy(), *RANGES[:2]),
        quantization.dequantize(y.numpy(), *RANGES[2:]),
    )
    np.testing.assert_allclose(result * (float(high) / 2**31), function(*values), atol=0.01)


def test_resizing_refuses_both_alignments():
    """TensorFlow accepts them, and reads beyond the image."""
    x, flags = typed([[[[1]]]], "quint8"), {"align_corners": True, "half_pixel_centers": True}
    with pytest.raises(tfnb.TfnbError, match="both"):
        run("QuantizedResizeBilinear", x, np.int32([2, 2]), 0.0, 1.0, **flags)


def test_an_empty_part_keeps_its_own_range():
    """TensorFlow skips the part but not its range, which then goes to the next part."""
    parts = [typed(np.zeros(0, int), "quint8"), ALL_CODES]
    joined, *_ = run("QuantizedConcat", np.int32(0), parts, [0.0, 0.0], [1.0, 2.0])
    np.testing.assert_array_equal(joined, ALL_CODES.numpy())


@pytest.mark.parametrize(
    ("op", "shapes", "attrs", "count"),
    [
        ("QuantizedMatMul", [(7, 2), (7, 3)], {"transpose_a": True}, 2 * 3 * 7),
        (
            "QuantizedConv2D",
            [(1, 8, 8, 3), (3, 3, 3, 5)],
            {"strides": [1, 2, 2, 1], "padding": "SAME"},
            4 * 4 * 5 * 27,
        ),
    ],
)
def test_multiply_adds(op, shapes, attrs, count):
    random = np.random.RandomState(0)
    graph = Case(op, *(codes(random, shape) for shape in shapes), *RANGES, **attrs).graph()
    bound = bind(graph, graph["op"])
    for first, expected in ((shapes[0], count), (None, None)):
        inputs = [TensorInfo(first), TensorInfo(shapes[1]), *[TensorInfo(())] * 4]
        assert bound.cost(inputs, bound.shapes(inputs)) == expected
