"""A model's counts, versions, inputs and outputs: what a person asks for first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tfnb import spelling
from tfnb.analysis import costs
from tfnb.analysis.inference import infer_model
from tfnb.analysis.lite.facts import facts
from tfnb.analysis.weights import is_stripped, stored_once, weights_of
from tfnb.core import garbage_collection, traits, walk
from tfnb.core.graph import Graph
from tfnb.core.lite.ops import operators
from tfnb.core.shape import Shape
from tfnb.core.signature_def import Signature, TensorSpec
from tfnb.display import Displayable
from tfnb.errors import TfnbError, counted, listing
from tfnb.model import boundary, initializers, roles, saved_functions
from tfnb.model.choose import usual_model
from tfnb.model.load import Model, load
from tfnb.model.variables import Variables, variables


@dataclass(frozen=True)
class Summary(Displayable, view="summary"):
    """A model's counts, versions, inputs and outputs, as `summary` returns them.

    Attributes:
        name: What messages call the model.
        kind: `GraphDef`, `MetaGraphDef`, `SavedModel`, `event file` or `TensorFlow Lite model`.
        is_text: Whether it was in text format.
        file_bytes: The size of its file, if it has one.
        nodes: The number of nodes in the top-level graph.
        edges: The number of their data and control inputs.
        functions: The number of library functions.
        function_nodes: The number of nodes in those.
        ops: The number of nodes of each op, in functions too, the most common first.
        roles: The number of top-level nodes in each role, such as `model` or `saver`.
        parameters: The number of elements in the model's learnt weights.
        weight_bytes: The size of all constants and variables.
        variables: The number of variables.
        restored: How many of them have a value in the checkpoint.
        checkpoint: The name of that checkpoint, or None.
        producer: The GraphDef version that wrote it, or None.
        min_consumer: The oldest GraphDef version that may read it, or None.
        tensorflow_version: The TensorFlow that wrote it, if the file says.
        tags: The tags of its meta graph.
        signatures: A SavedModel's signatures by name.
        inputs: The default signature's inputs, or else the likely ones.
        outputs: Likewise, its outputs.
        notes: Sentences about anything that may surprise.
        lite: For a TensorFlow Lite model, further lines by their label, such as `Cost`.

    `docs/tables.md` defines each figure in full.
    """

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
    lite: Mapping[str, tuple[str, ...]] | None = None

    def to_dict(self) -> dict[str, Any]:
        """Returns the summary as plain data, ready for JSON."""
        fields = (item for item in vars(self).items() if item != ("lite", None))
        return {name: _to_plain_data(value) for name, value in fields}


@garbage_collection.paused()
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
    # Without a signature, a saved function's are the only inputs and outputs worth the name.
    ended = usual_model(graph) if saved_functions.offered(graph) and not graph.signatures else graph
    inner = graph.library.nodes
    saved, notes = _variables(graph)
    weights = stored_once(weights_of(graph, [*graph, *inner], saved.values).values())
    if origin.lite:
        notes += origin.lite.notes
    elif is_stripped(graph):
        bare = [w for w in weights if w.value and w.parameters and not w.value.has_values]
        notes.append(
            f"No values are stored for {counted(len(bare), 'constant')}, so they read as zeros. "
            "The weights may have been stripped."
        )
    index, logged = origin.logged
    if logged > 1:
        notes.append(
            f"The log holds {logged} different graphs, and this is index {index}. "
            f"Pick another with {spelling.parameter('index', of='load')}."
        )
    if not graph.signatures and (functions := list(saved_functions.offered(graph))):
        which = spelling.parameter("signature", of="load")
        notes.append(f"It has no signature. {which} picks a saved function: {listing(functions)}.")
    return Summary(
        name=origin.label,
        kind=origin.kind,
        is_text=origin.is_text,
        file_bytes=origin.size,
        nodes=len(graph),
        edges=sum(len(node.inputs) + len(node.control_inputs) for node in graph),
        functions=len(graph.library),
        function_nodes=len(inner),
        ops=dict(Counter(node.op for node in operators(graph, [*graph, *inner])).most_common()),
        roles=dict(Counter(roles.roles(graph).values()).most_common()),
        parameters=costs.parameters(graph),
        weight_bytes=sum(weight.nbytes or 0 for weight in weights),
        variables=len(walk.with_op(graph, traits.VARIABLE_OPS)),
        restored=len(saved.values),
        checkpoint=None if saved.checkpoint is None else saved.checkpoint.name,
        producer=None if origin.lite else graph.producer or None,
        min_consumer=graph.rest.versions.min_consumer or None,
        tensorflow_version=(origin.meta and origin.meta.meta_info_def.tensorflow_version) or None,
        tags=graph.tags,
        signatures=dict(graph.signatures),
        inputs=_with_inferred_shapes(ended, boundary.inputs(ended)),
        outputs=_with_inferred_shapes(ended, boundary.outputs(ended)),
        notes=tuple(notes),
        lite=facts(graph, weights) if origin.lite else None,
    )


def _with_inferred_shapes(graph: Graph, specs: list[TensorSpec]) -> tuple[TensorSpec, ...]:
    """Returns the specs with inferred shapes, unless a signature states them."""
    if graph.signatures:
        return tuple(specs)
    infos = [infer_model(graph).top[spec.name] for spec in specs]
    return tuple(
        spec if info.dims is None else TensorSpec(spec.name, spec.dtype, Shape(info.dims))
        for spec, info in zip(specs, infos, strict=True)
    )


def _variables(graph: Graph) -> tuple[Variables, list[str]]:
    """Returns the variables' saved values, and notes on any that cannot be used.

    A graph is still worth a summary when its checkpoint is damaged.
    """
    try:
        saved = variables(graph)
    except TfnbError as error:
        return Variables(), [f"No values for the variables: {error}."]
    notes = [f"Variable {name!r} {reason}." for name, reason in saved.misfits.items()]
    if len(notes) > 3:
        check = spelling.function("check")
        notes[3:] = [f"{len(notes) - 3:,} more do not fit the checkpoint; {check} lists them."]
    if assigned := [n for n in initializers.assigned_at_load(graph) if n not in saved.values]:
        notes.append(f"No saved value is needed for {listing(assigned)}, which loading assigns.")
    return saved, notes


def _to_plain_data(value: Any) -> Any:
    """Converts a field of the summary to dicts, lists, strings and numbers."""
    match value:
        case TensorSpec(name, dtype, shape):
            return {
                "name": name,
                "dtype": dtype and str(dtype),
                "shape": _to_plain_data(shape.dims),
            }
        case Signature(inputs, outputs, method):
            return {
                "inputs": _to_plain_data(inputs),
                "outputs": _to_plain_data(outputs),
                "method": method,
            }
        case Mapping():
            return {key: _to_plain_data(item) for key, item in value.items()}
        case tuple():
            return [_to_plain_data(item) for item in value]
    return value
