"""Describes why a node does not become a builtin op, and the cures that several rules share."""

from typing import NamedTuple

from tfnb import spelling
from tfnb.targets.survey import Survey

FIX_BATCH = "set_batch_size(size=1)"


class Fault(NamedTuple):
    """Why a node is not a builtin. With no `cure`, the usual one for its verdict is shown."""

    verdict: str
    reason: str
    cure: str = ""
    passes: tuple[str, ...] = ()


def open_shape(found: Survey, verdict: str, reason: str, *, is_batch: bool) -> Fault:
    """Returns a fault that fixed shapes would cure. `is_batch` if one dimension alone is open."""
    shapes = [info.dims for info in found.inputs.values() if info.dims != ()]
    if is_batch and shapes and all(dims and None not in dims[1:] for dims in shapes):
        sizes = {dims[0] for dims in shapes if dims} - {None}
        fix = f"set_batch_size(size={sizes.pop()})" if len(sizes) == 1 else FIX_BATCH
        return Fault(verdict, reason, f"{fix} writes a fixed batch size into the model", (fix,))
    if all(dims and None not in dims for dims in shapes):
        return Fault(verdict, reason)
    how = f"give them in {spelling.parameter('input_shapes')} to see if that is enough"
    return Fault(verdict, reason, f"fix the shapes of the model's inputs; {how}")
