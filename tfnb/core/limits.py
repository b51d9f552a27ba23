"""Bounds on the memory and time that a graph may ask for. An environment variable raises each."""

import os
from collections.abc import Callable
from typing import NamedTuple

from tfnb.core import machine
from tfnb.errors import TfnbError, causes


class LimitError(TfnbError):
    """Some work is over a limit. The message says how to raise that."""


class Limit(NamedTuple):
    """A bound on some quantity, which the environment variable `variable` overrides.

    Where `ceiling` is given, it returns what the machine allows, which may lower the default.
    """

    variable: str
    default: int
    unit: str
    ceiling: Callable[[], int] | None = None

    @property
    def value(self) -> int:
        """The bound that is in force now."""
        text = os.environ.get(self.variable)
        if text is None:
            return min(self.default, self.ceiling()) if self.ceiling else self.default
        if not text.strip().isdecimal():
            raise TfnbError(f"{self.variable} must be a whole number, not {text!r}")
        return int(text)

    def error(self, subject: str) -> LimitError:
        """Returns the error that says `subject` is over the limit, and how to raise the limit."""
        return LimitError(
            f"{subject} is over the limit of {self.value:,} {self.unit}; set the environment "
            f"variable {self.variable} to raise it"
        )

    def check(self, amount: int, subject: str) -> None:
        """Raises if an amount is over the limit."""
        if amount > self.value:
            raise self.error(subject)


def is_exceeded(error: Exception) -> bool:
    """Returns whether an error, however it was reworded, is about a limit or the memory."""
    return any(isinstance(cause, LimitError | MemoryError) for cause in causes(error))


# What Python, the libraries and a Jupyter server beside them take.
_PROCESS_BYTES = 384 << 20


def _run_room() -> int:
    """Returns half of what the process leaves. The other half is for a kernel's working copies."""
    memory = machine.memory_bytes()
    return max(memory - _PROCESS_BYTES, memory // 4) // 2


FILE_BYTES = Limit("TFNB_MAX_FILE_BYTES", (1 << 31) - 1, "bytes in a protobuf file")
TEXT_BYTES = Limit("TFNB_MAX_TEXT_BYTES", 1 << 30, "bytes of text")
UNPACKED_BYTES = Limit("TFNB_MAX_UNPACKED_BYTES", 1 << 33, "bytes unpacked from an archive")
ARCHIVE_FILES = Limit("TFNB_MAX_ARCHIVE_FILES", 200_000, "files in an archive")
TENSOR_BYTES = Limit("TFNB_MAX_TENSOR_BYTES", 1 << 32, "bytes", lambda: _run_room() * 2 // 3)
RUN_BYTES = Limit("TFNB_MAX_RUN_BYTES", 1 << 62, "bytes held at once", _run_room)
IMAGE_PIXELS = Limit("TFNB_MAX_IMAGE_PIXELS", 64_000_000, "pixels")
ITERATIONS = Limit("TFNB_MAX_ITERATIONS", 100_000, "iterations")
NODES = Limit("TFNB_MAX_NODES", 5_000_000, "nodes")
COPIED_NODES = Limit("TFNB_MAX_COPIED_NODES", 50_000, "copied nodes")
FOLD_STEPS = Limit("TFNB_MAX_FOLD_STEPS", 250_000_000, "steps")
LAYOUT_SECONDS = Limit("TFNB_MAX_LAYOUT_SECONDS", 60, "seconds")
LITE_SECONDS = Limit("TFNB_MAX_LITE_SECONDS", 120, "seconds")
CALL_DEPTH = Limit("TFNB_MAX_CALL_DEPTH", 64, "nested calls")
LIST_ITEMS = Limit("TFNB_MAX_LIST_ITEMS", 1_000_000, "items")
REPEATS = Limit("TFNB_MAX_REPEATS", 1_000_000, "calls and iterations in all")

# protobuf's own, in TensorFlow too, so nothing raises it.
NESTING = 100


def nesting_error(subject: str) -> TfnbError:
    """Returns the error for a message that is nested deeper than protobuf reads."""
    return TfnbError(f"{subject} is nested too deeply: protobuf's limit is {NESTING} levels")
