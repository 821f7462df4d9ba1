"""The methods of a lake that check a cohort, and take one out."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from phenolake.store.blocks import SAMPLE_BLOCKS
from phenolake.store.snapshot import Snapshot

if TYPE_CHECKING:
    from anndata import AnnData

    from phenolake.io.expression.reading import Cdfs
    from phenolake.io.types import Source
    from phenolake.qc.extracts.selection import Labels
    from phenolake.qc.extracts.values import Values


class CohortQueries(Snapshot):
    def qc(self, source: Source, sheet: Source | None = None, *, cdf: Cdfs = ()) -> pd.DataFrame:
        """Check a cohort for swaps, wrong sex, mixtures, duplicates, cell lines and failed samples.

        Parameters
        ----------
        source
            Expression values in any supported form.
        sheet
            What each sample is said to be: tissue and disease in words or ids, sex and subject.
            Without one, the source's own description of its samples is used.

        Returns
        -------
        A row for each finding: `sample_id`, `check` and `finding`, a sentence with its evidence; then `stated`,
        `found`, `other_sample` and `value`. `attrs["checked"]` gives how many samples each check could be made for.
        """
        from phenolake.qc.queries import check_cohort

        checked = check_cohort(self, source, sheet, cdf)
        checked.findings.attrs["checked"] = checked.checks.set_index("check")["n_checked"].to_dict()
        return checked.findings

    def extract(
        self,
        concepts: str | Sequence[str],
        out: str | os.PathLike[str] | None = None,
        *,
        labels: Labels = "stated",
        status: str | Sequence[str] = (),
        material: str | Sequence[str] = (),
        series: str | Sequence[str] = (),
        platform: str | Sequence[str] = (),
        unflagged: bool = False,
        genes: str | Sequence[str] = (),
        common_genes: bool = False,
        values: Values = "stored",
    ) -> pd.DataFrame | AnnData:
        """Take out the samples of some tissues, cell types or diseases, with their labels.

        Parameters
        ----------
        concepts
            Names or ids. Two tissues give the samples of either; a tissue and a disease, those of both.
        out
            A file that ends in .h5ad, .parquet, .tsv or .tsv.gz. It is written a block of samples at a time.
        labels
            Which labels select a sample: `stated` by a sheet or its text, `predicted` from its expression,
            or `any`, which takes a prediction where nothing is stated.
        status, material, series, platform
            Keep only samples with one of these.
        unflagged
            Leave out samples with a quality flag or a finding.
        genes, common_genes
            Keep only these genes, by any identifier; or only those that every sample has.
        values
            As `stored`, on each source's own scale; or `ranks` within each sample, which compare across studies.

        Returns
        -------
        With `out`, the labels of the samples written. Without, an AnnData.
        """
        from phenolake.qc.extracts import writers
        from phenolake.qc.extracts.selection import Selection, select_samples
        from phenolake.qc.extracts.values import open_extract

        path = None if out is None else writers.check_destination(out)
        self.parts(SAMPLE_BLOCKS)  # A pack, which has no values, says so here.
        filters = _listed(status), _listed(material), _listed(series), _listed(platform)
        samples = select_samples(self, Selection(_listed(concepts), labels, *filters, unflagged=unflagged))
        extract = open_extract(self, samples, values, _listed(genes), common_genes)
        if path is None:
            return writers.as_anndata(extract)
        writers.write_extract(extract, path)
        return extract.samples


def _listed(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
