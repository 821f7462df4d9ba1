"""From samples' similarities to every concept's score, false-positive rate and calls."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from phenolake.labelling.kernels.calls import NO_CALL, WITNESSES, most_specific
from phenolake.labelling.kernels.enrichment import Enrichment, nearest_first
from phenolake.labelling.kernels.false_positives import Null, best_first
from phenolake.labelling.kernels.second_pass import Context, second_pass
from phenolake.text.kinds import ANATOMY, CELL_TYPE, DISEASE

if TYPE_CHECKING:
    from phenolake.labelling.model import Model

CONTEXTS = (ANATOMY, DISEASE)
KINDS = (*CONTEXTS, CELL_TYPE)


class Evidence(NamedTuple):
    """What comparing samples with the reference found."""

    enrichment: np.ndarray
    scores: np.ndarray
    """Both samples x distinct sets."""
    witnesses: np.ndarray


@dataclass(frozen=True)
class Scores:
    """Samples x concepts."""

    concepts: np.ndarray
    """The ascending rows of those that were scored: all, unless some were asked for."""
    enrichment: np.ndarray
    score: np.ndarray
    """After the second pass, if there is one."""
    fpr: np.ndarray
    z: np.ndarray
    """The score standardised on the concept's non-members."""
    calls: np.ndarray
    """Samples x KINDS: the row of each call among the concepts, or NO_CALL."""
    confident: np.ndarray

    def order(self, concepts: np.ndarray) -> np.ndarray:
        """Each sample's places among the given concepts, best first."""
        return best_first(self.fpr[:, concepts], self.z[:, concepts])


