"""Resizing and cropping images.

Positions are computed in float32 and in TensorFlow's order, because the last bit decides which
pixel is nearest.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, merge_dim, merge_shapes, require
from tfnb.ops.registry import op, shape_only
from tfnb.ops.support.arithmetic import upcast
from tfnb.ops.support.arrays import check_indices, vector_as_dims_of_rank
from tfnb.ops.tensor_info import TensorInfo

# Bicubic weights come from a table with this many entries between two pixels.
_CUBIC_STEPS = 1024


def _scale(length: int, count: int, align_corners: bool) -> np.float32:
    corner = align_corners and min(length, count) > 1
    return np.float32(length - corner) / np.float32(count - corner)


def _positions(length: int, count: int, align_corners: bool, half_pixel_centers: bool) -> Array:
    half = np.float32(0.5 if half_pixel_centers else 0)
    return (np.arange(count, dtype=np.float32) + half) * _scale(length, count, align_corners) - half


def _round_half_up(positions: Array) -> Array:
    """Rounds halves up, where NumPy rounds them to the even number."""
    rounded: Array = np.floor(positions.astype(np.float64) + 0.5)
    return rounded


def _clamp_indices(indices: Array, length: int) -> Array:
    return np.clip(indices, 0, length - 1).astype(np.intp)


def neighbours(
    length: int, count: int, align_corners: bool = False, half_pixel_centers: bool = False
) -> tuple[Array, Array, Array]:
    """Returns for each of `count` outputs the inputs before and after, and the latter's share."""
    positions = _positions(length, count, align_corners, half_pixel_centers)
    before = np.floor(positions)
    return (
        _clamp_indices(before, length),
        _clamp_indices(np.ceil(positions), length),
        positions - before,
    )


def _lerp(first: Array, second: Array, share: Array) -> Array:
    """Interpolates linearly from `first` to `second`, overwriting `second`."""
    second -= first
    second *= share
    second += first
    return second


def bilinear(
    x: Array, size: Sequence[int], align_corners: bool = False, half_pixel_centers: bool = False
) -> Array:
    """Resizes a batch of float images."""
    if x.shape[1:3] == tuple(size):
        return x
    for axis in (2, 1):
        *sides, share = neighbours(x.shape[axis], size[axis - 1], align_corners, half_pixel_centers)
        first, second = (x.take(side, axis) for side in sides)
        x = _lerp(first, second, share.reshape(-1, *[1] * (3 - axis)))
    return x


def _weighted_sum(x: Array, axis: int, indices: Array, weights: Array) -> Array:
    """Resamples one axis, making each output a weighted sum of inputs.

    `indices` and `weights` have a column for each output.
    """
    result = np.zeros((*x.shape[:axis], indices.shape[1], *x.shape[axis + 1 :]), np.float32)
    for chosen, weight in zip(_clamp_indices(indices, x.shape[axis]), weights, strict=True):
        weight = weight.astype(np.float32).reshape(-1, *[1] * (3 - axis))
        term = x.take(chosen, axis) * weight
        # An infinite pixel must not spoil the outputs that give it no weight.
        np.add(result, term, out=result, where=True if weight.all() else weight != 0)
    return result


def _normalize_weights(weights: Array) -> Array:
    sums = weights.sum(0)
    result: Array = weights / np.where(
        np.abs(sums) < 1000 * np.finfo(np.float32).tiny, np.inf, sums
    )
    return result


def resize_dims(
    x: TensorInfo,
    size: TensorInfo,
    *others: TensorInfo,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
) -> Dims:
    require(
        not (align_corners and half_pixel_centers), "corners and centers cannot both be aligned"
    )
    batch, *space, channels = x.with_rank(4, "the images")
    wanted = vector_as_dims_of_rank(size, 2)
    require(0 not in (*space, *wanted), "an image's height and width must be positive")
    require(channels != 0, "an image must have a channel")
    return (batch, *wanted, channels)


@op("ResizeBilinear", shape=resize_dims)
def resize_bilinear(
    x: Array, size: Array, *, align_corners: bool, half_pixel_centers: bool = False
) -> Array:
    x = x.astype(np.float32, copy=False)
    return bilinear(x, size.tolist(), align_corners, half_pixel_centers)


def _nearest(length: int, count: int, align_corners: bool, half_pixel_centers: bool) -> Array:
    """Returns for each of `count` outputs the input that it copies."""
    centers = np.arange(count, dtype=np.float32) + np.float32(0.5 if half_pixel_centers else 0)
    positions = centers * _scale(length, count, align_corners)
    return _clamp_indices(_round_half_up(positions) if align_corners else positions, length)


@op("ResizeNearestNeighbor", shape=resize_dims)
def resize_nearest(
    x: Array, size: Array, *, align_corners: bool, half_pixel_centers: bool = False
) -> Array:
    for axis in (2, 1):
        length, count = x.shape[axis], int(size[axis - 1])
        x = x.take(_nearest(length, count, align_corners, half_pixel_centers), axis)
    return x


