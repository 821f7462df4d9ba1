"""A sample's nearest reference samples. In a large reference, they are sought around its nearest representatives."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from phenolake.labelling.model import Model, nearest, open_model
from phenolake.labelling.reference import (
    Reference,
    ReferenceFiles,
    open_reference,
    reference_files,
    representative_files,
)
from phenolake.labelling.scoring import KINDS, named_concepts
from phenolake.labelling.spaces import Space
from phenolake.stats.cells import search_cells
from phenolake.stats.membership import Membership
from phenolake.store.manifest import Part
from phenolake.store.pack import is_pack
from phenolake.store.snapshot import Snapshot

MEMBER_VECTORS = "member_vectors"
MEMBER_PROFILES = "member_profiles"
MEMBER_CELLS = "member_cells"


class Found(NamedTuple):
    """Samples x count, nearest first. The similarity is NaN where there are no more."""

    rows: np.ndarray
    similarity: np.ndarray
    spearman: np.ndarray


@dataclass(frozen=True)
class NeighbourFiles:
    """Where the samples that can be neighbours lie. It pickles small, so tasks carry it."""

    reference: ReferenceFiles
    vectors: list[Part]
    profiles: list[Part]
    cells: list[Part]
    """One part; or none, as in a pack or a small reference, and then only the model's own samples are searched."""

    @classmethod
    def of(cls, lake: Snapshot) -> "NeighbourFiles":
        steps = MEMBER_VECTORS, MEMBER_PROFILES, MEMBER_CELLS
        vectors, profiles, cells = ([] if is_pack(lake) else lake.parts(step) for step in steps)
        reference = reference_files(lake) if cells else representative_files(lake)
        assert reference is not None
        return cls(reference, vectors, profiles, cells)


class Neighbours:
    def __init__(self, files: NeighbourFiles, model: Model) -> None:
        self.files, self._model, self._storage = files, model, files.reference.storage

    def find(
        self, ranks: np.ndarray, vectors: np.ndarray, similarity: np.ndarray, count: int, itself: np.ndarray
    ) -> Found:
        """From what `Model.compare` gives. `itself` is each sample's own row of `files.reference`, or -1."""
        model, files = self._model, self.files
        if not files.cells:
            if (is_member := itself >= 0).any():
                similarity = similarity.copy()
                similarity[is_member, itself[is_member]] = np.nan
            rows, closeness = nearest(similarity, min(count, int((~model.contradicted).sum())))
            return Found(rows, closeness, model.spearman(ranks, rows))
        count = min(count, len(self._cells.members))
        rows, distances = search_cells(vectors, similarity, self._cells, self._vectors(), count, itself)
        closeness = np.where(np.isfinite(distances), (1 - distances).clip(-1, 1), np.float32(np.nan))
        return Found(rows, closeness, self._spearman(ranks, rows))

    def _vectors(self) -> Iterable[np.ndarray]:
        if self._model.files.axes:
            return self._whitened
        return (self._storage.array(part.saved["vectors"]) for part in self.files.profiles)

    def _spearman(self, ranks: np.ndarray, rows: np.ndarray) -> np.ndarray:
        metric, parts = self._model.profiles.metric, self.files.profiles
        if self._storage.is_local:
            return Space.stored(self._storage, metric, parts).pair_similarity(metric.embed(ranks), rows)
        # Object storage cannot be mapped, and whole blocks would come to most of the reference for every batch.
        starts = np.cumsum([0, *(part.value for part in parts)])
        wanted, places = np.unique(rows, return_inverse=True)
        blocks = starts.searchsorted(wanted, "right") - 1
        readers = [
            partial(self._storage.array, parts[block].saved["vectors"], slice(row, row + 1))
            for block, row in zip(blocks.tolist(), (wanted - starts[blocks]).tolist(), strict=True)
        ]
        return Space(metric, list(readers), [1] * len(readers)).pair_similarity(metric.embed(ranks), places)

    @cached_property
    def _whitened(self) -> list[np.ndarray]:
        return [self._storage.array(part.saved["vectors"]) for part in self.files.vectors]

    @cached_property
    def _cells(self) -> Membership:
        files = self.files.reference
        offsets, members = (files.storage.array(self.files.cells[0].saved[n]) for n in ("offsets", "members"))
        return Membership(offsets, members, files.part.value["n_samples"])


def neighbour_rows(
    lake: Snapshot,
    sample_ids: np.ndarray,
    ranks: np.ndarray,
    vectors: np.ndarray,
    similarity: np.ndarray,
    top: int,
) -> pd.DataFrame:
    """Each sample's nearest reference samples, with their series and labels."""
    model = open_model(lake)
    neighbours = lake.cached("neighbours", lambda: Neighbours(NeighbourFiles.of(lake), model))
    reference = open_reference(lake) if neighbours.files.cells else model.reference
    found = neighbours.find(ranks, vectors, similarity, top, np.full(len(ranks), -1))
    places = samples, order = np.nonzero(~np.isnan(found.similarity))
    rows = found.rows[places]
    return pd.DataFrame(
        {
            "sample_id": sample_ids[samples],
            "rank": order + 1,
            "neighbor_id": reference.samples["sample_id"].to_numpy()[rows],
            "similarity": found.similarity[places],
            "spearman": found.spearman[places],
            "series": reference.samples["series_group"].to_numpy()[rows],
            "labels": _labels(reference, rows),
        }
    )


def _labels(reference: Reference, rows: np.ndarray) -> np.ndarray:
    """Each of some reference samples' most specific concepts of each kind, by name."""
    distinct, places = np.unique(rows, return_inverse=True)
    membership = reference.membership.of_items(np.isin(np.arange(len(reference.samples)), distinct))
    names: list[list[str]] = [[] for _ in distinct]
    for kind in KINDS:
        concepts, below = named_concepts(reference.concepts, kind)
        member = membership.of_sets(concepts).dense()
        for place in np.flatnonzero(member.any(axis=1)):
            name = reference.concepts["name"].iat[concepts[place]]
            for sample in np.flatnonzero(member[place] & ~member[below[place]].any(axis=0)):
                names[sample].append(name)
    return np.array(["|".join(own) for own in names], object)[places]
