import numpy as np

from tests.helpers.op_cases import Case, sample
from tests.helpers.op_cases.convolution import windows
from tests.helpers.op_cases.transposed_convolution import places
from tfnb.ops.families.pooling import max_pool, max_pool_with_argmax
from tfnb.ops.support.windows import Window


def cases(random):
    for rank, suffix in ((2, ""), (3, "3D")):
        for space, sizes, attrs in windows(random, 24 // rank, rank, False, False):
            x, attrs["ksize"] = sample(random, (2, *space, 3)), [1, *sizes, 1]
            gradient = sample(random, (2, *places(space, sizes, attrs), 3))
            maxima = max_pool(x, sizes, Window.of_node(suffix, attrs))
            yield Case(f"MaxPool{suffix}", x, **attrs)
            yield Case(f"AvgPool{suffix}", x, **attrs)
            yield Case(f"MaxPool{suffix}Grad", x, maxima, gradient, **attrs)
            yield Case(f"AvgPool{suffix}Grad", np.int32(x.shape), gradient, **attrs)
    for at, (space, sizes, attrs) in enumerate(windows(random, 12, dilated=False)):
        x, ksize = sample(random, (2, *space, 3)).round(), [1, *sizes, 1]
        if attrs["padding"] == "EXPLICIT":
            yield Case("MaxPool", x, ksize=ksize, **attrs)
            continue
        yield Case("MaxPoolWithArgmax", x, ksize=ksize, include_batch_in_index=at % 2 == 0, **attrs)
        yield Case("MaxPoolV2", x, np.int32(ksize), np.int32(attrs.pop("strides")), **attrs)

    def case(op, shape=(1, 5, 4, 6), dtype="float32", **attrs):
        attrs = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 1, 1], "padding": "SAME"} | attrs
        return Case(op, sample(random, shape, dtype), **attrs)

    for dtype in ("int8", "uint8", "int32", "int64"):
        yield case("MaxPool", dtype=dtype)
    for op in ("MaxPool", "AvgPool"):
        for dtype in ("float16", "bfloat16", "float64"):
            yield case(op, dtype=dtype)
        yield case(op, (0, 5, 4, 3))
        yield case(op, ksize=[1, 5, 4, 1], padding="VALID")
        yield case(op, ksize=[1, 1000, 7, 1])
        yield case(op, ksize=[1, 1, 1, 1], strides=[1] * 4)
        yield case(op, (5, 4, 3), fails=True)
        for ksize in ([1, 6, 1, 1], [2, 1, 1, 1], [1, 0, 1, 1], [1, 2, 2, 2]):
            yield case(op, ksize=ksize, padding="VALID", fails=True)
    for size, step in ((2, 2), (3, 3), (6, 6), (4, 4), (2, 1)):
        attrs = {"ksize": [1, 1, 1, size], "strides": [1, 1, 1, step]}
        yield case("MaxPool", fails=size == 4 or size != step, **attrs)
    window = np.int32([1, 1, 1, 2])
    yield Case("MaxPoolV2", sample(random, (1, 2, 3, 4)), window, window, padding="VALID")

    for at, (space, sizes, attrs) in enumerate(windows(random, 6, 2, False, False)):
        x, ksize = sample(random, (2, *space, 3)).round(), (1, *sizes, 1)
        by_argmax = attrs | {"ksize": ksize, "include_batch_in_index": at % 2 == 0}
        maxima, where = max_pool_with_argmax(x, op="MaxPoolWithArgmax", **by_argmax)
        gradient, window = sample(random, maxima.shape), np.int32([ksize, attrs.pop("strides")])
        yield Case("MaxPoolGradV2", x, maxima, gradient, *window, **attrs)
        yield Case("MaxPoolGradWithArgmax", x, gradient, where, **by_argmax)
    yield Case("MaxPoolGradV2", x, maxima, gradient[1:], *window, fails=True, **attrs)
    yield Case("MaxPoolGradWithArgmax", x, gradient[1:], where, fails=True, **by_argmax)
