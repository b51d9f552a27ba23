"""Measures how the time and memory of each command grow with the graph."""

from pathlib import Path

import numpy as np

import tfnb
from benchmarks.measure import TFNB, Usage, heading, once, row
from tests.helpers import awkward_graphs
from tfnb.core import edits
from tfnb.core.dtypes import DType

_FLOAT = DType("float32")
_FOLD = "strip_unused_nodes remove_nodes(op=Identity) fold_constants fold_batch_norms"
_REPEATS = (3_000, 30_000)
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


def residual_network(size: int) -> tfnb.Graph:
    """Layers of five nodes, ten to a block and ten blocks to a stage."""
    typed, kernel = {"T": _FLOAT}, tfnb.Tensor.from_array(np.eye(4) / size, _FLOAT)
    nodes = [tfnb.Node("x", "Placeholder", (), {"dtype": _FLOAT, "shape": tfnb.Shape((1, 4))})]
    for at in range(size // 5):
        scope, last = f"stage_{at // 100}/block_{at // 10 % 10}/layer_{at % 10}", nodes[-1].name
        nodes += [
            edits.constant(f"{scope}/kernel", kernel),
            tfnb.Node(f"{scope}/read", "Identity", [f"{scope}/kernel"], typed),
            tfnb.Node(f"{scope}/MatMul", "MatMul", [last, f"{scope}/read"], typed),
            tfnb.Node(f"{scope}/Relu", "Relu", [f"{scope}/MatMul"], typed),
            tfnb.Node(f"{scope}/add", "Add", [last, f"{scope}/Relu"], typed),
        ]
    return tfnb.Graph([*nodes, tfnb.Node("y", "Identity", [nodes[-1].name], typed)])


def measure(scratch: Path, sizes: list[int]) -> None:
    heading("Command", *(f"{size:,} nodes" for size in sizes), "Last step, in time and memory")
    paths = [tfnb.save(residual_network(size), scratch / f"{size}.pb") for size in sizes]
    np.savez(scratch / "feeds.npz", x=np.ones((1, 4), "float32"))
    for name, line in COMMANDS.items():
        words = [word.replace("OUT", str(scratch / "out")) for word in line.split()]
        common = {"FEEDS": scratch / "feeds.npz", "FOLD": _FOLD}
        stand_ins = (common | {"IN": p, "FUSED": p.with_suffix(".fused.pb")} for p in paths)
        usages = [once([*TFNB, *(given.get(word, word) for word in words)]) for given in stand_ins]
        _report(f"`{name}`", usages)


def measure_passes(scratch: Path) -> None:
    """Times passes on awkward graphs. The tests count lines of Python, and miss work done in C."""
    heading("Graph and passes", *(f"{count:,} repeats" for count in _REPEATS), "Time and memory")
    for kind in awkward_graphs.KINDS:
        paths = [tfnb.save(awkward_graphs.build(kind, n), scratch / f"{n}.pb") for n in _REPEATS]
        for recipe in awkward_graphs.RECIPES:
            command = [*TFNB, "transform", "--inputs", "x", "--outputs", "y"]
            command += ["--transforms", recipe, "--out_graph", str(scratch / "out.pb")]
            usages = [once([*command, "--in_graph", path]) for path in paths]
            _report(f"{kind.__name__.title()}: `{recipe}`", usages)


def _report(label: str, usages: list[Usage]) -> None:
    growth = ", ".join(f"×{b / a:.1f}" for a, b in zip(*usages[-2:], strict=True))
    row(label, *(f"{u.seconds:.1f} s, {u.megabytes:,.0f} MB" for u in usages), growth)
