"""Defines the commands that infer shapes, run a model or freeze it."""

import json
from argparse import Namespace
from typing import Any

from tfnb.commands.command import INPUT_SHAPE, MODEL, WRITTEN, Argument, Command, Context
from tfnb.commands.feeding import FEEDS, given_feeds
from tfnb.commands.flag_values import parse_input_shapes
from tfnb.commands.presenting import FORMAT, format_table
from tfnb.display import Text

SEED = Argument("--seed", type=int, default=0, help="for random values; default: 0")
PART = (
    Argument("--outputs", metavar="A,B", help="tensors or signature keys; default: likely ones"),
    Argument("--initialize", action="store_true", help="start unsaved variables as the graph says"),
)


def _options(args: Namespace) -> dict[str, Any]:
    """Returns the keyword arguments that `run`, `profile` and `freeze` share."""
    return {"outputs": args.outputs, "signature": args.signature, "initialize": args.initialize}


def _shapes(args: Namespace, context: Context) -> object:
    from tfnb.analysis.shapes import shapes

    result = shapes(
        context.graph(args), parse_input_shapes(args.input_shape), function=args.function
    )
    if not args.json:
        return result
    lines = (f"  {json.dumps(name)}: {json.dumps(spec)}" for name, spec in result.to_dict().items())
    return Text("{\n" + ",\n".join(lines) + "\n}\n")


def _run(args: Namespace, context: Context) -> object:
    from tfnb.io.arrays import save_arrays
    from tfnb.runtime.api import run

    context.require_output(args.output, "-o OUT.npz")
    graph = context.stored(args)
    result = run(graph, given_feeds(args, context, graph), seed=args.seed, **_options(args))
    if args.output is not None:
        save_arrays(result, args.output)
    return result


def _profile(args: Namespace, context: Context) -> object:
    from tfnb.views.profile import profile

    graph = context.stored(args)
    table = profile(
        graph,
        given_feeds(args, context, graph),
        input_shapes=parse_input_shapes(args.input_shape),
        seed=args.seed,
        **_options(args),
    )
    return format_table(table, args.format, context)


def _freeze(args: Namespace, context: Context) -> object:
    from tfnb.rewrite.freeze import freeze

    context.require_output(args.output, "-o FILE")
    return context.save_result(freeze(context.stored(args), **_options(args)), args.output)


COMMANDS = (
    Command(
        "shapes",
        "Infer the dtype and shape of every tensor.",
        (
            *MODEL,
            INPUT_SHAPE,
            Argument("--function", help="in the body of a library function"),
            Argument("--json", action="store_true", help="as JSON"),
        ),
        _shapes,
    ),
    Command(
        "run",
        "Compute some of a model's tensors in NumPy.",
        (*MODEL, *FEEDS, *PART, SEED, Argument("-o", "--output", metavar="OUT.npz")),
        _run,
    ),
    Command(
        "profile",
        "Run a model, and list each node's time and range of values.",
        (*MODEL, *FEEDS, INPUT_SHAPE, *PART, SEED, FORMAT),
        _profile,
    ),
    Command(
        "freeze",
        "Turn variables into constants and inline calls.",
        (*MODEL, *PART, Argument("-o", "--output", metavar="PATH", help=WRITTEN)),
        _freeze,
    ),
)
