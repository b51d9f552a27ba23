"""Spells the library's parameters by the labels of a form's controls."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tfnb.spelling import PYTHON, Spelling


@dataclass(frozen=True)
class LabelSpelling(Spelling):
    """The spelling of one form. What it has no control for is spelt as in Python.

    Attributes:
        labels: The label of the control for each parameter or function.

    >>> LabelSpelling({"outputs": "Outputs"}).arguments({"outputs": "a,b"})
    'a,b in "Outputs"'
    """

    labels: Mapping[str, str]

    def parameter(self, name: str, of: str | None) -> str:
        """Returns the label of a parameter's control."""
        return f'"{self.labels[name]}"' if name in self.labels else PYTHON.parameter(name, of)

    def arguments(self, values: Mapping[str, Any]) -> str:
        """Says which value to put in which control."""
        return " and ".join(self._argument(name, value) for name, value in values.items())

    def function(self, name: str) -> str:
        """Returns the label of the button that calls a function."""
        return f'"{self.labels[name]}"' if name in self.labels else PYTHON.function(name)

    def _argument(self, name: str, value: Any) -> str:
        if name not in self.labels:
            return PYTHON.arguments({name: value})
        if isinstance(value, Mapping):
            value = " and ".join(",".join(map(str, dims)) for dims in value.values())
        label = self.parameter(name, None)
        return label if value is True else f"{value} in {label}"
