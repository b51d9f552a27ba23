"""Turns what a user feeds into arrays that the graph can take."""

import os
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from tfnb.core import names, ports, traits
from tfnb.core.dtypes import Array, DType
from tfnb.core.graph import Graph
from tfnb.core.names import TensorId
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError, reworded, type_of
from tfnb.io.arrays import load_arrays
from tfnb.model import boundary
from tfnb.model.resolver import Resolver

Feeds: TypeAlias = Mapping[str, Any] | str | os.PathLike[str] | None


def loaded_feeds(feeds: Feeds) -> Mapping[str, Any]:
    """Returns feeds as a dict by name, reading them if they are in a file."""
    if isinstance(feeds, str | os.PathLike):
        return load_arrays(feeds)
    if not isinstance(feeds, Mapping | None):
        raise TfnbError(f"feeds are a dict of values by tensor name, not {type_of(feeds)}")
    return feeds or {}


def resolve_feeds(
    graph: Graph, feeds: Feeds, signature: str | None = None
) -> dict[TensorId, Array]:
    """Returns each fed value by its tensor, in the dtype that the tensor has."""
    resolver = Resolver(graph, signature)
    fed: dict[TensorId, Array] = {}
    for name, value in loaded_feeds(feeds).items():
        try:
            key = names.split(resolver.input(name))
            if key in fed:
                raise TfnbError("it is fed under another name too")
            array = fed[key] = as_array(value, ports.dtype_of(graph, names.join(*key)))
            if graph[key[0]].op in traits.PLACEHOLDER_OPS:
                stated = boundary.stated_shape(graph, graph[key[0]])
                if not stated.admits(array.shape):
                    raise TfnbError(f"it is {stated}, but the value is {Shape(array.shape)}")
        except TfnbError as error:
            raise reworded(error, f"cannot feed {name!r}: {error}") from None
    return fed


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
    if array.dtype.kind in "OSUTMm" or (array.dtype.kind == "c" and not dtype.is_complex):
        raise TfnbError(f"it takes {dtype}, but the value is {array.dtype}")
    with np.errstate(all="ignore"):
        cast = array.astype(dtype.numpy, copy=False)
    if cast is not array and not (dtype.is_floating or dtype.is_complex or (cast == array).all()):
        raise TfnbError(f"it takes {dtype}, in which the value does not fit")
    return cast
