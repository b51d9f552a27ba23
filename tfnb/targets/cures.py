"""Names the cures that are passes, applies them, and writes the commands that do."""

import itertools
import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tfnb import spelling
from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.model.resolver import InputShapes, Names

# These stand among a cure's passes for whole commands. `freeze` runs before the passes.
FREEZE = "freeze"
PREPARE = "prepare_for_hexagon"


class Cure(NamedTuple):
    """What to do about a refused node, and the passes that do it, if any can."""

    text: str
    passes: tuple[str, ...] = ()


def removing_node(node: Node) -> Cure:
    """Returns the cure for a node that only hands on its first input, such as a Print."""
    more = ", max_inputs=-1" if node.inputs[1:] else ""
    call = f"remove_nodes(op={node.op}{more})"
    return Cure(f"{spelling.term(call)} takes it out", (call,))


def removing_control_edges() -> Cure:
    """Returns the cure for a node that the outputs wait for and do not read, such as `tf.print`."""
    name = "remove_control_dependencies"
    return Cure(f"the outputs only wait for it, so {spelling.term(name)} takes it out", (name,))


@dataclass(frozen=True)
class Request:
    """The arguments of a readiness check, as a command line gives them.

    Attributes:
        program: The command's first word: `tfnb` or `%tfgraph`.
        model: The model's path or variable. One that a shell cannot name is `MODEL`.
        loading: The other arguments that it was loaded with, such as `signature`.
        is_saved_model: Whether the model is one.
        result: Where the cured model goes, if not under the usual name.
    """

    program: str = "tfnb"
    model: str = "MODEL"
    loading: Mapping[str, Any] = field(default_factory=dict)
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    input_shapes: Mapping[str, Sequence[int | None]] = field(default_factory=dict)
    is_saved_model: bool = False
    result: str = ""

    @staticmethod
    def of(
        model: object, graph: Graph, inputs: Names, outputs: Names, shapes: InputShapes | None
    ) -> "Request":
        """Returns the request that a function's arguments make, whose model loaded as `graph`."""
        dims = {name: Shape.of(shape).dims for name, shape in (shapes or {}).items()}
        return Request(
            model=os.fspath(model) if isinstance(model, str | os.PathLike) else Request.model,
            inputs=names.listed(inputs or ()),
            outputs=names.listed(outputs or ()),
            input_shapes={name: sizes for name, sizes in dims.items() if sizes is not None},
            is_saved_model=graph.origin.saved_model is not None,
        )


def result_name(is_saved_model: bool, passes: Sequence[str] = ()) -> str:
    """Returns a free name for a cured model. A SavedModel stays one unless it is frozen."""
    if PREPARE in passes:
        return _free("dsp", ".pb")
    return _free("ready", "/" if is_saved_model and FREEZE not in passes else ".pb")


def _free(stem: str, ending: str) -> str:
    """Returns a name that nothing in the working folder has, so that a command replaces nothing."""
    numbered = (f"{stem}_{count}{ending}" for count in itertools.count(2))
    found = itertools.chain([stem + ending], numbered)
    return next(name for name in found if not os.path.lexists(name.rstrip("/")))


def calls(request: Request, passes: Sequence[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields the public functions that run some passes, in order, with their keywords.

    The shapes that the check was given are written into the result.
    """
    given = {"inputs": request.inputs, "outputs": request.outputs}
    ends: dict[str, Any] = {side: ",".join(listed) for side, listed in given.items() if listed}
    shaped = ends | ({"input_shapes": request.input_shapes} if request.input_shapes else {})
    if PREPARE in passes:
        yield "hexagon", shaped | {"prepare": True}
        return
    if FREEZE in passes:
        yield "freeze", {side: text for side, text in ends.items() if side == "outputs"}
    listed = [name for name in passes if name != FREEZE]
    listed += ["set_input_shapes"] if passes and request.input_shapes else []
    if listed:
        yield "transform", shaped | {"transforms": " ".join(listed)}


def apply(graph: Graph, request: Request, passes: Sequence[str]) -> Graph:
    """Returns a model after some passes, among which is not `PREPARE`."""
    from tfnb.rewrite.freeze import freeze
    from tfnb.rewrite.transform import transform

    functions: dict[str, Callable[..., Graph]] = {"freeze": freeze, "transform": transform}
    for function, keywords in calls(request, passes):
        graph = functions[function](graph, **keywords)
    return graph


def command_lines(request: Request, passes: Sequence[str]) -> list[str]:
    """Returns the commands that run some passes on the model."""
    model, loading, lines = request.model, request.loading, []
    steps = list(calls(request, passes))
    last = request.result or result_name(request.is_saved_model, passes)
    for at, (function, keywords) in enumerate(steps, 1):
        result = _free("frozen", ".pb") if at < len(steps) else last
        if function == "transform":
            files = {"in_graph": model, **loading, "out_graph": result}
            words = [*spelling.flag_words(files | keywords)]
        else:
            words = [model, *spelling.flag_words({**loading, **keywords}), "-o", result]
        lines.append(f"{request.program} {function} {shlex.join(words)}")
        model, loading = result, {}
    return lines
