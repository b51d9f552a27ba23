"""The attributes that TensorFlow Lite's nodes have, and the names of its ops' inputs."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from tfnb.core.node import Node

if TYPE_CHECKING:
    from tfnb.core.graph import Graph

# The file has only tensors for these, so they are no operators.
STAND_IN_OPS = frozenset({"Const", "Placeholder", "_Arg", "_Retval"})
# Applied to a constant, these only spell out how it is stored.
UNPACKING_OPS = frozenset({"DEQUANTIZE", "DENSIFY"})

INPUT_NAMES = "_input_names"
# The file's own name for each of a node's outputs.
TENSOR_NAMES = "_tensor_names"
# A constant's buffer, and its size there. Packed and sparse values take less than in an array.
BUFFER, STORED_BYTES = "_buffer", "_stored_bytes"
IS_CUSTOM = "_is_custom"
BOOKKEEPING = frozenset(
    {INPUT_NAMES, TENSOR_NAMES, BUFFER, STORED_BYTES, IS_CUSTOM, "_output_shapes", "_output_types"}
)
ACTIVATION = "fused_activation_function"

_GATES = ("input", "forget", "cell", "output")
_CELL = " ".join(
    [
        *(f"{source}_to_{gate}_weights" for source in ("input", "recurrent") for gate in _GATES),
        *(f"cell_to_{gate}_weights" for gate in _GATES if gate != "cell"),
        *(f"{gate}_gate_bias" for gate in _GATES),
        "projection_weights projection_bias",
    ]
)
_STATES = "output_state cell_state"


def _both_ways(names: str) -> str:
    return " ".join(f"{way}_{name}" for way in ("fw", "bw") for name in names.split())


# The schema numbers an op's inputs, and does not name them.
_INPUTS = {
    "CONV_2D CONV_3D DEPTHWISE_CONV_2D": "input filter bias",
    "TRANSPOSE_CONV CONV_3D_TRANSPOSE": "output_shape filter input bias",
    "FULLY_CONNECTED": "input weights bias",
    "ADD SUB MUL DIV POW MAXIMUM MINIMUM SQUARED_DIFFERENCE FLOOR_DIV FLOOR_MOD BATCH_MATMUL "
    "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL LOGICAL_AND LOGICAL_OR": "x y",
    "MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD REDUCE_ANY REDUCE_ALL ARG_MAX ARG_MIN CUMSUM "
    "EXPAND_DIMS REVERSE_V2": "input axis",
    "RESHAPE BROADCAST_TO": "input shape",
    "TRANSPOSE": "input perm",
    "PAD PADV2 MIRROR_PAD": "input paddings value",
    "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR": "input size",
    "STRIDED_SLICE": "input begin end strides",
    "SLICE": "input begin size",
    "SPLIT": "axis input",
    "SPLIT_V": "input size_splits axis",
    "GATHER GATHER_ND": "params indices",
    "EMBEDDING_LOOKUP": "indices params",
    "TILE": "input multiples",
    "PRELU": "input alpha",
    "TOPK_V2": "input k",
    "SELECT SELECT_V2": "condition x y",
    "FILL": "dims value",
    "RANGE": "start limit delta",
    "ONE_HOT": "indices depth on_value off_value",
    "SPACE_TO_BATCH_ND": "input block_shape paddings",
    "BATCH_TO_SPACE_ND": "input block_shape crops",
    "RFFT2D": "input fft_length",
    "IF": "condition",
    "ASSIGN_VARIABLE READ_VARIABLE": "resource value",
    "HASHTABLE_FIND": "table keys default_value",
    "HASHTABLE_IMPORT": "table keys values",
    "SVDF": "input feature_weights time_weights bias state",
    "RNN UNIDIRECTIONAL_SEQUENCE_RNN": "input weights recurrent_weights bias state",
    "BIDIRECTIONAL_SEQUENCE_RNN": f"input {_both_ways('weights recurrent_weights bias state')} "
    f"aux_input {_both_ways('aux_weights')}",
    "LSTM UNIDIRECTIONAL_SEQUENCE_LSTM": f"input {_CELL} {_STATES} "
    + " ".join(f"{gate}_layer_norm" for gate in _GATES),
    "BIDIRECTIONAL_SEQUENCE_LSTM": f"input {_both_ways(_CELL)} {_both_ways(_STATES)} aux_input "
    + _both_ways(" ".join(f"aux_input_to_{gate}_weights" for gate in _GATES)),
}
_INPUTS_OF = {op: names.split() for ops, names in _INPUTS.items() for op in ops.split()}
_BASIC_LSTM = ["input", "output_state", "weights", "bias", "cell_state"]


def input_names(op: str, count: int) -> list[str]:
    """Returns a name for each of an op's inputs.

    >>> input_names("CONV_2D", 3), input_names("TANH", 1), input_names("PACK", 2)
    (['input', 'filter', 'bias'], ['input'], ['input_0', 'input_1'])
    """
    known = _INPUTS_OF.get(op, ["input"] if count == 1 else [])
    if op == "LSTM" and count == len(_BASIC_LSTM):
        known = _BASIC_LSTM
    return [*known[:count], *(f"input_{at}" for at in range(len(known), count))]


def operators(graph: "Graph", nodes: Iterable[Node]) -> Iterator[Node]:
    """Yields those of some nodes that the graph's file counts as ops."""
    return (node for node in nodes if not (graph.origin.lite and node.op in STAND_IN_OPS))


def activation(node: Node) -> str:
    """Returns the activation that is fused into a node, such as `RELU6`, or ""."""
    fused = node.attrs.get(ACTIVATION)
    return fused if isinstance(fused, str) and fused != "NONE" else ""


def tensor_name(node: Node, port: int = 0) -> str:
    """Returns the file's own name for one of a node's outputs, or ""."""
    stored = node.attrs.get(TENSOR_NAMES)
    return str(stored[port]) if isinstance(stored, tuple) and port < len(stored) else ""
