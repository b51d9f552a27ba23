"""Optimizers, stacks and sums of lists. `tests/runtime/test_training.py` has TensorFlow's word."""

import numpy as np
import pytest

import tfnb
from tfnb.core import traits
from tfnb.ops import registry

VARIABLES = """
w = VariableV2(shape=[3, 2], dtype=DTYPE)
slot = VariableV2(shape=[3, 2], dtype=DTYPE)
"""


def step(line, dtype="float32"):
    """Returns what an update of two variables that start as ones gives."""
    start = dict.fromkeys(("w", "slot"), np.ones((3, 2), dtype))
    graph = tfnb.parse(VARIABLES.replace("DTYPE", dtype) + f"step = {line}")
    result = tfnb.run(graph, outputs="step", checkpoint=start)["step"]
    assert (start["w"] == 1).all()
    return result


def test_every_optimizer_has_a_kernel():
    assert all(registry.built_in()[op].kernel for op in traits.OPTIMIZER_OPS)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_repeated_index_takes_a_step_each_time(dtype):
    result = step(
        "SparseApplyMomentum(w, slot, 1, [[1, 1], [2, 2], [4, 4]], [2, 0, 2], 0.5)", dtype
    )
    assert result.dtype == dtype
    assert result[:, 0].tolist() == [1 - 2.5, 1, 1 - 1.5 - 4.75]


def test_no_indices_change_nothing():
    none = "Fill([0, 2], 1.0), Fill([0], 1)"
    assert (step(f"SparseApplyAdagrad(w, slot, 1, {none})") == 1).all()


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("ApplyGradientDescent(w, 1, [1, 2])", "shapes must be equal"),
        ("ApplyGradientDescent(w, [1, 2], w)", "a hyperparameter must have rank 0"),
        ("SparseApplyAdagrad(w, slot, 1, [[1, 2]], [3])", r"the index 3 is not in \[0, 3\)"),
        ("SparseApplyAdagrad(w, slot, 1, [[1, 2]], [0, 1])", "counts of rows and indices"),
        ("SparseApplyAdagrad(w, slot, 1, [[1]], [0])", "shapes must be equal"),
        ("ApplyFtrl(w, slot, slot, w, 0, 0, 0, -0.5)", "learning rate must be positive"),
    ],
)
def test_a_step_refuses(line, reason):
    with pytest.raises(tfnb.TfnbError, match=reason):
        step(line)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("StackPopV2(stack, elem_type=float32)", "the stack is empty"),
        ("StackPushV2(stack, StackPushV2(stack, 1.0))", "the stack is full"),
    ],
)
def test_a_stack_refuses(line, reason):
    graph = tfnb.parse(f"stack = StackV2(1, elem_type=float32)\ny = {line}")
    with pytest.raises(tfnb.TfnbError, match=reason):
        tfnb.run(graph, outputs="y")


def test_zeros_and_sums_of_lists():
    graph = tfnb.parse("""
full = TensorListFromTensor([1.0, 2.0], -1)
partial = TensorListSetItem(TensorListReserve(-1, 2, element_dtype=float32), 1, 5.0)
zeros = ZerosLike(full)
total = AddN([full, partial, zeros])
unequal = AddN([full, TensorListFromTensor([1.0], -1)])
""")
    results = tfnb.run(graph, outputs=["zeros", "total"])
    assert (results["zeros"].tolist(), results["total"].tolist()) == ([0, 0], [1, 7])
    with pytest.raises(tfnb.TfnbError, match="lists of 2 and 1 elements"):
        tfnb.run(graph, outputs="unequal")
