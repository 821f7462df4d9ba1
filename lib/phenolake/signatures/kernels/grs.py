"""The generalized random set (GRS) statistic for every pair of two sets of signatures.

`compare`, `search` and screens share one formula. docs/methods/grs.md gives the formulas.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from phenolake.signatures.kernels.grs_sums import (
    PARTNERS,
    REFERENCE_AXES,
    PairSums,
    pair_sums,
    scattered_sums,
)
from phenolake.signatures.kernels.grs_tail import Shape, neg_log10_tail, permutation_variance
from phenolake.signatures.kernels.grs_weights import Prepared, prepare, weights_and_scores
from phenolake.signatures.kernels.match_score import agreement, match_score

__all__ = [
    "MIN_GENES",
    "Concordance",
    "all_pairs",
    "concordance",
    "one_against_blocks",
    "prepare",
    "some_pairs",
    "weights_and_scores",
]

MIN_GENES = 5
# A variance this small beside the mean square is rounding error.
_FLAT = 1e-5
# Pairs whose temporaries fit the processor's cache.
_PAIRS_AT_ONCE = 4096


class Concordance(NamedTuple):
    """Queries x targets. NaN where a pair has too few common genes or one side is constant over them."""

    n_genes: np.ndarray
    match: np.ndarray
    """The default ranking; negative for a reversal."""
    z: np.ndarray
    signed_z: np.ndarray
    """Also NaN where either side has no effects."""
    neg_log10_p: np.ndarray
    """Of z, under gene permutation."""
    r: np.ndarray
    """The correlation in `match`."""


class _Side(NamedTuple):
    """One side's statistics over common genes; the last two axes are signatures x the other side's lists."""

    scale: np.ndarray
    """1 / the mean weight; NaN where the pair cannot be scored."""
    varies: np.ndarray
    means: np.ndarray
    """Of u, c, a, b and e."""
    second: np.ndarray
    third: np.ndarray
    head: np.ndarray
    signed_second: np.ndarray
    effect_square: np.ndarray


def concordance(
    query_p: np.ndarray,
    query_effect: np.ndarray,
    target_p: np.ndarray,
    target_effect: np.ndarray,
    dtype: DTypeLike = np.float64,
) -> Concordance:
    """Score every query against every target: signatures x genes on one gene axis, NaN where lacking."""
    return all_pairs(prepare(query_p, query_effect, dtype), prepare(target_p, target_effect, dtype))


def all_pairs(queries: Prepared, targets: Prepared) -> Concordance:
    """Score prepared signatures that lie on one gene axis."""
    return _from_sums(pair_sums(queries, targets), queries, targets.mask_of, targets.confidence)


def some_pairs(
    queries: Prepared, targets: Prepared, query_rows: np.ndarray, target_rows: np.ndarray
) -> Concordance:
    """`all_pairs(queries, targets)[query_rows, target_rows]`, at the cost of those pairs alone."""
    if queries.planes.shape[2] != targets.planes.shape[2]:
        raise ValueError("The two sides are on different gene axes.")
    # Indexing checks the rows, which the compiled loops do not.
    query_rows, target_rows = np.arange(len(queries))[query_rows], np.arange(len(targets))[target_rows]
    order = np.argsort(query_rows, kind="stable")
    sums = scattered_sums(queries, targets, query_rows[order], target_rows[order])
    scores = np.empty((4, 1, len(order)), sums.n_genes.dtype)
    with np.errstate(all="ignore"):
        for start in range(0, len(order), _PAIRS_AT_ONCE):
            pairs = slice(start, start + _PAIRS_AT_ONCE)
            n, products, *own = (np.ascontiguousarray(field[..., pairs]) for field in sums)
            scores[..., order[pairs]] = _scores(n, products, _side(n, *own[::2]), _side(n, *own[1::2]))
    n_genes = sums.n_genes[:, np.argsort(order)]
    confidence = queries.confidence[query_rows] * targets.confidence[target_rows]
    found = _concordance(n_genes, scores, np.ones(1, confidence.dtype), confidence)
    return Concordance(*(field[0] for field in found))


def one_against_blocks(
    query_on_axes: Sequence[Prepared],
    blocks: Sequence[Prepared],
    mapper: Callable[..., Iterable[PairSums]] = map,
) -> Concordance:
    """Score one query, given on each block's own gene axis, against the blocks laid end to end."""
    fields = zip(*mapper(pair_sums, query_on_axes, blocks), strict=True)
    sums = PairSums(*map(np.concatenate, fields, REFERENCE_AXES))
    starts = np.cumsum([0, *(len(block.masks) for block in blocks[:-1])])
    list_of = np.concatenate([block.mask_of + start for block, start in zip(blocks, starts, strict=True)])
    return _from_sums(sums, query_on_axes[0], list_of, np.concatenate([block.confidence for block in blocks]))


