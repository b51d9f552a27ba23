"""A seeded random op in a function that is called more than once."""

import numpy as np
import pytest

import tfnb
from tests.helpers import whole_graphs

FUNCTIONS = """
def f(a: float32): return Add(a, RandomUniform([1], dtype=float32, SEEDS))
def g(a: float32):
    first = StatefulPartitionedCall([a], f=f)
    return ConcatV2([first, StatefulPartitionedCall([Mul(first, 0)], f=f)], 0)
x = Placeholder(dtype=float32, shape=[1])
once = StatefulPartitionedCall([x], f=g)
y = ConcatV2([once, StatefulPartitionedCall([Mul(Slice(once, [0], [1]), 0)], f=g)], 0)
"""
SEEDED = tfnb.parse(FUNCTIONS.replace("SEEDS", "seed=1, seed2=2"))
FEEDS = {"x": np.zeros(1, "float32")}


def test_inner_calls_start_afresh_and_outer_ones_go_on():
    first, second = 0.40639675, 0.43159842  # TensorFlow's first two draws.
    assert tfnb.run(SEEDED, FEEDS, "y")["y"] == pytest.approx([first, first, second, second])


def test_tensorflow_draws_the_same(tf2, tmp_path):
    ((_, (theirs,)),) = whole_graphs.ask(tf2, tmp_path, (SEEDED, FEEDS, ["y"]))
    np.testing.assert_array_equal(tfnb.run(SEEDED, FEEDS, "y")["y"], theirs.numpy())


def test_without_a_seed_every_call_differs():
    graph = tfnb.parse(FUNCTIONS.replace(", SEEDS", ""))
    assert len(set(tfnb.run(graph, FEEDS, "y")["y"])) == 4
