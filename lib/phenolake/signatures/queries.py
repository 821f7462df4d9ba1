"""Whatever people have, as signatures: tables with or without p-values, lists, and several in one file."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from os import PathLike
from typing import TypeAlias

import numpy as np
import pandas as pd

from phenolake.errors import InputError
from phenolake.io.accounts import told
from phenolake.io.files import source_name
from phenolake.io.genes.gene_index import GeneIndex
from phenolake.io.genes.matching import map_signature_batches
from phenolake.io.inputs import Input, as_input
from phenolake.io.signatures.lists import is_gmt, listed_genes, read_gmt_lists, read_lists, signatures_of
from phenolake.io.signatures.reading import NoStatistics, read_query_signatures
from phenolake.io.tables.cells import examples
from phenolake.io.types import Form, Signatures, Source
from phenolake.signatures.kernels.grs import MIN_GENES
from phenolake.signatures.scoring.kernels.lists import UNIVERSE, has_gap, is_plain

Genes: TypeAlias = Source | Iterable[str]
"""A file with a list of genes, or the genes themselves."""
Signature: TypeAlias = Source | Signatures | Iterable[str]
"""A file or table in any form that `search` takes, a list of genes, or a signature in memory."""

_LARGEST_LISTED_FDR = 0.25
# Fewer effects than this are someone's choice of genes, even with no gap among them.
_FEWEST_GENES_RANKED = 200


def up_and_down(up: Genes | None = None, down: Genes | None = None, name: str = "query") -> Signatures:
    """One signature from the genes that rise and those that fall, for any query that takes a signature."""
    sides = {sign: genes for sign, genes in ((1.0, up), (-1.0, down)) if genes is not None}
    files = [source_name(genes) for genes in sides.values() if not _are_genes(genes)]
    members = {
        sign: _texts(genes) if _are_genes(genes) else listed_genes(genes) for sign, genes in sides.items()
    }
    return signatures_of({name: members}, " and ".join(files) or "the lists")


def read_any(source: Signature) -> Iterator[Signatures]:
    """A source's signatures in batches, unmapped, each in the form that it was written in."""
    if isinstance(source, Signatures):
        yield source
    elif _are_genes(source):
        yield signatures_of({"query": {np.nan: _texts(source)}}, "the list")
    elif is_gmt(source := as_input(source)):
        yield from read_gmt_lists(source)
    else:
        try:
            yield from read_query_signatures(source)
        except NoStatistics as error:
            yield from read_lists(source, error)


def given_queries(
    source: Signature, index: GeneIndex, lake_ids: np.ndarray
) -> Iterator[tuple[Signatures, str]]:
    """Each signature alone, mapped to a lake's genes, and what messages call it."""
    name = title_of(source)
    mapped = map_signature_batches(read_any(source), index, lake_ids, name)
    is_first = True
    rejected: dict[str, str] = {}
    for batch in mapped if _is_stored(source) else told(mapped):
        rejected |= batch.rejected
        batch = with_p_values(batch)
        for row, signature_id in enumerate(batch.signatures["signature_id"]):
            is_alone = is_first and len(batch.signatures) == 1
            yield some_of(batch, slice(row, row + 1)), name if is_alone else f"{name}: {signature_id!r}"
            is_first = False
    if is_first:
        raise InputError(next(iter(rejected.values()), f"{name} holds no signature."))
    if rejected:
        warnings.warn(
            f"{len(rejected):,} of the signatures got no answer. {min(rejected.values())}", stacklevel=2
        )


def one_signature(source: Signature, query_id: str | None = None) -> Signatures:
    """A source's only signature, or the one with this id, unmapped."""
    names: list[str] = []
    for batch in read_any(source):
        ids = batch.signatures["signature_id"].tolist()
        if reason := batch.rejected.get(query_id or "") or (
            not ids and next(iter(batch.rejected.values()), "")
        ):
            raise InputError(reason)
        if query_id in ids:
            return some_of(batch, slice(ids.index(query_id), ids.index(query_id) + 1))
        names += [*ids, *batch.rejected]
        only = batch
    if query_id is None and len(names) == 1:
        return only
    if query_id is not None:
        raise InputError(f"{title_of(source)} has no signature {query_id!r}. It has {examples(names)}.")
    raise InputError(
        f"{title_of(source)}: one signature is needed, but this holds several, such as {examples(names)}."
    )


