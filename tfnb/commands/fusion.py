"""Defines the `fuse` command."""

import os
import sys
from argparse import Namespace

from tfnb.commands.command import (
    INPUT_SHAPE,
    SIGNATURE,
    WRITTEN,
    Argument,
    Command,
    Context,
    UsageError,
)
from tfnb.commands.feeding import FEEDS_AND_SAMPLES, given_feeds, given_samples
from tfnb.commands.flag_values import parse_input_shapes
from tfnb.errors import warn


def _fuse(args: Namespace, context: Context) -> object:
    from tfnb.io.arrays import save_arrays
    from tfnb.rewrite.fusion.api import plan_fusion
    from tfnb.rewrite.fusion.converter import shape_caution
    from tfnb.views.results.comparison import outputs_view
    from tfnb.views.results.fusion import verdict

    if args.scope is None and None in (args.inputs, args.outputs):
        raise UsageError("say what to fuse with --inputs and --outputs, or with --scope")
    if not args.plan:
        context.require_output(args.output_graph, "--output_graph FILE")
    files = (args.output_graph, args.subgraph, args.test_vectors, args.write_opdef)
    paths = [os.path.realpath(os.path.expanduser(file)) for file in files if file]
    if twice := [path for path in paths if paths.count(path) > 1]:
        raise UsageError(f"two results would be written to {twice[0]}; give each its own file")
    plan = plan_fusion(
        context.signed(context.model(args.input_graph), args),
        args.inputs or "",
        args.outputs or "",
        args.op_definition,
        scope=args.scope,
        absorb_outputs=args.absorb_outputs,
        keep_weights=args.keep_weights,
        keep_shapes=args.keep_shapes,
        all=args.all,
    )
    feeds, shapes = given_feeds(args, context, plan.original), parse_input_shapes(args.input_shape)
    plan._conversion = {
        "graph_file": args.output_graph or "fused.pb",
        "opdef_file": args.write_opdef,
        "input_shapes": shapes,
    }
    # Whatever can fail comes before the first file is written.
    fused = plan.apply()
    lines = args.write_opdef and plan.converter_code(**plan._conversion)
    proof, samples = None, given_samples(args, context, plan.original) or None
    if args.verify or samples:
        proof = plan.verify(feeds=feeds, samples=samples, input_shapes=shapes).comparison
    if args.test_vectors:
        fed = samples[0] if samples and feeds is None else feeds
        save_arrays(plan.test_vectors(fed, input_shapes=shapes), args.test_vectors)
    if args.subgraph:
        context.save_result(plan.subgraph, args.subgraph)
    if args.write_opdef:
        plan.write_opdef(args.write_opdef)
    result = plan if args.plan else context.save_result(fused, args.output_graph)
    remarks = sys.stdout if context.in_notebook else sys.stderr
    if not args.plan:
        for note in plan._warnings:
            warn(note)
        if args.all:
            print(verdict(plan), file=remarks)
    if proof:
        print(outputs_view(proof).as_text(), file=remarks)
    if lines and not args.plan:
        if caution := shape_caution(fused, plan.node.op, args.output_graph or "fused.pb", shapes):
            warn(caution)
        print(lines, end="")
    return result


COMMANDS = (
    Command(
        "fuse",
        "Replace the nodes between some inputs and outputs with one custom op.",
        (
            Argument("--input_graph", required=True, metavar="MODEL", help="a model"),
            Argument("--output_graph", metavar="OUT", help=WRITTEN),
            Argument("--inputs", metavar="A,B", help="the tensors that it reads"),
            Argument("--outputs", metavar="C,D", help="the nodes that read it"),
            Argument("--scope", help="fuse this name scope, in place of --inputs and --outputs"),
            Argument(
                "--op_definition", default="", metavar="TEXT", help="a NodeDef in text format"
            ),
            Argument("--absorb_outputs", action="store_true", help="fuse the output nodes too"),
            Argument("--keep_weights", action="store_true", help="make the weights its inputs"),
            Argument("--keep_shapes", action="store_true", help="record its output shapes"),
            Argument(
                "--all",
                action="store_true",
                help="fuse every copy of the region; implies --keep_weights and --keep_shapes",
            ),
            Argument("--plan", action="store_true", help="only say what would be done"),
            Argument("--verify", action="store_true", help="run both graphs, and compare them"),
            Argument("--subgraph", metavar="FILE", help="write the part that is cut out"),
            Argument("--test_vectors", metavar="OUT.npz", help="write the op's inputs and outputs"),
            Argument(
                "--write_opdef",
                metavar="FILE",
                help="write its declaration for TensorFlow Lite, and print the lines that convert",
            ),
            *FEEDS_AND_SAMPLES,
            SIGNATURE,
            INPUT_SHAPE,
        ),
        _fuse,
    ),
)
