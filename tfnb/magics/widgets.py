"""Defines the commands that only a notebook has."""

from argparse import Namespace

from tfnb import commands
from tfnb.commands.command import INPUT_SHAPE, MODEL, Argument, Command, Context, UsageError
from tfnb.commands.flag_values import parse_input_shapes
from tfnb.widgets.explorer import explore
from tfnb.widgets.fusion import fusion_form
from tfnb.widgets.gallery import gallery
from tfnb.widgets.header import header_form
from tfnb.widgets.hexagon import hexagon_form
from tfnb.widgets.named_model import named_model


def _explore(args: Namespace, context: Context) -> object:
    return explore(
        args.model and context.graph(args),
        colors=context.value(args.colors),
        input_shapes=parse_input_shapes(args.input_shape),
        height=args.height,
    )


def _form(args: Namespace, context: Context) -> object:
    if args.kind != "header" and args.models[1:]:
        raise UsageError(f"the {args.kind} form takes one model")
    if args.kind == "gallery":
        return gallery(*args.models)
    known = context.variables
    models = [named_model(known[name], name) if name in known else name for name in args.models]
    if args.kind == "header":
        return header_form(*models)
    make = fusion_form if args.kind == "fuse" else hexagon_form
    return make(next(iter(models), None), args.inputs, args.outputs)


_OWN = (
    Command(
        "explore",
        "Pan, zoom, search and inspect a model.",
        (
            Argument("model", metavar="MODEL", nargs="?", help="without it, one can be picked"),
            *MODEL[1:],
            INPUT_SHAPE,
            Argument("--colors", help="a choice, such as dtype, or a Series by node name"),
            Argument("--height", type=int, default=560, metavar="PIXELS"),
        ),
        _explore,
    ),
    Command(
        "form",
        "Open the form for fuse, hexagon or header, or the gallery of test graphs.",
        (
            Argument("kind", choices=["fuse", "hexagon", "header", "gallery"]),
            Argument("models", metavar="MODEL", nargs="*", help="without it, one can be picked"),
            Argument("--inputs", default="", metavar="A,B"),
            Argument("--outputs", default="", metavar="C,D"),
        ),
        _form,
    ),
)
COMMANDS = {**{command.name: command for command in _OWN}, **commands.COMMANDS}
