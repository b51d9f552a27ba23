import numpy as np

from tests.helpers.op_cases import Case, sample


def cases(random):
    # Of the random boxes, some are inside out and some are partly or wholly off the image.
    boxes, colors = sample(random, (2, 40, 4), low=-0.4, high=1.4), sample(random, (3, 4))
    nested = np.float32([[[at, at, 24 - at, 24 - at] for at in range(12)]]) / 24
    for depth, dtype in ((1, "float32"), (3, "float32"), (4, "float16")):
        images = sample(random, (2, 7, 9, depth), dtype)
        for palette in (colors, colors[:0]):
            yield Case("DrawBoundingBoxesV2", images, boxes, palette)
        yield Case("DrawBoundingBoxes", images, boxes[:, :5])
        yield Case("DrawBoundingBoxes", sample(random, (1, 33, 33, depth), dtype), nested)
    yield Case("DrawBoundingBoxesV2", images, boxes[:, :0], colors)
    yield Case("DrawBoundingBoxesV2", images, boxes, colors[:, :3], fails=True)
    yield Case("DrawBoundingBoxesV2", images[..., :2], boxes, colors, fails=True)
    yield Case("DrawBoundingBoxesV2", images, boxes[..., :3], colors, fails=True)
