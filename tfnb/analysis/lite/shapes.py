"""Fills in the dimensions that a `.tflite` file leaves open, once those of the inputs are known.

Most of its ops shape their results as some TensorFlow op does, so that op's rule is applied.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tfnb.core import op_table
from tfnb.core.lite import ops
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.ops import partial_evaluation, registry
from tfnb.ops.bound import FAILURES, BoundOp
from tfnb.ops.dims import Dims, dim_product, merge_shapes
from tfnb.ops.tensor_info import TensorInfo


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SAME_SHAPE = _words("""
    ABS ADD_N CEIL COMPLEX_ABS COS CUMSUM DENSIFY DEQUANTIZE DYNAMIC_UPDATE_SLICE ELU EXP FAKE_QUANT
    FLOOR GELU HARD_SWISH IMAG L2_NORMALIZATION LEAKY_RELU LOCAL_RESPONSE_NORMALIZATION LOG
    LOGICAL_NOT LOGISTIC LOG_SOFTMAX NEG QUANTIZE REAL RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1
    REVERSE_SEQUENCE REVERSE_V2 ROUND RSQRT SIGN SIN SOFTMAX SQRT SQUARE TANH ZEROS_LIKE
""")
# Each of these takes its TensorFlow op's inputs in the same order, and calls its options alike.
_PAIRS = _words("""
    ADD=AddV2 ARG_MAX=ArgMax ARG_MIN=ArgMin ATAN2=Atan2 BATCH_MATMUL=BatchMatMulV2
    BATCH_TO_SPACE_ND=BatchToSpaceND BROADCAST_ARGS=BroadcastArgs BROADCAST_TO=BroadcastTo CAST=Cast
    DEPTH_TO_SPACE=DepthToSpace DIV=Div EQUAL=Equal EXPAND_DIMS=ExpandDims FILL=Fill
    FLOOR_DIV=FloorDiv FLOOR_MOD=FloorMod GATHER_ND=GatherNd GREATER=Greater
    GREATER_EQUAL=GreaterEqual LESS=Less LESS_EQUAL=LessEqual LOGICAL_AND=LogicalAnd
    LOGICAL_OR=LogicalOr MAXIMUM=Maximum MEAN=Mean MINIMUM=Minimum MIRROR_PAD=MirrorPad MUL=Mul
    NOT_EQUAL=NotEqual ONE_HOT=OneHot PACK=Pack PAD=Pad PADV2=PadV2 POW=Pow PRELU=Mul RANGE=Range
    RANK=Rank REDUCE_ALL=All REDUCE_ANY=Any REDUCE_MAX=Max REDUCE_MIN=Min REDUCE_PROD=Prod
    RESHAPE=Reshape RESIZE_BILINEAR=ResizeBilinear RESIZE_NEAREST_NEIGHBOR=ResizeNearestNeighbor
    RFFT2D=RFFT2D SELECT=Select SELECT_V2=SelectV2 SHAPE=Shape SLICE=Slice
    SPACE_TO_BATCH_ND=SpaceToBatchND SPACE_TO_DEPTH=SpaceToDepth SPLIT=Split SPLIT_V=SplitV
    SQUARED_DIFFERENCE=SquaredDifference SQUEEZE=Squeeze STRIDED_SLICE=StridedSlice SUB=Sub SUM=Sum
    TILE=Tile TOPK_V2=TopKV2 TRANSPOSE=Transpose UNPACK=Unpack
