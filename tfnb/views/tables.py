"""Lists a graph's contents as tidy pandas tables. `docs/tables.md` describes the columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass
from functools import cache, partial
from typing import Any

import pandas as pd

from tfnb.analysis import costs, layers
from tfnb.analysis.inference import infer
from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.analysis.shape_advice import warn_of_fixed_batches
from tfnb.analysis.weights import Weight, statistics, weights_of
from tfnb.core import attrs as attr_values
from tfnb.core import bodies, names, ports
from tfnb.core.checkpoint import Checkpoint
from tfnb.core.graph import Graph
from tfnb.core.lite import ops as lite_ops
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.model import roles
from tfnb.model.choose import usual_model
from tfnb.model.load import Model, load
from tfnb.model.resolver import InputShapes, ResolvedShapes, Resolver
from tfnb.model.variables import OBJECT_GRAPH_KEY, full_names, variables
from tfnb.views.dataframe import dataframe
from tfnb.views.families import family

Row = tuple[Any, ...]
_LARGEST_INT = 2**63 - 1
_NO_SCOPE, _OTHER_SIGNATURES = "(no scope)", "(other signatures)"
_KEY_COLUMN = {"checkpoint_key": "string"}
_LITE_COLUMNS = {"scale": "object", "zero_point": "object", "axis": "Int64", "tensor": "string"}


@dataclass(frozen=True)
class _Part:
    """A graph or a function's body, with the nodes of it to list.

    Attributes:
        whole: The graph that it is, or that has the function.
        one_example: Returns `costs.one_example` for that graph.
        lists_functions: Whether functions get rows of their own.
    """

    graph: Graph
    members: list[Node]
    whole: Graph
    function: str | None
    shapes: ResolvedShapes
    one_example: Callable[[], ResolvedShapes | None]
    lists_functions: bool

    @property
    def inferred(self) -> InferredGraph:
        return infer(self.whole, self.shapes).of(self.function)

    @property
    def costed(self) -> InferredGraph:
        """The shapes to take costs from."""
        return infer(self.whole, self.one_example() or self.shapes).of(self.function)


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
    return _table(model, functions, NODE_COLUMNS, _node_rows, input_shapes)


def _node_rows(part: _Part) -> Iterator[Row]:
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
            _text(inferred[node.name].dtype),
            node.device,
            inferred[node.name].dims,
            *map(_int, (cost.parameters, cost.multiply_adds, cost.activation_bytes)),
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

    def rows(part: _Part) -> Iterator[Row]:
        graph, inferred = part.graph, part.inferred
        given = {name: ports.output_ports(graph, node) for name, node in graph.by_name.items()}
        for node in part.members:
            taken = ports.input_ports(graph, node)
            for index, tensor in enumerate(node.inputs):
                source, number = names.split(tensor)
                out, into = ports.port_at(given.get(source), number), ports.port_at(taken, index)
                dtype = _text((out and out.dtype) or (into and into.dtype))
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
    return _table(model, functions, columns, rows, input_shapes)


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

    def rows(part: _Part) -> Iterator[Row]:
        cost_of = costs.per_run(part.graph, part.costed, not functions)
        held: dict[str, list[costs.Cost]] = {}
        scopes_of = layers.scopes_by_node(part.graph)
        for node in part.members:
            for scope in scopes_of[node] or [_NO_SCOPE]:
                held.setdefault(scope, []).append(cost_of[node])
        for scope in sorted(held, key=lambda scope: (scope == _NO_SCOPE, scope.split("/"))):
            totals = map(_int, costs.sum_costs(held[scope]))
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
    return _table(graph, functions, columns, rows, input_shapes)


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

    def rows(part: _Part) -> Iterator[Row]:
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
    return _table(model, functions, columns, rows)


def weights(model: Model | Checkpoint, *, functions: bool = False) -> pd.DataFrame:
    """Lists a model's constants and variables, with statistics. It reads every value.

    Args:
        model: Anything that `load` takes, whose variables get their values from its checkpoint; or
            a `Checkpoint` alone.
        functions: Adds the bodies of library functions, and a `function` column that names them.

    Returns:
        A DataFrame with a row for each constant and variable.

    Raises:
        TfnbError: The model cannot be loaded, or its checkpoint is damaged.

    Example:
        >>> import tfnb
        >>> tfnb.weights("tfadd")[["name", "max"]].values.tolist()
        [['x_const', 1.0], ['y_const', 2.0]]
    """

    def rows(part: _Part) -> Iterator[Row]:
        role_of, saved = roles.roles(part.graph), variables(part.graph)
        for node, weight in weights_of(part.graph, part.members, saved.values).items():
            row = _weight_row(weight, role_of[node], saved.keys.get(node.name))
            yield (*row[:-1], *_lite_cells(node, weight)) if part.graph.origin.lite else row

    columns = {
        "name": "string",
        "kind": "category",
        "role": "category",
        "dtype": "category",
        "shape": "object",
        "elements": "Int64",
        "bytes": "Int64",
    } | dict.fromkeys(("min", "max", "mean", "std", "sparsity"), "float64")
    if not isinstance(model, Checkpoint):
        graph = load(model)
        columns |= _LITE_COLUMNS if graph.origin.lite else _KEY_COLUMN
        return _table(graph, functions, columns, rows)
    known = full_names(model)
    listed = [
        _weight_row(Weight(known.get(key, key), True, t.dtype, Shape(t.shape), t), None, key)
        for key, t in model.tensors.items()
        if key != OBJECT_GRAPH_KEY
    ]
    return dataframe(columns | _KEY_COLUMN, listed).drop(columns=["kind", "role"])


def _weight_row(weight: Weight, role: str | None, key: str | None) -> Row:
    return (
        weight.name,
        "variable" if weight.is_variable else "constant",
        role,
        _text(weight.dtype),
        weight.shape.dims,
        _int(weight.shape.size),
        _int(weight.nbytes),
        *astuple(statistics(weight.value)),
        key,
    )


def _lite_cells(node: Node, weight: Weight) -> Row:
    """Returns the cells for `_LITE_COLUMNS`. Several scales or zero points make a tuple."""
    found = weight.quantization[:3] if weight.quantization else (None,) * 3
    cells = (
        tuple(x.numpy().ravel().tolist()) or None if isinstance(x, Tensor) else x for x in found
    )
    return *cells, lite_ops.tensor_name(node)


def _table(
    model: Model,
    functions: bool,
    columns: Mapping[str, str],
    rows: Callable[[_Part], Iterable[Row]],
    input_shapes: InputShapes | None = None,
) -> pd.DataFrame:
    """Loads a model and builds a table of its `rows`, with those of its functions if asked."""
    graph = load(model)
    shapes = Resolver(graph).shapes(input_shapes)
    warn_of_fixed_batches(graph, shapes)
    one_example = cache(partial(costs.one_example, graph, shapes))
    found = list(rows(_Part(graph, list(graph), graph, None, shapes, one_example, functions)))
    if functions:
        found, columns = [(*row, None) for row in found], {**columns, "function": "category"}
    for function in graph.library if functions else ():
        body = bodies.body(graph, function)
        own = {node.name for node in function.nodes}
        members = [node for node in body if node.name in own]
        part = _Part(body, members, graph, function.name, shapes, one_example, functions)
        found += [(*row, function.name) for row in rows(part)]
    table = dataframe(columns, found)
    if "multiply_adds" in columns and one_example():
        # pandas shows this above the index, and keeps it through a selection.
        table.columns.name = "costs for one example"
    return table


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _int(value: int | None) -> int | None:
    """Returns a count, or None if it is unknown or too large for a column.

    A declared shape can have more elements than a column can count.
    """
    return None if value is None or value > _LARGEST_INT else value
