"""The nodes that TensorFlow adds to a graph before it runs it."""

from collections.abc import Iterator

from tfnb.core import traits
from tfnb.core.dtypes import DType
from tfnb.core.node import Node

# Feeds, fetches and function calls become these, and folding leaves constants and no-ops.
_ALWAYS = ("_Arg", "_Retval", "Const", "Identity", "NoOp")
_BRANCHING = ("Switch", "Merge")
_IN_PLACE_OF = {
    "Conv2D": ("_FusedConv2D",),
    "MatMul": ("_FusedMatMul",),
    "AccumulateNV2": (
        *("TemporaryVariable", "ZerosLike", "Assign", "AssignAdd", "DestroyTemporaryVariable"),
        "AddN",
    ),
    "ParallelConcat": ("_ParallelConcatStart", "_ParallelConcatUpdate"),
    **dict.fromkeys(traits.BRANCH_OPS, _BRANCHING),
    **dict.fromkeys(("Case", "StatelessCase"), (*_BRANCHING, "_SwitchN")),
    **dict.fromkeys(traits.LOOP_OPS, (*_BRANCHING, "Enter", "Exit", "NextIteration", "LoopCond")),
}


def always_added() -> list[Node]:
    """Returns stand-ins for the nodes that TensorFlow may add to any graph."""
    return [Node("", op, attrs={"T": DType("float32")}) for op in _ALWAYS]


def added_for(node: Node) -> Iterator[Node]:
    """Yields stand-ins, good for finding kernels, for what a node may be turned into."""
    if node.op in _IN_PLACE_OF:
        stated = node.attrs.get("T")
        dtype = stated if isinstance(stated, DType) else DType("float32")
        for op in _IN_PLACE_OF[node.op]:
            yield Node("", op, attrs={"T": dtype, "dtype": dtype})
