"""Spells the library's parameters by the labels of a form's controls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tfnb.spelling import PYTHON, Spelling

# The function that takes each parameter that a message may name, and that no form offers.
_TAKEN_BY = {"initialize": "freeze", "op_table": "header"}


def shape_text(dims: Sequence[int | None]) -> str:
    """Returns dimensions as they are typed in the field for a shape."""
    return ",".join("?" if dim is None else str(dim) for dim in dims) or "[]"


def shape_label(name: str) -> str:
    """Returns the label of the field for an input's shape."""
    return f"Shape of {name}"


@dataclass(frozen=True)
class LabelSpelling(Spelling):
    """The spelling of one form. What it has no control for is spelt as a whole Python call.

    Attributes:
        labels: The label of the control for each parameter, function or pass.

    >>> LabelSpelling({"outputs": "Outputs"}).arguments({"outputs": "a,b"})
    'a,b in "Outputs"'
    >>> LabelSpelling({}).arguments({"initialize": True})
    '`tfnb.freeze(..., initialize=True)`'
    """

    labels: Mapping[str, str]
    has_diagram_options = False

    def parameter(self, name: str, of: str | None) -> str:
        """Returns the label of a parameter's control."""
        return self._label(name) or PYTHON.parameter(name, of or _TAKEN_BY.get(name))

    def arguments(self, values: Mapping[str, Any]) -> str:
        """Says which value to put in which control."""
        return " and ".join(self._argument(name, value) for name, value in values.items())

    def function(self, name: str) -> str:
        """Returns the label of the button that calls a function."""
        return self._label(name) or PYTHON.function(name)

    def term(self, name: str) -> str:
        """Returns the label of the control that runs a pass, or that stands for a build option."""
        return self._label(name) or name

    def _label(self, name: str) -> str:
        return f'"{self.labels[name]}"' if name in self.labels else ""

    def _argument(self, name: str, value: Any) -> str:
        if not (label := self._label(name)):
            if name in _TAKEN_BY:
                return f"`tfnb.{_TAKEN_BY[name]}(..., {name}={value!r})`"
            return PYTHON.arguments({name: value})
        if name == "input_shapes":
            pairs = ((shape_text(dims), shape_label(key)) for key, dims in value.items())
            return " and ".join(f'{text} in "{field}"' for text, field in pairs)
        return label if value is True else f"{value} in {label}"
