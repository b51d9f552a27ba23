"""The friendly form of the Hexagon rewrite."""

from tfnb.analysis.inference import InputShapes
from tfnb.compare.samples import Samples
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError
from tfnb.io.load import Model, load
from tfnb.rewrite.validate import require_sound
from tfnb.targets.hexagon import tensors
from tfnb.targets.hexagon.embed import embedded
from tfnb.targets.hexagon.prepare import prepare_for_hexagon
from tfnb.targets.hexagon.readiness import Readiness, assess
from tfnb.targets.hexagon.request import Names, request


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
    """
    graph = load(model)
    require_sound(graph)
    wanted = request(graph, inputs, outputs, input_shapes, assume_batch=True)
    return assess(graph, wanted, tensors.inferred_specs(graph, wanted), experimental)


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
) -> Graph:
    """Embeds a graph in one RemoteFusedGraphExecute node, for the Hexagon DSP.

    Args:
        model: Anything that `load` takes.
        inputs: By default, the Placeholders that the outputs need.
        outputs: By default, the likely ones.
        input_shapes: Where the graph leaves them open. An unknown batch size is taken as 1.
        experimental: Counts the ops of a build with `ENABLE_EXPERIMENTAL_HEXNN_OPS`.
        strict: Makes a node that the DSP would refuse an error, and not a warning.
        prepare: First freezes, folds and quantizes a float model. See `prepare_for_hexagon`.
        samples: Typical inputs, on which `prepare` fixes the eight-bit ranges.
    """
    if prepare:
        prepared = prepare_for_hexagon(
            model, inputs, outputs, input_shapes, experimental=experimental, samples=samples
        )
        return prepared.rewrite(strict=strict)
    if samples:
        raise TfnbError("samples are used only in preparing a model; add --prepare")
    graph = load(model)
    require_sound(graph)
    wanted = request(graph, inputs, outputs, input_shapes, assume_batch=True)
    return embedded(graph, wanted, strict=strict, experimental=experimental)
