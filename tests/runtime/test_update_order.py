"""What a run sees of a variable that it also updates."""

import numpy as np
import pytest

import tfnb

REFERENCE = """
w = VariableV2(shape=[], dtype=float32)
read = Identity(w)
step = ApplyGradientDescent(w, 0.5, 2.0)
train = NoOp(control_inputs=[step])
loss = Mul(read, 10)
"""
RESOURCE = """
w = VarHandleOp(shape=[], dtype=float32)
read = ReadVariableOp(w, dtype=float32)
loss = Mul(read, 10)
"""
START = {"w": np.float32(3)}


def run(text, outputs, feeds=None):
    results = tfnb.run(tfnb.parse(text), feeds, outputs, checkpoint=START)
    return {name: value.item() for name, value in results.items()}


@pytest.mark.parametrize("outputs", [["train", "loss"], ["loss", "train"]])
@pytest.mark.parametrize(
    "text",
    [
        REFERENCE,
        RESOURCE + "train = ResourceApplyGradientDescent(w, 0.5, 2.0)",
        RESOURCE + "train = AssignSubVariableOp(w, 1.0)",
        RESOURCE + "train = AssignVariableOp(w, Sub(ReadVariableOp(w, dtype=float32), 1))",
    ],
)
def test_what_does_not_wait_for_an_update_sees_the_old_value(text, outputs):
    assert run(text, outputs) == {"loss": 30}


def test_no_gradient_reads_an_updated_weight():
    text = REFERENCE + "u = VariableV2(shape=[], dtype=float32)\n"
    text += "other = ApplyGradientDescent(u, 1.0, Neg(w))"
    results = tfnb.run(
        tfnb.parse(text), outputs=["train", "other"], checkpoint=START | {"u": np.float32(0)}
    )
    assert results["other"] == 3


def test_an_update_in_a_loop_comes_late_too():
    loop = """
i = Merge([Enter(0, frame_name=f), following])
_, going = Switch(i, LoopCond(Less(i, Enter(2, frame_name=f, is_constant=True))), name="switch")
one = Identity(going)
step = AssignSubVariableOp(Enter(w, frame_name=f, is_constant=True), Cast(one, DstT=float32))
following = NextIteration(AddV2(one, Const(1, control_inputs=[one]), control_inputs=[step]))
count = Exit(_)
"""
    assert run(RESOURCE + loop, ["count", "loss"]) == {"count": 2, "loss": 30}


def test_a_value_from_elsewhere_is_assigned_in_the_order_asked():
    text = RESOURCE + "load = AssignVariableOp(w, 7.0)"
    assert run(text, ["load", "loss"]) == {"loss": 70}


def test_an_identity_shares_the_memory_of_a_reference_variable():
    text = REFERENCE + "later = Mul(Identity(read), 10, control_inputs=[train])"
    assert run(text, ["loss", "later", "read"]) == {"loss": 30, "later": 20, "read": 2}
    assert run(text, ["loss", "later"], {"read": 1}) == {"loss": 10, "later": 10}


def test_the_read_of_a_resource_is_a_copy():
    text = RESOURCE + "train = AssignSubVariableOp(w, 1.0)\n"
    text += "later = Mul(read, 10, control_inputs=[train])"
    assert run(text, ["later", "read"]) == {"later": 30, "read": 3}
