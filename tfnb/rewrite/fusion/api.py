"""`fuse`, and the plan behind it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from tfnb import spelling
from tfnb.analysis.inference import infer
from tfnb.compare import random_inputs
from tfnb.core import coerce, edits, names, ports
from tfnb.core.dtypes import Array, DType, DTypeLike
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.signature_def import TensorSpec
from tfnb.display import Displayable
from tfnb.errors import TfnbError, counted, listing, warn
from tfnb.model.choose import model_for
from tfnb.model.load import Model, load
from tfnb.model.resolver import InputShapes, Names, Resolver
from tfnb.ops.state import Handle
from tfnb.rewrite.freeze import with_constant_weights
from tfnb.rewrite.fusion import assemble, weights
from tfnb.rewrite.fusion.custom_node import DEFAULT_OP, DefinitionError, custom_node
from tfnb.rewrite.fusion.cut import resolve_cut
from tfnb.rewrite.fusion.region import Region
from tfnb.rewrite.validate import require_sound, validate_result
from tfnb.runtime import api as running
from tfnb.runtime import feeds as feeding
from tfnb.runtime.feeds import Feeds, resolve_feeds, with_names
from tfnb.runtime.session import Session


class FusionPlan(Displayable, view="fusion"):
    """A fusion that has been worked out but not applied, as `plan_fusion` returns it.

    Attributes:
        original: The graph that it applies to. Of a SavedModel, that is the flat model with
            constants for its weights, so a `diff` from it shows the fusion alone.
        node: The custom op's node.
        removed: The names of the nodes that it replaces, in file order.
        dropped_weights: The weights among them, each with its number of parameters.
        inputs: The tensors that it reads, with their dtypes and shapes.
        outputs: The tensors of the original graph that it gives.
        notes: Remarks on anything that may surprise. `fuse` issues them as warnings.
    """

    def __init__(self, region: Region, node: Node, specs: dict[str, TensorSpec]) -> None:
        self._region, self.original, self.node = region, region.graph, node
        self.removed = tuple(n.name for n in region.graph if n.name in region.removed)
        held = weights.parameters(region)
        self.dropped_weights = {name: held[name] for name in self.removed if name in held}
        self._shared_weights = [name for name in held if name not in region.removed]
        self.inputs = tuple(specs[tensor] for tensor in region.ends.inputs)
        self.outputs = tuple(specs[tensor] for tensor in region.results)
        self.notes = tuple(self._remarks())

    def apply(self) -> Graph:
        """Returns the graph with the custom op in place of the region, as `fuse` would.

        Raises:
            TfnbError: The result would be a broken graph.
        """
        return validate_result(assemble.fused_graph(self._region, self.node), "the fusion")

    @cached_property
    def _cut(self) -> tuple[Graph, dict[str, str]]:
        """The cut-out graph, and the name of the Placeholder for each input tensor."""
        return assemble.subgraph(self._region, self.inputs)

    @property
    def subgraph(self) -> Graph:
        """The part that is cut out, with a Placeholder for each input."""
        return self._cut[0]

    def kernel(self, *inputs: Any) -> list[Array]:
        """Computes the custom op's outputs by running `subgraph`.

        It stands in for the op, as in `run(fused, ..., ops={plan.node.name: plan.kernel})`.

        Args:
            *inputs: An array for each of the plan's `inputs`, in order.

        Returns:
            An array for each of the plan's `outputs`, in order.

        Raises:
            TfnbError: There are too few inputs, one does not fit, or a node cannot be run.
        """
        graph, stand_ins = self._cut
        if len(inputs) < len(self.inputs):
            raise TfnbError(f"the custom op takes {counted(len(self.inputs), 'input')}")
        pairs = zip(self.inputs, inputs, strict=False)
        fed = {
            (stand_ins[names.plain(spec.name)], 0): value
            if isinstance(value, Handle)
            else feeding.as_array(value, spec.dtype)
            for spec, value in pairs
        }
        fetches = [names.split(stand_ins.get(spec.name, spec.name)) for spec in self.outputs]
        return Session(graph).run(fetches, fed)

    def test_vectors(
        self, feeds: Feeds = None, *, input_shapes: InputShapes | None = None, seed: int = 0
    ) -> dict[str, Array]:
        """Runs the original graph, and returns values with which to test the custom op.

        Args:
            feeds: As for `run`. Inputs of the graph that are not fed get seeded random values.
            input_shapes: Dimensions for those random inputs, by name.
            seed: For random inputs and ops.

        Returns:
            The op's inputs as `input_0`, `input_1`..., and its outputs as `output_0`...

        Raises:
            TfnbError: A feed does not fit, an input cannot be made up, or a node cannot be run.
        """
        graph = self.original
        fetches = {
            f"{side}_{at}": names.split(spec.name)
            for side, specs in (("input", self.inputs), ("output", self.outputs))
            for at, spec in enumerate(specs)
        }
        given = resolve_feeds(graph, with_names(graph, feeds, fetches.values()))
        shapes = Resolver(graph).shapes(input_shapes)
        fed = random_inputs.complete_feeds(graph, given, fetches.values(), shapes, seed)
        return running.evaluate(Session(graph, seed=seed), fed, fetches, progress=True)

    def _remarks(self) -> Iterator[str]:
        """Yields the plan's `notes`."""
        region = self._region
        graph = region.graph
        for node in map(graph.__getitem__, region.rewired):
            if node.op != "Identity":
                yield (
                    f"{node.name!r} keeps its {node.op}, so the custom op must give the values "
                    f"before it; {spelling.arguments(absorb_outputs=True)} moves it into the op"
                )
        if region.absorbed and not region.ends.absorb:
            absorbed = listing(list(region.absorbed))
            yield f"the custom op computes {absorbed} too, to give its tensors"
        if self.dropped_weights:
            total = counted(sum(self.dropped_weights.values()), "parameter")
            dropped = list(self.dropped_weights)
            yield (
                f"the result drops weights with {total}: {listing(dropped)}; "
                f"{self._how_to_pass(dropped, 'keeps')}"
            )
        if shared := self._shared_weights:
            yield (
                "the custom op needs weights that it is not given, though they stay in the graph "
                f"for other nodes: {listing(shared)}; {self._how_to_pass(shared, 'passes')}"
            )
        read = {names.plain(tensor) for name in region.members for tensor in graph[name].inputs}
        read.update(region.results)
        if unused := [spec.name for spec in self.inputs if names.plain(spec.name) not in read]:
            yield f"the outputs do not depend on the input {listing(unused)}"
        stated = self.node.attrs["_output_types"]
        for spec, dtype in zip(self.outputs, stated, strict=True):
            if spec.dtype != dtype:
                yield f"{spec.name!r} is {spec.dtype or 'of unknown dtype'}, but declared {dtype}"

    def _how_to_pass(self, held: list[str], verb: str) -> str:
        """Says how some of the region's weights can become inputs of the custom op, if they can."""
        graph = self.original
        kept = edits.ancestors(graph, map(names.node_of, weights.carriers(self._region)))
        if kept.isdisjoint(held):
            return "they cannot come before the custom op, so its kernel has to hold them"
        which = "them" if kept.issuperset(held) else "some of them"
        option = spelling.arguments(keep_weights=True)
        return f"{option} {verb} {which}, as inputs of the custom op"

    def __repr__(self) -> str:
        return f"<FusionPlan of {counted(len(self.removed), 'node')} into {self.node.op}>"


