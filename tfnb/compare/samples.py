"""Reads the samples that a user gives, and their labels."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from tfnb import spelling
from tfnb.core import traits
from tfnb.core.dtypes import Array, DType
from tfnb.core.graph import Graph
from tfnb.errors import MissingKeyError, TfnbError, choices, type_of
from tfnb.io import images
from tfnb.io.arrays import load_arrays
from tfnb.model.pictures import AS_USUAL, Fitting, PictureInput
from tfnb.model.resolver import Resolver
from tfnb.runtime.feeds import UNNAMED, as_array

_Sample: TypeAlias = Mapping[str, Any] | np.ndarray | str | os.PathLike[str]
Samples: TypeAlias = _Sample | Iterable[_Sample] | None
# A key of the samples, the path of a file with one array, or the array.
_Labels: TypeAlias = str | os.PathLike[str] | Sequence[Any] | np.ndarray
Labels: TypeAlias = _Labels | Mapping[str, _Labels] | None


def load_samples(
    samples: Samples, graph: Graph, fitting: Fitting = AS_USUAL
) -> list[Mapping[str, Any]]:
    """Returns a list of feed dicts, given one set of feeds or several, as dicts or `.npz` files.

    An array, a picture or a folder of pictures is for the graph's one input.
    """
    if samples is None:
        return []
    is_one = isinstance(samples, Mapping | np.ndarray | str) or not isinstance(samples, Iterable)
    sets: Any = [samples] if is_one else samples
    found: list[Mapping[str, Any]] = []
    for feeds in sets:
        if isinstance(feeds, str | os.PathLike):
            path = Path(os.path.expanduser(feeds))
            if images.is_named_as_picture(path) or (os.fspath(feeds) and os.path.isdir(path)):
                found += PictureInput(graph, None, None, fitting).read_samples(path)
                continue
            feeds = load_arrays(feeds)
        elif isinstance(feeds, np.ndarray):
            feeds = {UNNAMED: feeds}
        elif not isinstance(feeds, Mapping):
            raise TfnbError(
                "each sample is a dict of values by tensor name, an array or an .npz file, "
                f"not {type_of(feeds)}"
            )
        found.append(feeds)
    return found


def split_labels(
    graph: Graph, sets: Sequence[Mapping[str, Any]], labels: Labels
) -> tuple[Sequence[Mapping[str, Any]], Array | None]:
    """Returns the samples, and the labels of them all as one array, or None.

    Labels by output, from a mapping or from text such as `a=KEY,b=KEY`, give an array with a field
    for each. Labels that are among the samples are taken out, unless the graph has a use for
    that name.
    """
    if labels is None:
        return sets, None
    if not sets:
        raise TfnbError(f"labels go with samples; give {spelling.parameter('samples')}")
    if isinstance(labels, str) and not (_is_key(labels, sets) or _is_file(labels)):
        pairs = [part.strip().partition("=") for part in labels.split(",")]
        if all(output and key for output, _, key in pairs):
            labels = {output: key for output, _, key in pairs}
    if isinstance(labels, Mapping):
        given = list(labels.values())
        found = _by_output({output: _read_labels(one, sets) for output, one in labels.items()})
    else:
        given, found = [labels], _read_labels(labels, sets)
    taken = {key for key in given if _is_key(key, sets) and not _is_input(graph, str(key))}
    if taken:
        sets = [{k: value for k, value in feeds.items() if k not in taken} for feeds in sets]
    return sets, found


def _is_key(labels: _Labels, sets: Sequence[Mapping[str, Any]]) -> bool:
    return isinstance(labels, str) and all(labels in feeds for feeds in sets)


def _is_file(path: str | os.PathLike[str]) -> bool:
    return os.path.isfile(os.path.expanduser(path))


def _is_input(graph: Graph, name: str) -> bool:
    if (signature := Resolver(graph).signature) and name in signature.inputs:
        return True
    return name in graph.by_name and graph[name].op in traits.INPUT_OPS


def _read_labels(labels: _Labels, sets: Sequence[Mapping[str, Any]]) -> Array:
    """Returns one set of labels as an array, from the samples, from a file or as it is given."""
    if not isinstance(labels, str | os.PathLike):
        return _label_array(labels)
    if _is_key(labels, sets):
        return np.concatenate([_label_array(feeds[str(labels)]) for feeds in sets])
    if not _is_file(labels):
        keys = next(feeds for feeds in sets if labels not in feeds)
        raise MissingKeyError(f"the samples have no labels {labels!r}{choices(str(labels), keys)}")
    arrays = list(load_arrays(labels).values())
    if len(arrays) != 1:
        raise TfnbError(f"a file of labels has one array, and {labels} has {len(arrays):,}")
    return _label_array(arrays[0])


def _by_output(labels: Mapping[str, Array]) -> Array:
    """Returns an array with a row for each sample, and a field for each output's labels."""
    if not (labels and all(isinstance(output, str) and output for output in labels)):
        raise TfnbError("a mapping of labels has the names of one or more outputs as its keys")
    if len(counts := {len(array) for array in labels.values()}) > 1:
        each = ", ".join(f"{len(array):,} for {output!r}" for output, array in labels.items())
        raise TfnbError(f"the numbers of labels differ: {each}")
    found = np.empty(counts.pop(), [(name, a.dtype, a.shape[1:]) for name, a in labels.items()])
    for output, array in labels.items():
        found[output] = array
    return found


def _label_array(value: Any) -> Array:
    """Returns labels with at least one axis. Text becomes bytes, as in a string tensor."""
    try:
        is_text = np.asarray(value).dtype.kind in "OSUT"
        return np.atleast_1d(as_array(value, DType("string") if is_text else None))
    except (TfnbError, ValueError):
        raise TfnbError("labels are numbers, text or rows of one length, one per sample") from None
