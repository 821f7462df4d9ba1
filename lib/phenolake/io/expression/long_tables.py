"""Expression with a row for each sample and gene, or with one array of values for each sample."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenolake.errors import InputError
from phenolake.io import limits
from phenolake.io.expression.orientation import look_like_genes
from phenolake.io.inputs import Input
from phenolake.io.tables import words
from phenolake.io.tables.cells import Cells, encode, holds_numbers
from phenolake.io.tables.headers import HEAD_ROWS
from phenolake.io.tables.profiles import Profile
from phenolake.io.tables.reading import MOST_HELD_COLUMNS
from phenolake.io.tables.repeats import joined_names, separating_columns
from phenolake.io.tables.table import OpenTable

_FEW_COLUMNS = 24


def may_be_long(table: OpenTable) -> bool:
    """A wide table of numbers is not, and is never held whole to look for repeats."""
    width = len(table.columns)
    return width <= _FEW_COLUMNS or (
        width <= MOST_HELD_COLUMNS and sum(map(table.has_words, range(0, width, 4))) > width / 8
    )


def without_arrays(table: OpenTable) -> OpenTable:
    """A held table whose cells are arrays or maps of numbers, as a long one."""
    cells = dict(enumerate(table.read_all()))
    maps = [index for index, column in cells.items() if pa.types.is_map(column.type)]
    lists = [i for i, column in cells.items() if hasattr(column.type, "value_field") and i not in maps]
    if not maps and not any(holds_numbers(cells[index].type.value_type) for index in lists):
        return table
    arrays = {table.columns[index]: cells[index].combine_chunks() for index in lists}
    for index in maps[:1]:
        entries = cells[index].combine_chunks()
        arrays = {"gene": pa.ListArray.from_arrays(entries.offsets, entries.keys)}
        arrays[table.columns[index]] = pa.ListArray.from_arrays(entries.offsets, entries.items)
    if len(arrays) < 2:
        raise InputError(
            f"{table.name}: {next(iter(arrays))!r} holds an array of values for each sample, but nothing says "
            "which genes they are. Add an array of their identifiers, in a column called 'gene'."
        )
    lengths = [pc.list_value_length(array).fill_null(0).to_numpy() for array in arrays.values()]
    if any((other != lengths[0]).any() for other in lengths):
        raise InputError(f"{table.name}: a row's arrays ({', '.join(arrays)}) differ in length.")
    limits.check_matrix(table.name, int(lengths[0].sum()), 1)
    rows = np.repeat(np.arange(table.n_rows, dtype=np.int32), lengths[0])
    flat = {name: pc.list_flatten(array) for name, array in arrays.items()}
    for index, column in cells.items():
        if not pa.types.is_nested(column.type):
            codes, texts = encode(column)
            flat[table.columns[index]] = pa.DictionaryArray.from_arrays(
                codes[rows], pa.array(texts, pa.string())
            )
    columns = list(flat.values())
    return OpenTable(
        table.name,
        list(flat),
        table.blocks,
        has_words=lambda index: not holds_numbers(columns[index].type),
        head=lambda index: columns[index][:HEAD_ROWS],
    ).holding(columns)


def sample_naming_columns(profile: Profile, ids: Sequence[int], chosen: Input) -> tuple[list[int], list[int]]:
    """Of a held table: its identifiers, and the columns that name the samples if it is a long one."""
    table = profile.table
    given = list(ids)
    ids = [index for index in ids if table.columns[index] or not profile.is_numeric(index)] or given
    if chosen.sample_columns:
        picked = [table.chosen(name) for name in chosen.sample_columns]
        is_long = chosen.value_column is not None or not any(_is_measured(profile, index) for index in picked)
        return ([index for index in ids if index not in picked] or given, picked) if is_long else (given, [])
    names = dict(enumerate(table.columns))
    own = [index for index, name in names.items() if words.SAMPLE.is_all_of(name)]
    named = own + [
        index for index, name in names.items() if words.SAMPLE.is_in(name) and profile.is_text(index)
    ]
    named += [index for index, name in names.items() if words.GROUP.is_all_of(name)]
    indices = [index for index in dict.fromkeys([*named, *names]) if not _is_measured(profile, index)]
    for gene in [index for index in ids if index not in own or len(ids) == 1][:2]:
        if gene != ids[0] and len(profile.levels(gene)) < 2 < len(profile.levels(ids[0])):
            continue  # A word that starts every row repeats, but is no gene.
        candidates = {index: table.read([index])[0] for index in indices if index != gene}
        found = separating_columns(table.read([gene])[0], candidates, named) if candidates else []
        # Melted tables call their two keys anything, and each separates the other's repeats.
        if len(found) == 1 and chosen.gene_column is None and _is_swapped(profile, gene, found[0]):
            return found, [gene]
        if found:
            return [gene, *(index for index in ids if index not in (gene, *found, *own))], found
    alone = [index for index in own if profile.is_text(index) and len(profile.levels(index)) == 1]
    others = [index for index in ids if index not in own]
    return (others, alone[:1]) if alone and others else (given, [])


def _is_measured(profile: Profile, index: int) -> bool:
    """Samples may be numbered, but not with many more numbers than genes have values."""
    name = profile.table.columns[index]
    if not profile.is_numeric(index) or (words.SAMPLE | words.GROUP).is_all_of(name):
        return False
    return (
        not profile.is_whole(index)
        or profile.is_varied(index)
        or (words.COUNTS | words.ABUNDANCE).is_in(name)
    )


def _is_swapped(profile: Profile, gene: int, sample: int) -> bool:
    if words.IDENTIFIER.is_in(profile.table.columns[gene]) and profile.table.columns[gene].lower() != "id":
        return False
    return look_like_genes(profile.levels(sample)) and not look_like_genes(profile.levels(gene))


class Pivot:
    """Where each row of a long table belongs in samples x genes."""

    def __init__(self, name: str, genes: Cells, samples: Sequence[Cells]) -> None:
        self._owners, self.sample_ids = encode(joined_names(samples))
        self._places = encode(genes)[0].astype(np.int64)
        n_genes = int(self._places.max(initial=-1)) + 1
        limits.check_matrix(name, len(self.sample_ids), n_genes)
        slots = self._owners.astype(np.int64) * n_genes + self._places
        seen = np.zeros(len(self.sample_ids) * n_genes, bool)
        seen[slots] = True
        if np.count_nonzero(seen) < len(slots):  # A gene's probes or transcripts stay rows of their own.
            turn = pd.Series(slots).groupby(slots).cumcount().to_numpy()
            self._places = pd.factorize(turn * n_genes + self._places)[0]
            n_genes = int(self._places.max()) + 1
            limits.check_matrix(name, len(self.sample_ids), n_genes)
        self.gene_rows = np.zeros(n_genes, np.int64)
        """A row of the table for each gene."""
        self.gene_rows[self._places] = np.arange(len(self._places))

    def matrix(self, values: np.ndarray) -> np.ndarray:
        matrix = np.full((len(self.sample_ids), len(self.gene_rows)), np.nan, np.float32)
        matrix[self._owners, self._places] = values
        return matrix
