"""What a score means, judged by the scores of samples that do not have the concept."""

from typing import NamedTuple

import numpy as np

from phenolake.stats.compiled import compiled

# Scores run from 0 to 1. Without a floor, non-members that all score 0 would make any score infinitely high.
_LEAST_SPREAD = 0.02


class Null(NamedTuple):
    ascending: np.ndarray
    """float32 concepts x samples: each concept's non-members' scores in order, then NaN."""
    sizes: np.ndarray
    means: np.ndarray
    spreads: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, negative: np.ndarray) -> "Null":
        """From concepts x samples scores, and the mask of those that count as non-members."""
        ascending = np.where(negative, scores, np.float32(np.nan))
        ascending.sort(axis=1)
        sizes = negative.sum(axis=1)
        rows = [row[:size] if size else np.ones(1) for row, size in zip(ascending, sizes, strict=True)]
        means = np.array([row.mean(dtype=float) for row in rows])
        spreads = np.array([max(row.std(dtype=float), _LEAST_SPREAD) for row in rows])
        return cls(ascending, sizes, means, spreads)

    def rates(self, scores: np.ndarray, concepts: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Samples x concepts: (non-members that score as high + 1) / (non-members + 1), so never 0."""
        rates, rows = np.empty(scores.shape[::-1], np.float32), np.arange(len(self.sizes))[concepts]
        search = _rates.for_steps(50 * scores.size)
        search(self.ascending, rows, self.sizes[rows], np.ascontiguousarray(scores.T), rates)
        return np.ascontiguousarray(rates.T)

    def standardised(self, scores: np.ndarray, concepts: np.ndarray | slice = slice(None)) -> np.ndarray:
        return ((scores - self.means[concepts]) / self.spreads[concepts]).astype(np.float32)

    def thresholds(self, rate: float | np.ndarray) -> np.ndarray:
        """For each concept, the lowest score that at most this share of its non-members exceed."""
        places = np.maximum(self.sizes - 1 - (rate * self.sizes).astype(int), 0)
        return np.where(self.sizes > 0, self.ascending[np.arange(len(places)), places], np.float32(1))


@compiled()
def _rates(
    ascending: np.ndarray, rows: np.ndarray, sizes: np.ndarray, scores: np.ndarray, rates: np.ndarray
) -> None:
    """Binary searches for all samples in step, with no branch to mispredict."""
    below = np.empty(scores.shape[1], np.uint32)
    for concept in range(len(sizes)):
        null, wanted, left = ascending[rows[concept]], scores[concept], sizes[concept]
        below[:] = 0
        while left:
            half = (left + 1) // 2
            last = np.uint32(half - 1)
            for sample in range(len(wanted)):
                below[sample] += half * (null[below[sample] + last] < wanted[sample])
            left -= half
        for sample in range(len(wanted)):
            rates[concept, sample] = 1 - below[sample] / (sizes[concept] + 1)


def best_first(rates: np.ndarray, standardised: np.ndarray) -> np.ndarray:
    """The order of each row's concepts: by false-positive rate, then by standardised score."""
    return np.lexsort((-standardised, rates), axis=-1)
