"""Defines the commands that find and replace patterns."""

import re
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tfnb.commands.command import MODEL, WRITTEN, Argument, Command, Context, UsageError
from tfnb.commands.presenting import DRAW, FORMAT, present
from tfnb.errors import TfnbError

if TYPE_CHECKING:
    from tfnb.rewrite.patterns.match import Match

_PATTERN = Argument(
    "pattern", metavar="PATTERN", help="ops in the notation, as in 'Relu(Add(x, b))'"
)
_OPTIONS = (
    Argument("--where", metavar="CONDITION", help="Python on its names, as in 'w.shape[0] == 3'"),
    Argument("--variables", metavar="IN.npz", help="arrays that the texts may name"),
    FORMAT,
    DRAW,
)


def _condition(text: str | None, context: Context) -> "Callable[[Match], object] | None":
    """Returns the function for `--where`: an expression in the pattern's names, or a function."""
    import numpy as np

    if text is None:
        return None
    try:
        code = compile(text.strip(), "the condition", "eval")
    except (SyntaxError, ValueError) as error:
        raise UsageError(f"the condition is not a Python expression: {error}") from None
    around = {"np": np, **context.variables}

    def holds(match: "Match") -> bool:
        try:
            result = eval(code, {**around, "match": match, **match})
            return bool(result(match) if callable(result) else result)
        except Exception as error:
            said = f"{type(error).__name__}: {error}"
            raise TfnbError(f"the condition fails at {match.node.name!r}: {said}") from error

    return holds


def _variables(args: Namespace, context: Context, replacement: str = "") -> dict[str, Any]:
    """Returns the values of `--variables`, and those of the notebook that the texts ask for.

    A pattern asks only with `Const(name)`, since a notebook's `x` must not spoil the wildcard `x`.
    """
    from tfnb.io.arrays import load_arrays
    from tfnb.io.notation.scope import is_usable

    asked = set(re.findall(r"\bConst\(\s*(?:value\s*=\s*)?(\w+)", args.pattern))
    asked |= set(re.findall(r"\w+", replacement)) - set(re.findall(r"\w+", args.pattern))
    own = {name: context.variables.get(name, ...) for name in sorted(asked)}
    given = context.value(args.variables) or {}
    given = load_arrays(given) if isinstance(given, str) else given
    return {name: value for name, value in own.items() if is_usable(value)} | dict(given)


def _find(args: Namespace, context: Context) -> object:
    from tfnb.rewrite.patterns.api import find

    where, variables = _condition(args.where, context), _variables(args, context)
    matches = find(context.graph(args), args.pattern, where=where, variables=variables)
    if args.format and matches.nearest:
        print(f"note: {matches.nearest}", file=sys.stderr)
    return present(matches, args, context)


def _replace(args: Namespace, context: Context) -> object:
    from tfnb.rewrite.patterns.api import replace_report, warn_of

    if not (args.report or args.format):
        context.require_output(args.output, "-o FILE")
    report = replace_report(
        context.graph(args),
        args.pattern,
        args.replacement,
        where=_condition(args.where, context),
        variables=_variables(args, context, args.replacement),
    )
    shown = present(report, args, context)
    graph = context.save_result(report.graph, args.output)
    if args.format or not args.report:
        warn_of(report)
    if args.report or args.format:
        return shown
    if not context.in_notebook:
        print(report._verdict, file=sys.stderr)
    return graph


COMMANDS = (
    Command("find", "Find a pattern of ops.", (MODEL[0], _PATTERN, *_OPTIONS, *MODEL[1:]), _find),
    Command(
        "replace",
        "Replace each match of a pattern by other ops.",
        (
            MODEL[0],
            _PATTERN,
            Argument("replacement", metavar="NEW", help="ops that may use the pattern's names"),
            Argument("-o", "--output", metavar="FILE", help=WRITTEN),
            Argument("--report", action="store_true", help="show what became of each match"),
            *_OPTIONS,
            *MODEL[1:],
        ),
        _replace,
    ),
)
