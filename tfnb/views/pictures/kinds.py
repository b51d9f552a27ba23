"""Lists the kinds of picture, and picks the one that suits a tensor."""

import math
from collections.abc import Callable

from tfnb.views.pictures import charts, maps, numbers, photos
from tfnb.views.pictures.canvas import Canvas
from tfnb.views.pictures.part import Part
from tfnb.views.pictures.roles import Role
from tfnb.views.pictures.subject import Subject

KINDS: dict[str, Callable[[Canvas, Part], None]] = {
    "numbers": numbers.draw,
    "image": photos.image,
    "feature maps": maps.feature_maps,
    "attention": maps.attention,
    "heat map": maps.heat_map,
    "spectrogram": maps.spectrogram,
    "waveform": charts.waveform,
    "classes": charts.classes,
    "mask": photos.mask,
    "kernels": maps.kernels,
}
_MAX_NUMBERS = 64
_MAX_CLASS = 255
_MIN_MASK_SIDE = 16


def kind_for(subject: Subject, width: int, of_channel: bool = False) -> str:
    """Returns the kind of picture for a tensor, or one of its channels, by its role and shape."""
    if subject.array.dtype == object or subject.array.size < 2:
        return "numbers"
    shape, role = subject.channels_last.shape, subject.role
    long_axes = [size for size in shape if size > 1]
    if _holds_scores(subject):
        return "classes"
    if role.is_weight:
        has_window = math.prod(shape[:-2]) > 1 and (len(shape) > 3 or role is not Role.WEIGHT)
        return "kernels" if has_window else _kind_for_matrix(subject, width)
    if role is Role.ATTENTION and len(shape) == 4:
        return "attention"
    # A softmax is over the last axis, so only channels that are there can be its classes.
    scores_pixels = role is Role.SCORES and len(shape) == 4 and not subject.has_channels_first
    if _holds_classes(subject) or (scores_pixels and not of_channel):
        return "mask"
    if subject.is_picture and (
        role is Role.INPUT or not subject.name or (shape[-1] > 1 and not of_channel)
    ):
        return "image"
    if len(shape) > 3 and shape[-3] * shape[-2] > 1 and len(long_axes) > 1:
        return "feature maps"
    return _kind_for_matrix(subject, width)


def _kind_for_matrix(subject: Subject, width: int) -> str:
    """Returns the kind for a tensor that has no planes of pixels."""
    shape = subject.array.shape
    is_line = sum(size > 1 for size in shape) == 1
    fits = is_line or (
        shape[-1] * 52 <= width and subject.array.size <= numbers.MAX_ROWS * shape[-1]
    )
    if fits and subject.array.size <= _MAX_NUMBERS and subject.role is not Role.ATTENTION:
        return "numbers"
    is_sound = subject.role is Role.INPUT and max(shape) >= 1000 and len(shape) < 4
    if is_line or (is_sound and (shape[-1] <= 2 or shape[-1] == max(shape))):
        return "waveform"
    return "spectrogram" if subject.role in (Role.SPECTRUM, Role.POWER_SPECTRUM) else "heat map"


def _holds_scores(subject: Subject) -> bool:
    """Returns whether a tensor has one score for each class, for each sample."""
    shape = subject.channels_last.shape
    if (
        any(size > 1 for size in shape[1:-1])
        or subject.role.is_weight
        or subject.role is Role.INPUT
    ):
        return False
    has_labels = subject.labels is not None and len(subject.labels) == shape[-1]
    return (
        shape[-1] > 1
        and subject.role is not Role.CHOICE
        and (has_labels or subject.role is Role.SCORES)
    )


def _holds_classes(subject: Subject) -> bool:
    """Returns whether a tensor has a small whole number for each pixel."""
    array = subject.array
    plane = array.shape[-3:-1] if array.shape[-1] == 1 else array.shape[-2:]
    is_plane = array.ndim - (array.shape[-1] == 1) == 3 and min(plane) >= _MIN_MASK_SIDE
    is_whole = array.dtype.kind in "ib" and subject.role in (Role.NONE, Role.CHOICE)
    return is_plane and is_whole and 0 <= array.min() <= array.max() <= _MAX_CLASS
