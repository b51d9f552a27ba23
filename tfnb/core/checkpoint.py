"""The saved values of variables."""

from collections.abc import Iterator, Mapping

from tfnb.core.dtypes import Array
from tfnb.core.immutable import FrozenDict
from tfnb.core.tensor import Tensor
from tfnb.display import Displayable
from tfnb.errors import MissingKeyError, counted, suggestion


class Checkpoint(Displayable, Mapping[str, Array], view="checkpoint"):
    """A read-only mapping from the names in a checkpoint to NumPy arrays.

    `load_checkpoint` returns one. Each array is read, and its checksum verified, when it is asked
    for. `checkpoint[name]` raises a `TfnbError` if the data is damaged, and one that is also a
    `KeyError` if there is no such name.

    Attributes:
        name: What messages call it.
        version: 1 or 2, or None for values that did not come from one file format.
        tensors: A `Tensor` for each name, which tells its dtype and shape without being read.
    """

    def __init__(self, name: str, version: int | None, tensors: Mapping[str, Tensor]) -> None:
        self.name = name
        self.version = version
        self.tensors: Mapping[str, Tensor] = FrozenDict(sorted(tensors.items()))

    def __getitem__(self, key: str) -> Array:
        if key not in self.tensors:
            hint = suggestion(str(key), self.tensors)
            raise MissingKeyError(f"no tensor {key!r} in {self.name}{hint}")
        return self.tensors[key].numpy()

    def __contains__(self, key: object) -> bool:
        return key in self.tensors

    def __iter__(self) -> Iterator[str]:
        return iter(self.tensors)

    def __len__(self) -> int:
        return len(self.tensors)

    def __repr__(self) -> str:
        return f"<Checkpoint of {counted(len(self), 'tensor')}>"

    __str__ = __repr__
