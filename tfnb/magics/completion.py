"""Completes `%tfgraph` lines when Tab is pressed."""

import glob
import os
from collections.abc import Iterator
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from tfnb.commands.reading import SHOW
from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.magics.widgets import COMMANDS
from tfnb.model.choose import usual_model
from tfnb.model.flat import offered


def complete(shell: InteractiveShell, event: Any) -> list[str]:
    """Completes commands, flags, their choices, paths, graphs and the names in a graph."""
    typed = event.text_until_cursor.partition("%tfgraph")[2]
    before = typed.split()
    word = before.pop() if before and not typed[-1].isspace() else ""
    matches = [
        found for found in _candidates(before, word, shell.user_ns) if found.startswith(word)
    ]
    # IPython replaces only what it takes for the last word, which may be less than ours.
    return [match[len(word) - len(event.symbol) :] for match in matches] or [event.symbol]


def _candidates(before: list[str], word: str, variables: dict[str, Any]) -> Iterator[str]:
    """Yields what could follow the words `before`. The caller filters them by `word`."""
    command = COMMANDS.get(before[0], SHOW) if before else SHOW
    graphs = {k: v for k, v in variables.items() if isinstance(v, Graph) and not k.startswith("_")}
    last = before[-1] if before else ""
    graph = next((graphs[name] for name in before if name in graphs), None)
    choices = [
        c for a in command.arguments if last in a.flags for c in a.settings.get("choices", ())
    ]
    if word.startswith("-"):
        yield from command.flags
    elif choices:
        yield from choices
    elif graph is not None and last in ("--around", "--scope", "--function", "--signature"):
        known = {**usual_model(graph).by_name, **graph.by_name}
        yield from {
            "--around": known,
            "--scope": {scope for name in known for scope in names.scopes_of(name)},
            "--function": graph.functions,
            "--signature": offered(graph),
        }[last]
    else:
        yield from () if before else COMMANDS
        yield from graphs
        for path in glob.glob(f"{glob.escape(word)}*"):
            yield f"{path}/" if os.path.isdir(path) else path
