"""Decoding sequences: CTC, and the paths of a beam search."""

from collections import defaultdict
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dim, Dims, merge_dim, merge_shapes, normalize_axis, require
from tfnb.ops.registry import op, shape_only
from tfnb.ops.support.arrays import check_indices
from tfnb.ops.support.ragged_rows import rows_to_sparse
from tfnb.ops.tensor_info import TensorInfo

_Path = tuple[int, ...]


def _batch_size(logits: TensorInfo, lengths: TensorInfo) -> Dim:
    return merge_dim(
        logits.with_rank(3, "the logits")[1], lengths.with_rank(1)[0], "the batch sizes"
    )


def _path_dims(logits: TensorInfo, lengths: TensorInfo, *, top_paths: int = 1) -> list[Dims]:
    """Returns the shapes of the decoded paths and of their scores.

    Each path is a sparse matrix: all their indices come first, then values, then shapes.
    """
    require(top_paths < 1 << 16, f"{top_paths} paths are too many")
    parts: list[Dims] = [(None, 2), (None,), (2,)]
    batch = _batch_size(logits, lengths)
    return [*(part for part in parts for _ in range(top_paths)), (batch, top_paths)]


def _split_batch(logits: Array, lengths: Array) -> list[Array]:
    check_indices(lengths, len(logits) + 1, "length")
    return [logits[:length, at] for at, length in enumerate(lengths)]


def _merge_repeats(path: Any, merges: bool) -> list[int]:
    return [x for at, x in enumerate(path) if not (merges and at and x == path[at - 1])]


@op("CTCGreedyDecoder", shape=_path_dims, evaluated=False)
def greedy_decode(
    logits: Array, lengths: Array, *, merge_repeated: bool, blank_index: int
) -> list[Any]:
    blank, sequences = normalize_axis(blank_index, logits.shape[2]), _split_batch(logits, lengths)
    paths = [
        [x for x in _merge_repeats(s.argmax(1), merge_repeated) if x != blank] for s in sequences
    ]
    return [*rows_to_sparse(paths), np.reshape([-s.max(1).sum() for s in sequences], (-1, 1))]


def _search_beams(logits: Array, width: int) -> list[tuple[_Path, float]]:
    """Returns the likeliest paths in order. Each is scored as ending in a blank, and as not."""
    beams: dict[_Path, list[float]] = {(): [0.0, -np.inf]}
    for step in logits - np.logaddexp.reduce(logits, 1, keepdims=True):
        paths, (blanks, labels) = list(beams), np.array(list(beams.values())).T
        totals = np.logaddexp(blanks, labels)
        longer = totals[:, None] + step[:-1]
        for at, path in enumerate(paths):
            if path:
                longer[at, path[-1]] = blanks[at] + step[path[-1]]
        place = {path: at for at, path in enumerate(paths)}
        found: dict[_Path, list[float]] = defaultdict(lambda: [-np.inf, -np.inf])
        for path, whole, label in zip(paths, totals, labels, strict=True):
            found[path] = [whole + step[-1], label + step[path[-1]] if path else -np.inf]
            if path and path[:-1] in place:
                cell = place[path[:-1]], path[-1]
                found[path][1], longer[cell] = np.logaddexp(found[path][1], longer[cell]), -np.inf
        for best in np.argsort(-longer, None, "stable")[:width].tolist():
            at, label = divmod(best, longer.shape[1])
            if longer[at, label] > -np.inf:
                found[(*paths[at], label)][1] = longer[at, label]
        beams = dict(sorted(found.items(), key=lambda beam: -np.logaddexp.reduce(beam[1]))[:width])
    return [(path, np.logaddexp.reduce(scores)) for path, scores in beams.items()]


@op("CTCBeamSearchDecoder", shape=_path_dims, evaluated=False)
def beam_search(
    logits: Array, lengths: Array, *, beam_width: int, top_paths: int, merge_repeated: bool
) -> list[Any]:
    found = [
        _search_beams(sequence, beam_width)[:top_paths]
        for sequence in _split_batch(logits, lengths)
    ]
    require(all(len(beams) == top_paths for beams in found), f"there are not {top_paths} paths")
    sparse = [
        rows_to_sparse([_merge_repeats(beams[at][0], merge_repeated) for beams in found])
        for at in range(top_paths)
    ]
    scores = np.reshape([score for beams in found for _, score in beams], (-1, top_paths))
    return [*(parts[at] for at in range(3) for parts in sparse), scores]


@shape_only("CTCLoss", "CTCLossV2")
def ctc_loss(
    logits: TensorInfo, indices: TensorInfo, labels: TensorInfo, lengths: TensorInfo
) -> list[Dims | None]:
    batch = _batch_size(logits, lengths)
    return [(batch,), merge_shapes(logits.dims, (None, batch, None))]


def _tree_dims(
    ids: TensorInfo, parents: TensorInfo, lengths: TensorInfo, end: TensorInfo
) -> Dims | None:
    return merge_shapes(ids.dims, parents.dims, (None, *lengths.with_rank(1, "the lengths"), None))


@op("GatherTree", "Addons>GatherTree", shape=_tree_dims)
def gather_tree(ids: Array, parents: Array, lengths: Array, end: Array) -> Array:
    """Follows each beam back from its last step. Whatever follows an end token is one too."""
    result = np.full_like(ids, end)
    for at, length in enumerate(lengths.clip(0, len(ids))):
        beams = np.arange(ids.shape[2])
        for step in reversed(range(length)):
            check_indices(beams, ids.shape[2], "parent")
            result[step, at], beams = ids[step, at, beams], parents[step, at, beams]
    return np.where(np.logical_or.accumulate(result == end), end, result)
