"""Defines the `%tfgraph` and `%%tfgraph` magics."""

import os
import shlex
from collections import ChainMap
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import needs_local_scope

from tfnb import spelling
from tfnb.commands.command import Context, HelpRequested, UsageError, overview, plain_warnings
from tfnb.commands.flags import FlagSpelling
from tfnb.commands.reading import SHOW
from tfnb.core import op_table
from tfnb.core.graph import Graph
from tfnb.display import Text
from tfnb.errors import explaining_system_errors, suggestion
from tfnb.magics.cell import run_cell
from tfnb.magics.completion import complete
from tfnb.magics.widgets import COMMANDS
from tfnb.ops import registry
from tfnb.views.diagram import render

_FLAGS = FlagSpelling("%tfgraph")
HELP = f"""\
%tfgraph MODEL shows a model: its summary, a diagram and its nodes. MODEL is a path or a variable.
%%tfgraph [NAME] reads the cell as a graph, shows it and binds it to NAME. The cell is in text
format, or has lines like `y = Relu(MatMul(x, weights))`.
Both return their result, as in `graph = %tfgraph model.pb`.

{overview(COMMANDS, "%tfgraph")}"""


def register(shell: InteractiveShell) -> None:
    """Adds the magics and their tab completion to an IPython shell."""

    def tfgraph(line: str, cell: str | None = None, local_ns: dict[str, Any] | None = None) -> Any:
        context = Context("%tfgraph", True, ChainMap(local_ns or {}, shell.user_ns))
        with explaining_system_errors(), plain_warnings(), spelling.using(_FLAGS):
            result = (
                _run_line(_split(line), context)
                if cell is None
                else run_cell(line, cell, context, shell.user_ns)
            )
        spelling.mark_result(result, _FLAGS)
        return result

    tfgraph.__doc__ = HELP
    shell.register_magic_function(needs_local_scope(tfgraph), "line_cell")
    shell.set_hook("complete_command", complete, re_key=r"(.*=\s*|\s*)%tfgraph\s")
    shell.events.register("post_run_cell", lambda result: spelling.mark_result())
    _warm_up()


def _warm_up() -> None:
    """Starts Graphviz and loads the op tables, which the first picture would otherwise wait for."""
    render.worker.start()
    registry.built_in()
    op_table.find_signature("Const")


def _split(line: str) -> list[str]:
    """Splits a line into words as a shell does, up to a `#` that stands alone."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split = True
    if os.sep == "\\":
        lexer.escape = ""
    lexer.commenters = ""
    try:
        words = list(lexer)
    except ValueError as error:
        raise UsageError(f"cannot split the line: {str(error).lower()}") from None
    return words[: words.index("#")] if "#" in words else words


def _run_line(words: list[str], context: Context) -> object:
    """Runs `%tfgraph`: a command, or else the showing of a model."""
    if not words or words[0] in ("-h", "--help", "help"):
        return _run_line([words[1], "--help"], context) if words[1:] else Text(HELP)
    name, *rest = words
    try:
        if name in COMMANDS and (rest or not isinstance(context.variables.get(name), Graph)):
            return COMMANDS[name](rest, context)
        if rest and not rest[0].startswith("-") and not name.startswith("-"):
            hint = suggestion(name, COMMANDS) or "; a path with spaces needs quotes"
            raise UsageError(f"no command {name!r}{hint}")
        return SHOW(words, context)
    except HelpRequested as request:
        return Text(request)
