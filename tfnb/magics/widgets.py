"""Defines the commands that only a notebook has."""

import os
from argparse import Namespace
from typing import Any

from tfnb import commands, spelling
from tfnb.commands.command import INPUT_SHAPE, MODEL, Argument, Command, Context, UsageError
from tfnb.commands.feeding import CLASS_NAMES, FEEDS, given_feeds
from tfnb.commands.flag_values import parse_input_shapes
from tfnb.core import garbage_collection
from tfnb.core.graph import Graph
from tfnb.errors import warn
from tfnb.examples.tfcompile import EXAMPLES
from tfnb.targets import TARGETS
from tfnb.tracing.api import Trace
from tfnb.widgets.explorer import explore
from tfnb.widgets.fusion import fusion_form
from tfnb.widgets.gallery import gallery
from tfnb.widgets.header import header_form
from tfnb.widgets.named_model import NamedModel, named_model
from tfnb.widgets.readiness import hexagon_form, readiness_form


@garbage_collection.paused()
def _explore(args: Namespace, context: Context) -> object:
    if not args.model and (args.tags or args.index or args.checkpoint or args.signature):
        warn("--tags, --index, --checkpoint and --signature need a MODEL, and are ignored")
    if not args.model and (args.feeds or args.image):
        raise UsageError("--feeds and --image need a MODEL")
    held = context.variables.get(args.model)
    model = held if isinstance(held, Trace) else args.model and _as_loaded(args, context)
    return explore(
        model,
        feeds=given_feeds(args, context, model.graph) if args.model else None,
        labels=context.value(args.labels),
        colors=context.value(args.colors),
        input_shapes=parse_input_shapes(args.input_shape),
        height=args.height,
    )


def _as_loaded(args: Namespace, context: Context) -> NamedModel:
    """Loads the model that the arguments name, and says how Python would."""

    def code(word: str) -> str:
        return word if word in context.variables else repr(word)

    stated = ((name, getattr(args, name)) for name in ("tags", "index", "signature"))
    options = [f"{name}={value!r}" for name, value in stated if value]
    if args.checkpoint:
        options.append(f"checkpoint=[{', '.join(map(code, args.checkpoint))}]")
    return NamedModel(context.graph(args), code(args.model), args.model, tuple(options))


def _form(args: Namespace, context: Context) -> object:
    if args.kind != "header" and args.models[1:]:
        raise UsageError(f"the {args.kind} form takes one model")
    if args.kind in ("header", "gallery") and (args.inputs or args.outputs):
        flag = "--inputs" if args.inputs else "--outputs"
        warn(f"{flag} is for the fuse and hexagon forms; the {args.kind} form ignores it")
    if args.target and args.kind != "readiness":
        warn(f"--target is for the readiness form; the {args.kind} form ignores it")
    if args.kind == "gallery":
        return gallery(*(_test_graph_name(name, context) for name in args.models))
    # What loading may advise, such as a checkpoint, is no flag of this command.
    with spelling.using(spelling.PYTHON):
        models = [_model(name, context) for name in args.models]
        if args.kind == "header":
            return header_form(*models)
        model = next(iter(models), None)
        if args.kind == "readiness":
            return readiness_form(model, args.target or "tflite", args.inputs, args.outputs)
        make = fusion_form if args.kind == "fuse" else hexagon_form
        return make(model, args.inputs, args.outputs)


def _model(name: str, context: Context) -> Any:
    """Returns a path as it is, or a variable's model under the variable's name."""
    value = context.model(name)
    return value if isinstance(value, str | os.PathLike) else named_model(value, name)


def _test_graph_name(name: str, context: Context) -> Any:
    """Returns the name in a variable, or that of the example in it, or else the word itself."""
    value = context.value(name)
    if isinstance(value, Graph) and value.origin.label in EXAMPLES:
        return value.origin.label
    return value if isinstance(value, str | os.PathLike) else name


_OWN = (
    Command(
        "explore",
        "Pan, zoom, search and inspect a model.",
        (
            Argument("model", metavar="MODEL", nargs="?", help="without it, one can be picked"),
            *(*MODEL[1:], *FEEDS, CLASS_NAMES),
            INPUT_SHAPE,
            Argument("--colors", help="a choice, such as dtype, or a Series by node name"),
            Argument("--height", type=int, default=560, metavar="PIXELS"),
        ),
        _explore,
    ),
    Command(
        "form",
        "Open the form for fuse, readiness, hexagon or header, or the gallery of test graphs.",
        (
            Argument("kind", choices=["fuse", "readiness", "hexagon", "header", "gallery"]),
            Argument("models", metavar="MODEL", nargs="*", help="without it, one can be picked"),
            Argument("--inputs", default="", metavar="A,B", help="for fuse, readiness and hexagon"),
            Argument(
                "--outputs", default="", metavar="C,D", help="for fuse, readiness and hexagon"
            ),
            Argument("--target", choices=list(TARGETS), help="for readiness; default: tflite"),
        ),
        _form,
    ),
)
COMMANDS = {**{command.name: command for command in _OWN}, **commands.COMMANDS}
