"""Defines the `%tfgraph` and `%%tfgraph` magics."""

from collections import ChainMap
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import needs_local_scope

from tfnb import spelling
from tfnb.commands.command import (
    MODEL,
    Command,
    Context,
    HelpRequested,
    UsageError,
    help_topic,
    overview,
    plain_warnings,
)
from tfnb.commands.flags import FlagSpelling
from tfnb.commands.reading import SHOW, VIEW
from tfnb.core import op_table
from tfnb.core.graph import Graph
from tfnb.display import Text
from tfnb.errors import explaining_system_errors, suggestion
from tfnb.magics import completion, pattern_cell
from tfnb.magics.cell import run_cell
from tfnb.magics.widgets import COMMANDS
from tfnb.magics.words import split
from tfnb.ops import registry
from tfnb.views.diagram import render

HELP = f"""\
%tfgraph MODEL shows a model: its summary, a diagram and its nodes. MODEL is a path or a variable.
With any option of `draw`, as in `%tfgraph MODEL --depth 2`, it shows only that diagram.
%%tfgraph [NAME] reads the cell as a graph, shows it and binds it to NAME. The cell is in text
format, or has lines like `y = Relu(MatMul(x, weights))`.
%%tfgraph find MODEL reads the cell as a pattern, and %%tfgraph replace MODEL as a pattern, a line
`->` and its replacement.
All return their result, as in `graph = %tfgraph model.pb`.

{overview(COMMANDS, "%tfgraph")}"""
_HELP = Command("help", "", (), lambda args, context: Text(HELP))


def register(shell: InteractiveShell) -> None:
    """Adds the magics and their tab completion to an IPython shell."""

    def tfgraph(line: str, cell: str | None = None, local_ns: dict[str, Any] | None = None) -> Any:
        context = Context("%tfgraph", True, ChainMap(local_ns or {}, shell.user_ns))
        result: object
        first, *rest = line.partition("#")[0].split() or [""]
        if cell is None or (first in pattern_cell.COMMANDS and rest):
            command, words = _command_of(split(line), context)
            if cell is not None:
                command = pattern_cell.command_for(first, cell, shell.user_ns)
            with _speaking_for(command.flags) as as_flags:
                try:
                    result = command(words, context)
                except HelpRequested as request:
                    result = Text(request)
        else:
            with _speaking_for(()) as as_flags:
                result = run_cell(line, cell, context, shell.user_ns)
        spelling.mark_result(result, as_flags)
        return result

    tfgraph.__doc__ = HELP
    shell.register_magic_function(needs_local_scope(tfgraph), "line_cell")
    completion.install(shell)
    shell.events.register("post_run_cell", lambda result: spelling.mark_result())
    _warm_up()


def _warm_up() -> None:
    """Starts Graphviz and loads the op tables, which the first picture would otherwise wait for."""
    render.worker.start()
    registry.built_in()
    op_table.find_signature("Const")


def _command_of(words: list[str], context: Context) -> tuple[Command, list[str]]:
    """Returns the command that a line runs, and its arguments. Without a name, it shows a model."""
    if (topic := help_topic(words)) is not None:
        return _command_of([topic, "--help"], context) if topic else (_HELP, [])
    name, *rest = words
    if name in COMMANDS and (rest or not isinstance(context.variables.get(name), Graph)):
        return COMMANDS[name], rest
    if rest and not rest[0].startswith("-") and not name.startswith("-"):
        hint = suggestion(name, COMMANDS) or "; a path with spaces needs quotes"
        raise UsageError(f"no command {name!r}{hint}")
    return SHOW, words


@contextmanager
def _speaking_for(flags: Collection[str]) -> Iterator[FlagSpelling]:
    """Words errors, warnings and notes for the user of a magic that takes these flags."""
    suggested = frozenset(flag for argument in (*MODEL, *VIEW) for flag in argument.flags)
    as_flags = FlagSpelling("%tfgraph", suggested.difference(flags))
    with explaining_system_errors(), plain_warnings(), spelling.using(as_flags):
        yield as_flags
