"""Pairs a model with its names in Python and in a shell."""

import os
from typing import NamedTuple

from tfnb.core.graph import Graph
from tfnb.model.choose import model_for
from tfnb.model.load import Model, load
from tfnb.rewrite.freeze import with_constant_weights


class NamedModel(NamedTuple):
    """A loaded graph, with the Python expression and the shell argument that name it.

    `options` are the further arguments that it was loaded with, as code.
    """

    graph: Graph
    python: str
    shell: str
    options: tuple[str, ...] = ()

    def for_rewriting(self, *named: str) -> "NamedModel":
        """Returns it with the graph that a rewrite would work on: a SavedModel's flat model."""
        return self._replace(graph=with_constant_weights(model_for(self.graph, *named)))


def named_model(model: "Model | NamedModel", variable: str = "graph") -> NamedModel:
    """Loads a model and names it. One in memory has no path, so a shell needs it saved first."""
    if isinstance(model, NamedModel):
        return model
    if not isinstance(model, str | os.PathLike):
        return NamedModel(load(model), variable, f"{variable}.pb")
    name = os.fspath(model)
    return NamedModel(load(model), repr(name), f"./{name}" if name.startswith("-") else name)
