"""How close samples are to each other: near-duplicates, and samples that are close to none.

A distance is 1 - the correlation of two samples' logs. It is taken from sketches, so no values are kept.
"""

from typing import NamedTuple

import numpy as np

from phenolake.stats.cells import search_cells
from phenolake.stats.membership import Membership

# A sketch of k numbers has an error of sqrt(2 / k) of the distance: 3.6%, or 10% once shortened.
SKETCH_SIZE, SHORT_SKETCH_SIZE = 1536, 192
N_NEAREST = 3
COPY_WITHIN = 0.0005
# A distance, and how much of the distance to other neighbours it may be.
_NEAR_WITHIN = ((0.0052, 0.7), (0.007, 0.4))
_PAIRS_AT_ONCE = 1 << 22

_FAR_BY = (0.08, 0.17)
_FURTHER_FROM_REFERENCE = 0.08
_FEWEST_PEERS = 5


class Nearest(NamedTuple):
    """Samples x N_NEAREST, nearest first. Where there are fewer others, the distance is infinite."""

    rows: np.ndarray
    distances: np.ndarray


def log_sketches(logs: np.ndarray) -> np.ndarray:
    """Samples x SKETCH_SIZE. Sketches compare only if they are of the same list of genes."""
    is_missing = np.isnan(logs)
    centred, n_missing = logs.copy(), np.array([np.count_nonzero(row) for row in is_missing], int)
    centred[is_missing] = 0
    centred -= centred.sum(axis=1, keepdims=True) / np.maximum(logs.shape[1] - n_missing, 1)[:, None]
    centred[is_missing] = 0
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-30
    # The generator's raw bits are the same in every version of numpy, which its methods' are not.
    centred *= 1 - 2 * np.asarray(np.random.PCG64(0).random_raw(logs.shape[1]) % 2, np.float32)
    return _folded(centred, SKETCH_SIZE)


def shortened(sketches: np.ndarray) -> np.ndarray:
    return _folded(sketches, SHORT_SKETCH_SIZE)


def _folded(rows: np.ndarray, size: int) -> np.ndarray:
    sums = np.zeros((len(rows), size), np.float32)
    for start in range(0, rows.shape[1], size):
        sums[:, : rows.shape[1] - start] += rows[:, start : start + size]
    return sums


def nearest(sketches: np.ndarray, others: np.ndarray, itself: np.ndarray) -> Nearest:
    """Each sketch's nearest among the others, but for the row that `itself` gives (or -1)."""
    found = Nearest(np.zeros((len(sketches), N_NEAREST), int), np.full((len(sketches), N_NEAREST), np.inf))
    halves, step = np.square(others).sum(axis=1) / 2, max(1, _PAIRS_AT_ONCE // max(1, len(others)))
    for start in range(0, len(sketches) if len(others) else 0, step):
        part, own = sketches[start : start + step], itself[start : start + step]
        distances, rows = halves - part @ others.T, np.arange(len(part))
        distances[rows[own >= 0], own[own >= 0]] = np.inf
        for place in range(N_NEAREST):
            best = found.rows[start + rows, place] = distances.argmin(axis=1)
            exact = np.square(part - others[best]).sum(axis=1) / 2
            found.distances[start + rows, place] = np.where(np.isinf(distances[rows, best]), np.inf, exact)
            distances[rows, best] = np.inf
    return found


def closest(sketches: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The row of each sketch's nearest centre."""
    halves, n_parts = np.square(centres).sum(axis=1) / 2, -(-len(sketches) * len(centres) // _PAIRS_AT_ONCE)
    parts = np.array_split(sketches, n_parts)
    return np.concatenate([(part @ centres.T - halves).argmax(axis=1) for part in parts], dtype=np.int32)


def nearest_in_cells(
    sketches: np.ndarray, others: np.ndarray, itself: np.ndarray, centres: np.ndarray, cells: Membership
) -> Nearest:
    """As `nearest`, among those of the others that are filed under the centres closest to each sketch."""
    halves, step, found = np.square(centres).sum(axis=1) / 2, max(1, _PAIRS_AT_ONCE // 2 // len(centres)), []
    for start in range(0, len(sketches), step):
        part, own = sketches[start : start + step], itself[start : start + step]
        found.append(search_cells(part, part @ centres.T - halves, cells, [others], N_NEAREST, own))
    rows, distances = map(np.vstack, zip(*found, strict=True))
    return Nearest(rows, distances.astype(float))


def are_duplicates(distances: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Copies, and pairs that are much closer than `spacing`, which is how close their other neighbours come.

    No distance will do alone: sorted cells of two donors correlate as well as one library sequenced twice.
    """
    limits = [np.minimum(most, share * spacing) for most, share in _NEAR_WITHIN]
    return distances <= np.maximum(np.max(limits, axis=0), COPY_WITHIN)


def are_outliers(from_cohort: np.ndarray, from_reference: np.ndarray) -> np.ndarray:
    """Those far from the rest of their cohort, unless they are like a reference sample, as another tissue is."""
    if len(from_cohort) < _FEWEST_PEERS:
        return np.zeros(len(from_cohort), bool)
    usual = np.median(from_cohort)
    is_far = from_cohort > usual + np.clip(1.5 * usual, *_FAR_BY)
    return is_far & (from_reference > np.median(from_reference) + _FURTHER_FROM_REFERENCE)


def from_centres(sketches: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Samples x groups: the distance to each group's median. A group of under three has none, and is infinitely far."""
    distances = np.full((len(sketches), groups.max(initial=-1) + 1), np.inf)
    for group in np.flatnonzero(np.bincount(groups[groups >= 0]) >= 3):
        centre = np.median(sketches[groups == group], axis=0)
        distances[:, group] = np.square(sketches - centre).sum(axis=1) / 2
    return distances
