"""Several rows of one gene to one value: probes of an array, transcripts, and repeats in a signature."""

from collections.abc import Callable

import numpy as np

TRIM = 0.1
"""The share of a gene's probes left out at each end, rounded down to whole probes."""
_BLOCK_VALUES = 2**22


def trimmed_means(values: np.ndarray, genes: np.ndarray, n_genes: int, trim: float = TRIM) -> np.ndarray:
    """samples x probes to samples x genes, ignoring NaN. `genes` is each probe's gene, or -1 to drop it."""
    return _summarise(values, genes, n_genes, lambda groups: _trimmed_mean(groups, trim))


def sums(values: np.ndarray, genes: np.ndarray, n_genes: int) -> np.ndarray:
    """samples x transcripts to samples x genes. A gene is NaN only where all its transcripts are."""
    return _summarise(
        values, genes, n_genes, lambda groups: _trimmed_mean(groups, 0) * (~np.isnan(groups)).sum(-1)
    )


def merge_repeats(
    p: np.ndarray, effect: np.ndarray, genes: np.ndarray, n_genes: int
) -> tuple[np.ndarray, np.ndarray]:
    """signatures x rows to signatures x genes: the geometric mean of p and the mean of the effects."""
    return _summarise(p, genes, n_genes, _geometric_mean), trimmed_means(effect, genes, n_genes, trim=0)


def take_columns(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """With NaN for a column of -1."""
    if not values.shape[1]:
        return np.full((len(values), len(columns)), np.nan, values.dtype)
    # "wrap" is the quickest of take's modes.
    taken = values.take(columns, axis=1, mode="wrap")
    taken[:, np.flatnonzero(columns < 0)] = np.nan
    return taken


def _summarise(
    values: np.ndarray, genes: np.ndarray, n_genes: int, summary: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    order = np.argsort(genes, kind="stable")[np.count_nonzero(genes < 0) :]
    sizes = np.bincount(genes[order], minlength=n_genes)
    starts = np.cumsum(sizes) - sizes
    if not len(order):
        return np.full((len(values), n_genes), np.nan, values.dtype)
    if len(order) == n_genes and np.array_equal(genes, np.arange(n_genes)):
        return values
    result = take_columns(values, np.where(sizes > 0, order[np.minimum(starts, len(order) - 1)], -1))
    # Genes with equally many rows form one rectangular block.
    for size in np.unique(sizes[sizes > 1]):
        chosen = np.flatnonzero(sizes == size)
        columns = order[starts[chosen, None] + np.arange(size)]
        step = max(1, _BLOCK_VALUES // columns.size)
        for start in range(0, len(values), step):
            rows = slice(start, start + step)
            result[rows, chosen] = summary(values[rows].take(columns, axis=1))
    return result


def _trimmed_mean(groups: np.ndarray, trim: float) -> np.ndarray:
    size = groups.shape[-1]
    if size > 2:
        # Sorted, so that rounding does not depend on the order of the rows either. NaN goes last.
        groups = np.sort(groups, axis=-1)
    present = ~np.isnan(groups)
    if size * trim >= 1:
        counts = present.sum(axis=-1, keepdims=True)
        cut = (counts * trim).astype(int)
        present = (np.arange(size) >= cut) & (np.arange(size) < counts - cut)
    total, count = np.zeros(groups.shape[:-1]), np.zeros(groups.shape[:-1], np.int32)
    for position in range(size):
        total += np.where(present[..., position], groups[..., position], 0)
        count += present[..., position]
    with np.errstate(invalid="ignore"):
        return total / count


def _geometric_mean(groups: np.ndarray) -> np.ndarray:
    lowest, highest = np.fmin.reduce(groups, axis=-1), np.fmax.reduce(groups, axis=-1)
    with np.errstate(divide="ignore"):
        # The clip keeps a lone or repeated p exact, which matters at a threshold.
        return np.clip(np.exp(_trimmed_mean(np.log(groups), 0)), lowest, highest)
