"""Defines the commands that look at a model, or save it unchanged."""

import json
import sys
from argparse import Namespace

from tfnb.commands.command import (
    INPUT_SHAPE,
    MODEL,
    WRITTEN,
    Argument,
    Command,
    Context,
    UsageError,
)
from tfnb.commands.flag_values import parse_input_shapes
from tfnb.commands.presenting import FORMAT, format_table
from tfnb.display import Text
from tfnb.errors import TfnbError, warn

_TABLES = {
    "nodes": "nodes",
    "edges": "edges",
    "ops": "op_counts",
    "scopes": "scopes",
    "weights": "weights",
    "attrs": "attrs",
}

# These choose what a diagram shows, and the notes under one suggest them.
VIEW = (
    Argument("--depth", type=int, metavar="N", help="name scopes as they are, N deep"),
    Argument("--scope", help="one name scope"),
    Argument("--around", metavar="NODE", help="the neighbourhood of a node"),
    Argument("--radius", type=int, default=2, metavar="N", help="its reach; default: 2"),
    Argument("--function", help="the body of a library function"),
    Argument(
        "--direction",
        type=str.upper,
        choices=["TB", "LR", "BT", "RL"],
        default="TB",
        help="of the flow; default: TB",
    ),
    Argument("--colors", metavar="VARIABLE", help="a Series of values by node name"),
    Argument("--max_nodes", type=int, metavar="N", help="the most boxes to draw"),
    Argument("--everything", action="store_true", help="set nothing aside, open no calls"),
    Argument("--no_fold", action="store_true", help="draw weights as nodes of their own"),
    Argument("--no_shapes", action="store_true", help="leave shapes off the edges"),
)
_DRAWING = (
    Argument("-o", "--output", metavar="FILE", help="an .svg, .png or .dot file to write"),
    *VIEW,
    INPUT_SHAPE,
)


def _summary(args: Namespace, context: Context) -> object:
    from tfnb.analysis.summary import summary

    result = summary(context.graph(args))
    return Text(json.dumps(result.to_dict(), indent=2) + "\n") if args.json else result


def _table(args: Namespace, context: Context) -> object:
    from tfnb.views import tables

    has_shapes = args.of in ("nodes", "edges", "scopes")
    shapes = {"input_shapes": parse_input_shapes(args.input_shape)} if has_shapes else {}
    make = getattr(tables, _TABLES[args.of])
    table = make(context.graph(args), functions=args.functions, **shapes)
    return format_table(table, args.format, context)


def _checkpoint(args: Namespace, context: Context) -> object:
    from tfnb.io.checkpoint.api import load_checkpoint
    from tfnb.views import tables

    checkpoint = load_checkpoint(context.value(args.path))
    return format_table(tables.weights(checkpoint), args.format, context)


def _draw(args: Namespace, context: Context) -> object:
    from tfnb.views.diagram.api import diagram

    if args.output is None and not context.in_notebook:
        raise UsageError("say where to draw with -o FILE.svg, FILE.png or FILE.dot")
    if args.colors is not None and args.colors not in context.variables:
        raise TfnbError(f"--colors takes a notebook's variable, and there is no {args.colors!r}")
    result = diagram(
        context.stored(args),
        depth=args.depth,
        scope=args.scope,
        around=args.around,
        radius=args.radius,
        function=args.function,
        signature=args.signature,
        direction=args.direction,
        colors=context.variables.get(args.colors),
        max_nodes=args.max_nodes,
        everything=args.everything,
        fold=not args.no_fold,
        shapes=not args.no_shapes,
        input_shapes=parse_input_shapes(args.input_shape),
    )
    if args.output is not None:
        result.save(args.output)
    if context.in_notebook:
        return result
    for note in result.notes:
        print(f"note: {note}", file=sys.stderr)
    return None


def _dump(args: Namespace, context: Context) -> object:
    from tfnb.views.dump import dump

    return dump(context.graph(args), args.message, full=args.full)


def _convert(args: Namespace, context: Context) -> object:
    from tfnb.export.save import save
    from tfnb.io.formats.writers import kind_for

    graph = context.graph(args)
    path = save(graph, args.output, inputs=args.inputs, outputs=args.outputs)
    if graph.signatures and path.is_file() and kind_for(graph, path) == "GraphDef":
        warn(f"{path} holds the graph alone, without signatures")
    return path


def _check(args: Namespace, context: Context) -> object:
    from tfnb.analysis.check import check

    return check(context.graph(args))


def _show(args: Namespace, context: Context) -> object:
    """Returns the model, or its diagram if any of the flags of `draw` is given."""
    given = (getattr(args, argument.flags[-1].lstrip("-")) for argument in _DRAWING)
    defaults = (argument.default for argument in _DRAWING)
    return context.graph(args) if list(given) == list(defaults) else _draw(args, context)


SHOW = Command(
    "", "Show a model. With any option of draw, show only that diagram.", (*MODEL, *_DRAWING), _show
)

COMMANDS = (
    Command(
        "summary",
        "Say what a model is: counts, size, versions, inputs and outputs.",
        (*MODEL, Argument("--json", action="store_true", help="as JSON")),
        _summary,
    ),
    Command(
        "table",
        "List a model's nodes, edges, ops, scopes, weights or attributes.",
        (
            *MODEL,
            Argument("--of", choices=list(_TABLES), default="nodes", help="default: nodes"),
            FORMAT,
            Argument("--functions", action="store_true", help="include function bodies"),
            INPUT_SHAPE,
        ),
        _table,
    ),
    Command(
        "draw",
        "Draw a model, or a part of it.",
        (*MODEL, *_DRAWING),
        _draw,
    ),
    Command(
        "dump",
        "List every node and attribute, as TOCO's dump does.",
        (
            *MODEL,
            Argument("--message", default="AT IMPORT", help="goes in the first and last lines"),
            Argument("--full", action="store_true", help="add lists, all values and functions"),
        ),
        _dump,
    ),
    Command(
        "convert",
        "Save a model in binary or text format, or as a SavedModel.",
        (
            *MODEL,
            Argument("-o", "--output", metavar="PATH", required=True, help=WRITTEN),
            Argument("--inputs", metavar="KEY=TENSOR,...", help="a SavedModel's inputs"),
            Argument("--outputs", metavar="KEY=TENSOR,...", help="a SavedModel's outputs"),
        ),
        _convert,
    ),
    Command("check", "List what would make TensorFlow refuse a graph.", MODEL, _check),
    Command(
        "checkpoint",
        "List and verify the tensors in a checkpoint.",
        (
            Argument("path", metavar="CHECKPOINT", help="its prefix, a file of it or its folder"),
            FORMAT,
        ),
        _checkpoint,
    ),
)
