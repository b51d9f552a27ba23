"""Runs `%%tfgraph find` and `%%tfgraph replace`, whose pattern is the cell."""

import re
from argparse import Namespace
from collections.abc import MutableMapping
from dataclasses import replace
from typing import Any

from tfnb.commands import patterns
from tfnb.commands.command import Argument, Command, Context, UsageError
from tfnb.magics.cell import variable_named

_NAME = Argument("--name", help="the variable to bind to the matches, or to the new graph")
_TEXTS = ("pattern", "replacement")
# As in a cell, where the texts are not on the line.
COMMANDS = {
    command.name: replace(
        command, arguments=(*(a for a in command.arguments if a.flags[0] not in _TEXTS), _NAME)
    )
    for command in patterns.COMMANDS
}
_ARROW = re.compile(r"^[ \t]*->", re.MULTILINE)
_WHERE = re.compile(r"^[ \t]*where[ \t]+(?!=)(.*)", re.MULTILINE)


def command_for(name: str, cell: str, namespace: MutableMapping[str, Any]) -> Command:
    """Returns the command that takes its texts from a cell, and its options from the line."""

    def run(args: Namespace, context: Context) -> object:
        target = variable_named(args.name or "")
        conditions = [*filter(None, [args.where]), *_WHERE.findall(cell)]
        args.where = " and ".join(f"({text}\n)" for text in conditions) or None
        # Each text starts as far down as it does in the cell, for the line numbers of errors.
        args.pattern, *others = _ARROW.split("\n" + _WHERE.sub("", cell))
        if len(others) != (name == "replace"):
            raise UsageError(
                "`%%tfgraph find` takes a pattern, and `%%tfgraph replace` a pattern, "
                "a line `->` and the replacement"
            )
        if others:
            args.replacement = "\n" * args.pattern.count("\n") + others[0].lstrip(" \t")
            args.report |= bool(target)
        if target and args.format:
            raise UsageError("--name binds the result, so it cannot go with --format")
        result: Any = COMMANDS[name].run(args, context)
        if target:
            namespace[target] = result.graph.with_origin(label=target) if others else result
        return result

    return replace(COMMANDS[name], run=run)
