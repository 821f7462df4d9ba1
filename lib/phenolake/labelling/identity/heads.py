"""The linear models behind an identity, fitted to one set of series, and their raw readings of samples."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from phenolake.labelling.identity.syllabus import MATERIALS, NO_CLASS, Syllabus
from phenolake.labelling.kernels.centroids import Centroids, Nesting
from phenolake.labelling.kernels.enrichment import Enrichment
from phenolake.labelling.kernels.linear import Linear
from phenolake.labelling.kernels.ridge import against_controls, balanced_weights, fit_ridge
from phenolake.labelling.sample_facts import CELL_LINE, DISEASED, TUMOUR

_PER_COHORT = 12
_MOST_EXAMPLES = 2000
_MOST_GENES = 7500
_GENES_AT_ONCE = 512
_NO_AND_YES = np.array([[-1.0], [1.0]])


def stretched(ranks: np.ndarray) -> np.ndarray:
    """Ranks with their top, where tissue genes stand, a little wider."""
    distances = np.float32(1.3) - ranks
    return np.negative(np.log(distances, out=distances), out=distances)


def choose_examples(samples: pd.DataFrame) -> np.ndarray:
    """Ascending rows of the reference: a few of every cohort, and of every class in turn if that is too many."""
    in_cohort = samples.groupby("cohort").cumcount().to_numpy()
    order = np.argsort(in_cohort, kind="stable")[: np.count_nonzero(in_cohort < _PER_COHORT)]
    turn = samples.iloc[order].groupby(["organ", "status", "material"]).cumcount().to_numpy()
    return np.sort(order[np.argsort(turn, kind="stable")[:_MOST_EXAMPLES]])


class Examples(NamedTuple):
    """The samples that heads are fitted to, so that a fit costs the same however large the reference is."""

    rows: np.ndarray
    genes: np.ndarray
    """Positions in the universe."""
    centre: np.ndarray
    values: np.ndarray
    """Stretched ranks less the centre; NaN where missing."""

    @classmethod
    def of(cls, rows: np.ndarray, ranks: np.ndarray) -> "Examples":
        """`ranks` is overwritten."""
        values, centre, scatter = ranks, *np.empty((2, ranks.shape[1]), np.float32)
        for start in range(0, ranks.shape[1], _GENES_AT_ONCE):
            some = slice(start, start + _GENES_AT_ONCE)
            own = stretched(ranks[:, some])
            centre[some] = np.nansum(own, axis=0, dtype=float) / np.maximum((~np.isnan(own)).sum(axis=0), 1)
            own -= centre[some]
            values[:, some], scatter[some] = own, np.nansum(own**2, axis=0)
        genes = np.sort(np.argsort(-scatter, kind="stable")[:_MOST_GENES])
        return cls(rows, genes, centre[genes], values.take(genes, axis=1))


class Readings(NamedTuple):
    """Samples first. Scores are NaN where the training series could not teach them."""

    cosines: np.ndarray
    """x 2 x classes: past the nuisance, and in the reference's own similarity."""
    enrichment: np.ndarray
    """x classes."""
    nearest: np.ndarray
    """The most similar reference sample."""
    tumour: np.ndarray
    """x classes: against each class's controls, or where it has none against those of all."""
    material: np.ndarray
    answers: np.ndarray
    """x questions."""


