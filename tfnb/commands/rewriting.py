"""Defines the commands that change a graph, or show how one changed."""

import inspect
import sys
import textwrap
from argparse import Namespace

from tfnb.commands.command import INPUT_SHAPE, MODEL, SIGNATURE, WRITTEN, Argument, Command, Context
from tfnb.commands.feeding import FEEDS_AND_SAMPLES, LABELS, SAMPLES, given_feeds, given_samples
from tfnb.commands.flag_values import parse_input_shapes
from tfnb.commands.presenting import DRAW, FORMAT, LAYERS, PLOT, present_compared
from tfnb.commands.running import SEED


def _transform(args: Namespace, context: Context) -> object:
    from tfnb.rewrite.transform import transform_report

    context.require_output(args.out_graph, "--out_graph FILE")
    model = context.graph(Namespace(**vars(args), model=args.in_graph))
    report = transform_report(
        model,
        args.inputs,
        args.outputs,
        args.transforms,
        input_shapes=parse_input_shapes(args.input_shape),
        samples=given_samples(args, context, model),
        labels=context.value(args.labels),
        verify=args.verify,
    )
    graph = context.save_result(report.graph, args.out_graph, text=args.output_as_text or None)
    if args.report or args.verify or args.labels:
        return report
    if not context.in_notebook:
        print(report, file=sys.stderr)
    return graph


def _list_passes() -> str:
    """Returns the help on each built-in and registered pass: how it is called, and what it does."""
    from tfnb.rewrite.pipeline import registry

    lines = [
        "",
        "passes, with spaces between them, as in 'remove_nodes(op=Identity) fold_constants':",
    ]
    for name in registry.names():
        listed = ", ".join(f"{key}={text}" for key, text in registry.parameters(name).items())
        purpose = (inspect.getdoc(registry.find(name)) or "").partition("\n")[0]
        call = f"{name}({listed})" if listed else name
        lines += textwrap.wrap(call, 96, initial_indent="  ", subsequent_indent="    ")
        lines += textwrap.wrap(purpose, 96, initial_indent=" " * 6, subsequent_indent=" " * 6)
    legend = "A value is a default, and a word in capitals says what to give."
    return "\n".join([*lines, "", legend, "Every pass also takes ignore_errors=true.", ""])


def _diff(args: Namespace, context: Context) -> object:
    from tfnb.compare.diff import diff
    from tfnb.model.flat import offered
    from tfnb.model.load import load

    graphs = [load(context.model(name)) for name in (args.before, args.after)]
    # The signature is for each model that has any, so that a frozen graph can be the other.
    signed = [graph for graph in graphs if offered(graph)] or graphs
    before, after = (context.signed(graph, args) if graph in signed else graph for graph in graphs)
    result = diff(
        before,
        after,
        run=args.run or args.layers or bool(args.plot),
        feeds=given_feeds(args, context, before),
        samples=given_samples(args, context, before) if args.samples else None,
        labels=context.value(args.labels),
        outputs=args.outputs,
        input_shapes=parse_input_shapes(args.input_shape),
        seed=args.seed,
    )
    return present_compared(result, result.comparison, args, context)


def _is_true(word: str) -> bool:
    """Parses the value of a boolean flag."""
    if word.lower() not in ("true", "false", "1", "0"):
        raise ValueError(word)
    return word.lower() in ("true", "1")


COMMANDS = (
    Command(
        "transform",
        "Apply transform_graph's passes.",
        (
            Argument("--in_graph", required=True, metavar="MODEL", help="a model"),
            Argument("--out_graph", metavar="OUT", help=WRITTEN),
            Argument("--inputs", metavar="A,B", help="what will be fed; default: likely ones"),
            Argument("--outputs", metavar="C,D", help="what will be fetched; default: likely ones"),
            Argument("--transforms", required=True, metavar="PASSES", help="as listed below"),
            Argument(
                "--output_as_text",
                nargs="?",
                const=True,
                type=_is_true,
                metavar="true|false",
                help="text format",
            ),
            *MODEL[1:],
            INPUT_SHAPE,
            *SAMPLES,
            LABELS,
            Argument("--report", action="store_true", help="give the report as the result"),
            Argument("--verify", action="store_true", help="run the graph after each pass"),
        ),
        _transform,
        _list_passes,
    ),
    Command(
        "diff",
        "Compare two graphs, and on request their results.",
        (
            Argument("before", metavar="BEFORE", help="a model"),
            Argument("after", metavar="AFTER", help="another"),
            Argument("--run", action="store_true", help="run both on the same inputs"),
            *FEEDS_AND_SAMPLES,
            LABELS,
            LAYERS,
            PLOT,
            Argument("--outputs", metavar="A,B", help="to compare; default: likely ones"),
            SIGNATURE,
            INPUT_SHAPE,
            SEED,
            FORMAT,
            DRAW,
        ),
        _diff,
    ),
)
