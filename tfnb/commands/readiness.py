"""Defines the command that asks a target whether it would take a model."""

from argparse import Namespace
from dataclasses import replace

from tfnb.commands.command import INPUT_SHAPE, MODEL, Argument, Command, Context
from tfnb.commands.flag_values import parse_input_shapes
from tfnb.commands.presenting import DRAW, FORMAT, present
from tfnb.targets import TARGETS


def _readiness(args: Namespace, context: Context) -> object:
    from tfnb.targets.api import readiness

    shapes = parse_input_shapes(args.input_shape)
    found = readiness(context.graph(args), args.target, args.inputs, args.outputs, shapes)
    assert found.request
    stated = {name: getattr(args, name) for name in ("tags", "index", "checkpoint", "signature")}
    request = replace(
        found.request,
        program=context.prog,
        model=args.model,
        loading={name: value for name, value in stated.items() if value},
    )
    return present(replace(found, request=request), args, context)


COMMANDS = (
    Command(
        "readiness",
        "Predict what TensorFlow Lite's converter, tfcompile or the Hexagon DSP would refuse.",
        (
            *MODEL,
            Argument("--target", required=True, choices=list(TARGETS)),
            Argument("--inputs", metavar="A,B", help="default: the Placeholders"),
            Argument("--outputs", metavar="C,D", help="default: the signature's or likely ones"),
            INPUT_SHAPE,
            FORMAT,
            DRAW,
        ),
        _readiness,
    ),
)