@dataclass(frozen=True)
class Heads:
    genes: np.ndarray
    centre: np.ndarray
    centroids: Centroids
    vectors: np.ndarray
    """Each class's unit vector in the reference's own similarity."""
    n_series: np.ndarray
    linear: Linear
    """The columns of tumour, material and answers."""

    @classmethod
    def fit(
        cls, syllabus: Syllabus, examples: Examples, vectors: np.ndarray, training: np.ndarray
    ) -> "Heads":
        """`vectors` are the examples' own, and `training` is a mask of the reference."""
        kept = training[examples.rows]
        rows, values = examples.rows[kept], examples.values[kept]
        samples, n_classes = syllabus.samples.iloc[rows], len(syllabus.classes)
        cohorts, series, classes = (samples[name].to_numpy() for name in ("cohort", "series", "organ"))
        classed = classes != NO_CLASS
        nesting = Nesting.of(cohorts[classed], series[classed], classes[classed], n_classes)
        means = np.nan_to_num(nesting.means(vectors[kept][classed])[1])
        means /= np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-30)
        centroids = Centroids.fit(values if classed.all() else values[classed], nesting)
        values[np.isnan(values)] = 0
        materials = pd.Index(MATERIALS).get_indexer(samples["material"])
        scores = [
            _tumour(samples, values, syllabus.classes["is_solid"].to_numpy(bool)),
            _regress(cohorts, series, values, materials, np.eye(len(MATERIALS))),
        ]
        for yes, no in map(syllabus.sides, range(len(syllabus.questions))):
            asked = (yes | no)[rows]
            sides = yes[rows][asked].astype(int)
            scores.append(_regress(cohorts[asked], series[asked], values[asked], sides, _NO_AND_YES))
        return cls(examples.genes, examples.centre, centroids, means, nesting.n_series, Linear.joined(scores))

    @property
    def grams(self) -> np.ndarray:
        return np.array([self.centroids.gram, self.vectors @ self.vectors.T])

    def read(
        self,
        ranks: np.ndarray,
        vectors: np.ndarray,
        similarity: np.ndarray,
        classes: Enrichment,
        order: np.ndarray | None = None,
    ) -> Readings:
        """The float32 readings do not depend on how rows were blocked. `order` is as for `classes.scores`."""
        values = stretched(ranks.take(self.genes, axis=1, mode="wrap"))
        values -= self.centre
        cosines = np.stack([self.centroids.cosines(values), vectors.astype(float) @ self.vectors.T], axis=1)
        scores = self.linear.scores(values)
        ends = np.cumsum([len(self.vectors), len(MATERIALS)])
        compared = classes.scores(similarity, order), np.fmax(similarity, -2).argmax(axis=1)
        return Readings(
            cosines.astype(np.float32), *compared, *np.split(scores.astype(np.float32), ends, axis=1)
        )


def _tumour(samples: pd.DataFrame, values: np.ndarray, is_solid: np.ndarray) -> Linear:
    """One direction away from an organ's own controls serves all solid organs, and another the blood."""
    organs, series, cohorts = (samples[name].to_numpy() for name in ("organ", "series", "cohort"))
    is_tumour, is_control = (samples["status"] == TUMOUR).to_numpy(), samples["is_control"].to_numpy()
    is_control = is_control & (organs != NO_CLASS)
    known = (is_tumour | is_control | (samples["status"] == DISEASED)) & (samples["material"] != CELL_LINE)
    # The last place serves the samples of no class.
    kind_of = np.r_[~is_solid, False].astype(int)
    found = replace(_untaught(2, values), origins=np.zeros((len(kind_of), values.shape[1]), np.float32))
    for kind in range(2):
        rows = np.flatnonzero(known.to_numpy() & (kind_of[organs] == kind))
        if is_tumour[rows].any() and is_control[rows].any():
            baselines, distances, differences = against_controls(
                values[rows], organs[rows], series[rows], is_tumour[rows], is_control[rows], len(is_solid)
            )
            sides = is_tumour[rows].astype(int)
            weights = balanced_weights(cohorts[rows], sides)
            slopes, intercepts = fit_ridge(distances, _NO_AND_YES[sides], weights, series[rows], differences)
            found.slopes[kind], found.intercepts[kind] = slopes[0], intercepts[0]
            found.origins[kind_of == kind] = baselines[kind_of == kind]
    return Linear(found.slopes, found.origins[:-1], kind_of[:-1], found.intercepts[kind_of[:-1]])


def _regress(
    cohorts: np.ndarray, series: np.ndarray, values: np.ndarray, sides: np.ndarray, targets: np.ndarray
) -> Linear:
    if len(set(sides)) < 2:
        return _untaught(targets.shape[1], values)
    origin, weights = values.mean(axis=0), balanced_weights(cohorts, sides)
    slopes, intercepts = fit_ridge(values - origin, targets[sides], weights, series)
    return Linear(slopes, np.tile(origin, (len(slopes), 1)), np.arange(len(slopes)), intercepts)


def _untaught(n_scores: int, values: np.ndarray) -> Linear:
    slopes, origins = np.zeros((2, n_scores, values.shape[1]), np.float32)
    return Linear(slopes, origins, np.arange(n_scores), np.full(n_scores, np.nan))
