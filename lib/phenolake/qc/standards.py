"""What a cohort is held against: the reference's tissue profiles, and a sketch of each of its samples."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from phenolake.errors import InputError
from phenolake.labelling.reference import NO_REFERENCE, ReferenceFiles, reference_files
from phenolake.qc.kernels.closeness import Nearest, nearest, nearest_in_cells
from phenolake.qc.kernels.mixtures import NO_TISSUE, TissueProfiles
from phenolake.stats.cells import cells_of
from phenolake.stats.membership import Membership
from phenolake.store.manifest import Part
from phenolake.store.snapshot import Snapshot

QC_REFERENCE = "qc_reference"


@dataclass(frozen=True)
class Standards:
    universe: np.ndarray
    sample_ids: pa.Array
    series: pa.Array
    sketches: np.ndarray
    """The short sketch of each reference sample, over the universe."""
    cells: tuple[np.ndarray, Membership] | None
    """Of a large reference: the representatives' sketches, and the samples that are nearest to each."""
    organs: pd.Index
    """The concept of each tissue of `profiles`."""
    gene_ids: np.ndarray
    profiles: TissueProfiles | None
    """None where no tissue could be named in a mixture."""

    @classmethod
    def load(cls, files: ReferenceFiles, part: Part) -> "Standards":
        def array(name: str) -> np.ndarray:
            return files.storage.array(part.saved[name])

        organs, sketches, gene_ids, cells = (
            pd.Index(part.value["organs"], object),
            array("sketches"),
            files.gene_ids(),
            None,
        )
        if files.is_large:
            centres = sketches[files.representatives()]
            cells = centres, cells_of(array("homes"), len(centres))
        universe = gene_ids[: files.part.value["n_universe"]]
        members = universe, files.column("sample_id"), files.column("series_group"), sketches, cells
        if organs.empty:
            return cls(*members, organs, np.empty(0, object), None)
        profiles = TissueProfiles(*(array(field.name) for field in fields(TissueProfiles)))
        return cls(*members, organs, gene_ids[array("genes")], profiles)

    def nearest(self, sketches: np.ndarray, itself: np.ndarray) -> Nearest:
        """Each short sketch's nearest reference samples, but for the row that `itself` gives (or -1)."""
        if self.cells:
            return nearest_in_cells(sketches, self.sketches, itself, *self.cells)
        return nearest(sketches, self.sketches, itself)

    def places_of(self, organs: np.ndarray) -> np.ndarray:
        """Among the tissues of `profiles`."""
        return np.array([self._places.get(organ, NO_TISSUE) for organ in organs], int)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {organ: place for place, organ in enumerate(self.organs)}


def open_standards(lake: Snapshot) -> Standards:
    files, parts = reference_files(lake), lake.parts(QC_REFERENCE)
    if files is None:
        raise InputError(NO_REFERENCE)
    if not parts or parts[0].value["reference"] != files.key:
        raise InputError("This release has nothing to check a cohort against. Run `phenolake rebuild`.")
    return lake.cached(QC_REFERENCE, lambda: Standards.load(files, parts[0]))
