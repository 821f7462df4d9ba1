"""The sums over each pair's common genes that GRS is made of.

Per gene: u = w / mean w - 1 and c = s - mean s, about the signature's own means so that float32 is enough;
a and b are w / mean w and s with the effect's sign; e is the match vector.
A sum over one side depends only on the other side's gene list, so it is taken once per distinct list.
"""

import sys
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from phenolake.signatures.kernels import grs_loops
from phenolake.signatures.kernels.grs_tail import HEAD_EDGES
from phenolake.signatures.kernels.grs_weights import Prepared

SUMS = ("u", "c", "a", "b", "e", "uu", "uc", "cc", "uuu", "uuc", "ucc", "ccc", "ee", "aa", "ab", "bb")
_N_FACTORS = SUMS.index("uu")
_N_TERMS = SUMS.index("aa")
# The factor of the target that each of the query's multiplies.
PARTNERS = [SUMS.index(name) for name in "cubae"]
# Up to this many gene lists, a compiled pass for each beats tables of subsets.
_FEW_MASKS = 24
# Numpy gets through about this many cells while numba loads, so one search from a cold start does without.
_CELLS_WORTH_COMPILING = 150_000_000
# Numpy's product with this many gene lists takes as long as the rest of its work on a cell.
_LISTS_A_CELL = 16
_cells_done = 0


class PairSums(NamedTuple):
    n_genes: np.ndarray
    """Query lists x target lists."""
    products: np.ndarray
    """5 x queries x targets: u1.c2, c1.u2, a1.b2, b1.a2, e1.e2."""
    of_queries: np.ndarray
    """SUMS x queries x target lists."""
    of_targets: np.ndarray
    """SUMS x targets x query lists."""
    query_heads: np.ndarray
    """See `_head_means`."""
    target_heads: np.ndarray


# In each field of PairSums, the axis that runs over targets or their lists.
REFERENCE_AXES = (1, 2, 2, 1, 3, 2)


def pair_sums(queries: Prepared, targets: Prepared) -> PairSums:
    dtype = queries.planes.dtype
    products = np.zeros((_N_FACTORS, len(queries), len(targets)), dtype)
    if len(queries) > 1:
        n_genes = queries.masks.astype(dtype) @ targets.masks.astype(dtype).T
        _add_products(queries, targets, products)
        of_targets, target_heads = _side_sums(targets, queries, n_genes.T)
    else:
        # A search is bound by memory, so its products and sums are taken in one pass.
        (mask,) = queries.masks
        common = targets.packed_masks & queries.packed_masks
        n_genes = np.bitwise_count(common).sum(axis=1, dtype=np.int32)[None].astype(dtype)
        _, _, factors = next(_terms(queries, 1, len(mask), _N_FACTORS))
        if _worth_compiling(targets, 1):
            of_targets = np.zeros((len(SUMS), len(targets), 1), dtype)
            planes, means = targets.planes, targets.mean_score
            grs_loops.one_query(factors[:, 0], mask, planes, means, products, of_targets)
            target_heads = _compiled_head_means(targets, queries)
        else:
            of_targets = _numpy_sums(targets, queries.masks, n_genes.T, (factors[:, 0], products[:, 0]))
            target_heads = _head_means(targets, queries.masks)
    of_queries, query_heads = _side_sums(queries, targets, n_genes)
    return PairSums(n_genes, products, of_queries, of_targets, query_heads, target_heads)


def scattered_sums(
    queries: Prepared, targets: Prepared, query_rows: np.ndarray, target_rows: np.ndarray
) -> PairSums:
    """Of chosen pairs: in every field, the last two axes are 1 x pairs. It is quickest in order of query."""
    dtype, lists = queries.planes.dtype, (queries.mask_of[query_rows], targets.mask_of[target_rows])
    one, two = (
        _Chosen.of(queries, query_rows, targets, lists[1]),
        _Chosen.of(targets, target_rows, queries, lists[0]),
    )
    products = np.zeros((len(query_rows), _N_FACTORS), dtype)
    grs_loops.scattered_pairs(one.for_loop, two.for_loop, products)
    first, place = _distinct_pairs(*lists)
    common = queries.packed_masks[lists[0][first]] & targets.packed_masks[lists[1][first]]
    n_genes = np.bitwise_count(common).sum(axis=1, dtype=np.int32)[None, place].astype(dtype)
    own_sums = (side.sums.T[:, None, side.places] for side in (one, two))
    heads = (side.heads[:, :, None, side.places] for side in (one, two))
    return PairSums(n_genes, products.T[:, None], *own_sums, *heads)


