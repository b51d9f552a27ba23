import numpy as np

from tests.helpers.op_cases import Case, sample
from tests.helpers.op_cases.shapes import WORDS, ints

MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


def random_index(random, shape):
    """Returns bounds and masks that may overlap, and the shape that they pick."""
    while True:
        count = random.randint(0, len(shape) + 3)
        bounds = [*random.randint(-6, 7, (2, count)), random.choice([1, 1, 2, -1, -3], count)]
        bits = random.rand(5, count) < [[0.4], [0.4], [0.15], [0.2], [0.25]]
        index = []
        for start, stop, step, *marks in zip(*bounds, *bits, strict=True):
            no_start, no_stop, is_ellipsis, is_new, is_single = marks
            part = slice(None if no_start else start, None if no_stop else stop, step)
            single = start if step > 0 else "refused"
            index.append(... if is_ellipsis else None if is_new else single if is_single else part)
        try:
            picked = np.empty(shape)[tuple(index)].shape
        except IndexError:
            continue
        if 0 not in picked or 0 in shape or random.rand() < 0.2:
            masks = (bits @ 2 ** np.arange(count)).tolist()
            return bounds, dict(zip(MASKS, masks, strict=True)), picked


def cases(random):
    x = sample(random, (3, 4, 5))
    for begin, size in (
        *(([0, 1, 2], [2, 2, 3]), ([1, 0, 0], [-1, -1, 1]), ([0, 0, 0], [-1, -1, -1])),
        *(([3, 0, 0], [-1, 4, 5]), ([1, 4, 1], [1, 0, 1])),
    ):
        for dtype in ("int32", "int64"):
            yield Case("Slice", x, ints(begin, dtype), ints(size, dtype))
    yield Case("Slice", WORDS, [1, 0], [1, -1])
    yield Case("Slice", sample(random, (0, 2), "bool"), [0, 1], [-1, 1])
    yield Case("Slice", np.float32(1), ints([]), ints([]))
    for begin, size in (
        *(([0, 0, 3], [1, 1, 3]), ([-1, 0, 0], [1, 1, 1]), ([4, 0, 0], [-1, 1, 1])),
        *(([0, 0, 0], [-2, 1, 1]), ([0, 0], [1, 1])),
    ):
        yield Case("Slice", x, begin, size, fails=True)

    for turn in range(150):
        shape = ((5,), (3, 4), (2, 5, 4), (4, 1, 3, 5), (3, 0, 2), ())[turn % 6]
        bounds, masks, picked = random_index(random, shape)
        bounds = ints(bounds, "int64" if turn % 5 == 0 else "int32")
        dtype = "int32" if turn % 7 == 0 else "float32"
        yield Case("StridedSlice", sample(random, shape, dtype), *bounds, **masks)
        if turn < 30 and shape:
            part = sample(random, picked)
            yield Case("StridedSliceGrad", ints(shape, bounds.dtype), *bounds, part, **masks)
            yield Case("TensorStridedSliceUpdate", sample(random, shape), *bounds, part, **masks)
    yield Case("StridedSlice", WORDS, [1, 0], [2, 1], [1, 1], shrink_axis_mask=3)
    yield Case("StridedSlice", x, [-1], [0], [1], shrink_axis_mask=1, begin_mask=1)
    yield Case("StridedSlice", x, [1], [2**31 - 1], [1], ellipsis_mask=4, new_axis_mask=2)
    yield Case("StridedSlice", x, [0], [1], [0], fails=True)
    yield Case("StridedSlice", x, [3], [4], [1], shrink_axis_mask=1, fails=True)
    yield Case("StridedSlice", x, [1], [0], [-1], shrink_axis_mask=1, fails=True)
    yield Case("StridedSlice", x, [0, 0], [1, 1], [1, 1], ellipsis_mask=3, fails=True)
    yield Case("StridedSlice", x, [0] * 4, [1] * 4, [1] * 4, fails=True)
    yield Case("StridedSlice", x, [0, 0], [1], [1], fails=True)
    yield Case("StridedSliceGrad", [4], [0], [2], [1], [1.0], fails=True)
    for shape in ((), (5,), (4, 1), (1, 2, 4, 5)):
        yield Case("TensorStridedSliceUpdate", x, [0], [2], [1], sample(random, shape))
    yield Case("TensorStridedSliceUpdate", x, [0], [1], [1], x[:2], fails=True)
