"""The body of a genes x samples table, whichever format surrounds it."""

import re
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import IO, TypeAlias

import numpy as np
import pandas as pd

from phenolake.errors import InputError, PhenolakeError
from phenolake.io import limits
from phenolake.io.files import shard_range
from phenolake.io.tables.cells import Cells, as_objects
from phenolake.io.tables.numbers import as_numbers, clip_infinite
from phenolake.io.tables.table import OpenTable
from phenolake.io.types import Expression

SAMPLES_AT_ONCE = 512
_USUAL_GENES = 20_000
_SMALL_VALUES = 2048 * _USUAL_GENES
_ALIGNMENT_FILE = re.compile(r"(?:.*[/\\])?([^/\\]+?)(?:[._]?Aligned\..*|[._]sorted)?\.(?:bam|sam|cram)")
_ARRAY_FILE = re.compile(r"(GSM\d+)(?:[_.-].*)?\.cel(?:\.gz)?", re.I)


@dataclass(frozen=True)
class Matrix:
    labels: list[np.ndarray]
    """The text columns that were asked for."""
    values: np.ndarray
    """float32, columns x rows."""
    n_words: np.ndarray
    """Per column, how many cells held neither a number nor a missing value."""
    problems: dict[int, str]
    """The first such cell of each column that has any."""
    n_headings: int = 0
    """Rows of words below the header, such as groups or units, which are skipped."""


AsText: TypeAlias = Callable[[Cells], np.ndarray]


def read_matrix(
    table: OpenTable,
    labels: Sequence[int],
    numbers: Sequence[int],
    naming: int = 0,
    as_text: AsText = as_objects,
) -> Matrix:
    """Messages name a row by the first of `labels`, or else by the column `naming`."""
    limits.check_matrix(table.name, len(numbers), table.n_rows if labels else 1)
    blocks, n_rows = [], 0
    for block in matrix_blocks(table, labels, numbers, naming, as_text):
        n_rows += block.values.shape[1]
        limits.check_matrix(table.name, len(numbers), n_rows if labels else 1)
        blocks.append(block)
    return _stacked(blocks)


