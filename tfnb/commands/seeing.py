"""Defines the commands that show a model's values, or write it as a page."""

from argparse import Namespace
from typing import TYPE_CHECKING, Any

from tfnb.commands.command import INPUT_SHAPE, MODEL, Argument, Command, Context, UsageError
from tfnb.commands.feeding import CLASS_NAMES, FEEDS, FEEDS_AND_SAMPLES, given_feeds, given_samples
from tfnb.commands.flag_values import parse_input_shapes
from tfnb.commands.presenting import FORMAT, format_table
from tfnb.commands.running import PART, SEED

if TYPE_CHECKING:
    from tfnb.views.pictures.plot import TensorPlot

_PICTURE = (
    Argument("--kind", metavar="KIND", help="another picture than the usual, such as numbers"),
    Argument("--sample", type=int, metavar="N", help="which example of the batch"),
    Argument("--channel", type=int, metavar="N", help="one channel or filter"),
)
_VIEWS = ("show", "steps", "table")


def _picture_options(args: Namespace) -> dict[str, Any]:
    return {"kind": args.kind, "sample": args.sample, "channel": args.channel}


def _present(plot: "TensorPlot", args: Namespace, context: Context) -> object:
    """Writes a picture if there is a path. A shell gets its caption."""
    if args.output is not None:
        plot.save(args.output)
    return plot if context.in_notebook else f"{plot}\n"


def _check_trace_flags(args: Namespace) -> None:
    """Raises if some of `trace`'s flags would have no effect."""
    asked = [f"--{flag}" for flag in _VIEWS if getattr(args, flag) not in (None, False)]
    if asked[1:]:
        raise UsageError(f"give only one of {' and '.join(asked)}")
    for flag in (*_picture_options(args), "iteration"):
        if getattr(args, flag) is not None and args.show is None:
            raise UsageError(f"--{flag} goes with --show")
    is_table = args.table or args.steps is not None
    if (args.output if is_table else args.format) is not None:
        raise UsageError("-o writes a picture, and --format is for --table and --steps")


def _trace(args: Namespace, context: Context) -> object:
    from tfnb.tracing.api import trace

    _check_trace_flags(args)
    graph = context.stored(args)
    traced = trace(
        graph,
        given_feeds(args, context, graph),
        args.outputs,
        labels=context.value(args.labels),
        input_shapes=parse_input_shapes(args.input_shape),
        signature=args.signature,
        initialize=args.initialize,
        seed=args.seed,
    )
    if args.show is not None:
        plot = traced.show(args.show or None, iteration=args.iteration, **_picture_options(args))
        return _present(plot, args, context)
    if args.steps is not None:
        steps = traced.steps(args.steps or None)
        is_kept = context.in_notebook and args.format is None
        return steps if is_kept else format_table(steps.reset_index(), args.format, context)
    if args.table:
        return format_table(traced.table, args.format, context)
    if args.output is not None:
        traced.diagram.save(args.output)
    return traced


def _show(args: Namespace, context: Context) -> object:
    from tfnb.views.pictures.api import show

    context.require_output(args.output, "-o FILE.svg")
    held: Any = context.variables.get(args.model)
    source = held if hasattr(held, "__array__") else context.graph(args)
    return _present(show(source, args.name, **_picture_options(args)), args, context)


def _html(args: Namespace, context: Context) -> object:
    from tfnb.views.page.api import export_html

    graph = context.stored(args)
    path = export_html(
        graph,
        args.output,
        against=args.against and context.model(args.against),
        feeds=given_feeds(args, context, graph),
        samples=given_samples(args, context, graph) if args.samples else None,
        labels=context.value(args.labels),
        input_shapes=parse_input_shapes(args.input_shape),
        signature=args.signature,
    )
    return path if context.in_notebook else None


COMMANDS = (
    Command(
        "trace",
        "Run a model, and show the values that flowed through it.",
        (
            *(*MODEL, *FEEDS, CLASS_NAMES, INPUT_SHAPE, *PART, SEED),
            Argument("--show", nargs="?", const="", metavar="NODE", help="draw one tensor"),
            *_PICTURE,
            Argument("--iteration", type=int, metavar="N", help="which value, in a loop"),
            Argument("--steps", nargs="?", const="", metavar="LOOP", help="list its iterations"),
            Argument("--table", action="store_true", help="list each tensor's statistics"),
            FORMAT,
            Argument("-o", "--output", metavar="FILE", help="write the diagram or the picture"),
        ),
        _trace,
    ),
    Command(
        "show",
        "Draw a layer's kernels, or any other weight.",
        (
            MODEL[0],
            Argument("name", nargs="?", metavar="NODE", help="a weight, an op or a layer"),
            *(*MODEL[1:], *_PICTURE),
            Argument("-o", "--output", metavar="FILE", help="an .svg file to write"),
        ),
        _show,
    ),
    Command(
        "html",
        "Write one HTML file that shows a model, offline.",
        (
            *MODEL,
            Argument("-o", "--output", metavar="FILE", required=True, help="the .html file"),
            Argument("--against", metavar="BEFORE", help="add the diff from this model, proved"),
            *(*FEEDS_AND_SAMPLES, CLASS_NAMES, INPUT_SHAPE),
        ),
        _html,
    ),
)
