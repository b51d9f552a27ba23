"""Lists a graph's nodes, edges, ops, scopes and attributes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from tfnb.analysis import costs, layers
from tfnb.core import attrs as attr_values
from tfnb.core import names, ports
from tfnb.core.lite import ops as lite_ops
from tfnb.model import roles
from tfnb.model.choose import usual_model
from tfnb.model.load import Model, load
from tfnb.model.resolver import InputShapes
from tfnb.views.dataframe import dataframe
from tfnb.views.families import family
from tfnb.views.tables.building import Part, Row, count_cell, table_of, text_cell

_NO_SCOPE, _OTHER_SIGNATURES = "(no scope)", "(other signatures)"
NODE_COLUMNS = {
    "name": "string",
    "op": "category",
    "family": "category",
    "scope": "string",
    "role": "category",
    "inputs": "object",
    "control_inputs": "object",
    "outputs": "Int64",
    "dtype": "category",
    "device": "category",
    "shape": "object",
    "parameters": "Int64",
    "multiply_adds": "Int64",
    "activation_bytes": "Int64",
}


def nodes(
    model: Model, *, functions: bool = False, input_shapes: InputShapes | None = None
) -> pd.DataFrame:
    """Lists a model's nodes, with their shapes and costs.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        functions: Adds the bodies of library functions, and a `function` column that names them.
        input_shapes: Dimensions by tensor name or signature key, with None for an unknown one.
            Where only the batch is open, costs are for one example, as the heading says.

    Returns:
        A DataFrame with a row for each node, in file order.

    Raises:
        TfnbError: The model cannot be loaded, or `input_shapes` names no tensor.

    Example:
        >>> import tfnb
        >>> tfnb.nodes("tfadd")["op"].tolist()
        ['Const', 'Const', 'Add']
    """
    return table_of(model, functions, NODE_COLUMNS, _node_rows, input_shapes)


def _node_rows(part: Part) -> Iterator[Row]:
    graph, inferred, costed = part.graph, part.inferred, part.costed
    role_of, cost_of = roles.roles(graph), costs.costs(graph, costed, not part.lists_functions)
    for node in part.members:
        outputs, cost = ports.output_ports(graph, node), cost_of[node]
        yield (
            node.name,
            node.op,
            "control" if node.op in graph.functions else family(node.op),
            names.scope_of(node.name),
            role_of[node],
            node.inputs,
            node.control_inputs,
            None if outputs is None else len(outputs),
            text_cell(inferred[node.name].dtype),
            node.device,
            inferred[node.name].dims,
            *map(count_cell, (cost.parameters, cost.multiply_adds, cost.activation_bytes)),
        )


def edges(
    model: Model, *, functions: bool = False, input_shapes: InputShapes | None = None
) -> pd.DataFrame:
    """Lists a model's data and control edges.

    The arguments are those of `nodes`.

    Returns:
        A DataFrame with a row for each edge.

    Raises:
        TfnbError: The model cannot be loaded, or `input_shapes` names no tensor.

    Example:
        >>> import tfnb
        >>> tfnb.edges("tfadd")[["source", "target"]].values.tolist()
        [['x_const', 'x_y_sum'], ['y_const', 'x_y_sum']]
    """

    def rows(part: Part) -> Iterator[Row]:
        graph, inferred = part.graph, part.inferred
        given = {name: ports.output_ports(graph, node) for name, node in graph.by_name.items()}
        for node in part.members:
            taken = ports.input_ports(graph, node)
            for index, tensor in enumerate(node.inputs):
                source, number = names.split(tensor)
                out, into = ports.port_at(given.get(source), number), ports.port_at(taken, index)
                dtype = text_cell((out and out.dtype) or (into and into.dtype))
                yield (
                    source,
                    number,
                    out and out.name,
                    node.name,
                    index,
                    into and into.name,
                    dtype,
                    inferred[tensor].dims,
                    False,
                )
            for source in node.control_inputs:
                yield source, None, None, node.name, None, None, None, None, True

    columns = {
        "source": "string",
        "source_port": "Int64",
        "output": "category",
        "target": "string",
        "target_port": "Int64",
        "input": "category",
        "dtype": "category",
        "shape": "object",
        "control": "bool",
    }
    return table_of(model, functions, columns, rows, input_shapes)


def op_counts(model: Model, *, functions: bool = False) -> pd.DataFrame:
    """Counts how often a model uses each op.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        functions: Also counts the nodes in library functions.

    Returns:
        A DataFrame with a row for each op, the most used first.

    Raises:
        TfnbError: The model cannot be loaded.

    Example:
        >>> import tfnb
        >>> tfnb.op_counts("tfadd")[["op", "count"]].values.tolist()
        [['Const', 2], ['Add', 1]]
    """
    graph = load(model)
    listed = [*graph, *(graph.library.nodes if functions else ())]
    counts = Counter(node.op for node in lite_ops.operators(graph, listed))
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    rows = [(op, "control" if op in graph.functions else family(op), n) for op, n in ranked]
    return dataframe({"op": "string", "family": "category", "count": "int64"}, rows)


def scopes(
    model: Model, *, functions: bool = False, input_shapes: InputShapes | None = None
) -> pd.DataFrame:
    """Totals the nodes, weights and costs in each name scope.

    The scopes are those of the diagram, in which calls are inlined, and a weight counts where it is
    used. With `functions` they are those of the stored graph and of each function. The arguments
    are those of `nodes`.

    Returns:
        A DataFrame with a row for each scope, whose totals include the scopes inside it. The rows
        of depth 1 add up to the whole model.

    Raises:
        TfnbError: The model cannot be loaded, or `input_shapes` names no tensor.

    Example:
        >>> import tfnb
        >>> int(tfnb.scopes("digits").set_index("scope").loc["conv_1", "parameters"])
        208
    """

    stored = load(model)
    graph = stored if functions else usual_model(stored)

    def rows(part: Part) -> Iterator[Row]:
        cost_of = costs.per_run(part.graph, part.costed, not functions)
        held: dict[str, list[costs.Cost]] = {}
        scopes_of = layers.scopes_by_node(part.graph)
        for node in part.members:
            for scope in scopes_of[node] or [_NO_SCOPE]:
                held.setdefault(scope, []).append(cost_of[node])
        for scope in sorted(held, key=lambda scope: (scope == _NO_SCOPE, scope.split("/"))):
            totals = map(count_cell, costs.sum_costs(held[scope]))
            yield scope, scope.count("/") + 1, len(held[scope]), *totals
        if graph is not stored:
            own, whole = costs.parameters(graph), costs.parameters(stored)
            if whole > own and graph.origin.flattening and graph.origin.flattening.left_out:
                yield _OTHER_SIGNATURES, 1, 0, whole - own, None, None, None

    columns = {
        "scope": "string",
        "depth": "int64",
        "nodes": "int64",
        "parameters": "Int64",
        "bytes": "Int64",
        "multiply_adds": "Int64",
        "activation_bytes": "Int64",
    }
    return table_of(graph, functions, columns, rows, input_shapes)


def attrs(model: Model, *, functions: bool = False) -> pd.DataFrame:
    """Lists the attributes that a model's nodes state.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        functions: Adds the bodies of library functions, and a `function` column that names them.

    Returns:
        A DataFrame with a row for each attribute, whose value is a Python object.

    Raises:
        TfnbError: The model cannot be loaded.

    Example:
        >>> import tfnb
        >>> tfnb.attrs("tfadd").query("node == 'x_y_sum'")[["attr", "value"]].values.tolist()
        [['T', 'int32']]
    """

    def rows(part: Part) -> Iterator[Row]:
        for node in part.members:
            for name, value in node.attrs.items():
                yield node.name, node.op, name, attr_values.kind_of(value), value

    columns = {
        "node": "string",
        "op": "category",
        "attr": "category",
        "kind": "category",
        "value": "object",
    }
    return table_of(model, functions, columns, rows)
