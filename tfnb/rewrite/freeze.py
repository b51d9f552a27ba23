"""Makes one constant graph of a model with variables and calls."""

from __future__ import annotations

from functools import partial

from tfnb.core import edits, names, ports, traits
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.origin import Origin
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError, counted, listing, reworded, warn
from tfnb.io.checkpoint.api import Values
from tfnb.model import initializers
from tfnb.model.load import Model, load
from tfnb.model.resolver import Names, Resolver
from tfnb.model.variables import variables
from tfnb.ops.families import lookup
from tfnb.rewrite.validate import validate_result
from tfnb.rewrite.variables_to_constants import VariableConverter
from tfnb.runtime.api import resolve_fetches
from tfnb.runtime.session import Session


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
    reads, such as a moving average's, is left out with a warning.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        outputs: Names of tensors or signature keys. By default, the signature's or the likely ones.
        signature: Which of a SavedModel's. By default, `serving_default` or else the first.
        checkpoint: Values for its variables: anything that `load_checkpoint` takes.
        initialize: Starts a variable that has no saved value as the graph's initialiser says.

    Returns:
        A graph of just what the outputs need.

    Raises:
        TfnbError: The model cannot be loaded, an output does not exist, a variable has no value, or
            the outputs need a variable to change.

    Example:
        >>> import tfnb
        >>> tfnb.freeze("tfadd_with_ckpt", "x_y_sum")["y_saved"].attrs["value"].numpy()
        array([42], dtype=int32)
    """
    graph = load(model, checkpoint=checkpoint)
    marked, ends = _with_keys(graph, outputs, signature)
    needed = edits.ancestors(marked, ends)
    session = Session(graph, initialize=initialize)
    converter = VariableConverter(graph, partial(_value, session))
    try:
        marked, fillers = _with_tables(marked, [n for n in graph if n.name in needed], session)
        part = edits.prune(marked, [*ends, *fillers])
        frozen, _ = converter.convert(part, {*ends, *fillers}, {})
    except TfnbError as error:
        raise reworded(error, f"cannot freeze {graph.origin.label}: {error}") from None
    if dropped := list(converter.dropped):
        count = counted(len(dropped), "variable")
        warn(f"the frozen graph no longer updates {count}: {listing(dropped, limit=4)}")
    if fillers:
        warn(f"in TensorFlow, run {listing(fillers)} once to fill the frozen graph's tables")
    origin = Origin(label=f"{graph.origin.label}, frozen")
    frozen = edits.clean_up(Graph(frozen, converter.functions.values(), graph.rest, origin))
    return validate_result(frozen, "freezing")


def _with_keys(graph: Graph, outputs: Names, signature: str | None) -> tuple[Graph, list[str]]:
    """Adds a node for each signature key, and returns the names of all the output nodes."""
    chosen = Resolver(graph, signature).signature
    nodes, ends = list(graph), []
    for name, (node, port) in resolve_fetches(graph, outputs, signature).items():
        if chosen and name in chosen.outputs and (name, 0) != (node, port):
            tensor = names.join(node, port)
            if name in graph or not names.is_valid(name):
                warn(f"the output {name!r} is {tensor!r}, since no new node can take that name")
            else:
                nodes.append(Node(name, "Identity", [tensor], {"T": ports.dtype_of(graph, tensor)}))
                node = name
        ends.append(node)
    return graph.with_nodes(nodes), ends


def _with_tables(graph: Graph, needed: list[Node], session: Session) -> tuple[Graph, list[str]]:
    """Returns the graph with nodes that fill its tables, and the names of those nodes.

    What a checkpoint holds for a table is copied in.
    """
    editor, fillers = edits.Editor(graph), []
    for table in (node for node in needed if node.op in traits.TABLE_OPS):
        found = initializers.of_tables(graph, [table])
        if table.op not in traits.MUTABLE_TABLE_OPS:
            fillers += [node.name for node in found]
            continue
        (handle,) = session.run([(table.name, 0)], {})
        inputs = [table.name]
        for part, value in zip(("keys", "values"), lookup.export(handle), strict=True):
            inputs.append(
                editor.put(edits.constant(editor.unique_name(f"{table.name}/{part}"), value))
            )
        if handle.dims:
            # TensorFlow 1.15 imports vectors only from a tensor whose shape it does not know.
            hiding = {"dtype": handle.dtypes[1], "shape": Shape(None)}
            name = editor.unique_name(f"{table.name}/rows")
            inputs[2] = editor.put(Node(name, "PlaceholderWithDefault", inputs[2:], hiding))
        op = "LookupTableImportV2" if table.op.endswith("V2") else "LookupTableImport"
        attrs = dict(zip(("Tin", "Tout"), handle.dtypes, strict=True))
        fillers.append(
            editor.put(Node(editor.unique_name(f"{table.name}/fill"), op, inputs, attrs))
        )
    return editor.graph(), list(dict.fromkeys(fillers))


def _value(session: Session, name: str) -> Tensor:
    """Returns a variable's first value as a tensor.

    A saved value stays on disk until it is used.
    """
    graph = session.graph
    if name not in graph:
        raise TfnbError(f"variable {name!r} is made inside a function, so no value is saved for it")
    saved = variables(graph).values.get(name)
    return saved or Tensor.from_array(session.first_value(name), graph[name].attrs["dtype"].base)
