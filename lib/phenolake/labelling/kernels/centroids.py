"""Tissues as centroids, seen past whatever makes one tissue differ between studies and between people."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from phenolake.stats.products import Whole
from phenolake.stats.randomized_svd import leading_axes

_GENES = 4000
_NUISANCE_AXES = 200
_WITHIN_COHORTS = 0.7
# An axis of nuisance is halved where it holds this share of all nuisance variance.
_HALVING_SHARE = 3e-4
_GRAM_RIDGE = 0.5
_LEAST_EXPLAINED, _LEAST_NOISE = 0.03, 0.005


def group_means(values: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """Groups x columns, over the rows that have each value; NaN where none does."""
    rows = np.arange(len(groups))
    member = scipy.sparse.csr_array((np.ones(len(rows), values.dtype), (groups, rows)), (n_groups, len(rows)))
    with np.errstate(invalid="ignore"):
        means = member @ values
        gaps = np.flatnonzero(np.isnan(means).any(axis=0))
        means /= np.bincount(groups, minlength=n_groups).astype(values.dtype)[:, None]
        own = values.take(gaps, axis=1)
        known = ~np.isnan(own)
        means[:, gaps] = member @ np.where(known, own, 0) / (member @ known.astype(values.dtype))
    return means


@dataclass(frozen=True)
class Nesting:
    """Samples in cohorts, cohorts in studies of one class, studies in classes. Each counts once in the next."""

    cohort_of: np.ndarray
    study_of: np.ndarray
    class_of: np.ndarray
    n_classes: int

    @classmethod
    def of(cls, cohorts: np.ndarray, series: np.ndarray, classes: np.ndarray, n_classes: int) -> "Nesting":
        _, firsts, cohort_of = np.unique(cohorts, return_index=True, return_inverse=True)
        studies, study_of = np.unique(
            series[firsts].astype(np.int64) * n_classes + classes[firsts], return_inverse=True
        )
        return cls(cohort_of, study_of, studies % n_classes, n_classes)

    @property
    def n_series(self) -> np.ndarray:
        return np.bincount(self.class_of, minlength=self.n_classes)

    def means(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the cohorts, and of the classes."""
        cohorts = group_means(values, self.cohort_of, len(self.study_of))
        studies = group_means(cohorts, self.study_of, len(self.class_of))
        return cohorts, group_means(studies, self.class_of, self.n_classes)


@dataclass(frozen=True)
class Centroids:
    """Cosines under the metric I - axes axes', on weighted deviations from the centre of all classes."""

    genes: np.ndarray
    centre: np.ndarray
    weights: np.ndarray
    axes: np.ndarray
    directions: np.ndarray
    """Genes x classes, with the metric multiplied in; 0 for a class without samples."""
    gram: np.ndarray
    """The cosines between the classes."""

    @classmethod
    def fit(cls, values: np.ndarray, nesting: Nesting) -> "Centroids":
        cohorts, classes = nesting.means(values)
        n_known = np.maximum((~np.isnan(classes)).sum(axis=0), 1)
        centre = np.nansum(classes, axis=0) / n_known
        between = np.nan_to_num(classes - centre)
        spread = (between**2).sum(axis=0) / n_known
        nuisance, noise = _nuisance(values, cohorts, classes, nesting)
        genes = np.sort(np.argsort(-spread / noise, kind="stable")[:_GENES])
        weights = np.sqrt(spread[genes]) / noise[genes]
        weights = (weights / max(weights.max(), 1e-30)).astype(np.float32)
        nuisance = nuisance.take(genes, axis=1).compress(nuisance.any(axis=1), axis=0)
        nuisance *= weights
        axes = _shrinking_axes(nuisance)
        centroids = between[:, genes] * weights
        directions = centroids - centroids @ axes @ axes.T
        lengths = np.sqrt(np.maximum(np.vecdot(directions, centroids), 1e-30))[:, None]
        gram = (directions / lengths) @ (centroids / lengths).T
        return cls(
            genes,
            *(a.astype(np.float32) for a in (centre[genes], weights, axes, (directions / lengths).T, gram)),
        )

    def cosines(self, values: np.ndarray) -> np.ndarray:
        """Samples x classes. A gene that a sample lacks counts as being at the centre."""
        deviations = values.take(self.genes, axis=1, mode="wrap")
        deviations -= self.centre
        deviations *= self.weights
        deviations[np.isnan(deviations)] = 0
        whole = Whole.of(deviations)
        removed, along = np.split(whole.dots(self._axes_and_directions), [self.axes.shape[1]], axis=1)
        squares = whole.lengths**2 - np.vecdot(removed, removed)
        return along / np.sqrt(np.maximum(squares, 1e-30))[:, None]

    @cached_property
    def _axes_and_directions(self) -> Whole:
        return Whole.of(np.hstack([self.axes, self.directions]).T)


