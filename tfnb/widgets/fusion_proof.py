"""Chooses what the fusion form proves a plan on, and runs that proof."""

from collections.abc import Mapping
from typing import Any

from tfnb.analysis.inference import infer
from tfnb.compare.diff import Diff, diff
from tfnb.compare.random_inputs import inner_inputs, read_inputs
from tfnb.core import edits, names
from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError, listing, warn
from tfnb.model.resolver import Resolver
from tfnb.rewrite.fusion.plan import FusionPlan
from tfnb.widgets.input_fields import SamplesField, ShapeFields

_FILL_IN = 'To prove the fusion without "Samples", fill this in'


def read_proof(
    graph: Graph, plan: FusionPlan, shape_fields: ShapeFields, samples: SamplesField
) -> dict[str, Any]:
    """Returns the arguments for `plan.verify` that some fields give, and asks for any it lacks."""
    outputs, are_usual = _compared_outputs(graph, plan)
    fetches = list(map(names.split, outputs))
    inner = map(names.split, inner_inputs(graph, fetches))
    fed = [names.join(*key) for key in read_inputs(graph, fetches, inner)]
    infos = {name: infer(graph).top[name] for name in fed}
    drawn = [name for name, info in infos.items() if info.dtype and info.dtype.is_numeric]
    shape_fields.offer(graph, [name for name in drawn if Shape(infos[name].dims).size is None])
    shapes = shape_fields.read()
    if not samples.path:
        for name, dims in shapes.items():
            if dims is None or None in dims[1:]:
                shape_fields.ask(name, _FILL_IN, shapes)
        if others := [name for name in fed if name not in drawn]:
            samples.message.note(
                f"To prove the fusion, give samples: {listing(others)} cannot be random."
            )
    return {
        "outputs": "" if are_usual else ",".join(outputs),
        "input_shapes": {
            name: dims for name, dims in shapes.items() if dims not in (None, infos[name].dims)
        },
        "samples": samples.path,
    }


def _compared_outputs(graph: Graph, plan: FusionPlan) -> tuple[list[str], bool]:
    """Returns the outputs to compare, and whether they are the model's usual ones.

    They are the cut's instead if none of the usual ones depends on the custom op.
    """
    try:
        usual = Resolver(graph).outputs(None)
    except TfnbError:  # There are no likely outputs, or the signature's are gone.
        usual = []
    holders = plan.copies[0]._region.level.holders()
    own = [holders[-1].name] if holders else list(plan._picked.outputs)
    if edits.ancestors(graph, map(names.node_of, usual)).isdisjoint(map(names.node_of, own)):
        return own, False
    return usual, True


def proved(plan: FusionPlan, arguments: Mapping[str, Any]) -> Diff:
    """Returns a fusion's diff with its proof, or after a warning without one."""
    try:
        return plan.verify(**{name: value for name, value in arguments.items() if value})
    except TfnbError as error:
        warn(f"The results were not compared: {error}")
        return diff(plan.original, plan.apply().with_origin(label="fused"))
