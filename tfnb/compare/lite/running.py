"""Runs a TensorFlow Lite model on real numbers, and gives real numbers back."""

from collections.abc import Iterator, Mapping, Sequence

from tfnb.core import names, ports
from tfnb.core.dtypes import Array, DType
from tfnb.core.graph import Graph
from tfnb.core.lite import ops
from tfnb.core.lite.quantization import Quantization
from tfnb.core.names import TensorId
from tfnb.errors import TfnbError
from tfnb.runtime.executor import Observer
from tfnb.runtime.feeds import as_array
from tfnb.runtime.lite import api
from tfnb.runtime.lite.api import quantization_of


def with_real_inputs(graph: Graph) -> Graph:
    """Returns a model whose quantized inputs are declared as floats, for choosing their values."""
    return graph.with_nodes(
        node.replace(attrs={"dtype": DType("float32")})
        if node.op == "Placeholder" and quantization_of(graph, (node.name, 0))
        else node
        for node in graph
    )


def real(graph: Graph, key: TensorId, value: Array) -> Array:
    """Returns a tensor's value as real numbers, if it is that tensor's codes."""
    found = quantization_of(graph, key)
    return found[0].real(value) if found and value.dtype == found[1].numpy else value


def _as_taken(graph: Graph, key: TensorId, value: Array) -> Array:
    """Returns an input's value in its own dtype. Whole numbers are taken as codes already."""
    if (found := quantization_of(graph, key)) and DType.of(value.dtype).is_floating:
        return found[0].codes(value, found[1])
    try:
        return as_array(value, ports.dtype_of(graph, names.join(*key)))
    except TfnbError as error:
        raise TfnbError(f"cannot feed {names.join(*key)!r}: {error}") from None


def run(
    graph: Graph,
    fed: Mapping[TensorId, Array],
    fetches: Mapping[str, TensorId],
    observers: Sequence[Observer],
    watched: Sequence[TensorId],
) -> dict[str, Array]:
    """Returns a run's outputs, and afterwards tells the observers of the `watched` tensors."""
    coded = {key: _as_taken(graph, key, value) for key, value in fed.items()}
    found = api.values(graph, coded, [*fetches.values(), *(watched if observers else ())])
    results = {n: real(graph, fetches[n], v) for n, v in api.fetched(found, fetches).items()}
    for node in ops.operators(graph, graph) if observers else ():
        keys = [(node.name, port) for port in range(len(node.attrs[ops.TENSOR_NAMES]))]
        outputs = [real(graph, key, found.pop(key)) if key in found else None for key in keys]
        for observe in observers:
            observe("", node, outputs, 0.0)
    return results


def notes(
    graph: Graph, fed: Sequence[Mapping[TensorId, Array]], fetches: Mapping[str, TensorId]
) -> Iterator[str]:
    """Yields a note for each input that is quantized for the model, and each output turned back."""
    for key in dict.fromkeys(key for batch in fed for key in batch):
        values = [b[key] for b in fed if key in b and DType.of(b[key].dtype).is_floating]
        own = quantization_of(graph, key)
        if values and (found := own or _first_quantization(graph, key)):
            by = "" if own else " by the model itself"
            said = f"the input {names.join(*key)!r} is quantized to {found[1]}{by} ({found[0]})"
            clipped = sum(found[0].count_clipped(value, found[1]) for value in values)
            if clipped:
                low, high = found[0].covered(found[1])
                said += (
                    f", which clips {clipped:,} of its {sum(v.size for v in values):,} values to "
                    f"the range from {low:.4g} to {high:.4g}"
                )
            if own or clipped:
                yield said
    for name, key in fetches.items():
        if found := quantization_of(graph, key):
            yield f"the output {name!r} is dequantized from {found[1]} ({found[0]})"


def _first_quantization(graph: Graph, key: TensorId) -> tuple[Quantization, DType] | None:
    """Returns the quantization that a model gives a float input before any other op reads it."""
    readers = [node for node in graph if names.join(*key) in node.inputs]
    is_only = [node.op for node in readers] == ["QUANTIZE"]
    return quantization_of(graph, (readers[0].name, 0)) if is_only else None
