"""Histograms of scores that add up over tiles, so that a screen's FDR and percentiles follow its growth.

A bin is a float32 with all but its first 9 binary digits cleared: at most 0.2% wide, at any scale.
"""

from collections.abc import Iterable

import numpy as np

_DROPPED_BITS = 14
_N_BINS = 1 << (32 - _DROPPED_BITS)
_SIGN = np.uint32(1 << 31)


class Histogram:
    def __init__(self, others: Iterable[np.ndarray] = ()) -> None:
        """It starts as the sum of others, as `occupied` gives them."""
        self._counts = np.zeros(_N_BINS, np.int64)
        for bins, counts in others:
            self._counts[bins] += counts

    def add(self, values: np.ndarray, times: int = 1) -> None:
        """NaN is not counted. A negative `times` takes values out again."""
        # Adding 0 turns -0 into 0. Floats above 0 rise as their bits do, and those below fall.
        places = (values.astype(np.float32, copy=False) + np.float32(0)).ravel().view(np.int32)
        places >>= _DROPPED_BITS
        places ^= (places >> 31) & (_N_BINS // 2 - 1)
        np.add.at(self._counts, places + _N_BINS // 2, times)

    def occupied(self) -> np.ndarray:
        """The occupied bins, rising, and their counts, as two rows."""
        bins = np.flatnonzero(self._counts)
        bins = bins[~np.isnan(_low_edge(bins))]
        return np.stack([bins, self._counts[bins]])


def histogram(values: np.ndarray) -> np.ndarray:
    counted = Histogram()
    counted.add(values)
    return counted.occupied()


def merged(histograms: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each occupied bin's bounds (low <= value < high) and its count over all the histograms."""
    bins, counts = Histogram(histograms).occupied()
    return _low_edge(bins), _low_edge(bins + 1), counts


def percentiles(counts: np.ndarray) -> np.ndarray:
    """For rising bins, the percentage of all values that are in the bin or below it."""
    return 100 * np.cumsum(counts) / max(counts.sum(), 1)


def false_discovery_rates(largest_p: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's q for bins of rising p, with each p taken as its bin's largest: never too low."""
    ratios = largest_p.astype(float) * counts.sum() / np.cumsum(counts)
    return np.minimum(np.minimum.accumulate(ratios[::-1])[::-1], 1)


def p_from(neg_log10_p: np.ndarray) -> np.ndarray:
    """p, but at least 1e-300, so that no FDR reads as 0."""
    return 10 ** -np.minimum(neg_log10_p.astype(float), 300)


def _low_edge(bins: np.ndarray) -> np.ndarray:
    ordered = bins.astype(np.uint32) << _DROPPED_BITS
    return np.where(ordered & _SIGN, ordered ^ _SIGN, ~ordered).view(np.float32)
