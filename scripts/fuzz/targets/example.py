"""Parses a `tf.train.Example` into sparse, dense, padded and ragged features."""

from pathlib import Path

import numpy as np

from tfnb.core.dtypes import DType
from tfnb.core.shape import Shape
from tfnb.ops.families import examples


def read(data: bytes, folder: Path) -> None:
    examples.parse(
        np.array([data, b""], object),
        None,
        ["s"],
        ["f", "i"],
        ["i"],
        [np.zeros(2, np.float32), np.array(0)],
        sparse_types=[DType("string")],
        Tdense=[DType("float32"), DType("int64")],
        dense_shapes=[Shape((2,)), Shape((None, 2))],
        ragged_value_types=[DType("int64")],
    )


def seeds(folder: Path) -> list[bytes]:
    kinds = {b"s": ("bytes", [b"a"]), b"f": ("float", [1, 2]), b"i": ("int64", [-1, 2])}
    entries = [{"key": k, "feature": {kind: {"value": v}}} for k, (kind, v) in kinds.items()]
    return [examples._example_class()(features={"entries": entries}).SerializeToString()]
