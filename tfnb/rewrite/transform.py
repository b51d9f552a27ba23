"""`transform`, with every pass: the general ones and those for a device."""

import importlib
import re
from collections.abc import Iterable

from tfnb.analysis.inference import InputShapes
from tfnb.compare import samples as sampling
from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError
from tfnb.io.load import Model, load
from tfnb.model import boundary
from tfnb.rewrite.pipeline import registry, syntax
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.runner import TransformReport, run_passes

Names = str | Iterable[str] | None

_MODULES_WITH_PASSES = (
    "targets.hexagon.embed",
    "targets.hexagon.equivalents",
    *(
        f"rewrite.passes.{name}"
        for name in (
            "attributes",
            "atrous",
            "constants",
            "quantize_nodes",
            "requantization_ranges",
            "stripping",
        )
    ),
)


def load_passes() -> None:
    for module in _MODULES_WITH_PASSES:
        importlib.import_module(f"tfnb.{module}")


def transform_report(
    model: Model,
    inputs: Names,
    outputs: Names,
    transforms: str | Iterable[str],
    *,
    input_shapes: InputShapes | None = None,
    samples: sampling.Samples = None,
    verify: bool = False,
) -> TransformReport:
    """Does what `transform` does, and tells what each pass did.

    With `verify`, the graph is run after each pass, on the first sample or on random inputs.
    """
    load_passes()
    calls = syntax.parse(transforms if isinstance(transforms, str) else "\n".join(transforms))
    graph = load(model)
    fed = [s.name for s in boundary.inputs(graph)] if inputs is None else names.listed(inputs)
    fetched = (
        [s.name for s in boundary.outputs(graph)] if outputs is None else names.listed(outputs)
    )
    if not fetched:
        raise TfnbError("say which outputs the graph is to keep")
    shapes = {
        names.join(*boundary.find_input(graph, name)): dims
        for name, dims in (input_shapes or {}).items()
    }
    context = PassContext(
        tuple(map(names.plain, fed)), tuple(fetched), shapes, sampling.listed(samples)
    )
    return run_passes(graph, calls, context, verify)


def transform(
    model: Model,
    inputs: Names,
    outputs: Names,
    transforms: str | Iterable[str],
    *,
    input_shapes: InputShapes | None = None,
    samples: sampling.Samples = None,
) -> Graph:
    """Applies passes in order, as TensorFlow's `transform_graph` does.

    Args:
        model: Anything that `load` takes.
        inputs: The tensors that will be fed, or None for the likely ones.
        outputs: The tensors that will be fetched, or None for the likely ones.
        transforms: In the syntax of `--transforms`, as one string or a list.
        input_shapes: Narrows the inputs' shapes, for passes that infer shapes or run the graph.
        samples: Typical inputs, for passes that calibrate: feeds as `run` takes them, or a list.
    """
    report = transform_report(
        model, inputs, outputs, transforms, input_shapes=input_shapes, samples=samples
    )
    return report.graph


def register_transform(name: str, function: registry.Pass) -> None:
    """Adds a pass of your own, replacing any earlier one of that name.

    Args:
        name: What `--transforms` calls it.
        function: Takes a `Graph` and a `PassContext`, and returns a graph. Keyword-only arguments
            are its parameters. Each is a `str`, `int`, `float`, `bool` or `list`, by its
            annotation or else by its default.
    """
    load_passes()
    if name in registry.built_in or not re.fullmatch(r"\w+", name):
        raise TfnbError(f"{name!r} cannot name a transform: it is built in, or is not one word")
    registry.registered[name] = function
