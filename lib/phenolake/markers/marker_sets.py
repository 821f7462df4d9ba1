"""A concept's marker set, and the search that chose its size."""

import numpy as np
import pandas as pd

from phenolake.errors import InputError
from phenolake.labelling.concept_names import samples_of
from phenolake.labelling.trusted import current_parts
from phenolake.markers.gene_lookup import gene_columns
from phenolake.markers.kernels.firf import hash_ids
from phenolake.markers.kernels.marker_sets import Subsampler, search_sizes, size_grid
from phenolake.markers.localization import localization_files
from phenolake.markers.queries import Order, best_first, check_order, comparison, described
from phenolake.store.pack import is_pack, not_in_pack
from phenolake.store.snapshot import Snapshot
from phenolake_schemas.markers import MARKER_SETS


def marker_set(
    lake: Snapshot, concept: str, within: str | None = None, exact: bool = False, by: Order = "series_support"
) -> pd.DataFrame:
    """The first genes by localization, as many as make the concept's samples correlate most with each other alone."""
    return search_marker_set(lake, concept, within, exact, by)[0]


def marker_set_sizes(
    lake: Snapshot, concept: str, within: str | None = None, exact: bool = False, by: Order = "series_support"
) -> pd.DataFrame:
    """The sizes that `marker_set` tries: `n_genes, hit_auc, miss_auc, ratio, chosen`."""
    return search_marker_set(lake, concept, within, exact, by)[1]


def search_marker_set(
    lake: Snapshot, concept: str, within: str | None = None, exact: bool = False, by: Order = "series_support"
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`marker_set` and `marker_set_sizes` from one search."""
    check_order(by)
    if is_pack(lake):
        raise not_in_pack(lake, "the samples' own values")
    compared = comparison(lake, concept, within)
    reference, settings = compared.reference, current_parts(lake, MARKER_SETS.name)[0].value
    measures = compared.measures(lake)
    genes = best_first(measures, by, top=settings["max_set_size"])
    if len(genes) < 2:
        raise InputError(f"Fewer than two genes are measured both in {concept!r} and outside it.")
    member, samples = samples_of(reference, compared.row), reference.samples
    if exact:
        sizes = np.arange(2, len(genes) + 1)
    else:
        sizes, series, hashes = (
            size_grid(len(genes)),
            samples["series"].to_numpy(),
            hash_ids(samples["sample_id"]),
        )
        drawn = Subsampler(series, hashes).draw(member, settings["set_search_samples"])
        reference, member = reference.only(np.isin(np.arange(len(samples)), drawn)), member[drawn]
    tried = search_sizes(reference.values(genes, localization_files(lake).values), member, sizes)
    genes = genes[: sizes[tried["chosen"]][0]]
    return described(gene_columns(lake, reference.gene_ids[genes]), measures, genes), pd.DataFrame(tried)
