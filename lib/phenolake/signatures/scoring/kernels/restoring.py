"""`prepare` for tables that have been sketched. Their constants spare most of its work."""

import numpy as np

from phenolake.signatures.kernels.grs_weights import HEAD_GENES, SIGN_SIZE, Prepared, distinct_rows, strongest
from phenolake.stats.compiled import compiled

_LN_10 = float(np.log(10))
_VALUES_AT_ONCE = 1 << 15
# What is saved on this many is the time of one interpreted step.
_VALUES_A_STEP = 25
# Beside this, the size that marks a sign is lost in rounding.
_PLAIN_SIZE = 1e-5


def vector_scales(vectors: np.ndarray, scores: np.ndarray, effect: np.ndarray) -> np.ndarray:
    """Per signature, the log of what turns -log10 p x effect into its match vector, before the cap at 1."""
    sizes = np.abs(vectors)
    with np.errstate(all="ignore"):
        ratios = np.divide(sizes * (sizes > _PLAIN_SIZE), np.abs(scores * effect, dtype=np.float64))
        return np.log(np.fmax.reduce(ratios, axis=1, initial=1e-300))


def is_worth_restoring(n_values: int) -> bool:
    return _fill_planes.repays(n_values // _VALUES_A_STEP)


def restored(p: np.ndarray, effect: np.ndarray, constants: np.ndarray, planes: np.ndarray) -> Prepared:
    """`constants` are each signature's confidence, odds and `vector_scales`. It fills `planes`."""
    confidence, odds, log_scales = constants
    present, scales = ~np.isnan(p), np.exp(log_scales, dtype=np.float64)
    mean_score = np.empty(len(p), np.float32)
    head_genes, head_values = (
        np.full((len(p), HEAD_GENES), -1, np.int32),
        np.zeros((len(p), HEAD_GENES, 2), "f4"),
    )
    step = max(1, _VALUES_AT_ONCE // p.shape[1])
    for rows in (slice(start, start + step) for start in range(0, len(p), step)):
        own = p[rows]
        if (zero := own == 0).any():
            own = np.where(zero, np.min(own, axis=1, keepdims=True, where=own > 0, initial=1.0), own)
        scores = np.log(own).astype(np.float32)
        _fill_planes(own, effect[rows], scores, odds[rows], scales[rows], planes[rows], mean_score[rows])
        _fill_heads(strongest(scores, present[rows]), planes[rows], head_genes[rows], head_values[rows])
    return Prepared(planes, mean_score, confidence, *distinct_rows(present), head_genes, head_values)


@compiled(fastmath={"reassoc", "contract", "nsz"})
def _fill_planes(
    p: np.ndarray,
    effect: np.ndarray,
    scores: np.ndarray,
    odds: np.ndarray,
    scales: np.ndarray,
    planes: np.ndarray,
    mean_score: np.ndarray,
) -> None:
    """`scores` comes as ln p, and leaves as -log10 p."""
    f = np.float32
    zero, one = f(0), f(1)
    for row in range(len(p)):
        weights, centred, vector = planes[row, 0], planes[row, 1], planes[row, 2]
        own_p, own_scores, own_effect, own_odds, scale = (
            p[row],
            scores[row],
            effect[row],
            odds[row],
            scales[row],
        )
        n_genes, total_weight, total_score = zero, np.float64(0), np.float64(0)
        # Everything is worked out before anything is chosen, or the loops would not be vectorised.
        for gene in range(len(own_p)):
            value, surprise = f(own_p[gene]), -own_scores[gene]
            present, factor = one if value >= zero else zero, f(np.e) * value * surprise
            weight = present / (one + own_odds * (factor if surprise > one else one))
            score = (surprise if value >= zero else zero) / f(_LN_10)
            weights[gene], own_scores[gene] = weight, score
            n_genes, total_weight, total_score = n_genes + present, total_weight + weight, total_score + score
        mean, mean_weight = f(total_score / n_genes), f(total_weight / n_genes)
        mean_score[row] = mean
        for gene in range(len(own_p)):
            weight, score, change = weights[gene], own_scores[gene], own_effect[gene]
            present = one if weight > zero else zero
            sign = (present if change > zero else zero) - (present if change < zero else zero)
            size = abs(change) if abs(change) < f(np.inf) else zero
            size = f(np.float64(score) * np.float64(size) * scale)
            weights[gene], centred[gene] = weight / mean_weight, (score - mean) * present
            vector[gene] = sign * ((one if size > one else size) + f(SIGN_SIZE))


@compiled()
def _fill_heads(head: np.ndarray, planes: np.ndarray, genes: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(head)):
        for place in range(head.shape[1]):
            gene = head[row, place]
            if gene >= 0:
                genes[row, place] = gene
                values[row, place, 0], values[row, place, 1] = planes[row, 0, gene], planes[row, 1, gene]
