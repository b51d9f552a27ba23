"""Takes a float model to an eight-bit graph of the DSP's ops."""

from __future__ import annotations

from dataclasses import dataclass, replace

from tfnb.compare import samples as sampling
from tfnb.compare.numeric import Baseline, Comparison
from tfnb.compare.samples import Samples
from tfnb.core import bodies, edits, names, traits
from tfnb.core.graph import Graph
from tfnb.display import HasDiagram, HasTable
from tfnb.errors import TfnbError, counted
from tfnb.model.choose import model_for
from tfnb.model.load import Model, load
from tfnb.model.resolver import InputShapes, Names, Resolver
from tfnb.rewrite.freeze import freeze
from tfnb.rewrite.pipeline.runner import Step
from tfnb.rewrite.transform import transform_report
from tfnb.rewrite.validate import require_sound
from tfnb.targets.hexagon import tensors
from tfnb.targets.hexagon.embed import embed_graph
from tfnb.targets.hexagon.readiness import Readiness, assess
from tfnb.targets.hexagon.request import Request, request

_RECIPE = """
    strip_unused_nodes set_input_shapes
    remove_nodes(op=Identity, op=CheckNumerics, op=StopGradient) fold_constants
    flatten_atrous_conv fold_batch_norms fold_old_batch_norms
    replace_for_hexagon({options}) quantize_nodes {calibration}
    merge_duplicate_nodes strip_unused_nodes sort_by_execution_order
"""
_CALIBRATION = "freeze_requantization_ranges(min_percentile=0, max_percentile=0)"


@dataclass(frozen=True)
class Preparation(HasTable, HasDiagram, view="preparation"):
    """A model that has been made eight-bit for the DSP, as `prepare_for_hexagon` returns it.

    `table` and `diagram` show it as a DataFrame and as a picture.

    Attributes:
        graph: The eight-bit graph.
        steps: Each pass that led to it.
        readiness: What the DSP would still refuse.
        comparison: How its outputs differ from the float model's. If None, `unchecked` says why.
    """

    graph: Graph
    steps: tuple[Step, ...]
    readiness: Readiness
    comparison: Comparison | None
    unchecked: str
    _request: Request

    @property
    def ok(self) -> bool:
        """Whether the DSP would take every node of the eight-bit graph."""
        return self.readiness.ok

    def rewrite(self, *, strict: bool = False) -> Graph:
        """Returns the eight-bit graph embedded in one node for the DSP, as `hexagon` does.

        Args:
            strict: Makes a node that the DSP would refuse an error, and not a warning.

        Raises:
            TfnbError: `strict` finds such a node, or a tensor's dtype or shape cannot be learnt.
        """
        experimental = self.readiness.experimental
        return embed_graph(self.graph, self._request, strict=strict, experimental=experimental)

    def __repr__(self) -> str:
        return f"<Preparation with {counted(len(self.readiness.blockers), 'blocker')}>"


def prepare_for_hexagon(
    model: Model,
    inputs: Names = None,
    outputs: Names = None,
    input_shapes: InputShapes | None = None,
    *,
    experimental: bool = False,
    samples: Samples = None,
) -> Preparation:
    """Freezes, folds and quantizes a float model for the DSP, and tells how that went.

    The error is measured on the first sample, or on seeded random inputs. The arguments are those
    of `hexagon`.

    Returns:
        A `Preparation`, with the eight-bit `graph`. Its `rewrite` embeds that for the DSP.

    Raises:
        TfnbError: The model cannot be loaded or frozen, a name does not exist, or an input's shape
            is unknown.

    Example:
        >>> import tfnb
        >>> tfnb.prepare_for_hexagon("digits", input_shapes={"image": [1, 8, 8, 1]}).ok
        True
    """
    graph = model_for(load(model), inputs, outputs, input_shapes)
    require_sound(graph)
    wanted = request(
        graph, inputs, outputs, Resolver(graph).shapes(input_shapes, strict=True), assume_batch=True
    )
    sets = [
        {names.plain(Resolver(graph).input(name)): value for name, value in feeds.items()}
        for feeds in sampling.load_samples(samples)
    ]
    fed, steps = [spec.name for spec in wanted.inputs], []
    needed = edits.ancestors(graph, map(names.node_of, wanted.outputs), fed)
    if any(graph[n].op in traits.VARIABLE_OPS or bodies.callee(graph, graph[n]) for n in needed):
        steps.append(Step("freeze", graph, freeze(graph, wanted.outputs)))
    # On ranges that are measured as it runs, QuantizedBiasAdd about triples a deep network's error.
    chosen = {"experimental": experimental, "float_biases": not sets}
    options = " ".join(f"{name}=true" for name, is_set in chosen.items() if is_set)
    recipe = _RECIPE.format(options=options, calibration=_CALIBRATION if sets else "")
    start = steps[0].after if steps else graph
    fed = [name for name in fed if name in start]
    shapes = {name: wanted.input_shapes[name, 0] for name in fed}
    report = transform_report(start, fed, wanted.outputs, recipe, input_shapes=shapes, samples=sets)
    result = report.graph.with_origin(label=graph.origin.label)
    wanted = replace(wanted, inputs=tuple(s for s in wanted.inputs if s.name in result))
    comparison, unchecked = None, ""
    try:
        first = next(sampling.one_by_one(result, sets), None)
        baseline = Baseline.of(
            start, first, wanted.outputs, inputs=fed, input_shapes=Resolver(start).shapes(shapes)
        )
        comparison = baseline.compare(baseline.rerun(result))
    except TfnbError as error:
        unchecked = str(error)
    declined = {node: reason for step in report.steps for node, reason in step.declined}
    readiness = assess(
        result, wanted, tensors.inferred_specs(result, wanted), experimental, declined
    )
    return Preparation(result, (*steps, *report.steps), readiness, comparison, unchecked, wanted)
