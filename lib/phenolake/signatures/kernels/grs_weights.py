"""What GRS needs from one signature alone, worked out once and kept."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from phenolake.signatures.kernels.match_score import confidence, count_true, match_vector

_LN_10 = float(np.log(10))
_NULL_P = 0.005
_MAX_NULL_SHARE = 0.999
# Enough of a signature's strongest genes to find 20 in a list that holds one gene in 20.
HEAD_GENES = 512
_VALUES_AT_ONCE = 65_536
# Above any -log10 p.
_SCORE_BOUND = 512
SIGN_SIZE = 1e-13


@dataclass(frozen=True)
class Prepared:
    """Signatures on one gene axis."""

    planes: np.ndarray
    """Signatures x 3 x genes: w / mean w, s - mean s, and the match vector; 0 where a gene is lacking."""
    mean_score: np.ndarray
    confidence: np.ndarray
    masks: np.ndarray
    """The distinct gene lists, as lists x genes of bool."""
    mask_of: np.ndarray
    head_genes: np.ndarray
    """Each signature's genes of smallest p, in order; -1 stands for none."""
    head_values: np.ndarray
    """Signatures x head x 2: the first two planes at those genes."""

    def __len__(self) -> int:
        return len(self.planes)

    @cached_property
    def packed_masks(self) -> np.ndarray:
        """`masks` at 64 genes a word, the first in the lowest bit."""
        packed = np.packbits(self.masks, axis=1, bitorder="little")
        return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)

    @cached_property
    def directed(self) -> np.ndarray:
        """Which signatures have effects."""
        return self.moments[1, 2] > 0

    @cached_property
    def moments(self) -> np.ndarray:
        """2 x planes x signatures: sums, and sums of squares."""
        return np.stack([self.planes.sum(axis=2).T, np.vecdot(self.planes, self.planes).T])

    @cached_property
    def kept_sums(self) -> dict[bytes, tuple[np.ndarray, np.ndarray]]:
        """What `grs_sums` has worked out over other sides' gene lists, by those lists."""
        return {}

    def on_axis(self, columns: np.ndarray) -> "Prepared":
        """Move to another gene axis, given each new gene's column here, or -1. Weights do not change."""
        n_genes = self.planes.shape[2]
        if np.array_equal(columns, np.arange(n_genes)):
            return self
        known = columns >= 0
        planes = np.take(self.planes, columns, axis=2)
        planes[:, :, ~known] = 0
        moved_to = np.full(n_genes + 1, -1, np.int32)
        moved_to[columns[known]] = np.flatnonzero(known)
        masks, merged = distinct_rows(self.masks[:, columns] & known)
        return replace(
            self,
            planes=planes,
            masks=masks,
            mask_of=merged[self.mask_of],
            head_genes=moved_to[self.head_genes],
        )


def weights_and_scores(p: np.ndarray, dtype: DTypeLike = np.float64) -> tuple[np.ndarray, np.ndarray]:
    """Return each gene's probability of being changed, w, and its score, s = -log10 p.

    The last axis is genes; NaN is kept. A p of 0 takes its signature's smallest positive p.
    """
    p = np.asarray(p, np.float64)
    if (zero := p == 0).any():
        p = np.where(zero, np.min(p, axis=-1, keepdims=True, where=p > 0, initial=1.0), p)
    score = np.log(p).astype(dtype, copy=False)
    score /= -_LN_10
    weight = bayes_factor(score)
    weight *= null_odds(p)[..., None].astype(dtype)
    weight += 1
    return np.reciprocal(weight, out=weight), score


def null_odds(p: np.ndarray) -> np.ndarray:
    """For each signature, the odds that a gene is unchanged, and at least 1. The last axis is genes."""
    share = count_true(p >= _NULL_P) / np.maximum(count_true(~np.isnan(p)), 1) / (1 - _NULL_P)
    share = np.where(share == 0, _MAX_NULL_SHARE, np.minimum(share, _MAX_NULL_SHARE))
    return np.maximum(1, share / (1 - share))


def bayes_factor(score: np.ndarray) -> np.ndarray:
    """B of s = -log10 p: it is -e p ln p up to p = 1 / e, where it reaches 1, and stays there."""
    surprise = np.maximum(score * _LN_10, 1)
    surprise *= np.exp(1 - surprise)
    return surprise


