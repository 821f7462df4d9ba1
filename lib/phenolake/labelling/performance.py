"""From held-out enrichment scores to final scores, nulls, bars for calls, and `concept_performance`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd

from phenolake.labelling.held_out import learnable
from phenolake.labelling.kernels.false_positives import Null
from phenolake.labelling.kernels.second_pass import Context, second_pass
from phenolake.labelling.reference import Reference
from phenolake.labelling.scoring import CONTEXTS, named_concepts
from phenolake.stats.membership import Membership
from phenolake.stats.roc import auc, average_precision
from phenolake.text.kinds import ANATOMY, DISEASE

# A few dozen non-members say little about one in two hundred, so a call must also stand this far above them.
_LEAST_Z_OF_A_CALL = 2.0
_NEARLY_ALL = 0.98
# In a large reference, a small share of the non-members can still outnumber a rare concept's members.
_MOST_FALSE_PER_MEMBER = 0.2


def same_tissues(sites: np.ndarray, members: np.ndarray) -> np.ndarray:
    """A mask of the samples that a disease is judged among: those of organs that have both it and other samples.

    `sites` is a code for each sample's organ, or -1. Against any other sample, a disease's score mostly
    measures tissue. Samples of no known organ are compared with each other only if no member has one.
    """
    own = np.bincount(sites[members] + 1, minlength=sites.max() + 2)
    own[0] *= not own[1:].any()
    return ((own > 0) & (own < np.bincount(sites + 1)))[sites + 1]


@dataclass(frozen=True)
class Trial:
    """Every reference sample, scored without its fold. Scores are samples x distinct sets."""

    reference: Reference
    folds: np.ndarray
    training: np.ndarray
    """(folds + 1) x samples: what each fold was scored against, and last what new samples are."""
    enrichment: np.ndarray
    leave_one_out: np.ndarray
    with_second_pass: bool

    @cached_property
    def sets(self) -> tuple[Membership, np.ndarray]:
        return self.reference.membership.distinct()

    @cached_property
    def tested(self) -> np.ndarray:
        """Models x sets: whether the model could learn the set."""
        return np.array([learnable(self.sets[0], mask) for mask in self.training])

    @cached_property
    def scores(self) -> np.ndarray:
        """The final out-of-fold scores."""
        if not self.with_second_pass:
            return self.enrichment
        scores = np.empty_like(self.enrichment)
        for fold in range(len(self.training) - 1):
            own = self.folds == fold
            scores[own] = second_pass(self.enrichment[own], *self.contexts(fold))
        return scores

    def contexts(self, model: int) -> Iterator[Context]:
        """For a fold's second pass, or with -1 the final one; made from its training samples alone."""
        (sets, set_of), training = self.sets, self.training[model]
        one_of_each = np.zeros(len(training), bool)
        one_of_each[np.flatnonzero(training)[np.unique(self._groups[training], return_index=True)[1]]] = True
        groups, is_disease = (
            sets.of_items(one_of_each),
            (self.reference.concepts["kind"] == DISEASE).to_numpy(),
        )
        for kind in CONTEXTS:
            named = np.unique(set_of[named_concepts(self.reference.concepts, kind)[0]])
            null = self._null(named, self.enrichment, self.leave_one_out, training)
            usable = self.tested[model, named] & (null.sizes > 0)
            same_kind = np.isin(np.arange(len(sets)), set_of[is_disease == (kind == DISEASE)])
            yield Context.of(groups, named[usable], null.means[usable], null.spreads[usable], same_kind)

    def null(self, counted: np.ndarray | bool = True) -> Null:
        """Of the final scores, from the mask's samples."""
        return self._null(np.arange(len(self.sets[0])), self.scores, self._final_left_in, counted)

    def disease_null(self, sites: np.ndarray) -> Null:
        """For each disease among the concepts, from the other samples of its tissues."""
        diseases = self.sets[1][self.reference.concepts["kind"] == DISEASE]
        scores, _, negative = self._sides(diseases, self.scores, self._final_left_in, True)
        for others, disease in zip(negative, diseases, strict=True):
            others &= same_tissues(sites, self.sets[0][disease])
        return Null.of(scores, negative)

    def call_bars(self, call_fpr: float, counted: np.ndarray | bool = True) -> np.ndarray:
        """The enrichment score that each concept must exceed to be called; NaN if it never is.

        Every sample has some tissue, so one without a tissue label is no evidence against any. Where nearly all
        members score far above the non-members, the bar is midway, since a tissue never seen falls in between.
        """
        concepts, (sets, set_of) = self.reference.concepts, self.sets
        named, (tissues, _) = np.flatnonzero(concepts["n_direct"] > 0), named_concepts(concepts, ANATOMY)
        has_tissue = np.bincount(sets.of_sets(set_of[tissues]).members, minlength=sets.n_items) > 0
        counted = counted & self.training[-1]
        scores, positive, negative = self._sides(set_of[named], self.enrichment, self.leave_one_out, counted)
        negative[np.isin(named, tissues) & np.any(negative & has_tissue, axis=1)] &= has_tissue
        null, members = Null.of(scores, negative), Null.of(scores, positive)
        n_false = _MOST_FALSE_PER_MEMBER * concepts["n_samples"].to_numpy()[named]
        rates = np.minimum(call_fpr, n_false / np.maximum(null.sizes, 1))
        above_others = np.maximum(null.thresholds(rates), null.means + _LEAST_Z_OF_A_CALL * null.spreads)
        weakest = np.where(members.sizes > 0, members.thresholds(_NEARLY_ALL), 0)
        bars = np.full(len(concepts), np.nan, np.float32)
        bars[named] = np.maximum(above_others, (above_others + weakest) / 2)
        return bars

    def performance(self, sites: np.ndarray) -> pd.DataFrame:
        """The columns of `concept_performance` that measure accuracy."""
        set_of, concepts = self.sets[1], self.reference.concepts
        measures = pd.DataFrame(
            map(cache(partial(self._measure, sites)), set_of, concepts["kind"] == DISEASE),
            columns=["auc", "average_precision", "auc_first_pass", "auc_leave_one_out"],
        )
        reasons = {
            "every reference sample has it": concepts["n_samples"] == len(self.folds),
            "from one series, so it cannot be validated on others": concepts["n_series"] < 2,
            "its members, or all the other samples, lie in one fold": ~self.tested[:, set_of].all(axis=0),
            "its tissues have no other samples": measures["auc"].isna(),
        }
        notes = np.select(list(reasons.values()), list(reasons), "").astype(object)
        measures.loc[notes != "", ["auc", "average_precision", "auc_first_pass"]] = np.nan
        described = concepts[["concept_id", "name", "n_samples", "n_series"]].rename(
            columns={"name": "concept"}
        )
        return described.join(measures).assign(note=notes)

    def _null(
        self, sets: np.ndarray, out_of_fold: np.ndarray, left_in: np.ndarray, counted: np.ndarray | bool
    ) -> Null:
        scores, _, negative = self._sides(sets, out_of_fold, left_in, counted)
        return Null.of(scores, negative)

    def _sides(
        self, sets: np.ndarray, out_of_fold: np.ndarray, left_in: np.ndarray, counted: np.ndarray | bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sets x samples: scores, and which of them are evidence of how members, and non-members, score."""
        lacking = self._lacking[sets]
        scores = np.ascontiguousarray(out_of_fold.T[sets])
        scores[lacking] = left_in.T[sets[lacking]]
        usable = (self.tested.T[sets][:, self.folds] | lacking[:, None]) & counted
        member = self.sets[0].of_sets(sets).dense()
        return scores, member & usable, ~member & usable

    @cached_property
    def _final_left_in(self) -> np.ndarray:
        if self.with_second_pass and self._lacking.any():
            return second_pass(self.leave_one_out, *self.contexts(-1))
        return self.leave_one_out

    def _measure(self, sites: np.ndarray, place: int, is_disease: bool) -> tuple[float, ...]:
        members = self.sets[0][place]
        has = np.isin(np.arange(len(self.folds)), members)
        among = same_tissues(sites, members) if is_disease else slice(None)
        final, first, left_in = (
            all_[among, place] for all_ in (self.scores, self.enrichment, self.leave_one_out)
        )
        has = has[among]
        return auc(final, has), average_precision(final, has), auc(first, has), auc(left_in, has)

    @cached_property
    def _lacking(self) -> np.ndarray:
        """Sets whose non-members all lie in folds that cannot learn them: leaving out one sample must do."""
        sets = self.sets[0]
        others = [
            own.sum() - sets.of_items(own).sizes for own in self.folds == np.arange(len(self.tested))[:, None]
        ]
        return ((np.array(others) * self.tested).sum(axis=0) == 0) & self.tested[-1]

    @cached_property
    def _groups(self) -> np.ndarray:
        """Equal for samples of one series with the same labels."""
        _, labels = self.sets[0].transposed().distinct()
        return self.reference.samples["series"].to_numpy(np.int64) * len(labels) + labels
