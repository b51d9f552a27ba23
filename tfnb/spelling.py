"""Spells the parameters and functions that a message names, as the user would type them.

The library names them as Python does. A front end that has other words, such as flags or the
labels of a form, does its work inside `using`.

>>> f"{arguments(max_nodes=400)} draws them all"
'`max_nodes=400` draws them all'
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

# Any other flag has the name of its parameter.
_FLAGS = {"input_shapes": "input_shape", "size": "image_size"}


class Spelling:
    """Python's spelling. Each other front end overrides these methods."""

    has_diagram_options = True

    def parameter(self, name: str, of: str | None) -> str:
        return f"`tfnb.{of}(..., {name}=)`" if of else f"`{name}=`"

    def arguments(self, values: Mapping[str, Any]) -> str:
        return f"`{', '.join(f'{name}={value!r}' for name, value in values.items())}`"

    def function(self, name: str) -> str:
        return f"`tfnb.{name}`"

    def term(self, name: str) -> str:
        return name


PYTHON = Spelling()
_current = ContextVar("spelling", default=PYTHON)
_marked: ContextVar[tuple[object, Spelling]] = ContextVar("marked", default=(None, PYTHON))


@contextmanager
def using(spelling: Spelling) -> Iterator[None]:
    """Makes the messages that are worded inside the block use a spelling."""
    token = _current.set(spelling)
    try:
        yield
    finally:
        _current.reset(token)


def mark_result(result: object = None, spelling: Spelling = PYTHON) -> None:
    """Notes how to spell the result that a front end has just returned, or forgets the last one.

    A notebook shows a magic's result only after the magic's `using` block has ended.
    """
    _marked.set((result, spelling))


def of_result(result: object) -> Spelling:
    """Returns the spelling in which to show a result."""
    marked, spelling = _marked.get()
    return spelling if marked is result else _current.get()


def parameter(name: str, *, of: str | None = None) -> str:
    """Spells a parameter. `of` is the function that takes it, if the one called may not."""
    return _current.get().parameter(name, of)


def arguments(**values: Any) -> str:
    """Spells parameters with the values that the user should give them."""
    return _current.get().arguments(values)


def function(name: str) -> str:
    """Spells a public function."""
    return _current.get().function(name)


def term(name: str) -> str:
    """Spells a pass or a build option, for which a form may have a control."""
    return _current.get().term(name)


def has_diagram_options() -> bool:
    """Returns whether the user can ask for another view of a diagram, as advice would suggest."""
    return _current.get().has_diagram_options


def flag(name: str) -> str:
    """Returns the shell's flag for a parameter."""
    return f"--{_FLAGS.get(name, name)}"


def shape_word(name: str, dims: Iterable[int | None]) -> str:
    """Returns an input's shape as a flag takes it, such as `image=-1,8,8,1`."""
    return f"{name}={','.join(str(-1 if dim is None else dim) for dim in dims)}"


def flag_words(values: Mapping[str, Any]) -> Iterator[str]:
    """Yields the words of a command line that give some parameters their values.

    A mapping holds shapes. Each of them repeats the flag, as each path of `checkpoint` does.
    """
    for name, value in values.items():
        if value is True:
            yield flag(name)
        elif isinstance(value, Mapping):
            for key, dims in value.items():
                yield from (flag(name), shape_word(key, dims))
        else:
            for item in value if name == "checkpoint" and isinstance(value, list) else [value]:
                yield from (flag(name), str(item))
