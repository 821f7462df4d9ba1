"""Which pairs may be among the best, when their scores are known only within a margin."""

from typing import NamedTuple

import numpy as np


def margin_for(top: int) -> float:
    """In standard errors, on each of two scores. The last of many places is set by many pairs, and so is surer."""
    return 1.25 + 1.5 / top**0.5


def contenders(
    scores: np.ndarray, margins: np.ndarray, top: int, is_sure: np.ndarray | None = None
) -> np.ndarray:
    """The places that may hold the `top` highest scores. NaN takes no part, and only the sure can displace others."""
    lows = np.fmax(scores - margins, -np.inf)
    lows = lows if is_sure is None else lows[is_sure]
    bar = np.partition(lows, -top)[-top] if len(lows) >= top else -np.inf
    return np.flatnonzero(scores + margins >= bar)


class Scores(NamedTuple):
    """Of pairs. A reversal's is below 0."""

    values: np.ndarray
    margins: np.ndarray
    may_reverse: np.ndarray

    def nearer_zero(self) -> np.ndarray:
        """0 for NaN."""
        return np.copysign(np.fmax(np.abs(self.values) - self.margins, 0), self.values)

    def reach(self, below: np.ndarray, above: np.ndarray) -> np.ndarray:
        return (self.values + self.margins >= above) | (
            self.values - self.margins <= below
        ) & self.may_reverse


class Bars:
    """For each query, the scores above and below 0 that `top` of its pairs so far surely reach."""

    def __init__(self, n_queries: int, top: int) -> None:
        self._top, self._ends = top, np.zeros((n_queries, 2 * top), np.float32)

    def passing(self, scores: Scores) -> np.ndarray:
        """Raise the bars by queries x more targets, and tell which of these pairs may reach theirs."""
        known = np.hstack([self._ends, scores.nearer_zero()])
        known.sort(axis=1)
        self._ends = np.hstack([known[:, : self._top], known[:, -self._top :]])
        return scores.reach(known[:, self._top - 1, None], known[:, -self._top, None])


def still_passing(query: np.ndarray, scores: Scores, top: int) -> np.ndarray:
    """`Bars` for scattered pairs, all at once."""
    sure = scores.nearer_zero().astype(np.float32, copy=False)
    sides = 2 * query.astype(np.int64) + (sure < 0)
    # Floats above 0 rise as their bits do.
    ordered = np.sort(sides << 32 | np.abs(sure).view(np.int32)).astype(np.int32).view(np.float32)
    counts = np.bincount(sides, minlength=2 * query.max(initial=0) + 2)
    bars = np.zeros(len(counts), np.float32)
    bars[counts >= top] = ordered[counts.cumsum()[counts >= top] - top]
    return scores.reach(-bars[1::2][query], bars[::2][query])


def fdr_among(p: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's q of some p-values, in the sorted family `others` that holds them."""
    known = np.flatnonzero(~np.isnan(p))
    places, place_of = np.unique(others.searchsorted(p[known], "right") - 1, return_inverse=True)
    q = np.full(len(p), np.nan)
    if len(known):
        least = np.minimum.reduceat(others / np.arange(1.0, len(others) + 1), places) * len(others)
        q[known] = np.minimum(np.minimum.accumulate(least[::-1])[::-1], 1)[place_of]
    return q


def largest_passing(family: np.ndarray, fdr: float) -> float:
    """In a sorted family of p-values, the level that a p must be under to have this FDR."""
    passing = np.flatnonzero(family * len(family) <= fdr * np.arange(1.0, len(family) + 1))
    return fdr * float(passing[-1] + 1 if len(passing) else 1) / max(len(family), 1)


def percentiles_among(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The percentage of `others`, which hold `values`, that are no higher."""
    n_known = len(others) - np.count_nonzero(np.isnan(others))
    rivals = np.sort(others[others >= np.fmin.reduce(values, initial=np.inf)])
    n_higher = len(rivals) - rivals.searchsorted(values, "right")
    return np.where(np.isnan(values), np.nan, 100 * ((n_known - n_higher) / (n_known or 1)))
