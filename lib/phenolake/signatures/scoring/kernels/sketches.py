"""Tables rounded to two bytes a gene, and their rough matches. docs/methods/screens.md gives the errors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from phenolake.signatures.kernels.grs import MIN_GENES
from phenolake.signatures.kernels.grs_tail import permutation_variance
from phenolake.signatures.kernels.grs_weights import Prepared, bayes_factor, null_odds, weights_and_scores
from phenolake.signatures.kernels.match_score import match_score
from phenolake.signatures.scoring.kernels.byte_products import masked_moments, one_pass, padded, products
from phenolake.signatures.scoring.kernels.lists import SCORE, VECTOR, Lists
from phenolake.signatures.scoring.kernels.restoring import vector_scales

_LARGEST = 127
_SCORE_STEPS = 254
_ROUNDING_VARIANCE = 1 / 12
# Small values all round to 0, which takes a little from a true correlation.
_RELATIVE_ERROR = 0.002
# Of z, for pairs that are scored by their p-values alone.
_Z_ERROR = 0.015
_RELATIVE_Z_ERROR = 0.003
_FLAT = 1e-5
_VALUES_AT_ONCE = 1 << 16
_CONSTANTS = (
    "confidence", "odds", "vector_scale", "varies",
    "score_step", "mean_score", "score_squares", "vector_sum", "vector_squares",
)  # fmt: skip
FOR_RESTORING = slice(3)


class RoughPairs(NamedTuple):
    """Queries x targets, or what broadcasts to that."""

    n_genes: np.ndarray
    r: np.ndarray
    match: np.ndarray
    error: np.ndarray
    """The standard deviation of `match` about the exact one."""
    directed: np.ndarray


@dataclass(frozen=True)
class Sketches:
    vectors: np.ndarray
    """Signatures x padded genes: the match vector, within -127..127."""
    read_scores: Callable[[], np.ndarray]
    """Signatures x genes: 1 + ln(1 + s) in steps, and 0 where lacking. Only pairs without directions read it."""
    packed_masks: np.ndarray
    """The distinct gene lists, at 8 padded genes a byte."""
    mask_of: np.ndarray
    constants: np.ndarray
    """_CONSTANTS x signatures, not rounded. `varies` is 1, or NaN where every gene has one p."""

    def __len__(self) -> int:
        return len(self.vectors)

    @classmethod
    def of(cls, tables: Prepared, p: np.ndarray, effect: np.ndarray) -> "Sketches":
        """`tables` are these values, prepared."""
        codes, (steps, scales) = np.empty(p.shape, np.uint8), np.empty((2, len(p)))
        n_rows = max(1, _VALUES_AT_ONCE // max(p.shape[1], 1))
        for rows in (slice(start, start + n_rows) for start in range(0, len(p), n_rows)):
            scores = weights_and_scores(p[rows], np.float32)[1]
            scales[rows] = vector_scales(tables.planes[rows, VECTOR], scores, effect[rows])
            scores = np.log1p(scores)
            steps[rows] = np.fmax.reduce(scores, axis=1, initial=1e-6) / _SCORE_STEPS
            codes[rows] = np.fmax(scores / steps[rows, None].astype(np.float32) + 1.5, 0)
        varies = np.fmin.reduce(p, axis=1, initial=1) < np.fmax.reduce(p, axis=1, initial=0)
        sums, squares = tables.moments
        constants = [
            tables.confidence,
            null_odds(p),
            scales,
            np.where(varies, 1, np.nan),
            steps,
            tables.mean_score,
        ]
        return cls(
            padded(np.rint(tables.planes[:, VECTOR] * _LARGEST)),
            lambda: codes,
            np.packbits(padded(tables.masks), axis=1),
            tables.mask_of,
            np.array([*constants, squares[SCORE], sums[VECTOR], squares[VECTOR]], np.float32),
        )

    @classmethod
    def joined(cls, parts: list["Sketches"]) -> "Sketches":
        """Of parts on one gene axis."""
        return cls(
            np.vstack([part.vectors for part in parts]),
            lambda: np.vstack([part.read_scores() for part in parts]),
            *merged_masks([(part.packed_masks, part.mask_of) for part in parts]),
            np.hstack([part.constants for part in parts]),
        )

    @cached_property
    def masks(self) -> np.ndarray:
        return padded(np.unpackbits(self.packed_masks, axis=1)).view(bool)

    @property
    def confidence(self) -> np.ndarray:
        return self._constant("confidence")

    @cached_property
    def confidence_as_table(self) -> np.ndarray:
        """NaN for those that no other table can be scored against."""
        return self.confidence * self._constant("varies")

    @cached_property
    def directed(self) -> np.ndarray:
        return self._constant("vector_squares") > 0

    def moments_of(self, plane: int) -> tuple[np.ndarray, np.ndarray]:
        """Each signature's sum and sum of squares."""
        if plane == SCORE:
            return np.zeros(len(self), np.float32), self._constant("score_squares")
        return self._constant("vector_sum"), self._constant("vector_squares")

    def list_products(self, lists: Lists, genes: np.ndarray, plane: int) -> np.ndarray:
        """Lists x signatures. The lists lie on `genes`, which are columns here."""
        if plane == VECTOR and len(lists) == 1:
            vector = np.zeros(self.vectors.shape[1], np.int8)
            vector[genes[lists.genes]] = np.rint(lists.weights * _LARGEST)
            return one_pass(vector, np.ones_like(vector), self.vectors)[:1] / _LARGEST**2
        if plane == VECTOR:
            return lists.times(np.ascontiguousarray(self.vectors.T[genes]).astype(np.float32)) / _LARGEST
        found = np.empty((len(lists), len(self)), np.float32)
        step = max(len(lists), _VALUES_AT_ONCE // max(len(genes), 1))
        for rows in (slice(start, start + step) for start in range(0, len(self), step)):
            scores, present = self._decoded(self.read_scores()[rows].take(genes, axis=1), rows)
            found[:, rows] = lists.times(self._centred(scores, present, rows).T)
        return found

    def list_errors(self, plane: int, n_genes: np.ndarray, r: np.ndarray) -> np.ndarray:
        """Of the lists' r, which is lists x signatures."""
        if plane == SCORE:
            return _Z_ERROR / np.sqrt(n_genes) + _RELATIVE_Z_ERROR * np.abs(r)
        squares = self._constant("vector_squares") * _LARGEST**2
        return np.sqrt(2 * _ROUNDING_VARIANCE / np.maximum(squares, 1)) + _RELATIVE_ERROR * np.abs(r)

    def take(self, rows: slice | np.ndarray) -> "Sketches":
        used, mask_of = np.unique(self.mask_of[rows], return_inverse=True)
        scores = cache(lambda: self.read_scores()[rows])
        return Sketches(self.vectors[rows], scores, self.packed_masks[used], mask_of, self.constants[:, rows])

    def on_axis(self, columns: np.ndarray) -> "Sketches":
        """Move to another gene axis, given each new gene's column here, or -1."""

        def moved(values: np.ndarray) -> np.ndarray:
            return values.take(columns, axis=1) * (columns >= 0)

        return replace(
            self,
            vectors=padded(moved(self.vectors)),
            read_scores=cache(lambda: moved(self.read_scores())),
            packed_masks=np.packbits(padded(moved(self.masks)), axis=1),
        )

    def weights_and_scores(self, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        """GRS's w, and s less its mean; 0 where a gene is lacking."""
        scores, present = self._decoded(self.read_scores()[rows], rows)
        weights = bayes_factor(scores)
        weights *= self._constant("odds")[rows, None]
        weights += 1
        return np.divide(present, weights, out=weights), self._centred(scores, present, rows)

    def _decoded(self, codes: np.ndarray, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        """s, and 1 where the gene is present."""
        scores = codes.astype(np.float32)
        scores -= 1
        scores *= self._constant("score_step")[rows, None]
        np.exp(scores, out=scores)
        scores -= 1
        return scores, (codes > 0).astype(np.float32)

    def _centred(self, scores: np.ndarray, present: np.ndarray, rows: slice) -> np.ndarray:
        scores -= self._constant("mean_score")[rows, None]
        scores *= present
        return scores

    def _constant(self, name: str) -> np.ndarray:
        return self.constants[_CONSTANTS.index(name)]


def merged_masks(parts: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Of parts' masks and each signature's mask: the same for all of them, with no mask twice."""
    seen: dict[bytes, int] = {}
    numbers = [
        np.array([seen.setdefault(mask.tobytes(), len(seen)) for mask in masks], np.int32)
        for masks, _ in parts
    ]
    masks = np.frombuffer(bytearray().join(seen), parts[0][0].dtype).reshape(len(seen), parts[0][0].shape[1])
    return masks, np.concatenate([own[mask_of] for own, (_, mask_of) in zip(numbers, parts, strict=True)])


def rough_pairs(queries: Sketches, targets: Sketches) -> RoughPairs:
    """Of sketches on one gene axis. NaN where a pair surely cannot be scored."""
    of_lists = products(queries.masks.view(np.int8), targets.masks.view(np.int8))
    n = _by_pair(_by_pair(of_lists, targets.mask_of).T, queries.mask_of).T
    directed = queries.directed[:, None] & targets.directed
    with np.errstate(divide="ignore", invalid="ignore"):
        if directed.any():
            r, error = _correlations(queries, targets, n)
        else:
            r, error = np.empty((2, *directed.shape), np.float32)
        if not directed.all():
            for rows, columns in ((~queries.directed, True), (queries.directed, ~targets.directed)):
                rows, columns = np.flatnonzero(rows), np.flatnonzero(np.broadcast_to(columns, len(targets)))
                if len(rows) and len(columns):
                    some = targets if len(columns) == len(targets) else targets.take(columns)
                    cells = np.ix_(rows, columns)
                    r[cells], error[cells] = _agreements(queries.take(rows), some)
        is_scored = np.where(n >= MIN_GENES, np.float32(1), np.nan)
        factor = match_score(is_scored, n, queries.confidence_as_table, targets.confidence_as_table)
        r += 0 * factor
    return RoughPairs(n, r, r * factor, error * factor, directed)


def _by_pair(by_list: np.ndarray, mask_of: np.ndarray) -> np.ndarray:
    return by_list if by_list.shape[1] == 1 else by_list.take(mask_of, axis=1)


def _correlations(queries: Sketches, targets: Sketches, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """r of the match vectors over the common genes, and its error."""
    masks = queries.masks.view(np.int8)
    if len(queries) == 1:
        # A search is bound by memory, so it reads the targets once.
        crossed, *of_targets = one_pass(queries.vectors[0], masks[0], targets.vectors)[:, None]
    else:
        crossed = products(queries.vectors, targets.vectors)
        of_targets = [_by_pair(sums, queries.mask_of).T for sums in masked_moments(targets.vectors, masks)]
    of_queries = [
        _by_pair(sums, targets.mask_of)
        for sums in masked_moments(queries.vectors, targets.masks.view(np.int8))
    ]
    # Where the common genes all round to one value, r is 0 and may be anything.
    first, second = (
        1 / np.maximum(squares - sums * sums / n, _ROUNDING_VARIANCE)
        for sums, squares in (of_queries, of_targets)
    )
    r = crossed - of_queries[0] / n * of_targets[0]
    r *= np.sqrt(first)
    r *= np.sqrt(second)
    error = np.sqrt(_ROUNDING_VARIANCE * first + _ROUNDING_VARIANCE * second)
    return np.clip(r, -1, 1, out=r), error + _RELATIVE_ERROR * np.abs(r)


def _agreements(queries: Sketches, targets: Sketches) -> tuple[np.ndarray, np.ndarray]:
    """What stands in for r without effects, max(z, 0) / sqrt(n), and its error."""
    w1, c1 = queries.weights_and_scores(slice(None))
    masks = [side.masks[:, : w1.shape[1]].T.astype(np.float32) for side in (queries, targets)]
    n = (masks[0].T @ masks[1])[np.ix_(queries.mask_of, targets.mask_of)]
    crossed = np.empty((2, len(queries), len(targets)), np.float32)
    of_targets = np.empty((5, len(targets), len(queries.masks)), np.float32)
    step = max(len(queries), _VALUES_AT_ONCE // w1.shape[1])
    for start in range(0, len(targets), step):
        rows = slice(start, start + step)
        w2, c2 = targets.weights_and_scores(rows)
        crossed[:, :, rows] = w1 @ c2.T, c1 @ w2.T
        of_targets[:, rows] = _sums(w2, c2, masks[0])
    one = _centred(np.take(_sums(w1, c1, masks[1]), targets.mask_of, axis=2), n)
    two = _centred(of_targets.take(queries.mask_of, axis=2).swapaxes(1, 2), n)
    t = crossed[0] / one[0] - n * two[1] + crossed[1] / two[0] - n * one[1]
    z = t / np.sqrt((permutation_variance(n, one[2:], two[2:]) + one[4] + two[4]) * (n / (n - 1)))
    is_known = np.isfinite(z) & (one[4] > _FLAT * n) & (two[4] > _FLAT * n)
    r = np.where(is_known, np.maximum(z, 0) / np.sqrt(n), 0)
    return r, np.where(is_known, _Z_ERROR / np.sqrt(n) + _RELATIVE_Z_ERROR * r, 1)


def _sums(w: np.ndarray, c: np.ndarray, masks: np.ndarray) -> np.ndarray:
    return np.stack([terms @ masks for terms in (w, c, w * w, w * c, c * c)])


def _centred(sums: np.ndarray, n: np.ndarray) -> np.ndarray:
    """The means of w and c, and the sums of uu, uc and cc about them, for u = w / mean w."""
    w, c = sums[:2] / n
    return np.stack([w, c, np.maximum(sums[2] / (w * w) - n, 0), sums[3] / w - n * c, sums[4] - n * c * c])
