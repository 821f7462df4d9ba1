"""Which method answers a question about markers, and what the answer must say about itself."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd

from phenolake.defaults import SILENT_BELOW
from phenolake.errors import InputError, check_top
from phenolake.labelling.concept_names import find_concept
from phenolake.labelling.reference import open_reference
from phenolake.markers.effects.queries import effects_of, other_concept, pooled_markers
from phenolake.markers.gene_lookup import find_each_gene, gene_columns
from phenolake.markers.levels.by_level import expressed_only_in, level_markers
from phenolake.markers.levels.places import find_place, has_levels, place_of_row
from phenolake.markers.localized import Listing, listing, packed_listing
from phenolake.markers.queries import Comparison, Level, Order, check_choice, comparison
from phenolake.store.pack import is_pack, not_in_pack
from phenolake.store.snapshot import Snapshot
from phenolake.text.kinds import DISEASE

Method = Literal["pooled", "localization"]


@dataclass(frozen=True)
class Question:
    """The arguments of `Lake.markers`."""

    concept: str
    within: str | None = None
    specific: bool = False
    level: Level | None = None
    by: Order | None = None
    method: Method | None = None
    versus: str | None = None
    not_in: str | Sequence[str] = ()
    silent_below: float = SILENT_BELOW
    genes: str | Iterable[str] | None = None

    def __post_init__(self) -> None:
        for name, choices in (("level", Level), ("by", Order), ("method", Method)):
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), get_args(choices))
        if not 0 <= self.silent_below < 100:
            raise InputError(f"silent_below is a percentile, from 0 to under 100, not {self.silent_below}.")
        if self.method == "pooled" and self._has_localization_option:
            raise InputError(
                "`by`, `specific` and the level `middle` belong to localization, not to pooled effects."
            )

    @property
    def _has_localization_option(self) -> bool:
        return self.by is not None or self.specific or self.level == "middle"

    @property
    def asked_method(self) -> Method | None:
        if self.method is not None:
            return self.method
        if self._has_localization_option:
            return "localization"
        return "pooled" if self.versus is not None else None if self.within is None else "localization"


def markers(lake: Snapshot, asked: Question, top: int | None = 50) -> pd.DataFrame:
    check_top(top)
    keep = np.ones(len(open_reference(lake).gene_ids), bool)
    if asked.genes is not None:
        keep &= np.isin(np.arange(len(keep)), find_each_gene(lake, asked.genes))
    if asked.not_in:
        keep &= expressed_only_in(lake, asked.concept, asked.not_in, asked.silent_below)
    rows, is_cut = _all_markers(lake, asked)
    level = asked.level or ("high" if asked.not_in else None)
    rows = rows[keep[rows.index] & (level is None or rows["level"] == level)]
    if is_cut and len(rows) < min(top or np.inf, keep.sum()):
        if asked.genes is not None or rows.empty:
            raise not_in_pack(lake, "the localization of genes beyond each concept's best")
        _warn(f"A pack holds only each concept's best markers: {len(rows)} here. A whole lake has them all.")
    elif rows.empty and asked.not_in:
        _warn(
            "No gene is high there and silent in all the others. `silent_below` sets what counts as silent."
        )
    return rows[:top].reset_index(drop=True)


def _all_markers(lake: Snapshot, asked: Question) -> tuple[pd.DataFrame, bool]:
    """Rows labelled by the genes' places in the reference, and whether a pack has cut the list short."""
    method = asked.asked_method
    try:
        is_disease = open_reference(lake).concepts["kind"][find_concept(lake, asked.concept)] == DISEASE
    except InputError:
        if method is not None or not has_levels(lake):
            raise
        place = find_place(lake, asked.concept)
        _warn(f"Too few samples have {place.name} for any test. These genes go by their level there alone.")
        return level_markers(lake, place, asked.silent_below), False
    if method is None and is_disease and not has_levels(lake):
        _warn("This release cannot compare a disease with its controls. Run `phenolake rebuild`.")
    elif method == "pooled" or (method is None and is_disease):
        effects = effects_of(lake, asked.concept, asked.versus, asked.within)
        if len(effects.series):
            return pooled_markers(lake, effects), False
        if asked.method == "pooled":
            raise InputError(effects.lack)
        _warn(
            f"{effects.lack} It is compared with other studies' samples, so these genes may mark the studies."
        )
    if asked.not_in and method is None and asked.versus is None:
        return level_markers(lake, find_place(lake, asked.concept), asked.silent_below), False
    return _localized(lake, asked, is_disease)


def _localized(lake: Snapshot, asked: Question, is_disease: bool) -> tuple[pd.DataFrame, bool]:
    versus = other_concept(asked.versus)
    if asked.versus is not None and versus is None and asked.asked_method == "localization":
        raise InputError("Localization has no controls. Leave out `versus`, or name a concept by it.")
    compared = comparison(lake, asked.concept, asked.within, versus)
    is_plain = asked.asked_method == "localization" or asked.level == "low"
    by = asked.by or ("series_support" if is_plain else None)
    if not is_pack(lake):
        found = _listing(lake, asked, compared, by)
    elif asked.specific or not compared.is_whole:
        raise not_in_pack(
            lake, "every gene's localization" if compared.is_whole else "the samples' own values"
        )
    else:
        found = packed_listing(lake, compared.row, by)
    compared.warn_of_one_series()
    if found.by_specificity:
        _warn(
            f"Genes go by their specificity, which finds better markers of {compared.name} than windows do."
        )
    elif is_disease and compared.is_whole:
        _warn(
            f"Localization compares {compared.name} with all other samples, so many of these genes mark its tissue."
        )
    names = gene_columns(lake, compared.reference.gene_ids[found.genes]).set_axis(found.genes)
    rows = pd.concat([names, found.rows()], axis=1)
    if not has_levels(lake):
        return rows.drop(columns=["fdr", "specificity"]), False
    others = versus or ("all other samples" if compared.is_whole else f"the rest of {asked.within}")
    rows = rows.assign(effect=np.nan) if is_disease else rows
    return rows.assign(n_series=compared.n_series, compared_with=others), found.is_cut


def _listing(lake: Snapshot, asked: Question, compared: Comparison, by: Order | None) -> Listing:
    own = compared.measures(lake)
    keep = not asked.specific or own["neg_log10_p"] >= compared.best_p_below(lake)
    place = place_of_row(lake, compared.row)
    if place and (versus := other_concept(asked.versus)):
        other = place_of_row(lake, find_concept(lake, versus))
        place = other and place.against(other)
    return listing(lake, own, place, by, keep)


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=4)
