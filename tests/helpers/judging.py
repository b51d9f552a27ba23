"""Asks real TensorFlow about op cases, and holds our answers against its."""

import dataclasses
import gzip
import json
import pickle
import zlib
from pathlib import Path

import numpy as np

from tfnb import proto
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor

RECORDED = Path(__file__).parent / "recorded"
_USUAL_ERROR = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 1e-5, "complex64": 1e-5}
# glibc then fills new memory with 0x41, so output that a kernel never writes shows in every run.
_POISONED_HEAP = {"GLIBC_TUNABLES": "glibc.malloc.perturb=190:glibc.malloc.tcache_count=0"}


def vaguer(name, graph):
    """Returns the graph with its inputs as placeholders that tell less and less.

    Small integer inputs are usually shapes and axes, so at first they stay constants. A family
    before the case's name makes no difference.
    """
    random = np.random.RandomState(zlib.crc32(name.rpartition("/")[2].encode()))

    def blurred(node, level):
        value = node.attrs.get("value") if node.name != "op" else None
        if value is None or (level < 3 and value.dtype in ("int32", "int64") and value.size <= 12):
            return node
        dims = value.shape
        if level in (1, 4):
            dims = tuple(None if random.rand() < 0.4 else dim for dim in dims)
        if level == 2 or (level == 4 and random.rand() < 0.3):
            dims = None
        return Node(node.name, "Placeholder", attrs={"dtype": value.dtype, "shape": Shape(dims)})

    return [graph.with_nodes(blurred(node, level) for node in graph) for level in range(5)]


def ask(tensorflow, cases, folder):
    """Returns for each case: its outputs or TensorFlow's error, and its vaguer forms' shapes."""

    def data(graph):
        return graph.to_proto().SerializeToString()

    graphs = {name: case.graph() for name, case in cases.items()}
    asked = [
        (name, data(graph), [] if cases[name].fails else [data(v) for v in vaguer(name, graph)])
        for name, graph in graphs.items()
    ]
    (folder / "cases").write_bytes(pickle.dumps(asked, protocol=4))
    tensorflow = dataclasses.replace(tensorflow, environment=_POISONED_HEAP)
    tensorflow.script("op_cases", folder / "cases", folder / "answers")
    return dict(zip(cases, pickle.loads((folder / "answers").read_bytes()), strict=True))


def tensor(data):
    return Tensor(proto.TensorProto.FromString(data))


def save_shapes(family, shapes):
    data = json.dumps(shapes, separators=(",", ":")).encode()
    (RECORDED / f"{family}.shapes.json.gz").write_bytes(gzip.compress(data, mtime=0))


def load_shapes(family):
    """Returns for each case that TensorFlow runs: its outputs' types, and its inferred shapes."""
    return json.loads(gzip.decompress((RECORDED / f"{family}.shapes.json.gz").read_bytes()))


def assert_close(ours, expected, steps=0, error=None):
    """Floats may differ by a share of the expected tensor's peak."""
    theirs = expected.numpy()
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    if expected.dtype.is_floating or expected.dtype.is_complex:
        wide = np.complex128 if expected.dtype.is_complex else np.float64
        ours, theirs = ours.astype(wide), theirs.astype(wide)
        peak = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        share = _USUAL_ERROR.get(expected.dtype, 1e-11) if error is None else error
        for part in (np.real, np.imag):  # NumPy 1 warns on comparing complex infinities.
            np.testing.assert_allclose(part(ours), part(theirs), rtol=0, atol=share * peak)
    elif steps:
        np.testing.assert_allclose(ours.astype(np.int64), theirs, rtol=0, atol=steps)
    else:
        np.testing.assert_array_equal(ours, theirs)


def is_as_precise(ours, theirs):
    """Whether our dimensions say all that TensorFlow's say."""
    if theirs is None or ours is None:
        return theirs is None
    return len(ours) == len(theirs) and all(
        b in (None, a) for a, b in zip(ours, theirs, strict=True)
    )
