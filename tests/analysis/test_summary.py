"""What the summary remarks on."""

import numpy as np
import pytest

import tfnb


@pytest.mark.parametrize(("bare", "is_stripped"), [("state", False), ("kernel", True)])
def test_a_state_of_zeros_is_no_stripped_weight(bare, is_stripped):
    values = {"state": np.ones((1, 64), "float32"), "kernel": np.ones((64, 64), "float32")}
    graph = tfnb.parse(
        "x = Placeholder(dtype=float32)\ny = MatMul(AddV2(x, state), kernel)", values
    )
    message = graph.to_proto()
    next(n for n in message.node if n.name == bare).attr["value"].tensor.ClearField(
        "tensor_content"
    )
    assert ("stripped" in str(tfnb.summary(tfnb.load(message)))) == is_stripped


@pytest.mark.parametrize(("is_stripped", "dims"), [(False, "0×0"), (True, "?×?")])
def test_shapes_are_not_read_from_stripped_constants_even_in_a_function(is_stripped, dims):
    text = """
def f(a: float32): return Fill(Const([2, 3], name="size"), 1.0)
x = Placeholder(dtype=float32)
y = f(MatMul(MatMul(x, small), large))
"""
    values = {"small": np.ones((5, 5), "float32"), "large": np.ones((5, 64), "float32")}
    message = tfnb.parse(text, values).to_proto()
    for node in (*message.node, *message.library.function[0].node_def):
        if node.name == "size" or (node.name == "large" and is_stripped):
            node.attr["value"].tensor.ClearField("tensor_content")
    assert ("stripped" in str(tfnb.summary(message))) == is_stripped
    assert str(tfnb.shapes(message)["y"].shape) == dims
