"""Differential-expression tables: one signature, or several in rows, in columns or on sheets."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from phenolake.errors import InputError
from phenolake.io import limits
from phenolake.io.expression.orientation import lists_samples_in_rows
from phenolake.io.expression.sample_names import shape_of
from phenolake.io.inputs import Input
from phenolake.io.signatures.assembly import one_signature, several_signatures, without_totals
from phenolake.io.signatures.column_kinds import STATISTICS
from phenolake.io.signatures.columns import NoStatistics, find_signature_header
from phenolake.io.signatures.halves import named_halves, with_halves_joined
from phenolake.io.signatures.layout import Layout, named_layout, signature_column, whole_layout
from phenolake.io.signatures.long_tables import count_long_shards, long_batches
from phenolake.io.signatures.sections import plain_tables
from phenolake.io.signatures.statistics import row_statistics
from phenolake.io.tables.cells import Cells, as_objects
from phenolake.io.tables.headers import HEAD_ROWS, are_words, unshifted
from phenolake.io.tables.id_columns import naming_columns
from phenolake.io.tables.profiles import Profile
from phenolake.io.tables.reading import MOST_HELD_COLUMNS, is_aside, open_tables
from phenolake.io.tables.table import OpenTable
from phenolake.io.types import Signatures

_LONG_ROWS = 100_000


def count_signature_table_shards(source: Input) -> int:
    return _count_shards(source, _open(source)[0])


def read_signature_table(source: Input, shard: tuple[int, int]) -> Iterator[Signatures]:
    sheets = _open(source)
    if _count_shards(source, sheets[0]) > 1:
        yield from _read_library(source, sheets[0], shard)
    elif shard[0] == 0:
        if len(sheets) == 1 and not (source.p_column or source.effect_column):
            _refuse_samples(sheets[0])
        tables = plain_tables(sheets)
        yield from _read_held(source, tables[0], "") if len(tables) == 1 else _read_sheets(source, tables)


def _open(source: Input) -> list[OpenTable]:
    return [unshifted(table) for table in open_tables(source, find_signature_header, headings=True)]


def _refuse_samples(table: OpenTable) -> None:
    """A wide matrix of expression is known by its first rows, before all of it is held."""
    width = len(table.columns)
    if width <= MOST_HELD_COLUMNS:
        return
    profile = Profile(table, table.head)
    some = [profile.present(index) for index in range(width // 4, width - width // 4, width // 16)]
    if not all(map(len, some)):
        return
    if lists_samples_in_rows(table) or (
        all((values < 0).mean() < 0.1 and values.max() > 1 for values in some)
        and not any(map(STATISTICS.is_in, set(map(shape_of, table.columns))))
    ):
        raise InputError(
            f"{table.name}: no p-value, effect or direction column; these look like expression values. "
            "A signature is the result of a test between two groups of samples."
        )


def _count_shards(source: Input, table: OpenTable) -> int:
    signature = signature_column(Profile(table, table.head)) if source.group_column is None else None
    return 1 if signature is None else count_long_shards(source, signature)


def _read_library(source: Input, table: OpenTable, shard: tuple[int, int]) -> Iterator[Signatures]:
    """A long table that is too large to hold, a batch of signatures at a time."""
    profile = Profile(table, table.head)
    for up, down, _ in named_halves(profile) if source.effect_column is None else ():
        if not (np.nan_to_num(profile.numbers(up)) * np.nan_to_num(profile.numbers(down))).any():
            raise InputError(
                f"{table.name}: {table.columns[up]!r} and {table.columns[down]!r} are two halves of one column. "
                "In a table of this size, join them, with a minus for the genes that go down."
            )
    layout = named_layout(profile, source)
    for cells in long_batches(source, table, layout.all, layout.groups[0], shard):
        ids = layout.ids if source.gene_column else naming_columns(table, layout.ids, cells[layout.ids[0]])
        yield from _assembled(source, table, replace(layout, ids=ids), cells, "")


def _read_held(source: Input, table: OpenTable, title: str) -> Iterator[Signatures]:
    limits.check_limit(table.name, table.n_rows, limits.MAX_ROWS, "rows")
    table = table.holding([_encoded(cells) for cells in table.read_all()])
    if source.effect_column is None:
        table = with_halves_joined(table)
    layout = whole_layout(table, source)
    cells = without_totals(layout, dict(zip(layout.all, table.read(layout.all), strict=True)))
    return _assembled(source, table, layout, cells, title)


def _encoded(cells: pa.ChunkedArray) -> Cells:
    """A long table's names repeat, and are gone through several times."""
    is_long = (
        len(cells) > _LONG_ROWS
        and pa.types.is_string(cells.type)
        and are_words(as_objects(cells[:HEAD_ROWS]))
    )
    return cells.combine_chunks().dictionary_encode() if is_long else cells


def _assembled(
    source: Input, table: OpenTable, layout: Layout, cells: Mapping[int, Cells], title: str
) -> Iterator[Signatures]:
    for comparison in layout.comparisons:
        rows = row_statistics(table, cells, comparison, source)
        name = f"{title} {comparison.name}".strip()
        if layout.groups and len(rows.p):
            yield several_signatures(table, layout, cells, rows, name)
        else:
            yield one_signature(table, layout, cells, rows, name or source.stem)


def _read_sheets(source: Input, tables: list[OpenTable]) -> Iterator[Signatures]:
    """Each sheet's signatures, but not those of notes, or of an extract from another sheet."""
    read: dict[str, list[Signatures]] = {}
    notes, errors = [], []
    for table in sorted(tables, key=lambda table: -table.n_rows):
        try:
            found = list(_read_held(source, table, table.title))
        except InputError as error:
            if not isinstance(error, NoStatistics) and not is_aside(table, max(t.n_rows for t in tables)):
                raise InputError(f"{error} (On the sheet {table.title!r}.)") from None
            errors.append(error)
            notes.append(f"the sheet {table.title!r} is not read, as it holds no signature")
            continue
        if whole := next((title for title, other in read.items() if _is_extract(found, other)), None):
            notes.append(f"the sheet {table.title!r} is not read, as it repeats rows of {whole!r}")
        else:
            read[table.title] = found
    if not read:
        raise errors[0]
    for table in (table for table in tables if table.title in read):
        # A workbook's only signature is named after the file, like any other.
        for signatures in read[table.title] if len(read) > 1 else _read_held(source, table, ""):
            yield replace(
                signatures, account=replace(signatures.account, notes=[*signatures.account.notes, *notes])
            )


def _is_extract(part: list[Signatures], whole: list[Signatures]) -> bool:
    def entries(batches: list[Signatures]) -> set[tuple[str, float]]:
        found: set[tuple[str, float]] = set()
        for batch in batches:
            values = np.abs(batch.effect) if np.isnan(batch.p).all() else batch.p
            rows, genes = np.nonzero(~np.isnan(values))
            found.update(zip(batch.gene_ids[genes], values[rows, genes].tolist(), strict=True))
        return found

    own = entries(part)
    return len(own & entries(whole)) >= 0.9 * len(own)
