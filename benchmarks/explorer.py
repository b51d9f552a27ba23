"""Measures the explorer in JupyterLab, beside the other viewers in the same browser."""

import shutil
import statistics
from collections import defaultdict
from pathlib import Path

from benchmarks import report, viewers
from benchmarks.bench import Bench
from benchmarks.viewers import VIEWPORT, Painted
from tests.helpers import lab

# Each graph's peers, with the target for a warm start.
_PEERS = {
    "inception_v3": {viewers.netron: report.faster(3), viewers.model_explorer: report.faster(3)},
    "training_50k": {viewers.tensorboard: report.faster(5)},
}
_QUERIES = {
    "inception_v3": [f"conv2d_{n}" for n in (5, 22, 40, 61, 83, 90)],
    "training_50k": [f"tower_{n}/block_{n}/layer_2 matmul" for n in (1, 3, 5, 7, 9, 8)],
}
_EVERY_NODE = 'First switch to "Every node"'
_STEP_TARGETS = dict.fromkeys(
    ("Select", "Expand", "First search", "Later searches"), report.within(0.15)
) | {_EVERY_NODE: report.within(1.5)}
# Does something on the page, and gives the seconds until its result has been painted.
_TIMED = """async ([action, argument]) => {
  const viewer = () => document.querySelector(".tfnb-viewer");
  const state = () => viewer()?.querySelector(".node") && (viewer().dataset.done ?? "drawn");
  const frame = () => new Promise(requestAnimationFrame);
  const [before, start] = [state(), performance.now()];
  if (action === "run") {
    jupyterapp.shell.currentWidget.content.activeCellIndex = 1;
    jupyterapp.commands.execute("notebook:run-cell");
  } else if (action === "search") {
    const input = document.querySelector(".tfnb-search input");
    input.value = argument;
    input.dispatchEvent(new Event("input"));
    input.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
  } else if (action === "detail") {
    const menu = document.querySelector(".tfnb-detail select");
    menu.selectedIndex = [...menu.options].findIndex(({ text }) => /Every.node/.test(text));
    menu.dispatchEvent(new Event("change", { bubbles: true }));
  } else {
    const found = viewer().querySelectorAll(action);
    found[argument % found.length].dispatchEvent(new MouseEvent("click", { bubbles: true }));
  }
  while (!state() || state() === before) {
    if (performance.now() - start > 120000) throw new Error(`nothing came of ${action}`);
    await frame();
  }
  await frame();
  await frame();
  const seconds = (performance.now() - start) / 1000;
  const error = viewer().querySelector(".tfnb-error").textContent;
  if (error) throw new Error(error);
  if (action === "search" && !viewer().querySelector(".tfnb-hit")) throw new Error("no hit");
  return seconds;
}"""
_RESTART = """async () => {
  const { sessionContext } = jupyterapp.shell.currentWidget;
  await sessionContext.restartKernel();
  await sessionContext.session.kernel.requestExecute({ code: "", silent: true }).done;
}"""
Steps = dict[str, list[float]]


def _timed(notebook: lab.Notebook, action: str, argument: object = None) -> float:
    return float(notebook.page.evaluate(_TIMED, [action, argument]))


def _opened(notebook: lab.Notebook) -> Painted:
    return Painted(_timed(notebook, "run"), notebook.page.locator(".tfnb-stage g.node").count())


def _cold_and_warm(running: lab.Lab, graph: Path, steps: Steps) -> tuple[Painted, Painted]:
    """Opens a graph in two new kernels and pages, and adds the times of what is done there."""
    cell = f'%tfgraph explore "{graph}"'
    with running.notebook(f"%load_ext tfnb\n{cell}", **VIEWPORT) as notebook:
        notebook.page.evaluate(_RESTART)
        assert not notebook.value("'tfnb' in __import__('sys').modules")
        cold = _opened(notebook)
        steps[_EVERY_NODE].append(_timed(notebook, "detail"))
    with running.notebook(cell, **VIEWPORT) as notebook:
        warm = _opened(notebook)
        steps["Select"] += [_timed(notebook, ".node", 3 * n) for n in range(5)]
        steps["Expand"] += [_timed(notebook, '[data-does="open"]', 2 * n) for n in range(5)]
        first, *later = (_timed(notebook, "search", query) for query in _QUERIES[graph.stem])
        steps["First search"].append(first)
        steps["Later searches"] += later
    return cold, warm


def _median(turns: list[Painted]) -> Painted:
    return Painted(statistics.median(turn.seconds for turn in turns), turns[-1].boxes)


def _worded(painted: Painted) -> str:
    return f"{painted.seconds:.2f} s, {painted.boxes:,} boxes"


def _measure_graph(bench: Bench, name: str) -> Steps:
    """Prints the rows of one graph's opening, and returns the times of the steps after it."""
    graph, folder = bench.graphs.path(name), bench.scratch / name
    folder.mkdir()
    python = bench.environments.viewers()
    peers = [prepare(python, graph, folder) for prepare in _PEERS[name]]
    steps: Steps = defaultdict(list)
    with lab.started(folder, shutil.which("chromium")) as running:
        turns = [
            [
                _cold_and_warm(running, graph, steps),
                *(viewers.cold_and_warm(peer, running.browser) for peer in peers),
            ]
            for _ in range(bench.rounds)
        ]
    ours, *others = (
        [_median(list(times)) for times in zip(*side, strict=True)]
        for side in zip(*turns, strict=True)
    )
    for peer, theirs, target in zip(peers, others, _PEERS[name].values(), strict=True):
        for start, mine, other in zip(("cold", "warm"), ours, theirs, strict=True):
            report.comparison(
                f"`{name}`, {start}",
                _worded(mine),
                f"{peer.name}: {_worded(other)}",
                mine.seconds / other.seconds,
                target if start == "warm" else None,
            )
    return steps


def measure(bench: Bench) -> None:
    if not shutil.which("chromium"):
        print("\nThe explorer was not measured: it needs `chromium` on PATH.")
        return
    report.comparison_heading("Until the graph is painted")
    steps = {name: _measure_graph(bench, name) for name in _PEERS}
    report.heading("Step in the explorer", "Median", "Slowest", "Target", "Met")
    for name, times in steps.items():
        for step, target in _STEP_TARGETS.items():
            median, slowest = statistics.median(times[step]), max(times[step])
            durations = map(report.duration, (median, slowest))
            report.row(f"{step}, `{name}`", *durations, *target.cells(median))
