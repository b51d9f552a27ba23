"""Turns what a user feeds into arrays that the graph can take."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from tfnb.core import edits, names, ports, traits
from tfnb.core.dtypes import Array, DType
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError, listing, reworded, type_of
from tfnb.io import images
from tfnb.io.arrays import load_arrays
from tfnb.model import boundary
from tfnb.model.pictures import AS_USUAL, Fitting, PictureInput, open_file
from tfnb.model.resolver import Resolver

Feeds: TypeAlias = Mapping[str, Any] | Array | str | os.PathLike[str] | None
# What `numpy.savez` calls an array that is given without a name.
UNNAMED = "arr_0"


def loaded_feeds(
    feeds: Feeds, graph: Graph, signature: str | None = None, fitting: Fitting = AS_USUAL
) -> Mapping[str, Any]:
    """Returns feeds as a dict by name, reading them if they are in a file or are a picture."""
    if isinstance(feeds, str | os.PathLike):
        if images.is_named_as_picture(feeds):
            target = PictureInput(graph, None, signature, fitting)
            return {target.name: target.read(open_file(feeds))}
        return load_arrays(feeds)
    if isinstance(feeds, np.ndarray):
        return {UNNAMED: feeds}
    if not isinstance(feeds, Mapping | None):
        raise TfnbError(
            f"feeds are a dict of values by tensor name or one array, not {type_of(feeds)}"
        )
    return feeds or {}


def with_names(
    graph: Graph,
    feeds: Feeds,
    fetches: Iterable[TensorId],
    signature: str | None = None,
    others: Iterable[TensorId] = (),
) -> Mapping[str, Any]:
    """Returns feeds in which an unnamed array goes by the one input that the fetches still need.

    `others` are fed from elsewhere.
    """
    feeds, resolver = dict(loaded_feeds(feeds, graph, signature)), Resolver(graph, signature)
    keys = resolver.signature.inputs if resolver.signature else {}
    if UNNAMED not in feeds or UNNAMED in graph or UNNAMED in keys:
        return feeds
    fed = {names.node_of(keys[name].name if name in keys else name) for name in feeds}
    fed.update(name for name, _ in others)
    inputs = {names.node_of(tensor): tensor for tensor in resolver.inputs(None)}
    needed = edits.ancestors(graph, (name for name, _ in fetches), fed | inputs.keys()) - fed
    found = [name for name in inputs if name in needed]
    found = [name for name in found if graph[name].op != "PlaceholderWithDefault"] or found
    if len(found) != 1:
        raise TfnbError(
            f"an array without a name is for the one input, but the outputs need "
            f"{listing(found) or 'none'}; name the arrays, as in numpy.savez(path, NAME=array)"
        )
    key = next((k for k, spec in keys.items() if spec.name == inputs[found[0]]), inputs[found[0]])
    feeds[key] = feeds.pop(UNNAMED)
    return feeds


def resolve_feeds(
    graph: Graph, feeds: Feeds, signature: str | None = None, *, any_shape: bool = False
) -> dict[TensorId, Array]:
    """Returns each fed value by its tensor, in the dtype that the tensor has."""
    resolver = Resolver(graph, signature)
    fed: dict[TensorId, Array] = {}
    for name, value in loaded_feeds(feeds, graph, signature).items():
        try:
            key = names.split(resolver.input(name))
            if key in fed:
                raise TfnbError("it is fed under another name too")
            array = fed[key] = as_array(value, ports.dtype_of(graph, names.join(*key)))
            if not any_shape:
                check_shape(graph, key, array.shape, array.shape)
        except TfnbError as error:
            raise reworded(error, f"cannot feed {name!r}: {error}") from None
    return fed


def check_shape(graph: Graph, key: TensorId, part: Sequence[int], whole: Sequence[int]) -> None:
    """Raises if a Placeholder does not take the shape of the part of a value that is fed to it."""
    if graph[key[0]].op in traits.PLACEHOLDER_OPS:
        stated = boundary.stated_shape(graph, graph[key[0]])
        if not stated.admits(tuple(part)):
            advice = boundary.batch_advice(stated, tuple(part)) if len(part) > 1 else ""
            if advice and graph.origin.lite:
                advice = "; its batch size is fixed, so feed it one batch at a time"
            raise TfnbError(
                f"its shape is {stated}, but the value's is {Shape(tuple(whole))}{advice}"
            )


def as_array(value: Any, dtype: DType | None) -> Array:
    """Converts a value to an array of a dtype. Floats may be rounded; nothing else may change."""
    if isinstance(value, Tensor):
        value = value.numpy()
    try:
        array = np.asarray(value, object if dtype == "string" else None)
    except ValueError:
        raise TfnbError("the value's rows are not equally long") from None
    if array.dtype.names:  # TensorFlow's own quantized arrays.
        array = array[array.dtype.names[0]]
    dtype = dtype or DType.of(array.dtype)
    if dtype == "string":
        if not all(isinstance(item, str | bytes) for item in array.flat):
            raise TfnbError("it takes strings")
        texts = [item.encode() if isinstance(item, str) else bytes(item) for item in array.flat]
        return np.array(texts, object).reshape(array.shape)
    if not dtype.is_numeric:
        raise TfnbError(f"a {dtype} cannot be fed")
    if images.is_named_as_picture(value):
        raise TfnbError(f"it takes {dtype}, and not a path; `tfnb.read_image` reads a picture")
    if array.dtype.kind in "OSUTMm" or (array.dtype.kind == "c" and not dtype.is_complex):
        raise TfnbError(f"it takes {dtype}, but the value is {array.dtype}")
    with np.errstate(all="ignore"):
        cast = array.astype(dtype.numpy, copy=False)
    if cast is not array and not (dtype.is_floating or dtype.is_complex or (cast == array).all()):
        raise TfnbError(f"it takes {dtype}, in which the value does not fit")
    return cast
