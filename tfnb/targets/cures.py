"""Writes the commands that apply the cures in a readiness report."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tfnb.core.graph import Graph
from tfnb.core.shape import Shape

# Stands among a cure's passes for the `freeze` command, which runs before them.
FREEZE = "freeze"


@dataclass(frozen=True)
class Request:
    """The arguments of a readiness check, as a command line gives them.

    Attributes:
        program: The command's first word: `tfnb` or `%tfgraph`.
        model: The model's path or variable. One that a shell cannot name is `MODEL`.
        loading: The flags that it was loaded with, such as `--signature` with its value.
    """

    program: str = "tfnb"
    model: str = "MODEL"
    loading: Sequence[str] = ()
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    input_shapes: Mapping[str, Shape] = field(default_factory=dict)


def command_lines(graph: Graph, request: Request, passes: Sequence[str]) -> list[str]:
    """Returns the commands that run some passes on the model. The last one writes `ready`."""
    transforms = " ".join(name for name in passes if name != FREEZE)
    source, commands = [request.model, *request.loading], []
    outputs = ["--outputs", ",".join(request.outputs)] if request.outputs else []
    ready = "ready/" if graph.origin.saved_model else "ready.pb"
    if FREEZE in passes:
        ready = "ready.pb"
        frozen = "frozen.pb" if transforms else ready
        commands.append(["freeze", *source, *outputs, "-o", frozen])
        source = [frozen]
    if transforms:
        words = ["transform", "--in_graph", *source, "--out_graph", ready]
        words += ["--inputs", ",".join(request.inputs)] if request.inputs else []
        words += outputs
        for name, shape in request.input_shapes.items():
            if shape.dims is not None:
                sizes = ",".join(str(-1 if dim is None else dim) for dim in shape.dims)
                words += ["--input_shape", f"{name}={sizes}"]
        commands.append([*words, "--transforms", transforms])
    return [f"{request.program} {shlex.join(words)}" for words in commands]