def prepare(
    p: np.ndarray, effect: np.ndarray, dtype: DTypeLike = np.float32, out: np.ndarray | None = None
) -> Prepared:
    """Prepare signatures x genes, NaN where lacking. Each signature is weighted over its own genes.

    `out` is memory for the planes.
    """
    n_signatures, n_genes = p.shape
    masks, mask_of = distinct_rows(~np.isnan(p))
    planes = np.empty((n_signatures, 3, n_genes), dtype) if out is None else out
    planes[_is_short(masks)[mask_of]] = 0
    mean_score, sure = np.zeros((2, n_signatures), dtype)
    head_genes = np.full((n_signatures, HEAD_GENES), -1, np.int32)
    head_values = np.zeros((n_signatures, HEAD_GENES, 2), dtype)
    for rows, genes in _pieces(masks, mask_of):
        if len(genes) == n_genes:
            own, values = (p[rows], effect[rows]), planes[rows]
        else:
            own = p[rows].take(genes, axis=1), effect[rows].take(genes, axis=1)
            values = np.empty((len(own[0]), 3, len(genes)), dtype)
        mean_score[rows], head = _fill_planes(*own, values)
        sure[rows] = confidence(own[0].astype(dtype, copy=False))
        if len(genes) < n_genes or not isinstance(rows, slice):
            for row, found in zip(np.arange(n_signatures)[rows], values, strict=True):
                planes[row][:, genes if len(genes) < n_genes else slice(None)] = found
        head_genes[rows, : head.shape[1]] = np.append(genes, -1)[head]
        places = head + np.arange(len(head))[:, None] * values[0].size
        for plane in range(2):
            at_head = values.take(places + plane * len(genes))
            head_values[rows, : head.shape[1], plane] = at_head * (head >= 0)
    return Prepared(planes, mean_score, sure, masks, mask_of, head_genes, head_values)


def _is_short(masks: np.ndarray) -> np.ndarray:
    return 3 * count_true(masks) < masks.shape[1]


def _pieces(masks: np.ndarray, mask_of: np.ndarray) -> Iterator[tuple[slice | np.ndarray, np.ndarray]]:
    """A cache's worth of signatures at a time, and the genes to work on: all, unless they lack most."""
    sizes, width = count_true(masks)[mask_of], masks.shape[1]
    is_short = _is_short(masks)[mask_of]
    step = max(1, _VALUES_AT_ONCE // max(width, 1))
    long, everything = np.flatnonzero(~is_short & (sizes > 0)), np.arange(width)
    for start in range(0, len(long), step):
        rows = long[start : start + step]
        yield slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows, everything
    for number in np.unique(mask_of[is_short & (sizes > 0)]):
        rows, genes = np.flatnonzero(mask_of == number), np.flatnonzero(masks[number])
        step = max(1, _VALUES_AT_ONCE // len(genes))
        for start in range(0, len(rows), step):
            yield rows[start : start + step], genes


def _fill_planes(p: np.ndarray, effect: np.ndarray, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns each signature's mean score, and its strongest genes."""
    present = ~np.isnan(p)
    n_genes = count_true(present)[:, None].astype(planes.dtype)
    weight, score = (np.fmax(values, 0, out=values) for values in weights_and_scores(p, planes.dtype))
    # Summed in float32, their last digit would depend on the block's other genes.
    mean_weight, mean = (
        (values.sum(axis=1, keepdims=True, dtype=np.float64) / n_genes).astype(planes.dtype)
        for values in (weight, score)
    )
    np.divide(weight, mean_weight, out=planes[:, 0])
    np.multiply(score - mean, present, out=planes[:, 1])
    vector = match_vector(score / _SCORE_BOUND, effect, n_genes.astype(np.float64))
    largest = np.abs(vector).max(axis=1, keepdims=True)
    vector /= np.where(largest > 0, largest, 1)
    # The match vector, within -1..1, also stores the effect's sign, so a p of 1 must not zero it.
    sign = ((effect > 0) & present).view(np.int8) - ((effect < 0) & present).view(np.int8)
    np.add(vector, sign * planes.dtype.type(SIGN_SIZE), out=planes[:, 2])
    return mean[:, 0], strongest(score, present)


def strongest(score: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Each row's strongest genes in order, then -1."""
    width = score.shape[1]
    gene_bits = (1 << width.bit_length()) - 1
    # Positive floats sort as their bits do. With the gene in the last bits, a sort does the work of an argsort.
    keys = np.abs(score, dtype=np.float64).view(np.int64)
    keys |= gene_bits
    keys += np.arange(1, width + 1)
    keys *= present
    if width > 4 * HEAD_GENES:
        keys.partition(width - HEAD_GENES - 1, axis=1)
        keys = keys[:, -HEAD_GENES - 1 :]
    keys.sort(axis=1)
    # Genes tied at the cut are all left out, so that gene order cannot matter.
    cut = keys[:, -HEAD_GENES - 1, None] | gene_bits if width > HEAD_GENES else 0
    head = keys[:, : -HEAD_GENES - 1 : -1]
    return np.where(head > cut, head & gene_bits, -1)


def distinct_rows(masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    seen: dict[bytes, int] = {}
    packed = np.packbits(masks, axis=1)
    number = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in packed], np.int32)
    return np.ascontiguousarray(masks[np.unique(number, return_index=True)[1]]), number
