"""Holds the inputs of a comparison, and knows which sample each row of a result belongs to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tfnb.core.dtypes import Array
from tfnb.core.names import TensorId
from tfnb.progress import progress_bar


@dataclass(frozen=True)
class Batch:
    """The feeds for one run.

    Attributes:
        fed: The values, by tensor.
        samples: The index of the sample that each row belongs to. Rows beyond these are padding.
        rows: The length of the batch axis, or 0 for one sample that has no such axis.
        labels: The label of each sample, or None. Labels by output have a field for each.
        is_draw: Whether the values are random, and so on a scale of their own.
    """

    fed: Mapping[TensorId, Array]
    samples: Sequence[int]
    rows: int = 0
    labels: Array | None = None
    is_draw: bool = False

    @property
    def count(self) -> int:
        """The number of samples."""
        return self.samples[-1] - self.samples[0] + 1

    def labels_of(self, tensor: str) -> Array | None:
        """Returns the labels that may be meant for a tensor."""
        if self.labels is None or not self.labels.dtype.names:
            return self.labels
        return self.labels[tensor] if tensor in self.labels.dtype.names else None

    def counted(self, result: Array) -> Array:
        """Returns a result without its padding, and with a row for each sample where it can."""
        if self.rows and result.shape[:1] == (self.rows,):
            return result[: len(self.samples)]
        return result[None] if len(self.samples) == 1 else result

    def has_rows(self, counted: Array) -> bool:
        """Returns whether what `counted` gave has a row for each sample."""
        return counted.shape[:1] == (len(self.samples),)

    def sample_at(self, index: int, row_size: int) -> int | None:
        """Returns the sample that an element belongs to, or None if that cannot be told.

        `index` is its flat index, and `row_size` is 0 in a result that has no rows.
        """
        if row_size:
            return self.samples[index // row_size]
        return self.samples[0] if self.count == 1 else None


@dataclass(frozen=True)
class Trial:
    """The inputs of a comparison.

    Attributes:
        batches: The feeds of each run, by the first graph's tensors.
        ran_on: What they are, in words such as "360 samples".
        notes: What else a reader of the results should know about them.
        doubts: Why a difference in the results may mean less than it seems to.
    """

    batches: Sequence[Batch]
    ran_on: str
    notes: Sequence[str] = ()
    doubts: Sequence[str] = ()

    @property
    def inputs(self) -> list[TensorId]:
        """The tensors that are fed."""
        return list(dict.fromkeys(key for batch in self.batches for key in batch.fed))


def with_progress(batches: Sequence[Batch], label: str) -> Iterator[Batch]:
    """Yields batches, and shows how many of their samples are done."""
    with progress_bar(sum(batch.count for batch in batches), "sample", label) as bar:
        for batch in batches:
            yield batch
            bar.update(batch.count)
