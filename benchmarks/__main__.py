"""Measures tfnb beside its peers, and prints the tables of `docs/speed.md`."""

import argparse
import compileall
import os
import tempfile
import time
from pathlib import Path

import tfnb
from benchmarks import commands, explorer, machine, memory, report, runs, scaling
from benchmarks.bench import Bench
from benchmarks.environments import ROOT, Environments
from benchmarks.graphs import Graphs

PARTS = {
    "runs": runs.measure,
    "commands": commands.measure,
    "explorer": explorer.measure,
    "release": scaling.measure_release,
    "memory": memory.measure,
    "growth": scaling.measure_growth,
    "passes": scaling.measure_passes,
}


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="the tables to print")
    add("--folder", type=Path, default=ROOT / ".bench", help="keeps the peers and the graphs")
    add("--python37", help="for TensorFlow 1.15, if neither pyenv nor PATH has a Python 3.7")
    add("--rounds", type=int, default=3, help="the turns that each side takes for a median")
    add("--large-size", type=int, default=500_000, help="the nodes of the part `release`")
    add("--large-rounds", type=int, default=1, help="the turns at that size")
    add("--sizes", nargs="+", type=int, default=[5_000, 50_000], help="nodes, for `growth`")
    add("--repeats", nargs="+", type=int, default=[3_000, 30_000], help="sizes, for `passes`")
    options = parser.parse_args()
    if min(len(options.sizes), len(options.repeats)) < 2:
        parser.error("--sizes and --repeats each need two sizes or more, to show growth")
    return options


def main() -> None:
    options = _options()
    # Both sides run with their default settings, whatever this shell has set.
    for name in list(os.environ):
        if name.startswith(("TF_", "OPENBLAS_", "OMP_", "MKL_")):
            del os.environ[name]
    # An installed package has its bytecode, as the peers do.
    compileall.compile_dir(Path(tfnb.__file__).parent, quiet=1)
    folder = options.folder.absolute()
    environments = Environments(folder / "environments", options.python37)
    graphs = Graphs(folder / "graphs", environments)
    machine.describe()
    for part in options.parts:
        start = time.monotonic()
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(
                environments,
                graphs,
                Path(scratch),
                options.rounds,
                options.large_rounds,
                options.large_size,
                options.sizes,
                options.repeats,
            )
            PARTS[part](bench)
        report.note(f"The part {part!r} took {time.monotonic() - start:.0f} s.")


if __name__ == "__main__":
    main()
