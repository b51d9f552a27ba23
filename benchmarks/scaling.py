"""Measures how the time and memory of commands and passes grow with the graph."""

import sys
from pathlib import Path

import numpy as np

import tfnb
from benchmarks import report
from benchmarks.bench import Bench
from benchmarks.environments import RELEASE, Unavailable
from benchmarks.measure import TFNB, Usage, in_turns, once
from tests.helpers import awkward_graphs

_FOLD = "strip_unused_nodes remove_nodes(op=Identity) fold_constants fold_batch_norms"
# Ten times the nodes should take ten times as long. The rest allows for noise and the CPU's caches.
_LINEAR = report.Target(12, "at most ×12")
COMMANDS = {
    "summary": "summary IN",
    "table": "table IN --format csv",
    "draw": "draw IN -o OUT.svg",
    "dump": "dump IN",
    "convert": "convert IN -o OUT.pb",
    "check": "check IN",
    "shapes": "shapes IN --json",
    "run": "run IN --feeds FEEDS --outputs y -o OUT.npz",
    "profile": "profile IN --feeds FEEDS --outputs y --format csv",
    "freeze": "freeze IN --outputs y -o OUT.pb",
    "diff": "diff IN IN",
    "find": "find IN Add(x,Relu(MatMul(x,w))) --format csv",
    "replace": "replace IN Add(x,Relu(MatMul(x,w))) AddV2(x,Relu6(MatMul(x,w))) -o OUT.pb",
    "header": "header --graphs IN",
    "fuse": "fuse --input_graph IN --output_graph OUT.pb --inputs x --outputs y",
    "transform": "transform --in_graph IN --out_graph OUT.pb --outputs y --transforms FOLD",
    "hexagon": "hexagon IN -o FUSED",
    "extract": "extract FUSED -o OUT.pb",
    "readiness --target tflite": "readiness IN --target tflite",
    "readiness --target xla": "readiness IN --target xla",
    "tfcompile-config": "tfcompile-config IN --feeds x --fetches y",
}


def arguments(name: str, graph: Path, scratch: Path) -> list[str]:
    """Returns a command's words for one residual network, and writes the feeds that it may read."""
    np.savez(scratch / "feeds.npz", x=np.ones((1, 4), "float32"))
    stand_ins = {
        "IN": graph,
        "FEEDS": scratch / "feeds.npz",
        "FOLD": _FOLD,
        "FUSED": scratch / f"{graph.stem}.fused.pb",
    } | {f"OUT.{suffix}": scratch / f"out.{suffix}" for suffix in ("svg", "pb", "npz")}
    return [str(stand_ins.get(word, word)) for word in COMMANDS[name].split()]


def measure_release(bench: Bench) -> None:
    """Compares three commands with an earlier release's, at a large size and at a tenth of it."""
    report.comparison_heading("Whole process")
    large, small, target = bench.large_size, bench.large_size // 10, report.faster(3)
    graphs = [bench.graphs.path(f"residual_{size}") for size in (small, large)]
    for name in ("summary", "draw", "transform"):
        label = f"`{name}`, {large:,} nodes"
        try:
            # Without -P, Python would look in the current folder first, and find today's package.
            path = f"PYTHONPATH={bench.environments.release()}"
            programs = TFNB, ["env", path, sys.executable, "-P", "-m", "tfnb"]
        except Unavailable as reason:
            report.not_measured(label, reason, target)
            continue
        (ours_small, theirs_small), (ours, theirs) = (
            in_turns(rounds, *([*run, *arguments(name, graph, bench.scratch)] for run in programs))
            for graph, rounds in zip(graphs, (bench.rounds, bench.large_rounds), strict=True)
        )
        peer = f"`{RELEASE}`"
        report.comparison(label, ours, f"{peer}: {theirs}", ours.seconds / theirs.seconds, target)
        growth = ours.seconds / ours_small.seconds
        report.row(
            f"Its growth in time from {small:,} nodes",
            f"×{growth:.1f}, from {ours_small.seconds:.2f} s",
            f"{peer}: ×{theirs.seconds / theirs_small.seconds:.1f}, "
            f"from {theirs_small.seconds:.2f} s",
            "",
            *_LINEAR.cells(growth),
        )


def measure_growth(bench: Bench) -> None:
    """Times every command once at each size."""
    sizes = (f"{size:,} nodes" for size in bench.sizes)
    report.heading("Command", *sizes, "Last step, in time and memory")
    graphs = [bench.graphs.path(f"residual_{size}") for size in bench.sizes]
    for name in COMMANDS:
        usages = [once([*TFNB, *arguments(name, graph, bench.scratch)]) for graph in graphs]
        _report(f"`{name}`", usages)


def measure_passes(bench: Bench) -> None:
    """Times passes on awkward graphs. The tests count lines of Python, and miss work done in C."""
    counts, scratch = bench.repeats, bench.scratch
    report.heading("Graph and passes", *(f"{n:,} repeats" for n in counts), "Time and memory")
    for kind in awkward_graphs.KINDS:
        paths = [tfnb.save(awkward_graphs.build(kind, n), scratch / f"{n}.pb") for n in counts]
        for recipe in awkward_graphs.RECIPES:
            command = [*TFNB, "transform", "--inputs", "x", "--outputs", "y"]
            command += ["--transforms", recipe, "--out_graph", str(scratch / "out.pb")]
            usages = [once([*command, "--in_graph", path]) for path in paths]
            _report(f"{kind.__name__.title()}: `{recipe}`", usages)


def _report(label: str, usages: list[Usage]) -> None:
    growth = ", ".join(f"×{b / a:.1f}" for a, b in zip(*usages[-2:], strict=True))
    report.row(label, *(f"{u.seconds:.1f} s, {u.megabytes:,.0f} MB" for u in usages), growth)
