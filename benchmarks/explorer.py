"""The explorer in JupyterLab, beside the other viewers, all in Chromium."""

import json
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.measure import heading, ratio, row
from tests.helpers import lab

_PEERS = {"inception_v3": ("netron", "model_explorer"), "training_50k": ("tensorboard",)}
_QUERIES = {
    "inception_v3": [f"conv2d_{n}" for n in (5, 22, 40, 61, 83)],
    "training_50k": [f"tower_{n}/block_{n}/layer_2 matmul" for n in (1, 3, 5, 7, 9)],
}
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
  } else {
    const found = viewer().querySelectorAll(action);
    found[argument % found.length].dispatchEvent(new MouseEvent("click", { bubbles: true }));
  }
  while (!state() || state() === before) await frame();
  await frame();
  await frame();
  return (performance.now() - start) / 1000;
}"""


def _session(running: lab.Lab, graph: Path) -> dict[str, list[float]]:
    """Each has a new kernel and a page with an empty cache."""
    with running.notebook(f"%tfgraph explore {graph}", height=900) as notebook:

        def timed(action: str, argument: object = None) -> float:
            return float(notebook.page.evaluate(_TIMED, [action, argument]))

        return {
            "open": [timed("run")],
            "select": [timed(".node", 3 * n) for n in range(5)],
            "expand": [timed('[data-does="open"]', 2 * n) for n in range(5)],
            "search": [timed("search", query) for query in _QUERIES[graph.stem]],
        }


def _peer(script: Path, python: Path, peer: str, graph: Path, rounds: int) -> float | None:
    """From the request for the page to the painted graph, with the server already running."""
    command = [sys.executable, script, peer, graph, "--python", python]
    runs = [json.loads(subprocess.check_output(command)).get("warm_s") for _ in range(rounds)]
    return None if None in runs else float(statistics.median(runs))


def measure(graphs: Path, script: Path, python: Path, scratch: Path, rounds: int) -> None:
    heading("Explorer", "tfnb", "Peer", "Ratio")
    for name, peers in _PEERS.items():
        graph, folder = graphs / f"{name}.pb", scratch / name
        folder.mkdir()
        with lab.started(folder, shutil.which("chromium")) as running:
            sessions = [_session(running, graph) for _ in range(rounds)]
        ours = {key: statistics.median(t for s in sessions for t in s[key]) for key in sessions[0]}
        for peer in peers:
            theirs = _peer(script, python, peer, graph, rounds)
            label = peer.replace("_", " ").title().replace("board", "Board")
            said = (
                (f"{label}: {theirs:.2f} s", ratio(ours["open"], theirs))
                if theirs
                else (f"{label} fails", "")
            )
            row(f"Run the cell → painted, `{name}`", f"{ours['open']:.2f} s", *said)
        steps = ", ".join(f"{ours[key] * 1000:.0f}" for key in ("expand", "search", "select"))
        row(f"Expand, search, select, `{name}`", f"{steps} ms", "", "")
