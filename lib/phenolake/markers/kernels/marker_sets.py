"""How many of a concept's best markers to keep: those over which its samples correlate only with each other."""

import numpy as np

from phenolake.stats.compiled import compiled
from phenolake.stats.gene_means import fill_with_means

_PAIRS_IN_CACHE = 1 << 16
# Correlations that agree to six places are tied: over two genes all are 1 or -1 but for rounding.
_STEPS_PER_UNIT = 1e6
_SMALLEST_MISS = 1e-3


def size_grid(largest: int) -> np.ndarray:
    """From 2 to `largest`, each size about 1.4 times the last."""
    return np.unique(np.geomspace(2, largest, 1 + int(np.ceil(2 * np.log2(largest / 2)))).round().astype(int))


class Subsampler:
    """Samples prepared once, to draw for any number of concepts."""

    def __init__(self, series: np.ndarray, hashes: np.ndarray) -> None:
        self._order = np.lexsort((hashes, series))
        self._series, self._hashes = series, hashes

    def draw(self, member: np.ndarray, size: int) -> np.ndarray:
        """About a quarter members and the rest others, each taken from their series in turn, in order of hash."""
        is_member = member[self._order]
        members = self._first(self._order[is_member], max(size // 4, size - int(np.count_nonzero(~member))))
        return np.sort(np.concatenate([members, self._first(self._order[~is_member], size - len(members))]))

    def _first(self, samples: np.ndarray, count: int) -> np.ndarray:
        places = np.arange(len(samples))
        turn = places - np.maximum.accumulate(places * (np.diff(self._series[samples], prepend=-1) != 0))
        early = np.flatnonzero(turn <= np.bincount(turn).cumsum().searchsorted(count))
        return samples[early[np.lexsort((self._hashes[samples[early]], turn[early]))[:count]]]


def hit_and_miss_aucs(
    values: np.ndarray, member: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each of the ascending sizes, the mean AUC of members and of non-members.

    `values` is genes x samples, best gene first; a missing value takes the gene's mean. A sample's AUC says
    how well its correlation over that many genes puts the other members above the other non-members. The
    samples x samples products are kept for a few rows at a time and grow gene by gene.
    """
    filled = fill_with_means(values.astype(np.float64))
    sums = np.cumsum(filled, axis=0)[sizes - 1] / np.sqrt(sizes)[:, None]
    squares = np.cumsum(filled**2, axis=0)[sizes - 1] - sums**2
    scales = np.where(squares > 1e-10, 1 / np.sqrt(np.maximum(squares, 1e-10)), 0)
    n = len(member)
    wins = np.empty((len(sizes), n))
    step = max(1, _PAIRS_IN_CACHE // n)
    for first in range(0, n, step):
        rows = slice(first, min(first + step, n))
        products = np.zeros((rows.stop - first, n))
        keys = np.empty(products.shape, np.int32)
        for place, (start, stop) in enumerate(zip([0, *sizes], sizes, strict=False)):
            products += np.dot(filled[start:stop, rows].T, filled[start:stop])
            _correlation_keys(products, sums[place], scales[place], member, first, keys)
            keys.sort(axis=1)
            _count_wins(keys, wins[place, rows])
    k = int(member.sum())
    pairs = np.where(member, (k - 1) * (n - k), k * (n - k - 1))
    # A lone member, or a lone non-member, has no pair to put in order.
    aucs = np.where(pairs > 0, wins / np.maximum(pairs, 1), 0.5)
    return aucs[:, member].mean(axis=1), aucs[:, ~member].mean(axis=1)


def search_sizes(values: np.ndarray, member: np.ndarray, sizes: np.ndarray) -> dict[str, np.ndarray]:
    """The AUCs of each size and their ratio, with the smallest size of the largest ratio marked."""
    hit, miss = hit_and_miss_aucs(values, member, sizes)
    ratio = (hit / np.maximum(miss, _SMALLEST_MISS)).astype(np.float32)
    chosen = np.arange(len(sizes)) == ratio.argmax()
    return {"n_genes": sizes, "hit_auc": hit, "miss_auc": miss, "ratio": ratio, "chosen": chosen}


@compiled()
def _correlation_keys(
    products: np.ndarray,
    sums: np.ndarray,
    scales: np.ndarray,
    member: np.ndarray,
    first: int,
    keys: np.ndarray,
) -> None:
    """Integers that sort by correlation and end in a bit for membership. The sample itself sorts last."""
    for row in range(len(products)):
        own_sum, own_scale = sums[first + row], scales[first + row] * _STEPS_PER_UNIT
        for other in range(len(member)):
            correlation = (products[row, other] - own_sum * sums[other]) * own_scale * scales[other]
            keys[row, other] = 2 * np.int32(np.rint(correlation)) + member[other]
        keys[row, first + row] = 2**31 - 1


@compiled()
def _count_wins(keys: np.ndarray, wins: np.ndarray) -> None:
    """Per sorted row, the pairs in which the member is above the non-member; a tie is half."""
    for row in range(len(keys)):
        doubled = below = so_far = 0
        last = keys[row, 0] >> 1
        for place in range(keys.shape[1] - 1):
            level, is_member = keys[row, place] >> 1, keys[row, place] & 1
            below += (so_far - below) * (level != last)
            doubled += is_member * (below + so_far)
            so_far += 1 - is_member
            last = level
        wins[row] = doubled / 2