def _nuisance(
    values: np.ndarray, cohorts: np.ndarray, classes: np.ndarray, nesting: Nesting
) -> tuple[np.ndarray, np.ndarray]:
    """Rows that show how one class varies, a study weighing as one; and each gene's moderated variance in them."""
    per_study = np.bincount(nesting.study_of)[nesting.study_of]
    per_sample = (np.bincount(nesting.cohort_of) * per_study)[nesting.cohort_of]
    rows = np.empty((len(cohorts) + len(values), values.shape[1]), values.dtype)
    for out, own, means, mean_of in (
        (rows[: len(cohorts)], cohorts, classes, nesting.class_of[nesting.study_of]),
        (rows[len(cohorts) :], values, cohorts, nesting.cohort_of),
    ):
        np.subtract(own, means.take(mean_of, axis=0, out=out, mode="wrap"), out=out)
    rows *= np.r_[per_study**-0.5, _WITHIN_COHORTS * per_sample**-0.5].astype(rows.dtype)[:, None]
    missing = np.isnan(rows)
    rows[missing] = 0
    variances = np.einsum("ij,ij->j", rows, rows) / np.maximum(
        1 - missing.sum(axis=0) / max(len(rows), 1), 0.1
    )
    return rows, variances + np.median(variances) + 1e-9


def _shrinking_axes(nuisance: np.ndarray) -> np.ndarray:
    if not nuisance.any():
        return np.zeros((nuisance.shape[1], 1))
    variances, axes = leading_axes(
        lambda basis: (nuisance.T @ (nuisance @ basis.astype(nuisance.dtype))).astype(float),
        nuisance.shape[1],
        min(_NUISANCE_AXES, len(nuisance)),
    )
    return axes * np.sqrt(variances / (variances + _HALVING_SHARE * np.square(nuisance).sum(dtype=float)))


class Overlap(NamedTuple):
    """What `evidence` needs of the cosines between the classes."""

    inverse: np.ndarray
    n_classes: int

    @classmethod
    def of(cls, gram: np.ndarray) -> "Overlap":
        inverse = np.linalg.inv(gram.astype(float) + _GRAM_RIDGE * np.eye(len(gram)))
        return cls(inverse, int(np.count_nonzero(gram.diagonal())))


def evidence(cosines: np.ndarray, overlap: Overlap, withheld: np.ndarray | None = None) -> np.ndarray:
    """Samples x classes x 4, from the cosines with each class.

    A tumour or a noisy array is far from every centroid, so the cosine is also given as a share of what all classes
    together explain, and the class's own part of that is set against the other classes' parts. `withheld` names a
    class for each sample that the others must do without.
    """
    inverse = overlap.inverse
    parts = cosines @ inverse
    if withheld is not None:
        parts -= (parts[np.arange(len(parts)), withheld] / inverse[withheld, withheld])[:, None] * inverse[
            withheld
        ]
    explained = np.sqrt(np.maximum(np.vecdot(parts, cosines), 0))[:, None] + _LEAST_EXPLAINED
    others = np.sort(parts**2, axis=1)[:, :-2].sum(axis=1, keepdims=True) / max(overlap.n_classes - 2, 1)
    standing = np.arcsinh(parts / (3 * np.sqrt(others + _LEAST_NOISE**2))) / 3
    return np.stack([cosines, cosines / explained, standing, np.broadcast_to(explained, parts.shape)], axis=2)
