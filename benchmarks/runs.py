"""Measures warm runs of a session beside TensorFlow's, and checks that their outputs agree."""

import statistics
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import report
from benchmarks.bench import Bench
from benchmarks.environments import Unavailable
from benchmarks.measure import output_of

_SCRIPT = Path(__file__).with_name("warm_run.py")
_224, _299 = (1, 224, 224, 3), (1, 299, 299, 3)
# As a share of an output's largest magnitude.
_TOLERANCE = 1e-4


class Case(NamedTuple):
    """A graph to run, and the version of TensorFlow to run it beside."""

    graph: str
    input: str
    shape: tuple[int, ...]
    outputs: tuple[str, ...]
    target: report.Target
    tensorflow: str = "2.22"


CASES = (
    Case("inception_v3", "Mul", _299, ("softmax",), report.at_most(1.5)),
    Case("mobilenet_v2", "Mul", _224, ("softmax",), report.at_most(2)),
    Case("ssd", "Mul", _224, ("boxes", "scores", "classes"), report.at_most(2)),
    Case("gru", "x", (1, 100, 16), ("Identity",), report.at_most(6)),
    Case("lstm", "x", (1, 25, 10), ("softmax",), report.at_most(6)),
    Case("inception_v3_quantized", "Mul", _299, ("softmax",), report.at_most(1.5), "1.15"),
)


def measure(bench: Bench) -> None:
    report.comparison_heading("Warm `Session.run`")
    for case in CASES:
        try:
            _measure_case(bench, case)
        except Unavailable as reason:
            report.not_measured(f"`{case.graph}`", reason, case.target)


def _measure_case(bench: Bench, case: Case) -> None:
    environments = bench.environments
    peer = environments.tensorflow1() if case.tensorflow == "1.15" else environments.tensorflow2()
    graph, feeds = bench.graphs.path(case.graph), bench.scratch / "feeds.npz"
    np.savez(feeds, **{case.input: np.random.default_rng(0).random(case.shape, "float32")})
    pythons = {"tfnb": sys.executable, "tensorflow": peer}
    results = {engine: bench.scratch / f"{engine}.npz" for engine in pythons}
    commands = [
        [python, _SCRIPT, engine, graph, feeds, results[engine], *case.outputs]
        for engine, python in pythons.items()
    ]
    turns = [[float(output_of(command)) for command in commands] for _ in range(bench.rounds)]
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    cells = (
        f"`{case.graph}`",
        report.duration(ours),
        f"TensorFlow {case.tensorflow}: {report.duration(theirs)}",
    )
    if wrong := differing(*(dict(np.load(path)) for path in results.values())):
        report.row(
            *cells, f"**The outputs differ:** {', '.join(wrong)}", case.target.text, "**no**"
        )
    else:
        report.comparison(*cells, ours / theirs, case.target)


def differing(ours: Mapping[str, np.ndarray], theirs: Mapping[str, np.ndarray]) -> list[str]:
    """Returns the outputs that do not agree. An empty one proves nothing, so it is among them."""

    def agree(found: np.ndarray, expected: np.ndarray) -> bool:
        if found.shape != expected.shape or not expected.size:
            return False
        return bool(np.abs(found - expected).max() <= _TOLERANCE * np.abs(expected).max())

    return [name for name in theirs if not agree(ours[name], theirs[name])]
