"""Defines the targets' commands, which prepare a model or a build for a device."""

import sys
import warnings
from argparse import Namespace
from typing import Any

from tfnb.commands.command import (
    INPUT_SHAPE,
    MODEL,
    SIGNATURE,
    WRITTEN,
    Argument,
    Command,
    Context,
    UsageError,
)
from tfnb.commands.feeding import LABELS, SAMPLES, given_samples
from tfnb.commands.flag_values import parse_input_shapes
from tfnb.commands.presenting import DRAW, FORMAT, LAYERS, PLOT, present, present_compared
from tfnb.errors import TfnbError, TfnbWarning, warn

_OUTPUT = Argument("-o", "--output", metavar="PATH", help=WRITTEN)


def _hexagon(args: Namespace, context: Context) -> object:
    from tfnb.targets.hexagon import api, prepare

    ends = args.inputs, args.outputs, parse_input_shapes(args.input_shape)
    for flag in ("labels", "keep_float", "layers", "plot"):
        if getattr(args, flag) and not args.prepare:
            raise TfnbError(f"--{flag} is used only in preparing a model; add --prepare")
    if not (args.report or args.layers):
        if args.draw or args.format:
            raise TfnbError("--draw and --format show the report; add --report")
        context.require_output(args.output, "-o FILE")
    graph = context.graph(args)
    options: dict[str, Any] = {
        "experimental": args.experimental,
        "samples": given_samples(args, context, graph),
        "keep_float": args.keep_float and ",".join(args.keep_float),
    }
    if args.prepare:
        labels = context.value(args.labels)
        prepared = prepare.prepare_for_hexagon(graph, *ends, labels=labels, **options)
        if (args.layers or args.plot) and not prepared.comparison:
            raise TfnbError(f"the error cannot be measured: {prepared.unchecked}")
        shown = present_compared(prepared, prepared.comparison, args, context)
        if args.report or (args.layers and not args.output):
            return shown
        print(prepared, file=sys.stderr)
        # The report has named the blockers already.
        with warnings.catch_warnings(action="ignore", category=TfnbWarning):
            rewritten = context.save_result(prepared.rewrite(strict=args.strict), args.output)
        return shown if args.layers else rewritten
    if args.report:
        if args.samples:
            warn("--samples is used only in preparing a model; add --prepare")
        readiness = api.hexagon_readiness(graph, *ends, experimental=args.experimental)
        return present(readiness, args, context)
    rewritten = api.hexagon(graph, *ends, strict=args.strict, **options)
    return context.save_result(rewritten, args.output)


def _extract(args: Namespace, context: Context) -> object:
    from tfnb.targets.hexagon.embed import extract

    context.require_output(args.output, "-o FILE")
    return context.save_result(extract(context.graph(args), args.node), args.output)


def _header(args: Namespace, context: Context) -> object:
    from tfnb.targets.registration.header import header
    from tfnb.targets.registration.path_lists import split_paths

    given = [name for listed in args.graphs for name in split_paths(listed)]
    options = {"default_ops": args.default_ops, "tf_version": args.tf_version}
    models = given if args.proto_fileformat == "ops_list" else map(context.model, given)
    result = header(
        [context.signed(model, args) if args.signature else model for model in models],
        proto_fileformat=args.proto_fileformat,
        op_table=args.op_table,
        runtime_ops=args.runtime_ops,
        **{name: value for name, value in options.items() if value is not None},
    )
    if args.output:
        result.save(args.output)
    if context.in_notebook:
        return result
    for warning in result.warnings:
        warn(warning)
    return None if args.output else result.text


def _op_table(args: Namespace, context: Context) -> object:
    from tfnb.targets.registration.export import export_op_table

    return export_op_table(args.output, args.python)


def _test_graphs(args: Namespace, context: Context) -> object:
    from tfnb.examples.tfcompile import EXAMPLES, tfcompile_graph
    from tfnb.targets.xla.make_test_graphs import write_tfcompile_graphs

    if args.out_dir:
        return write_tfcompile_graphs(args.out_dir)
    if not context.in_notebook:
        raise UsageError("say where to write with --out_dir DIR")
    return {name: tfcompile_graph(name) for name in EXAMPLES}


def _config(args: Namespace, context: Context) -> object:
    from tfnb.io import atomic
    from tfnb.targets.xla.config import tfcompile_config

    shapes = parse_input_shapes(args.input_shape)
    text = tfcompile_config(
        context.graph(args), args.feeds, args.fetches, input_shapes=shapes, bundle=args.bundle
    )
    if args.output:
        return atomic.write(args.output, [text.encode()])
    return text if context.in_notebook or not args.bundle else None


COMMANDS = (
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
            *SAMPLES,
            LABELS,
            Argument(
                "--keep_float",
                action="append",
                metavar="A,B",
                help="nodes or scopes not to quantize",
            ),
            LAYERS,
            PLOT,
            Argument("--strict", action="store_true", help="fail if the DSP would refuse a node"),
            Argument("--experimental", action="store_true", help="allow the experimental ops"),
            Argument("--report", action="store_true", help="only list what it would refuse"),
            FORMAT,
            DRAW,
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
        "header",
        "Write the selective-registration header that some graphs need.",
        (
            Argument(
                "--graphs",
                action="append",
                required=True,
                metavar="MODEL,...",
                help="the models to build for",
            ),
            Argument(
                "--proto_fileformat",
                choices=["rawproto", "textproto", "ops_list"],
                help="needed only for ops_list, a JSON list of [op, kernel]",
            ),
            Argument(
                "--default_ops",
                metavar="OPS",
                help="Op:Kernel pairs, or all; default: NoOp:NoOp,_Recv:RecvOp,_Send:SendOp",
            ),
            SIGNATURE,
            Argument("--tf_version", metavar="1.15|2.22", help="default: 2.22"),
            Argument("--op_table", metavar="FILE", help="from op-table, for another TensorFlow"),
            Argument("--runtime_ops", action="store_true", help="add the ops TensorFlow inserts"),
            Argument("-o", "--output", metavar="FILE", help="instead of stdout"),
        ),
        _header,
    ),
    Command(
        "op-table",
        "Write the ops and kernels of an installed TensorFlow, for header.",
        (
            Argument("--python", default=sys.executable, help="a Python that has TensorFlow"),
            Argument("-o", "--output", metavar="FILE", required=True, help="a .json.gz file"),
        ),
        _op_table,
    ),
    Command(
        "test-graphs",
        "Write tfcompile's 17 test graphs, with their configs and checkpoints.",
        (Argument("--out_dir", metavar="DIR", help="it is made if need be"),),
        _test_graphs,
    ),
    Command(
        "tfcompile-config",
        "Write the tf2xla.Config that tfcompile needs, or a bundle that is ready to build.",
        (
            *MODEL,
            Argument("--feeds", metavar="A,B", help="TENSOR or NAME=TENSOR; default: those needed"),
            Argument(
                "--fetches", metavar="C,D", help="TENSOR or NAME=TENSOR; default: likely ones"
            ),
            INPUT_SHAPE,
            Argument(
                "--bundle", metavar="DIR", help="write graph.pb, config.pbtxt and BUILD there"
            ),
            Argument("-o", "--output", metavar="FILE", help="instead of stdout"),
        ),
        _config,
    ),
)