def some_of(batch: Signatures, rows: slice | np.ndarray) -> Signatures:
    """Those rows, over the genes that they have."""
    own = ~(np.isnan(batch.p[rows]) & np.isnan(batch.effect[rows])).all(axis=0)
    return replace(
        batch,
        signatures=batch.signatures.iloc[rows].reset_index(drop=True),
        gene_ids=batch.gene_ids[own],
        p=batch.p[rows][:, own],
        effect=batch.effect[rows][:, own],
        other_ids={name: ids[own] for name, ids in batch.other_ids.items()},
    )


def with_p_values(signatures: Signatures) -> Signatures:
    """Mapped signatures in the one form that scoring takes, where a plain list's genes have a p of 0."""
    p = signatures.p
    if signatures.form != "p":
        rows = [_p_values(signatures.form, *row) for row in zip(p, signatures.effect, strict=True)]
        p = np.reshape(rows, p.shape)
    # A gene that a list has both up and down says nothing.
    if (plain := is_plain(p)).any():
        p = np.where(plain[:, None] & (signatures.effect == 0), np.nan, p)
    return replace(signatures, p=p, form="p")


def check_signature(signature: Signatures, name: str, needs_effects: str | None = None) -> None:
    """Refuse a signature that nothing can match. `needs_effects` names what would fail without them."""
    p = signature.p[~np.isnan(signature.p)]
    if len(p) < MIN_GENES:
        raise InputError(f"{name} has {len(p)} known genes, and {MIN_GENES} are needed.")
    if p.min() == p.max() > 0:
        raise InputError(f"{name} gives every gene the same p-value, {p[0]:g}, so no gene stands out.")
    if needs_effects and not np.isfinite(signature.effect).any():
        raise InputError(f"{name} has no effects, such as log fold changes, and {needs_effects} needs them.")


def title_of(source: Signature) -> str:
    if isinstance(source, Signatures):
        return source.account.source or "the signature"
    return "the list" if _are_genes(source) else source_name(source)


def _p_values(form: Form, given: np.ndarray, effect: np.ndarray) -> np.ndarray:
    known = ~np.isnan(given if form == "adjusted p" else effect)
    p = np.where(known, 0.0, np.nan)
    if form == "adjusted p":
        p[known] = _unadjusted(given[known], np.nan_to_num(effect[known]))
    elif form == "effect" and known.sum() >= _FEWEST_GENES_RANKED and not has_gap(effect):
        # Effects come in any unit, so only their ranks can say how sure they are.
        p[known] = np.square(pd.Series(-np.abs(effect[known])).rank(pct=True))
    return p


def _unadjusted(adjusted: np.ndarray, effect: np.ndarray) -> np.ndarray:
    """The p-values that Benjamini and Hochberg's method would turn into these. Effects order the ties."""
    if not len(adjusted) or (adjusted.min() == adjusted.max() and not effect.any()):
        return adjusted
    n_tests = max(len(adjusted), UNIVERSE * (adjusted.max() <= _LARGEST_LISTED_FDR))
    _, tie, counts = np.unique(
        np.stack([adjusted, -np.abs(effect)]), axis=1, return_inverse=True, return_counts=True
    )
    return adjusted * (counts.cumsum() - (counts - 1) / 2)[tie] / n_tests


def _is_stored(source: Signature) -> bool:
    return isinstance(source, Signatures) and not source.account.source


def _are_genes(source: object) -> bool:
    """Texts in a collection are genes, never the names of files."""
    if isinstance(source, list | tuple):
        return not any(isinstance(entry, PathLike | Input) for entry in source)
    return isinstance(source, set | frozenset | np.ndarray | pd.Series | pd.Index | Iterator)


def _texts(genes: object) -> np.ndarray:
    if isinstance(genes, list | tuple) and all(type(gene) is str for gene in genes):
        return np.array(list(dict.fromkeys(filter(None, map(str.strip, genes)))), object)
    given = pd.Series(sorted(genes, key=str) if isinstance(genes, set | frozenset) else list(genes))  # type: ignore[call-overload]
    texts = given.dropna().convert_dtypes().astype(str).str.strip()
    return texts[texts != ""].unique()
