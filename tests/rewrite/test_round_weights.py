"""`round_weights` keeps zero exact."""

import numpy as np
import pytest

import tfnb


def rounded(weights, steps):
    graph = tfnb.parse("y = Neg(w)", {"w": weights})
    result = tfnb.transform(graph, outputs="y", transforms=f"round_weights(num_steps={steps})")
    return result["w"].attrs["value"].numpy()


@pytest.mark.parametrize("steps", [2, 3, 16, 256])
@pytest.mark.parametrize(("low", "high"), [(-1, 1), (-0.3, 7), (0, 1), (-5, 0)])
def test_zero_is_a_step(low, high, steps):
    weights = np.array([0, 1e-6, -1e-6, *np.linspace(low, high, 5000)], "float32")
    result = rounded(weights, steps)
    assert not result[:3].any() and len(set(result)) <= steps
    assert abs(result - weights).max() <= (high - low) / (steps - 1) / 2 * 1.001


def test_weights_far_from_zero_keep_their_spread():
    weights = np.linspace(100, 101, 64, dtype="float32")
    assert sorted(set(rounded(weights, 4))) == [100.125, 100.375, 100.625, 100.875]
