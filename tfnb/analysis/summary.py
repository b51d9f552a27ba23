"""The facts about a model that a person asks for first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tfnb import spelling
from tfnb.analysis.inference import infer_model
from tfnb.analysis.weights import weights_of
from tfnb.core import bodies, traits
from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.core.signature_def import Signature, TensorSpec
from tfnb.display import Displayable
from tfnb.errors import TfnbError, counted
from tfnb.model import boundary, roles
from tfnb.model.load import Model, load
from tfnb.model.variables import Variables, variables


@dataclass(frozen=True)
class Summary(Displayable, view="summary"):
    """What `summary` returns. `docs/tables.md` defines each figure."""

    name: str
    kind: str
    is_text: bool
    file_bytes: int | None
    nodes: int
    edges: int
    functions: int
    function_nodes: int
    ops: Mapping[str, int]
    roles: Mapping[str, int]
    parameters: int
    weight_bytes: int
    variables: int
    restored: int
    checkpoint: str | None
    producer: int | None
    min_consumer: int | None
    tensorflow_version: str | None
    tags: tuple[str, ...]
    signatures: Mapping[str, Signature]
    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Returns the summary as plain data, ready for JSON."""
        return {name: _plain(value) for name, value in vars(self).items()}


def summary(model: Model) -> Summary:
    """Counts a model's nodes and weights, and finds its versions, inputs and outputs.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.

    Returns:
        A `Summary`, which prints as a few lines.

    Raises:
        TfnbError: The model cannot be loaded.

    Example:
        >>> import tfnb
        >>> about = tfnb.summary("digits")
        >>> about.nodes, str(about.outputs[0])
        (49, 'probabilities (float32 ?×10)')
    """
    graph = load(model)
    origin = graph.origin
    inner = [node for function in graph.library for node in function.nodes]
    used = roles.model_nodes(graph)
    if graph.library:
        used += [node for f in bodies.functions_reached(graph, used) for node in f.nodes]
    saved, notes = _variables(graph)
    weights = weights_of(graph, [*graph, *inner], saved.values)
    bare = [w for w in weights.values() if w.value and w.parameters and not w.value.has_values]
    # TensorFlow stores a real constant of zeros in the same way, so a few small ones say nothing.
    if any(len(weight.shape.dims or ()) > 1 and weight.parameters > 16 for weight in bare):
        notes.append(
            f"No values are stored for {counted(len(bare), 'constant')}, so they read as zeros. "
            "The weights may have been stripped."
        )
    index, logged = origin.logged
    if logged > 1:
        notes.append(
            f"The file logs {logged} different graphs, and this is index {index}. "
            f"Pick another with {spelling.parameter('index', of='load')}."
        )
    return Summary(
        name=origin.label,
        kind=origin.kind,
        is_text=origin.is_text,
        file_bytes=origin.size,
        nodes=len(graph),
        edges=sum(len(node.inputs) + len(node.control_inputs) for node in graph),
        functions=len(graph.library),
        function_nodes=len(inner),
        ops=dict(Counter(node.op for node in (*graph, *inner)).most_common()),
        roles=dict(Counter(roles.roles(graph).values()).most_common()),
        parameters=sum(weights[node].parameters for node in used if node in weights),
        weight_bytes=sum(weight.nbytes or 0 for weight in weights.values()),
        variables=sum(node.op in traits.VARIABLE_OPS for node in graph),
        restored=len(saved.values),
        checkpoint=None if saved.checkpoint is None else saved.checkpoint.name,
        producer=graph.producer or None,
        min_consumer=graph.rest.versions.min_consumer or None,
        tensorflow_version=(origin.meta and origin.meta.meta_info_def.tensorflow_version) or None,
        tags=graph.tags,
        signatures=dict(graph.signatures),
        inputs=_inferred(graph, boundary.inputs(graph)),
        outputs=_inferred(graph, boundary.outputs(graph)),
        notes=tuple(notes),
    )


def _inferred(graph: Graph, specs: list[TensorSpec]) -> tuple[TensorSpec, ...]:
    if graph.signatures:
        return tuple(specs)
    infos = [infer_model(graph).top[spec.name] for spec in specs]
    return tuple(
        spec if info.dims is None else TensorSpec(spec.name, spec.dtype, Shape(info.dims))
        for spec, info in zip(specs, infos, strict=True)
    )


def _variables(graph: Graph) -> tuple[Variables, list[str]]:
    """A graph is still worth a summary when its checkpoint is damaged."""
    try:
        saved = variables(graph)
    except TfnbError as error:
        return Variables(), [f"No values for the variables: {error}."]
    notes = [f"Variable {name!r} {reason}." for name, reason in saved.misfits.items()]
    if len(notes) > 3:
        check = spelling.function("check")
        notes[3:] = [f"{len(notes) - 3:,} more do not fit the checkpoint; {check} lists them."]
    return saved, notes


def _plain(value: Any) -> Any:
    match value:
        case TensorSpec(name, dtype, shape):
            return {"name": name, "dtype": dtype and str(dtype), "shape": _plain(shape.dims)}
        case Signature(inputs, outputs, method):
            return {"inputs": _plain(inputs), "outputs": _plain(outputs), "method": method}
        case Mapping():
            return {key: _plain(item) for key, item in value.items()}
        case tuple():
            return [_plain(item) for item in value]
    return value
