"""Seeded inputs for single ops. Each module's `cases(random)` yields the `Case`s of one family.

TensorFlow judges each case's values, and its shapes with the inputs known less and less well.
"""

import importlib
import pkgutil
import zlib
from collections import Counter
from functools import cache

import numpy as np

from tfnb.core import coerce
from tfnb.core.builder import Builder
from tfnb.core.dtypes import DType
from tfnb.core.tensor import Tensor

FAMILIES = [module.name for module in pkgutil.iter_modules(__path__)]


class Case:
    """One node.

    Args:
        op: The op.
        inputs: Arrays, literals, `typed` values, or lists of these for an input that is a list.
        attrs: Those that the inputs do not imply.
        judge: `tf1` for an op or a behaviour that only TensorFlow 1.15 has.
        fails: TensorFlow refuses these inputs, and so must we.
        steps: By how much an integer output may differ.
        error: By how much a float may differ, as a share of the output's peak, in place of the
            usual bound for its dtype.
        unsound: Why TensorFlow's static shape is not to be matched, because it can be wrong.
        unwritten: The index of output elements that TensorFlow leaves uninitialized. Ours are zero.
    """

    def __init__(
        self,
        op,
        *inputs,
        judge="tf2",
        fails=False,
        steps=0,
        error=None,
        unsound="",
        unwritten=None,
        **attrs,
    ):
        self.op, self.inputs, self.attrs = op, inputs, attrs
        self.judge, self.fails, self.steps, self.error = judge, fails, steps, error
        self.unsound, self.unwritten = unsound, unwritten

    def graph(self):
        """The node is called `op`, and all its inputs are constants."""
        build = Builder()
        build.add_node(self.op, self.inputs, self.attrs, name="op")
        return build.graph()

    def __repr__(self):
        shapes = [getattr(value, "shape", value) for value in self.inputs]
        return f"{self.op}({str(shapes)[:200]}, {self.attrs})"


class OldCase(Case):
    """Of an op that TensorFlow accepts only in graphs of an early version."""

    def graph(self):
        graph = super().graph()
        graph.rest.versions.producer = 8
        return graph


def typed(values, dtype):
    """An input of a dtype that NumPy cannot express, such as quint8."""
    return coerce.tensor(values, DType(dtype))


def sample(random, shape, dtype="float32", low=-4, high=4):
    """Uniform values of any numeric dtype. Integers stay below `high`."""
    dtype = DType(dtype)
    if dtype == "bool":
        return np.asarray(random.rand(*shape) < 0.5)
    if dtype.is_integer or dtype.is_quantized:
        low = max(low, np.iinfo(dtype.numpy).min)
        values = np.asarray(random.randint(low, high, shape, "int64")).astype(dtype.numpy)
        return Tensor.from_array(values, dtype) if dtype.is_quantized else values
    values = random.uniform(low, high, shape)
    if dtype.is_complex:
        values = values + 1j * random.uniform(low, high, shape)
    return np.asarray(values).astype(dtype.numpy)


@cache
def cases_of(family):
    """Returns a family's cases by name: the op, and a count of that op's earlier cases."""
    random = np.random.RandomState(zlib.crc32(family.encode()))
    counts, found = Counter(), {}
    for case in importlib.import_module(f"{__name__}.{family}").cases(random):
        found[f"{case.op}-{counts[case.op]}"] = case
        counts[case.op] += 1
    return found
