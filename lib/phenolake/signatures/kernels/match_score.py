"""The default ranking of signature pairs: match = r c1 c2 n / (n + 100), within -1..1.

r is the correlation, over the n common genes, of effect x -log10 p: a gene counts when its change is both
large and sure, up to a cap. c is the chance that a signature holds any change at all. The last factor is the
shrinkage of a correlation whose prior spread is 0.1; it stops a handful of common genes from making a match.
"""

import numpy as np

_PRIOR_GENES = 100
_LEAST_CAP = 0.01


def match_vector(score: np.ndarray, effect: np.ndarray, n_genes: np.ndarray | None = None) -> np.ndarray:
    """Capped effect x -log10 p, for signatures x genes; 0 without a finite effect."""
    return capped(score * np.where(np.isfinite(effect), effect, 0), n_genes)


def capped(values: np.ndarray, n_genes: np.ndarray | None = None) -> np.ndarray:
    """Clip each row so that none of its n values holds over max(1%, 0.5 / sqrt(n)) of its sum of squares.

    Where too few values are other than 0 for that, they all get one size. `n_genes` is a column of each row's
    n, for rows that hold 0 where they lack a gene.
    """
    width = values.shape[1]
    share = np.maximum(_LEAST_CAP, 0.5 / np.sqrt(width if n_genes is None else n_genes))
    most = min(int(np.ceil(1 / share.min())), width)
    sizes = np.abs(values)
    sizes.partition(width - most, axis=1)
    rising = np.square(np.sort(sizes[:, width - most :], axis=1), dtype=np.float64)
    # With the k values above it clipped, a value and those below it leave this much room under the cap.
    k = np.arange(most - 1, -1, -1)
    others = sizes[:, : width - most].astype(np.float64, copy=False)
    # Not BLAS, which would wake its threads for each row.
    below = np.einsum("sg,sg->s", others, others)[:, None] + rising.cumsum(axis=1)
    room = np.divide(share * below, 1 - share * k, out=np.full(below.shape, -1.0), where=share * k < 1)
    last_free = np.where(rising <= room, np.arange(most), 0).max(axis=1, keepdims=True)
    level = np.take_along_axis(room, last_free, axis=1)
    smallest = np.min(rising, axis=1, keepdims=True, where=rising > 0, initial=np.inf)
    limit = np.sqrt(np.where(level > 0, level, smallest))
    kind = np.result_type(values, np.float32)
    limit = np.minimum(limit, np.finfo(kind).max).astype(kind)
    return np.minimum(np.maximum(values, -limit), limit)


def confidence(p: np.ndarray) -> np.ndarray:
    """Per signature (the last axis is genes), 1 / (1 + B): from 0.5 for noise to 1 for any clear change.

    B is the Bayes factor that GRS gives a gene, here of Simes's p-value for "no gene changed".
    """
    scaled = np.sort(p, axis=-1)
    scaled /= np.arange(1, p.shape[-1] + 1, dtype=p.dtype)
    least = np.fmin.reduce(scaled, axis=-1, initial=1.0).astype(np.float64)
    simes = np.clip(count_true(~np.isnan(p)) * least, 1e-300, 1 / np.e)
    return 1 / (1 - np.e * simes * np.log(simes))


def count_true(flags: np.ndarray) -> np.ndarray:
    """Along the last axis, several times as fast as `sum`."""
    return np.bitwise_count(np.packbits(flags, axis=-1)).sum(axis=-1, dtype=np.int64)


def agreement(correlation: np.ndarray, z: np.ndarray, n_genes: np.ndarray) -> np.ndarray:
    """r, for queries x targets.

    Where `correlation` is NaN because a side has no effects, z / sqrt(n) stands in: GRS on the scale of a
    correlation. It is floored at 0, as a negative z is no reversal.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.isnan(correlation), np.maximum(z, 0) / np.sqrt(n_genes), correlation)


def match_score(
    r: np.ndarray, n_genes: np.ndarray, query_confidence: np.ndarray, target_confidence: np.ndarray
) -> np.ndarray:
    """Queries x targets; negative for a reversal."""
    return r * np.outer(query_confidence, target_confidence) * (n_genes / (n_genes + _PRIOR_GENES))
