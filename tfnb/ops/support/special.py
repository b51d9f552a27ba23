"""Special functions that NumPy lacks. All but erf and erfc compute in float64.

The polynomials are fitted to Python's own `math.erf` and `math.erfc` when first needed.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array

# Elements at a time, so that the many passes of a polynomial stay in the cache.
_BLOCK = 1 << 15
# From here on erf is 1 in float32, and erfc is 0 or nearly so, by size of element.
_ERF_END = 4.0
_ERFC_END = {4: 10.1, 8: 26.5}
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
# The asymptotic series are exact to float64 for arguments of at least this.
_SHIFT = 10
_MAX_TERMS = 2000


def _polynomial(x: Array, coefficients: Sequence[float]) -> Array:
    """The constant term comes first."""
    result = x * coefficients[-1]
    for coefficient in coefficients[-2:0:-1]:
        result += coefficient
        result *= x
    result += coefficients[0]
    return result


def _in_blocks(function: Callable[[Array], Array], x: Array) -> Array:
    flat, result = x.ravel(), np.empty(x.size, x.dtype)
    for at in range(0, x.size, _BLOCK):
        result[at : at + _BLOCK] = function(flat[at : at + _BLOCK])
    return result.reshape(x.shape)


@cache
def _erf_fit() -> list[float]:
    """Returns P such that erf(x) = tanh(x P(x²)) in float32."""
    x = np.linspace(1e-3, _ERF_END, 400)
    y = np.array([math.erf(item) for item in x])
    slope = (1 - y * y) * x / y
    fit = np.polynomial.polynomial.polyfit(x * x, np.arctanh(y) / x, 6, w=slope)
    return list(map(float, fit))


@cache
def _erfc_fit(itemsize: int) -> list[float]:
    """Returns P such that erfc(x) = t exp(P(t - 1/2) - x²), where t = 2 / (2 + x)."""
    low, degree = 2 / (2 + _ERFC_END[itemsize]), 9 if itemsize == 4 else 22
    t = low + (1 - low) * (1 + np.cos(np.linspace(0, np.pi, 400))) / 2
    x = 2 / t - 2
    y = np.log([math.erfc(item) for item in x] * np.exp(x * x) / t)
    fit = np.polynomial.Chebyshev.fit(t - 0.5, y, degree)
    return list(map(float, fit.convert(kind=np.polynomial.Polynomial).coef))


def _erfc(x: Array) -> Array:
    t = 2 / (2 + np.abs(x))
    tail = _polynomial(t - 0.5, _erfc_fit(x.itemsize))
    tail -= x * x
    np.exp(tail, out=tail)
    tail *= t
    # 2 - tail for negative x, without a branch.
    tail -= (x < 0) * x.dtype.type(2)
    return np.abs(tail, out=tail)


def _erf(x: Array) -> Array:
    if x.itemsize == 4:
        x = np.clip(x, -_ERF_END - 0.5, _ERF_END + 0.5)
        result = _polynomial(x * x, _erf_fit())
        result *= x
        return np.tanh(result, out=result)
    series = [(-1) ** n / (math.factorial(n) * (2 * n + 1)) for n in range(18)]
    near_zero = 2 / math.sqrt(math.pi) * x * _polynomial(x * x, series)
    return np.where(np.abs(x) < 1, near_zero, 1 - _erfc(x))


def erf(x: Array) -> Array:
    return _in_blocks(_erf, x)


def erfc(x: Array) -> Array:
    return _in_blocks(_erfc, x)


def _inverse_erfc(tail: Array) -> Array:
    """Newton's method on the logarithm, which is concave, so that it converges from any start."""
    x = np.sqrt(-np.log(tail))
    for _ in range(6):
        value = erfc(np.asarray(x))
        x = x + np.log(value / tail) * value * np.exp(x * x) * math.sqrt(math.pi) / 2
    return np.where(tail == 0, np.inf, x)


def erfinv(y: Array) -> Array:
    y = y.astype(np.float64)
    # 1 - |y| loses the digits of a small y, which one step on erf itself restores.
    x = np.asarray(np.sign(y) * _inverse_erfc(1 - np.abs(y)))
    return np.where(np.abs(y) < 0.5, x - (erf(x) - y) * np.exp(x * x) * math.sqrt(math.pi) / 2, x)


def ndtri(p: Array) -> Any:
    p = p.astype(np.float64)
    return np.sign(p - 0.5) * math.sqrt(2) * _inverse_erfc(2 * np.minimum(p, 1 - p))


def _is_pole(x: Array) -> Any:
    return (x <= 0) & (x == np.floor(x))


def _lgamma(x: Array) -> Array:
    z = np.where(x < 0, 1 - x, x)
    small = np.minimum(z, _SHIFT)
    rising = np.where(z < _SHIFT, math.prod(small + step for step in range(_SHIFT)), 1)
    z = np.where(z < _SHIFT, z + _SHIFT, z)
    stirling = [b / (2 * n * (2 * n - 1)) for n, b in enumerate(_BERNOULLI, 1)]
    result = (z - 0.5) * np.log(z) - z + _polynomial(1 / (z * z), stirling) / z
    result += np.log(math.sqrt(math.tau) / rising)
    negative = x[x < 0]
    sine = np.abs(np.sin(np.pi * (negative - np.rint(negative))))
    result[x < 0] = np.log(np.pi / sine) - result[x < 0]
    result[(x == 1) | (x == 2)] = 0
    result[np.isinf(x)] = np.inf
    return result


