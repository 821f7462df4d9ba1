"""Checking stored samples, one series group at a time, as a query checks a cohort."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from phenolake.io.types import Expression
from phenolake.labelling.identity.identifier import Identified
from phenolake.labelling.reference import ReferenceFiles, reference_files
from phenolake.qc.cohort import Checker, Cohort
from phenolake.qc.measuring import Measured, measure
from phenolake.qc.standards import QC_REFERENCE, Standards
from phenolake.store.blocks import read_samples
from phenolake.store.manifest import Part
from phenolake.store.snapshot import Snapshot, read_files
from phenolake.store.storage import Storage
from phenolake.text.ontology import Ontology
from phenolake_schemas.qc import FINDINGS
from phenolake_schemas.terms import TERMS

Identify = Callable[[Part, pd.Series], tuple[np.ndarray, Identified] | None]
"""For some ids of a block: the places of those that have identities, and these."""

_SAMPLES_AT_ONCE = 256


@dataclass(frozen=True)
class SeriesChecks:
    """It pickles small, so tasks carry it."""

    reference: ReferenceFiles
    standards: Part
    terms: tuple[str, ...]

    @classmethod
    def of(cls, lake: Snapshot) -> "SeriesChecks":
        reference = reference_files(lake)
        assert reference is not None
        return cls(reference, lake.parts(QC_REFERENCE)[0], tuple(lake.manifest.files(TERMS.name)))

    @property
    def ontology(self) -> Ontology:
        return _ontology(self.reference.storage, self.terms)

    def findings(
        self,
        classes: pd.DataFrame,
        blocks: Sequence[Part],
        stated: pd.DataFrame,
        identify: Identify,
    ) -> pd.DataFrame:
        """`stated` is as a Cohort has it, with whole series groups as `series`."""
        standards, ids = Standards.load(self.reference, self.standards), []
        batches: list[tuple[Measured, Identified]] = []
        for block in blocks:
            for chunk in read_samples(self.reference.storage, block, stated["sample_id"].tolist()):
                if found := identify(block, chunk.samples["sample_id"]):
                    ids += chunk.samples["sample_id"].take(found[0]).tolist()
                    batches += _measured(standards, chunk, *found)
        if not ids:
            return FINDINGS.schema.empty_table().to_pandas()
        stored = Cohort.of(stated.set_index("sample_id").loc[ids].reset_index(), batches)
        del batches
        return Checker(standards, classes, self.ontology).findings_by_series(stored)


def _measured(
    standards: Standards, chunk: Expression, rows: np.ndarray, identified: Identified
) -> Iterator[tuple[Measured, Identified]]:
    for start in range(0, len(rows), _SAMPLES_AT_ONCE):
        own = np.arange(start, min(start + _SAMPLES_AT_ONCE, len(rows)))
        yield measure(standards, chunk.values[rows[own]], chunk.gene_ids), identified.of_rows(own)


@lru_cache(maxsize=1)
def _ontology(storage: Storage, paths: tuple[str, ...]) -> Ontology:
    return Ontology(read_files(storage, TERMS, paths))
