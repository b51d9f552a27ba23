"""A fusion that has been worked out, and what can be had from it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tfnb.compare import random_inputs
from tfnb.compare.diff import Diff, diff
from tfnb.compare.samples import Samples
from tfnb.core import names
from tfnb.core.dtypes import Array
from tfnb.core.effects import acts
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.display import Displayable
from tfnb.errors import counted, warn
from tfnb.io import atomic
from tfnb.model.resolver import InputShapes, Names, Resolver
from tfnb.ops.custom import Kernels, definitions
from tfnb.rewrite.fusion import assemble, converter, notes, proof, weights
from tfnb.rewrite.fusion.copies import Skipped
from tfnb.rewrite.fusion.cut import Cut
from tfnb.rewrite.fusion.part import Part
from tfnb.rewrite.fusion.region import Region
from tfnb.rewrite.fusion.sites import Site
from tfnb.rewrite.validate import validate_result
from tfnb.runtime import api as running
from tfnb.runtime.feeds import Feeds, loaded_feeds, resolve_feeds, with_names
from tfnb.runtime.runner import Runner


class FusionPlan(Displayable, view="fusion"):
    """A fusion that has been worked out but not applied, as `plan_fusion` returns it.

    Attributes:
        original: The graph that it applies to. Of a SavedModel, that is the flat model with
            constants for its weights, so a `diff` from it shows the fusion alone.
        node: The custom op's node for the given cut.
        inputs: The tensors that it reads, with their dtypes and shapes.
        outputs: The tensors of the original graph that it gives.
        copies: Each region that is fused, the given one first. Each has its own `node`, `inputs`,
            `outputs` and `removed`, and the `function` that it is in.
        skipped: The regions that look like the cut but are not fused, each with the `node` at which
            it ends, its `nodes` and the `reason`.
        removed: The names of the nodes that the copies replace, each copy's in file order.
        dropped_weights: The weights among them, each with its number of parameters.
        subgraph: The part that is cut out, with a Placeholder for each input.
        notes: Remarks on anything that may surprise. `fuse` issues them as warnings.
    """

    def __init__(
        self,
        original: Graph,
        picked: Cut,
        given: Region,
        sites: Sequence[Site],
        part: Part,
        skipped: Sequence[Skipped] | None,
    ) -> None:
        """`picked` is the cut without kept weights. `skipped` is None if no copies were sought."""
        self.original, self._picked, self._part = original, picked, part
        self.copies, self.skipped = tuple(sites), tuple(skipped or ())
        self._has_searched = skipped is not None
        first = sites[0]
        self.node, self.inputs, self.outputs = first.node, first.inputs, first.outputs
        self.subgraph = part.graph
        self.removed = tuple(name for site in sites for name in site.removed)
        held = {k: v for site in sites for k, v in weights.parameters(site._region).items()}
        self.dropped_weights = {name: held[name] for name in self.removed if name in held}
        self.notes = (
            *notes.on_outputs(given),
            *notes.on_site(first),
            *notes.on_kept(sites, picked),
        )
        # The arguments for the lines that its view shows. A command puts its own files here.
        self._conversion: dict[str, Any] = {}

    @property
    def _warnings(self) -> list[str]:
        """What to say to someone who does not see the plan."""
        return [*self.notes, *notes.on_skipped(self.skipped)]

    def apply(self) -> Graph:
        """Returns the graph with the custom op in place of each copy, as `fuse` would.

        Raises:
            TfnbError: The result would be a broken graph.
        """
        return self._fused

    @cached_property
    def _fused(self) -> Graph:
        customs = {site._region: site.node for site in self.copies}
        return validate_result(assemble.fused_model(self.original, customs), "the fusion")

    def kernel(self, *inputs: Any) -> list[Array]:
        """Computes the custom op's outputs by running `subgraph`. It serves for every copy.

        Args:
            *inputs: An array for each of the plan's `inputs`, in order.

        Returns:
            An array for each of the plan's `outputs`, in order.

        Raises:
            TfnbError: There are too few inputs, one does not fit, or a node cannot be run.
        """
        return self._part.run(inputs)

    @property
    def kernels(self) -> Kernels:
        """`kernel` under the name of each new node, for `run(fused, ops=plan.kernels)`."""
        return {site.node.name: self.kernel for site in self.copies}

    def verify(
        self,
        *,
        feeds: Feeds = None,
        samples: Samples = None,
        outputs: Names = None,
        input_shapes: InputShapes | None = None,
        seed: int = 0,
    ) -> Diff:
        """Runs the original and the fused graph, with `kernel` for every copy, and compares them.

        The kernel is also compared with each copy's own nodes. A copy that the model's inputs do
        not reach gets random inputs for that, and the comparison's `notes` say so.

        The arguments are those of `diff`.

        Returns:
            A `Diff`, with the `comparison`.

        Raises:
            TfnbError: A graph cannot be run, or the kernel does not compute one of the copies.
        """
        calls = proof.Calls(self.copies, seed)
        given: dict[str, Any] = {"feeds": feeds, "samples": samples, "outputs": outputs}
        given |= {"input_shapes": input_shapes, "seed": seed, "ops": calls.kernels(self._part)}
        with proof.advising():
            result = diff(self.original, self._fused.with_origin(label="fused"), run=True, **given)
        calls.make_up_the_rest()
        calls.require_alike(self._part)
        assert result.comparison
        said = [*result.comparison.notes, *calls.remarks()]
        if self.copies[1:]:
            count = f"{len(calls.values):,} of the {len(self.copies):,}" if calls.failed else ""
            said.append(f"one kernel was run for {count or f'all {len(self.copies):,}'} copies")
        return replace(result, comparison=replace(result.comparison, notes=tuple(said)))

    def test_vectors(
        self, feeds: Feeds = None, *, input_shapes: InputShapes | None = None, seed: int = 0
    ) -> dict[str, Array]:
        """Runs the model, and returns values with which to test the custom op.

        A copy in a loop gives those of its first iteration. One that the run does not reach gets
        random inputs, and a warning says so.

        Args:
            feeds: As for `run`. Inputs of the graph that are not fed get seeded random values.
            input_shapes: Dimensions for those random inputs, by name.
            seed: For random inputs and ops.

        Returns:
            The op's inputs as `input_0`, `input_1`..., and its outputs as `output_0`... With
            `all=True` each key starts with a copy's node, as in `fused_1/input_0`.

        Raises:
            TfnbError: A feed does not fit, an input cannot be made up, or a node cannot be run.
        """
        graph, feeds = self.original, loaded_feeds(feeds, self.original)
        plain = [site for site in self.copies if proof.always_runs(site)]
        calls = proof.Calls([site for site in self.copies if not proof.always_runs(site)], seed)
        fetches: dict[str, TensorId] = {
            key: names.split(spec.name)
            for site in plain
            for key, spec in self._keyed(site, site.inputs, site.outputs)
        }
        around = proof.enclosing_ends(calls.sites)
        ends = [*fetches.values(), *around]
        given = resolve_feeds(graph, with_names(graph, feeds, ends))
        shapes = Resolver(graph).shapes(input_shapes)
        fed = random_inputs.complete_feeds(graph, given, ends, shapes, seed)
        with proof.advising():
            found = running.evaluate(Runner(graph, seed=seed), fed, fetches, progress=True)
        if calls.sites:
            # What is inside a loop or a branch cannot be fetched, but a kernel sees it go by.
            custom = definitions({**self.kernels, **calls.kernels(self._part)})
            Runner(self._fused, seed=seed, custom=custom).run(around, fed)
            calls.make_up_the_rest()
            for site, values in calls.values.items():
                found |= {k: running.as_result(k, v) for k, v in self._keyed(site, *values)}
            for remark in calls.remarks():
                warn(remark)
        keys = (k for site in self.copies for k, _ in self._keyed(site, site.inputs, site.outputs))
        return {key: found[key] for key in keys if key in found}

    def _keyed(
        self, site: Site, inputs: Sequence[Any], outputs: Sequence[Any]
    ) -> list[tuple[str, Any]]:
        """Pairs a copy's inputs and outputs with their keys in the test vectors."""
        prefix = f"{site.node.name}/" if self._has_searched else ""
        sides = (("input", inputs), ("output", outputs))
        return [(f"{prefix}{side}_{at}", v) for side, items in sides for at, v in enumerate(items)]

    @cached_property
    def opdef(self) -> str:
        """The OpDef that declares the custom op to TensorFlow Lite's converter, in text format.

        Raises:
            TfnbError: TensorFlow would refuse the op's name or attributes, or a dtype is unknown.
        """
        is_stateful = any(acts(self.subgraph, node) for node in self.subgraph)
        return converter.opdef(self._fused, self.node.op, is_stateful)

    def write_opdef(self, path: str | os.PathLike[str]) -> Path:
        """Writes `opdef` to a file.

        Args:
            path: The file, such as `fused_op.pbtxt`.

        Returns:
            The path that was written.

        Raises:
            TfnbError: There can be no `opdef`, or the file cannot be written.
        """
        return atomic.write(path, [self.opdef.encode()])

    def converter_code(
        self,
        graph_file: str | os.PathLike[str] = "fused.pb",
        opdef_file: str | os.PathLike[str] | None = None,
        *,
        input_shapes: InputShapes | None = None,
    ) -> str:
        """Returns the lines of Python that convert the fused graph, where TensorFlow is installed.

        Args:
            graph_file: Where the fused graph is saved: a file, or `DIR/` for a SavedModel.
            opdef_file: Where `opdef` is saved. Without it, the lines hold the OpDef themselves.
            input_shapes: Dimensions for the model's inputs, by name.

        Returns:
            The code, which writes a `.tflite` file beside the graph.

        Raises:
            TfnbError: There can be no `opdef`, or the graph has no likely outputs.
        """
        return converter.converter_code(
            self._fused, self.node.op, self.opdef, graph_file, opdef_file, input_shapes
        )

    def __repr__(self) -> str:
        copies = f"{len(self.copies):,} × " if self.copies[1:] else ""
        return f"<FusionPlan of {counted(len(self.removed), 'node')} into {copies}{self.node.op}>"
