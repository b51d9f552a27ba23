"""Bounds the memory that a run's values take together."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from numpy import empty, ndarray

from tfnb.core import limits
from tfnb.ops.state import Handle
from tfnb.ops.support.arrays import size_in_bytes


class Spare(Protocol):
    """Values that are kept beside a run, and that give way when it needs the room."""

    nbytes: int

    def shrink_to(self, nbytes: int) -> None: ...


class MemoryBudget:
    """The bytes that one run may hold at once. What it is fed is the caller's, and does not count.

    Adding up every new value is cheap, and gives too much, since values are dropped. So the ones
    that are still held are counted only when that sum reaches the limit.

    Attributes:
        stores: The collections that the run keeps its values in.
    """

    def __init__(self, spare: Spare | None = None) -> None:
        self._limit, self._spare = limits.RUN_BYTES.value, spare
        self._at_most = spare.nbytes if spare else 0
        self.stores: list[Collection[Any]] = []
        self._fed: list[Any] = []

    @contextmanager
    def run(self, fed: Iterable[Any], stores: Iterable[Collection[Any]]) -> Iterator[None]:
        """Counts what is in some more `stores` meanwhile, less the outermost run's feeds."""
        before = self.stores
        if not before:
            self._fed = list(fed)
        self.stores = [*before, *stores]
        try:
            yield
        finally:
            self.stores = before

    def reserve(self, size: int) -> None:
        """Raises if there is no room for so many more bytes."""
        if self._at_most + size > self._limit:
            self._recount((), size)

    def add(self, values: list[Any]) -> None:
        """Counts some new values, and raises if they take the run over its limit."""
        for value in values:
            if type(value) is ndarray:
                self._at_most += size_in_bytes(value) if value.dtype.hasobject else value.nbytes
        if self._at_most > self._limit:
            self._recount(values, 0)

    def _recount(self, new: Iterable[Any], reserved: int) -> None:
        held = _sizes([*new, *(value for store in self.stores for value in store)])
        self._at_most = sum(held[key] for key in held.keys() - _sizes(self._fed).keys())
        if self._at_most + reserved > self._limit:
            raise limits.RUN_BYTES.error(f"a run that needs {self._at_most + reserved:,} bytes")
        if self._spare:
            self._spare.shrink_to((self._limit - self._at_most - reserved) // 2)
            self._at_most += self._spare.nbytes


def reuse_freed_arrays() -> None:
    """Makes the C library keep the memory of freed arrays for new ones, up to some 60 MB.

    Otherwise each run gets fresh pages from the system, and waits for each to be mapped. On Linux,
    the library keeps twice the size of the largest block under 32 MiB that has been freed.
    """
    empty(31 << 20, "uint8")


def bytes_held(values: Iterable[Any]) -> int:
    """Returns the size of the buffers that some values keep alive."""
    return sum(_sizes(values).values())


def _sizes(values: Iterable[Any]) -> dict[int, int]:
    """Returns the size of each buffer behind some values, by its id. Views share one."""
    sizes, pending = dict[int, int](), list(values)
    while pending:
        value = pending.pop()
        while isinstance(value, ndarray) and isinstance(value.base, ndarray | bytes):
            value = value.base
        if id(value) in sizes:
            continue
        if isinstance(value, ndarray):
            sizes[id(value)] = size_in_bytes(value)
        elif isinstance(value, bytes):
            sizes[id(value)] = len(value)
        elif isinstance(value, Handle | list):
            sizes[id(value)] = 0
            pending += value if isinstance(value, list) else value.contents()
    return sizes
