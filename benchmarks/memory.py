"""Measures the peak memory of each command on a model that takes a quarter of a Binder server."""

import numpy as np

from benchmarks import report
from benchmarks.bench import Bench
from benchmarks.measure import TFNB, once

# What JupyterHub tells a process on Binder, and so what tfnb's limits follow there.
_BINDER = ["env", f"MEM_LIMIT={2 << 30}"]
_FOLDING = "strip_unused_nodes remove_nodes(op=Identity) fold_constants fold_batch_norms"


def _transform(passes: str, output: str = "out.pb", *flags: str) -> list[str]:
    files = ["--in_graph", "vgg16.pb", "--out_graph", output]
    return ["transform", *files, "--outputs", "softmax", "--transforms", passes, *flags]


# A command may read what an earlier one wrote.
COMMANDS = {
    "`summary`": "summary vgg16.pb",
    "`table --of weights`": "table vgg16.pb --of weights",
    "`dump --full`": "dump vgg16.pb --full",
    "`check`": "check vgg16.pb",
    "`convert` to a GraphDef": "convert vgg16.pb -o out.pb",
    "`convert` to a SavedModel": "convert vgg16.pb -o saved/",
    "`run`": "run vgg16.pb --feeds in.npz -o out.npz",
    "`profile`": "profile vgg16.pb",
    "`freeze` of that SavedModel": "freeze saved/ -o out.pb",
    "`fuse`": "fuse --input_graph vgg16.pb --output_graph out.pb --inputs Mul --outputs softmax",
    "`transform`: strip and fold": _transform(_FOLDING),
    "`transform`: `merge_duplicate_nodes`": _transform("merge_duplicate_nodes"),
    "`transform`: `round_weights`": _transform("round_weights"),
    "`transform`: `quantize_weights`": _transform("quantize_weights", "codes.pb"),
    "`transform`: `quantize_weights`, `--verify`": _transform(
        "quantize_weights", "out.pb", "--verify"
    ),
    "`transform`: `quantize_nodes`": _transform("quantize_nodes"),
    "`diff` with itself": "diff vgg16.pb vgg16.pb",
    "`diff --run` with itself": "diff vgg16.pb vgg16.pb --run",
    "`diff --run` with its eight-bit weights": "diff vgg16.pb codes.pb --run",
    "`hexagon`": "hexagon vgg16.pb -o fused.pb",
    "`extract`": "extract fused.pb -o out.pb",
    "`hexagon --prepare`": "hexagon vgg16.pb --prepare -o out.pb",
    "`hexagon --prepare --samples`": "hexagon vgg16.pb --prepare --samples in.npz -o out.pb",
}


def measure(bench: Bench) -> None:
    scratch = bench.scratch
    (scratch / "vgg16.pb").symlink_to(bench.graphs.path("vgg16"))
    np.savez(scratch / "in.npz", Mul=np.random.default_rng(0).random((1, 224, 224, 3), "float32"))
    report.heading("Command on `vgg16`", "Peak memory", "Time")
    for label, line in COMMANDS.items():
        words = line.split() if isinstance(line, str) else line
        usage = once([*_BINDER, *TFNB, *words], scratch)
        report.row(label, f"{usage.megabytes:,.0f} MB", f"{usage.seconds:.1f} s")
