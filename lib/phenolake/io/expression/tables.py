"""Expression and count tables: genes x samples, samples x genes, or long."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from phenolake.io.expression import long_tables
from phenolake.io.expression.gene_rows import read_long, read_wide
from phenolake.io.expression.orientation import lists_samples_in_rows
from phenolake.io.expression.sample_columns import EDGE_COLUMNS
from phenolake.io.expression.sample_rows import read_samples_in_rows
from phenolake.io.inputs import Input
from phenolake.io.tables.cells import as_objects, is_missing, looks_numeric, plain_name
from phenolake.io.tables.headers import Rows, first_full_row, unshifted, with_group_names
from phenolake.io.tables.id_columns import ID_NAMES, SAMPLE_ID_NAMES, id_columns, spare_id_columns
from phenolake.io.tables.profiles import Profile
from phenolake.io.tables.reading import open_table
from phenolake.io.tables.table import OpenTable
from phenolake.io.types import Expression

# Text is split anew by every shard, so its shards are larger.
_SAMPLES_PER_SHARD = {"parquet": 512, "table": 2048}


def count_table_shards(source: Input) -> int:
    per_shard = _SAMPLES_PER_SHARD.get(source.kind)
    if per_shard is None or source.sample_columns:
        return 1
    table = open_expression_table(source)
    n_shards = max(1, -(-(len(table.columns) - 1) // per_shard))
    return 1 if n_shards == 1 or lists_samples_in_rows(table) else n_shards


def open_expression_table(source: Input) -> OpenTable:
    return _with_second_header(with_group_names(unshifted(open_table(source, _find_header, complete=True))))


def read_expression_table(source: Input, shard: tuple[int, int]) -> Iterator[Expression]:
    table = open_expression_table(source)
    is_narrow = long_tables.may_be_long(table)
    if is_narrow:
        table = long_tables.without_arrays(table.holding(table.read_all()))
    profile = Profile.of_whole(table) if is_narrow else Profile(table, table.head)
    is_turned = source.gene_column is None and lists_samples_in_rows(table)
    ids = [] if is_turned and not is_narrow else _id_columns(profile, source)
    ids, naming = long_tables.sample_naming_columns(profile, ids, source) if is_narrow else (ids, [])
    if naming and ids and not set(ids) & set(naming) and not (is_turned and source.sample_columns):
        expressions: Iterable[Expression] = [read_long(source, profile, ids, naming, shard)]
    elif is_turned or (source.sample_columns and profile.is_text(table.chosen(source.sample_columns[0]))):
        expressions = read_samples_in_rows(source, table) if shard[0] == 0 else []
    else:
        expressions = read_wide(source, table, ids, shard)
    # GEO's supplementary files and NCBI's computed counts start with their series.
    series = re.findall(r"GSE\d+", source.stem) if source.stem.startswith("GSE") else []
    for expression in expressions:
        if len(series) == 1:
            expression.samples["series"] = series[0]
        yield expression


def _id_columns(profile: Profile, source: Input) -> list[int]:
    table = profile.table
    if source.gene_column is not None:
        return [table.chosen(source.gene_column)]
    width = len(table.columns)
    inner = range(EDGE_COLUMNS, width - EDGE_COLUMNS)
    ids = id_columns(profile, {index for index in inner if plain_name(table.columns[index]) not in ID_NAMES})
    edges = (index for index in range(width) if index not in inner and index not in ids)
    return ids + spare_id_columns(profile, filter(table.has_words, edges))


def _find_header(rows: Rows) -> int | None:
    """The header names the identifiers, or else stands above the first row of numbers."""
    if skipped := _rows_of_settings(rows):
        found = _find_header(rows[skipped:])
        return found if found is None or found < 0 else skipped + found
    start = first_full_row(rows)
    for index, row in enumerate(rows):
        if plain_name(row[0]) in ID_NAMES.union(SAMPLE_ID_NAMES) and index >= start and any(row[1:]):
            return index
        if index < start or not any(map(looks_numeric, row)):
            continue
        if any(_n_words(later) > sum(map(bool, row)) for later in rows[index + 1 : index + 10]):
            continue  # A note with a number in it, above a wider header.
        # Titles fill too few cells, and a row of groups or units repeats itself.
        width = len(row) - [*map(bool, reversed(row)), True].index(True)
        above = [i for i in range(index) if sum(map(bool, rows[i])) >= width - 1 and rows[i][0][:1] != "#"]
        distinct = [i for i in above if len(set(filter(None, rows[i]))) == sum(map(bool, rows[i]))]
        if len(distinct) > 1:
            return _most_like_sample_names(rows, distinct)
        if above or (index and len(rows[index - 1]) == len(row) and any(rows[index - 1][1:])):
            return (distinct or above or [index - 1])[-1]
        is_numbered_header = not row[0] or (index + 1 < len(rows) and len(rows[index + 1]) > len(row))
        return index if is_numbered_header else -1
    return None


def _rows_of_settings(rows: Rows) -> int:
    """How many rows are small tables of other widths, as a scanner writes above that of its spots."""
    width = len(rows[-1]) if rows else 0
    start = next((index + 1 for index in reversed(range(len(rows))) if len(rows[index]) != width), 0)
    has_own_header = 2 * start < len(rows) and _n_words(rows[start]) == width
    has_numbers = any(len(row) > 2 and any(map(looks_numeric, row[1:])) for row in rows[:start])
    return start if start and has_own_header and has_numbers and len(rows[start - 1]) == 1 else 0


def _most_like_sample_names(rows: Rows, indices: Sequence[int]) -> int:
    """Samples are numbered more often than their tissues are. Rows that describe them follow their names."""

    def likeness(index: int) -> tuple[bool, int]:
        is_numbered = all(any(map(str.isdigit, cell)) for cell in rows[index][1:] if cell)
        return is_numbered, index if rows[indices[0]][0] else -index

    return max(indices, key=likeness)


def _n_words(row: Sequence[str]) -> int:
    return 0 if any(map(looks_numeric, row)) else sum(not is_missing(cell) for cell in row)


def _with_second_header(table: OpenTable) -> OpenTable:
    """Where a sample's name is said over each of its columns, the row below says which is which."""
    named = list(filter(None, table.columns))
    if len(set(named)) == len(named) or not len(table.head(0)):
        return table
    below = [as_objects(table.head(index)[:1])[0] for index in range(len(table.columns))]
    if _n_words(below[1:]) < len(below) - 1:
        return table
    pairs = zip(table.columns, below, strict=True)
    return replace(table, columns=[f"{name} {own}" if named.count(name) > 1 else name for name, own in pairs])
