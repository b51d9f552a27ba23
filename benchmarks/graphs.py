"""Makes the benchmark's graphs on first use, and keeps them in a folder."""

from pathlib import Path

import numpy as np

import tfnb
from benchmarks.environments import Environments
from benchmarks.measure import IN_TENSORFLOW, output_of
from benchmarks.report import note
from tfnb.core import edits
from tfnb.core.dtypes import DType

_FLOAT = DType("float32")


class Graphs:
    """The graphs' files. Each is written under another name first, so a kept one is whole."""

    def __init__(self, folder: Path, environments: Environments) -> None:
        self._folder, self._environments = folder, environments

    def path(self, name: str) -> Path:
        """Returns a graph of `make_graph.py`, `NAME_quantized` of one, or `residual_SIZE`."""
        path, unfinished = self._folder / f"{name}.pb", self._folder / f"{name}.unfinished.pb"
        if not path.exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            self._make(name, unfinished)
            unfinished.replace(path)
            note(f"Made {path}")
        return path

    def _make(self, name: str, path: Path) -> None:
        if name.startswith("residual_"):
            tfnb.save(residual_network(int(name.removeprefix("residual_"))), path)
        elif name.endswith("_quantized"):
            python = self._environments.tensorflow1()
            floats = self.path(name.removesuffix("_quantized"))
            output_of([python, IN_TENSORFLOW / "tools.py", "quantize", floats, path])
        else:
            python = self._environments.tensorflow2()
            output_of([python, IN_TENSORFLOW / "make_graph.py", name, path])


def residual_network(size: int) -> tfnb.Graph:
    """Layers of five nodes, ten to a block and ten blocks to a stage."""
    typed, kernel = {"T": _FLOAT}, tfnb.Tensor.from_array(np.eye(4) / size, _FLOAT)
    nodes = [tfnb.Node("x", "Placeholder", (), {"dtype": _FLOAT, "shape": tfnb.Shape((1, 4))})]
    for at in range(size // 5):
        scope, last = f"stage_{at // 100}/block_{at // 10 % 10}/layer_{at % 10}", nodes[-1].name
        nodes += [
            edits.constant(f"{scope}/kernel", kernel),
            tfnb.Node(f"{scope}/read", "Identity", [f"{scope}/kernel"], typed),
            tfnb.Node(f"{scope}/MatMul", "MatMul", [last, f"{scope}/read"], typed),
            tfnb.Node(f"{scope}/Relu", "Relu", [f"{scope}/MatMul"], typed),
            tfnb.Node(f"{scope}/add", "Add", [last, f"{scope}/Relu"], typed),
        ]
    return tfnb.Graph([*nodes, tfnb.Node("y", "Identity", [nodes[-1].name], typed)])
