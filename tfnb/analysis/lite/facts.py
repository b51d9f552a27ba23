"""The lines that a TensorFlow Lite model's summary has beyond those of any graph."""

from collections import Counter
from collections.abc import Iterable, Iterator

from tfnb.analysis import costs
from tfnb.analysis.inference import infer
from tfnb.analysis.weights import Weight
from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.core.lite import ops
from tfnb.core.lite.quantization import Quantization
from tfnb.errors import counted
from tfnb.model import boundary
from tfnb.model.choose import usual_model


def facts(graph: Graph, weights: Iterable[Weight]) -> dict[str, tuple[str, ...]]:
    """Returns lines of text by their label."""
    assert graph.origin.lite
    nodes = [*graph, *graph.library.nodes]
    custom = dict.fromkeys(node.op for node in nodes if ops.IS_CUSTOM in node.attrs)
    found = {
        "Stored as": [_storage(weights)],
        "Cost": [_cost(graph)],
        "Select TF": [", ".join(op for op in custom if op.startswith("Flex"))],
        "Custom ops": [", ".join(op for op in custom if not op.startswith("Flex"))],
        "Quantized": list(_quantized_ends(usual_model(graph))),
    } | {label: [text] for label, text in graph.origin.lite.facts.items()}
    return {label: tuple(lines) for label, lines in found.items() if any(lines)}


def _storage(weights: Iterable[Weight]) -> str:
    """Says how many of the parameters are stored in each way."""
    counts = Counter[str]()
    for weight in weights:
        counts[weight.storage] += weight.parameters
    return ", ".join(f"{count:,} {way}" for way, count in counts.most_common() if count)


def _cost(graph: Graph) -> str:
    """Says how many multiply-adds a run of the default signature takes, or why that is unknown."""
    model = usual_model(graph)
    one = costs.one_example(model, {})
    inferred = infer(model, one).top
    each = {node: inferred.cost(node) for node in model}
    known = counted(sum(filter(None, each.values())), "multiply-add")
    if unknown := list(dict.fromkeys(node.op for node, cost in each.items() if cost is None)):
        listed = ", ".join(unknown[:3]) + (", and others" if unknown[3:] else "")
        rest = f"; the other ops take {known}" if any(each.values()) else ""
        return f"unknown for {listed}{rest}"
    if not any(each.values()):
        return "it has no convolution or matrix product"
    which = f" in {next(iter(model.signatures))}" if model is not graph else ""
    return known + (" for one example" if one else "") + which


def _quantized_ends(model: Graph) -> Iterator[str]:
    """Yields the scale and the zero point of each input and output that has them."""
    for spec in (*boundary.inputs(model), *boundary.outputs(model)):
        name, port = names.split(spec.name)
        if name in model and (found := Quantization.of(model[name], port)):
            yield f"{names.plain(spec.name)}: {found}"
