"""Bringing two sets of identifiers together: two signatures, or a query and a lake."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from phenolake.errors import InputError
from phenolake.io.genes.gene_index import GeneIndex
from phenolake.io.genes.gene_names import positions_in
from phenolake.io.tables.cells import as_objects, examples
from phenolake.io.types import Expression, Signatures
from phenolake.stats.gene_summaries import take_columns

Data = TypeVar("Data", Expression, Signatures)

_ENOUGH_SHARE = 0.05


def match_signatures(
    a: Signatures, b: Signatures, index: GeneIndex | None = None
) -> tuple[Signatures, Signatures]:
    """Put both on one gene list: the union of theirs, with NaN where one lacks a gene.

    Without a gene table, the pair of identifier columns that overlaps most is used.
    """
    index = index or GeneIndex()
    names = [", ".join(side.signatures["signature_id"][:1]) for side in (a, b)]
    if not index.has_genes:
        pairs = [(ours, theirs) for ours in _id_columns(a) for theirs in _id_columns(b)]
        ours, theirs = pairs[
            _best([_overlap(*pair) for pair in pairs], min(len(a.gene_ids), len(b.gene_ids)))
        ]
        a, b = replace(a, gene_ids=as_objects(ours)), replace(b, gene_ids=as_objects(theirs))
    a, b = index.map_signatures(a, names[0]), index.map_signatures(b, names[1])
    _check_overlap(a.gene_ids, b.gene_ids, names[0], names[1], index)
    union = np.array(sorted({*a.gene_ids, *b.gene_ids}), object)

    def on_union(side: Signatures) -> Signatures:
        p, effect = (align(values, side.gene_ids, union) for values in (side.p, side.effect))
        return replace(side, gene_ids=union, p=p, effect=effect)

    return on_union(a), on_union(b)


def map_query(
    query: Data,
    index: GeneIndex,
    lake_ids: np.ndarray,
    source: str = "the query",
    target: str = "the lake",
    checked: np.ndarray | None = None,
) -> Data:
    """Map a query to the identifiers that a lake uses, and refuse it if hardly any are among `lake_ids`.

    All of the query's genes are kept; `align` cuts them to the lake's. `checked` are an earlier batch's.
    """
    if not index.has_genes:
        known = pa.array(lake_ids, pa.string())
        plain, columns = _unversioned(known), _id_columns(query)
        chosen = columns[
            _best([_overlap(column, plain) for column in columns], min(len(known), len(columns[0])))
        ]
        spelled = pc.coalesce(known.take(pc.index_in(chosen, plain)), chosen)
        query = replace(query, gene_ids=as_objects(spelled))
    map_genes: Any = index.map_expression if isinstance(query, Expression) else index.map_signatures
    query = map_genes(query, source)
    if query.gene_ids is not checked:
        _check_overlap(query.gene_ids, lake_ids, source, target, index)
    return query


def map_batches(
    batches: Iterable[Expression], index: GeneIndex, lake_ids: np.ndarray, source: str
) -> Iterator[Expression]:
    """`map_query` for each."""
    checked = None
    for batch in batches:
        mapped = map_query(batch, index, lake_ids, source, checked=checked)
        checked = mapped.gene_ids
        yield mapped


def map_signature_batches(
    batches: Iterable[Signatures], index: GeneIndex, lake_ids: np.ndarray, source: str
) -> Iterator[Signatures]:
    """`map_query` for each. One that names no genes, such as a sheet of pathways, is rejected alone."""
    first_error, has_genes = None, False
    for batch in batches:
        try:
            mapped = map_query(batch, index, lake_ids, source) if len(batch.signatures) else batch
            has_genes |= bool(len(batch.signatures))
        except InputError as error:
            first_error, nothing = first_error or error, np.empty((0, 0))
            rejected = dict.fromkeys(batch.signatures["signature_id"], str(error)) | batch.rejected
            mapped = Signatures(
                batch.signatures[:0], np.empty(0, object), nothing, nothing, rejected=rejected
            )
        yield mapped
    if first_error and not has_genes:
        raise first_error


def align(values: np.ndarray, gene_ids: np.ndarray, wanted_ids: np.ndarray) -> np.ndarray:
    """The columns of `values` in the order of `wanted_ids`, with NaN where `gene_ids` lacks one."""
    return take_columns(values, columns_of(wanted_ids, gene_ids))


def columns_of(wanted_ids: Iterable[str], gene_ids: Iterable[str]) -> np.ndarray:
    """Each wanted gene's place among `gene_ids`, or -1."""
    return positions_in(pa.array(wanted_ids, pa.string()), pa.array(gene_ids, pa.string())).astype(np.intp)


def _id_columns(data: Expression | Signatures) -> list[pa.Array]:
    return [_unversioned(pa.array(ids, pa.string())) for ids in (data.gene_ids, *data.other_ids.values())]


def _unversioned(ids: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(ids, r"^(ENS[A-Z]*G\d+)\.\d+$", r"\1")


def _overlap(ours: pa.Array, theirs: pa.Array) -> int:
    distinct = pc.unique(ours.filter(pc.not_equal(ours, "")))
    return int(np.count_nonzero(positions_in(distinct, theirs) >= 0))


def _best(overlaps: list[int], most_possible: int) -> int:
    """The main identifiers, unless they miss most of the other side and another column does better."""
    return 0 if 2 * overlaps[0] >= most_possible else int(np.argmax(overlaps))


def _check_overlap(
    ours: np.ndarray, theirs: np.ndarray, our_name: str, their_name: str, index: GeneIndex
) -> None:
    common = _overlap(pa.array(ours, pa.string()), pa.array(theirs, pa.string()))
    if common < max(1, _ENOUGH_SHARE * min(len(ours), len(theirs))):
        advice = (
            "" if index.has_genes else " Different kinds of identifier can only be matched with a gene table."
        )
        raise InputError(
            f"{our_name} and {their_name} have only {common} genes in common. The first has "
            f"{examples(ours[len(ours) // 2 :])}; "
            f"the second has {examples(theirs[len(theirs) // 2 :])}.{advice}"
        )
