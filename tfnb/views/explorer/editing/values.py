"""Reads the new value of a weight from what is typed: a variable, numbers, or a file's path."""

import ast
import copy
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np

from tfnb.core.shape import Shape
from tfnb.errors import TfnbError, suggestion, type_of
from tfnb.io import arrays
from tfnb.io.source import Source
from tfnb.views.explorer.editing.history import Value

_NUMPY = "import numpy as np"
_WHAT_TO_TYPE = "type a variable's name, numbers such as [1, 2.5], or the path of a .npy file"


def value_for(text: str, shape: Shape, variables: Mapping[str, object]) -> Value:
    """Returns the value that a text stands for. The text is never run.

    >>> value_for("0.5", Shape((2, 3)), {}).code
    'np.full((2, 3), 0.5)'
    """
    if not text:
        raise TfnbError(_WHAT_TO_TYPE)
    if text in variables:
        held = _copy_of(text, variables[text])
        return Value(held, text, is_current=lambda: _are_alike(variables.get(text), held))
    try:
        tree = ast.parse(text, mode="eval")
        literal, code = ast.literal_eval(tree), ast.unparse(tree)
    except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        if _is_path(text):
            return from_file(text)
        if text.isidentifier():
            hint = suggestion(text, [name for name in variables if not name.startswith("_")])
            raise TfnbError(f"there is no variable {text!r}{hint}") from None
        raise TfnbError(f"cannot read {text!r}; {_WHAT_TO_TYPE}") from None
    if isinstance(literal, str) and _is_path(literal):
        return from_file(literal)
    if isinstance(literal, int | float | complex) and shape.dims and shape.size is not None:
        dims = cast(tuple[int, ...], shape.dims)
        return Value(np.full(dims, literal), f"np.full({dims}, {code})", _NUMPY)
    return Value(literal, code)


def from_file(path: str) -> Value:
    """Returns the array in a `.npy` file."""
    whole = os.path.expanduser(path)
    array, state = arrays.read_array(Source.open(Path(whole))), _state_of(whole)
    return Value(array, f"np.load({whole!r})", _NUMPY, lambda: _state_of(whole) == state)


def _state_of(path: str) -> tuple[int, ...] | None:
    """Returns what changes when a file is written or replaced, or None if it is not there."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _are_alike(now: Any, then: Any) -> bool:
    """Returns whether a variable's value is the one that was copied from it."""
    try:
        first, second = np.asarray(now), np.asarray(then)
        return np.array_equal(first, second, equal_nan=second.dtype.kind in "fc")
    except (TypeError, ValueError):
        return False


def _is_path(text: str) -> bool:
    return text.lower().endswith((".npy", ".npz")) or os.path.isfile(os.path.expanduser(text))


def _copy_of(name: str, value: object) -> object:
    """Returns a variable's value as it is now, so that a later change to it changes no edit."""
    if hasattr(value, "__array__"):
        return np.array(value)
    if isinstance(value, list | tuple | int | float | complex | str | bytes):
        return copy.deepcopy(value)
    raise TfnbError(f"{name!r} is {type_of(value)}, and not an array or a number")