def _cubic(distance: Array, a: float = -0.5) -> Array:
    """Evaluates Keys's cubic convolution kernel."""
    near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    far = a * (((distance - 5) * distance + 8) * distance - 4)
    weights: Array = np.where(distance < 1, near, far * (distance < 2))
    return weights


@op("ResizeBicubic", shape=resize_dims)
def resize_bicubic(
    x: Array, size: Array, *, align_corners: bool, half_pixel_centers: bool = False
) -> Array:
    """Resizes images by bicubic interpolation.

    With half-pixel centers the kernel is softer, and pixels beyond the edge have no weight.
    """
    x, offsets = x.astype(np.float32, copy=False), np.arange(-1, 3)[:, None]
    for axis in (1, 2):
        length = x.shape[axis]
        positions = _positions(length, int(size[axis - 1]), align_corners, half_pixel_centers)
        before = np.floor(positions)
        fractions = np.rint((positions - before) * _CUBIC_STEPS) / _CUBIC_STEPS
        indices = before + offsets
        weights = _cubic(np.abs(offsets - fractions), -0.5 if half_pixel_centers else -0.75)
        if half_pixel_centers:
            weights = _normalize_weights(weights * ((indices >= 0) & (indices < length)))
        x = _weighted_sum(x, axis, indices, weights)
    return x


@op("ResizeArea", shape=resize_dims)
def resize_area(x: Array, size: Array, *, align_corners: bool) -> Array:
    x = x.astype(np.float32, copy=False)
    for axis in (1, 2):
        count = int(size[axis - 1])
        scale = _scale(x.shape[axis], count, align_corners)
        edges = np.arange(count + 1, dtype=np.float32) * scale
        indices = np.floor(edges[:-1]) + np.arange(int(np.ceil(scale)) + 1)[:, None]
        covered = np.minimum(indices + 1, edges[1:]) - np.maximum(indices, edges[:-1])
        x = _weighted_sum(x, axis, indices, np.maximum(covered, 0) / scale)
    return x


def _lanczos(distance: Array, radius: int) -> Array:
    weights = np.where(distance <= 1e-3, 1, np.sinc(distance) * np.sinc(distance / radius))
    return np.where(distance > radius, 0, weights)


def _mitchell(distance: Array) -> Array:
    near = (21 * distance - 36) * distance**2 + 16
    far = ((36 - 7 * distance) * distance - 60) * distance + 32
    weights: Array = np.where(distance < 1, near, far * (distance < 2)) / 18
    return weights


# Each kernel's radius, and its weight at a distance.
_KERNELS: dict[str, tuple[float, Callable[[Array], Array]]] = {
    **{f"lanczos{radius}": (radius, partial(_lanczos, radius=radius)) for radius in (1, 3, 5)},
    "gaussian": (1.5, lambda distance: np.exp(-2 * distance**2) * (distance < 1.5)),
    "box": (1, lambda distance: (1 + np.sign(0.5 - distance)) / 2),
    "triangle": (1, lambda distance: np.maximum(1 - distance, 0)),
    "keyscubic": (2, _cubic),
    "mitchellcubic": (2, _mitchell),
}


@op("ScaleAndTranslate", shape=resize_dims)
def scale_and_translate(
    x: Array, size: Array, scale: Array, translation: Array, *, kernel_type: str, antialias: bool
) -> Array:
    require(kernel_type.lower() in _KERNELS, f"there is no kernel {kernel_type!r}")
    merge_shapes(scale.shape, translation.shape, (2,))
    require((scale > 0).all(), "the scale must be positive")
    (radius, kernel), x = _KERNELS[kernel_type.lower()], x.astype(np.float32, copy=False)
    for axis in (1, 2):
        length, step = x.shape[axis], np.float32(1) / scale[axis - 1]
        centers = np.arange(size[axis - 1], dtype=np.float32) + np.float32(0.5)
        centers = centers * step - step * translation[axis - 1]
        width = np.float32(max(step, 1) if antialias else 1)
        reach = np.float32(radius) * width
        first = np.clip(np.ceil(centers - reach - 0.5), 0, length - 1)
        indices = first + np.arange(min(2 * np.ceil(reach) + 1, length), dtype=np.float32)[:, None]
        weights = kernel(np.abs((indices + 0.5 - centers) * (np.float32(1) / width)))
        is_used = (indices < length) & (centers >= 0) & (centers <= length)
        x = _weighted_sum(x, axis, indices, _normalize_weights(np.where(is_used, weights, 0)))
    return x


