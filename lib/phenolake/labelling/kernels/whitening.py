"""The two similarities. Each turns rank vectors into unit vectors, whose dot product is the similarity."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from phenolake.stats.randomized_svd import leading_axes

_TOP_RANK_MARGIN = 0.1
# With an axis for every sample, whitening leaves all samples equally far apart.
_SAMPLES_PER_AXIS = 4
_FEWEST_AXES = 12


@dataclass(frozen=True)
class Correlation:
    """Spearman's correlation over the gene universe."""

    mean_ranks: np.ndarray
    """What a gene takes in a sample that lacks it."""

    @property
    def genes(self) -> np.ndarray:
        return np.arange(len(self.mean_ranks))

    def embed(self, ranks: np.ndarray) -> np.ndarray:
        """Samples x universe, centred and of unit length."""
        filled = np.array(ranks, np.float32, order="C")
        np.copyto(filled, self.mean_ranks, where=np.isnan(filled))
        filled -= filled.mean(axis=1, keepdims=True)
        return _unit_rows(filled)

    def deviations(self, ranks: np.ndarray) -> np.ndarray:
        return np.nan_to_num(ranks - self.mean_ranks)

    def loadings(self, directions: np.ndarray) -> np.ndarray:
        return directions


@dataclass(frozen=True)
class Whitening:
    """The cosine on a reference's principal axes, each scaled down by its spread."""

    genes: np.ndarray
    """Positions in the universe."""
    centre: np.ndarray
    axes: np.ndarray
    """float64 genes x axes, with the genes' weights and the axes' scales multiplied in."""

    def embed(self, ranks: np.ndarray) -> np.ndarray:
        """Samples x axes, of unit length."""
        return _unit_rows(self.deviations(ranks) @ self.axes).astype(np.float32)

    def deviations(self, ranks: np.ndarray) -> np.ndarray:
        """Samples x `genes`: the distance from the centre, 0 for a gene that a sample lacks."""
        # The reference's ranks lie gene by gene, and `take` would first copy all of them.
        own = ranks.take(self.genes, axis=1) if ranks.flags.c_contiguous else ranks[:, self.genes]
        return _from_centre(own, self.centre)

    def loadings(self, directions: np.ndarray) -> np.ndarray:
        """Directions x `genes`: what a deviation of 1 in the gene adds along the direction."""
        return directions @ self.axes.T


def similarities(queries: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Products in float64, so that the float32 result does not depend on how rows were blocked."""
    return (queries.astype(np.float64) @ reference.astype(np.float64).T).astype(np.float32)


def emphasised(ranks: np.ndarray) -> np.ndarray:
    """Stretch the top ranks, where tissue genes stand, and squeeze the bottom, which is mostly noise."""
    distances = np.subtract(1 + _TOP_RANK_MARGIN, ranks, dtype=np.float64)
    return np.negative(np.log(distances, out=distances), out=distances)


def fit_whitening(
    blocks: Iterable[tuple[np.ndarray, np.ndarray]],
    genes: np.ndarray,
    weights: np.ndarray,
    centre: np.ndarray,
    n_axes: int,
) -> Whitening:
    """Find the axes in one pass over blocks of (samples x `genes` ranks, each sample's weight).

    `weights` and `centre` are those of `genes`. An axis of variance v is divided by sqrt(v + s), where s is
    the middle axis's variance: the large axes count alike, and the small ones, mostly noise, fade out.
    """
    weights, centre = weights.astype(np.float64), centre.astype(np.float64)
    scatter, sums, mass, n = np.zeros((len(genes), len(genes))), np.zeros(len(genes)), 0.0, 0
    for ranks, masses in blocks:
        roots = np.sqrt(masses)
        rows = _from_centre(ranks, centre) * roots[:, None]
        scatter += rows.T @ rows
        sums, mass, n = sums + roots @ rows, mass + masses.sum(), n + len(rows)
    shift = sums / (mass or 1)
    scatter -= np.outer(sums, shift)
    scatter *= np.outer(weights, weights)
    n_axes = min(n_axes, max(n // _SAMPLES_PER_AXIS, _FEWEST_AXES))
    variances, axes = leading_axes(scatter.__matmul__, len(genes), n_axes, iterations=3)
    variances, axes = variances[:n_axes], axes[:, :n_axes]
    if not len(variances):
        return Whitening(genes, centre, np.zeros((len(genes), 1)))
    scales = np.sqrt(variances + variances[len(variances) // 2])
    return Whitening(genes, centre + shift, weights[:, None] * axes / scales)


def _from_centre(ranks: np.ndarray, centre: np.ndarray) -> np.ndarray:
    deviations = emphasised(ranks)
    deviations -= centre
    deviations[np.isnan(deviations)] = 0
    return deviations


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    rows /= np.maximum(np.sqrt(np.vecdot(rows, rows)), 1e-30)[:, None]
    return rows
