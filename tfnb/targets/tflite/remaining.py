"""Finds the nodes that are left once the converter has folded constants and dropped assertions."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from tfnb.analysis.inferred_graph import InferredGraph
from tfnb.core import bodies, names, traits, walk
from tfnb.core.effects import acts
from tfnb.targets.survey import Site, Survey


def remaining(found: Survey) -> list[Site]:
    """Returns the sites that the converter has to find an op for, in the survey's order."""
    levels: dict[InferredGraph, dict[str, Site]] = defaultdict(dict)
    for site in found.sites:
        levels[site.inferred][site.node.name] = site
    left: set[Site] = set()
    for inferred, sites in levels.items():  # A caller's level comes before its functions'.
        caller = next(iter(sites.values())).caller
        if caller is None:
            left |= _kept(sites, found.outputs, found.inputs)
        elif caller in left:
            results = bodies.results(inferred.graph)
            left |= _kept(sites, [tensor for node in results for tensor in node.inputs], ())
    return [site for site in found.sites if site in left]


def _kept(sites: Mapping[str, Site], outputs: Iterable[str], fed: Collection[str]) -> set[Site]:
    """Returns the sites of one graph that its outputs or its effects need after folding."""

    def computing(tensors: Iterable[str]) -> list[Site]:
        read = (sites.get(names.node_of(t)) for t in tensors if names.plain(t) not in fed)
        return [site for site in read if site and not _is_folded(site)]

    acting = [site for site in sites.values() if not site.is_dead and _has_effect(site)]
    return walk.reachable([*computing(outputs), *acting], lambda s: computing(s.node.inputs))


def _is_folded(site: Site) -> bool:
    """Returns whether a node never runs, or gives constants or tensors without elements."""
    is_empty = bool(site.outputs) and all(info.size == 0 for info in site.outputs)
    return site.is_constant or site.is_dead or is_empty


def _has_effect(site: Site) -> bool:
    """Returns whether running a node matters even if nothing reads it. An Assert's does not."""
    graph = site.inferred.graph
    plain = (
        n for n in bodies.with_called(graph, [site.node]) if not bodies.function_refs(graph, n)
    )
    return any(
        acts(graph, node) and node.op != "Assert" and node.op not in traits.INPUT_OPS
        for node in plain
    )
