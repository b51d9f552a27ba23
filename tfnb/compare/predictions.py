"""Counts how often two graphs predict the same class, and how often each is right."""

from collections.abc import Mapping

import numpy as np

from tfnb.core.dtypes import Array


class Votes:
    """Running counts of the predictions in one tensor. A figure is over all batches, or is None."""

    def __init__(self) -> None:
        self._count = self._agreeing = 0
        self._right = [0, 0]
        self._hits = 0  # A hash of which of the first graph's predictions are right.
        self._unseen: set[int] | None = None  # The classes of the scores that no label has had.
        self._fit_labels = self._look_like_predictions = True

    def rule_out(self) -> None:
        """Notes that a batch's values are no predictions, and so neither are the others'."""
        self._fit_labels = self._look_like_predictions = False

    def add(self, before: Array, after: Array, labels: Array | None) -> None:
        """Adds both graphs' values, which have a row for each sample, if they are predictions."""
        if not before.size or before.dtype.kind == "c":
            self.rule_out()
        truth = _true_classes(labels, before) if self._fit_labels and labels is not None else None
        self._fit_labels = truth is not None
        self._look_like_predictions = self._look_like_predictions and _are_predictions(before)
        if not (self._fit_labels or self._look_like_predictions):
            return
        classes = _classes(before), _classes(after)
        self._count += classes[0].size
        self._agreeing += int(np.sum(classes[0] == classes[1]))
        if truth is not None:
            for side, found in enumerate(classes):
                self._right[side] += int(np.sum(found.ravel() == truth.ravel()))
            self._hits = hash((self._hits, (classes[0].ravel() == truth.ravel()).tobytes()))
            if not _are_classes(before):
                if self._unseen is None:
                    self._unseen = set(range(before.shape[-1] if _has_class_axis(before) else 2))
                self._unseen -= set(np.unique(truth).tolist())

    @property
    def agreement(self) -> float | None:
        """The share of predictions that are the same in both graphs, or None if there are none."""
        has_any = self._count and (self._fit_labels or self._look_like_predictions)
        return self._agreeing / self._count if has_any else None

    @property
    def accuracy(self) -> tuple[float, float] | None:
        """Each graph's share of right predictions, or None unless the labels fit them all."""
        if not (self._count and self._fit_labels):
            return None
        return self._right[0] / self._count, self._right[1] / self._count


def meant_for(votes: Mapping[str, Votes]) -> list[str]:
    """Returns the outputs that one set of labels is for, among some that it fits.

    Outputs that are right for the same samples, such as logits and their softmax, count as one.
    Of several, it is the one whose every class is among the labels. If that does not settle it,
    there is none.
    """
    found = {one._hits for one in votes.values()}
    if len(found) > 1:
        found = {one._hits for one in votes.values() if one._unseen == set()}
    return [name for name, one in votes.items() if {one._hits} == found]


def _are_classes(values: Array) -> bool:
    """Returns whether values are classes themselves, and not scores for them."""
    return values.dtype.kind in "biuO"


def _has_class_axis(values: Array) -> bool:
    return values.ndim > 1 and values.shape[-1] > 1


def _are_predictions(values: Array) -> bool:
    """Returns whether a tensor has one class or one vector for each sample, or probabilities."""
    if _are_classes(values):
        return values.size == len(values)
    if not _has_class_axis(values):
        return False
    if values[0].size == values.shape[-1]:
        return True
    scores = values.astype(np.float32, copy=False)
    return bool(scores.min() >= 0 and np.allclose(scores.sum(axis=-1), 1, atol=0.01))


def _classes(values: Array) -> Array:
    """Returns the top class of each prediction. A lone score is the probability of class 1."""
    if _are_classes(values):
        return values
    # A NaN is no class, though argmax would pick it.
    scores = values.astype(np.float64)
    if not _has_class_axis(values):
        return np.where(np.isnan(scores), np.nan, scores > 0.5)
    return np.where(np.isnan(scores).any(axis=-1), np.nan, scores.argmax(axis=-1))


def _true_classes(labels: Array, values: Array) -> Array | None:
    """Returns labels as one class for each prediction, or None if they do not fit a tensor."""
    if _are_classes(values):
        fits = (labels.dtype == object) == (values.dtype == object) and labels.size == values.size
        if fits and values.dtype == bool:
            fits = bool(np.isin(labels, (0, 1)).all())
        return labels if fits else None
    if labels.dtype == object:
        return None
    if not _has_class_axis(values):
        is_binary = labels.size == values.size and np.isin(labels, (0, 1)).all()
        return labels if is_binary and not ((values < 0) | (values > 1)).any() else None
    count = values.shape[-1]
    if labels.size == values.size and labels.shape[-1] == count:
        is_one_hot = np.allclose(labels.sum(axis=-1), 1, atol=0.01)
        return np.asarray(labels.argmax(axis=-1)) if is_one_hot else None
    is_one_each = labels.size * count == values.size
    return labels if is_one_each and np.isin(labels, np.arange(count)).all() else None
