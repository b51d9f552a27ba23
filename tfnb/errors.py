"""The errors and the warning that tfnb raises, and help with wording them."""

import difflib
import itertools
import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager


class TfnbError(Exception):
    """The base of every error that bad input causes. Its message says why, and what to do.

    One for a name that is not in a graph or a checkpoint is a `KeyError` too.

    >>> import tfnb
    >>> try:
    ...     tfnb.load("tfadd")["x_y_sun"]
    ... except tfnb.TfnbError as error:
    ...     print(error)
    no node 'x_y_sun' in tfadd; did you mean 'x_y_sum'?
    """

    def __str__(self) -> str:
        # Not `super()`, which for a KeyError would add quotes.
        return escape_controls(Exception.__str__(self))

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback.
        return [f"TfnbError: {self}"]


class MissingKeyError(TfnbError, KeyError):
    """A node, tensor, function or signature of that name does not exist."""


class TfnbWarning(UserWarning):
    """The work went on, but the user should know something about the result."""


def reworded(error: Exception, message: str) -> TfnbError:
    """Returns an error with a fuller message, which is a `KeyError` if the original is one."""
    return MissingKeyError(message) if isinstance(error, KeyError) else TfnbError(message)


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yields an error and each one that it rewords, also those that a traceback would hide."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


@contextmanager
def explaining_system_errors() -> Iterator[None]:
    """Turns running out of memory, and writing to a closed pipe, into a `TfnbError`."""
    try:
        yield
    except MemoryError as error:
        # The frames hold what filled the memory, and a notebook keeps the last traceback.
        traceback.clear_frames(error.__traceback__)
        detail = f" ({error})" if str(error) else ""
        raise TfnbError(
            f"there is not enough memory{detail}; try a smaller input or a part of the model"
        ) from None
    except BrokenPipeError:
        raise TfnbError("a program stopped reading what tfnb was writing to it") from None


def escape_controls(text: str) -> str:
    """Spells out what could steer a terminal. Line breaks stay."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def warn(message: str) -> None:
    """Issues a `TfnbWarning` from the line that called into tfnb."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    packages = (frame.f_globals.get("__name__", "").partition(".")[0] for frame in frames)
    outermost = max(level for level, name in enumerate(packages, 1) if name == "tfnb")
    warnings.warn(escape_controls(message), TfnbWarning, stacklevel=outermost + 1)


def suggestion(name: str, known: Iterable[str]) -> str:
    """Returns "; did you mean ...?" with the known names nearest to a misspelt one, or "".

    >>> suggestion("conv1/Rleu", ["conv1/Relu", "pool"])
    "; did you mean 'conv1/Relu'?"
    """
    by_lower = {other.lower(): other for other in known}
    wanted = name.lower()
    near = [other for other in by_lower if other.endswith(f"/{wanted}")][:3]
    near = (
        near or [other for other in by_lower if "/" in other and wanted.endswith(f"/{other}")][:3]
    )
    if wanted in by_lower:
        near = [wanted]
    if not near:
        # difflib is slow on a whole large graph, so it sees only names with the most in common.
        pairs = set(itertools.pairwise(wanted))
        likely = sorted(by_lower, key=lambda other: len(pairs ^ set(itertools.pairwise(other))))
        near = difflib.get_close_matches(wanted, likely[:200], n=3, cutoff=0.6)
        scores = [difflib.SequenceMatcher(None, other, wanted).ratio() for other in near]
        near = [other for other, s in zip(near, scores, strict=True) if s > scores[0] - 0.04]
    return f"; did you mean {' or '.join(repr(by_lower[n]) for n in near)}?" if near else ""


def choices(name: str, known: Iterable[str]) -> str:
    """Returns a `suggestion`, or a list of the known names when none is near."""
    names = list(known)
    return suggestion(name, names) or (f"; there is {listing(names)}" if names else "")


def listing(names: Sequence[str], limit: int = 8) -> str:
    """Quotes the first few names.

    >>> listing(["a", "b", "c"], limit=2)
    "'a', 'b' and 1 more"
    """
    shown = ", ".join(map(repr, names[:limit]))
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def one_of(words: Sequence[str]) -> str:
    """Lists alternatives.

    >>> one_of(["PNG"]), one_of(["PNG", "JPEG", "GIF"])
    ('PNG', 'PNG, JPEG or GIF')
    """
    *others, last = words
    return f"{', '.join(others)} or {last}" if others else last


def type_of(value: object) -> str:
    """Names a value's type, with its article.

    >>> type_of(3), type_of([])
    ('an int', 'a list')
    """
    name = type(value).__name__
    return f"{'an' if name.lower().startswith((*'aeio', 'nd')) else 'a'} {name}"


def counted(count: int, noun: str) -> str:
    """Returns "1 node" or "1,200 nodes"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
