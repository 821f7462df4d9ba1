"""A table's rows as Signatures: one, or those of a long table over their joint genes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from phenolake.errors import InputError
from phenolake.io import limits
from phenolake.io.signatures.layout import Layout
from phenolake.io.signatures.statistics import Statistics
from phenolake.io.tables.cells import Cells, as_objects, blank_missing, encode, looks_numeric
from phenolake.io.tables.id_columns import summary_rows
from phenolake.io.tables.numbers import clip_infinite
from phenolake.io.tables.repeats import joined_names
from phenolake.io.tables.table import OpenTable
from phenolake.io.types import Signatures
from phenolake.stats.gene_summaries import merge_repeats


def one_signature(
    table: OpenTable, layout: Layout, cells: Mapping[int, Cells], rows: Statistics, name: str
) -> Signatures:
    limits.check_matrix(table.name, 1, len(rows.p))
    ids = [as_objects(cells[index]) for index in layout.ids]
    if problems := _problems(table, layout, cells, rows, np.zeros(len(rows.p), int)):
        raise InputError(problems[0])
    named, present = np.any([column != "" for column in ids], axis=0), rows.present
    kept = named & present
    if not kept.any():
        raise InputError(f"{table.name}: no row has both a gene and a {rows.absence.removeprefix('no ')}.")
    dropped = {rows.absence: int((named & ~present).sum()), "no identifier": int((present & ~named).sum())}
    extras = {index: cells[index].filter(pa.array(kept)) for index in layout.extras}
    effects = rows.effect[None, kept]
    clip_infinite(effects)
    return Signatures(
        _metadata(table, extras, np.zeros(kept.sum(), int), np.array([name], object)),
        ids[0][kept],
        rows.p[None, kept],
        effects,
        {table.called(index): column[kept] for index, column in zip(layout.ids[1:], ids[1:], strict=True)},
        {reason: count for reason, count in dropped.items() if count},
        form=rows.form,
        account=layout.account(table, rows.columns, rows.notes),
    )


def without_totals(layout: Layout, cells: Mapping[int, Cells]) -> Mapping[int, Cells]:
    codes, texts = encode(cells[layout.ids[0]])
    totals = summary_rows([texts])[codes]
    return (
        {index: column.filter(pa.array(~totals)) for index, column in cells.items()}
        if totals.any()
        else cells
    )


def several_signatures(
    table: OpenTable, layout: Layout, cells: Mapping[int, Cells], rows: Statistics, suffix: str = ""
) -> Signatures:
    """A signature with a bad row is rejected alone. `suffix` is added to every name."""
    owners, names = encode(joined_names([cells[index] for index in layout.groups]))
    if suffix:
        names = np.array([name and f"{name} {suffix}" for name in names], object)
    genes, gene_ids = encode(cells[layout.ids[0]])
    limits.check_matrix(table.name, len(names), len(gene_ids))
    rejected = {
        names[owner]: problem for owner, problem in _problems(table, layout, cells, rows, owners).items()
    }
    p, effect, present = _matrices(rows, owners, genes, (len(names), len(gene_ids)))

    named = gene_ids != ""
    dropped = {
        rows.absence: int(np.count_nonzero(~rows.present)),
        "no identifier": int(present[:, ~named].sum()),
    }
    has_genes = present.any(axis=1) if named.all() else present[:, named].any(axis=1)
    # A total or a note below the table names no gene, so it is no signature.
    is_real = (
        np.ones(len(names), bool) if named.all() else np.bincount(owners[named[genes]], None, len(names)) > 0
    )
    rejected = {name: problem for name, problem in rejected.items() if name in names[is_real]}
    for name in names[is_real & ~has_genes]:
        rejected.setdefault(name, f"{table.name}: signature {name!r} has {rows.absence}s.")
    if (has_genes & (names == "")).any():
        rejected["(unnamed)"] = f"{table.name}: some rows have values but no signature name."
    rejected.pop("", None)
    kept = has_genes & np.array([bool(name) and name not in rejected for name in names], bool)
    if not (kept.all() and named.all()):
        p, effect = p[np.ix_(kept, named)], effect[np.ix_(kept, named)]
    extras = {index: cells[index] for index in layout.extras}
    return Signatures(
        _metadata(table, extras, owners, names)[kept].reset_index(drop=True),
        gene_ids[named],
        p,
        effect,
        {
            table.called(index): _of_each_gene(cells[index], genes, len(gene_ids))[named]
            for index in layout.ids[1:]
        },
        {reason: count for reason, count in dropped.items() if count},
        rejected,
        rows.form,
        layout.account(table, rows.columns, rows.notes),
    )


def _matrices(
    rows: Statistics, owners: np.ndarray, genes: np.ndarray, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    slots, row_p, row_effect = owners.astype(np.int64) * shape[1] + genes, rows.p, rows.effect
    if not (usable := rows.present).all():
        slots, row_p, row_effect = slots[usable], row_p[usable], row_effect[usable]
    p, effect, present = np.full(shape, np.nan), np.full(shape, np.nan, np.float32), np.zeros(shape, bool)
    present.ravel()[slots] = True
    if np.count_nonzero(present) < len(slots):
        slots, repeats = np.unique(slots, return_inverse=True)
        row_p, row_effect = merge_repeats(np.clip(row_p, 0, 1)[None], row_effect[None], repeats, len(slots))
    p.ravel()[slots], effect.ravel()[slots] = row_p.ravel(), row_effect.ravel()
    clip_infinite(effect)
    return p, effect, present


def _of_each_gene(cells: Cells, genes: np.ndarray, n_genes: int) -> np.ndarray:
    """The last in sorted order, so that row order has no say where a gene has two."""
    codes, texts = encode(cells)
    order = np.argsort(texts)
    chosen = np.zeros(n_genes, np.int64)
    np.maximum.at(chosen, genes, np.argsort(order)[codes])
    return texts[order][chosen]


def _problems(
    table: OpenTable, layout: Layout, cells: Mapping[int, Cells], rows: Statistics, owners: np.ndarray
) -> dict[int, str]:
    """What is wrong with the first bad row of each signature that has one."""
    problems: dict[int, str] = {}
    for index, is_wrong in rows.wrong.items():
        wrong = np.flatnonzero(is_wrong)
        for row in wrong[np.unique(owners[wrong], return_index=True)[1]].tolist():
            cell = str(cells[index][row])
            cause = "is a p-value outside 0..1" if looks_numeric(cell) else "is not a number"
            place = f"gene {str(cells[layout.ids[0]][row])!r}, column {table.called(index)!r}"
            problems.setdefault(int(owners[row]), f"{table.name}: {place}: {cell[:60]!r} {cause}.")
    return problems


def _metadata(
    table: OpenTable, extras: Mapping[int, Cells], owners: np.ndarray, names: np.ndarray
) -> pd.DataFrame:
    metadata = {"signature_id": names}
    for index, cells in extras.items():
        # Of a wide table's columns, nearly all show at once that they describe no signature.
        if len(names) == 1 and len(encode(cells[:16])[1]) > 1:
            continue
        codes, texts = encode(cells)
        chosen = np.zeros(len(names), codes.dtype)
        chosen[owners] = codes
        values = as_objects(blank_missing(pa.array(texts[chosen], pa.string())))
        values[owners[chosen[owners] != codes]] = ""
        if values.any():
            metadata[table.columns[index]] = values
    return pd.DataFrame(metadata, dtype=object)
