"""The reference: the labelled samples that others are scored against, frozen between refits."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenolake.errors import InputError
from phenolake.stats.membership import Membership
from phenolake.store.manifest import Part
from phenolake.store.pack import is_pack
from phenolake.store.snapshot import Snapshot
from phenolake.store.storage import Storage
from phenolake_schemas.samples import CONCEPTS

REFERENCE = "reference"
REFERENCE_RANKS = "reference_ranks"
REPRESENTATIVES = "representatives"
REPRESENTATIVE_RANKS = "representative_ranks"
NO_REFERENCE = (
    "This lake has no reference: no concept has enough labelled samples. "
    "Add expression files, ontologies and labels to the config, then rebuild."
)


@dataclass(frozen=True)
class ReferenceFiles:
    """Where a reference lies. It pickles small, so tasks carry it."""

    storage: Storage
    part: Part
    blocks: list[Part]
    """Consecutive samples each. They save "ranks", and "scaled" if asked for: genes x samples, float32."""

    @property
    def key(self) -> str:
        return self.part.key

    @property
    def is_large(self) -> bool:
        """Whether the model has only some of its samples, the representatives."""
        return REPRESENTATIVES in self.part.saved

    def representatives(self) -> np.ndarray:
        """Their ascending rows in the whole reference."""
        if self.is_large:
            return self.storage.array(self.part.saved[REPRESENTATIVES])
        return np.arange(self.part.value["n_samples"])

    def gene_ids(self) -> np.ndarray:
        return self.storage.table(self.part.saved["genes"])["gene_id"].to_numpy()

    def concepts(self) -> pd.DataFrame:
        return self.storage.table(self.part.files[CONCEPTS.name]).to_pandas()

    def column(self, name: str) -> pa.Array:
        """Of `samples`, for a task that should not hold the whole reference."""
        return self.storage.table(self.part.saved["samples"], [name])[name].combine_chunks()

    def load(self) -> "Reference":
        samples = self.storage.table(self.part.saved["samples"]).to_pandas()
        offsets, members = (self.storage.array(self.part.saved[name]) for name in ("offsets", "members"))
        return Reference(
            files=self,
            samples=samples,
            gene_ids=self.gene_ids(),
            n_universe=self.part.value["n_universe"],
            concepts=self.concepts(),
            membership=Membership(offsets, members, len(samples)),
            kept=np.ones(len(samples), bool),
        )


@dataclass(frozen=True)
class Reference:
    files: ReferenceFiles
    samples: pd.DataFrame
    """By id: `sample_id`, `series_group`, `series` (its int32 code), `platform`, `from_text` (no curated label).

    From lake format 2, also `labels` (the terms and qualifiers given directly), `subject` and `insists`.
    """
    gene_ids: np.ndarray
    """Every gene that a reference sample has: the universe first, then the others, each sorted."""
    n_universe: int
    concepts: pd.DataFrame
    """The `concepts` table, by id."""
    membership: Membership
    """The samples of each row of `concepts`."""
    kept: np.ndarray
    """Which of the stored samples this view has."""

    @property
    def in_universe(self) -> np.ndarray:
        return np.arange(len(self.gene_ids)) < self.n_universe

    def values(self, genes: slice | np.ndarray, name: str = "ranks") -> np.ndarray:
        """Genes x samples, NaN where a sample lacks the gene. A slice reads only its own rows."""
        span, picks = (genes, slice(None)) if isinstance(genes, slice) else (slice(None), genes)
        pieces = [self.files.storage.array(block.saved[name], span)[picks] for block in self.files.blocks]
        values = np.concatenate(pieces, axis=1)
        return values if self.kept.all() else values.compress(self.kept, axis=1)

    def only(self, keep: np.ndarray) -> "Reference":
        """The same reference over the samples that the mask keeps. Concepts keep their rows, even if emptied."""
        kept = self.kept.copy()
        kept[self.kept] = keep
        samples = self.samples[keep].reset_index(drop=True)
        return replace(self, samples=samples, membership=self.membership.of_items(keep), kept=kept)


def reference_files(lake: Snapshot) -> ReferenceFiles | None:
    """None where the lake has no concept with enough labelled samples."""
    parts = lake.parts(REFERENCE)
    if not parts or CONCEPTS.name not in parts[0].files:
        return None
    return ReferenceFiles(lake.storage, parts[0], lake.parts(REFERENCE_RANKS))


def representative_files(lake: Snapshot) -> ReferenceFiles | None:
    """The representatives as a reference of their own, with the same genes and concepts. Only a large one differs."""
    files = reference_files(lake)
    if files is None or not files.is_large:
        return files
    saved = files.part.saved
    own = {name: saved[f"{REPRESENTATIVES}_{name}"] for name in ("samples", "offsets", "members")}
    part = replace(files.part, files={CONCEPTS.name: saved[f"{REPRESENTATIVES}_concepts"]}, saved=saved | own)
    return ReferenceFiles(lake.storage, part, [] if is_pack(lake) else lake.parts(REPRESENTATIVE_RANKS))


def rows_among(sample_ids: Iterable[str], members: pa.Array) -> np.ndarray:
    """Each sample's row among the members' ids, or -1."""
    rows = pc.index_in(pa.array(list(sample_ids), pa.string()), members.cast(pa.string()))
    return rows.fill_null(-1).to_numpy().astype(np.int64)


def open_representatives(lake: Snapshot) -> Reference:
    files = representative_files(lake)
    return lake.cached(REPRESENTATIVES, files.load) if files and files.is_large else open_reference(lake)


def open_reference(lake: Snapshot) -> Reference:
    files = reference_files(lake)
    if files is None:
        raise InputError(NO_REFERENCE)
    return lake.cached(REFERENCE, files.load)
