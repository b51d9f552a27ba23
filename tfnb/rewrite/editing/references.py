"""Keeps true what a model says about its nodes elsewhere: their names, and their shapes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from tfnb import proto
from tfnb.analysis.inference import infer
from tfnb.core import bodies, edits, mentions, names, op_table, traits, walk
from tfnb.core.aliases import Aliases
from tfnb.core.define import define
from tfnb.core.function import Function
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.model import signatures, variables

T = TypeVar("T")


def renamed(graph: Graph, new_names: Mapping[str, str]) -> Graph:
    """Returns a model with nodes renamed wherever they are mentioned.

    That is in edges, colocations, signatures, the saver and collections, and in a flat model's
    loops and branches. Variables and tables keep their saved values.
    """

    def tensor(name: str) -> str:
        node = names.node_of(name)
        return new_names.get(node, node) + name[len(node) :]

    def keyed(by_node: Mapping[str, T]) -> dict[str, T]:
        return {new_names.get(name, name): value for name, value in by_node.items()}

    def rename_in(function: Function) -> Function:
        if not any(node.name in new_names for node in function.nodes):
            return function
        body = bodies.body(graph, function)
        inner = {node.name: tensor(node.name) for node in function.nodes}
        effects = map(tensor, bodies.effects(body, function))
        return define(function.name, edits.rename_nodes(body, inner), effects, function)

    result, origin = edits.rename_nodes(graph, new_names), graph.origin
    if origin.meta is not None:
        result = result.with_origin(meta=mentions.renamed(origin.meta, tensor))
    if aliases := origin.aliases.tensors:
        moved = {alias: tuple(map(tensor, tensors)) for alias, tensors in aliases.items()}
        result = result.with_origin(aliases=Aliases(moved, origin.aliases.constants))
    if flat := origin.flattening:
        # A table with a shared name goes by that, whatever its node is called.
        shared = {node.attrs.get("shared_name") for node in graph if node.op in traits.TABLE_OPS}
        flat = replace(
            flat,
            variable_keys=keyed(flat.variable_keys),
            table_keys={k if k in shared else tensor(k): v for k, v in flat.table_keys.items()},
            stand_ins=frozenset(map(tensor, flat.stand_ins)),
        )
        result = result.with_origin(flattening=flat).with_functions(map(rename_in, graph.library))
    if not any(node.op in traits.VARIABLE_OPS and node.name in new_names for node in graph):
        return result
    return variables.with_values(result, keyed(variables.variables(graph).values))


def with_fresh_shapes(graph: Graph, changed: Iterable[str]) -> Graph:
    """Returns a model without the recorded shapes that a change may have made untrue.

    Those are the shapes of the `changed` nodes, and of what follows them.
    TensorFlow refuses a graph that contradicts them. Signatures, loops and branches get the shapes
    that are inferred.
    """
    after = walk.consumers(graph)
    stale = walk.reachable(map(graph.by_name.__getitem__, changed), after.__getitem__)
    called = set(bodies.functions_reached(graph, list(stale)))
    bare = graph.with_nodes(_without_shapes(n) if n in stale else n for n in graph).with_functions(
        f.without_shapes().with_nodes(map(_without_shapes, f.nodes)) if f in called else f
        for f in graph.library
    )
    inference, stale_names = infer(bare), {node.name for node in stale}

    def restated(node: Node, function: str | None = None) -> Node:
        if not (bodies.parts(node) and node.attrs.get("output_shapes")):
            return node
        outputs = inference.of(function).outputs[node.name]
        return node.replace(attrs={"output_shapes": [Shape(info.dims) for info in outputs]})

    called_names = {function.name for function in called}
    result = bare.with_nodes(restated(n) if n.name in stale_names else n for n in bare)
    result = result.with_functions(
        f.with_nodes(restated(n, f.name) for n in f.nodes) if f.name in called_names else f
        for f in bare.library
    )

    def reshape(info: proto.Message) -> None:
        if names.node_of(info.name) in stale_names:
            found = inference.top[info.name]
            info.tensor_shape.CopyFrom(Shape(found.dims).to_proto())
            info.dtype = found.dtype.number if found.dtype else info.dtype

    return signatures.restated(result, reshape)


def without_noted_shapes(node: Node) -> Node:
    """Returns a node without its `_output_shapes`.

    Of an unknown op or an input, the noted shapes are all we have, so those stay.
    """
    if "_output_shapes" not in node.attrs:
        return node
    is_only_source = node.op in traits.INPUT_OPS or not op_table.find_signature(node.op)
    return node if is_only_source else node.without("_output_shapes")


def _without_shapes(node: Node) -> Node:
    """Returns a node that records no shapes for its outputs which inference could find."""
    if bodies.parts(node) and (stated := node.attrs.get("output_shapes")):
        node = node.replace(attrs={"output_shapes": [Shape(None)] * len(stated)})
    shape = node.attrs.get("shape") if node.op in traits.PLACEHOLDER_OPS else None
    if isinstance(shape, Shape) and shape.dims and "_output_shapes" in node.attrs:
        return node.replace(attrs={"_output_shapes": [shape]})
    return without_noted_shapes(node)
