"""Shares the work of a kernel among the cores.

BLAS has threads of its own, but they help only with matrix products, and between two products they
spin, which takes the cores from anything else. On a busy machine that slows a run many times over.
So during a run BLAS is held to one thread, and kernels cut their work into parts for as many
threads as it had. Whatever limits BLAS, such as `OPENBLAS_NUM_THREADS`, therefore limits these too.
A BLAS other than OpenBLAS keeps its threads, and kernels then use one.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

# Each thread needs Python's global lock between two calls of NumPy, so more would only queue.
_MOST_THREADS = 8
# Work is worth waking a thread for from about this many of BLAS's multiply-adds on.
FEWEST_SHARED_STEPS = 1 << 24
# Writing an element, or a multiply-add outside BLAS, takes as long as this many of those.
STEPS_PER_ELEMENT = 16

# A part of an array, as a slice for each of its axes.
Block = tuple[slice, ...]


@cache
def _openblas() -> Any:
    """Returns the control of the BLAS that NumPy's wheels bring, with one limit per process."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(internal_api="openblas").select(threading_layer="pthreads")


def _blas_threads() -> int:
    return max((library.num_threads for library in _openblas().lib_controllers), default=1)


class ThreadPool:
    """Threads that take BLAS's place."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        """Forgets all threads, as a forked process must."""
        self._starting, self._holding = threading.Lock(), threading.Lock()
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._workers, self._size = 0, 1

    @contextmanager
    def in_place_of_blas(self) -> Iterator[int]:
        """Holds BLAS to one thread inside the block, and gives the number of threads to use.

        Blocks may nest, and several threads may be in one. The first to come holds BLAS, since
        only the thread that limited it can give it back.
        """
        holding = self._holding
        if not holding.acquire(blocking=False):
            yield self._size
            return
        try:
            before = _blas_threads()
            with _openblas().limit(limits=1):
                self._size = min(before, _MOST_THREADS) if _blas_threads() == 1 else 1
                yield self._size
        finally:
            holding.release()

    def for_each(self, task: Callable[[T], object], parts: Sequence[T]) -> None:
        """Calls a function with each part, and returns when all calls have.

        The calling thread takes parts too, so it never waits for a thread that has not started.
        """
        helpers = min(len(parts), self._size) - 1
        if helpers < 1:
            for part in parts:
                task(part)
            return
        self._start(helpers)
        job = _Job(task, parts)
        for _ in range(helpers):
            self._jobs.put(job.help)
        job.finish()

    def _start(self, workers: int) -> None:
        with self._starting:
            while self._workers < workers:
                threading.Thread(target=_serve, args=[self._jobs], name="tfnb", daemon=True).start()
                self._workers += 1


def _serve(jobs: "SimpleQueue[Callable[[], None]]") -> None:
    while True:
        jobs.get()()


class _Job:
    """The parts of one piece of work that no thread has taken yet.

    The caller starts at one end and its helpers at the other. From one layer to the next, each then
    works on the part of the image that is in its own cache.
    """

    def __init__(self, task: Callable[[Any], object], parts: Sequence[Any]) -> None:
        self._count = len(parts)
        self._waiting = deque((task, part) for part in parts)
        self._outcomes: SimpleQueue[Exception | None] = SimpleQueue()
        self._float_errors: dict[str, Any] = {"call": np.geterrcall(), **np.geterr()}

    def help(self) -> None:
        """Takes parts on another thread, treating floating-point errors as the caller does."""
        if self._waiting:
            with np.errstate(**self._float_errors):
                self._take_parts(self._waiting.pop)

    def finish(self) -> None:
        """Takes parts until none is left, waits for the other threads', and raises any error."""
        try:
            self._take_parts(self._waiting.popleft)
        finally:
            self._waiting.clear()
        for error in [self._outcomes.get() for _ in range(self._count)]:
            if error:
                raise error

    def _take_parts(self, take: Callable[[], tuple[Any, Any]]) -> None:
        while True:
            try:
                task, part = take()
            except IndexError:
                return
            try:
                task(part)
            except Exception as error:
                self._outcomes.put(error)
            else:
                self._outcomes.put(None)


def even_slices(length: int, count: int, multiple: int = 1) -> list[slice]:
    """Cuts a length into at most `count` slices of one size, but for a shorter last one.

    >>> even_slices(40, 2, multiple=16)
    [slice(0, 32, None), slice(32, 64, None)]
    """
    step = max(-(-length // (count * multiple)), 1) * multiple
    return [slice(start, start + step) for start in range(0, length, step)]


def blocks_along(shape: Sequence[int], axis: int, count: int, multiple: int = 1) -> list[Block]:
    """Cuts an array along one axis, as `even_slices` does."""
    before, after = (slice(None),) * axis, (slice(None),) * (len(shape) - axis - 1)
    return [(*before, part, *after) for part in even_slices(shape[axis], count, multiple)]


POOL = ThreadPool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=POOL.restart)
