"""Student's t distribution without scipy.special, whose import adds a quarter to a query's cold start."""

import math

import numpy as np

_DEPTH = 40
_log_gamma = np.vectorize(math.lgamma, otypes=[float])


def two_sided_p(t: np.ndarray, df: np.ndarray) -> np.ndarray:
    """The incomplete beta function I_x(df / 2, 1 / 2) at x = df / (df + t^2). `df` has few distinct values."""
    distinct, which = np.unique(df, return_inverse=True)
    log_beta = (_log_gamma(distinct / 2) + math.lgamma(0.5) - _log_gamma(distinct / 2 + 0.5))[which]
    ratio, half = np.square(t, dtype=np.float64) / df, df / 2
    with np.errstate(divide="ignore"):
        x, rest = 1 / (1 + ratio), 1 / (1 + 1 / ratio)
        front = np.exp(np.log(rest) / 2 - half * np.log1p(ratio) - log_beta)
    # The fraction converges quickly only on one side of the mean; on the other, I_x(a, b) = 1 - I_(1-x)(b, a).
    is_tail = x < (half + 1) / (half + 2.5)
    a, b = np.where(is_tail, half, 0.5), np.where(is_tail, 0.5, half)
    share = front / (a * _continued_fraction(a, b, np.where(is_tail, x, rest)))
    return np.where(is_tail, share, 1 - share)


def _continued_fraction(a: np.ndarray, b: np.ndarray, x: np.ndarray) -> np.ndarray:
    """1 + d1 / (1 + d2 / (1 + ...)), from its far end, with the terms of the incomplete beta function."""
    value = np.ones_like(x)
    for m in range(_DEPTH, -1, -1):
        middle = a + 2 * m
        value = 1 - (a + m) * (a + b + m) * x / (middle * (middle + 1) * value)
        if m:
            value = 1 + m * (b - m) * x / ((middle - 1) * middle * value)
    return value
