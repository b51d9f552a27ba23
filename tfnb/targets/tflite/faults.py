"""Describes why a node does not become a builtin op, and the cure that several rules share."""

from typing import NamedTuple

from tfnb import spelling
from tfnb.ops.dims import Dims
from tfnb.targets.survey import Survey


class Fault(NamedTuple):
    """Why a node is not a builtin. With no `cure`, the usual one for its verdict is shown."""

    verdict: str
    reason: str
    cure: str = ""
    passes: tuple[str, ...] = ()


def open_shape(found: Survey, verdict: str, reason: str, dims: Dims | None = None) -> Fault:
    """Returns a fault that fixed shapes would cure. `dims` are those of a tensor with a batch."""
    shapes = {name: info.dims for name, info in found.inputs.items() if info.dims != ()}
    is_rest_fixed = all(given and None not in given[1:] for given in shapes.values())
    lacks_only_batch = bool(dims and dims[0] is None and None not in dims[1:])
    if shapes and lacks_only_batch and (is_rest_fixed or len(dims or ()) > 1):
        sizes = {given[0] for given in shapes.values() if given} - {None}
        size = sizes.pop() if len(sizes) == 1 else 1
        fixing = f"set_batch_size(size={size})"
        return Fault(verdict, reason, f"{fixing} writes a fixed batch into every node", (fixing,))
    if all(given and None not in given for given in shapes.values()):
        return Fault(verdict, reason)
    how = f"give them in {spelling.parameter('input_shapes')} to see if that is enough"
    return Fault(verdict, reason, f"fix the shapes of the model's inputs ({how})")
