import numpy as np

from tests.helpers.op_cases import Case, OldCase, sample
from tests.helpers.op_cases.convolution import windows


def places(space, sizes, attrs):
    """Counts a window's places by trying each."""
    pads = attrs.get("explicit_paddings", [0] * 10)
    for axis, (length, size) in enumerate(zip(space, sizes, strict=True), 1):
        reach = (size - 1) * attrs.get("dilations", [1] * 5)[axis] * (attrs["padding"] != "SAME")
        yield len(range(0, length + sum(pads[2 * axis :][:2]) - reach, attrs["strides"][axis]))


def cases(random):
    def both(op, space, sizes, attrs, batch=2, outputs=4, dtype="float32", by_example=False):
        x = sample(random, (batch, *space, 3), dtype)
        filters = sample(random, (*sizes, 3, outputs), dtype)
        depth = 3 * outputs if "Depthwise" in op else outputs
        gradient = sample(random, (batch, *places(space, sizes, attrs), depth), dtype)
        kind = OldCase if by_example else Case
        like = [array if by_example else np.int32(array.shape) for array in (x, filters)]
        yield kind(op.format("Input"), like[0], filters, gradient, **attrs)
        yield kind(op.format("Filter"), x, like[1], gradient, **attrs)

    for window in windows(random, 12, dilated=False):
        yield from both("Conv2DBackprop{}", *window)
    for at, (space, sizes, attrs) in enumerate(windows(random, 9, dilated=False)):
        attrs["strides"][2] = attrs["strides"][1]
        yield from both("DepthwiseConv2dNativeBackprop{}", space, sizes, attrs, outputs=1 + at % 2)
    for window in windows(random, 4, 3, explicit=False, dilated=False):
        yield from both("Conv3DBackprop{}V2", *window)
        yield from both("Conv3DBackprop{}", *window, by_example=True)
    attrs = {"strides": [1, 2, 2, 1], "padding": "SAME"}
    for dtype in ("float64", "float16"):
        yield from both("Conv2DBackprop{}", (4, 5), (2, 2), attrs, dtype=dtype)
    yield from both("Conv2DBackprop{}", (4, 5), (3, 3), attrs, batch=0)
    filters, gradient = sample(random, (3, 3, 2, 4)), sample(random, (1, 3, 3, 4))
    yield Case("Conv2DBackpropInput", np.int32([5, 6]), filters, gradient, **attrs)
    for sizes in ([1, 7, 6, 2], [2, 5, 6, 2], [1, 5, 6, 3], [1, 5, 6], [1, -5, 6, 2]):
        yield Case("Conv2DBackpropInput", np.int32(sizes), filters, gradient, fails=True, **attrs)
