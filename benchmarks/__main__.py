"""Measures tfnb beside its peers, and prints the tables of `docs/speed.md`."""

import argparse
import compileall
import os
import subprocess
import tempfile
from pathlib import Path

from benchmarks import commands, explorer, memory, scaling

PARTS = ("explorer", "commands", "memory", "scaling")
GRAPHS = ("inception_v3", "inception_v3_quantized", "vgg16", "training_50k")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument(
    "--peers", type=Path, help="a Python with Netron, TensorBoard and Model Explorer"
)
parser.add_argument("--rounds", type=int, default=5)
parser.add_argument("--sizes", nargs="+", type=int, default=[5_000, 50_000, 500_000])
args = parser.parse_args()

# An installed package has its bytecode, as the peers do.
compileall.compile_dir("tfnb", quiet=1)
oracle = Path(os.environ.get("TFNB_ORACLE", "../shared/oracle")).absolute()
with tempfile.TemporaryDirectory() as folder:
    scratch = Path(folder)
    graphs = Path(os.environ.get("TFNB_LARGE", scratch)).absolute()
    has_peers = bool({"explorer", "commands"} & set(args.parts))
    needed = GRAPHS if has_peers else ("vgg16",) if "memory" in args.parts else ()
    lacking = [name for name in needed if not (graphs / f"{name}.pb").exists()]
    if has_peers or lacking:
        subprocess.run(["bash", oracle / "setup"], check=True, capture_output=True)
    if lacking:
        making = [oracle / "tf1", oracle / "make_large.py", graphs, *lacking]
        subprocess.run(making, check=True, capture_output=True)
    if "explorer" in args.parts:
        script = oracle.parent / "peers" / "measure_peers.py"
        explorer.measure(graphs, script, args.peers.absolute(), scratch, args.rounds)
    if "commands" in args.parts:
        commands.measure(graphs, oracle, scratch, args.rounds)
    if "memory" in args.parts:
        memory.measure(graphs, scratch)
    if "scaling" in args.parts:
        scaling.measure(scratch, args.sizes)
        scaling.measure_passes(scratch)
