"""Times whole processes, and words the results."""

import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

TFNB = [sys.executable, "-m", "tfnb"]
Command = Sequence[str | Path]


class Usage(NamedTuple):
    seconds: float
    megabytes: float


# A child's peak memory starts from its parent's, so the parent has to be small.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)
sys.exit(bool(status))
"""


def once(command: Command, folder: Path | None = None) -> Usage:
    printed = subprocess.check_output([sys.executable, "-S", "-c", _LAUNCHER, *command], cwd=folder)
    return Usage(*map(float, printed.split()))


def side_by_side(rounds: int, *commands: Command) -> list[Usage]:
    """Takes turns, so that a change of load falls on all alike. The first round fills caches."""
    turns = [[once(command) for command in commands] for _ in range(rounds + 1)][1:]
    return [
        Usage(*map(statistics.median, zip(*runs, strict=True))) for runs in zip(*turns, strict=True)
    ]


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def ratio(ours: float, theirs: float) -> str:
    return f"{theirs / ours:.1f}× faster" if ours < theirs else f"{ours / theirs:.1f}× its time"
