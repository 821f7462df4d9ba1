"""Signatures that name only their changed genes, and their correlations with tables and with each other.

A gene that a table lacks is unknown, but one that a list lacks is unchanged. So a list is a vector that is 0
almost everywhere, and it is correlated with a table over all of the table's genes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
import scipy

from phenolake.signatures.kernels.grs import MIN_GENES
from phenolake.signatures.kernels.grs_weights import Prepared, weights_and_scores
from phenolake.signatures.kernels.match_score import capped, match_vector
from phenolake.signatures.scoring.kernels.null import TABLE_KURTOSIS
from phenolake.stats.compiled import compiled

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Term = Callable[[np.ndarray], np.ndarray]

SCORE, VECTOR = 1, 2
"""The planes of a table that lists are set against: -log10 p less its mean, and the match vector."""
UNIVERSE = 15_000
"""The genes that two lists are taken to be drawn from, as neither says."""
_LARGEST_LISTED_P = 0.1
_ENOUGH_TO_SEE_A_GAP = 50
_PRIOR_LISTED_GENES = 20
_FEW = 2
_STEPS_AN_OVERLAP = 8


@dataclass(frozen=True)
class Lists:
    """Compressed sparse rows over a block's genes."""

    rows: np.ndarray
    """Which of the block's signatures these are."""
    starts: np.ndarray
    genes: np.ndarray
    weights: np.ndarray
    directed: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def matrix(self, n_genes: int) -> "csr_array | np.ndarray":
        """Lists x genes; dense for a few lists."""
        if len(self) <= _FEW:
            dense = np.zeros((len(self), n_genes), self.weights.dtype)
            dense[np.repeat(np.arange(len(self)), np.diff(self.starts)), self.genes] = self.weights
            return dense
        return scipy.sparse.csr_array((self.weights, self.genes, self.starts), (len(self), n_genes))

    def times(self, columns: np.ndarray) -> np.ndarray:
        """The product with genes x columns. One query does without scipy, whose import would take longer."""
        if columns.shape[1] <= _FEW:
            return np.stack([self.sums(self.weights * column[self.genes]) for column in columns.T], axis=1)
        return np.asarray(self.matrix(len(columns)) @ columns)

    def on_axis(self, places: np.ndarray) -> "Lists":
        """Given each gene's place on another axis, or -1, the lists without the genes that it lacks."""
        moved = places[self.genes]
        kept = moved >= 0
        starts = np.append(0, np.cumsum(kept))[self.starts]
        return replace(self, starts=starts, genes=moved[kept], weights=self.weights[kept])

    def take(self, rows: np.ndarray) -> "Lists":
        """Those among some rising rows of the block, which become all of its rows."""
        numbers, places = places_among(self.rows, rows)
        lengths = np.diff(self.starts)[numbers]
        starts = np.append(0, np.cumsum(lengths))
        own = np.repeat(self.starts[numbers] - starts[:-1], lengths) + np.arange(starts[-1])
        return Lists(places, starts, self.genes[own], self.weights[own], self.directed[numbers])

    @classmethod
    def joined(cls, parts: Sequence["Lists"], first_rows: Sequence[int]) -> "Lists":
        """Of blocks on one gene axis, laid end to end."""
        return cls(
            np.concatenate([part.rows + first for part, first in zip(parts, first_rows, strict=True)]),
            np.append(0, np.concatenate([np.diff(part.starts) for part in parts]).cumsum()),
            *(
                np.concatenate([getattr(part, name) for part in parts])
                for name in ("genes", "weights", "directed")
            ),
        )

    def by_gene(self, n_genes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Compressed sparse columns: where each gene starts, the lists that name it, and their weights."""
        owners, weights = self._by_gene
        return np.append(0, np.bincount(self.genes, minlength=n_genes).cumsum()), owners, weights

    @cached_property
    def _by_gene(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.genes)
        return np.repeat(np.arange(len(self), dtype=np.uint32), np.diff(self.starts))[order], self.weights[
            order
        ]

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Per list, of one value for each listed gene."""
        sums = np.add.reduceat(np.append(values, 0), self.starts[:-1], dtype=np.float64)
        return np.where(np.diff(self.starts) > 0, sums, 0)


class ListPairs(NamedTuple):
    """Lists x the other side's signatures; NaN where a pair cannot be scored."""

    n_genes: np.ndarray
    """The listed genes that the other side has."""
    r: np.ndarray
    match: np.ndarray
    directed: np.ndarray
    n_independent: np.ndarray
    """1 / the variance of r if genes were independent."""
    kurtosis: np.ndarray
    """The product of the two vectors' kurtoses."""


class Tables(Protocol):
    """What lists are correlated with: exact tables, or sketches."""

    @property
    def masks(self) -> np.ndarray: ...
    @property
    def mask_of(self) -> np.ndarray: ...
    @property
    def confidence(self) -> np.ndarray: ...
    @property
    def directed(self) -> np.ndarray: ...
    def moments_of(self, plane: int) -> tuple[np.ndarray, np.ndarray]: ...
    def list_products(self, lists: Lists, genes: np.ndarray, plane: int) -> np.ndarray: ...


class _ExactTables:
    def __init__(self, tables: Prepared) -> None:
        self._tables, self.masks, self.mask_of = tables, tables.masks, tables.mask_of
        self.confidence, self.directed = tables.confidence, tables.directed

    def moments_of(self, plane: int) -> tuple[np.ndarray, np.ndarray]:
        sums, squares = self._tables.moments[:, plane]
        return sums, squares

    def list_products(self, lists: Lists, genes: np.ndarray, plane: int) -> np.ndarray:
        values = self._tables.planes[:, plane, genes].T
        return replace(lists, weights=lists.weights.astype(values.dtype)).times(values)


def places_among(members: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of two rising arrays of rows, where each has those that both have."""
    numbers = members.searchsorted(rows)
    places = np.flatnonzero(np.append(members, -1)[numbers] == rows)
    return numbers[places], places


def is_plain(p: np.ndarray) -> np.ndarray:
    """Per row of signatures x genes, whether it has no p-values: every gene that it lists has a p of 0."""
    return np.fmax.reduce(p, axis=1, initial=-1) == 0


def is_list(p: np.ndarray, effect: np.ndarray) -> np.ndarray:
    """Per row, whether it lacks unchanged genes: it is plain, or a table that was cut by p or by effect."""
    highest = np.fmax.reduce(p, axis=1, initial=-1)
    found = (highest >= 0) & (highest <= _LARGEST_LISTED_P)
    mostly_small = 2 * (p < 0.05).sum(axis=1) > (~np.isnan(p)).sum(axis=1)
    for row in np.flatnonzero(~found & mostly_small):
        found[row] = has_gap(effect[row])
    return found


def has_gap(effect: np.ndarray) -> bool:
    """Whether the effects near 0 have been cut out."""
    sizes = np.abs(effect[np.isfinite(effect)])
    return len(sizes) >= _ENOUGH_TO_SEE_A_GAP and bool(sizes.min() > 0.2 * np.median(sizes))


def prepare_lists(p: np.ndarray, effect: np.ndarray) -> Lists:
    """The lists among signatures x genes, weighted as far as they have p-values and effects."""
    rows = np.flatnonzero(is_list(p, effect))
    genes, weights, directed = [np.empty(0, np.intp)], [np.empty(0)], []
    for row in rows:
        own = np.flatnonzero(~np.isnan(p[row]))
        listed_p, listed_effect = p[row, own][None], effect[row, own][None]
        score = weights_and_scores(listed_p)[1] if listed_p.any() else np.ones(listed_p.shape)
        directed.append(bool(np.nan_to_num(listed_effect).any()))
        (vector,) = match_vector(score, listed_effect) if directed[-1] else capped(score)
        genes.append(own[vector != 0])
        weights.append(vector[vector != 0] / np.abs(vector).max())
    starts = np.cumsum([len(own) for own in genes])
    listed = np.concatenate(genes, dtype=np.int32), np.concatenate(weights, dtype=np.float32)
    return Lists(rows, starts, *listed, np.array(directed, bool))


def against_tables(lists: Lists, given: Prepared | Tables) -> ListPairs:
    """The lists lie on the tables' axis. Without directions, their sizes are set against -log10 p."""
    used, genes = np.unique(lists.genes, return_inverse=True)
    lists = replace(lists, genes=genes)
    tables: Tables = _ExactTables(given) if isinstance(given, Prepared) else given
    masks = tables.masks[:, used].T.astype(np.float64)
    # With one gene list, what depends on it alone stays a column.
    mask_of = tables.mask_of[: 1 if len(tables.masks) == 1 else None]
    n = tables.masks.sum(axis=1)[mask_of]

    def over_common(weights: np.ndarray) -> np.ndarray:
        return replace(lists, weights=weights.astype(np.float64)).times(masks)[:, mask_of]

    n_listed, squares = over_common(np.ones(len(genes))), over_common(np.square(lists.weights, dtype=float))

    def correlation(weights: np.ndarray, plane: int) -> np.ndarray:
        total, (sums, table_squares) = over_common(weights), tables.moments_of(plane)
        products = tables.list_products(replace(lists, weights=weights), used, plane)
        spreads = (squares - total**2 / n) * (table_squares - sums**2 / n)
        # A list that holds all of a table's genes says nothing about which of them changed.
        varies = (spreads > 1e-6 * squares * table_squares) & (n_listed >= MIN_GENES)
        return np.where(varies, (products - total * sums / n) / np.sqrt(spreads), np.nan)

    directed = np.outer(lists.directed, tables.directed)
    with np.errstate(divide="ignore", invalid="ignore"):
        r = correlation(lists.weights, VECTOR) if directed.any() else np.zeros(directed.shape)
        if not directed.all():
            r = np.where(directed, r, np.maximum(correlation(np.abs(lists.weights), SCORE), 0))
        match = r * tables.confidence * _shrinkage(n_listed)
        kurtosis = TABLE_KURTOSIS * n / n_listed
    return ListPairs(*np.broadcast_arrays(n_listed, r, match, directed, n, kurtosis))


def against_lists(queries: Lists, targets: Lists, places: np.ndarray, n_target_genes: int) -> ListPairs:
    """`places` gives each of the queries' genes its place among the targets' genes, or -1."""
    shared, crossed, size_crossed, squares_crossed, signed_squares = _overlaps(
        queries.on_axis(places), targets, n_target_genes
    )

    def sums(term: Term) -> tuple[np.ndarray, np.ndarray]:
        first, second = (side.sums(term(side.weights.astype(float))) for side in (queries, targets))
        return first[:, None], second

    sizes, squares = sums(np.ones_like), sums(np.square)
    shorter = np.minimum(*sizes)
    n = (
        np.maximum(UNIVERSE, np.add(*sizes))
        if sizes[0].max() + sizes[1].max() > UNIVERSE
        else np.float64(UNIVERSE)
    )

    def correlation(term: Term, products: np.ndarray) -> np.ndarray:
        first, second = sums(term)
        r = products - first / n * second
        for own, size, total in zip(squares, sizes, (first, second), strict=True):
            r *= np.where(size >= MIN_GENES, (own - total**2 / n) ** -0.5, np.nan)
        return r

    directed = np.outer(queries.directed, targets.directed)
    with np.errstate(divide="ignore", invalid="ignore"):
        r = correlation(np.positive, crossed)
        if not directed.all():
            r = np.where(directed, r, np.maximum(correlation(np.abs, size_crossed), 0))
        # Lists from one small platform overlap far more than UNIVERSE allows. Their disagreements show it.
        disagreeing = (squares_crossed - np.abs(signed_squares)) * directed
        n_independent = 1 / np.maximum(1 / n, disagreeing * (1 / squares[0]) * (1 / squares[1]))
        kurtosis = (n / sizes[0]) * (n / sizes[1])
        return ListPairs(shared, r, r * _shrinkage(shorter), directed, n_independent, kurtosis)


def _overlaps(queries: Lists, targets: Lists, n_genes: int) -> np.ndarray:
    """5 x queries x targets: over the genes that both list, sums of 1, x, |x|, x^2 and x |x|, for x their product."""
    sums = np.zeros((5, len(queries), len(targets)))
    if len(queries) > _FEW:
        steps = len(queries.genes) * (1 + len(targets.genes) // n_genes) + len(targets.genes)
        _add_overlaps.for_steps(_STEPS_AN_OVERLAP * steps)(
            queries.starts, queries.genes, queries.weights, *targets.by_gene(n_genes), sums
        )
        return sums
    for number, vector in enumerate(queries.matrix(n_genes)):
        met = np.flatnonzero((vector != 0).take(targets.genes))
        x = vector[targets.genes[met]].astype(float) * targets.weights[met]
        owners = targets.starts.searchsorted(met, "right") - 1
        sums[:, number] = [
            np.bincount(owners, term, len(targets)) for term in (x != 0, x, abs(x), x * x, x * abs(x))
        ]
    return sums


@compiled()
def _add_overlaps(
    starts: np.ndarray,
    genes: np.ndarray,
    weights: np.ndarray,
    gene_starts: np.ndarray,
    owners: np.ndarray,
    owners_weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    for query in range(len(starts) - 1):
        own = np.zeros((sums.shape[2], 5))
        for entry in range(starts[query], starts[query + 1]):
            weight = np.float64(weights[entry])
            for other in range(gene_starts[genes[entry]], gene_starts[genes[entry] + 1]):
                x, target = weight * owners_weights[other], owners[other]
                own[target, 0] += 1
                own[target, 1] += x
                own[target, 2] += abs(x)
                own[target, 3] += x * x
                own[target, 4] += x * abs(x)
        for term in range(5):
            for target in range(len(own)):
                sums[term, query, target] = own[target, term]


def _shrinkage(n_listed: np.ndarray) -> np.ndarray:
    return n_listed / (n_listed + _PRIOR_LISTED_GENES)
