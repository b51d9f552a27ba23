import numpy as np

from tests.helpers.op_cases import Case, sample

KERNELS = ("lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic")
SIZES = ((5, 7), (10, 14), (3, 3), (1, 1), (9, 4), (2, 13), (37, 22))


def cases(random):
    for op in ("ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic", "ResizeArea"):
        flags = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
        for attrs in flags[: 2 if op == "ResizeArea" else 3]:
            for size in SIZES:
                yield Case(op, sample(random, (2, 5, 7, 3)), np.int32(size), **attrs)
            yield Case(op, sample(random, (1, 1, 1, 2)), np.int32([3, 1]), **attrs)
            yield Case(op, sample(random, (1, 100, 42, 1)), np.int32([30, 98]), **attrs)
        size = np.int32([4, 3])
        for dtype in ("uint8", "int32", "float16", "float64"):
            yield Case(op, sample(random, (1, 3, 5, 2), dtype, high=200), size)
        yield Case(op, sample(random, (0, 3, 5, 2)), size)
        yield Case(op, sample(random, (1, 0, 5, 2)), size, fails=True)
        yield Case(op, sample(random, (3, 5, 2)), size, fails=True)
        yield Case(op, sample(random, (1, 3, 5, 2)), np.int32([0, 3]), fails=True)
        if op != "ResizeArea":
            yield Case(op, sample(random, (1, 3, 5, 2)), size, fails=True, **flags[1], **flags[2])

    for kernel in (*KERNELS, "mitchellcubic"):
        for at, size in enumerate(SIZES[1:6]):
            inputs = (
                sample(random, (1, 8, 7, 2)),
                np.int32(size),
                np.float32(np.divide(size, (8, 7))),
            )
            shift = sample(random, (2,), low=-2, high=2) * np.float32(at > 2)
            yield Case("ScaleAndTranslate", *inputs, shift, kernel_type=kernel, antialias=at != 3)
    yield Case("ScaleAndTranslate", *inputs, shift, kernel_type="sharp", fails=True)

    for method in ("bilinear", "nearest"):
        for size, dtype in zip(SIZES, ["float32"] * 4 + ["uint8", "float16"], strict=False):
            boxes = np.vstack(
                [sample(random, (4, 4), low=-0.2, high=1.2), np.float32([0, 0, 1, 1])]
            )
            inputs = sample(random, (2, 6, 8, 2), dtype), boxes, sample(random, (5,), "int32", 0, 2)
            yield Case(
                "CropAndResize", *inputs, np.int32(size), method=method, extrapolation_value=7.0
            )
    x, boxes, owners = inputs
    size = np.int32([2, 3])
    yield Case("CropAndResize", x, boxes[:0], owners[:0], size)
    yield Case("CropAndResize", x, boxes, owners + 2, size, fails=True)
    yield Case("CropAndResize", x, boxes, owners[1:], size, fails=True)
    yield Case("CropAndResize", x, boxes * np.nan, owners, size, fails=True)

    x = sample(random, (2, 5, 7, 3))
    for attrs in flags:
        for size in SIZES:
            gradient = sample(random, (2, *size, 3))
            yield Case("ResizeBilinearGrad", gradient, x, **attrs)
            yield Case("ResizeNearestNeighborGrad", gradient, np.int32([5, 7]), **attrs)
    yield Case("ResizeBilinearGrad", gradient, np.float64(x), error=1e-5)
    yield Case("ResizeBilinearGrad", gradient[:0], x[:0])
    yield Case("ResizeBilinearGrad", gradient[0], x, fails=True)
    yield Case("ResizeNearestNeighborGrad", gradient, np.int32([0, 7]), fails=True)
