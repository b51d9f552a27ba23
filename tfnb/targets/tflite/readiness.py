"""Predicts which nodes of a model TensorFlow Lite's converter cannot turn into builtin ops."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from tfnb import spelling
from tfnb.core import bodies, names
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.model.choose import editable
from tfnb.model.resolver import InputShapes, Names, Resolver
from tfnb.targets.report import Blocker, Readiness
from tfnb.targets.survey import Site, Survey, survey
from tfnb.targets.tflite import ops, state
from tfnb.targets.tflite.faults import Fault
from tfnb.targets.tflite.notes import on_the_nodes, on_the_request, on_the_weights
from tfnb.targets.tflite.remaining import remaining
from tfnb.targets.tflite.shapes import ConverterShapes
from tfnb.targets.tflite.table import BUILTIN, CUSTOM, REFUSED, SELECT, VERDICTS, table

_KINDS = {REFUSED: "refused", CUSTOM: "custom op", SELECT: "Select TF op"}
_LABELS = {BUILTIN: "Builtin", SELECT: "Select TF", CUSTOM: "Custom", REFUSED: "Refused"}
_USUAL_CURES = {
    SELECT: "allow Select TF ops",
    CUSTOM: "allow custom ops, and register a kernel for it",
    REFUSED: "cut the model before or after it",
}
_survey = partial(survey, unfolded=state.UNFOLDED_OPS)
_NEEDS = {
    BUILTIN: "with builtin ops only",
    SELECT: "unless Select TF ops are allowed",
    CUSTOM: "unless custom ops are allowed",
    REFUSED: "and no setting takes the whole model",
}


def check(
    graph: Graph, inputs: Names, outputs: Names, input_shapes: InputShapes | None
) -> Readiness:
    """Judges a model as the converter does by default: with builtin ops, and every signature."""
    surveys = _surveys(graph, inputs, outputs, input_shapes)
    outcomes: dict[str, str] = {}
    left: dict[Node, Site] = {}
    faults = dict.fromkeys(state.stored_faults(graph))
    for found in surveys:
        sites = remaining(found)
        left |= {site.node: site for site in sites}
        outcomes |= {site.node.name: "folded away" for site in found.sites}
        outcomes |= {names.node_of(tensor): "fed" for tensor in found.inputs}
        faults |= dict.fromkeys(_faults(graph, found, sites))
    verdicts = dict.fromkeys(left, BUILTIN)
    for node, fault in faults:
        verdicts[node] = max(verdicts.get(node, BUILTIN), fault.verdict, key=VERDICTS.index)
    outcomes |= {node.name: "builtin" for node in verdicts}
    blockers = tuple(_blocker(*pair) for pair in faults)
    details = [(label, _counts(verdicts, verdict)) for verdict, label in _LABELS.items()]
    if (worst := level(blockers)) != REFUSED:
        details.append(("To allow them", list(_settings(blockers))))
    notes = (
        *on_the_request(graph, len(surveys), bool(input_shapes), blockers),
        *on_the_nodes(left.values(), blockers),
        *on_the_weights(surveys[0].sites),
    )
    return Readiness(
        surveys[0].graph, blockers, "the converter", _KINDS, outcomes, _NEEDS[worst], details, notes
    )


def level(blockers: Iterable[Blocker]) -> str:
    """Returns the gravest verdict among some blockers, or `builtin` if there are none."""
    return max((blocker.kind for blocker in blockers), key=VERDICTS.index, default=BUILTIN)


def _surveys(
    graph: Graph, inputs: Names, outputs: Names, input_shapes: InputShapes | None
) -> list[Survey]:
    """Surveys the part that is asked for or, of a whole SavedModel, each different signature."""
    if inputs or outputs or graph.origin.flattening or len(graph.signatures) < 2:
        return [_survey(graph, inputs, outputs, input_shapes)]
    model, found = editable(graph), []
    shapes = {
        names.join(*t): s for t, s in Resolver(model).shapes(input_shapes, strict=True).items()
    }
    sides = ((s.inputs.values(), s.outputs.values()) for s in model.signatures.values())
    named = ((tuple(s.name for s in ins), tuple(s.name for s in outs)) for ins, outs in sides)
    for fed, fetched in dict.fromkeys(named):
        own = {name: shape for name, shape in shapes.items() if names.with_port(name) in fed}
        found.append(_survey(model, fed, fetched, own))
    return found


def _faults(stored: Graph, found: Survey, sites: list[Site]) -> Iterator[tuple[Node, Fault]]:
    """Yields each fault of the inputs, the variables and the nodes that are left."""
    taken = table().dtypes if stored.origin.saved_model else table().graph_input_dtypes
    for tensor, info in found.inputs.items():
        if info.dtype and info.dtype.base not in taken:
            reason = f"the converter takes no input of {info.dtype.base}"
            cure = "feed another dtype, such as float32"
            if info.dtype.base in table().dtypes:
                reason, cure = f"{reason} in a frozen graph", f"save it as a SavedModel, or {cure}"
            yield found.graph[names.node_of(tensor)], Fault(REFUSED, reason, cure)
    yield from state.variable_faults(stored, found)
    graphs = {site.inferred.graph for site in sites}
    results = (node for body in graphs for node in bodies.results(body))
    readers = (*(site.node for site in sites), *results)
    read = set(map(names.plain, (*found.outputs, *(t for node in readers for t in node.inputs))))
    shapes = ConverterShapes(found, is_frozen=stored.origin.saved_model is None)
    for site in sites:
        faults = list(ops.dtype_faults(site))
        if clash := site.inferred.clashes.get(site.node.name):
            cure = f"mend the model, as {spelling.function('check')} says, or the input shapes"
            faults = [
                Fault(
                    REFUSED,
                    f"TensorFlow itself would refuse it: {clash.partition(') ')[2] or clash}",
                    cure,
                )
            ]
        elif site.node.op in state.REWRITTEN_OPS:
            faults += state.state_faults(found, site)
        elif not faults and not bodies.callee(site.inferred.graph, site.node):
            faults += ops.op_faults(found, site, read, shapes)
        yield from ((site.node, fault) for fault in faults)


def _blocker(node: Node, fault: Fault) -> Blocker:
    """Returns a fault as a blocker, whose cure ends with the converter's own way out."""
    cures = [
        fault.cure,
        "" if fault.cure and fault.verdict != SELECT else _USUAL_CURES[fault.verdict],
    ]
    cure = ", or ".join(filter(None, cures))
    return Blocker(node.name, node.op, fault.verdict, fault.reason, cure, fault.passes)


def _counts(verdicts: Mapping[Node, str], wanted: str) -> list[str]:
    """Returns lines that count the nodes of each op which have one verdict."""
    counts = Counter(node.op for node, verdict in verdicts.items() if verdict == wanted)
    listed = ", ".join(f"{op}\N{NO-BREAK SPACE}{count:,}" for op, count in counts.most_common())
    return [line.replace("\N{NO-BREAK SPACE}", " ") for line in textwrap.wrap(listed, 80)]


def _settings(blockers: tuple[Blocker, ...]) -> Iterator[str]:
    """Yields the lines of Python with which the converter takes the model as it is."""
    kinds = {blocker.kind for blocker in blockers}
    if SELECT in kinds:
        both = "tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS"
        yield f"converter.target_spec.supported_ops = [{both}]"
    if any("TensorList" in blocker.op for blocker in blockers):
        yield "converter._experimental_lower_tensor_list_ops = False"
    if CUSTOM in kinds:
        yield "converter.allow_custom_ops = True"
