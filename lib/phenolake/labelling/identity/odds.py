"""The probability of each class, learnt from samples that were read without their series."""

from typing import NamedTuple

import numpy as np

from phenolake.labelling.identity.calibration import cohort_weights
from phenolake.labelling.identity.heads import Readings
from phenolake.labelling.identity.syllabus import NO_CLASS, Syllabus
from phenolake.labelling.kernels.calibrators import choice_probabilities, fit_choice
from phenolake.labelling.kernels.centroids import Overlap, evidence
from phenolake.labelling.kernels.false_positives import Null

# Where few samples can be left out, a class is likely once it holds most of what is explained.
_PRIOR = np.array([0, 4, 4, 0, 0, 4, 0, 0, 0, 0, 0, 0, -7.0])
_PULL, _OWN_PULL = 0.003, 2.0
# How often a sample is taken to be of a tissue that the reference lacks, for each one that it has.
_UNSEEN = 0.15
# A class of n samples weighs as n^0.3.
_CLASS_DISCOUNT = 0.7
# The bar for a call is the lowest of these at which few enough samples get a wrong one.
_BARS, _MOST_WRONG = np.arange(12, 17) / 20, 0.015
_ROWS_AT_ONCE = 1024


class HeldOut(NamedTuple):
    """Every reference sample, read by heads that were fitted without its fold."""

    syllabus: Syllabus
    readings: Readings
    enrichment_without: np.ndarray
    """As in the readings, but with the sample's own class withheld too."""
    folds: np.ndarray
    grams: np.ndarray
    n_series: np.ndarray
    """Both by fold."""

    @property
    def offered(self) -> np.ndarray:
        """Samples x classes: whether the heads that read the sample had the class."""
        return self.n_series[self.folds] > 0

    def features(self, rows: np.ndarray, null: Null, withheld: bool = False) -> np.ndarray:
        features = np.empty((len(rows), len(self.syllabus.classes), len(_PRIOR)))
        enrichment = self.enrichment_without if withheld else self.readings.enrichment
        for fold in np.unique(self.folds[rows]):
            places = self.folds[rows] == fold
            own = rows[places]
            without = self.syllabus.samples["organ"].to_numpy()[own] if withheld else None
            overlaps = [*map(Overlap.of, self.grams[fold])]
            seen = self.readings.cosines[own], enrichment[own], overlaps, self.n_series[fold]
            features[places] = class_features(*seen, null, without)
        return features


def class_features(
    cosines: np.ndarray,
    enrichment: np.ndarray,
    overlaps: list[Overlap],
    n_series: np.ndarray,
    null: Null,
    withheld: np.ndarray | None = None,
) -> np.ndarray:
    """Samples x classes x features: the centroids' evidence in both similarities, Concordia's, the series, and 1."""
    views = [evidence(cosines[:, view], overlap, withheld) for view, overlap in enumerate(overlaps)]
    crowding = enrichment, null.standardised(enrichment) / 5, -np.log(null.rates(enrichment)) / 5
    others = np.broadcast_arrays(*crowding, np.log(np.clip(n_series, 1, 10)), 1)
    return np.concatenate([*views, np.stack(others, axis=2)], axis=2)


class ClassOdds(NamedTuple):
    null: Null
    """Of each class's enrichment score."""
    coefficients: np.ndarray
    intercepts: np.ndarray
    least_cosine: np.ndarray
    """One number. Below it a sample is like nothing in the reference, whichever class is nearest."""
    bar: np.ndarray
    """One number: the probability that a call needs."""

    @classmethod
    def fit(
        cls, held: HeldOut, counted: np.ndarray, examples: np.ndarray, own_cosines: np.ndarray
    ) -> "ClassOdds":
        """Each example counts as it is, and again with its class withheld, when the right answer is "none".

        `own_cosines` are some samples' with their own class, for a reference in which none can be left out.
        """
        organs = held.syllabus.samples["organ"].to_numpy()
        is_own = organs[:, None] == np.arange(len(held.syllabus.classes))
        null = Null.of(np.ascontiguousarray(held.readings.enrichment.T), (held.offered & ~is_own).T & counted)
        rows = examples[counted[examples] & (organs[examples] != NO_CLASS)]
        organs, offered, is_own = organs[rows], held.offered[rows], is_own[rows]
        seen = (offered & is_own).any(axis=1)
        if not seen.any():
            return cls(
                null, _PRIOR, np.zeros(offered.shape[1]), np.quantile(own_cosines, [0.05]) / 2, _BARS[-1:]
            )
        weights = cohort_weights(held.syllabus.samples.iloc[rows])
        weights /= np.bincount(organs, weights)[organs] ** _CLASS_DISCOUNT
        features = held.features(rows[seen], null)
        fitted = fit_choice(
            np.vstack([features, held.features(rows, null, withheld=True)]),
            np.vstack([offered[seen], offered & ~is_own]),
            np.r_[organs[seen], np.full(len(rows), -1)],
            np.r_[weights[seen], _UNSEEN * weights],
            _PRIOR,
            _PULL,
            _OWN_PULL,
        )
        odds = cls(null, *fitted, np.quantile(features[is_own[seen], 0], [0.05]) / 2, _BARS[-1:])
        rivals = odds.probabilities(features, offered[seen]) * ~is_own[seen]
        rivals = rivals[:, held.syllabus.classes["is_organ"].to_numpy(bool)].max(axis=1, initial=0)
        wrong = (rivals >= _BARS[:, None]).mean(axis=1)
        return odds._replace(bar=np.r_[_BARS[wrong <= _MOST_WRONG], _BARS[-1]][:1])

    def probabilities(self, features: np.ndarray, offered: np.ndarray) -> np.ndarray:
        logits = np.vecdot(features, self.coefficients) + self.intercepts
        is_like_any = (features[..., 0] > self.least_cosine).any(axis=1, keepdims=True)
        return choice_probabilities(logits, offered & is_like_any)

    def held_out(self, held: HeldOut) -> np.ndarray:
        offered = held.offered
        pieces = np.array_split(np.arange(len(offered)), -(-len(offered) // _ROWS_AT_ONCE))
        return np.vstack(
            [self.probabilities(held.features(rows, self.null), offered[rows]) for rows in pieces]
        )
