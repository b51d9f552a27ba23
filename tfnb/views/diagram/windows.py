"""Reads the window size, stride and dilation of a convolution or a pooling."""

from collections.abc import Sequence
from typing import NamedTuple

from tfnb.core import names, walk
from tfnb.core.node import Node
from tfnb.views.diagram.drawn_graph import DrawnGraph
from tfnb.views.families import family

SPACE_TO_BATCH_OPS = frozenset({"SpaceToBatch", "SpaceToBatchND", "SPACE_TO_BATCH_ND"})
# These may stand between a SpaceToBatchND and its convolution, in one dimension or in eight bits.
_BETWEEN_OPS = frozenset({"ExpandDims", "Identity", "Reshape", "QuantizeV2", "Cast"})
_BETWEEN_OPS |= {"EXPAND_DIMS", "RESHAPE"}
_MAX_BETWEEN = 3
_MAX_LISTED = 6


class Window(NamedTuple):
    """An op's window, as text. A setting is "1" where it changes nothing or the op lacks it.

    Only TensorFlow Lite's ops show their padding.
    """

    window: str
    stride: str
    dilation: str
    padding: str = "1"


_NO_WINDOW = Window("1", "1", "1")


def window_of(drawn_graph: DrawnGraph, node: Node) -> Window:
    """Returns a node's window. Its dilation may be that of a SpaceToBatchND before it."""
    memo = node.op_config.memo
    if Window not in memo:
        memo[Window] = _stated_window(node)
    stated: Window = memo[Window]
    rates = _batched_rates(drawn_graph, node)
    return stated._replace(dilation=_per_axis(rates)) if rates else stated


def _stated_window(node: Node) -> Window:
    """Returns the window that a node's attributes give."""
    size = _spatial(node, "ksize", "ksizes") or _by_axis(node, "filter_height", "filter_width")
    rates = _spatial(node, "dilations", "rates") or _by_axis(
        node, "dilation_d_factor", "dilation_h_factor", "dilation_w_factor"
    )
    padding = node.attrs.get("padding", "1") if "stride_w" in node.attrs else "1"
    window = "×".join(map(str, size)) or "1"
    return Window(window, _per_axis(strides_of(node)), _per_axis(rates), str(padding))


def strides_of(node: Node) -> Sequence[object]:
    """Returns a node's stride along each spatial axis, or nothing if it has none but 1."""
    return _spatial(node, "strides") or _by_axis(node, "stride_d", "stride_h", "stride_w")


def _by_axis(node: Node, *keys: str) -> Sequence[object]:
    """Returns TensorFlow Lite's options for the spatial axes, or nothing if they are all ones."""
    values = [value for value in map(node.attrs.get, keys) if isinstance(value, int)]
    return values if any(value != 1 for value in values) else ()


def window_lines(windows: Sequence[Window]) -> list[str]:
    """Returns the lines for the windows of a box's copies. A setting that varies is listed.

    >>> window_lines([Window("3×3", "2", "1"), Window("3×3", "2", "4")])
    ['window 3×3, stride 2', 'dilation 1, 4 by copy']
    """
    if all(window == _NO_WINDOW for window in windows):
        return []
    shared, varying = [], []
    for word, values in zip(Window._fields, zip(*windows, strict=True), strict=True):
        if len(set(values)) > 1:
            listed = [*values[:4], "…", values[-1]] if len(values) > _MAX_LISTED else values
            varying.append(f"{word} {', '.join(listed)} by copy")
        elif values[0] != "1":
            shared.append(f"{word} {values[0]}")
    return [", ".join(shared), *varying] if shared else varying


def _spatial(node: Node, *keys: str) -> Sequence[object]:
    """Returns an attribute's value for each spatial axis, or nothing if it is all ones."""
    for value in map(node.attrs.get, keys):
        if isinstance(value, tuple) and len(value) > 2 and set(value) != {1}:
            return value[2:] if str(node.attrs.get("data_format")).startswith("NC") else value[1:-1]
    return ()


def _per_axis(values: Sequence[object]) -> str:
    """Returns `2` for 2 along every axis, and else as in `1×2`."""
    return "×".join(map(str, values[:1] if len(set(values)) == 1 else values)) or "1"


def _batched_rates(drawn_graph: DrawnGraph, node: Node) -> Sequence[object]:
    """Returns the block sizes of a SpaceToBatchND that feeds a convolution or a pooling.

    That is how `tf.nn.convolution` and `tf.nn.pool` dilate.
    """
    if family(node.op) not in ("convolution", "pooling"):
        return ()
    source = node
    for _ in range(_MAX_BETWEEN + 1):
        found = walk.source(drawn_graph.graph, source.inputs[0])[0] if source.inputs else None
        if found is None or found.op not in _BETWEEN_OPS | SPACE_TO_BATCH_OPS:
            break
        source = found
        if source.op == "SpaceToBatch":
            return [source.attrs.get("block_size", "?")]
        if source.op in SPACE_TO_BATCH_OPS and source.inputs[1:]:
            sizes = drawn_graph.info(*names.split(source.inputs[1])).value
            return ["?"] if sizes is None else sizes.ravel().tolist()
    return ()
