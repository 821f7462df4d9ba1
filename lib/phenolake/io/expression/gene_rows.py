"""Tables in which a row is a gene: with a column for each sample, or long."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from phenolake.errors import InputError
from phenolake.io.expression.long_tables import Pivot
from phenolake.io.expression.matrices import (
    Matrix,
    make_expression,
    read_in_batches,
    read_matrix,
    refuse_repeated_samples,
    short_sample_names,
)
from phenolake.io.expression.sample_columns import Behaviour
from phenolake.io.expression.sample_names import Candidates, has_effect, one_measure
from phenolake.io.files import shard_range
from phenolake.io.inputs import Input
from phenolake.io.tables.cells import as_objects
from phenolake.io.tables.id_columns import SAMPLE_ID_NAMES, naming_columns, summary_rows
from phenolake.io.tables.profiles import Profile
from phenolake.io.tables.table import OpenTable
from phenolake.io.types import NOT_USED, Account, Column, Expression

_STRANDED = 0.8
"""The share of reads on one strand that shows a library to keep its strand."""


def read_wide(
    source: Input, table: OpenTable, ids: list[int], shard: tuple[int, int]
) -> Iterator[Expression]:
    found = _candidates(table, ids, [*source.sample_columns, *filter(None, [source.value_column])])
    indices = list(found.names)[shard_range(len(found.names), shard)]
    genes, names = None, _SampleNames(source, found)
    for batch, matrix in read_in_batches(table, ids, indices):
        if not matrix.values.shape[1]:
            raise InputError(f"{table.name}: the table has a header but no rows.")
        if genes is None or genes.given[0] is not matrix.labels[0]:
            genes = _Genes(source, table, ids, matrix.labels)
        yield _of_columns(source, table, genes, names, indices[batch], matrix)


class _Genes:
    """The columns that name the rows, which all batches of samples share."""

    def __init__(self, source: Input, table: OpenTable, ids: list[int], given: list[np.ndarray]) -> None:
        if not any(map(any, given)):
            raise InputError(f"{table.name}: the column of gene identifiers is empty.")
        self._source, self._table, self.given, self.is_summary = source, table, given, summary_rows(given)
        self.labels = {index: column[~self.is_summary] for index, column in zip(ids, given, strict=True)}

    @cached_property
    def usable(self) -> list[int]:
        ids, first = list(self.labels), pa.array(self.given[0], pa.string())
        return ids if self._source.gene_column else naming_columns(self._table, ids, first)


class _SampleNames:
    """Names are shortened and checked over the whole header, again only once a column is set aside."""

    def __init__(self, source: Input, found: Candidates) -> None:
        self._source, self.found = source, found
        self._short: dict[int, str] = {}
        self._counts: Counter[str] = Counter()

    def of(self, table: OpenTable, kept: Sequence[int]) -> list[str]:
        source, given = self._source, self.found.names
        for index in kept:
            if not given[index] and not table.columns[index] and any(table.columns):
                raise InputError(f"{table.name}: column {index + 1} has values but no sample name.")
        if len(given) == 1 and (source.value_column or not given[next(iter(given))]):
            return [re.sub(r"(?<=.)[._]?ReadsPerGene\.out$", "", source.stem).rstrip("._") for _ in kept]
        if len(self._short) != len(given):
            self._short = dict(zip(given, short_sample_names(list(given.values())), strict=True))
            self._counts = Counter(self._short.values())
        names = [self._short[index] for index in kept]
        refuse_repeated_samples(table.name, [name for name in names for _ in range(self._counts[name])])
        return names


def _of_columns(
    source: Input, table: OpenTable, genes: _Genes, naming: _SampleNames, indices: list[int], matrix: Matrix
) -> Expression:
    found, summary = naming.found, genes.is_summary
    picked, is_whole = source.sample_columns or source.value_column, len(indices) == len(found.names)
    values = matrix.values[:, ~summary] if summary.any() else matrix.values
    if not any(table.columns) and not picked:
        table = _name_headerless(table, found, matrix.labels[0], values)
    if not picked:
        _drop_what_is_no_sample(table, found, indices, replace(matrix, values=values), is_whole)
    kept = [position for position, index in enumerate(indices) if index in found.names]
    names, usable = naming.of(table, [indices[position] for position in kept]), genes.usable
    expression = make_expression(
        table.name,
        pd.DataFrame({"sample_id": names}, dtype=object),
        genes.labels[usable[0]],
        values if len(kept) == len(indices) else values[kept],
        {table.called(index): genes.labels[index] for index in usable[1:]},
        {row: matrix.problems[position] for row, position in enumerate(kept) if position in matrix.problems},
    )
    dropped = {"summary row": int(summary.sum()), "row of words": matrix.n_headings}
    expression.dropped.update({reason: count for reason, count in dropped.items() if count})
    used = [
        Column(
            table.called(indices[position]),
            "sample" if name == table.columns[indices[position]] else "values",
            name,
        )
        for position, name in zip(kept, names, strict=True)
    ]
    found.unused |= {index: "row numbers" for index in genes.labels if index not in usable}
    return replace(expression, account=_account(table, usable[0], used, found))


def read_long(
    source: Input, profile: Profile, ids: list[int], naming: list[int], shard: tuple[int, int]
) -> Expression:
    table = profile.table
    pivot = Pivot(table.name, table.read(ids[:1])[0], table.read(naming))
    worded = {index: "words" for index in range(len(table.columns)) if not profile.is_numeric(index)}
    worded |= {
        index: "row numbers" for index, name in enumerate(table.columns) if not name and any(table.columns)
    }
    ids = [index for index in ids if index == ids[0] or len(profile.levels(index)) > len(pivot.sample_ids)]
    found = _candidates(table, [*ids, *naming, *worded], list(filter(None, [source.value_column])), True)
    found.unused |= {index: why for index, why in worded.items() if index not in (*ids, *naming)}
    indices = list(found.names)
    matrix = read_matrix(table, [], indices, naming=ids[0])
    blocks = dict(zip(indices, map(pivot.matrix, matrix.values), strict=True))
    for index, block in blocks.items():
        if block.shape[1] > 1 and not (np.fmin.reduce(block, axis=1) < np.fmax.reduce(block, axis=1)).any():
            found.set_aside(index, "describes the samples")
    if source.value_column is None:
        _drop_what_is_no_sample(table, found, indices, matrix, True)
    for position, problem in matrix.problems.items():
        if indices[position] in found.names:
            raise InputError(f"{table.name}: {problem}.")
    suffixes = [f" {name}" if len(found.names) > 1 else "" for name in found.names.values()]
    names = np.array([name and name + suffix for suffix in suffixes for name in pivot.sample_ids], object)
    labels = [as_objects(cells.take(pivot.gene_rows)) for cells in table.read(ids)]
    rows, genes = np.flatnonzero(names != ""), ~summary_rows(labels)
    rows = rows[shard_range(len(rows), shard)]
    expression = make_expression(
        table.name,
        pd.DataFrame({"sample_id": names[rows]}),
        labels[0][genes],
        np.concatenate([blocks[index] for index in found.names])[np.ix_(rows, genes)],
        {table.called(index): column[genes] for index, column in zip(ids[1:], labels[1:], strict=True)},
    )
    if not genes.all():
        expression.dropped["summary row"] = int((~genes).sum())
    used = [Column(table.called(index), "sample names") for index in naming]
    used += [Column(table.called(index), "values") for index in found.names]
    return replace(expression, account=_account(table, ids[0], used, found))


def _candidates(
    table: OpenTable, others: Sequence[int], picked: Sequence[str], is_long: bool = False
) -> Candidates:
    names = {index: name for index, name in enumerate(table.columns) if index not in others}
    if not picked:
        return one_measure(names, lambda index: is_long or not Profile(table, table.head).is_numeric(index))
    chosen = {index: table.called(index) for index in map(table.chosen, picked)}
    return Candidates(chosen, {index: "not asked for" for index in names if index not in chosen})


def _name_headerless(table: OpenTable, found: Candidates, ids: np.ndarray, values: np.ndarray) -> OpenTable:
    indices = list(found.names)
    if len(indices) == 3 and ids[0] == "N_unmapped":
        # STAR counts one sample three times: on either strand, on the first, and on the second.
        shares = np.nansum(values[1:], axis=1) / max(np.nansum(values[1:]), 1)
        best = 1 + int(shares.argmax()) if shares.max() > _STRANDED else 0
        for index in indices[:best] + indices[best + 1 :]:
            found.set_aside(index, "the same reads, by another rule for strands")
    elif len(indices) > 1:
        found.names = {index: str(number) for number, index in enumerate(indices, 1)}
        return table.noting("there is no header, so the samples are numbered")
    return table


def _drop_what_is_no_sample(
    table: OpenTable, found: Candidates, indices: Sequence[int], matrix: Matrix, is_whole: bool
) -> None:
    for position, index in enumerate(indices):
        is_doubtful = index in found.names and (position in matrix.problems or not table.columns[index])
        if is_doubtful and np.count_nonzero(~np.isnan(matrix.values[position])) <= matrix.n_words[position]:
            found.set_aside(index, "words" if matrix.n_words[position] else "empty")
    left = [position for position, index in enumerate(indices) if index in found.names]
    values = matrix.values if len(left) == len(indices) else matrix.values[left]
    behaviour = Behaviour([table.columns[indices[position]] for position in left], values, table.columns)
    doubts = dict(behaviour.not_samples())
    for row, reason in doubts.items():
        found.set_aside(indices[left[row]], reason)
    if not is_whole or (found.is_measure and found.names and not has_effect(table.columns)):
        return
    if behaviour.has_test or (not any(table.columns) and "p-values or shares" in doubts.values()):
        rest = [row for row in range(len(left)) if row not in doubts]
        is_alike = len(rest) > 1 and not any(behaviour.likeness(row) < 0.5 for row in rest[:2])
        if not is_alike or (len(rest) < 3 and has_effect(table.columns) and not _are_numbered(found)):
            raise InputError(
                f"{table.name}: this table has p-values, so it is a signature, not expression values. "
                "If some columns are samples, name each with --sample-column."
            )
    if not found.names and has_effect(table.columns):
        raise InputError(
            f"{table.name}: this table has effects, so it is a signature, not expression values."
        )
    if not found.names and table.find(SAMPLE_ID_NAMES):
        raise InputError(
            f"{table.name}: this describes samples in words, so it is a sample sheet, not values."
        )
    if not found.names:
        cause = next(
            iter(matrix.problems.values()), "the first column should name genes, and the rest samples"
        )
        raise InputError(f"{table.name}: no column holds expression values ({cause}).")


def _are_numbered(found: Candidates) -> bool:
    """Two columns beside a test may be its groups' means, which are seldom numbered as samples are."""
    return all(
        re.search(r"\d", name) and not name.startswith(("value", "pct")) for name in found.names.values()
    )


def _account(table: OpenTable, gene_column: int, used: list[Column], found: Candidates) -> Account:
    unused = [Column(table.called(index), NOT_USED, why) for index, why in sorted(found.unused.items())]
    return Account("", table.called(gene_column), "", used + unused, table.notes)
