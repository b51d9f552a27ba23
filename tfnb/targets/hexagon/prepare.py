"""Takes a float model to an eight-bit graph of the DSP's ops."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

from tfnb import spelling
from tfnb.compare.comparison import Comparison, compare
from tfnb.compare.diff import Diff
from tfnb.compare.forms import absorbers
from tfnb.compare.sample_feeds import resolve_samples
from tfnb.compare.samples import Labels, Samples, load_samples, split_labels
from tfnb.compare.subject import Subject
from tfnb.compare.trial import trial_for
from tfnb.core import bodies, edits, names, traits, walk
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.display import HasDiagram, HasTable
from tfnb.errors import TfnbError, counted, listing, warn
from tfnb.model.choose import model_for
from tfnb.model.load import Model, load
from tfnb.model.resolver import InputShapes, Names
from tfnb.rewrite.freeze import freeze
from tfnb.rewrite.passes.keep_float import float_nodes, nodes_within
from tfnb.rewrite.pipeline.runner import Step
from tfnb.rewrite.transform import transform_report
from tfnb.rewrite.validate import require_sound
from tfnb.runtime.api import resolve_fetches
from tfnb.targets.hexagon import tensors
from tfnb.targets.hexagon.embed import embed_graph
from tfnb.targets.hexagon.readiness import assess
from tfnb.targets.hexagon.request import Request, stated_request
from tfnb.targets.report import Readiness

_FOLDING = """
    strip_unused_nodes set_input_shapes
    remove_nodes(op=Identity, op=CheckNumerics, op=StopGradient) fold_constants
    flatten_atrous_conv fold_batch_norms fold_old_batch_norms
"""
_QUANTIZING = """
    quantize_nodes({kept}) {calibration}
    merge_duplicate_nodes strip_unused_nodes sort_by_execution_order
"""
# A rise in cost is worth a word from this share on. The added nodes alone take some bytes.
_NOTABLE_RISE = 0.1
_NOTABLE_BYTES = 10_000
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
        kept_float: The nodes of `graph` that `keep_float` has left as they were.
    """

    graph: Graph
    steps: tuple[Step, ...]
    readiness: Readiness
    comparison: Comparison | None
    unchecked: str
    _request: Request
    _experimental: bool
    kept_float: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether the DSP would take every node of the eight-bit graph."""
        return self.readiness.ok

    @cached_property
    def totals(self) -> dict[str, tuple[int | None, int | None]]:
        """The float model's and the eight-bit graph's figures, as `Diff.totals` has them."""
        return Diff(self._float_graph, self.graph, ()).totals

    @property
    def _float_graph(self) -> Graph:
        """The part of the float model that the outputs need, with its input shapes fixed."""
        return next(step.after for step in self.steps if step.transform == "set_input_shapes")

    @property
    def costlier(self) -> tuple[str, ...]:
        """The keys of `totals`, of `multiply_adds` and `bytes`, that have risen by over a tenth."""
        least = {"multiply_adds": 0, "bytes": _NOTABLE_BYTES}
        pairs = ((key, *self.totals[key]) for key in least)
        return tuple(k for k, a, b in pairs if a and b and b - a > max(a * _NOTABLE_RISE, least[k]))

    def rewrite(self, *, strict: bool = False) -> Graph:
        """Returns the eight-bit graph embedded in one node for the DSP, as `hexagon` does.

        Args:
            strict: Makes a node that the DSP would refuse an error, and not a warning.

        Raises:
            TfnbError: `strict` finds such a node, or a tensor's dtype or shape cannot be learnt.
        """
        return embed_graph(
            self.graph, self._request, strict=strict, experimental=self._experimental
        )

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
    labels: Labels = None,
    keep_float: Names = None,
) -> Preparation:
    """Freezes, folds and quantizes a float model for the DSP, and tells how that went.

    The error is measured on every sample, or on seeded random inputs. `labels` adds the accuracy,
    as in `diff`. The other arguments are those of `hexagon`.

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
    sets, truth = split_labels(graph, load_samples(samples, graph), labels)
    prepared, sets = quantized(graph, inputs, outputs, input_shapes, experimental, sets, keep_float)
    try:
        return replace(prepared, comparison=_against_float(prepared, sets, truth), unchecked="")
    except TfnbError as error:
        if truth is not None:
            raise
        return replace(prepared, unchecked=str(error))


