"""Takes one sample and one channel of a tensor, and remembers what there was to choose from."""

from collections.abc import Iterable

from tfnb.core.dtypes import Array
from tfnb.errors import TfnbError, counted
from tfnb.views import formatting
from tfnb.views.pictures.subject import Subject


class Part:
    """The part of a tensor that a picture shows.

    Attributes:
        sample: The one that was taken, or None if all are shown.
        samples: How many there are. It is 1 where the picture has no batch.
        channel: The one that was taken, or None if all are shown.
        channels: How many there are, likewise.
        remarks: What else was left out or changed.
    """

    def __init__(self, subject: Subject, sample: int | None, channel: int | None) -> None:
        self.subject, self.sample, self.channel = subject, sample, channel
        self.samples = self.channels = 1
        self.remarks = [subject.remark] if subject.remark else []

    def of_rank(self, rank: int) -> Array:
        """Returns one sample with so many axes, of which the last is the channels'."""
        array = self.subject.channels_last
        if array.ndim > rank:
            self.sample = self.sample or 0
            array = self.take_sample(array)
        while array.ndim > rank:
            if len(array) > 1:
                self.remarks.append(f"slice {len(array) // 2} of {len(array):,}")
            array = array[len(array) // 2]
        return array.reshape((1,) * (rank - array.ndim) + array.shape)

    def take_sample(self, array: Array) -> Array:
        """Returns the sample that was asked for, or the whole array if none was."""
        self.samples = len(array)
        if self.sample is None:
            return array
        self.sample = self._place("sample", self.sample, self.samples)
        return array[self.sample, ...]

    def take_channel(self, array: Array) -> Array:
        """Returns the channel that was asked for, or all. Either way, the last axis stays."""
        self.channels = array.shape[-1]
        if self.channel is None:
            return array
        self.channel = self._place("channel", self.channel, self.channels)
        return array[..., self.channel, None]

    def class_names(self, indices: Iterable[int], count: int | None) -> list[str]:
        """Returns what to call some of `count` classes. Too many or too few labels are not used."""
        labels = self.subject.labels or ()
        if labels and count not in (None, len(labels)):
            given = counted(len(labels), "label")
            self.remarks.append(f"the {given} given do not fit the {count:,} classes")
            labels = ()
        named = ((0 <= at < len(labels) and labels[at]) or f"class {at}" for at in indices)
        return [formatting.clip(name, 30) for name in named]

    def chosen(self) -> list[str]:
        """Says which sample and channel are shown, or raises if the picture has no such choice."""
        choices = ("sample", self.sample, self.samples), ("channel", self.channel, self.channels)
        return [
            f"{what} {index} of {count:,}"
            for what, index, count in choices
            if index is not None and self._place(what, index, count) + count > 1
        ]

    def _place(self, what: str, index: int, count: int) -> int:
        if not -count <= index < count:
            raise TfnbError(
                f"there is no {what} {index} in this picture of {self.subject.name or 'the array'} "
                f"({self.subject.description}), which has {counted(count, what)}, counted from 0"
            )
        return index % count