def _from_sums(sums: PairSums, queries: Prepared, list_of: np.ndarray, confidence: np.ndarray) -> Concordance:
    """`list_of` and `confidence` are the targets'."""
    n_genes = sums.n_genes[queries.mask_of][:, list_of]
    scores = np.empty((4, *n_genes.shape), n_genes.dtype)
    step = max(1, _PAIRS_AT_ONCE // max(1, len(list_of)))
    with np.errstate(all="ignore"):
        first = _side(sums.n_genes[queries.mask_of], sums.of_queries, sums.query_heads)
        second = _side(sums.n_genes.T[list_of], sums.of_targets, sums.target_heads)
        second = _Side(*(np.ascontiguousarray(field.swapaxes(-1, -2)) for field in second))
        for start in range(0, len(queries), step):
            rows = slice(start, start + step)
            one = _Side(*(_spread(field[..., rows, :], list_of, -1) for field in first))
            two = _Side(*(_spread(field, queries.mask_of[rows], -2) for field in second))
            scores[:, rows] = _scores(n_genes[rows], sums.products[:, rows], one, two)
    return _concordance(n_genes, scores, queries.confidence, confidence)


def _concordance(
    n_genes: np.ndarray, scores: np.ndarray, query_confidence: np.ndarray, target_confidence: np.ndarray
) -> Concordance:
    correlation, z, signed_z, tail = scores
    r = agreement(correlation, z, n_genes)
    match = match_score(r, n_genes, query_confidence, target_confidence)
    return Concordance(n_genes.astype(np.int32), match, z, signed_z, tail, r)


def _spread(per_list: np.ndarray, list_of: np.ndarray, axis: int) -> np.ndarray:
    return per_list if per_list.shape[axis] == 1 else per_list.take(list_of, axis)


def _side(n: np.ndarray, sums: np.ndarray, head: np.ndarray) -> _Side:
    """Turn sums about the signature's own means into sums about the pair's."""
    su, sc, sa, sb, se, uu, uc, cc, uuu, uuc, ucc, ccc, ee, aa, ab, bb = sums.astype(np.float64)
    u, c, a, b, e = means = np.stack([su, sc, sa, sb, se]) / n
    var_u, cov, var_c, var_e = uu - su * u, uc - su * c, cc - sc * c, ee - se * e
    scale = np.where((n >= MIN_GENES) & (var_c > _FLAT * cc), 1 / (1 + u), np.nan)
    varies = var_u > _FLAT * uu + n * 1e-12
    k = scale * varies
    third = [
        k * k * k * (uuu - u * (3 * var_u + su * u)),
        k * k * (uuc - 2 * u * cov - c * uu),
        k * (ucc - 2 * c * cov - u * cc),
        ccc - c * (3 * var_c + sc * c),
    ]
    var_a = aa - sa * a
    signed_k = scale * (var_a > _FLAT * aa)
    signed_second = np.stack([signed_k * signed_k * var_a, signed_k * (ab - sa * b), bb - sb * b])
    side = (
        scale,
        varies,
        means,
        np.stack([k * k * var_u, k * cov, var_c]),
        np.stack(third),
        np.nan_to_num(np.stack([k * (head[0] - u), head[1] - c]), copy=False),
        np.where(ee > 0, signed_second, np.nan),
        np.where(var_e > _FLAT * ee, var_e, np.nan),
    )
    return _Side(*(field.astype(sums.dtype) for field in side))


def _scores(n: np.ndarray, products: np.ndarray, one: _Side, two: _Side) -> list[np.ndarray]:
    uc, cu, ab, ba, ee = products - n * one.means * two.means[PARTNERS]
    t = uc * (one.scale * one.varies) + cu * (two.scale * two.varies)
    variance = permutation_variance(n, one.second, two.second)
    z = t / np.sqrt((variance + one.second[2] + two.second[2]) * (n / (n - 1)))

    signed_variance = permutation_variance(n, one.signed_second, two.signed_second)
    signed_z = (ab * one.scale + ba * two.scale) / np.sqrt(signed_variance)
    signed_z[~np.isfinite(signed_z)] = np.nan

    correlation = ee / np.sqrt(one.effect_square * two.effect_square)
    tail = neg_log10_tail(
        t, n, Shape(one.second, one.third, one.head), Shape(two.second, two.third, two.head)
    )
    return [np.where(np.isnan(z), np.nan, np.clip(correlation, -1, 1)), z, signed_z, tail]
