"""The fitted model: from a sample's values to its ranks and its similarity to each reference sample."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np

from phenolake.errors import InputError
from phenolake.io.genes.matching import columns_of
from phenolake.labelling.identity.identifier import Identified, Identifier
from phenolake.labelling.kernels.universe import GENOME_WIDE
from phenolake.labelling.kernels.whitening import Correlation
from phenolake.labelling.records import load_record
from phenolake.labelling.reference import (
    Reference,
    ReferenceFiles,
    open_representatives,
    representative_files,
)
from phenolake.labelling.scoring import Scorer
from phenolake.labelling.spaces import Space
from phenolake.stats.membership import Membership
from phenolake.stats.ranks import ascending_order, rank_rows
from phenolake.store.manifest import Part
from phenolake.store.snapshot import Snapshot

R = TypeVar("R")

MODEL = "model"
MODEL_PROFILES = "model_profiles"
MODEL_AXES = "model_axes"
IDENTITY = "identity"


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
    def scorer(self) -> Scorer:
        return Scorer(self)

    @cached_property
    def identifier(self) -> Identifier:
        if not self.files.identity:
            raise InputError(
                "This release cannot tell a sample's tissue and status. Run `phenolake rebuild`."
            )
        return self.record(Identifier, self.files.identity[0], "identifier")

    @cached_property
    def stored_identities(self) -> Identified:
        """Of every reference sample, each without its fold."""
        return self.record(Identified, self.files.identity[0], "identified")

    @property
    def has_held_out(self) -> bool:
        """A pack keeps nothing about its reference samples' own expression."""
        return bool(self.files.reference.storage.exists(self.files.part.saved["scores"]))

    def record(self, kind: type[R], part: Part, name: str) -> R:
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

    def loadings(self, concepts: np.ndarray) -> np.ndarray:
        """Concepts x the metric's genes: how much each gene draws a sample towards the concept's samples."""
        if new := [concept for concept in np.unique(concepts).tolist() if concept not in self._loadings]:
            member = self.reference.membership.of_sets(new).dense() & ~self.contradicted
            found = self.space.metric.loadings(self.space.directions(member)).astype(np.float32)
            self._loadings.update(zip(new, np.maximum(found, 0), strict=True))
        rows = [self._loadings[concept] for concept in concepts.tolist()]
        return np.array(rows, np.float32).reshape(len(concepts), len(self.space.metric.genes))

    @cached_property
    def _distinct(self) -> tuple[Membership, np.ndarray]:
        return self.reference.membership.distinct()


def nearest(similarity: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's most similar reference samples, ties by id, and their similarities; NaN comes last."""
    samples = ascending_order(-similarity, count)
    return samples, np.take_along_axis(similarity, samples, axis=1).clip(-1, 1)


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
