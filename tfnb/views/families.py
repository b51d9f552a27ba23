"""Sorts ops into the families that diagrams colour by. Names decide, so new ops fit in too.

A family is only for showing. What may be folded or fused is decided by `core/traits.py`.
"""

import re
from functools import cache

from tfnb.core import op_table
from tfnb.io.tflite import schema

# The first pattern that matches the whole name wins.
_PATTERNS = {
    "input": r"Placeholder.*|_Arg|QueueDequeue.*|IteratorGetNext.*",
    "weight": r"(Host)?Const|Variable(V2)?|VarHandleOp|ReadVariableOp",
    "training": r"(Resource)?(Sparse)?Apply.*|.*Grad(V\d)?|.*Backprop(Filter|FilterV2)|.*Summary.*"
    r"|SymbolicGradient|BroadcastGradientArgs|.*CrossEntropy.*|.*Loss(V2)?",
    "state": r"Assign.*|.*Variable.*|VarIs.*|Save.*|Restore.*|.*Checkpoints|Sharded.*|.*Queue.*"
    r"|.*Table.*|.*Reader.*|.*Dataset.*|.*Iterator.*|(Resource)?Scatter(Add|Sub|Update)",
    "convolution": r".*Conv[23][dD].*|Conv|Dilation2D",
    "matrix": r".*MatMul.*|(Xla)?Einsum|.*(LSTM|GRU|RNN).*|ResourceGather",
    "pooling": r".*Pool.*",
    "normalization": r".*(Batch|Instance|Layer)Norm.*|LRN",
    "activation": r"(Quantized)?(Relu[6X]?|LeakyRelu|Elu|Selu|Sigmoid|Tanh|(Log)?Softmax"
    r"|Softplus|Softsign|Erfc?)",
    "quantization": r"(Uniform)?(Quantize(?!d).*|Dequantize|Requantiz.*)|FakeQuant.*",
    "control": r"(Ref)?(Switch|Merge|Enter|Exit|NextIteration)|LoopCond|NoOp|ControlTrigger|Assert"
    r"|(Stateless)?(If|While|Case)|For|.*PartitionedCall|_Retval|Tensor(Array|List).*"
    r"|EmptyTensorList|Stack(Push|Pop|Close)?(V2)?",
    "signal": r".*Resize.*|.*NonMaxSuppression.*|(De|En)code.*|Parse.*|.*FFT.*|Mfcc|Audio.*"
    r"|Adjust.*|.*RGB.*|Extract.*|.*String.*|.*Regex.*",
    "shape": r"(Quantized)?(Reshape|Concat(V2)?)|Identity.*|Shape.*|Size|Rank|Squeeze|ExpandDims"
    r"|Transpose|(Un)?[pP]ack|SplitV?|.*Slice|.*Gather.*|.*Scatter.*|.*Pad(V2)?|Tile|Reverse.*"
    r"|Fill|Range|OneHot|(Zeros|Ones)Like|BroadcastTo|(Space|Batch|Depth)To.*|(Bit)?[cC]ast|Where"
    r"|StopGradient|Snapshot|CheckNumerics.*|EnsureShape|Dynamic(Partition|Stitch)",
}
# TensorFlow Lite's built-in ops, likewise. Those of no pattern are math.
_LITE_PATTERNS = {
    "state": r".*VARIABLE|VAR_HANDLE|HASHTABLE.*",
    "convolution": r".*CONV(_[23]D.*|OLUTION)?",
    "matrix": r"FULLY_CONNECTED|BATCH_MATMUL|.*(LSTM|RNN|DOT_GENERAL)|SVDF|EMBEDDING_LOOKUP.*",
    "pooling": r".*POOL_2D|.*REDUCE_WINDOW",
    "normalization": r".*NORMALIZATION",
    "activation": r"(LEAKY_|P)?RELU.*|G?ELU|HARD_SWISH|(STABLEHLO_)?(LOGISTIC|TANH)|.*SOFTMAX",
    "quantization": r"(DE)?QUANTIZE|FAKE_QUANT|DENSIFY",
    "control": r"IF|CALL(_ONCE)?|(STABLEHLO_)?(WHILE|CASE|COMPOSITE)",
    "signal": r"RESIZE.*|NON_MAX_SUPPRESSION.*|RFFT2D",
    "shape": r"(STABLEHLO_)?(.*SHAPE|CONCATENAT.*|TRANSPOSE|.*SLICE|GATHER.*|SCATTER.*|.*PAD(V2)?"
    r"|BROADCAST.*)|RANK|SQUEEZE|EXPAND_DIMS|(UN)?PACK|SPLIT.*|TILE|REVERSE.*|FILL|RANGE|ONE_HOT"
    r"|ZEROS_LIKE|(SPACE|BATCH|DEPTH)_TO_.*|(BIT)?CAST|WHERE",
}
FAMILIES = (*_PATTERNS, "math", "custom")


@cache
def family(op: str) -> str:
    """Returns one of `FAMILIES`. An op that neither TensorFlow nor its Lite has is `custom`.

    >>> family("QuantizedConv2D"), family("AddV2"), family("MyConv2D")
    ('convolution', 'math', 'custom')
    """
    if op_table.find_signature(op):
        patterns = _PATTERNS
    elif op in schema.built_in_ops() and op != "CUSTOM":
        patterns = _LITE_PATTERNS
    else:
        return "custom"
    return next((name for name, pattern in patterns.items() if re.fullmatch(pattern, op)), "math")
