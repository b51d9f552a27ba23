"""Drawing on images."""

import itertools

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, merge_dim, require
from tfnb.ops.registry import op
from tfnb.ops.tensor_info import TensorInfo

# Yellow, blue, red, lime, purple, olive, maroon, navy, aqua and fuchsia.
_DEFAULT_COLORS = (
    *((1, 1, 0, 1), (0, 0, 1, 1), (1, 0, 0, 1), (0, 1, 0, 1), (0.5, 0, 0.5, 1)),
    *((0.5, 0.5, 0, 1), (0.5, 0, 0, 1), (0, 0, 0.5, 1), (0, 1, 1, 1), (1, 0, 1, 1)),
)


def _boxes_dims(images: TensorInfo, boxes: TensorInfo, colors: TensorInfo | None = None) -> Dims:
    batch, height, width, depth = images.with_rank(4, "the images")
    require(depth in (None, 1, 3, 4), f"an image must have 1, 3 or 4 channels, not {depth}")
    count, _, corners = boxes.with_rank(3, "the boxes")
    merge_dim(corners, 4, "the length of a box and 4")
    if colors is not None:
        colors.with_rank(2, "the colors")
    return merge_dim(batch, count, "the batch sizes of the images and boxes"), height, width, depth


@op("DrawBoundingBoxes", "DrawBoundingBoxesV2", shape=_boxes_dims)
def draw_bounding_boxes(images: Array, boxes: Array, colors: Array | None = None) -> Array:
    """Outlines the boxes in the colors in turn, leaving out the sides that are off the image."""
    _, height, width, depth = images.shape
    require(colors is None or colors.shape[1] >= depth, f"each color needs {depth} channels")
    if colors is None or not colors.size:
        colors = np.array(_DEFAULT_COLORS) if depth > 1 else np.ones((1, 1))
    corners = boxes * np.array([height - 1, width - 1] * 2, np.float32)
    result = images.copy()
    for image, its_corners in zip(result, corners.astype(np.int64).tolist(), strict=True):
        for (top, left, bottom, right), color in zip(its_corners, itertools.cycle(colors)):
            if bottom < max(top, 0) or right < max(left, 0):
                continue
            rows = [row for row in (top, bottom) if 0 <= row < height]
            columns = [column for column in (left, right) if 0 <= column < width]
            image[rows, max(left, 0) : right + 1] = color[:depth]
            image[max(top, 0) : bottom + 1, columns] = color[:depth]
    return result
