"""Makes one constant graph of a model with variables and calls."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from tfnb import spelling
from tfnb.core import edits, names, ports, traits
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.origin import Origin
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError, counted, listing, reworded, warn
from tfnb.export import serving
from tfnb.export.tables import with_tables_embedded
from tfnb.io.checkpoint.api import Values
from tfnb.model import assets, initializers, signatures
from tfnb.model.choose import model_for
from tfnb.model.load import Model, load
from tfnb.model.resolver import Names, Resolver
from tfnb.model.updates import with_updates
from tfnb.model.variables import variables
from tfnb.rewrite.validate import blaming_misfits, validate_result
from tfnb.rewrite.variables_to_constants import NeedsVariable, VariableConverter
from tfnb.runtime.runner import Runner


def freeze(
    model: Model,
    outputs: Names = None,
    *,
    signature: str | None = None,
    checkpoint: Values | None = None,
    initialize: bool = False,
) -> Graph:
    """Turns a model's variables into constants, and inlines its calls.

    Loops and branches stay, with their bodies frozen too. Inputs and outputs keep their names, and
    a signature's key that is asked for becomes an Identity of that name. An update that nothing
    reads, such as a moving average's, is left out with a warning. Tables are filled from constants.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        outputs: Names of tensors or signature keys. By default, the signature's or the likely ones.
        signature: Which of a SavedModel's. By default, `serving_default` or else the first.
        checkpoint: Values for its variables: anything that `load_checkpoint` takes.
        initialize: Starts a variable that has no saved value as the graph's initialiser says.

    Returns:
        A graph of just what the outputs need. A SavedModel's keeps its signature.

    Raises:
        TfnbError: The model cannot be loaded, an output does not exist, a variable has no value, or
            the outputs need a variable to change.

    Example:
        >>> import tfnb
        >>> tfnb.freeze("tfadd_with_ckpt", "x_y_sum")["y_saved"].attrs["value"].numpy()
        array([42], dtype=int32)
    """
    stored = load(model, checkpoint=checkpoint)
    graph = model_for(stored, fetches=outputs, signature=signature)
    chosen = Resolver(graph, signature).signature
    marked, fetched = _with_keys(graph, outputs, signature)
    ends = [names.node_of(tensor) for _, tensor in fetched]
    runner = Runner(graph, initialize=initialize)
    converter = VariableConverter(graph, partial(first_value, runner))
    try:
        needed = edits.ancestors(marked, ends)
        marked = with_tables_embedded(marked, from_assets=True, among=needed, initialize=initialize)
        # A variable that the loader assigns becomes that constant, so its assignment goes.
        done = {node for node in initializers.at_load(marked) if node.op in traits.ASSIGN_OPS}
        marked = marked.with_nodes(Node(n.name, "NoOp") if n in done else n for n in marked)
        fillers = initializers.for_outputs(marked, ends)
        # The updates are converted too, so that those which are dropped get their warning.
        marked, waiting = with_updates(marked, fetched)
        kept = {*ends, *fillers, *(names.node_of(tensor) for _, tensor in waiting)}
        part = edits.prune(marked, kept)
        with blaming_misfits(part):
            frozen = edits.needed_part(converter.convert(part, kept, {})[0], [*ends, *fillers])
    except TfnbError as error:
        raise reworded(error, f"cannot freeze {graph.origin.label}: {error}") from None
    if dropped := list(converter.dropped):
        count = counted(len(dropped), "variable")
        warn(f"the frozen graph no longer updates {count}: {listing(dropped, limit=4)}")
    if fillers:
        warn(
            f"in TensorFlow, run {listing(fillers)} once to fill the frozen graph's tables; if it "
            "is written as a SavedModel, loading does that"
        )
    origin = Origin(label=f"{graph.origin.label}, frozen")
    if chosen and graph.origin.flattening:
        files = assets.files(graph) if assets.paths(frozen) else None
        origin = replace(
            origin, meta=part.origin.meta, flattening=part.origin.flattening, files=files
        )
    frozen = edits.clean_up(Graph(frozen, converter.functions.values(), graph.rest, origin))
    inputs = [spec.name for spec in chosen.inputs.values()] if chosen else []
    return validate_result(serving.after_rewrite(marked, frozen, inputs, fetched), "freezing")


def with_constant_weights(graph: Graph) -> Graph:
    """Returns a SavedModel's flat model with constants for the variables that it only reads.

    Passes can then fold them. A variable that the model changes stays one. Any other graph is
    returned as it is.
    """
    if graph.origin.saved_model is None:
        return graph
    if not graph.origin.flattening:
        if graph.library and graph.signatures:
            why = spelling.parameter("signature", of="load")
            warn(f"the calls in {graph.origin.label} stay as they are stored; {why} inlines them")
        return graph
    graph = with_tables_embedded(graph, from_assets=False)
    assigned = initializers.assigned_at_load(graph)
    values = {name: v for name, v in variables(graph).values.items() if name not in assigned}
    while values:
        converter = VariableConverter(graph, values.get)
        try:
            with blaming_misfits(graph):
                frozen, _ = converter.convert(graph, graph.by_name, {})
        except NeedsVariable as error:
            del values[error.variable]
            continue
        if not converter.dropped:
            return edits.clean_up(frozen.with_functions(converter.functions.values()))
        values = {name: value for name, value in values.items() if name not in converter.dropped}
    return graph


def _with_keys(
    graph: Graph, outputs: Names, signature: str | None
) -> tuple[Graph, list[tuple[str, str]]]:
    """Adds a node for each signature key or alias, and returns each output's name and tensor."""
    resolver = Resolver(graph, signature)
    keys = resolver.signature.outputs if resolver.signature else {}
    nodes, fetched = list(graph), dict(resolver.named_outputs(outputs, allow_ops=True))
    moved = {}
    for name, given in fetched.items():
        is_node = name not in keys and name not in graph.origin.aliases.tensors
        if is_node or (tensor := names.plain(given)) == name:
            continue
        if ports.output_ports(graph, graph[names.node_of(tensor)]) == []:
            continue
        if name in graph or not names.is_valid(name):
            warn(f"the output {name!r} is {tensor!r}, since no new node can take that name")
            continue
        nodes.append(Node(name, "Identity", [tensor], {"T": ports.dtype_of(graph, tensor)}))
        fetched[name] = moved[name] = name
    messages = {
        key: signatures.with_outputs(m, moved) for key, m in signatures.messages(graph).items()
    }
    marked = graph.with_nodes(nodes)
    return signatures.replaced(marked, messages) if messages else marked, list(fetched.items())


def first_value(runner: Runner, name: str) -> Tensor:
    """Returns a variable's first value as a tensor.

    A saved value stays on disk until it is used.
    """
    graph = runner.graph
    if name not in graph:
        raise TfnbError(f"variable {name!r} is made inside a function, so no value is saved for it")
    dtype = graph[name].attrs["dtype"].base
    if assigned := initializers.assigned_at_load(graph).get(name):
        return Tensor.from_array(runner.run([names.split(assigned)], assets.feeds(graph))[0], dtype)
    return variables(graph).values.get(name) or Tensor.from_array(runner.first_value(name), dtype)
