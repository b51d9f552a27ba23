"""Keeps what an explorer's graph is fed, so that it can run again after a change."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tfnb.core import names
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.core.signature_def import TensorSpec
from tfnb.errors import TfnbError, TfnbWarning, listing
from tfnb.io import arrays, images
from tfnb.io.class_names import read_class_names
from tfnb.io.source import Source
from tfnb.model import boundary
from tfnb.model.choose import model_for, usual_model
from tfnb.model.pictures import AS_USUAL, Fitting, PictureInput, open_file
from tfnb.model.resolver import InputShapes, Resolver
from tfnb.runtime.feeds import UNNAMED, resolve_feeds
from tfnb.tracing.api import Trace, trace
from tfnb.views.explorer.editing.values import value_for

_LABEL_SUFFIXES = (".txt", ".names", ".labels")


class Pictures(tuple[Source, ...]):
    """The files that make one input's batch."""

    __slots__ = ()

    def read(self, target: PictureInput) -> Array:
        """Returns them as the array to feed."""
        arrays = list(map(target.read, self))
        if arrays[1:] and (not arrays[0].ndim or len({array.shape for array in arrays}) > 1):
            raise TfnbError(f"these pictures make no batch for {target.name!r}; give one at a time")
        return np.concatenate(arrays) if arrays[1:] else arrays[0]


def inputs_of(graph: Graph) -> dict[str, TensorSpec]:
    """Returns a model's inputs by what they are fed by: the signature's key, or else their name."""
    model = usual_model(graph)
    if signature := Resolver(model).signature:
        return dict(signature.inputs)
    return {names.plain(spec.name): spec for spec in boundary.inputs(model)}


@dataclass(frozen=True)
class Feeding:
    """The arguments of a trace.

    Attributes:
        values: The feeds. Pictures are still their files, so that another pixel range can apply.
    """

    values: Mapping[str, Any] = field(default_factory=dict)
    labels: list[str] | None = None
    outputs: list[str] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, traced: Trace) -> "Feeding":
        """Returns the arguments that would give a trace again."""
        request, fed = traced._request, traced._recording.program.fed
        keys = {names.split(spec.name): key for key, spec in inputs_of(traced.graph).items()}
        values = {keys.get(tensor, names.join(*tensor)): array for tensor, array in fed.items()}
        return cls(values, request.labels, request.outputs, request.settings)

    def feeds(self, graph: Graph, fitting: Fitting) -> dict[str, Any]:
        """Returns the values with their pictures read."""
        return {
            name: v.read(PictureInput(graph, name, None, fitting)) if isinstance(v, Pictures) else v
            for name, v in self.values.items()
        }

    def run(self, graph: Graph, fitting: Fitting, input_shapes: InputShapes) -> Trace:
        """Traces a graph. With no values, its inputs are random, in `input_shapes` where open."""
        feeds, shapes = self.feeds(graph, fitting), None if self.values else input_shapes
        return trace(
            graph, feeds, self.outputs, labels=self.labels, input_shapes=shapes, **self.settings
        )

    def renamed(self, renames: Mapping[str, str]) -> "Feeding":
        """Returns it for a graph in which some nodes have new names."""

        def new(name: str) -> str:
            node = names.node_of(name)
            return renames.get(node, node) + name.removeprefix(node)

        values = {new(name): value for name, value in self.values.items()}
        return replace(self, values=values, outputs=self.outputs and list(map(new, self.outputs)))

    def with_text(
        self, name: str, spec: TensorSpec, text: str, variables: Mapping[str, object]
    ) -> "Feeding":
        """Returns it with what is typed for one input: numbers, a variable's name, or a path."""
        path = names.unquoted(text)
        is_content = spec.dtype == "string" and os.path.isfile(os.path.expanduser(path))
        if text not in variables and (is_content or images.is_named_as_picture(path)):
            source = open_file(path)
            value: Any = Pictures([source]) if images.is_named_as_picture(path) else source.whole()
        else:
            value = value_for(text, spec.shape, variables).value
        return replace(self, values={**self.values, name: value})

    def with_files(self, graph: Graph, files: Mapping[str, Source]) -> "Feeding":
        """Returns it with uploaded files: pictures, arrays, labels, or a string input's content."""
        labels, found = self.labels, dict[str, Any]()
        inputs = inputs_of(graph)
        for name, source in files.items():
            stem, suffix = os.path.splitext(name)
            if suffix.lower() in _LABEL_SUFFIXES:
                labels = read_class_names(source)
            elif suffix.lower() == ".npz":
                found |= arrays.read_arrays(source)
            elif images.is_named_as_picture(name):
                target = stem if stem in inputs else None
                arrays_fed = [key for key in found if not isinstance(found[key], Pictures)]
                key = PictureInput(graph, target, fed=arrays_fed).name
                found[key] = Pictures([*found.get(key, ()), source])
            elif suffix.lower() == ".npy":
                found[stem if stem in inputs else UNNAMED] = arrays.read_array(source)
            else:
                found[_string_input(inputs, name)] = source.whole()
        if UNNAMED in found and len(inputs) == 1:
            found[next(iter(inputs))] = found.pop(UNNAMED)
        # What is refused must not stay, and stop every later run.
        with warnings.catch_warnings(action="ignore", category=TfnbWarning):
            feeds = Feeding(found).feeds(graph, AS_USUAL)
            resolve_feeds(model_for(graph, feeds), feeds)
        return replace(self, values={**self.values, **found}, labels=labels)


def _string_input(inputs: Mapping[str, TensorSpec], file: str) -> str:
    """Returns the one input that could take a file's bytes, or raises."""
    found = [name for name, spec in inputs.items() if spec.dtype == "string"]
    if len(found) != 1:
        raise TfnbError(
            f"cannot feed {file!r} to {listing(list(inputs)) or 'this model'}; upload a picture, "
            "an .npz or .npy file, or labels in a .txt file"
        )
    return found[0]
