"""Which signatures of a lake mimic or reverse this one?"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phenolake.errors import InputError
from phenolake.io.types import Signatures
from phenolake.signatures import hits, roll_ups
from phenolake.signatures.kernels.grs import MIN_GENES
from phenolake.signatures.kernels.methods import DEFAULT_METHOD, find_method
from phenolake.signatures.libraries import (
    VALUES_KEPT,
    Libraries,
    home_of,
    library_names,
    open_libraries,
    stored_signature,
)
from phenolake.signatures.library_scores import LibraryScores, is_worth_sketches
from phenolake.signatures.queries import Genes, Signature, check_signature, given_queries, up_and_down
from phenolake.signatures.scoring import own_study
from phenolake.signatures.scoring.background import background_of
from phenolake.signatures.scoring.kernels.shortlists import fdr_among, largest_passing, percentiles_among
from phenolake.signatures.scoring.pairs import Mapper
from phenolake.signatures.scoring.search_blocks import SearchBlock
from phenolake.signatures.signature_facts import SHARES, Facts, Filters, entries, library_facts
from phenolake.store.snapshot import Snapshot
from phenolake.threads import n_threads, query_pool

SIGNIFICANT_FDR = 0.05


@dataclass(frozen=True)
class _Query:
    signature: Signatures
    title: str
    """What messages call it."""
    provenance: tuple[list[str], list[str]]
    home: str | None = None
    """The library, for one of the lake's own."""

    @property
    def id(self) -> str:
        return str(self.signature.signatures["signature_id"].iat[0])

    def own_rows(self, libraries: Libraries) -> np.ndarray:
        if self.home is None:
            return np.empty(0, int)
        return libraries.rows[libraries.facts.places_of(self.home, self.id)]


@dataclass(frozen=True)
class _Choice:
    """Which rows are asked for."""

    method: str
    top: int | None
    direction: str | None
    max_fdr: float | None
    each_direction: bool


def search(
    lake: Snapshot,
    source: Signature | None = None,
    *,
    up: Genes | None = None,
    down: Genes | None = None,
    signature_id: str | None = None,
    query_library: str | None = None,
    library: str | Sequence[str] | None = None,
    top: int | None = None,
    method: str = DEFAULT_METHOD,
    direction: str | None = None,
    where: Filters | None = None,
    max_fdr: float | None = None,
    independent: bool = False,
    roll_up: str | None = None,
    each_direction: bool = False,
) -> pd.DataFrame:
    """Score each signature of a source, or the lake's own `signature_id`, against libraries, best first.

    With `each_direction`, mimics, reversals and the rest each have their `top`. Not for a roll-up. For one query,
    `attrs["counts"]` then gives, for each of the three, how many pass the filters and how many are significant.
    """
    hits.check_choice(top, direction, max_fdr)
    has_lists = up is not None or down is not None
    if (source is not None) + has_lists + (signature_id is not None) != 1:
        raise InputError(
            "Give either a signature file, lists of genes up and down, or the id of one of the lake's signatures."
        )
    needs_effects = f"method {method}" if find_method(method).needs_effects else None
    libraries, background = open_libraries(lake, library), background_of(lake)
    facts, choice = libraries.facts, _Choice(method, top or None, direction, max_fdr, each_direction)
    passing = facts.passing(where)[libraries.fact_rows] if where else np.ones(len(facts), bool)
    groups = facts.column(roll_up) if roll_up else None

    def scored(
        query: _Query, block: SearchBlock, searched: Libraries, how: str | None, mapper: Mapper
    ) -> LibraryScores:
        scores = LibraryScores(block, searched, mapper, how)
        if np.isnan(np.fmax.reduce(scores.pairs["match"])):
            raise InputError(
                f"No signature searched has {MIN_GENES} genes in common with {query.title} and varies over them."
            )
        for name in scores.pairs.keys() & {"match", "match_p", "score"}:
            scores.pairs[name][query.own_rows(searched)] = np.nan
        return scores

    def answer(query: _Query, mapper: Mapper) -> tuple[pd.DataFrame, np.ndarray]:
        check_signature(
            query.signature, query.title, f"telling a {direction}" if direction else needs_effects
        )
        block = SearchBlock.of(query.signature, background)
        is_filtered = bool(where or roll_up or max_fdr is not None)
        is_rough = method == DEFAULT_METHOD and is_worth_sketches(
            libraries, None if roll_up else top, is_filtered
        )
        if method == DEFAULT_METHOD and not is_rough and libraries.n_values > VALUES_KEPT:
            warnings.warn(
                f"Scoring all {len(libraries):,} signatures exactly is slow. With --top, only the best are.",
                stacklevel=3,
            )
        scores = own_scores = scored(query, block, libraries, None if is_rough else method, mapper)
        if independent and len(library_names(lake)) > len(library_names(lake, library or None)):
            # The query's own study may be in a library that is not searched, and share a series with one that is.
            everything = open_libraries(lake)
            how = None if is_worth_sketches(everything, 1, True) else DEFAULT_METHOD
            own_scores = scored(query, block, everything, how, mapper)
        shared = np.maximum(
            facts.shared_with(*query.provenance), facts.shared_with_copies(_copies(query, own_scores))
        )
        kept = passing & (shared[libraries.fact_rows] == 0) if independent else passing.copy()
        kept[query.own_rows(libraries)] = False
        if groups is not None:
            pairs = {name: values[None, libraries.rows] for name, values in scores.pairs.items()}
            members = roll_ups.Members.of(pairs, method)
            members = members._replace(score=np.where(kept[libraries.rows], members.score, np.nan))
            tested = roll_ups.best_groups(
                roll_ups.rolled_up(members, groups, method), top, direction, max_fdr
            )
            return tested.drop(columns="query").assign(query_id=query.id), ~np.isnan(members.score[0])
        return _best_rows(query, scores, kept, shared, choice), kept

    answers, refusals = [], []
    source = up_and_down(up, down) if has_lists else source
    with query_pool() as pool:
        mapper: Mapper = pool.map if n_threads() > 1 else map
        for query in _queries(lake, source, signature_id, query_library, libraries):
            try:
                answers.append(answer(query, mapper))
            except InputError as error:
                refusals.append(error)
    if not answers:
        raise refusals[0]
    if refusals:
        warnings.warn(f"{len(refusals):,} of the signatures got no answer. {refusals[0]}", stacklevel=2)
    if groups is not None:
        roll_ups.note_ungrouped(groups[np.any([took_part for _, took_part in answers], axis=0)])
    found = pd.concat([rows for rows, _ in answers], ignore_index=True)
    if source is not None and groups is None:
        _note_on_hits(found)
    return (
        found if len(answers) + len(refusals) == 1 else found[["query_id", *found.columns.drop("query_id")]]
    )


