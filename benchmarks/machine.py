"""Describes the machine and the versions that a run of the benchmark used."""

import os
import platform
import re
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path

import psutil

import tfnb
from benchmarks import report
from benchmarks.environments import VERSIONS
from benchmarks.measure import output_of


def describe() -> None:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores, gigabytes = len(os.sched_getaffinity(0)), psutil.virtual_memory().total / 2**30
    commit = subprocess.run(
        ["git", "describe", "--always", "--dirty"],
        cwd=Path(tfnb.__file__).parent,
        capture_output=True,
        text=True,
    ).stdout.strip()
    software = [f"Python {platform.python_version()}"]
    software += [f"{name} {version(name)}" for name in ("NumPy", "protobuf", "JupyterLab")]
    if shutil.which("chromium"):
        software.append(" ".join(output_of(["chromium", "--version"]).split()[:2]))
    report.heading("Measured on", "")
    name = processor[1] if processor else platform.machine()
    report.row("Machine", f"{cores} cores of {name}, {gigabytes:.0f} GiB")
    report.row("Load at the start", f"{os.getloadavg()[0]:.2f}")
    report.row("System", platform.freedesktop_os_release()["PRETTY_NAME"])
    report.row("tfnb", f"{tfnb.__version__}, commit `{commit or 'unknown'}`")
    report.row("Software", ", ".join(software))
    report.row("Peers", ", ".join(f"{peer.rstrip(' 12')} {v}" for peer, v in VERSIONS.items()))
