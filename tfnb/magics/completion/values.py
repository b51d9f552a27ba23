"""Completes the value of an argument.

An argument's `choices` say what it takes, or else the placeholder that its help shows, such as
`MODEL` or `A,B`. So a new argument completes without a word here, if it uses one of these.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tfnb import examples
from tfnb.commands.command import Argument
from tfnb.core import names, op_table
from tfnb.core.graph import Graph
from tfnb.magics.completion.matches import own_variables, starting
from tfnb.magics.completion.model_names import ModelNames, model_names
from tfnb.rewrite.pipeline import registry
from tfnb.views.explorer.colours import MODES, VALUE_MODES
from tfnb.views.pictures.kinds import KINDS

Found = dict[str, str]
# With more names than this, those in one scope are offered as that scope, as files in a folder are.
_MAX_NAMES = 300
_MODELS = ("MODEL", "BEFORE", "AFTER", "MODEL,...")


@dataclass
class Request:
    """An argument to complete, and the values that the rest of the line gives to its others."""

    argument: Argument
    given: list[tuple[Argument, str]]
    variables: Mapping[str, Any]

    def setting(self, flag: str) -> str | None:
        """Returns what the line gives for a flag."""
        return next((value for other, value in self.given if flag in other.flags), None)

    @cached_property
    def model(self) -> ModelNames:
        """The names in the first model that the line gives."""
        word = next((value for other, value in self.given if other.placeholder in _MODELS), "")
        name = expanded[1] if (expanded := re.fullmatch(r"(?:\$|\{)(\w+)\}?", word)) else word
        index = self.setting("--index") or ""
        return model_names(
            self.variables.get(name, name) if name else None,
            self.setting("--tags"),
            int(index) if re.fullmatch(r"-?\d+", index) else 0,
            self.setting("--signature"),
        )

    def variables_of(self, *types: type) -> list[str]:
        """Returns the notebook's variables of some types, and not IPython's own."""
        own = own_variables(self.variables)
        return [name for name, value in own.items() if isinstance(value, types)]


def complete(request: Request, value: str) -> tuple[int, Found]:
    """Returns where in a value its matches start, and the matches."""
    if choices := request.argument.settings.get("choices"):
        return 0, starting(value, choice=choices)
    if request.argument.placeholder not in COMPLETERS:
        return 0, {}
    separators, completer = COMPLETERS[request.argument.placeholder]
    start = max((value.rfind(separator) + 1 for separator in separators), default=0)
    if separators:
        start = len(value) - len(value[start:].lstrip())
    return start, completer(request, value[start:], value[:start])


def _paths(request: Request, prefix: str, before: str) -> Found:
    """Offers files and folders. Hidden ones are offered once their dot is typed."""
    if prefix == "~":
        return {"~/": "path"}
    name = os.path.basename(prefix)
    folder = prefix.removesuffix(name)
    try:
        with os.scandir(os.path.expanduser(folder) or os.curdir) as entries:
            found = [
                folder + entry.name + ("/" if os.path.isdir(entry) else "")
                for entry in entries
                if entry.name.startswith(name) and (name or not entry.name.startswith("."))
            ]
    except (OSError, ValueError):
        return {}
    return dict.fromkeys(sorted(found), "path")


def _models(request: Request, prefix: str, before: str) -> Found:
    texts = (name for name in request.variables_of(str) if os.path.exists(request.variables[name]))
    variables = [*request.variables_of(Graph, os.PathLike), *texts]
    found = starting(prefix, variable=variables, example=examples.NAMES)
    return found | _paths(request, prefix, before)


def _data(request: Request, prefix: str, before: str) -> Found:
    """Offers files, and the variables that could hold arrays."""
    variables = request.variables_of(Mapping, list, np.ndarray, os.PathLike)
    return starting(prefix, variable=variables) | _paths(request, prefix, before)


def _colours(request: Request, prefix: str, before: str) -> Found:
    return starting(prefix, variable=request.variables_of(Mapping, pd.Series))


def _colours_or_modes(request: Request, prefix: str, before: str) -> Found:
    return starting(prefix, choice=MODES + VALUE_MODES) | _colours(request, prefix, before)


def _nodes(request: Request, prefix: str, before: str) -> Found:
    """Offers a signature's keys, nodes and aliases."""
    model = request.model
    keys = {"input": model.input_keys if model.signatures else (), "output": model.output_keys}
    return _by_scope(prefix, starting(prefix, **keys, node=model.nodes, alias=model.aliases))


