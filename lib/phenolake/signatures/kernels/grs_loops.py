"""The sums of `grs_sums` as compiled passes. For many gene lists, `grs_lookups` is quicker."""

import numpy as np

from phenolake.stats.compiled import compiled

_VECTORISED = {"reassoc", "contract", "nsz"}
# So many genes of a block of signatures stay in the last cache.
_GENES_AT_ONCE = 2048


@compiled(fastmath=_VECTORISED)
def _add_sums(planes: np.ndarray, start: int, mean: float, mask: np.ndarray, out: np.ndarray) -> None:
    """Of one signature, over the genes of a mask that begins at gene `start`."""
    weights, scores, vector = planes[0, start:], planes[1, start:], planes[2, start:]
    zero, one = planes.dtype.type(0), planes.dtype.type(1)
    su = sc = uu = uc = cc = uuu = uuc = ucc = ccc = sa = sb = se = ee = aa = ab = bb = zero
    for gene in range(len(mask)):
        weight = weights[gene]
        common = one if mask[gene] & (weight > zero) else zero
        u, c, e = (weight - one) * common, scores[gene] * common, vector[gene] * common
        sign = (one if e > zero else zero) - (one if e < zero else zero)
        a, b = weight * sign, (c + mean) * sign
        u2, c2 = u * u, c * c
        su, sc, uu, uc, cc = su + u, sc + c, uu + u2, uc + u * c, cc + c2
        uuu, uuc, ucc, ccc = uuu + u2 * u, uuc + u2 * c, ucc + c2 * u, ccc + c2 * c
        sa, sb, se, ee = sa + a, sb + b, se + e, ee + e * e
        aa, ab, bb = aa + a * a, ab + a * b, bb + b * b
    for index, total in enumerate((su, sc, sa, sb, se, uu, uc, cc, uuu, uuc, ucc, ccc, ee, aa, ab, bb)):
        out[index] += total


@compiled(fastmath=_VECTORISED)
def masked_sums(planes: np.ndarray, mean_score: np.ndarray, masks: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(planes)):
        for column in range(len(masks)):
            _add_sums(planes[row], 0, mean_score[row], masks[column], out[:, row, column])


@compiled(fastmath=_VECTORISED)
def one_query(
    query: np.ndarray,
    mask: np.ndarray,
    planes: np.ndarray,
    mean_score: np.ndarray,
    products: np.ndarray,
    sums: np.ndarray,
) -> None:
    """A search is bound by memory, so each target is read once and used while it is in the cache."""
    zero, one = planes.dtype.type(0), planes.dtype.type(1)
    for row in range(len(planes)):
        own, mean = planes[row], mean_score[row]
        _add_sums(own, 0, mean, mask, sums[:, row, 0])
        uc = cu = ab = ba = ee = zero
        for gene in range(own.shape[1]):
            weight, c, e = own[0, gene], own[1, gene], own[2, gene]
            sign = (one if e > zero else zero) - (one if e < zero else zero)
            uc += query[0, gene] * c
            cu += query[1, gene] * (weight - (one if weight > zero else zero))
            ab += query[2, gene] * (sign * (c + mean))
            ba += query[3, gene] * (sign * weight)
            ee += query[4, gene] * e
        for index, total in enumerate((uc, cu, ab, ba, ee)):
            products[index, 0, row] = total


@compiled(fastmath=_VECTORISED)
def _add_products(
    one: np.ndarray, two: np.ndarray, start: int, stop: int, mean_1: float, mean_2: float, out: np.ndarray
) -> None:
    zero, unit = one.dtype.type(0), one.dtype.type(1)
    uc = cu = ab = ba = ee = zero
    for gene in range(np.uint64(start), np.uint64(stop)):
        w1, c1, e1 = one[0, gene], one[1, gene], one[2, gene]
        w2, c2, e2 = two[0, gene], two[1, gene], two[2, gene]
        # No product of two match vectors underflows: the least that has a sign is 1e-13.
        both = e1 * e2
        sign = (unit if both > zero else zero) - (unit if both < zero else zero)
        uc += (w1 - (unit if w1 > zero else zero)) * c2
        cu += (w2 - (unit if w2 > zero else zero)) * c1
        ab += sign * w1 * (c2 + mean_2)
        ba += sign * w2 * (c1 + mean_1)
        ee += both
    for index, total in enumerate((uc, cu, ab, ba, ee)):
        out[index] += total


@compiled(fastmath=_VECTORISED)
def scattered_pairs(queries: tuple, targets: tuple, products: np.ndarray) -> None:
    """Each side is its planes, its mean scores, the other side's masks, its sums, and a row for each pair.

    That row holds the signature, the other side's list, and where in the sums those two go, or -1 if another
    pair has seen to it.
    """
    n_genes = queries[0].shape[2]
    for start in range(0, n_genes, _GENES_AT_ONCE):
        stop = min(start + _GENES_AT_ONCE, n_genes)
        for pair in range(len(products)):
            one, two = queries[4][pair, 0], targets[4][pair, 0]
            means = queries[1][one], targets[1][two]
            _add_products(queries[0][one], targets[0][two], start, stop, means[0], means[1], products[pair])
            _add_own_sums(queries, pair, start, stop)
            _add_own_sums(targets, pair, start, stop)


@compiled(fastmath=_VECTORISED)
def _add_own_sums(side: tuple, pair: int, start: int, stop: int) -> None:
    planes, mean_score, masks, sums, pairs = side
    row, other, place = pairs[pair, 0], pairs[pair, 1], pairs[pair, 2]
    if place >= 0:
        _add_sums(planes[row], start, mean_score[row], masks[other, start:stop], sums[place])


@compiled()
def head_means(
    genes: np.ndarray,
    values: np.ndarray,
    words: np.ndarray,
    rows: np.ndarray,
    lists: np.ndarray,
    edges: np.ndarray,
    out: np.ndarray,
) -> None:
    """For each signature of `rows` with its list of `lists`. `words` are the packed masks, words x lists."""
    places = np.empty(edges[-1], np.uint64)
    for pair in range(len(rows)):
        row, column, found = np.uint64(rows[pair]), np.uint64(lists[pair]), np.int64(0)
        for place in range(genes.shape[1]):
            if genes[row, place] >= 0:
                gene = np.uint64(genes[row, place])
                places[found] = place
                found += np.int64(words[gene >> np.uint64(6), column] >> (gene & np.uint64(63))) & 1
                if found == len(places):
                    break
        for run in range(len(edges) - 1):
            start, stop = edges[run], edges[run + 1]
            weight = score = 0.0 if stop <= found else np.nan
            for rank in range(start, min(stop, found)):
                weight += values[row, places[rank], 0]
                score += values[row, places[rank], 1]
            out[0, run, pair], out[1, run, pair] = weight / (stop - start) - 1, score / (stop - start)