class Scorer:
    def __init__(self, model: "Model") -> None:
        self._model = model

    @cached_property
    def null(self) -> Null:
        return self._model.record(Null, self._model.files.part, "null")

    def evidence(self, similarity: np.ndarray) -> Evidence:
        order = nearest_first(similarity)
        enrichment = self._enrichment.scores(similarity, order)
        return Evidence(enrichment, self._second_pass(enrichment, slice(None)), order[:, :WITNESSES].copy())

    def scores_of(self, concepts: np.ndarray, similarity: np.ndarray, order: np.ndarray) -> Scores:
        """As `judge(evidence(similarity))` for some ascending concepts, at a fraction of its cost."""
        sets, (usual, usual_labels) = np.unique(self._model.set_of[concepts]), self._usual
        enrichment, scores = np.zeros((2, len(similarity), len(self._model.sets)), np.float32)
        enrichment[:, usual] = usual_labels.scores(similarity, order)
        if len(others := np.setdiff1d(sets, usual, assume_unique=True)):
            enrichment[:, others] = Enrichment.of(self._model.sets.of_sets(others)).scores(similarity, order)
        scores[:, sets] = self._second_pass(enrichment, sets)
        return self.judge(Evidence(enrichment, scores, order[:, :WITNESSES]), concepts)

    def stored_evidence(self, samples: np.ndarray) -> Evidence:
        """Of some reference samples, each scored without its fold."""
        first, last = samples.min(), samples.max()
        return Evidence(
            *(self._model.load(name, slice(first, last + 1))[samples - first] for name in Evidence._fields)
        )

    def judge(self, evidence: Evidence, concepts: np.ndarray | None = None) -> Scores:
        """Of all concepts, or of some ascending ones."""
        rows = np.arange(len(self._model.set_of)) if concepts is None else concepts
        enrichment, score = (values.take(self._model.set_of[rows], axis=1) for values in evidence[:2])
        fpr, z = self._rated(score, rows)
        confident = self._witnessed(
            enrichment > self._model.load("call_above")[rows], evidence.witnesses, rows
        )
        calls, place = np.empty((len(score), len(KINDS)), np.int64), np.full(len(self._model.set_of), NO_CALL)
        likely = np.flatnonzero(confident.any(axis=0))
        place[rows[likely]] = likely
        for column, (named, below) in enumerate(self._named):
            is_likely = place[named] != NO_CALL
            own = place[named[is_likely]]
            order = best_first(fpr[:, own], z[:, own])
            found = most_specific(confident[:, own], order, below[is_likely][:, is_likely])
            calls[:, column] = np.append(rows[own], NO_CALL)[found]
        return Scores(rows, enrichment, score, fpr, z, calls, confident)

    def named(self, kind: str) -> tuple[np.ndarray, np.ndarray]:
        return self._named[KINDS.index(kind)]

    def _second_pass(self, enrichment: np.ndarray, sets: np.ndarray | slice) -> np.ndarray:
        if not self._model.files.part.value["second_pass"]:
            return enrichment[:, sets]
        return second_pass(enrichment, *self._contexts, wanted=sets)

    def _rated(self, score: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """False-positive rates and standardised scores."""
        fpr, z = np.empty((2, *score.shape), np.float32)
        diseases = np.flatnonzero(self._model.reference.concepts["kind"] == DISEASE)
        # A lake of format 1 has no null of each disease among the other samples of its tissues.
        by_site = np.isin(rows, diseases) & ("sites" in self._model.files.part.saved)
        nulls = [(~by_site, self.null, self._model.set_of[rows[~by_site]])]
        if by_site.any():
            nulls.append((by_site, self._disease_null, diseases.searchsorted(rows[by_site])))
        for own, null, places in nulls:
            scores = score.compress(own, axis=1)
            fpr[:, own], z[:, own] = null.rates(scores, places), null.standardised(scores, places)
        return fpr, z

    def _witnessed(self, passes: np.ndarray, witnesses: np.ndarray, rows: np.ndarray) -> np.ndarray:
        # A concept from one series may stand for that series' platform, so it needs the very nearest sample.
        validated = self._model.reference.concepts["n_series"].to_numpy()[rows] > 1
        samples, columns = np.nonzero(passes)
        has = self._is_member[rows[columns, None], witnesses[samples]]
        passes[samples, columns] = np.where(validated[columns], has.any(axis=1), has[:, 0])
        return passes

    @cached_property
    def _disease_null(self) -> Null:
        return self._model.record(Null, self._model.files.part, "disease_null")

    @cached_property
    def _contexts(self) -> list[Context]:
        return [self._model.record(Context, self._model.files.part, kind) for kind in CONTEXTS]

    @cached_property
    def _is_member(self) -> np.ndarray:
        return self._model.reference.membership.dense()

    @cached_property
    def _usual(self) -> tuple[np.ndarray, Enrichment]:
        """The sets that every query needs: the second pass's alternatives, and the cell types."""
        contexts = self._contexts if self._model.files.part.value["second_pass"] else []
        needed = [
            self._model.set_of[self.named(CELL_TYPE)[0]],
            *(context.alternatives for context in contexts),
        ]
        sets = np.unique(np.concatenate(needed))
        return sets, Enrichment.of(self._model.sets.of_sets(sets))

    @cached_property
    def _enrichment(self) -> Enrichment:
        return Enrichment.of(self._model.sets)

    @cached_property
    def _named(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [named_concepts(self._model.reference.concepts, kind) for kind in KINDS]


def named_concepts(concepts: pd.DataFrame, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """The rows of one kind that some sample is labelled with directly, and which of them lie below which.

    Only these are called: their ancestors, such as "organ", are true of too much to be an answer.
    """
    rows = np.flatnonzero((concepts["kind"] == kind) & (concepts["n_direct"] > 0))
    place = {concept_id: number for number, concept_id in enumerate(concepts["concept_id"].to_numpy()[rows])}
    below = np.zeros((len(rows), len(rows)), bool)
    for number, ancestors in enumerate(concepts["ancestors"].to_numpy()[rows]):
        below[[place[ancestor] for ancestor in ancestors if ancestor in place], number] = True
    return rows, below & ~below.T