class _Chosen(NamedTuple):
    """One side of chosen pairs, each signature once with each of the other side's lists that it meets."""

    sums: np.ndarray
    """Whole only once the loop has run."""
    heads: np.ndarray
    places: np.ndarray
    """Each pair's place in those."""
    for_loop: tuple

    @classmethod
    def of(cls, side: Prepared, rows: np.ndarray, other: Prepared, lists: np.ndarray) -> "_Chosen":
        pairs = np.stack([rows, lists, np.full(len(rows), -1)], axis=1, dtype=np.int64)
        if len(other.masks) == 1:
            # A screen comes back with other pairs, and mostly the same list.
            key, places = other.packed_masks.tobytes(), rows
            if (kept := side.kept_sums.get(key)) is None:
                kept = (
                    np.zeros((len(side), len(SUMS)), side.planes.dtype),
                    _compiled_head_means(side, other)[..., 0],
                )
                grs_loops.masked_sums(side.planes, side.mean_score, other.masks, kept[0].T[:, :, None])
                side.kept_sums[key] = kept
            sums, heads = kept
        else:
            first, places = _distinct_pairs(rows, lists)
            pairs[first, 2] = np.arange(len(first))
            sums = np.zeros((len(first), len(SUMS)), side.planes.dtype)
            heads = _chosen_head_means(side, other, rows[first], lists[first])
        return cls(sums, heads, places, (side.planes, side.mean_score, other.masks, sums, pairs))


