"""Small graphs to fuse, and plans for cuts that may need mending."""

import pytest

import tfnb
from tfnb.rewrite.fusion.cut import CutError


def graph_of(*lines):
    return tfnb.parse("\n".join(["x = Placeholder(dtype=float32, shape=[2, 4])", *lines]))


def planned(graph, inputs, outputs, absorb):
    """Returns a fusion plan, following the cuts that errors offer, or None if none is offered."""
    for _ in range(5):
        try:
            return tfnb.plan_fusion(graph, inputs, outputs, absorb_outputs=absorb)
        except CutError as error:
            if not error.mend:
                return None
            inputs, outputs, absorb = error.mend.inputs, error.mend.outputs, error.mend.absorb
    return pytest.fail(f"the offered ends never work: {inputs}, {outputs}")
