"""How alike tissues are: the correlation of their most typical samples, averaged over subsamples."""

from collections.abc import Callable, Iterable

import numpy as np

from phenolake.stats.gene_means import fill_with_means
from phenolake.stats.membership import Membership
from phenolake.stats.permutation_t import subsample


def tissue_correlations(
    blocks: Callable[[], Iterable[np.ndarray]], tissues: Membership, runs: int
) -> np.ndarray:
    """Tissues x tissues. `blocks()` yields genes x samples, all samples each time, and is called twice.

    In each run a tissue is stood for by the sample nearest to the centroid of three quarters of its samples.
    """
    drawn = [draw_subsamples(size, runs) for size in tissues.sizes]
    # Samples x runs: the squared distance to the centroid, less the centroid's own squared length.
    distances = [np.zeros(chosen.shape) for chosen in drawn]
    sums, squares, n_genes = np.zeros(tissues.n_items), np.zeros(tissues.n_items), 0
    for block in blocks():
        values = np.ascontiguousarray(fill_with_means(block).T)
        sums += values.sum(axis=1, dtype=np.float64)
        squares += np.vecdot(values, values)
        n_genes += len(block)
        for tissue, (chosen, distance) in enumerate(zip(drawn, distances, strict=True)):
            rows = values[tissues[tissue]]
            rows -= rows.mean(axis=0)
            shares = (chosen / chosen.sum(axis=0)).astype(np.float32)
            distance += np.vecdot(rows, rows)[:, None] - 2 * np.linalg.multi_dot([rows, rows.T, shares])
    nearest = [
        np.where(chosen, distance, np.inf).argmin(axis=0)
        for chosen, distance in zip(drawn, distances, strict=True)
    ]
    typical = np.array([tissues[tissue][places] for tissue, places in enumerate(nearest)])
    used, places = np.unique(typical, return_inverse=True)
    mean = (sums / n_genes)[used, None].astype(np.float32)
    length = np.sqrt(np.maximum(squares - sums**2 / n_genes, 1e-12))[used, None].astype(np.float32)
    products = np.zeros((len(used), len(used)), np.float32)
    for block in blocks():
        units = np.ascontiguousarray((fill_with_means(block).take(used, axis=1).T - mean) / length)
        products += units @ units.T
    total = np.zeros((len(tissues), len(tissues)))
    for run in places.reshape(typical.shape).T:
        total += products[np.ix_(run, run)]
    return (total / runs).clip(-1, 1)


def draw_subsamples(size: int, runs: int) -> np.ndarray:
    """bool, samples x runs."""
    rng = np.random.default_rng(0)
    drawn = np.zeros((size, runs), bool)
    for run in range(runs):
        drawn[subsample(np.arange(size), rng), run] = True
    return drawn
