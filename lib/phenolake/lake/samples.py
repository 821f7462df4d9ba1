"""The methods of a lake that answer: what is this sample?"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from phenolake.defaults import SHARES
from phenolake.store.snapshot import Snapshot

if TYPE_CHECKING:
    from phenolake.io.expression.reading import Cdfs
    from phenolake.io.types import Source


class SampleQueries(Snapshot):
    def identify(self, source: Source, cdf: Cdfs = ()) -> pd.DataFrame:
        """One row for each sample of a file, folder, DataFrame or AnnData. For research, not diagnosis.

        `tissue` and `disease` come with an ontology id and a probability, calibrated on series left out, and are
        empty without a call. `status` is tumour, diseased, normal-like or cannot tell; `material` is tissue, cells
        or cell line. `note` names the closest tissues where none is called, and what normal-like was tested for.
        """
        from phenolake.labelling import queries

        return queries.identify(self, source, cdf)

    def label(self, source: Source, all_concepts: bool = False, cdf: Cdfs = ()) -> pd.DataFrame:
        """The calls of `identify`, and any cell type, a row each with its evidence; or every concept's score.

        A sample whose tissue is not recognised has a row whose `concept` is "no call".
        `cdf` names the chip descriptions that CEL files need.
        """
        from phenolake.labelling import queries

        return queries.label(self, source, all_concepts, cdf)

    def nearest_samples(self, source: Source, top: int = 10, cdf: Cdfs = ()) -> pd.DataFrame:
        """Each sample's most similar reference samples, with their series and labels."""
        from phenolake.labelling import queries

        return queries.nearest_samples(self, source, top, cdf)

    def call_genes(self, source: Source, top: int = 20, cdf: Cdfs = ()) -> pd.DataFrame:
        """For each call, the highly expressed genes that most draw the sample towards the concept's samples."""
        from phenolake.labelling import queries

        return queries.call_genes(self, source, top, cdf)

    def primary_sites(
        self, source: Source, biopsy_site: str | None = None, top: int = 5, cdf: Cdfs = ()
    ) -> pd.DataFrame:
        """For a metastasis, the tissues that it may have come from, best first, other than where it was found."""
        from phenolake.labelling import queries

        return queries.primary_sites(self, source, biopsy_site, top, cdf)

    def performance(self) -> pd.DataFrame:
        """`concept_performance`, best validated first."""
        from phenolake.labelling import validation

        return validation.performance(self)

    def curves(self, concepts: str | Sequence[str]) -> pd.DataFrame:
        """The ROC and precision-recall curve of each concept, from scores with whole series left out.

        One row per threshold: `fpr`, `tpr` (the recall) and `precision`, with `auc` and `average_precision`.
        """
        from phenolake.labelling import validation

        return validation.curves(self, concepts)

    def thinning(
        self, shares: Sequence[float] = SHARES, by_series: bool = False, seed: int = 0
    ) -> pd.DataFrame:
        """The AUC over all validated concepts when only a share of the reference's samples, or series, is kept.

        Every fold is refitted at every share, and always tested on all of its samples. Smaller shares are
        subsets of larger ones. A concept that is thinned away stays in the mean, with what it then scores.
        """
        from phenolake.labelling import validation

        return validation.thinning(self, shares, by_series, seed)
