"""The models that readiness is measured on: seeded op cases, the corpus and Keras 3 exports."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import tfnb
from scripts.agreement.worker import run_script
from tests.helpers.op_cases import FAMILIES, Case, cases_of
from tfnb.core import names, ports
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape


class Subject(NamedTuple):
    """A model in a file or a folder. A SavedModel has no `outputs`, as its signature names them.

    `inputs` holds a shape for each input that can be run with.
    """

    name: str
    path: Path
    inputs: Mapping[str, Sequence[int]]
    outputs: Sequence[str]


def seeded_cases() -> Iterator[tuple[str, Case]]:
    """Yields each seeded case that TensorFlow 2 runs, after its family and name."""
    for family in FAMILIES:
        for name, case in cases_of(family).items():
            if case.judge == "tf2" and not case.fails:
                yield f"{family}.{name}", case


def op_cases(folder: Path) -> Iterator[Subject]:
    """Yields each seeded case, with Placeholders for all its inputs."""
    for name, case in seeded_cases():
        yield written(name, with_placeholders(case.graph()), folder)


def with_placeholders(graph: Graph) -> Graph:
    """Returns a graph of the node `op` with a Placeholder for each constant that it reads."""

    def opened(node: Node) -> Node:
        if node.op != "Const" or node.name == "op":
            return node
        value = node.attrs["value"]
        return Node(
            node.name, "Placeholder", (), {"dtype": value.dtype, "shape": Shape(value.shape)}
        )

    return graph.with_nodes(map(opened, graph))


def written(name: str, graph: Graph, folder: Path) -> Subject:
    """Writes a graph whose outputs are those of the node `op`."""
    path = folder / f"{name}.pb"
    path.write_bytes(graph.to_proto().SerializeToString(deterministic=True))
    inputs = {n.name: n.attrs["shape"].dims for n in graph if n.op == "Placeholder"}
    count = len(ports.output_ports(graph, graph["op"]) or ())
    return Subject(name, path, inputs, [names.join("op", port) for port in range(count)])


def corpus(folder: Path) -> Iterator[Subject]:
    """Yields each model of the corpus that TensorFlow 2 runs, with its manifest's ends.

    Text graphs and TensorFlow.js models are first saved as binary GraphDefs.
    """
    root = Path(os.environ["TFNB_CORPUS"])
    for entry in json.loads((root / "manifest.json").read_text()):
        entry = entry.get("frozen", entry)
        if "2.22" in entry.get("runs_in", ()):
            yield _listed(root, entry, folder)
        elif entry.get("kind") == "saved_model" and "2.22" in entry["imports_in"]:
            yield Subject(entry["path"], root / entry["path"], {}, ())
    for entry in json.loads((root / "more/manifest.json").read_text()):
        path = root / "more" / entry["path"]
        if (path / "saved_model.pb").exists():
            yield Subject(entry["path"], path, {}, ())
        elif path.suffix == ".pb" or path.name.startswith("tfjs"):
            yield _listed(root / "more", entry, folder)


def _listed(root: Path, entry: Mapping, folder: Path) -> Subject:
    path = root / entry["path"]
    summary = tfnb.summary(path)
    stated = {names.plain(s.name): [dim or 1 for dim in s.shape.dims or ()] for s in summary.inputs}
    given = {spec["name"]: spec["shape"] for spec in entry.get("inputs", ())}
    outputs = entry.get("outputs") or [names.plain(spec.name) for spec in summary.outputs]
    if path.suffix != ".pb":
        path = tfnb.save(tfnb.load(path), folder / f"{path.stem}.pb")
    return Subject(entry["path"], path, given if "inputs" in entry else stated, outputs)


def keras(folder: Path) -> Iterator[Subject]:
    """Yields Keras 3 exports of CNNs, transformers, recurrent networks and text models."""
    return _exported("keras_exports", folder / "exports")


def features(folder: Path, *wanted: str) -> Iterator[Subject]:
    """Yields small SavedModels with variables, tables, tensor lists, branches and open shapes."""
    return _exported("features", folder / "features", *wanted)


def _exported(script: str, folder: Path, *wanted: str) -> Iterator[Subject]:
    if not folder.exists():
        run_script(script, folder, *wanted)
    for path in sorted(folder.iterdir()):
        yield Subject(path.name, path, {}, ())


GROUPS = {"ops": op_cases, "corpus": corpus, "keras": keras, "features": features}
