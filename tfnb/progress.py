"""Shows how far a long job has got: as a bar on stderr, or as text wherever a form wants it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tqdm import tqdm

_SECONDS_BEFORE_PROGRESS = 2
_SECONDS_BETWEEN_UPDATES = 1
_listener: ContextVar[Callable[[str], object] | None] = ContextVar("listener", default=None)


@contextmanager
def reported_to(listener: Callable[[str], object]) -> Iterator[None]:
    """Sends progress inside the block to a function, as lines like "3 of 360 samples"."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def progress_bar(total: int, unit: str, label: str = "", *, is_shown: bool = True) -> tqdm[Any]:
    """Returns a progress bar, which appears once the job has taken two seconds."""
    from tqdm import tqdm

    options: dict[str, Any] = {
        "delay": _SECONDS_BEFORE_PROGRESS,
        "mininterval": _SECONDS_BETWEEN_UPDATES,
    }
    if not is_shown:  # Otherwise tqdm decides, by TQDM_DISABLE.
        options["disable"] = True
    if listener := _listener.get():
        options["file"] = SimpleNamespace(write=lambda s: s.strip() and listener(s.strip()))
        options["bar_format"] = f"{label and f'{label}: '}{{n:,}} of {{total:,}} {unit}s"
    return tqdm(total=total, unit=unit, desc=label, leave=False, **options)
