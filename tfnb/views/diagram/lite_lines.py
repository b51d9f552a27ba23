"""Writes what a box says of a TensorFlow Lite node: its chief options and its quantization."""

from tfnb.core.attrs import FunctionRef
from tfnb.core.lite import ops
from tfnb.core.lite.quantization import PREFIX, Quantization
from tfnb.core.node import Node
from tfnb.core.tensor import Tensor
from tfnb.views import formatting

# Built-in options that change what an op computes, with the value that goes without saying.
_USUAL = {
    "adj_x": False,
    "adj_y": False,
    "align_corners": False,
    "alpha": None,
    "approximate": False,
    "axis": None,
    "beta": 1,
    "block_size": None,
    "depth_multiplier": 1,
    "half_pixel_centers": False,
    "mode": None,
    "name": None,
    "shared_name": None,
    "time_major": False,
}
# The titles of the boxes that stand for a tensor, or for a part of a loop.
TITLES = {
    "Placeholder": "Input",
    "_Arg": "Input",
    "_Retval": "Output",
    "Merge": "WHILE",
    "NextIteration": "Next iteration",
    "LoopCond": "WHILE condition",
}
_MAX_OPTIONS = 4
_WIDTH = 40


def options(node: Node) -> list[str]:
    """Returns a line for each option that tells a node from others of its op."""
    attrs = node.attrs
    if ops.IS_CUSTOM in attrs:
        shown = [name for name in attrs if is_option(name) and name != "op_version"]
    else:
        shown = [name for name, usual in _USUAL.items() if attrs.get(name, usual) != usual]
    lines = (
        f"{name} = {formatting.value(value)}"
        for name in shown
        if not isinstance(value := attrs[name], FunctionRef)
    )
    return formatting.first_lines([formatting.clip(line, _WIDTH) for line in lines], _MAX_OPTIONS)


def is_option(attr: str) -> bool:
    """Returns whether an attribute says more than what a node's tensors are."""
    return attr not in ops.BOOKKEEPING and not attr.startswith(PREFIX)


def scale(node: Node) -> list[str]:
    """Returns the line for the quantization of a node's first output, if that has one scale."""
    found = Quantization.of(node)
    if not found or isinstance(found.scale, Tensor) or isinstance(found.zero_point, Tensor):
        return []
    return [f"scale {found.scale:.3g}, zero point {found.zero_point}"]
