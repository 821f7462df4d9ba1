"""The fitted model: from a sample's values to its neighbours, scores, false-positive rates and calls."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from phenolake.errors import InputError
from phenolake.io.genes.matching import columns_of
from phenolake.labelling.identity.identifier import Identified, Identifier
from phenolake.labelling.kernels.calls import NO_CALL, WITNESSES, most_specific
from phenolake.labelling.kernels.enrichment import Enrichment, nearest_first
from phenolake.labelling.kernels.false_positives import Null, best_first
from phenolake.labelling.kernels.second_pass import Context, second_pass
from phenolake.labelling.kernels.universe import GENOME_WIDE
from phenolake.labelling.kernels.whitening import Correlation
from phenolake.labelling.records import load_record
from phenolake.labelling.reference import (
    Reference,
    ReferenceFiles,
    open_representatives,
    representative_files,
)
from phenolake.labelling.spaces import Space
from phenolake.stats.membership import Membership
from phenolake.stats.ranks import ascending_order, rank_rows
from phenolake.store.manifest import Part
from phenolake.store.snapshot import Snapshot
from phenolake.text.kinds import ANATOMY, CELL_TYPE, DISEASE

R = TypeVar("R")

MODEL = "model"
MODEL_PROFILES = "model_profiles"
MODEL_AXES = "model_axes"
IDENTITY = "identity"
CONTEXTS = (ANATOMY, DISEASE)
KINDS = (*CONTEXTS, CELL_TYPE)


@dataclass(frozen=True)
class ModelFiles:
    """Where a model lies. It pickles small, so tasks carry it."""

    reference: ReferenceFiles
    part: Part
    profiles: list[Part]
    axes: list[Part]
    """One part, or none for Spearman's similarity."""
    identity: list[Part]
    """One part, or none in a lake of format 1."""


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


