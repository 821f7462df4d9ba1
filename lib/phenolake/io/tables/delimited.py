"""Delimited text: finding the separator, and splitting lines into columns a block at a time."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import IO, Literal

import pyarrow as pa
import pyarrow.csv

from phenolake.errors import InputError
from phenolake.io import limits
from phenolake.io.tables.cells import Cells
from phenolake.io.tables.numbers import plain_numbers

_BLOCK_CHARACTERS = 2**25
_BLOCK_LINES = 2**19
_RUNS_IN_A_BLOCK = 512
_MANY_COLUMNS = 200
_PLAIN_TEXT = re.compile(r'"[^"]*"|[^"]*')

csv.field_size_limit(limits.MAX_LINE_CHARACTERS)


def split_head(lines: Sequence[str]) -> tuple[str, list[list[str]], list[int]]:
    """Return the separator, the rows that are not blank, and the line on which each of them ends."""

    def split(separator: str) -> tuple[str, list[list[str]], list[int]]:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = [([cell.strip() for cell in row], reader.line_num) for row in reader]
        return separator, [row for row, _ in rows if any(row)], [end for row, end in rows if any(row)]

    def longest_run(found: tuple[str, list[list[str]], list[int]]) -> int:
        # A mark that only occurs inside cells, such as a decimal comma, misses the header.
        runs = groupby(len(row) > 1 for row in found[1] if not row[0].startswith("#") or len(row) > 1)
        return max((len(list(run)) for is_split, run in runs if is_split), default=0)

    best = max(
        (split(mark) for mark in "\t;," if any(mark in line for line in lines)), key=longest_run, default=None
    )
    if best and longest_run(best) >= min(2, len(best[1])):
        return best
    return max([best or split("\t"), split("|"), split(" ")], key=longest_run)


def runs_of_lines(stream: IO[str]) -> Iterator[str]:
    """Far quicker than one line at a time."""
    return iter(lambda: stream.read(_BLOCK_CHARACTERS // _RUNS_IN_A_BLOCK) + stream.readline(), "")


@dataclass(frozen=True)
class Delimited:
    """How the rows below a header are laid out."""

    name: str
    width: int
    separator: str = "\t"
    quoted: bool = True
    complete: bool = False
    """Refuse rows that lack their last cells, instead of taking those as empty."""
    headings: bool = False
    """Keep the lines of one cell, instead of skipping them as notes."""

    def blocks(
        self, lines: Iterable[str], wanted: Sequence[int], first_line: int, n_texts: int | None = None
    ) -> Iterator[list[Cells]]:
        """Yield the wanted columns for one block of rows after another.

        `lines` may come several at once. Columns are text, but those after the first `n_texts` may come as float32.
        """

        def split() -> list[Cells]:
            text = "".join(block)
            quick = None if n_texts is None else self._plain_numbers(text, wanted[:n_texts], wanted[n_texts:])
            return quick or self._split(text, wanted, first_line, quotes)

        block: list[str] = []
        size = quotes = n_lines = 0
        for run in lines:
            block.append(run)
            size, n_lines = size + len(run), n_lines + run.count("\n")
            if self.quoted and '"' in run:
                quotes += run.count('"')
            fullness = max(size / _BLOCK_CHARACTERS, n_lines / _BLOCK_LINES)
            if fullness > 1 + quotes % 2:
                yield split()
                first_line += n_lines
                limits.check_limit(self.name, first_line, limits.MAX_ROWS, "lines")
                block, size, quotes, n_lines = [], 0, 0, 0
        yield split()

    def _plain_numbers(self, text: str, texts: Sequence[int], numbers: Sequence[int]) -> list[Cells]:
        """Thousands of columns are parsed far quicker as one. Nothing, unless all of them are plain."""
        if len(numbers) < _MANY_COLUMNS or self.separator not in "\t," or not text:
            return []
        first = numbers[0]
        if list(numbers) != list(range(first, self.width)) or max(texts, default=0) >= first:
            return []
        rows = [line.split(self.separator, first) for line in text.removesuffix("\n").split("\n")]
        if any(len(row) <= first or not all(map(_PLAIN_TEXT.fullmatch, row[:first])) for row in rows):
            return []
        values = plain_numbers([row[first] for row in rows], self.separator, len(numbers))
        if values is None:
            return []
        quote = '"' * self.quoted
        labels = [pa.array([row[index].strip(quote) for row in rows], pa.string()) for index in texts]
        by_column = pa.array(values.ravel())
        return [*labels, *(by_column.slice(start, len(rows)) for start in range(0, values.size, len(rows)))]

    def _split(self, text: str, wanted: Sequence[int], first_line: int, quotes: int) -> list[Cells]:
        data = text.encode()
        names = [str(index) for index in range(self.width)]
        chosen = [names[index] for index in wanted]
        padded_quotes = quotes and f'{self.separator} "'.encode() in data
        if quotes % 2 == 0 and not padded_quotes and self.separator != " ":
            try:
                return pyarrow.csv.read_csv(
                    pa.BufferReader(data),
                    pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                    pyarrow.csv.ParseOptions(
                        delimiter=self.separator, quote_char='"' if quotes else False, newlines_in_values=True
                    ),
                    pyarrow.csv.ConvertOptions(
                        column_types=dict.fromkeys(chosen, pa.string()),
                        include_columns=chosen,
                        check_utf8=False,
                    ),
                ).columns
            except pa.ArrowInvalid:
                pass  # Rows of uneven length, which Arrow can only skip.
        lines = io.StringIO(text).readlines()
        rows = [[row[index] for index in wanted] for row in self._even_rows(lines, first_line)]
        return [pa.array([row[index] for row in rows], pa.string()) for index in range(len(wanted))]

    def _even_rows(self, lines: list[str], first_line: int) -> Iterator[list[str]]:
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        reader = csv.reader(lines, delimiter=self.separator, quoting=quoting, skipinitialspace=True)
        start = 0
        for row in reader:
            place = f"{self.name}, line {first_line + start}"
            if reader.line_num > start + 1 and "".join(lines[start : reader.line_num]).count('"') % 2:
                raise InputError(f"{place}: a quotation mark is opened and never closed.")
            start = reader.line_num
            if len(row) != self.width and not (self.headings and len(row) == 1):
                is_note = len(row) == 1 and (self.complete or not re.fullmatch(r"[\w.:/-]+", row[0]))
                if is_note or not "".join(row).strip() or row[0].startswith("#"):
                    continue
                cut_short = len(row) > 1 and (self.complete or not lines[start - 1].endswith("\n"))
                if "".join(row[self.width :]).strip() or (len(row) < self.width and cut_short):
                    raise InputError(
                        f"{place}: {len(row)} cells where the header has {self.width}. "
                        "The file may be cut short, or a cell may hold the separator without quotes."
                    )
            yield row + [""] * (self.width - len(row))
