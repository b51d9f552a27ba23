"""Defines the commands that change a graph, or show how one changed."""

import sys
import warnings
from argparse import Namespace
from typing import Any

from tfnb.commands.command import INPUT_SHAPE, MODEL, Argument, Command, Context
from tfnb.commands.flag_values import parse_input_shapes
from tfnb.commands.reading import FORMAT, format_table
from tfnb.commands.running import FEEDS, SEED
from tfnb.errors import TfnbError, TfnbWarning, warn

_OUTPUT = Argument("-o", "--output", metavar="FILE", help=".pb or .pbtxt")
_DRAW = Argument("--draw", metavar="FILE", help="write the coloured diagram: .svg, .png or .dot")
_SAMPLES = Argument(
    "--samples", action="append", metavar="IN.npz", help="typical inputs; may be repeated"
)


def _samples(args: Namespace, context: Context) -> list[Any]:
    """Returns the feeds that the `--samples` flags name. A variable may hold a list of them."""
    given = map(context.value, args.samples or ())
    return [feeds for value in given for feeds in (value if isinstance(value, list) else [value])]


def _present(result: Any, args: Namespace, context: Context) -> object:
    """Writes a result's diagram for `--draw`, and returns it, or its table for `--format`."""
    if args.draw:
        result.diagram.save(args.draw)
    return format_table(result.table, args.format, context) if args.format else result


def _fuse(args: Namespace, context: Context) -> object:
    from tfnb.io.arrays import save_arrays
    from tfnb.rewrite.fusion.api import plan_fusion

    if not args.plan:
        context.require_output(args.output_graph, "--output_graph FILE")
    plan = plan_fusion(
        context.model(args.input_graph),
        args.inputs,
        args.outputs,
        args.op_definition,
        absorb_outputs=args.absorb_outputs,
    )
    # Whatever can fail comes before the first file is written.
    fused = plan.apply()
    if args.test_vectors:
        feeds, shapes = context.value(args.feeds), parse_input_shapes(args.input_shape)
        save_arrays(plan.test_vectors(feeds, input_shapes=shapes), args.test_vectors)
    if args.subgraph:
        context.save_result(plan.subgraph, args.subgraph)
    if args.plan:
        return plan
    for note in plan.notes:
        warn(note)
    return context.save_result(fused, args.output_graph)


def _transform(args: Namespace, context: Context) -> object:
    from tfnb.rewrite.transform import transform_report

    context.require_output(args.out_graph, "--out_graph FILE")
    report = transform_report(
        context.model(args.in_graph),
        args.inputs,
        args.outputs,
        args.transforms,
        input_shapes=parse_input_shapes(args.input_shape),
        samples=_samples(args, context),
        verify=args.verify,
    )
    graph = context.save_result(report.graph, args.out_graph, text=args.output_as_text or None)
    if args.report or args.verify:
        return report
    if not context.in_notebook:
        print(report, file=sys.stderr)
    return graph


def _hexagon(args: Namespace, context: Context) -> object:
    from tfnb.targets.hexagon import api, prepare

    ends = args.inputs, args.outputs, parse_input_shapes(args.input_shape)
    if not args.report:
        if args.draw or args.format:
            raise TfnbError("--draw and --format show the report; add --report")
        context.require_output(args.output, "-o FILE")
    if args.prepare:
        prepared = prepare.prepare_for_hexagon(
            context.graph(args),
            *ends,
            experimental=args.experimental,
            samples=_samples(args, context),
        )
        if args.report:
            return _present(prepared, args, context)
        print(prepared, file=sys.stderr)
        # The report has named the blockers already.
        with warnings.catch_warnings(action="ignore", category=TfnbWarning):
            return context.save_result(prepared.rewrite(strict=args.strict), args.output)
    if args.report:
        readiness = api.hexagon_readiness(
            context.graph(args), *ends, experimental=args.experimental
        )
        return _present(readiness, args, context)
    options: dict[str, Any] = {"experimental": args.experimental, "strict": args.strict}
    options["samples"] = _samples(args, context)
    return context.save_result(api.hexagon(context.graph(args), *ends, **options), args.output)


