"""Draws from the gamma and Poisson distributions, by the methods that TensorFlow uses.

Each function takes a float64 parameter for each output. The outputs that a round rejects are drawn
again together.
"""

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.support import special
from tfnb.ops.support.philox import Substreams

_LARGE_RATE = 10


def gamma(source: Substreams, alphas: Array) -> Array:
    """Draws by Marsaglia and Tsang's method, whose letters it uses. An alpha of 1 needs no loop."""
    result = np.empty_like(alphas)
    is_one = np.abs(alphas - 1) < np.finfo(np.float64).eps
    result[is_one] = -np.log(1 - source.uniform(np.flatnonzero(is_one)))
    pending = np.flatnonzero(~is_one)
    while pending.size:
        d = alphas[pending] + np.where(alphas[pending] < 1, 2 / 3, -1 / 3)
        x = source.normal(pending)
        v = (1 + x / (3 * np.sqrt(d))) ** 3
        u, is_tried = np.full_like(v, np.nan), ~(v <= 0)
        u[is_tried] = source.uniform(pending[is_tried])
        is_accepted = (u < 1 - 0.0331 * x**4) | (np.log(u) < x * x / 2 + d * (1 - v + np.log(v)))
        result[pending] = d * v
        pending = pending[~is_accepted]
    # These were drawn for alpha + 1.
    small = np.flatnonzero((alphas < 1) & ~is_one)
    result[small] *= source.uniform(small) ** (1 / alphas[small])
    return result


def poisson(source: Substreams, rates: Array, highest: float) -> Array:
    """Draws counts up to `highest`, which no finite rate may exceed. Infinity and NaN stay."""
    result = np.where(rates < _LARGE_RATE, 0, rates)
    # Knuth's method counts the uniform factors that keep a product above exp(-rate).
    pending = np.flatnonzero(rates < _LARGE_RATE)
    products = np.ones(len(pending))
    while pending.size:
        products *= source.uniform(pending)
        is_above = products > np.exp(-rates[pending])
        pending, products = pending[is_above], products[is_above]
        result[pending] += 1
    pending = np.flatnonzero(np.isfinite(rates) & (rates >= _LARGE_RATE))
    while pending.size:
        u, v = source.uniform(pending) - 0.5, source.uniform(pending)
        result[pending], is_accepted = _transformed_rejection(rates[pending], u, v)
        pending = pending[~is_accepted | (result[pending] > highest)]
    return result


def _transformed_rejection(rates: Array, u: Array, v: Array) -> tuple[Array, Array]:
    """Returns the counts that Hörmann's PTRS proposes, and which it accepts. It has his letters."""
    b = 0.931 + 2.53 * np.sqrt(rates)
    a, us = 0.02483 * b - 0.059, 0.5 - np.abs(u)
    k = np.floor((2 * a / us + b) * u + rates + 0.43)
    is_inside = (us >= 0.07) & (v <= 0.9277 - 3.6224 / (b - 2))
    is_outside = (k < 0) | ((us < 0.013) & (v > us))
    height = np.log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (us * us) + b))
    is_below = height <= k * np.log(rates) - rates - special.lgamma(k + 1)
    return k, is_inside | (is_below & ~is_outside)