def _distinct_pairs(one: np.ndarray, two: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct pair of numbers first stands, and which of those each pair is."""
    return np.unique(one.astype(np.int64) << 32 | two, return_index=True, return_inverse=True)[1:]


def _chosen_head_means(side: Prepared, other: Prepared, rows: np.ndarray, lists: np.ndarray) -> np.ndarray:
    means = np.empty((2, len(HEAD_EDGES) - 1, len(rows)), side.planes.dtype)
    words = np.ascontiguousarray(other.packed_masks.T)
    pairs = rows.astype(np.int64, copy=False), lists.astype(np.int64, copy=False)
    grs_loops.head_means(side.head_genes, side.head_values, words, *pairs, HEAD_EDGES, means)
    return means


def _compiled_head_means(side: Prepared, other: Prepared) -> np.ndarray:
    shape = len(side), len(other.masks)
    means = _chosen_head_means(side, other, *np.indices(shape).reshape(2, -1))
    return means.reshape(*means.shape[:2], *shape)


def _head_means(side: Prepared, masks: np.ndarray) -> np.ndarray:
    """Mean u and c over each run of strongest common genes: 2 x runs x signatures x lists; NaN if too few."""
    lists_of_gene = np.pad(masks.T, ((0, 1), (0, 0)))
    totals = np.zeros((len(HEAD_EDGES), len(side), 2, len(masks)), side.planes.dtype)
    found = np.zeros((len(side), len(masks)), np.int16)
    rows, start = np.arange(len(side)), 0
    while len(rows) and start < side.head_genes.shape[1]:
        places = slice(start, start := 2 * start + 40)
        common = lists_of_gene[side.head_genes[rows, places]]
        rank = found[rows, None] + common.cumsum(axis=1, dtype=np.int16)
        values = side.head_values[rows, places].swapaxes(1, 2)
        for total, edge in zip(totals[1:], HEAD_EDGES[1:].tolist(), strict=True):
            total[rows] += values @ (common & (rank <= edge)).astype(values.dtype)
        found[rows] = rank[:, -1]
        rows = rows[(found[rows] < HEAD_EDGES[-1]).any(axis=1)]
    means = np.diff(totals, axis=0).transpose(2, 0, 1, 3) / np.diff(HEAD_EDGES)[:, None, None]
    means[0] -= 1
    return np.where(found >= HEAD_EDGES[1:, None, None], means, np.nan)


def _worth_compiling(side: Prepared, n_masks: int) -> bool:
    global _cells_done
    if side.planes.dtype != np.float32 and n_masks <= _FEW_MASKS:
        return False
    _cells_done += side.planes[:, 0].size * (1 + n_masks // _LISTS_A_CELL)
    return "numba" in sys.modules or _cells_done > _CELLS_WORTH_COMPILING


def _terms(
    side: Prepared, n_rows: int, n_genes: int, count: int
) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """Piece by piece, in one reused buffer: the rows, the genes, and the first `count` terms of SUMS there."""
    all_rows, _, all_genes = side.planes.shape
    buffer = np.empty(count * min(n_rows, all_rows) * min(n_genes, all_genes), side.planes.dtype)
    for row, gene in product(range(0, all_rows, n_rows), range(0, all_genes, n_genes)):
        rows, genes = slice(row, row + n_rows), slice(gene, gene + n_genes)
        weight, score, vector = side.planes[rows, :, genes].transpose(1, 0, 2)
        terms = buffer[: count * weight.size].reshape(count, *weight.shape)
        u, c, a, b, e = terms[:_N_FACTORS]
        u[:], c[:], e[:] = weight > 0, score, vector
        np.subtract(weight, u, out=u)
        a[:] = (e > 0).view(np.int8) - (e < 0).view(np.int8)
        np.add(c, side.mean_score[rows, None], out=b)
        b *= a
        a *= weight
        if count > _N_FACTORS:
            uu, cc = terms[SUMS.index("uu")], terms[SUMS.index("cc")]
            parts = (u, u), (u, c), (c, c), (uu, u), (uu, c), (cc, u), (cc, c), (e, e)
            for term, (left, right) in zip(terms[_N_FACTORS:], parts, strict=True):
                np.multiply(left, right, out=term)
        yield rows, genes, terms


def _add_products(queries: Prepared, targets: Prepared, products: np.ndarray) -> None:
    pieces = (_terms(side, len(side), 512, _N_FACTORS) for side in (queries, targets))
    for (_, _, left), (_, _, right) in zip(*pieces, strict=True):
        for total, factor, partner in zip(products, left, PARTNERS, strict=True):
            total += factor @ right[partner].T


def _side_sums(side: Prepared, other: Prepared, n_genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One side's sums, and its heads, over each of the other side's lists."""
    masks = other.masks
    if not _worth_compiling(side, len(masks)):
        return _numpy_sums(side, masks, n_genes), _head_means(side, masks)
    if len(masks) > _FEW_MASKS:
        from phenolake.signatures.kernels.grs_lookups import looked_up_sums

        sums = looked_up_sums(side.planes, side.mean_score, other.packed_masks)
    else:
        sums = np.zeros((len(SUMS), len(side), len(masks)), side.planes.dtype)
        grs_loops.masked_sums(side.planes, side.mean_score, masks, sums)
    return sums, _compiled_head_means(side, other)


def _numpy_sums(
    side: Prepared, masks: np.ndarray, n_genes: np.ndarray, query: tuple[np.ndarray, np.ndarray] | None = None
) -> np.ndarray:
    """`query` is one query's factors, and the products with it that are to be added up on the way."""
    lists = masks.astype(side.planes.dtype)
    sums = np.zeros((len(SUMS), len(side), len(masks)), lists.dtype)
    # Few lists want pieces that stay in the cache; many want pieces that make a large product.
    n_rows, width = (8, lists.shape[1]) if len(lists) <= _FEW_MASKS else (128, 2048)
    for rows, genes, terms in _terms(side, n_rows, width, _N_TERMS):
        flat = terms.reshape(-1, terms.shape[2])
        sums[:_N_TERMS, rows] += (flat @ lists[:, genes].T).reshape(_N_TERMS, -1, len(lists))
        if query:
            for factor, total, partner in zip(*query, PARTNERS, strict=True):
                total[rows] += terms[partner] @ factor[genes]
        # Signs square to 1, so aa, ab and bb are the unsigned sums less the few genes with no direction.
        weight = side.planes[rows, 0, genes]
        undirected = (terms[SUMS.index("e")] == 0) & (weight > 0)
        if undirected.any():
            few = np.flatnonzero(undirected.any(axis=0))
            w = weight[:, few] * undirected[:, few]
            s = (terms[SUMS.index("c")][:, few] + side.mean_score[rows, None]) * undirected[:, few]
            sums[_N_TERMS:, rows] -= np.stack([w * w, w * s, s * s]) @ lists[:, genes][:, few].T
    u, c, uu, uc, cc = (sums[SUMS.index(name)] for name in ("u", "c", "uu", "uc", "cc"))
    n, mean = n_genes[side.mask_of], side.mean_score[:, None]
    sums[_N_TERMS:] += np.stack([uu + 2 * u + n, uc + c + mean * (u + n), cc + mean * (2 * c + mean * n)])
    return sums