def _tensors(request: Request, prefix: str, before: str) -> Found:
    """Offers a signature's keys and nodes, and after a colon a node's ports."""
    model, (node, colon, _) = request.model, prefix.rpartition(":")
    if colon:
        return starting(prefix, tensor=(f"{node}:{n}" for n in range(model.nodes.get(node, 0))))
    nodes: Iterable[str] = model.nodes
    if re.search("input|feed", request.argument.flags[-1]):
        nodes = (name for name in nodes if name not in model.nested)
        found = starting(prefix, input=model.input_keys, node=nodes, alias=model.aliases)
    else:
        found = starting(prefix, output=model.output_keys, node=nodes, alias=model.aliases)
    return _by_scope(prefix, found)


def _shapes(request: Request, prefix: str, before: str) -> Found:
    """Offers the inputs, or if none matches any other tensor, each with the `=` that follows."""
    found = starting(prefix, input=request.model.input_keys) or _tensors(request, prefix, before)
    return {name if kind == "scope" else f"{name}=": kind for name, kind in found.items()}


def _by_scope(prefix: str, found: Found) -> Found:
    """Returns a few names as they are, and many only as far as their next scope."""
    if len(found) <= _MAX_NAMES:
        return found
    depth = max(len(prefix), len(names.common_scope(found)) + 1)
    ends = ((name, kind, name.find("/", depth) + 1) for name, kind in found.items())
    return dict((name[:end], "scope") if end else (name, kind) for name, kind, end in ends)


def _passes(request: Request, prefix: str, before: str) -> Found:
    """Offers passes, and inside one's brackets its parameters."""
    if not (call := re.search(r"(\w+)\s*\([^()]*\Z", before)):
        return starting(prefix, transform=registry.names())
    if call[1] not in registry.names() or before.rstrip().endswith("="):
        return {}
    parameters = [*registry.parameters(call[1]), "ignore_errors"]
    return starting(prefix, parameter=(f"{name}=" for name in parameters))


Completer = Callable[[Request, str, str], Found]


def _listed(kind: str, texts: Callable[[Request], Iterable[str]]) -> Completer:
    return lambda request, prefix, before: starting(prefix, **{kind: texts(request)})


# For each placeholder, what separates its items, and the function that completes the last item.
# That function gets the item so far, and the text before it.
COMPLETERS: dict[str, tuple[str, Completer]] = {
    **dict.fromkeys(("MODEL", "BEFORE", "AFTER"), ("", _models)),
    "MODEL,...": (",", _models),
    **dict.fromkeys(("PATH", "FILE", "FILE.svg", "OUT", "OUT.npz", "DIR", "PYTHON"), ("", _paths)),
    **dict.fromkeys(("IN.npz", "CHECKPOINT", "KEY"), ("", _data)),
    "[NAME=]FILE": ("=", _paths),
    "VARIABLE": ("", _colours),
    "COLORS": ("", _colours_or_modes),
    **dict.fromkeys(("NODE", "LOOP"), ("", _nodes)),
    "KIND": ("", _listed("choice", lambda request: [kind.replace(" ", "_") for kind in KINDS])),
    "LOW,HIGH": ("", _listed("choice", lambda request: ("0,1", "-1,1", "0,255"))),
    **dict.fromkeys(("A,B", "C,D"), (",", _tensors)),
    "KEY=TENSOR,...": (",=", _tensors),
    "NAME=1,224,224,3": ("", _shapes),
    "SCOPE": ("", _listed("scope", lambda request: request.model.scopes)),
    "FUNCTION": ("", _listed("function", lambda request: request.model.functions)),
    "SIGNATURE": ("", _listed("signature", lambda request: request.model.signatures)),
    "TAGS": ("", _listed("tags", lambda request: request.model.tags)),
    "PASSES": (" \t(),=", _passes),
    "1.15|2.22": ("", _listed("choice", lambda request: op_table.SHIPPED)),
    "true|false": ("", _listed("choice", lambda request: ("true", "false"))),
}
