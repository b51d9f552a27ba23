"""Reports a checkpoint that cannot be trusted."""

from collections.abc import Iterator
from contextlib import contextmanager

from google.protobuf.message import DecodeError

from tfnb.core.checkpoint import Checkpoint
from tfnb.errors import TfnbError


class DamagedCheckpointError(TfnbError):
    """A checkpoint's file is missing, cut off or corrupt."""

    def __init__(self, file: str, reason: str) -> None:
        super().__init__(f"the checkpoint is damaged: {file} {reason}. Copy or download it again")


class UnreadableCheckpoint(Checkpoint):
    """Stands for a checkpoint that could not be opened, so that its graph still loads.

    Attributes:
        reason: The error to give when its values are asked for.
    """

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, None, {})
        self.reason = reason


@contextmanager
def parsing(file: str) -> Iterator[None]:
    """Turns a parsing failure inside the block into a `DamagedCheckpointError`.

    It is for bytes that pass their checksum and still make no sense.
    """
    try:
        yield
    except (DecodeError, IndexError, ValueError):
        raise DamagedCheckpointError(file, "has a record that cannot be read") from None
