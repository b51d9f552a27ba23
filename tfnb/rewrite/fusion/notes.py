"""Remarks on anything in a fusion that may surprise."""

from collections.abc import Iterator, Sequence

from tfnb import spelling
from tfnb.core import edits, names, traits, walk
from tfnb.errors import counted, listing
from tfnb.rewrite.fusion import weights
from tfnb.rewrite.fusion.copies import Skipped
from tfnb.rewrite.fusion.cut import Cut
from tfnb.rewrite.fusion.levels import value_inputs
from tfnb.rewrite.fusion.region import Region
from tfnb.rewrite.fusion.sites import Site

_MAX_SKIPPED = 10
_ARITHMETIC = traits.BROADCASTING_OPS | {"Abs", "Exp", "Log", "Neg", "Rsqrt", "Sqrt", "Transpose"}


def on_outputs(given: Region) -> Iterator[str]:
    """Yields remarks on which of the output nodes' work the custom op does."""
    for node in map(given.graph.__getitem__, given.rewired):
        if node.op != "Identity":
            yield (
                f"{node.name!r} keeps its {node.op}, so the custom op must give the values "
                f"before it; {spelling.arguments(absorb_outputs=True)} moves it into the op"
            )
    if given.absorbed and not given.ends.absorb:
        yield f"the custom op computes {listing(list(given.absorbed))} too, to give its tensors"


def on_site(site: Site) -> Iterator[str]:
    """Yields remarks on the custom op's weights, inputs and dtypes."""
    region = site._region
    held = weights.parameters(region)
    if dropped := [name for name in held if name in region.removed]:
        total = counted(sum(held[name] for name in dropped), "parameter")
        yield (
            f"the result drops weights with {total}: {listing(dropped)}; "
            f"{_how_to_pass(region, dropped, 'keeps')}"
        )
    if shared := [name for name in held if name not in region.removed]:
        yield (
            "the custom op needs weights that it is not given, though they stay in the graph "
            f"for other nodes: {listing(shared)}; {_how_to_pass(region, shared, 'passes')}"
        )
    read = {names.plain(tensor) for node in region.nodes for tensor in node.inputs}
    read.update(region.results)
    if unused := [spec.name for spec in site.inputs if names.plain(spec.name) not in read]:
        yield f"the outputs do not depend on the input {listing(unused)}"
    for spec, dtype in zip(site.outputs, site.node.attrs["_output_types"], strict=True):
        if spec.dtype != dtype:
            yield f"{spec.name!r} is {spec.dtype or 'of unknown dtype'}, but declared {dtype}"


def on_kept(sites: Sequence[Site], picked: Cut) -> Iterator[str]:
    """Yields remarks on the inputs that the cut did not name, and on copies that differ in rank."""
    first, level = sites[0], sites[0]._region.level
    for spec in first.inputs[len(picked.inputs) :]:
        behind = walk.reachable([level.node(spec.name)], lambda n: map(level.node, value_inputs(n)))
        if ops := sorted({node.op for node in behind} & _ARITHMETIC):
            yield (
                f"the op's input {spec.name!r} is computed from constants, by {', '.join(ops)}; "
                f"to get a weight as it is stored, list it in {spelling.parameter('inputs')}"
            )

    def ranks(site: Site) -> list[int | None]:
        return [None if s.shape.dims is None else len(s.shape.dims) for s in site.inputs]

    pairs = ((site, zip(ranks(first), ranks(site), strict=True)) for site in sites)
    if odd := [
        site.outputs[0].name
        for site, both in pairs
        if any(a != b and None not in (a, b) for a, b in both)
    ]:
        yield f"the copies at {listing(odd, limit=3)} have inputs of other ranks than the cut has"


def _how_to_pass(region: Region, held: list[str], verb: str) -> str:
    """Says how some of a region's weights can become inputs of the custom op, if they can."""
    structure = weights.Structure(region.level, region.ends, region.members, region.results)
    kept = edits.ancestors(region.graph, map(names.node_of, structure.carriers()))
    if kept.isdisjoint(held):
        return "they cannot come before the custom op, so its kernel has to hold them"
    which = "them" if kept.issuperset(held) else "some of them"
    return f"{spelling.arguments(keep_weights=True)} {verb} {which}, as inputs of the custom op"


def on_skipped(skipped: Sequence[Skipped]) -> Iterator[str]:
    """Yields a remark for each of the first regions that were skipped, and counts the rest."""
    for region in skipped[:_MAX_SKIPPED]:
        yield f"skipped the region at {region}"
    if rest := len(skipped[_MAX_SKIPPED:]):
        yield f"skipped {counted(rest, 'more region')}, which the plan lists"
