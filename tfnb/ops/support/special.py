"""Special functions from `scipy.special`, with TensorFlow's values at poles and out of domain.

SciPy is slow to import, and every op family is imported at start-up, so it is loaded on first use.
"""

from typing import Any

import numpy as np

from tfnb.core.dtypes import Array


def _scipy() -> Any:
    """Imports and returns `scipy.special`."""
    import scipy.special

    return scipy.special


def _is_pole(x: Array) -> Any:
    """Returns where `x` is a pole of the gamma function: zero or a negative integer."""
    return (x <= 0) & (x == np.floor(x))


def erf(x: Array) -> Any:
    """Computes the error function."""
    return _scipy().erf(x)


def erfc(x: Array) -> Any:
    """Computes 1 - erf(x) without losing the digits of a small result."""
    return _scipy().erfc(x)


def erfinv(y: Array) -> Any:
    """Computes the inverse of the error function."""
    return _scipy().erfinv(y)


def ndtri(p: Array) -> Any:
    """Computes the quantiles of the standard normal distribution."""
    return _scipy().ndtri(p)


def lgamma(x: Array) -> Array:
    """Computes log|gamma(x)|, which is positive at both infinities."""
    return np.where(np.isinf(x), np.inf, _scipy().gammaln(x))


def digamma(x: Array) -> Array:
    """Computes the derivative of `lgamma`. A zero of either sign gives minus infinity."""
    return np.where(x == 0, -np.inf, _scipy().digamma(x))


def zeta(s: Array, q: Array) -> Array:
    """Computes Hurwitz's zeta function.

    At a pole in `q` it is infinite if `s` is even. Otherwise the two sides disagree, and it is NaN.
    """
    is_undefined = _is_pole(q) & (s != 1) & (s % 2 != 0)
    return np.where(is_undefined, np.nan, _scipy().zeta(s, q))


def polygamma(n: Array, x: Array) -> Array:
    """Computes the nth derivative of `digamma`.

    It is NaN unless `n` is a whole number, and at the poles if `n` is even.
    """
    is_undefined = (n < 0) | (n != np.floor(n)) | (_is_pole(x) & (n % 2 == 0))
    # The factorial of n overflows float32 long before the result does.
    return np.where(is_undefined, np.nan, _scipy().polygamma(n.astype(np.float64), x))


def igamma(a: Array, x: Array) -> Array:
    """Computes the lower regularized incomplete gamma function, which is 0 wherever `x` is."""
    return np.where(x == 0, 0, np.where(a > 0, _scipy().gammainc(a, x), np.nan))


def igammac(a: Array, x: Array) -> Array:
    """Computes the upper regularized incomplete gamma function."""
    return np.where(a > 0, _scipy().gammaincc(a, x), np.nan)


def betainc(a: Array, b: Array, x: Array) -> Array:
    """Computes the regularized incomplete beta function.

    If just one of `a` and `b` is zero, it is 1 or 0 for every `x` from 0 to 1.
    """
    is_defined = (a >= 0) & (b >= 0) & (a + b > 0) & (x >= 0) & (x <= 1)
    result = np.where(a == 0, 1, np.where(b == 0, 0, _scipy().betainc(a, b, x)))
    return np.where(is_defined, result, np.nan)


def bessel_i0e(x: Array) -> Any:
    """Computes the modified Bessel function of order 0, scaled by exp(-|x|)."""
    return _scipy().i0e(x)


def bessel_i1e(x: Array) -> Any:
    """Computes the modified Bessel function of order 1, scaled by exp(-|x|)."""
    return _scipy().i1e(x)
