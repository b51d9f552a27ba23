"""Non-max suppression."""

import heapq
from collections.abc import Callable
from functools import partial

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dim, Dims, dim_product, merge_dim, merge_shapes, require
from tfnb.ops.registry import op
from tfnb.ops.support.arithmetic import upcast
from tfnb.ops.tensor_info import TensorInfo

# Takes the indices of candidates and of chosen boxes, and gives a row for each candidate.
Overlap = Callable[[Array, Array], Array]

# Candidates are compared in batches, since the best few hundred usually fill the quota.
_BATCH = 128


def _intersection_over_union(boxes: Array, candidates: Array, chosen: Array) -> Array:
    """Returns how much each candidate overlaps each chosen box.

    A box may name either pair of opposite corners. One without area overlaps nothing.
    """
    sides = []
    # Each coordinate is made contiguous, or NumPy's inner loops would run over a pair of them.
    for some in (boxes[candidates].T.copy()[:, :, None], boxes[chosen].T.copy()[:, None, :]):
        low, high = np.minimum(some[:2], some[2:]), np.maximum(some[:2], some[2:])
        sides.append((low, high, (high - low).prod(0)))
    (low, high, area), (other_low, other_high, other_area) = sides
    common = np.maximum(np.minimum(high, other_high) - np.maximum(low, other_low), 0).prod(0)
    return np.where((area > 0) & (other_area > 0), common / (area + other_area - common), 0)


def _overlap_function(boxes: Array, threshold: Array) -> Overlap:
    require(0 <= threshold <= 1, f"the overlap threshold must be from 0 to 1, but is {threshold}")
    return partial(_intersection_over_union, upcast(boxes))


def _rank_by_score(scores: Array, floor: Array) -> Array:
    """Returns the indices of the scores above `floor`, best first. Of equals, the earlier wins."""
    indices = np.flatnonzero(scores > floor)
    return indices[np.argsort(-scores[indices], kind="stable")]


def _suppress(overlap: Overlap, scores: Array, most: int, threshold: Array, floor: Array) -> Array:
    ranked = _rank_by_score(upcast(scores), floor)
    chosen = ranked[:0]
    for start in range(0, len(ranked), _BATCH):
        if len(chosen) >= most:
            break
        batch = ranked[start : start + _BATCH]
        batch = batch[~(overlap(batch, chosen) > threshold).any(1)]
        spares, is_kept = ~(overlap(batch, batch) > threshold).T, np.ones(len(batch), bool)
        for at in range(len(batch)):
            if is_kept[at]:
                is_kept[at + 1 :] &= spares[at, at + 1 :]
        chosen = np.concatenate([chosen, batch[is_kept]])
    return chosen[:most]


def _soft_suppress(
    overlap: Overlap, scores: Array, most: int, sigma: Array, floor: Array
) -> tuple[Array, Array]:
    """Returns the boxes that Soft-NMS chooses, and their final scores.

    Overlaps lower a score when it comes to the top. It is chosen once it stays there.
    """
    queue = [
        (-float(scores[index]), int(index), 0) for index in _rank_by_score(upcast(scores), floor)
    ]
    chosen: list[int] = []
    final = []
    while queue and len(chosen) < most:
        negated, index, seen = heapq.heappop(queue)
        score = -negated
        if seen < len(chosen):
            overlaps = overlap(np.array([index]), np.array(chosen[seen:][::-1]))[0]
            factors = np.exp(np.float32(-0.5) / sigma * overlaps * overlaps)
            score = float(np.array([score, *factors], scores.dtype).cumprod()[-1])
        if score == -negated:
            chosen.append(index)
            final.append(score)
        elif score > floor:
            heapq.heappush(queue, (-score, index, len(chosen)))
    return np.array(chosen, np.intp), np.array(final)


def _max_output_size(most: TensorInfo, *thresholds: TensorInfo) -> Dim:
    for scalar in (most, *thresholds):
        scalar.with_rank(0, "a size or a threshold")
    count = most.scalar()
    require(count is None or count >= 0, "the number of boxes to keep cannot be negative")
    return count


def _dims(
    boxes: TensorInfo,
    scores: TensorInfo,
    most: TensorInfo,
    *thresholds: TensorInfo,
    op: str,
    pad_to_max_output_size: bool = False,
) -> list[Dims]:
    count = scores.with_rank(1, "the scores")[0]
    merge_shapes(boxes.dims, (count, count if op.endswith("Overlaps") else 4))
    quota = _max_output_size(most, *thresholds)
    chosen = (quota if pad_to_max_output_size else None,)
    if op.endswith("V5"):
        return [chosen, chosen, ()]
    return [chosen, ()] if op.endswith("V4") else [chosen]