def quantized(
    graph: Graph,
    inputs: Names,
    outputs: Names,
    input_shapes: InputShapes | None,
    experimental: bool,
    sets: Sequence[Mapping[str, Any]],
    keep_float: Names,
) -> tuple[Preparation, list[dict[str, Array]]]:
    """Returns a preparation whose error is not measured, and the samples by its tensors' names."""
    require_sound(graph)
    wanted = stated_request(graph, inputs, outputs, input_shapes)
    original = Subject(graph, resolve_fetches(graph, wanted.outputs))
    resolved, unused = resolve_samples(original, sets)
    if unused:
        warn(f"the samples' {listing(unused)} is not used, as no input has that name")
    feeds = [{names.with_port(names.join(*k)): v for k, v in fed.items()} for fed in resolved]
    fed, steps = [spec.name for spec in wanted.inputs], []
    needed = edits.ancestors(graph, map(names.node_of, wanted.outputs), fed)
    if any(graph[n].op in traits.VARIABLE_OPS or bodies.callee(graph, graph[n]) for n in needed):
        steps.append(Step("freeze", graph, freeze(graph, wanted.outputs)))
    start = steps[0].after if steps else graph

    def apply(to: Graph, recipe: str) -> Graph:
        shapes = {name: wanted.input_shapes[name, 0] for name in fed if name in to}
        report = transform_report(
            to, list(shapes), wanted.outputs, recipe, input_shapes=shapes, samples=feeds
        )
        steps.extend(report.steps)
        return report.graph

    given = names.listed(keep_float or ())
    float_nodes(start, given)  # A misspelt name should not have to wait for the folding.
    folded = apply(start, _FOLDING)
    layers = _layer_names(start, folded, given)
    # On ranges that are measured as it runs, QuantizedBiasAdd about triples a deep network's error.
    chosen = {"experimental": experimental, "float_biases": not sets}
    options = " ".join(f"{name}=true" for name, is_set in chosen.items() if is_set)
    kept = _present(folded, layers.values())
    replaced = apply(folded, f"replace_for_hexagon({options} {_as_parameters(kept)})")
    for name in (name for name, layer in layers.items() if not _present(replaced, [layer])):
        warn(f"{name!r} cannot be kept in float: it is folded away, or no output needs it")
    recipe = _QUANTIZING.format(
        kept=_as_parameters(_present(replaced, [kept])), calibration=_CALIBRATION if sets else ""
    )
    result = apply(replaced, recipe).with_origin(label=graph.origin.label)
    wanted = replace(wanted, inputs=tuple(s for s in wanted.inputs if s.name in result))
    left = float_nodes(folded, kept)
    nodes = tuple(n.name for n in result if n.name in left and n.op not in traits.CONSTANT_OPS)
    declined = {node: reason for step in steps for node, reason in step.declined}
    declined |= dict.fromkeys(nodes, "it is kept in float")
    readiness = assess(
        result, wanted, tensors.inferred_specs(result, wanted), experimental, declined
    )
    unchecked = f"only {spelling.function('prepare_for_hexagon')} measures it"
    found = result, tuple(steps), readiness, None, unchecked, wanted, experimental, nodes
    return Preparation(*found), feeds


def _layer_names(start: Graph, folded: Graph, keep_float: Sequence[str]) -> dict[str, list[str]]:
    """Maps each name to itself and the other nodes of its layers, whose names folding may use."""
    layers = defaultdict[str, dict[str, None]](dict)
    biases = {names.node_of(node.inputs[0]): node.name for node in folded if node.op == "BiasAdd"}
    absorber_of = absorbers(start) if keep_float else {}
    for node, by in absorber_of.items():
        # One fold may lead to another, as from a dilated convolution to its batch norm.
        ends = walk.reachable([by], lambda name: [absorber_of.get(name, name)])
        last = next((name for name in ends if name not in absorber_of), by)
        layers[last] |= dict.fromkeys(filter(None, (node, by, biases.get(node), biases.get(by))))
    found = {}
    for name in keep_float:
        nodes = set(nodes_within(start, name))
        touched = (layer for layer in layers.values() if not nodes.isdisjoint(layer))
        found[name] = [name, *(node for layer in touched for node in layer if node not in nodes)]
    return found


def _present(graph: Graph, layers: Iterable[Iterable[str]]) -> list[str]:
    """Returns the names in some layers that still cover a node of a graph, each once."""
    return [name for name in dict.fromkeys(chain(*layers)) if nodes_within(graph, name)]


def _as_parameters(keep_float: Iterable[str]) -> str:
    return " ".join(f'keep_float="{name}"' for name in keep_float)


def _against_float(
    prepared: Preparation, sets: Sequence[Mapping[str, Any]], labels: Array | None
) -> Comparison:
    """Compares the eight-bit graph with the float one, as that was after any freezing."""
    first, wanted = prepared.steps[0], prepared._request
    start = first.after if first.transform == "freeze" else first.before
    before = Subject(start, resolve_fetches(start, wanted.outputs))
    both = before, before.counterpart(prepared.graph)
    fed = [spec.name for spec in wanted.inputs]
    trial = trial_for(both, sets, labels=labels, inputs=fed, input_shapes=wanted.input_shapes)
    return compare(trial, *both)
