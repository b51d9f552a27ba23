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
