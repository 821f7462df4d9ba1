"""Computing the `localization` table and reading slices of it.

Each file holds a range of genes for all concepts, concept by concept, in row groups of a few concepts. So a
gene is one file, a concept is one row group of each file, and no id is read to find either.
"""

from dataclasses import dataclass, fields, replace

import numpy as np
import pyarrow as pa

from phenolake.labelling.reference import Reference
from phenolake.labelling.spaces import gene_slices
from phenolake.labelling.trusted import current_parts
from phenolake.markers.kernels.firf import Localization, Localizer, hash_ids
from phenolake.markers.kernels.scan_statistic import Tail
from phenolake.stats.membership import Membership
from phenolake.store.manifest import Part
from phenolake.store.snapshot import Snapshot
from phenolake.store.storage import Storage
from phenolake.text.kinds import ANATOMY, CELL_LINE_MATERIAL
from phenolake_schemas.markers import LOCALIZATION

CONCEPTS_PER_GROUP = 32
MEASURES = [field.name for field in fields(Localization)]
_VALUES_IN_CACHE = 1 << 19
_GENES_SIDE_BY_SIDE = 64
# In a very large reference, fewer genes go side by side, to bound the memory.
_MOST_VALUES, _FEWEST_GENES = 1 << 21, 16

Measures = dict[str, np.ndarray]
"""The number columns of `localization`, each as concepts x genes."""


def without_lines_in_organs(reference: Reference) -> Reference:
    """Cell lines carry the label of their organ, but few of its markers. They stay as other samples."""
    if "labels" not in reference.samples:
        return reference
    members = reference.membership
    is_line = np.array([CELL_LINE_MATERIAL in labels for labels in reference.samples["labels"]], bool)
    kept = ~(is_line[members.members] & (reference.concepts["kind"] == ANATOMY).to_numpy()[members.owners])
    offsets = np.concatenate([[0], np.cumsum(kept)])[members.offsets]
    return replace(reference, membership=Membership(offsets, members.members[kept], members.n_items))


def localize(reference: Reference, concepts: Membership, genes: slice, values: str, tail: Tail) -> Measures:
    """Score a range of genes for some sets of the reference's samples."""
    distinct, place = concepts.distinct()
    samples = reference.samples
    localizer = Localizer(distinct, samples["series"].to_numpy(), hash_ids(samples["sample_id"]))
    step = _GENES_SIDE_BY_SIDE * int(np.clip(_VALUES_IN_CACHE // _GENES_SIDE_BY_SIDE // len(samples), 1, 4))
    step = min(step, _FEWEST_GENES * max(1, _MOST_VALUES // _FEWEST_GENES // len(samples)))
    blocks = [
        localizer.localize(reference.values(block, values), hash_ids(reference.gene_ids[block]), tail)
        for block in gene_slices(genes, 1, step)
    ]
    return {name: np.hstack([getattr(block, name) for block in blocks])[place] for name in MEASURES}


def as_rows(
    measures: Measures, concept_ids: np.ndarray, gene_ids: np.ndarray, key: str = "concept_id"
) -> dict[str, pa.Array | np.ndarray]:
    concepts, genes = np.indices((len(concept_ids), len(gene_ids)), np.int32).reshape(2, -1)
    return {
        "gene_id": pa.DictionaryArray.from_arrays(genes, pa.array(gene_ids, pa.string()), safe=False),
        key: pa.DictionaryArray.from_arrays(concepts, pa.array(concept_ids, pa.string()), safe=False),
        **{name: matrix.ravel() for name, matrix in measures.items()},
    }


@dataclass(frozen=True)
class LocalizationFiles:
    """Where the table lies. It pickles small, so tasks carry it."""

    storage: Storage
    parts: list[Part]
    """In gene order; each one's value has its `start` and `stop`, and the settings `values` and `p_value`."""

    @property
    def values(self) -> str:
        return self.parts[0].value["values"]

    @property
    def tail(self) -> Tail:
        return self.parts[0].value["p_value"]

    def of_concepts(self, rows: np.ndarray, names: list[str]) -> Measures:
        """All genes, for the given rows of `concepts`."""
        groups, group = np.unique(rows // CONCEPTS_PER_GROUP, return_inverse=True)
        picks = group * CONCEPTS_PER_GROUP + rows % CONCEPTS_PER_GROUP
        pieces: dict[str, list[np.ndarray]] = {name: [] for name in names}
        for part in self.parts:
            file = self.storage.parquet(part.files[LOCALIZATION.name])
            stored = file.read_row_groups(groups.tolist(), names, use_threads=False)
            for name in names:
                pieces[name].append(_matrix(stored[name], part)[picks])
        return {name: np.hstack(pieces[name]) for name in names}

    def of_gene(self, gene: int) -> dict[str, np.ndarray]:
        """All concepts, for one of the reference's genes."""
        part = next(part for part in self.parts if gene < part.value["stop"])
        file, column = self.storage.parquet(part.files[LOCALIZATION.name]), gene - part.value["start"]
        return {name: _matrix(file.read([name])[name], part)[:, column].copy() for name in MEASURES}


def _matrix(column: pa.ChunkedArray, part: Part) -> np.ndarray:
    return column.to_numpy().reshape(-1, part.value["stop"] - part.value["start"])


def localization_files(lake: Snapshot) -> LocalizationFiles:
    return LocalizationFiles(lake.storage, current_parts(lake, LOCALIZATION.name))
