"""Parses the values of flags."""

from typing import Any

from tfnb.commands.command import UsageError
from tfnb.core import names
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError


def parse_input_shapes(flags: list[str] | None) -> dict[str, Any]:
    """Returns the dimensions that `--input_shape` flags give, by tensor name.

    >>> parse_input_shapes(["image=?,224,224,3", "rate="])
    {'image': (None, 224, 224, 3), 'rate': ()}
    """
    shapes = {}
    for flag in flags or ():
        name, _, text = names.unquoted(flag).rpartition("=")
        try:
            shapes[name] = Shape.parse(names.unquoted(text)).dims
        except TfnbError:
            name = ""
        if not name:
            raise UsageError(
                f"--input_shape takes NAME=1,224,224,3, with ? for unknown, not {flag!r}"
            )
    return shapes