def _crops_dims(x: TensorInfo, boxes: TensorInfo, owners: TensorInfo, size: TensorInfo) -> Dims:
    count, corners = boxes.with_rank(2, "the boxes")
    merge_dim(corners, 4, "the length of a box and 4")
    count = merge_dim(
        count, owners.with_rank(1, "the indices")[0], "the counts of boxes and indices"
    )
    return (count, *resize_dims(x, size)[1:])


def _crop_positions(start: Array, stop: Array, length: int, count: int) -> Array:
    """Returns a row of positions for each box. A single one is in the middle."""
    last = np.float32(length - 1)
    if count == 1:
        return np.asarray(((start + stop).astype(np.float64) * 0.5 * last)[:, None], np.float32)
    step = (stop - start) * last / np.float32(count - 1)
    return np.asarray((start * last)[:, None] + np.arange(count, dtype=np.float32) * step[:, None])


@op("CropAndResize", shape=_crops_dims)
def crop_and_resize(
    x: Array, boxes: Array, owners: Array, size: Array, *, method: str, extrapolation_value: float
) -> Array:
    check_indices(owners, len(x), "box's index")
    require(np.isfinite(boxes).all(), "a box is not finite")
    _, height, width, _ = x.shape
    rows = _crop_positions(boxes[:, 0], boxes[:, 2], height, int(size[0]))[:, :, None]
    columns = _crop_positions(boxes[:, 1], boxes[:, 3], width, int(size[1]))[:, None, :]

    def pixels(row: Array, column: Array) -> Array:
        chosen = x[
            owners[:, None, None], _clamp_indices(row, height), _clamp_indices(column, width)
        ]
        return chosen.astype(np.float32, copy=False)

    if method == "nearest":
        crops = pixels(_round_half_up(rows), _round_half_up(columns))
    else:
        left, right = np.floor(columns), np.ceil(columns)
        top, bottom = (
            _lerp(pixels(row, left), pixels(row, right), (columns - left)[..., None])
            for row in (np.floor(rows), np.ceil(rows))
        )
        crops = _lerp(top, bottom, (rows - np.floor(rows))[..., None])
    crops[(rows < 0) | (rows > height - 1) | (columns < 0) | (columns > width - 1)] = (
        extrapolation_value
    )
    return crops


def _add_into(x: Array, axis: int, indices: Array, length: int) -> Array:
    """Sums the slices along an axis that share an index, which is the gradient of `take`.

    The indices must not decrease.
    """
    result = np.zeros((*x.shape[:axis], length, *x.shape[axis + 1 :]), x.dtype)
    distinct, starts = np.unique(indices, return_index=True)
    result[(slice(None),) * axis + (distinct,)] = np.add.reduceat(x, starts, axis)
    return result


def _bilinear_gradient_dims(gradient: TensorInfo, x: TensorInfo) -> Dims | None:
    size = TensorInfo.of_ints(x.with_rank(4)[1:3])
    return merge_shapes(x.dims, resize_dims(gradient, size))


@op("ResizeBilinearGrad", shape=_bilinear_gradient_dims)
def bilinear_gradient(
    gradient: Array, x: Array, *, align_corners: bool, half_pixel_centers: bool = False
) -> Array:
    for axis in (1, 2):
        length, count = x.shape[axis], gradient.shape[axis]
        before, after, share = neighbours(length, count, align_corners, half_pixel_centers)
        later = gradient * share.reshape(-1, *[1] * (3 - axis))
        gradient = _add_into(gradient - later, axis, before, length)
        gradient += _add_into(later, axis, after, length)
    return gradient


@op("ResizeNearestNeighborGrad", shape=resize_dims)
def nearest_gradient(
    gradient: Array, size: Array, *, align_corners: bool, half_pixel_centers: bool = False
) -> Array:
    gradient = upcast(gradient)
    for axis, length in enumerate(size.tolist(), 1):
        indices = _nearest(length, gradient.shape[axis], align_corners, half_pixel_centers)
        gradient = _add_into(gradient, axis, indices, length)
    return gradient


@shape_only("ResizeBicubicGrad", "ScaleAndTranslateGrad")
def resize_gradient(gradient: TensorInfo, x: TensorInfo, *others: TensorInfo) -> Dims:
    return x.with_rank(4)


@shape_only("CropAndResizeGradImage")
def crop_gradient(
    gradient: TensorInfo, boxes: TensorInfo, owners: TensorInfo, size: TensorInfo
) -> Dims:
    return vector_as_dims_of_rank(size, 4)


@shape_only("CropAndResizeGradBoxes")
def box_gradient(
    gradient: TensorInfo, x: TensorInfo, boxes: TensorInfo, owners: TensorInfo
) -> Dims | None:
    return merge_shapes(boxes.dims, (None, 4))


@shape_only(*(f"ImageProjectiveTransform{version}" for version in ("V2", "V3")))
def projective_transform(
    x: TensorInfo, transforms: TensorInfo, size: TensorInfo, *fill: TensorInfo
) -> Dims:
    return resize_dims(x, size)
