"""What completion offers, and the part of the text that it replaces."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple


class Matches(NamedTuple):
    """The texts that could replace some characters before the cursor.

    Attributes:
        replaced: How many characters.
        kinds: Each text, in order, with a word for what it is, which a front end shows beside it.
    """

    replaced: int
    kinds: Mapping[str, str]


def starting(prefix: str, **texts: Iterable[str]) -> dict[str, str]:
    """Returns the texts that start with a prefix, each with the first kind that it is listed under.

    >>> starting("d", command=["draw", "run"], example=["digits", "draw"])
    {'draw': 'command', 'digits': 'example'}
    """
    found: dict[str, str] = {}
    for kind, listed in texts.items():
        for text in listed:
            if text.startswith(prefix):
                found.setdefault(text, kind)
    return found


def own_variables(variables: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a notebook's variables without those that IPython adds."""
    return {k: v for k, v in variables.items() if not k.startswith("_") and k not in ("In", "Out")}