def lgamma(x: Any) -> Array:
    return _in_blocks(_lgamma, np.asarray(x, np.float64))


def digamma(x: Array) -> Array:
    x = x.astype(np.float64)
    z = np.where(x < 0, 1 - x, x)
    passed = sum(1 / (z + step) for step in range(_SHIFT))
    far = z + _SHIFT
    series = [0, *(b / (2 * n) for n, b in enumerate(_BERNOULLI, 1))]
    result = np.log(far) - 0.5 / far - _polynomial(1 / (far * far), series) - passed
    result = np.where(x < 0, result - np.pi / np.tan(np.pi * (x - np.rint(x))), result)
    return np.where(_is_pole(x) & (x < 0), np.nan, result)


def zeta(s: Array, q: Array) -> Array:
    """Hurwitz's, by Euler-Maclaurin summation."""
    s, q = s.astype(np.float64), q.astype(np.float64)
    lowest = np.where(np.isfinite(q), q, 0).min(initial=0)
    count = min(2 * _SHIFT - int(lowest), _MAX_TERMS)
    far = q + count
    result = sum((q + step) ** -s for step in range(count)) + far**-s * (far / (s - 1) + 0.5)
    term = s * far ** (-s - 1)
    for n, b in enumerate(_BERNOULLI, 1):
        result = result + b / math.factorial(2 * n) * term
        term = term * (s + 2 * n - 1) * (s + 2 * n) / (far * far)
    result = np.where(_is_pole(q), np.where(s % 2 == 0, np.inf, np.nan), result)
    return np.where(s == 1, np.inf, np.where(s < 1, np.nan, result))


def polygamma(n: Array, x: Array) -> Array:
    higher = (-1.0) ** (n + 1) * np.exp(lgamma(n + 1)) * zeta(np.asarray(n + 1), x)
    return np.where(n == 0, digamma(x), np.where((n < 0) | (n != np.floor(n)), np.nan, higher))


def _continued(first: Any, terms: Callable[[int], tuple[Any, Any]]) -> Any:
    """Evaluates first + a1 / (b1 + a2 / (b2 + ...)) by Lentz's method."""
    result, upper, lower = first, first, 0.0
    for n in range(1, _MAX_TERMS):
        a, b = terms(n)
        upper, lower = b + a / upper, 1 / (b + a * lower)
        result = result * upper * lower
        if not np.any(np.abs(upper * lower - 1) > 1e-15):
            break
    return result


def incomplete_gamma(a: Array, x: Array, is_upper: bool) -> Array:
    """Regularised. Of the two, the one that converges quickly is computed."""
    a, x = np.broadcast_arrays(a.astype(np.float64), x.astype(np.float64))
    is_far = x > a + 1
    far, near = np.where(is_far, x, np.nan), np.where(is_far, np.nan, x)
    fraction = _continued(far + 1 - a, lambda n: (n * (a - n), far + 2 * n + 1 - a))
    term = series = 1 / a
    for n in range(1, _MAX_TERMS):
        term = term * near / (a + n)
        series = series + term
        if not np.any(term > 1e-16 * series):
            break
    part = np.exp(a * np.log(x) - x - lgamma(a)) * np.where(is_far, 1 / fraction, series)
    part = np.where(x == np.inf, 0, part)
    result = np.where(is_far == is_upper, part, 1 - part)
    return np.where((x == 0) & (not is_upper), 0, np.where((a > 0) & (x >= 0), result, np.nan))


def incomplete_beta(a: Array, b: Array, x: Array) -> Array:
    """Regularised."""
    a, b, x = (item.astype(np.float64) for item in (a, b, x))
    is_far = x > (a + 1) / (a + b + 2)
    a, b, x = np.where(is_far, b, a), np.where(is_far, a, b), np.where(is_far, 1 - x, x)

    def terms(n: int) -> tuple[Any, Any]:
        m = n // 2
        return (-(a + m) * (a + b + m) if n % 2 else m * (b - m)) * x / ((a + n - 1) * (a + n)), 1

    scale = np.exp(a * np.log(x) + b * np.log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b))
    part = scale / (a * _continued(np.float64(1), terms))
    return np.where((a > 0) & (b > 0), np.where(is_far, 1 - part, part), np.nan)


def scaled_bessel_i(order: int, x: Array) -> Any:
    """Returns exp(-|x|) I(x) for the order 0 or 1."""
    size = np.abs(x.astype(np.float64))
    powers = [1 / (math.factorial(k) * math.factorial(k + order)) for k in range(45)]
    near = np.exp(-size) * (size / 2) ** order * _polynomial(size * size / 4, powers)
    inverse_powers = [1.0]
    for k in range(1, 20):
        inverse_powers.append(inverse_powers[-1] * ((2 * k - 1) ** 2 - 4 * order) / (8 * k))
    far = _polynomial(1 / size, inverse_powers) / np.sqrt(math.tau * size)
    return np.where(size < 20, near, far) * np.sign(x) ** order
