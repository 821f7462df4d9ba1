"""Asking a release each kind of question once, so that no visitor waits for its indexes and kernels."""

import logging

import numpy as np
import pandas as pd

from phenolake.errors import InputError
from phenolake.io import accounts
from phenolake.labelling.reference import open_reference
from phenolake.lake.facade import Lake
from phenolake.web.api import catalogs, concepts, genes, samples, screens
from phenolake.web.api import lake as whole
from phenolake.web.contents import rows_held
from phenolake.web.notes import collected_notes
from phenolake.web.paging import Page
from phenolake.web.sample_results import label_results
from phenolake.web.search_results import match_results

_FIRST_ROW = Page(1)
_LIBRARIES_TRIED = 4
_HITS_TRIED = 100


def warm(lake: Lake) -> None:
    for ask in (_overview, samples.landscape, _label, _browse, _search, _concepts, _screen):
        try:
            with collected_notes(), accounts.collected():
                ask(lake)
        except InputError:
            continue  # This lake has no such data.
        except Exception:
            logging.getLogger(__name__).exception("Release %d failed a trial query.", lake.release)


def _overview(lake: Lake) -> None:
    whole.overview(lake, 0)


def _label(lake: Lake) -> None:
    """With made-up values, as a pack has no sample's, and by symbol, as most files are."""
    gene_ids = open_reference(lake).gene_ids
    values = np.random.default_rng(0).normal(8, 2, len(gene_ids))
    label_results(lake, pd.DataFrame({"gene": lake.gene_index.symbols(gene_ids), "trial": values}))


def _browse(lake: Lake) -> None:
    whole.health(lake, _FIRST_ROW)
    whole.find(lake, _FIRST_ROW, "a")
    for name in catalogs.series_finder(lake).rows["series"][:1]:
        for sample_id in samples.series(lake, name, _FIRST_ROW).tables["samples"]["sample_id"]:
            samples.sample(lake, sample_id)


def _search(lake: Lake) -> None:
    """With one signature of each library, since gene lists and whole tables are scored by different kernels."""
    for one in (
        catalogs.signature_finder(lake).rows.drop_duplicates("library")[:_LIBRARIES_TRIED].itertuples()
    ):
        query = lake.signature(one.signature_id, one.library)
        lake.search(query, top=_HITS_TRIED)
        match_results(lake, query, query, 1)


def _screen(lake: Lake) -> None:
    for one in rows_held(lake, "screens").itertuples():
        screens.best_pairs(lake, one.query_library, one.reference_library, None, False)


def _concepts(lake: Lake) -> None:
    concepts.concept(lake, open_reference(lake).concepts["concept_id"][0], _FIRST_ROW)
    genes.gene(lake, open_reference(lake).gene_ids[0], _FIRST_ROW)
    concepts.network(lake, _FIRST_ROW)
