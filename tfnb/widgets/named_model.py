"""A model, with how to name it in Python and in a shell."""

import os
from typing import NamedTuple

from tfnb import examples
from tfnb.core.graph import Graph
from tfnb.io.load import Model, load


class NamedModel(NamedTuple):
    graph: Graph
    python: str
    shell: str


def named_model(model: "Model | NamedModel", variable: str = "graph") -> NamedModel:
    """A graph in memory has no path, so a shell needs it saved first."""
    if isinstance(model, NamedModel):
        return model
    if not isinstance(model, str | os.PathLike):
        return NamedModel(load(model), variable, f"{variable}.pb")
    name = os.fspath(model)
    if name in examples.NAMES and not os.path.exists(name):
        return NamedModel(examples.example(name), f"tfnb.example({name!r})", name)
    return NamedModel(load(name), repr(name), f"./{name}" if name.startswith("-") else name)
