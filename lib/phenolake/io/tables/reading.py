"""Tables as people save them: delimited text, workbooks, Parquet and DataFrames, behind one interface."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa

from phenolake.errors import InputError
from phenolake.io import limits
from phenolake.io.files import TABLE_FORMATS, open_text, reading, wrong_format
from phenolake.io.inputs import Input, as_input
from phenolake.io.tables.cells import Cells, as_objects, examples, plain_name
from phenolake.io.tables.columnar import open_frame, open_parquet
from phenolake.io.tables.delimited import Delimited, runs_of_lines, split_head
from phenolake.io.tables.headers import (
    HEAD_ROWS,
    HeaderFinder,
    Rows,
    are_words,
    first_full_row,
    header_with,
    locate_header,
)
from phenolake.io.tables.table import OpenTable
from phenolake.io.tables.workbooks import read_worksheets
from phenolake.io.types import Source

_HEAD_CHARACTERS = 2**20
MOST_HELD_COLUMNS = 100
"""A table that is no wider may be a long one, which is held whole to find its repeats."""


def open_tables(
    source: Source, find_header: HeaderFinder, complete: bool = False, headings: bool = False
) -> list[OpenTable]:
    """A workbook's sheets that have such a header, or any other source's one table.

    `complete` refuses text rows that lack their last cells, and `headings` keeps the lines of only one cell.
    """
    source = as_input(source)
    if source.kind not in TABLE_FORMATS:
        raise wrong_format(source, source.kind, "a table")
    if source.kind == "workbook":
        tables = _open_workbook(source, find_header)
    elif source.worksheet is not None:
        raise InputError(f"{source}: this is not a workbook, so it has no sheet {source.worksheet!r}.")
    elif source.kind == "frame":
        tables = [open_frame(source.name, source.source)]
    elif source.kind == "parquet":
        tables = [open_parquet(source)]
    else:
        tables = [_open_delimited(source, find_header, complete, headings)]
    for table in tables:
        limits.check_limit(table.name, len(table.columns), limits.MAX_COLUMNS, "columns")
        if not table.columns:
            raise InputError(f"{table.name}: the table has no columns.")
    return tables


def open_table(
    source: Source, find_header: HeaderFinder = first_full_row, complete: bool = False
) -> OpenTable:
    """The source's one table."""
    tables = open_tables(source, find_header, complete)
    if len(tables) == 1:
        return tables[0]
    longest = max(tables, key=lambda table: table.n_rows)
    if len(rivals := [table.title for table in tables if not is_aside(table, longest.n_rows)]) > 1:
        raise InputError(
            f"{longest.name}: the sheets {examples(rivals, 6)} each hold such a table, so it is ambiguous "
            "which one is meant. Save each as its own file, or in a query name one with --worksheet."
        )
    others = [table.title for table in tables if table is not longest]
    return longest.noting(f"the sheet {longest.title!r} is read, and not the far shorter {examples(others)}")


def is_aside(sheet: OpenTable, most_rows: int) -> bool:
    """Notes and extracts beside the main table are far shorter than it."""
    return 4 * (sheet.n_rows + 1) <= most_rows + 1


def read_table(source: Source, required: Sequence[str] = (), optional: Sequence[str] = ()) -> pd.DataFrame:
    """Read a table as trimmed text, with "" for empty cells and without blank rows.

    Columns in `required` and `optional` are found in any case and spacing, and come back spelled as asked.
    """
    finder = header_with(*([plain_name(name)] for name in required)) if required else first_full_row
    table = open_table(source, finder)
    names = list(table.columns)
    for name in (*required, *optional):
        index = table.first([plain_name(name)])
        if index is not None:
            names[index] = name
        elif name in required:
            raise table.lacks(repr(name))
    return text_frame(table, names)


def text_frame(table: OpenTable, names: Sequence[str]) -> pd.DataFrame:
    """All of a table as text, under these column names. Columns without a name are left out."""
    wanted = [index for index, name in enumerate(names) if name]
    table.refuse_repeats(wanted)
    with reading(table.name):
        columns = [as_objects(cells) for cells in table.read(wanted)]
    filled = np.any([column != "" for column in columns], axis=0)
    return pd.DataFrame({names[i]: column[filled] for i, column in zip(wanted, columns, strict=True)})


def _text_table(
    name: str,
    rows: Rows,
    index: int,
    header: list[str],
    blocks: Callable[[Sequence[int]], Iterator[list[Cells]]],
) -> OpenTable:
    """`rows` are the first ones, and `index` is that of the header among them."""
    body = rows[index + 1 :]

    def head(column: int) -> list[str]:
        return [row[column] if column < len(row) else "" for row in body]

    return OpenTable(
        name,
        header,
        blocks,
        has_words=lambda column: are_words(head(column)),
        head=lambda column: pa.array(head(column), pa.string()),
        above=rows[index - 1] if index > 0 else (),
    )


def _open_delimited(source: Input, find_header: HeaderFinder, complete: bool, headings: bool) -> OpenTable:
    head: list[str] = []
    with open_text(source) as stream:
        size = 0
        for line in islice(stream, HEAD_ROWS):
            head.append(line)
            size += len(line)
            if size > _HEAD_CHARACTERS and len(head) > 8:
                break
            widest = max(map(line.count, "\t;,"))
            limits.check_limit(source.name, widest, limits.MAX_COLUMNS, "columns")
        separator, rows, ends = split_head(head)
    index, header = locate_header(source.name, rows, find_header)
    skipped = ends[index] if index >= 0 else 0
    layout = Delimited(source.name, len(header), separator, complete=complete, headings=headings)

    def blocks(wanted: Sequence[int], n_texts: int | None = None) -> Iterator[list[Cells]]:
        with open_text(source, is_held=headings or len(header) <= MOST_HELD_COLUMNS) as stream:
            for _ in range(skipped):
                stream.readline()
            yield from layout.blocks(runs_of_lines(stream), wanted, skipped + 1, n_texts)

    table = _text_table(source.name, rows, index, header, blocks)
    return replace(table, european=separator == ";", number_blocks=blocks)


def _open_workbook(source: Input, find_header: HeaderFinder) -> list[OpenTable]:
    sheets = read_worksheets(source)
    if source.worksheet is not None:
        if source.worksheet not in sheets:
            raise InputError(
                f"{source}: no sheet {source.worksheet!r}. The sheets are {examples(sheets, 12)}."
            )
        sheets = {source.worksheet: sheets[source.worksheet]}
    fitting = {title: rows for title, rows in sheets.items() if find_header(rows[:HEAD_ROWS]) is not None}
    if not fitting:
        fitting = dict([max(sheets.items(), key=lambda sheet: len(sheet[1]), default=("", []))])
    return [_open_worksheet(source.name, title, rows, find_header) for title, rows in fitting.items()]


def _open_worksheet(name: str, title: str, rows: Rows, find_header: HeaderFinder) -> OpenTable:
    index, header = locate_header(name, rows[:HEAD_ROWS], find_header)
    body = rows[index + 1 :]

    def blocks(wanted: Sequence[int]) -> Iterator[list[Cells]]:
        yield [pa.array([row[column] for row in body], pa.string()) for column in wanted]

    return replace(_text_table(name, rows[:HEAD_ROWS], index, header, blocks), title=title, n_rows=len(body))
