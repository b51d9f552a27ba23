"""Lists the nodes that the DSP's runtime would refuse."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from tfnb import spelling
from tfnb.core import edits, names, traits
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.signature_def import TensorSpec
from tfnb.model import initializers
from tfnb.model.choose import model_for
from tfnb.model.resolver import InputShapes, Names
from tfnb.rewrite.freeze import with_constant_weights
from tfnb.rewrite.passes.quantize_nodes import QUANTIZABLE
from tfnb.rewrite.validate import require_sound
from tfnb.targets.cures import PREPARE
from tfnb.targets.hexagon import equivalents
from tfnb.targets.hexagon.foldable import foldable
from tfnb.targets.hexagon.request import Request, stated_request
from tfnb.targets.hexagon.tensors import Tensors, inferred_specs
from tfnb.targets.report import Blocker, Readiness

MAX_RANK = 4
# Each op, with the one dtype that it takes if there is such a rule.
STANDARD_OPS: dict[str, str | None] = {
    **dict.fromkeys(("NoOp", "Identity", "Placeholder", "Const", "Reshape")),
    **dict.fromkeys(("QuantizedConv2D", "QuantizedMatMul", "QuantizedBiasAdd", "QuantizedConcat")),
    **dict.fromkeys(("QuantizedRelu", "QuantizedReluX", "QuantizedMaxPool", "QuantizedAvgPool")),
    **dict.fromkeys(("QuantizedReshape", "QuantizeDownAndShrinkRange", "QuantizeV2", "Dequantize")),
    **dict.fromkeys(("Requantize", "RequantizationRange")),
    **dict.fromkeys(("Min", "Max", "Softmax", "Sigmoid", "Add", "Mul", "Sub"), "float32"),
    **dict.fromkeys(("Slice", "StridedSlice", "ExpandDims"), "float32"),
    "Pack": "int32",
}
EXPERIMENTAL_OPS = frozenset(
    {
        *("QuantizedMul", "QuantizedAdd", "Pad", "SpaceToBatchND", "BatchToSpaceND", "Tanh"),
        *("ResizeBilinear", "ConcatV2", "Concat", "Conv2DBackpropInput", "Split", "Transpose"),
    }
)
# Each is a pass, what it does, and the ops that it does that to.
_CURES = (
    ("quantize_nodes", "makes it eight-bit", QUANTIZABLE),
    ("fold_old_batch_norms", "folds it into the weights", traits.BATCH_NORM_OPS),
    (
        "replace_for_hexagon",
        "puts ops that the DSP has in its place",
        (
            *(equivalents.REPLACED_OPS - traits.BATCH_NORM_OPS),
            *("ConcatV2", "QuantizedRelu6", "Split", "SplitV", "Unpack"),
        ),
    ),
    ("flatten_atrous_conv", "merges it into its convolution", ("SpaceToBatchND", "BatchToSpaceND")),
    ("fold_constants", "puts its default in its place", ("PlaceholderWithDefault",)),
    ("fold_constants", "removes a branch whose predicate is constant", traits.CONTROL_FLOW_OPS),
)
_FROZEN_AWAY = {*traits.VARIABLE_OPS, *traits.CALL_OPS, "ReadVariableOp", "ResourceGather"}
_PREPARED = _FROZEN_AWAY.union(*(ops for _, _, ops in _CURES))
PASSES = (*(name for name, _, _ in _CURES), "strip_unused_nodes")
EXPERIMENTAL_BUILD = "ENABLE_EXPERIMENTAL_HEXNN_OPS"
_KINDS = {kind: f"unsupported {kind}" for kind in ("op", "dtype", "rank")}
_PREDICTION = "This is a prediction, from the ops that TensorFlow 1.15 hands to the DSP."
_CUT = "cut the graph before or after it, and run it on the CPU"


def check(
    stored: Graph,
    inputs: Names,
    outputs: Names,
    input_shapes: InputShapes | None,
    experimental: bool = False,
) -> Readiness:
    """Returns what the DSP would refuse of a model."""
    graph = with_constant_weights(model_for(stored, inputs, outputs, input_shapes))
    require_sound(graph)
    wanted = stated_request(graph, inputs, outputs, input_shapes)
    found = assess(graph, wanted, inferred_specs(graph, wanted), experimental)
    return replace(found, notes=(_PREDICTION,))


def assess(
    graph: Graph,
    wanted: Request,
    tensors: Tensors,
    experimental: bool,
    declined: Mapping[str, str] | None = None,
) -> Readiness:
    """Returns the nodes that the DSP would refuse, each with the reason and the cure.

    The runtime is handed the whole graph, so even a node that no output needs can block.

    `declined` says why passes have left some nodes, for which their usual cure is thus no use.
    """
    reasons = {
        name: f"it could not be replaced, as {why}" for name, why in (declined or {}).items()
    }
    inputs = {spec.name for spec in wanted.inputs}
    starting = initializers.for_outputs(graph, wanted.outputs, inputs)
    needed = edits.ancestors(graph, [*map(names.node_of, wanted.outputs), *starting], inputs)
    folded = foldable(graph, wanted, needed)
    blockers = []
    for node in graph:
        facts = tensors[node.name], node.name in inputs, experimental, folded.get(node.name)
        for kind, reason, cure, is_pass in _faults(node, *facts):
            if node.name not in needed:
                strip = spelling.term("strip_unused_nodes")
                cure, is_pass = f"no output needs it, so {strip} removes it", True
            elif node.name in reasons:
                cure, is_pass = reasons[node.name], False
            passes = (PREPARE,) if is_pass else ()
            blockers.append(Blocker(node.name, node.op, kind, reason, cure, passes))
    setting = f"with the {'experimental' if experimental else 'standard'} ops"
    outcomes = dict.fromkeys(graph.by_name, "accepted")
    return Readiness(graph, tuple(blockers), "the DSP", _KINDS, outcomes, setting)


def _faults(
    node: Node,
    outputs: list[TensorSpec],
    is_input: bool,
    experimental: bool,
    folds_once: set[str] | None,
) -> Iterator[tuple[str, str, str, bool]]:
    """Yields the kind, reason and cure of each of a node's faults, and whether preparing cures it.

    `folds_once` is what `foldable` gives for the node, or None if it has to be run.
    """
    only, dtype = STANDARD_OPS.get(node.op), node.attrs.get("T")
    folding = ""
    if folds_once is not None and node.op not in _FROZEN_AWAY:
        once = f", once {' and '.join(sorted(folds_once))}" if folds_once else ""
        folding = f"{spelling.term('fold_constants')} turns it into a constant{once}"
    if is_input or (experimental and node.op in EXPERIMENTAL_OPS):
        pass
    elif node.op not in STANDARD_OPS:
        is_pass = bool(folding) or node.op in _PREPARED
        yield "op", f"the DSP has no {node.op}", folding or _cure(node.op), is_pass
    elif only and dtype != only:
        reason = f"the DSP has {node.op} for {only} only, not {dtype}"
        yield "dtype", reason, folding or _CUT, bool(folding)
    rank = max((len(spec.shape.dims or ()) for spec in outputs), default=0)
    if rank > MAX_RANK:
        cure = f"reshape the model's tensors to rank {MAX_RANK}, or {_CUT}"
        reason = f"an output has rank {rank}, and the DSP takes {MAX_RANK} at most"
        yield "rank", reason, cure, False


def _cure(op: str) -> str:
    """Returns what to do about an op that the DSP lacks."""
    cures = [f"{spelling.term(name)} {does}" for name, does, ops in _CURES if op in ops]
    if op in _FROZEN_AWAY:
        cures.append("freeze the graph")
    if op in EXPERIMENTAL_OPS:
        cures.append(f"a build with {spelling.term(EXPERIMENTAL_BUILD)} has it")
    return ", or ".join(cures) or _CUT
