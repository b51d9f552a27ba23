"""Turns what a user feeds into arrays that the graph can take."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tfnb.analysis.families import PLACEHOLDER_OPS
from tfnb.core import names, ports
from tfnb.core.dtypes import Array, DType
from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError
from tfnb.model import boundary
from tfnb.runtime.plan import Key


def resolved(graph: Graph, feeds: Mapping[str, Any], signature: str | None) -> dict[Key, Array]:
    fed: dict[Key, Array] = {}
    for name, value in feeds.items():
        try:
            key = boundary.find_input(graph, name, signature)
            if key in fed:
                raise TfnbError("it is fed under another name too")
            array = fed[key] = as_array(value, ports.dtype_of(graph, names.join(*key)))
            if graph[key[0]].op in PLACEHOLDER_OPS:
                stated = boundary.stated_shape(graph, graph[key[0]])
                if not stated.admits(array.shape):
                    raise TfnbError(f"it is {stated}, but the value is {Shape(array.shape)}")
        except TfnbError as error:
            raise TfnbError(f"cannot feed {name!r}: {error}") from None
    return fed


def as_array(value: Any, dtype: DType | None) -> Array:
    """Floats may be rounded to a narrower float. Nothing else may change."""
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