def _extract(args: Namespace, context: Context) -> object:
    from tfnb.targets.hexagon.embed import extract

    context.require_output(args.output, "-o FILE")
    return context.save_result(extract(context.graph(args), args.node), args.output)


def _diff(args: Namespace, context: Context) -> object:
    from tfnb.compare.diff import diff

    result = diff(
        context.model(args.before),
        context.model(args.after),
        run=args.run,
        feeds=context.value(args.feeds),
        outputs=args.outputs,
        input_shapes=parse_input_shapes(args.input_shape),
        seed=args.seed,
    )
    return _present(result, args, context)


def _is_true(word: str) -> bool:
    """Parses the value of a boolean flag."""
    if word.lower() not in ("true", "false", "1", "0"):
        raise ValueError(word)
    return word.lower() in ("true", "1")


COMMANDS = (
    Command(
        "fuse",
        "Replace the nodes between some inputs and outputs with one custom op.",
        (
            Argument("--input_graph", required=True, metavar="IN", help="a model"),
            Argument("--output_graph", metavar="OUT", help=".pb or .pbtxt"),
            Argument("--inputs", required=True, metavar="A,B", help="the tensors that it reads"),
            Argument("--outputs", required=True, metavar="C,D", help="the nodes that read it"),
            Argument(
                "--op_definition", default="", metavar="TEXT", help="a NodeDef in text format"
            ),
            Argument("--absorb_outputs", action="store_true", help="fuse the output nodes too"),
            Argument("--plan", action="store_true", help="only say what would be done"),
            Argument("--subgraph", metavar="FILE", help="write the part that is cut out"),
            Argument("--test_vectors", metavar="OUT.npz", help="write the op's inputs and outputs"),
            FEEDS,
            INPUT_SHAPE,
        ),
        _fuse,
    ),
    Command(
        "transform",
        "Apply transform_graph's passes.",
        (
            Argument("--in_graph", required=True, metavar="IN", help="a model"),
            Argument("--out_graph", metavar="OUT", help=".pb or .pbtxt"),
            Argument("--inputs", metavar="A,B", help="what will be fed; default: likely ones"),
            Argument("--outputs", metavar="C,D", help="what will be fetched; default: likely ones"),
            Argument("--transforms", required=True, metavar="TEXT", help="passes and parameters"),
            Argument("--output_as_text", nargs="?", const=True, type=_is_true, help="text format"),
            INPUT_SHAPE,
            _SAMPLES,
            Argument("--report", action="store_true", help="give the report as the result"),
            Argument("--verify", action="store_true", help="run the graph after each pass"),
        ),
        _transform,
    ),
    Command(
        "hexagon",
        "Rewrite a graph for the Hexagon DSP, or list what the DSP would refuse.",
        (
            *MODEL,
            _OUTPUT,
            Argument("--inputs", metavar="A,B", help="default: the Placeholders"),
            Argument("--outputs", metavar="C,D", help="default: likely ones"),
            INPUT_SHAPE,
            Argument("--prepare", action="store_true", help="first freeze, fold and quantize it"),
            _SAMPLES,
            Argument("--strict", action="store_true", help="fail if the DSP would refuse a node"),
            Argument("--experimental", action="store_true", help="allow the experimental ops"),
            Argument("--report", action="store_true", help="only list what it would refuse"),
            FORMAT,
            _DRAW,
        ),
        _hexagon,
    ),
    Command(
        "extract",
        "Take the graph out of a Hexagon rewrite.",
        (*MODEL, _OUTPUT, Argument("--node", help="which RemoteFusedGraphExecute node")),
        _extract,
    ),
    Command(
        "diff",
        "Compare two graphs, and on request their results.",
        (
            Argument("before", metavar="BEFORE", help="a model"),
            Argument("after", metavar="AFTER", help="another"),
            Argument("--run", action="store_true", help="run both on the same inputs"),
            FEEDS,
            Argument("--outputs", metavar="A,B", help="to compare; default: likely ones"),
            INPUT_SHAPE,
            SEED,
            FORMAT,
            _DRAW,
        ),
        _diff,
    ),
)