def plan_fusion(
    model: Model,
    inputs: Names,
    outputs: Names,
    op_definition: str = "",
    *,
    absorb_outputs: bool = False,
    keep_weights: bool = False,
    output_dtypes: DTypeLike | Iterable[DTypeLike] | None = None,
    output_quantized: bool = False,
    op_name: str | None = None,
    op_type: str = DEFAULT_OP,
) -> FusionPlan:
    """Works out what `fuse` would do, without doing it.

    The arguments are those of `fuse`.

    Returns:
        A `FusionPlan`, which can be looked at, tested and applied.

    Raises:
        TfnbError: `fuse` would raise it.

    Example:
        >>> import tfnb
        >>> tfnb.plan_fusion("digits", "pool", "probabilities")
        <FusionPlan of 6 nodes into CustomTfLiteOp>
    """
    graph = with_constant_weights(model_for(load(model), inputs, outputs))
    require_sound(graph)
    region = Region(graph, resolve_cut(graph, inputs, outputs, absorb_outputs))
    if keep_weights:
        fed = (*region.ends.inputs, *weights.carriers(region))
        region = Region(graph, replace(region.ends, inputs=fed))
    specs = _specs(graph, [*region.ends.inputs, *region.results])
    dtypes = [specs[tensor].dtype or DType("float32") for tensor in region.results]
    if output_dtypes is not None:
        dtypes = list(coerce.dtypes(output_dtypes))
        if len(dtypes) != len(region.results):
            count = counted(len(region.results), "type")
            raise DefinitionError(f"output_dtypes must list {count}")
    plain = Node(op_name or "", op_type, region.ends.inputs, control_inputs=region.controls)
    taken = (graph.by_name.keys() - region.removed).union(region.absorbed)
    node = custom_node(plain, op_definition, dtypes, bool(output_quantized), taken)
    return FusionPlan(region, node, specs)


