import numpy as np

from tests.helpers.op_cases import Case, sample

FLOATS = ("float32", "float64", "float16", "bfloat16")


def windows(random, count, rank=2, explicit=True, dilated=True):
    """Yields an input's spatial sizes, a window's sizes that fit in them, and attributes."""
    for at in range(count):
        sizes, strides, dilations = random.randint(1, 4, (3, rank))
        if rank == 3:
            # With longer strides Eigen's SAME padding turns negative, unlike that of oneDNN.
            strides = np.minimum(strides, sizes + 1)
        dilations = dilations if dilated and at % 2 else dilations * 0 + 1
        space = (sizes - 1) * dilations + random.randint(1, 6, rank)
        attrs = {"strides": [1, *strides.tolist(), 1], "padding": ("SAME", "VALID")[at % 3 % 2]}
        if dilated:
            attrs["dilations"] = [1, *dilations.tolist(), 1]
        if explicit and at % 3 == 2:
            pads = random.randint(0, sizes.repeat(2)).tolist()
            attrs |= {"padding": "EXPLICIT", "explicit_paddings": [0, 0, *pads, 0, 0]}
        yield space.tolist(), sizes.tolist(), attrs


def cases(random):
    def case(op, x, filters, dtype="float32", **attrs):
        attrs = {"strides": [1] * len(filters), "padding": "SAME"} | attrs
        return Case(op, sample(random, x, dtype), sample(random, filters, dtype), **attrs)

    for space, sizes, attrs in windows(random, 18):
        yield case("Conv2D", (2, *space, 3), (*sizes, 3, 4), **attrs)
    for depth, outputs in ((2, 6), (3, 4), (1, 6), (1, 12), (1, 60)):
        for space, sizes, attrs in windows(random, 3):
            yield case("Conv2D", (2, *space, 6), (*sizes, depth, outputs), **attrs)
    for space, sizes, attrs in windows(random, 6, 3, explicit=False, dilated=False):
        yield case("Conv3D", (2, *space, 3), (*sizes, 3, 2), **attrs)
    for at, (space, sizes, attrs) in enumerate(windows(random, 18, dilated=False)):
        attrs["strides"][2] = attrs["strides"][1]
        x, filters = (2, *space, 1 + at % 5), (*sizes, 1 + at % 5, (1, 1, 2, 9)[at % 4])
        yield case("DepthwiseConv2dNative", x, filters, **attrs)
    for batch in ((2,), (2, 3), ()):
        for rank in (2, 3):
            for space, sizes, attrs in windows(random, 3, rank, rank == 2, rank == 2):
                x = (*batch, *space, 2)
                yield case("Conv", x, (*sizes, 2, 3), batch_dims=len(batch), **attrs)
    for op in ("Conv2D", "DepthwiseConv2dNative"):
        for dtype in FLOATS[1:]:
            yield case(op, (1, 4, 5, 2), (2, 2, 2, 3), dtype)
        yield case(op, (0, 4, 5, 2), (3, 3, 2, 3))
        yield case(op, (1, 0, 5, 2), (3, 3, 2, 3))
        yield case(op, (1, 2, 1, 2), (5, 4, 2, 1))
        yield case(op, (1, 40, 50, 64), (5, 5, 64, 1))
        yield case(op, (1, 4, 5, 3), (3, 3, 2, 3), fails=True)
        yield case(op, (4, 5, 2), (3, 3, 2, 3), fails=True)
        yield case(op, (1, 2, 5, 2), (3, 3, 2, 3), padding="VALID", fails=True)
        for strides in ([2, 1, 1, 1], [1, 1, 1], [1, 0, 0, 1]):
            yield case(op, (2, 4, 5, 2), (3, 3, 2, 3), strides=strides, fails=True)
    yield case("Conv2D", (1, 4, 5, 2), (2, 2, 2, 3), "int32")
    yield case("Conv2D", (1, 4, 5, 2), (2, 2, 2, 0))
    yield case("Conv2D", (1, 4, 5, 4), (2, 2, 2, 3), fails=True)
    yield case("Conv2D", (1, 4, 5, 0), (2, 2, 0, 3), fails=True)
    yield case("Conv2D", (2, 1, 4, 5, 2), (2, 2, 2, 3), fails=True)
    yield case("Conv2D", (1, 4, 5, 2), (2, 2, 2, 3), padding="EXPLICIT", fails=True)
    yield case("Conv", (1, 4, 5, 4), (2, 2, 2, 4), fails=True)
