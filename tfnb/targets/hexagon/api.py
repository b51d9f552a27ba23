"""`hexagon` and `hexagon_readiness`: the Hexagon rewrite as plain functions."""

from __future__ import annotations

from tfnb import spelling
from tfnb.compare.samples import Samples, load_samples
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, warn
from tfnb.model.choose import model_for
from tfnb.model.load import Model, load
from tfnb.model.resolver import InputShapes, Names
from tfnb.rewrite.freeze import with_constant_weights
from tfnb.rewrite.validate import require_sound
from tfnb.targets.hexagon.embed import embed_graph
from tfnb.targets.hexagon.prepare import quantized
from tfnb.targets.hexagon.readiness import check
from tfnb.targets.hexagon.request import stated_request
from tfnb.targets.report import Readiness


def hexagon_readiness(
    model: Model,
    inputs: Names = None,
    outputs: Names = None,
    input_shapes: InputShapes | None = None,
    *,
    experimental: bool = False,
) -> Readiness:
    """Lists each node that the DSP would refuse, with the reason and the cure.

    The arguments are those of `hexagon`.

    Returns:
        A `Readiness`, whose `ok` is true if its `blockers` are none.

    Raises:
        TfnbError: The model cannot be loaded, a name does not exist, or an input's shape is
            unknown.

    Example:
        >>> import tfnb
        >>> readiness = tfnb.hexagon_readiness("digits", input_shapes={"image": [1, 8, 8, 1]})
        >>> blocker = readiness.blockers[0]
        >>> blocker.reason, blocker.cure
        ('the DSP has no Conv2D', 'quantize_nodes makes it eight-bit')
    """
    return check(load(model), inputs, outputs, input_shapes, experimental)


def hexagon(
    model: Model,
    inputs: Names = None,
    outputs: Names = None,
    input_shapes: InputShapes | None = None,
    *,
    experimental: bool = False,
    strict: bool = False,
    prepare: bool = False,
    samples: Samples = None,
    keep_float: Names = None,
) -> Graph:
    """Embeds a graph in one RemoteFusedGraphExecute node, for the Hexagon DSP.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        inputs: By default, the Placeholders that the outputs need.
        outputs: By default, the signature's or the likely ones.
        input_shapes: Where the graph leaves them open. An unknown batch size is taken as 1.
        experimental: Counts the ops of a build with `ENABLE_EXPERIMENTAL_HEXNN_OPS`.
        strict: Makes a node that the DSP would refuse an error, and not a warning.
        prepare: First freezes, folds and quantizes a float model. See `prepare_for_hexagon`.
        samples: Typical inputs, on which `prepare` fixes the eight-bit ranges.
        keep_float: Nodes or scopes that `prepare` leaves in float, though the DSP may refuse them.

    Returns:
        A graph of the inputs and that one node.

    Raises:
        TfnbError: The model cannot be loaded, a name does not exist, an input's shape is unknown,
            or `strict` finds a node that the DSP would refuse.

    Example:
        >>> import tfnb
        >>> graph = tfnb.hexagon("digits_eight_bit", input_shapes={"image": [1, 8, 8, 1]})
        >>> [node.op for node in graph]
        ['Placeholder', 'RemoteFusedGraphExecute']
    """
    graph = model_for(load(model), inputs, outputs, input_shapes)
    sets = load_samples(samples, graph)
    if prepare:
        prepared, _ = quantized(
            graph, inputs, outputs, input_shapes, experimental, sets, keep_float
        )
        for key in prepared.costlier:
            before, after = prepared.totals[key]
            what = key.replace("_", "-")
            warn(f"preparing makes the model costlier: {before:,} {what} become {after:,}")
        return prepared.rewrite(strict=strict)
    if sets or keep_float:
        what = "samples are" if sets else f"{spelling.parameter('keep_float')} is"
        add = spelling.arguments(prepare=True)
        raise TfnbError(f"{what} used only in preparing a model; add {add}")
    graph = with_constant_weights(graph)
    require_sound(graph)
    wanted = stated_request(graph, inputs, outputs, input_shapes)
    return embed_graph(graph, wanted, strict=strict, experimental=experimental)
