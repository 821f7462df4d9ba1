"""Reading genes' levels, and how far one place stands above the rest."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from phenolake.errors import InputError
from phenolake.labelling.concept_names import find_concept, resolve_term
from phenolake.labelling.reference import open_reference
from phenolake.labelling.sample_facts import TISSUE
from phenolake.labelling.trusted import current_parts
from phenolake.markers.kernels.levels import quantile
from phenolake.markers.levels.sites import CELL_TYPE, DISEASE, TUMOUR
from phenolake.store.manifest import Part
from phenolake.store.snapshot import Snapshot
from phenolake.store.storage import Storage
from phenolake_schemas.markers import GENE_LEVELS

SITES = "sites"
MARKING = 1.5
"""The specificity from which a gene marks a place: about three times the background."""
_BACKGROUND_QUANTILE = 0.9


@dataclass(frozen=True)
class Place:
    """A concept as rows of the sites."""

    name: str
    own: np.ndarray
    """Its own site, or else the widest ones under it."""
    parts: np.ndarray
    """Those and all others under it."""
    unrelated: np.ndarray
    """The widest tissues that are neither above it nor under it; for a cell type, other cell types too."""
    homes: np.ndarray
    needs_levels: bool
    """Whether localization cannot give its markers, as with a disease."""

    def against(self, other: "Place") -> "Place":
        return replace(self, unrelated=other.own, homes=other.own, needs_levels=True)


@dataclass(frozen=True)
class Levels:
    storage: Storage
    shards: list[Part]
    """In gene order. Each saves what `site_levels` gives, as genes x sites."""
    sites: pd.DataFrame
    """As `find_sites` gives them."""

    def _read(self, name: str) -> np.ndarray:
        """Sites x all genes."""
        return np.hstack([self.storage.array(shard.saved[name]).T for shard in self.shards])

    def of_gene(self, gene: int, name: str = "levels") -> np.ndarray:
        shard = next(shard for shard in self.shards if gene < shard.value["stop"])
        row = gene - shard.value["start"]
        return self.storage.array(shard.saved[name], slice(row, row + 1))[0]

    @cached_property
    def all(self) -> np.ndarray:
        return self._read("levels")

    @cached_property
    def _n_series(self) -> np.ndarray:
        return self._read("n_series")

    def evidence(self, place: Place) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Per gene: its specificity; that weighed by how widely it was measured; and the place's series."""
        specific, n_series = specificity(place, self.all), self._n_series[place.own].max(axis=0)
        coverage = (self._n_series[place.unrelated] > 0).mean(axis=0) if len(place.unrelated) else 1
        return specific, (weighed(specific, n_series) * coverage).astype(np.float32), n_series

    def place(self, concept_id: str, name: str, ancestors: list[str]) -> Place | None:
        """None if no site lies at or under the concept."""
        kinds, parts = self._kinds, np.array(self._under.get(concept_id, []), int)
        if not len(parts):
            return None
        related = np.concatenate([parts, self._rows(ancestors)])
        # An organ's level is that of its tissue, not of one of its cell types.
        if (kinds[parts] == TISSUE).any():
            parts = parts[kinds[parts] == TISSUE]
        own = self._rows([concept_id]) if concept_id in self._row else self._widest(parts)
        rivals = (kinds == TISSUE) | ((kinds == CELL_TYPE) & (kinds[own[0]] == CELL_TYPE))
        rivals[related] = False
        homes = self._rows([home for row in own for home in self.sites["homes"].iat[row]])
        return Place(
            name, own, parts, self._widest(np.flatnonzero(rivals)), homes, kinds[own[0]] in (TUMOUR, DISEASE)
        )

    @cached_property
    def places(self) -> list[Place]:
        """Of each site."""
        sites = self.sites[["concept_id", "concept", "ancestors"]].to_numpy()
        return [place for site in sites if (place := self.place(*site))]

    def _widest(self, rows: np.ndarray) -> np.ndarray:
        """So that an organ counts once, however many of its parts were sampled."""
        return rows[~self._lies_under[rows].take(rows, axis=1).any(axis=1)]

    @cached_property
    def _lies_under(self) -> np.ndarray:
        is_under = np.zeros((len(self._ids), len(self._ids)), bool)
        for row, concept in enumerate(self._ids):
            is_under[self._under[concept], row] = True
        return is_under & ~is_under.T & (self._kinds[:, None] == self._kinds)

    def _rows(self, concept_ids: list[str]) -> np.ndarray:
        return np.array([self._row[concept] for concept in concept_ids if concept in self._row], int)

    @cached_property
    def _ids(self) -> list[str]:
        return self.sites["concept_id"].tolist()

    @cached_property
    def _kinds(self) -> np.ndarray:
        return self.sites["kind"].to_numpy(str)

    @cached_property
    def _row(self) -> dict[str, int]:
        return {concept: row for row, concept in enumerate(self._ids)}

    @cached_property
    def _under(self) -> dict[str, list[int]]:
        under: dict[str, list[int]] = {}
        for row, ancestors in enumerate(self.sites["ancestors"]):
            for concept in (self._ids[row], *ancestors):
                under.setdefault(concept, []).append(row)
        return under