""")
_ALIKE = dict(pair.split("=") for pair in _PAIRS)
_POOLS = frozenset({"AVERAGE_POOL_2D", "L2_POOL_2D", "MAX_POOL_2D"})
_SEQUENCES = frozenset({"UNIDIRECTIONAL_SEQUENCE_LSTM", "UNIDIRECTIONAL_SEQUENCE_RNN"})


def infer(node: Node, inputs: list[TensorInfo], *, is_as_declared: bool) -> list[TensorInfo]:
    """Returns what is known of a node's outputs.

    `is_as_declared` says that the model's inputs have the shapes that the file states. Only then
    do its other shapes count.
    """
    stated: list[Dims | None] = [shape.dims for shape in node.attrs.get("_output_shapes", ())]
    try:
        derived = _derived(node, inputs, stated)
    except FAILURES:
        derived = []
    if len(derived) != len(stated):
        derived = [TensorInfo() for _ in stated]
    return list(map(_merged, derived, stated)) if is_as_declared else derived


def _merged(derived: TensorInfo, stated: Dims | None) -> TensorInfo:
    """Returns both accounts of a shape together. Where they differ, LiteRT follows the inputs."""
    if stated is None or derived.elements is not None or not Shape(derived.dims).admits(stated):
        return derived
    return TensorInfo(merge_shapes(derived.dims, stated))


def _derived(node: Node, inputs: list[TensorInfo], stated: list[Dims | None]) -> list[TensorInfo]:
    """Returns what follows from a node's inputs, or nothing for an op that has no rule."""
    op, attrs = node.op, dict(node.attrs)
    if op in _SAME_SHAPE:
        return [TensorInfo(inputs[0].dims)]
    if op == "FULLY_CONNECTED":
        return [TensorInfo(_fully_connected(inputs[0], inputs[1], attrs.get("keep_num_dims")))]
    if op in _SEQUENCES and inputs[0].dims and stated[0]:
        return [TensorInfo((*inputs[0].dims[:-1], stated[0][-1]))]
    if op in ("TRANSPOSE_CONV", "CONV_3D_TRANSPOSE"):
        return _as_tensorflow(node, "Fill", {}, [inputs[0], TensorInfo(())])
    if op == "CONV_2D":
        return _windowed(attrs, inputs[0], _dims(inputs[1])[1:3], _dims(inputs[1])[0])
    if op == "DEPTHWISE_CONV_2D":
        return _windowed(attrs, inputs[0], _dims(inputs[1])[1:3], _dims(inputs[1])[3])
    if op == "CONV_3D":
        return _windowed(attrs, inputs[0], _dims(inputs[1])[:3], _dims(inputs[1])[4])
    if op in _POOLS:
        window = attrs["filter_height"], attrs["filter_width"]
        return _windowed(attrs, inputs[0], window, _dims(inputs[0])[-1])
    if op == "CONCATENATION":
        axis = TensorInfo.of(np.array(attrs["axis"], np.int32))
        return _as_tensorflow(node, "ConcatV2", {"N": len(inputs)}, [*inputs, axis])
    if op in ("GATHER", "EMBEDDING_LOOKUP"):
        axis = TensorInfo.of(np.array(attrs.get("axis", 0), np.int32))
        ordered = inputs if op == "GATHER" else inputs[::-1]
        return _as_tensorflow(node, "GatherV2", attrs, [*ordered, axis])
    if op in _ALIKE and not attrs.get("offset"):
        counts = {"N": len(inputs), "num_split": len(stated)}
        return _as_tensorflow(node, _ALIKE[op], attrs | counts, inputs)
    return []


def _dims(info: TensorInfo) -> Dims:
    return info.dims or ()


def _fully_connected(x: TensorInfo, weights: TensorInfo, keeps_rank: object) -> Dims | None:
    units, depth = _dims(weights)
    if keeps_rank:
        return x.dims and (*x.dims[:-1], units)
    size = dim_product(x.dims)
    return size // depth if size is not None and depth else None, units


def _windowed(
    attrs: Mapping[str, Any], x: TensorInfo, window: Dims, channels: int | None
) -> list[TensorInfo]:
    """Returns the result of sliding a window over the axes between the batch and the channels."""
    batch, *sizes, _ = _dims(x)
    steps: list[int | None] = []
    for axis, size, width in zip("dhw"[-len(window) :], sizes, window, strict=True):
        if size is None or width is None:
            steps.append(None)
            continue
        reach = (width - 1) * attrs.get(f"dilation_{axis}_factor", 1)
        room = size if attrs["padding"] == "SAME" else size - reach
        steps.append(max(-(-room // attrs[f"stride_{axis}"]), 0))
    return [TensorInfo((batch, *steps, channels))]


def _as_tensorflow(
    node: Node, op: str, attrs: Mapping[str, Any], inputs: list[TensorInfo]
) -> list[TensorInfo]:
    """Applies a TensorFlow op's shape rule, and follows the values of shape arithmetic."""
    signature, dtypes = op_table.find_signature(op), node.attrs["_output_types"]
    assert signature
    given = {**attrs, "T": dtypes[0], "DstT": dtypes[0]}
    known = {name: value for name, value in given.items() if name in signature.attrs}
    stand_in = Node(node.name, op, [node.name] * len(inputs), known)
    bound = BoundOp(registry.built_in()[op], stand_in, signature)
    bound.dtypes = dtypes
    infos = bound.shapes(inputs)
    is_plain = all(info.dtype in (None, "int32", "int64", "bool") for info in inputs)
    if is_plain and dtypes[0] in ("int32", "int64") and not ops.activation(node):
        return partial_evaluation.with_values(bound, inputs, infos)
    return infos if op in ("Shape", "Rank") else [TensorInfo(info.dims) for info in infos]
