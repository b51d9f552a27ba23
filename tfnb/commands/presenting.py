"""Defines the flags that choose how a result is shown, and shows it that way."""

import sys
from argparse import Namespace
from typing import Any

from tfnb.commands.command import Argument, Context
from tfnb.display import Text

FORMAT = Argument("--format", choices=["text", "csv", "json"], help="default: text")
DRAW = Argument("--draw", metavar="FILE", help="write the coloured diagram: .svg, .png or .dot")
LAYERS = Argument("--layers", action="store_true", help="show the error in each layer instead")
PLOT = Argument("--plot", metavar="FILE.svg", help="write the error along the network")


def format_table(table: Any, form: str | None, context: Context) -> object:
    """Returns a table as text in a format.

    A notebook gets the DataFrame itself, unless a format is asked for.
    """
    from tfnb.views import export

    if context.in_notebook and form is None:
        return table
    if table.columns.name:
        print(f"note: {table.columns.name}, as the batch size is open", file=sys.stderr)
    return Text(getattr(export, f"as_{form or 'text'}")(table))


class _FailedCheck(Text):
    """The table of a check that found something, which keeps the shell's exit status at 1."""

    ok = False


def present(result: Any, args: Namespace, context: Context) -> object:
    """Writes a result's diagram for `--draw`, and returns it, or its table for `--format`."""
    if args.draw:
        result.diagram.save(args.draw)
    if not args.format:
        return result
    table = format_table(result.table, args.format, context)
    return table if getattr(result, "ok", True) else _FailedCheck(table)


def present_compared(result: Any, comparison: Any, args: Namespace, context: Context) -> object:
    """Writes a comparison's plot for `--plot`, and presents its layers for `--layers`.

    Without `--layers`, it presents the result that holds the comparison. A table leaves out
    the outputs' figures, so with `--format` they go to stderr.
    """
    if args.plot:
        comparison.plot.save(args.plot)
    if args.format and comparison:
        from tfnb.views.results.comparison import outputs_view

        print(outputs_view(comparison).as_text(), file=sys.stderr)
    if not args.layers:
        return present(result, args, context)
    if args.draw:
        comparison.diagram.save(args.draw)
    return format_table(comparison.layers, args.format, context) if args.format else comparison