class Model:
    """Concepts with the same samples are scored once: `set_of` gives each concept's place among the sets."""

    def __init__(self, files: ModelFiles, reference: Reference | None = None) -> None:
        self.files = files
        self.reference = reference = reference or files.reference.load()
        self.universe = reference.gene_ids[: reference.n_universe]
        self.least_genes = min(GENOME_WIDE, (reference.n_universe + 1) // 2)
        self.contradicted = self.load("contradicted")
        self._loadings: dict[int, np.ndarray] = {}
        self._columns = lru_cache(maxsize=16)(lambda gene_ids: columns_of(self.universe, gene_ids))
        storage = files.reference.storage
        self.profiles = Space.stored(storage, Correlation(self.load("mean_ranks")), files.profiles)
        self.space = Space.whitened(storage, files.axes[0]) if files.axes else self.profiles

    @property
    def sets(self) -> Membership:
        return self._distinct[0]

    @property
    def set_of(self) -> np.ndarray:
        return self._distinct[1]

    @cached_property
    def null(self) -> Null:
        return self._record(Null, self.files.part, "null")

    @cached_property
    def identifier(self) -> Identifier:
        if not self.files.identity:
            raise InputError(
                "This release cannot tell a sample's tissue and status. Run `phenolake rebuild`."
            )
        return self._record(Identifier, self.files.identity[0], "identifier")

    @cached_property
    def stored_identities(self) -> Identified:
        """Of every reference sample, each without its fold."""
        return self._record(Identified, self.files.identity[0], "identified")

    @property
    def has_held_out(self) -> bool:
        """A pack keeps nothing about its reference samples' own expression."""
        return bool(self.files.reference.storage.exists(self.files.part.saved["scores"]))

    def _record(self, kind: type[R], part: Part, name: str) -> R:
        return load_record(kind, self.files.reference.storage, part, name)

    def load(self, name: str, rows: slice = slice(None)) -> np.ndarray:
        return self.files.reference.storage.array(self.files.part.saved[name], rows)

    def ranks(self, values: np.ndarray, gene_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Samples x universe ranks, and how many of the universe's genes each sample has."""
        ranks = rank_rows(values, self._columns(tuple(gene_ids.tolist())))
        return ranks, np.array([len(row) - np.count_nonzero(np.isnan(row)) for row in ranks], int)

    def compare(self, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Samples' vectors, and their similarity to each reference sample: NaN where its labels are contradicted."""
        vectors = self.space.metric.embed(ranks)
        similarity = self.space.similarity(vectors)
        similarity[:, self.contradicted] = np.nan
        return vectors, similarity

    def spearman(self, ranks: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Each sample's rank correlation with the reference samples in its row of `samples`; NaN in a pack."""
        if not self.files.reference.storage.exists(self.files.profiles[0].saved["vectors"]):
            return np.full(samples.shape, np.nan, np.float32)
        return self.profiles.pair_similarity(self.profiles.metric.embed(ranks), samples)

    def evidence(self, similarity: np.ndarray) -> Evidence:
        order = nearest_first(similarity)
        enrichment = self._enrichment.scores(similarity, order)
        return Evidence(enrichment, self._second_pass(enrichment, slice(None)), order[:, :WITNESSES].copy())

    def scores_of(self, concepts: np.ndarray, similarity: np.ndarray, order: np.ndarray) -> Scores:
        """As `judge(evidence(similarity))` for some ascending concepts, at a fraction of its cost."""
        sets, (usual, usual_labels) = np.unique(self.set_of[concepts]), self._usual
        enrichment, scores = np.zeros((2, len(similarity), len(self.sets)), np.float32)
        enrichment[:, usual] = usual_labels.scores(similarity, order)
        if len(others := np.setdiff1d(sets, usual, assume_unique=True)):
            enrichment[:, others] = Enrichment.of(self.sets.of_sets(others)).scores(similarity, order)
        scores[:, sets] = self._second_pass(enrichment, sets)
        return self.judge(Evidence(enrichment, scores, order[:, :WITNESSES]), concepts)

    def stored_evidence(self, samples: np.ndarray) -> Evidence:
        """Of some reference samples, each scored without its fold."""
        first, last = samples.min(), samples.max()
        return Evidence(
            *(self.load(name, slice(first, last + 1))[samples - first] for name in Evidence._fields)
        )

    def judge(self, evidence: Evidence, concepts: np.ndarray | None = None) -> Scores:
        """Of all concepts, or of some ascending ones."""
        rows = np.arange(len(self.set_of)) if concepts is None else concepts
        enrichment, score = (values.take(self.set_of[rows], axis=1) for values in evidence[:2])
        fpr, z = self._rated(score, rows)
        confident = self._witnessed(enrichment > self.load("call_above")[rows], evidence.witnesses, rows)
        calls, place = np.empty((len(score), len(KINDS)), np.int64), np.full(len(self.set_of), NO_CALL)
        likely = np.flatnonzero(confident.any(axis=0))
        place[rows[likely]] = likely
        for column, (named, below) in enumerate(self._named):
            is_likely = place[named] != NO_CALL
            own = place[named[is_likely]]
            order = best_first(fpr[:, own], z[:, own])
            found = most_specific(confident[:, own], order, below[is_likely][:, is_likely])
            calls[:, column] = np.append(rows[own], NO_CALL)[found]
        return Scores(rows, enrichment, score, fpr, z, calls, confident)

    def loadings(self, concepts: np.ndarray) -> np.ndarray:
        """Concepts x the metric's genes: how much each gene draws a sample towards the concept's samples."""
        if new := [concept for concept in np.unique(concepts).tolist() if concept not in self._loadings]:
            member = self.reference.membership.of_sets(new).dense() & ~self.contradicted
            found = self.space.metric.loadings(self.space.directions(member)).astype(np.float32)
            self._loadings.update(zip(new, np.maximum(found, 0), strict=True))
        rows = [self._loadings[concept] for concept in concepts.tolist()]
        return np.array(rows, np.float32).reshape(len(concepts), len(self.space.metric.genes))

    def named(self, kind: str) -> tuple[np.ndarray, np.ndarray]:
        return self._named[KINDS.index(kind)]

    def _second_pass(self, enrichment: np.ndarray, sets: np.ndarray | slice) -> np.ndarray:
        if not self.files.part.value["second_pass"]:
            return enrichment[:, sets]
        return second_pass(enrichment, *self._contexts, wanted=sets)

    def _rated(self, score: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """False-positive rates and standardised scores."""
        fpr, z = np.empty((2, *score.shape), np.float32)
        diseases = np.flatnonzero(self.reference.concepts["kind"] == DISEASE)
        # A lake of format 1 has no null of each disease among the other samples of its tissues.
        by_site = np.isin(rows, diseases) & ("sites" in self.files.part.saved)
        nulls = [(~by_site, self.null.of_concepts(self.set_of[rows[~by_site]]))]
        if by_site.any():
            nulls.append((by_site, self._disease_null.of_concepts(diseases.searchsorted(rows[by_site]))))
        for own, null in nulls:
            scores = score.compress(own, axis=1)
            fpr[:, own], z[:, own] = null.rates(scores), null.standardised(scores)
        return fpr, z

    def _witnessed(self, passes: np.ndarray, witnesses: np.ndarray, rows: np.ndarray) -> np.ndarray:
        # A concept from one series may stand for that series' platform, so it needs the very nearest sample.
        validated = self.reference.concepts["n_series"].to_numpy()[rows] > 1
        samples, columns = np.nonzero(passes)
        has = self._is_member[rows[columns, None], witnesses[samples]]
        passes[samples, columns] = np.where(validated[columns], has.any(axis=1), has[:, 0])
        return passes

    @cached_property
    def _distinct(self) -> tuple[Membership, np.ndarray]:
        return self.reference.membership.distinct()

    @cached_property
    def _disease_null(self) -> Null:
        return self._record(Null, self.files.part, "disease_null")

    @cached_property
    def _contexts(self) -> list[Context]:
        return [self._record(Context, self.files.part, kind) for kind in CONTEXTS]

    @cached_property
    def _is_member(self) -> np.ndarray:
        return self.reference.membership.dense()

    @cached_property
    def _usual(self) -> tuple[np.ndarray, Enrichment]:
        """The sets that every query needs: the second pass's alternatives, and the cell types."""
        contexts = self._contexts if self.files.part.value["second_pass"] else []
        needed = [self.set_of[self.named(CELL_TYPE)[0]], *(context.alternatives for context in contexts)]
        sets = np.unique(np.concatenate(needed))
        return sets, Enrichment.of(self.sets.of_sets(sets))

    @cached_property
    def _enrichment(self) -> Enrichment:
        return Enrichment.of(self.sets)

    @cached_property
    def _named(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [named_concepts(self.reference.concepts, kind) for kind in KINDS]


def nearest(similarity: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's most similar reference samples, ties by id, and their similarities; NaN comes last."""
    samples = ascending_order(-similarity, count)
    return samples, np.take_along_axis(similarity, samples, axis=1).clip(-1, 1)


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


def model_files(lake: Snapshot) -> ModelFiles | None:
    """None where the lake has no reference."""
    reference, parts = representative_files(lake), lake.parts(MODEL)
    if reference is None or not parts:
        return None
    return ModelFiles(
        reference, parts[0], lake.parts(MODEL_PROFILES), lake.parts(MODEL_AXES), lake.parts(IDENTITY)
    )


def open_model(lake: Snapshot) -> Model:
    reference, files = open_representatives(lake), model_files(lake)
    if files is None or files.part.value["reference"] != reference.files.key:
        raise InputError("This release has no model for its reference. Run a rebuild without --only.")
    return lake.cached(MODEL, lambda: Model(files, reference))