def _pad_rows(values: Array, length: int) -> Array:
    result = np.zeros((length, *values.shape[1:]), values.dtype)
    result[: len(values)] = values
    return result


@op("NonMaxSuppression", *(f"NonMaxSuppressionV{n}" for n in range(2, 6)), shape=_dims)
def non_max_suppression(
    boxes: Array,
    scores: Array,
    most: Array,
    *settings: Array,
    op: str,
    iou_threshold: float = 0.5,
    pad_to_max_output_size: bool = False,
) -> list[Array]:
    """Chooses the best boxes that do not overlap a better one too much.

    Each version up to V3 takes one more setting as an input, and so does V5.
    """
    defaults = np.array([iou_threshold, np.finfo(np.float32).min, 0], np.float32)
    threshold, floor, sigma = [*map(upcast, settings), *defaults[len(settings) :]][:3]
    require(sigma >= 0, "the sigma of soft suppression cannot be negative")
    overlap = _overlap_function(boxes, threshold)
    if sigma > 0:
        chosen, final = _soft_suppress(overlap, scores, int(most), sigma, floor)
    else:
        chosen = _suppress(overlap, scores, int(most), threshold, floor)
        final = scores[chosen]
    length = int(most) if pad_to_max_output_size else len(chosen)
    indices, count = _pad_rows(chosen, length), np.array(len(chosen))
    if op.endswith("V5"):
        return [indices, _pad_rows(final, length), count]
    return [indices, count] if op.endswith("V4") else [indices]


@op("NonMaxSuppressionWithOverlaps", shape=_dims)
def suppress_with_overlaps(
    overlaps: Array, scores: Array, most: Array, threshold: Array, floor: Array
) -> Array:
    return _suppress(lambda a, b: overlaps[np.ix_(a, b)], scores, int(most), threshold, floor)


def _combined_dims(
    boxes: TensorInfo,
    scores: TensorInfo,
    per_class: TensorInfo,
    in_all: TensorInfo,
    *thresholds: TensorInfo,
    pad_per_class: bool,
) -> list[Dims]:
    batch, count, classes = scores.with_rank(3, "the scores")
    merge_shapes(boxes.dims, (batch, count, None, 4))
    images, _, variants, _ = boxes.with_rank(4)
    if variants not in (1, None):
        classes = merge_dim(variants, classes, "the classes of the boxes and of the scores")
    each, length = _max_output_size(per_class, *thresholds), _max_output_size(in_all)
    require(each != 0 and length != 0, "the number of boxes to keep must be positive")
    if pad_per_class:
        possible = dim_product([each, classes])
        length = None if length is None or possible is None else min(length, possible)
    batch = merge_dim(batch, images)
    return [(batch, length, 4), (batch, length), (batch, length), (batch,)]


@op("CombinedNonMaxSuppression", shape=_combined_dims)
def combined_suppression(
    boxes: Array,
    scores: Array,
    per_class: Array,
    in_all: Array,
    threshold: Array,
    floor: Array,
    *,
    pad_per_class: bool,
    clip_boxes: bool = True,
) -> list[Array]:
    batch, _, classes = scores.shape
    length = min(int(in_all), int(per_class) * classes) if pad_per_class else int(in_all)
    boxes, most = np.broadcast_to(boxes, (*scores.shape, 4)), min(int(per_class), length)
    # The columns are a box's corners, its score and its class.
    table, counts = np.zeros((batch, length, 6), np.float32), np.zeros(batch, np.int32)
    for image in range(batch):
        found = [table[image, :0]]
        for label in range(classes):
            its_boxes, its_scores = boxes[image, :, label], scores[image, :, label]
            kept = _suppress(
                _overlap_function(its_boxes, threshold), its_scores, most, threshold, floor
            )
            found.append(np.column_stack([its_boxes[kept], its_scores[kept], [label] * len(kept)]))
        rows = np.concatenate(found)
        rows = rows[np.argsort(-rows[:, 4], kind="stable")[:length]]
        table[image, : len(rows)], counts[image] = rows, len(rows)
    corners = np.clip(table[..., :4], 0, 1) if clip_boxes else table[..., :4]
    return [corners, table[..., 4], table[..., 5], counts]
