"""Scoring blocks of signatures, tables and lists alike, against each other."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from phenolake.io.genes.matching import align
from phenolake.io.types import Signatures
from phenolake.signatures.kernels.grs import Concordance, all_pairs, one_against_blocks, some_pairs
from phenolake.signatures.kernels.grs_weights import Prepared
from phenolake.signatures.kernels.methods import DEFAULT_METHOD, score_pairs
from phenolake.signatures.kernels.profiles import Profiles
from phenolake.signatures.scoring.kernels.lists import (
    SCORE,
    VECTOR,
    ListPairs,
    against_lists,
    against_tables,
    is_plain,
)
from phenolake.signatures.scoring.kernels.null import TABLE_KURTOSIS, match_p
from phenolake.signatures.scoring.kernels.sketches import Sketches, rough_pairs
from phenolake.signatures.scoring.search_blocks import Outline, SearchBlock, SketchBlock, union_of

PAIR_COLUMNS = ("n_genes", "z", "signed_z", "neg_log10_p", "match", "match_p")
Columns = dict[str, np.ndarray]
Mapper = Callable[..., Iterable[Any]]

# What stands for a listed gene's p where a method needs one: small enough to pass any cut-off.
_LISTED_P = 1e-6
# Two tables that are lists too have their exact match, and still lack GRS.
_LEAST_ERROR = 1e-9


def score_blocks(
    queries: SearchBlock, *targets: SearchBlock, method: str = DEFAULT_METHOD, mapper: Mapper = map
) -> Columns:
    """PAIR_COLUMNS, and `score` for any method but the default, as queries x the targets laid end to end."""
    starts = np.cumsum([0, *map(len, targets)])
    columns = _of_tables(queries, targets, starts, mapper)
    listed = [
        (_cells(rows, start + others), found)
        for block, start in zip(targets, starts, strict=False)
        for rows, others, found, _ in _with_lists(queries, queries.prepared, block, block.prepared)
    ]
    _complete(columns, listed, queries.spreads[:, :, None], np.hstack([block.spreads for block in targets]))
    columns = {name: columns[name] for name in PAIR_COLUMNS}
    if method != DEFAULT_METHOD:
        scores = mapper(partial(method_scores, queries, method=method), targets)
        columns["score"] = np.concatenate(list(scores), axis=1, dtype=columns["z"].dtype)
    return columns


def score_some(queries: SearchBlock, targets: SearchBlock, query: np.ndarray, target: np.ndarray) -> Columns:
    """PAIR_COLUMNS of scattered pairs, given as rows of the two blocks."""
    columns = _unscored((len(query),), np.float32)
    places, first, second = _among(queries.table_rows, targets.table_rows, query, target)
    if len(places):
        # One block of targets meets many of queries, so it is the one to move, unless it is far narrower.
        genes = targets.gene_ids if 2 * len(targets.gene_ids) < len(queries.gene_ids) else queries.gene_ids
        sides = queries.on_genes(genes), targets.on_genes(genes)
        for name, values in some_pairs(*sides, first, second)._asdict().items():
            columns[name][places] = values
    listed = []
    for rows, others, found, _ in _with_lists(queries, queries.prepared, targets, targets.prepared):
        places, first, second = _among(rows, others, query, target)
        listed.append((places, ListPairs(*(values[first, second] for values in found))))
    _complete(columns, listed, queries.spreads[:, query], targets.spreads[:, target])
    return {name: columns[name] for name in PAIR_COLUMNS}


def score_roughly(queries: SketchBlock, targets: SketchBlock) -> Columns:
    """`n_genes`, `match`, `match_p`, `signed_z` and the `error` of `match`, as queries x targets.

    A pair whose error is 0 is of two lists, and exact. Of any other, `signed_z` tells only that it has a direction.
    """
    shape, names = (len(queries), len(targets)), ("n_genes", "r", "match", "error", "signed_z")
    columns: Columns = {}
    if len(queries.sketches) and len(targets.sketches):
        found = rough_pairs(queries.on_genes(targets.gene_ids), targets.sketches)
        sign = found.r if found.directed.all() else np.where(found.directed, found.r, np.nan)
        columns = dict(zip(names, (*found[:4], sign), strict=True))
    if len(queries.lists) or len(targets.lists):
        whole = {name: np.full(shape, 0 if name in ("n_genes", "error") else np.nan, "f4") for name in names}
        for name, values in columns.items():
            whole[name][_cells(queries.table_rows, targets.table_rows)] = values
        columns = whole
    listed = []
    for rows, others, pairs, errors in _with_lists(queries, queries.sketches, targets, targets.sketches):
        listed.append((cells := _cells(rows, others), pairs))
        columns["error"][cells] = np.fmin(columns["error"][cells], _LEAST_ERROR) if errors is None else errors
    _complete(columns, listed, queries.spreads[:, :, None], targets.spreads)
    return columns | {"n_genes": np.broadcast_to(columns["n_genes"], shape)}


def method_scores(queries: SearchBlock, targets: SearchBlock, method: str) -> np.ndarray:
    """NaN for two plain lists: these methods need the genes that neither side names."""
    # Over all genes of both sides, since a method's cut-off is an FDR within the whole signature.
    genes = union_of([targets.gene_ids, queries.gene_ids])
    sides = queries.values(), targets.values()
    scores = score_pairs(method, profiles_on(sides[0], genes), profiles_on(sides[1], genes))
    return np.where(np.outer(*(is_plain(side.p) for side in sides)), np.nan, scores)


def profiles_on(signatures: Signatures, genes: np.ndarray) -> Profiles:
    """A plain list becomes a table in which all other genes are unchanged."""
    p, effect = (align(values, signatures.gene_ids, genes) for values in (signatures.p, signatures.effect))
    for row in np.flatnonzero(is_plain(p)):
        p[row] = np.where(np.isnan(p[row]), 1, _LISTED_P)
        if np.isfinite(effect[row]).any():
            effect[row] = np.nan_to_num(effect[row])
    return Profiles(p, effect)


def _complete(
    columns: Columns, listed: Sequence[tuple[Any, ListPairs]], spreads: np.ndarray, target_spreads: np.ndarray
) -> None:
    """Put the pairs that hold a list in their cells among those of tables, and replace `r` by `match_p`."""
    r, directed = columns.pop("r"), ~np.isnan(columns["signed_z"])
    n_independent = columns["n_genes"].astype(r.dtype)
    kurtosis = np.full(r.shape if listed else (), TABLE_KURTOSIS**2, r.dtype)
    for cells, found in listed:
        columns["n_genes"][cells], columns["match"][cells], r[cells] = found.n_genes, found.match, found.r
        directed[cells], n_independent[cells], kurtosis[cells] = found[3:]
    if listed:
        # Without p-values GRS is the random set statistic, and a pair's direction is told by having this one.
        lacking = directed & np.isnan(columns["signed_z"])
        with np.errstate(invalid="ignore"):
            np.copyto(columns["signed_z"], r * np.sqrt(n_independent - 1), where=lacking)
    shared = spreads[0] * target_spreads[0]
    if not directed.all():
        shared = np.where(directed, shared, spreads[1] * target_spreads[1])
    columns["match_p"] = match_p(r, directed, shared, n_independent, kurtosis).astype(r.dtype, copy=False)


def _cells(rows: np.ndarray, columns: np.ndarray) -> Any:
    """Of rising rows and columns. Runs are far quicker as slices."""
    if all(side[-1] - side[0] == len(side) - 1 for side in (rows, columns)):
        return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    return np.ix_(rows, columns)


def _among(rows: np.ndarray, columns: np.ndarray, query: np.ndarray, target: np.ndarray) -> list[np.ndarray]:
    """The pairs whose sides are among these rising rows and columns, and their places there."""
    first, second = rows.searchsorted(query), columns.searchsorted(target)
    places = np.flatnonzero(
        (np.append(rows, -1)[first] == query) & (np.append(columns, -1)[second] == target)
    )
    return [places, first[places], second[places]]


def _unscored(shape: tuple[int, ...], dtype: Any) -> Columns:
    columns = {name: np.full(shape, np.nan, dtype) for name in Concordance._fields}
    return columns | {"n_genes": np.zeros(shape, np.int32)}


def _of_tables(
    queries: SearchBlock, targets: Sequence[SearchBlock], starts: np.ndarray, mapper: Mapper
) -> Columns:
    """GRS and the match of the signatures that have p-values, over their common genes; NaN for the others."""
    tables = [block for block in targets if len(block.prepared)]
    places = np.concatenate([start + block.table_rows for block, start in zip(targets, starts, strict=False)])
    shape, found = (len(queries), starts[-1]), None
    if tables and len(queries.prepared) == 1:
        gene_lists = {id(block.gene_ids): block.gene_ids for block in tables}
        aligned = {key: queries.on_genes(gene_ids) for key, gene_ids in gene_lists.items()}
        on_axes = [aligned[id(block.gene_ids)] for block in tables]
        found = one_against_blocks(on_axes, [block.prepared for block in tables], mapper)
    elif tables and len(queries.prepared):
        each = mapper(lambda block: all_pairs(*_on_one_axis(queries, block)), tables)
        found = Concordance(*map(np.hstack, zip(*each, strict=True)))
    if found is not None and found.z.shape == shape:
        return found._asdict()
    columns = _unscored(shape, queries.prepared.planes.dtype)
    for name, values in found._asdict().items() if found else ():
        columns[name][np.ix_(queries.table_rows, places)] = values
    return columns


def _on_one_axis(queries: SearchBlock, targets: SearchBlock) -> tuple[Prepared, Prepared]:
    """Over their common genes."""
    columns = queries.columns_of(targets.gene_ids)
    # One gene that the queries lack stands in for none, as the kernel needs an axis.
    common = np.flatnonzero(columns >= 0) if (columns >= 0).any() else np.zeros(1, int)
    return queries.prepared.on_axis(columns[common]), targets.prepared.on_axis(common)


def _with_lists(
    queries: Outline, query_tables: Prepared | Sketches, targets: Outline, target_tables: Prepared | Sketches
) -> Iterator[tuple[np.ndarray, np.ndarray, ListPairs, np.ndarray | None]]:
    """Rows, columns, scores and any errors of the pairs that hold a list. Later ones replace earlier ones."""
    if len(targets.lists) and len(query_tables):
        found = against_tables(targets.lists.on_axis(queries.columns_of(targets.gene_ids)), query_tables)
        errors = _errors(found, query_tables)
        turned = ListPairs(*(values.T for values in found))
        yield queries.table_rows, targets.lists.rows, turned, None if errors is None else errors.T
    if len(queries.lists):
        places = queries.columns_in(targets.gene_ids)
        if len(target_tables):
            found = against_tables(queries.lists.on_axis(places), target_tables)
            yield queries.lists.rows, targets.table_rows, found, _errors(found, target_tables)
        if len(targets.lists):
            found = against_lists(queries.lists, targets.lists, places, len(targets.gene_ids))
            yield queries.lists.rows, targets.lists.rows, found, None


def _errors(found: ListPairs, tables: Prepared | Sketches) -> np.ndarray | None:
    """Those of r, which those of the match are under."""
    if isinstance(tables, Prepared):
        return None
    errors = tables.list_errors(VECTOR, found.n_independent, found.r)
    if found.directed.all():
        return errors
    return np.where(found.directed, errors, tables.list_errors(SCORE, found.n_independent, found.r))
