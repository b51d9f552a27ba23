"""Reads the texts that add nodes to an existing graph, and spares itself reading one again.

A pass gives the same text at thousands of nodes, and reading costs far more than renaming.
"""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from tfnb.core import names
from tfnb.core.binding import Literal, Output
from tfnb.core.function import Function
from tfnb.errors import TfnbError
from tfnb.io import notation
from tfnb.io.notation.scope import Host
from tfnb.io.notation.statements import Fragment, read_fragment

# Starts the names in a template. No node of a graph can be called this.
_MARK = "^"


class _NoTemplate(Exception):
    """A text has to be read for these very arguments."""


class FragmentReader:
    """A reader of texts for one graph, which keeps a template for each kind of arguments."""

    def __init__(self) -> None:
        # For each text, the arguments with which reading it has called `Host.find`.
        self._asked: dict[str, dict[tuple[str, bool], None]] = {}
        self._templates: dict[Hashable, Fragment] = {}

    def read(self, text: str, host: Host, library: Mapping[str, Function]) -> Fragment:
        """Returns what a text adds to a graph, or raises an error that points at the mistake."""
        if host.scope and text in self._asked:
            # Reading it afresh reports a mistake with the real names.
            with suppress(_NoTemplate, TfnbError):
                return self._from_template(text, host, library)
        asked: dict[tuple[str, bool], None] = {}

        def find(name: str, is_word: bool) -> Any:
            asked[name, is_word] = None
            return host.find(name, is_word)

        fragment = _read(text, host._replace(find=find), library)
        if not fragment.functions:
            self._asked[text] = asked
        return fragment

    def _from_template(self, text: str, host: Host, library: Mapping[str, Function]) -> Fragment:
        """Returns the template for a text with the real names, reading it first if it is new."""
        found = {question: host.find(*question) for question in self._asked[text]}
        key = text, *map(_kind, found.values())
        real: dict[str, str] = {}
        stand_ins = {question: _stand_in(value, real) for question, value in found.items()}

        def find(name: str, is_word: bool) -> Any:
            if (name, is_word) not in stand_ins:
                raise _NoTemplate
            return stand_ins[name, is_word]

        if key not in self._templates:
            blank = host._replace(nodes=(), scope=_MARK, find=find)
            self._templates[key] = _read(text, blank, library)
        template = self._templates[key]

        def renamed(tensor: str) -> str:
            return real.get(tensor) or host.scope + tensor.removeprefix(_MARK)

        own = [node.name for node in template.nodes]
        if any(not name.startswith(_MARK) or renamed(name) in host.nodes for name in own):
            raise _NoTemplate  # A name is given exactly, or needs a number.
        nodes = [
            node.replace(
                name=renamed(node.name),
                inputs=map(renamed, node.inputs),
                control_inputs=dict.fromkeys(
                    names.node_of(renamed(n)) for n in node.control_inputs
                ),
            )
            for node in template.nodes
        ]
        return Fragment(nodes, [], list(map(renamed, template.results)))


def _read(text: str, host: Host, library: Mapping[str, Function]) -> Fragment:
    with notation.parsed(text, "the notation") as statements:
        return read_fragment(statements, host, library)


def _kind(value: Any) -> Hashable:
    """Returns something that is equal for arguments with which a text gives the same nodes."""
    if isinstance(value, Output):
        return value.dtype, value.arg
    if isinstance(value, Literal):
        return value.name, _kind(value.value)
    if isinstance(value, list | tuple):
        return type(value), *map(_kind, value)
    if value is None or isinstance(value, int | float | str | np.number):
        return type(value).__name__, repr(value)  # 0.0 is equal to -0.0.
    raise _NoTemplate


def _stand_in(value: Any, real: dict[str, str]) -> Any:
    """Returns an argument with new names for its tensors, and notes the old ones in `real`."""
    if isinstance(value, Output):
        real[name := f"{_MARK}{len(real)}"] = value.name
        return Output(name, 0, value.dtype, value.arg)
    return [_stand_in(item, real) for item in value] if isinstance(value, list) else value