def _best_rows(
    query: _Query, scores: LibraryScores, kept: np.ndarray, shared: np.ndarray, choice: _Choice
) -> pd.DataFrame:
    libraries, method = scores.libraries, choice.method
    rows = _shortlist(scores, kept, choice) if scores.is_rough else np.flatnonzero(kept)
    scores.make_exact(rows)
    pairs, family = (
        {name: values[rows] for name, values in scores.pairs.items() if name != "error"},
        scores.family(),
    )
    pairs["fdr"] = fdr_among(pairs["match_p"], family)
    order = hits.best_first(pairs, method, libraries.fact_rows[rows])
    order = order[hits.chosen(pairs, method, choice.direction, choice.max_fdr)[order]]
    signs = hits.direction_sign(pairs, method)
    order = order[
        hits.first_of_each(signs[order], choice.top) if choice.each_direction else slice(choice.top)
    ]
    pairs, places = {name: values[order] for name, values in pairs.items()}, libraries.fact_rows[rows[order]]
    columns = {
        "library": libraries.facts.rows["library"].take(places).to_numpy(),
        "reference_id": libraries.facts.rows["signature_id"].take(places).to_numpy(),
        **pairs,
        "percentile": percentiles_among(hits.strength(pairs, method), hits.strength(scores.pairs, method)),
        "direction": hits.direction_names(signs[order]),
        "shares": SHARES[shared[places]],
    }
    found = hits.with_metadata(
        columns | {"query_id": np.full(len(places), query.id, object)}, libraries.facts, places
    )
    if choice.each_direction:
        found.attrs["counts"] = _counts(scores, kept, family, choice)
    return found


def _shortlist(scores: LibraryScores, kept: np.ndarray, choice: _Choice) -> np.ndarray:
    if not choice.direction and not choice.each_direction:
        return scores.shortlist(kept, 0, choice.top, choice.max_fdr)
    directed = ~np.isnan(scores.pairs["signed_z"])
    signs = [hits.SIGNS[choice.direction]] if choice.direction else [1, -1, 0]
    lists = [
        scores.shortlist(kept & (directed == bool(sign)), sign, choice.top, choice.max_fdr) for sign in signs
    ]
    return np.unique(np.concatenate(lists))


def _counts(
    scores: LibraryScores, kept: np.ndarray, family: np.ndarray, choice: _Choice
) -> list[tuple[int, int]]:
    p = scores.pairs["match_p"]
    if choice.max_fdr is not None:
        kept = kept & (p <= largest_passing(family, choice.max_fdr))
    significant = p <= largest_passing(family, SIGNIFICANT_FDR)
    signs = hits.direction_sign(scores.pairs, choice.method)
    sides = [kept & kind for kind in hits.kinds_of(signs)]
    return [(int(np.count_nonzero(own)), int(np.count_nonzero(own & significant))) for own in sides]


def _note_on_hits(found: pd.DataFrame) -> None:
    if len(found) and (found["direction"] == "").all():
        warnings.warn(
            "Mimics and reversals are told apart only where both sides have effects, such as logFC, "
            "or lists of genes up and down.",
            stacklevel=3,
        )
    for name in found["reference_id"][found["shares"] == "values"][:1]:
        warnings.warn(
            f"By its values, {name} is the query's own study. --independent leaves it out.", stacklevel=3
        )


def _queries(
    lake: Snapshot, source: Signature | None, signature_id: str | None, home: str | None, libraries: Libraries
) -> Iterator[_Query]:
    if source is None:
        name = str(signature_id)
        facts = library_facts(lake, home := home_of(lake, name, home))
        yield _Query(
            stored_signature(lake, name, home), name, facts.provenance(facts.places_of(home, name)[0]), home
        )
        return
    for signature, title in given_queries(source, lake.gene_index, libraries.gene_ids):
        known = signature.signatures.iloc[0]
        yield _Query(
            signature, title, (entries(known.get("sample_ids", "")), entries(known.get("series", "")))
        )


def _copies(query: _Query, scores: LibraryScores) -> Facts:
    """The signatures whose values show them to be of the query's own study. Known samples have the last word."""
    facts, places = scores.libraries.facts, scores.libraries.fact_rows
    rows = own_study.candidates(scores.pairs["match"])
    rows = np.sort(rows[~facts.have_samples[places[rows]]] if query.provenance[0] else rows)
    found = [own[own_study.are_own_study(scores.query, block)] for own, block in scores.blocks_of(rows)]
    return facts.take(places[np.concatenate([rows[:0], *found])])