def level_in(place: Place, levels: np.ndarray) -> np.ndarray:
    """Per gene, from sites x genes."""
    return quantile(levels[place.own], 0.5)


def specificity(place: Place, levels: np.ndarray) -> np.ndarray:
    """Doublings above nine in ten of the unrelated tissues; for a disease, above its own healthy tissue too."""
    background = quantile(levels[place.unrelated], _BACKGROUND_QUANTILE)
    return (level_in(place, levels) - np.fmax.reduce([background, *levels[place.homes]])).astype(np.float32)


def weighed(specific: np.ndarray, n_series: np.ndarray) -> np.ndarray:
    """More series count for more, so an organ comes before a part of it that is barely higher."""
    return specific * n_series / (n_series + 2)


def has_levels(lake: Snapshot) -> bool:
    """A lake of format 1 has neither levels nor effects until it is rebuilt."""
    return bool(lake.parts(SITES))


def described_part(lake: Snapshot) -> Part:
    """It saves the `design` of the reference's samples, and the `sites`."""
    if not has_levels(lake):
        raise InputError(
            "This release has no gene levels or controls, which this needs. Run `phenolake rebuild`."
        )
    return current_parts(lake, SITES)[0]


def open_levels(lake: Snapshot) -> Levels:
    def read() -> Levels:
        sites = lake.load_table(described_part(lake), "sites").to_pandas()
        if sites.empty:
            raise InputError("The reference has only cell lines and cultures, so no tissue has a level.")
        return Levels(lake.storage, current_parts(lake, GENE_LEVELS.name), sites)

    return lake.cached(SITES, read)


def place_of_row(lake: Snapshot, row: int) -> Place | None:
    """For a row of the reference's concepts."""
    if not has_levels(lake) or not lake.parts(SITES)[0].value["n_sites"]:
        return None
    concept = open_reference(lake).concepts.iloc[row]
    return open_levels(lake).place(concept["concept_id"], concept["name"], concept["ancestors"])


def find_place(lake: Snapshot, concept: str) -> Place:
    """By id, name or synonym. It may have too few samples to be one of the reference's concepts."""
    levels = open_levels(lake)
    try:
        place = place_of_row(lake, find_concept(lake, concept))
    except InputError:
        term = resolve_term(lake, concept)
        place = (
            levels.place(term, lake.ontology.name(term), [*lake.ontology.ancestors(term)]) if term else None
        )
        if place is None:
            raise
    if place is None:
        raise InputError(
            f"No level is known in {concept!r}: the reference has it only in cell lines or diseased."
        )
    return place
