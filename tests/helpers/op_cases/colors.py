import numpy as np

from tests.helpers.op_cases import Case, sample


def cases(random):
    corners = np.float32(list(np.ndindex(3, 3, 3))).reshape(3, 3, 3, 3) / 2
    images = [sample(random, shape, low=0, high=1) for shape in ((4, 5, 3), (2, 0, 2, 3))]
    for x in (*images, corners):
        for op in ("RGBToHSV", "HSVToRGB"):
            yield Case(op, x)
        for amount in np.float32([0.3, -0.8, 1.0]):
            yield Case("AdjustContrastv2", x, amount * 2)
            yield Case("AdjustHue", x * 255 - 20, amount)
            yield Case("AdjustSaturation", x, amount + 1)
    for op in ("RGBToHSV", "HSVToRGB"):
        yield Case(op, sample(random, (3,), "float64", 0, 1))
        yield Case(op, sample(random, (9, 3), "float16", 0, 1))
        yield Case(op, sample(random, (20, 3)))
        yield Case(op, sample(random, (2, 4)), fails=True)
    for op in ("AdjustContrastv2", "AdjustHue", "AdjustSaturation"):
        yield Case(op, sample(random, (2, 3)), np.float32(0.5), fails=True)
        yield Case(op, corners, np.float32([0.5, 1]), fails=True)
