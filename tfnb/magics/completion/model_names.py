"""Lists the names in a model for completion, without keeping the model or saying anything."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from tfnb import progress
from tfnb.core import names, ports
from tfnb.core.graph import Graph, derived
from tfnb.errors import TfnbError
from tfnb.model import boundary
from tfnb.model.choose import usual_model
from tfnb.model.flat import offered
from tfnb.model.load import load


@dataclass(frozen=True)
class ModelNames:
    """The names that commands take for one model.

    Attributes:
        nodes: The nodes that diagrams show, each with its number of outputs.
        nested: Those that are inside a loop or a branch, where they cannot be fed.
        input_keys: A signature's keys, or else the likely inputs.
    """

    nodes: Mapping[str, int] = field(default_factory=dict)
    nested: frozenset[str] = frozenset()
    aliases: Sequence[str] = ()
    input_keys: Sequence[str] = ()
    output_keys: Sequence[str] = ()
    functions: Sequence[str] = ()
    signatures: Sequence[str] = ()
    tags: Sequence[str] = ()

    @property
    def scopes(self) -> list[str]:
        """Every name scope of the nodes."""
        return list(dict.fromkeys(scope for name in self.nodes for scope in names.scopes_of(name)))


def model_names(model: Any, tags: str | None, index: int, signature: str | None) -> ModelNames:
    """Returns the names in a graph, a file or an example, or none if it cannot be read."""
    with warnings.catch_warnings(action="ignore"), progress.reported_to(lambda line: None):
        try:
            if isinstance(model, Graph):
                return _names_in(load(model, tags=tags), signature)
            if isinstance(model, str | os.PathLike):
                path = Path(model).expanduser()
                # Reading a pipe or a device could wait for ever.
                if not path.exists() or path.is_file() or path.is_dir():
                    return _names_at(os.fspath(model), _stamp(path), tags, index, signature)
        except (TfnbError, OSError, RuntimeError, ValueError):
            pass  # Running the line says what is wrong.
    return ModelNames()


def _stamp(path: Path) -> object:
    """Returns something that changes when a file does, or a file in a folder."""
    files = [path, *path.iterdir()] if path.is_dir() else [path]
    stats = (file.stat() for file in files if file.exists())
    return path.absolute(), tuple((stat.st_mtime_ns, stat.st_size) for stat in stats)


@lru_cache(maxsize=4)
def _names_at(
    model: str, stamp: object, tags: str | None, index: int, signature: str | None
) -> ModelNames:
    """Returns the names in a file. They are kept, since Tab is seldom pressed only once."""
    return _names_in(load(model, tags=tags, index=index), signature)


@derived
def _by_signature(graph: Graph) -> dict[str | None, ModelNames]:
    """Returns where a graph's names are kept."""
    return {}


def _names_in(stored: Graph, signature: str | None) -> ModelNames:
    known = _by_signature(stored)
    if signature not in known:
        known[signature] = _list_names(stored, signature)
    return known[signature]


def _list_names(stored: Graph, signature: str | None) -> ModelNames:
    model = usual_model(stored, signature)
    # A SavedModel's stored nodes are its saver and a call, which no diagram shows.
    top = [*model, *(stored if stored.origin.saved_model is None else ())]
    inside = model.library.nodes if model.origin.flattening else ()
    chosen = model.signatures.get(signature or next(iter(model.signatures), ""))
    aliases = stored.origin.aliases
    graphs = (stored, *stored.siblings.values())
    return ModelNames(
        nodes={node.name: len(ports.output_ports(model, node) or ()) for node in (*top, *inside)},
        nested=frozenset(node.name for node in inside),
        aliases=[*aliases.tensors, *aliases.constants],
        input_keys=list(chosen.inputs) if chosen else [s.name for s in boundary.inputs(model)],
        output_keys=list(chosen.outputs) if chosen else [],
        functions=list(stored.functions),
        signatures=offered(stored),
        tags=[",".join(graph.tags) for graph in graphs if graph.tags],
    )
