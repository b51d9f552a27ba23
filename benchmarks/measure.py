"""Runs whole processes, and measures their time and peak memory."""

import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

TFNB = [sys.executable, "-m", "tfnb"]
IN_TENSORFLOW = Path(__file__).with_name("in_tensorflow")
Command = Sequence[str | Path]


class Usage(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


# A child's peak memory starts from its parent's, so the parent has to be small.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)
sys.exit(bool(status))
"""


def output_of(command: Command, folder: Path | None = None) -> str:
    """Returns what a command printed. Its messages are shown only if it fails."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.stderr.write(done.stderr)
    done.check_returncode()
    return done.stdout


def once(command: Command, folder: Path | None = None) -> Usage:
    printed = output_of([sys.executable, "-S", "-c", _LAUNCHER, *command], folder)
    return Usage(*map(float, printed.split()))


def in_turns(rounds: int, *commands: Command) -> list[Usage]:
    """Returns each command's medians. They take turns, so a change of load falls on all alike."""
    turns = [[once(command) for command in commands] for _ in range(rounds)]
    return [
        Usage(*map(statistics.median, zip(*runs, strict=True))) for runs in zip(*turns, strict=True)
    ]


def side_by_side(rounds: int, *commands: Command) -> list[Usage]:
    """Returns each command's medians, after a round that only brings their files into memory."""
    in_turns(1, *commands)
    return in_turns(rounds, *commands)