def read_in_batches(
    table: OpenTable, labels: Sequence[int], numbers: Sequence[int]
) -> Iterator[tuple[slice, Matrix]]:
    """Some of `numbers` at a time, so that memory does not grow with the number of columns."""
    is_small = len(numbers) * (table.n_rows or _USUAL_GENES) <= _SMALL_VALUES
    n_batches = 1 if is_small else -(-len(numbers) // SAMPLES_AT_ONCE)
    batches = [shard_range(len(numbers), (index, n_batches)) for index in range(n_batches)]
    if table.is_columnar or n_batches == 1:
        as_text = _remembering(len(labels))
        yield from ((batch, read_matrix(table, labels, numbers[batch], 0, as_text)) for batch in batches)
        return
    # Text comes by rows, so its numbers wait in a file until their columns' turn.
    with tempfile.TemporaryFile(prefix="phenolake-") as waiting:
        blocks, widths = [], []
        for block in matrix_blocks(table, labels, numbers):
            widths.append(block.values.shape[1])
            limits.check_matrix(table.name, SAMPLES_AT_ONCE, sum(widths))
            _save(table.name, block.values, waiting)
            blocks.append(replace(block, values=np.empty((0, 0))))
        whole, starts = _stacked(blocks), np.cumsum([0, *widths]).tolist()
        for batch in batches:
            values = np.empty((batch.stop - batch.start, starts[-1]), np.float32)
            for start, width in zip(starts, widths, strict=False):
                waiting.seek(values.itemsize * (start * len(numbers) + batch.start * width))
                saved = waiting.read(values.itemsize * len(values) * width)
                values[:, start : start + width] = np.frombuffer(saved, np.float32).reshape(
                    len(values), width
                )
            own = range(batch.start, batch.stop)
            problems = {
                column - batch.start: text for column, text in whole.problems.items() if column in own
            }
            yield batch, replace(whole, values=values, n_words=whole.n_words[batch], problems=problems)


def matrix_blocks(
    table: OpenTable,
    labels: Sequence[int],
    numbers: Sequence[int],
    naming: int = 0,
    as_text: AsText = as_objects,
) -> Iterator[Matrix]:
    """One block of rows after another."""
    wanted = [*(labels or [naming]), *numbers]
    blocks = table.number_blocks(wanted, len(labels) or 1) if table.number_blocks else table.blocks(wanted)
    for place, (names, *block) in enumerate(blocks):
        n_others = len(block) - len(numbers)
        text, cells = [as_text(column) for column in [names, *block][: len(labels)]], block[n_others:]
        values, words = as_numbers(table.name, cells, np.float32, table.european)
        n_words, problems, n_headings = np.zeros(len(numbers), int), {}, 0
        if words is not None:
            if not place and len(numbers) > 1 and labels:
                is_heading = np.isnan(values[:, :20]).all(axis=0) & (words[:, :20].sum(axis=0) > 1)
                is_heading &= (words[:, :20] & ~np.isnan(values).all(axis=1)[:, None]).any(axis=0)
                n_headings = int(is_heading.argmin())
                names, values, words = names[n_headings:], values[:, n_headings:], words[:, n_headings:]
                text, cells = ([column[n_headings:] for column in part] for part in (text, cells))
            n_words = words.sum(axis=1)
            for column in np.flatnonzero(n_words).tolist():
                row = int(words[column].argmax())
                where = f"row {str(names[row]).strip()!r}, column {table.columns[numbers[column]]!r}"
                problems[column] = f"{where}: {str(cells[column][row])[:60]!r} is not a number"
        yield Matrix(text, values.reshape(len(numbers), len(names)), n_words, problems, n_headings)


def _remembering(n_columns: int) -> AsText:
    """`as_objects`, which gives the very same array for the identifiers that every batch repeats."""
    known: deque[tuple[Cells, np.ndarray]] = deque(maxlen=n_columns)

    def as_text(cells: Cells) -> np.ndarray:
        for earlier, text in known:
            if earlier.equals(cells):
                return text
        known.append((cells, as_objects(cells)))
        return known[-1][1]

    return as_text


def _stacked(blocks: Sequence[Matrix]) -> Matrix:
    if len(blocks) == 1:
        return blocks[0]
    return Matrix(
        [np.concatenate(column) for column in zip(*(block.labels for block in blocks), strict=True)],
        np.concatenate([block.values for block in blocks], axis=1),
        np.sum([block.n_words for block in blocks], axis=0),
        {column: text for block in reversed(blocks) for column, text in block.problems.items()},
        blocks[0].n_headings,
    )


def _save(name: str, values: np.ndarray, file: IO[bytes]) -> None:
    try:
        file.write(values.tobytes())
        file.flush()
    except OSError as error:  # No fault of the file that is being read.
        raise PhenolakeError(
            f"{name}: its numbers do not fit in {tempfile.gettempdir()} ({error.strerror}). "
            "Set TMPDIR to a folder with more room, or save the table as Parquet."
        ) from error


def make_expression(
    name: str,
    samples: pd.DataFrame,
    gene_ids: np.ndarray,
    values: np.ndarray,
    other_ids: dict[str, np.ndarray] | None = None,
    problems: dict[int, str] | None = None,
    subsets: pd.DataFrame | None = None,
) -> Expression:
    """Set aside the samples that have a problem or no values, and drop blank rows."""
    other_ids, problems = other_ids or {}, dict(problems or {})
    sample_ids = samples["sample_id"].tolist()
    if len(gene_ids):
        highest = np.fmax.reduce(values, axis=1)
        if np.isinf(highest).any() or np.isinf(np.fmin.reduce(values, axis=None, initial=0)):
            clip_infinite(values)
        for index in np.flatnonzero(np.isnan(highest)).tolist():
            problems.setdefault(index, f"sample {sample_ids[index]!r} has no values")
    for index, sample_id in enumerate(sample_ids):
        if "\ufffd" in sample_id:
            problems[index] = f"the sample name {sample_id!r} is not UTF-8 text. Save the file as CSV UTF-8"
    if problems:
        kept = ~np.isin(np.arange(len(samples)), list(problems))
        samples, values = samples[kept], values[kept]
    named = gene_ids.astype(bool)
    for ids in other_ids.values():
        named |= ids.astype(bool)
    dropped = {}
    if not named.all():
        if n_unnamed := int((~np.isnan(values[:, ~named])).any(axis=0).sum()):
            dropped["no identifier"] = n_unnamed
        gene_ids, values = gene_ids[named], values[:, named]
        other_ids = {column: ids[named] for column, ids in other_ids.items()}
    rejected = {sample_ids[index]: f"{name}: {problem}." for index, problem in sorted(problems.items())}
    values = np.ascontiguousarray(values, np.float32)
    return Expression(samples.reset_index(drop=True), gene_ids, values, other_ids, subsets, dropped, rejected)


def short_sample_names(names: Sequence[str]) -> list[str]:
    """Shorten the file names that featureCounts and affy leave as sample names, if they stay distinct."""
    short = [_short_name(name) if "." in name else name for name in names]
    return short if len(set(short)) == len(set(names)) else list(names)


@lru_cache(maxsize=2**16)
def _short_name(name: str) -> str:
    match = _ALIGNMENT_FILE.fullmatch(name) or _ARRAY_FILE.fullmatch(name)
    return match[1] if match else name


def refuse_repeated_samples(name: str, sample_ids: Sequence[str]) -> None:
    ids = pd.Index(sample_ids)
    if ids.has_duplicates:
        raise InputError(
            f"{name}: the sample name {ids[ids.duplicated()][0]!r} is repeated, so it is ambiguous "
            "which one is meant. Rename or remove the others."
        )
