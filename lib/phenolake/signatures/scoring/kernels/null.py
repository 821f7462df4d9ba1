"""How well a contrast between random groups of real samples would match. docs/methods/matching.md has the formulas.

Genes move together, so such a contrast correlates with any signature that follows the same few axes. Each
signature has a spread, which says how much; a pair's null variance is the product of its two spreads, plus
what independent genes would give.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

SMALLEST_P = 1e-30
TABLE_KURTOSIS = 10
# The axes and the series in a background leave out some of what a new series does.
_UNSEEN = 1.35
_UNSEEN_UNSIGNED = 1.7
# A signature that follows the axes less than a random contrast does also meets less of its partner's share.
_THINNING = 0.35
# Random groups now and then differ in something real: the excess kurtosis of t with 4.5 degrees of freedom.
_SHARED_EXCESS_KURTOSIS = 12
# Scores without signs are skewed, which lengthens the one tail that counts.
_UNSIGNED_KURTOSIS = 50
_LEAST_COVER = 0.25
_LARGEST_ROOT = 8.5
# Pairs whose temporaries fit the processor's cache.
_PAIRS_AT_ONCE = 1 << 15


@dataclass(frozen=True)
class Covariation:
    """A summary of random contrasts, each centred and scaled to a mean square of 1."""

    axes: np.ndarray
    """Axes x genes, each as long as its standard deviation."""
    variance: np.ndarray
    cover: np.ndarray
    """Per gene, the share of the contrasts that have it."""
    typical: float
    """The mean squared correlation of two contrasts from different series."""

    @cached_property
    def per_gene(self) -> np.ndarray:
        """Genes x (cover, variance, the axes), and a last row of zeros for a gene that is not among them."""
        rows = np.zeros((len(self.cover) + 1, 2 + len(self.axes)), self.axes.dtype)
        rows[:-1, 0], rows[:-1, 1], rows[:-1, 2:] = self.cover, self.variance, self.axes.T
        return rows


def summarise(vectors: np.ndarray, series: np.ndarray, n_axes: int) -> Covariation:
    """Of contrasts x genes, NaN where lacking."""
    present = ~np.isnan(vectors)
    scaled = np.nan_to_num(vectors - np.nanmean(vectors, axis=1, keepdims=True), copy=False)
    scaled /= np.sqrt(np.vecdot(scaled, scaled) / present.sum(axis=1) * len(scaled))[:, None]
    products = (scaled @ scaled.T).astype(np.float64)
    variance, cover = np.square(scaled).sum(axis=0), present.mean(axis=0, dtype=np.float32)
    leading = np.linalg.eigh(products)[1][:, ::-1][:, :n_axes]
    apart = series[:, None] != series if len(set(series)) > 1 else ~np.eye(len(series), dtype=bool)
    squares = (products**2 * apart).sum(axis=1) * len(series) / apart.sum(axis=1)
    typical = np.mean(squares / ((np.square(scaled) @ cover) * (present @ variance)))
    return Covariation(leading.T.astype(np.float32) @ scaled, variance, cover, float(typical))


def shared_variance(
    vectors: Any, masks: np.ndarray | None, mask_of: np.ndarray, columns: np.ndarray, summary: Covariation
) -> np.ndarray:
    """Per signature, its mean squared correlation with the contrasts; NaN if they lack most of its genes.

    `vectors` is signatures x genes, dense or sparse, with 0 where a gene is lacking. `columns` gives each gene's
    column in the summary, or -1. `masks` are the gene lists; None is for lists, which know every gene.
    """
    known = columns >= 0
    placed = summary.per_gene.take(columns, axis=0)
    totals = (
        np.einsum("ga->a", summary.per_gene)[None] if masks is None else masks.astype(np.float32) @ placed
    )
    cover, variance, axes = totals[mask_of, 0], totals[mask_of, 1], totals[mask_of, 2:]
    sums = vectors @ placed
    squares, known_squares, all_squares = (
        (vectors * vectors) @ np.stack([placed[:, 0], known, np.ones(len(known))], 1, dtype=np.float32)
    ).T
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = sums[:, 0] / cover
        along = np.square(sums[:, 2:] - mean[:, None] * axes).sum(axis=1)
        found = along / ((squares - mean**2 * cover) * variance)
    return np.where((known_squares > _LEAST_COVER * all_squares) & (found < np.inf), np.abs(found), np.nan)


def spread(variance: np.ndarray, typical: float, signed: bool) -> np.ndarray:
    if not signed:
        return np.sqrt(_UNSEEN_UNSIGNED * variance)
    return np.sqrt(_UNSEEN * variance) * np.minimum(variance / typical, 1) ** _THINNING


def match_p(
    r: np.ndarray, directed: np.ndarray, shared: np.ndarray, n_independent: np.ndarray, kurtosis: Any
) -> np.ndarray:
    """The chance of a correlation this far from 0 or, without directions, this far above it.

    `shared` is the product of the two spreads, and `kurtosis` that of the two vectors' kurtoses. The null is a t
    distribution with the variance and kurtosis of the shared and the independent part together.
    """
    if r.ndim == 2 and len(r) > (step := max(1, _PAIRS_AT_ONCE // max(r.shape[1], 1))):
        given = r, directed, shared, n_independent, kurtosis
        runs = (slice(start, start + step) for start in range(0, len(r), step))
        return np.vstack(
            [
                match_p(*(one[run] if np.ndim(one) == 2 and len(one) > 1 else one for one in given))
                for run in runs
            ]
        )
    is_all_directed = directed.all()
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = shared + 1 / n_independent
        share = shared / variance
        kurtosis = (
            kurtosis if is_all_directed else np.where(directed, kurtosis, _UNSIGNED_KURTOSIS * kurtosis)
        )
        df = 4 + 6 / (_SHARED_EXCESS_KURTOSIS * share**2 + (1 - share) ** 2 * kurtosis / n_independent)
        # t has no bound, so r is stretched as it nears its own.
        room = np.maximum(1 - r * r, 0)
        squared = r * r / (room * room * room)
        # Wallace's normal form of t, which costs a screen far less than t's own tail.
        half_z_squared = (df - 0.5) / 2 * np.log1p(squared / (variance * (df - 2)))
    two_sided = erfc_of_root(half_z_squared)
    p = two_sided if is_all_directed else np.where(directed | (r == 0), two_sided, two_sided / 2)
    return np.maximum(p, SMALLEST_P)


def erfc_of_root(square: np.ndarray) -> np.ndarray:
    """Within a share 1e-8, down to SMALLEST_P. It takes a fifth of scipy's time, and does without its import."""
    square = np.minimum(square, _LARGEST_ROOT**2)
    rest = 2 / (2 + np.sqrt(square))
    share = 1 - rest
    exponent = np.zeros_like(share)
    for coefficient in _erfc_coefficients():
        exponent += coefficient
        exponent *= share
    return rest * np.exp(exponent - square)


@cache
def _erfc_coefficients() -> list[float]:
    """ln(erfc(x) / (1 - u)) + x^2 is nearly a polynomial in u = x / (2 + x), with no constant."""
    u = (1 + np.cos(np.pi * (np.arange(11) + 0.5) / 11)) / 2 * _LARGEST_ROOT / (2 + _LARGEST_ROOT)
    x = 2 * u / (1 - u)
    exponent = np.log([math.erfc(root) for root in x] / (1 - u)) + x * x
    return list(map(float, np.linalg.solve(np.vander(u), exponent / u)))


def cauchy_scores(p: np.ndarray) -> np.ndarray:
    """The size of the Cauchy variable that has this two-sided p. Means of such variables are Cauchy too."""
    return 1 / np.tan(np.pi / 2 * p.astype(np.float64))


def cauchy_p(mean_score: np.ndarray) -> np.ndarray:
    return np.arctan2(1, np.abs(mean_score)) * 2 / np.pi