def _specs(graph: Graph, tensors: list[str]) -> dict[str, TensorSpec]:
    """Returns the dtype and shape of each tensor, by name.

    The dtype that an unknown op gives may show in what its readers take.
    """
    inferred = infer(graph).top
    taken = {
        names.plain(source): port.dtype
        for node in (() if all(inferred[tensor].dtype for tensor in tensors) else graph)
        for source, port in zip(node.inputs, ports.input_ports(graph, node) or (), strict=False)
        if port.dtype
    }
    return {
        t: TensorSpec(t, inferred[t].dtype or taken.get(names.plain(t)), Shape(inferred[t].dims))
        for t in tensors
    }


def fuse(
    model: Model,
    inputs: Names,
    outputs: Names,
    op_definition: str = "",
    *,
    absorb_outputs: bool = False,
    keep_weights: bool = False,
    output_dtypes: DTypeLike | Iterable[DTypeLike] | None = None,
    output_quantized: bool = False,
    op_name: str | None = None,
    op_type: str = DEFAULT_OP,
) -> Graph:
    """Replaces the nodes between some inputs and outputs with one custom op.

    A cut that would break the graph is an error, which says what ends would mend it.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        inputs: The tensors that the custom op reads, in order.
        outputs: Nodes or tensors. Each node keeps its op and reads one output of the custom op.
        op_definition: A NodeDef in text format, merged over the new node.
        absorb_outputs: Moves the output nodes' work into the op, and leaves an Identity for each.
        keep_weights: Makes the region's weights further inputs of the op. Otherwise they leave the
            graph with the region, and a warning names them.
        output_dtypes: In place of the inferred ones.
        output_quantized: Sets the attribute `_output_quantized`.
        op_name: The new node's name; by default `fused`.
        op_type: Its op.

    Returns:
        The graph with the custom op in it.

    Raises:
        TfnbError: The model cannot be loaded, a name does not exist, the cut would break the graph,
            or the definition is wrong.

    Example:
        >>> import tfnb
        >>> graph = tfnb.parse("y = Identity(Neg(Relu(Placeholder(dtype=float32, name='x'))))")
        >>> tfnb.fuse(graph, "x", "y", 'op: "NegRelu"').nodes[1:]
        (<Node fused = NegRelu(x)>, <Node y = Identity(fused)>)
    """
    plan = plan_fusion(
        model,
        inputs,
        outputs,
        op_definition,
        absorb_outputs=absorb_outputs,
        keep_weights=keep_weights,
        output_dtypes=output_dtypes,
        output_quantized=output_quantized,
        op_name=op_name,
        op_type=op_type,
    )
    fused = plan.apply()
    for note in plan.notes:
        warn(note)
    return fused
