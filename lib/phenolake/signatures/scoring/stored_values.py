"""Reading some signatures' p-values and effects from the Parquet file of their block.

Measured values are stored plain and a file never changes, so the search index notes where each row lies, and it is
then read without decoding its page. Rows are found by their own bytes, so nothing depends on Parquet's layout.
Each has a checksum of its own, as its page's is not read.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import xxhash

from phenolake.io.genes.gene_names import positions_in
from phenolake.store.checksums import DamagedError, reading
from phenolake.store.manifest import Part
from phenolake.store.storage import Storage
from phenolake_schemas.matrices import SIGNATURES

_PLACE = np.dtype([("start", "i8"), ("checksum", "u8")])
SIGNATURE_PLACE = np.dtype([("arrays", _PLACE, 2), ("length", "i4"), ("gene_list", "i4")])
_TYPES: tuple[np.dtype, ...] = np.dtype(np.float64), np.dtype(np.float32)
_VALUES_AT_ONCE = 1 << 16
_BYTES_SOUGHT = 256
_BYTES_WORTH_A_READ = 1 << 15

Run = tuple[slice, str, list[np.ndarray]]
"""Signatures with one gene list: their places among the rows asked for, that list, and their p and effect."""
Values = tuple[np.ndarray, np.ndarray]
"""p and effect, as signatures x genes."""
Axes = dict[object, np.ndarray]
"""What shelves with equal gene lists share: the one array of their genes, and where stored lists lie on it."""


def read_signature_rows(
    storage: Storage, block: Part, rows: np.ndarray, places: np.ndarray | None = None
) -> Iterator[Run]:
    """Some rising rows of a block's file. It is far quicker with their `places`, from `signature_places`."""
    path, gene_lists = block.files[SIGNATURES.name], block.value["gene_lists"]
    if places is not None:
        yield from _read_placed(storage, path, gene_lists, places)
        return
    file = storage.parquet(path)
    footer = file.metadata
    ends = np.cumsum([0, *(footer.row_group(group).num_rows for group in range(footer.num_row_groups))])
    cuts = rows.searchsorted(ends).tolist()
    for group in np.flatnonzero(np.diff(cuts)).tolist():
        stored, run = (
            file.read_row_group(group, ["p", "effect", "gene_list"]),
            slice(*cuts[group : group + 2]),
        )
        values = (column.combine_chunks().values.to_numpy(False) for column in stored.columns[:2])
        own = slice(None) if run.stop - run.start == len(stored) else rows[run] - ends[group]
        # A row group has one gene list.
        yield run, stored["gene_list"][0].as_py(), [flat.reshape(len(stored), -1)[own] for flat in values]


def signature_places(storage: Storage, block: Part, runs: Sequence[Run]) -> np.ndarray | None:
    """Given all of a block's rows, the SIGNATURE_PLACE of each; None if they are not all stored plain and whole."""
    content, places = (
        storage.read_bytes(block.files[SIGNATURES.name]),
        np.empty(runs[-1][0].stop, SIGNATURE_PLACE),
    )
    start = 0
    for run, gene_list, matrices in runs:
        places["gene_list"][run] = block.value["gene_lists"].index(gene_list)
        places["length"][run] = matrices[0].shape[1]
        for column, matrix in enumerate(matrices):
            if (found := _find_rows(content, matrix, start)) is None:
                return None
            places["arrays"][run, column], start = found, int(found["start"][-1]) + matrix[0].nbytes
    return places


def gene_lists_of(storage: Storage, block: Part) -> dict[str, pa.Array]:
    lists = storage.table(block.saved["gene_lists"])
    return {
        name.as_py(): genes.values for name, genes in zip(lists["gene_list"], lists["gene_ids"], strict=True)
    }


def ids_in(storage: Storage, block: Part) -> pa.ChunkedArray:
    return storage.table(block.files[SIGNATURES.name], ["signature_id"])["signature_id"]


def empty_values(n_rows: int, n_genes: int) -> Values:
    return np.empty((n_rows, n_genes)), np.empty((n_rows, n_genes), np.float32)


def file_checksum(block: Part) -> str | None:
    return getattr(block.files[SIGNATURES.name], "checksum", None)


def fill_values(
    storage: Storage, block: Part, runs: Iterable[Run], gene_ids: np.ndarray, axes: Axes, out: Values
) -> None:
    """Put a stored block's runs on an axis that has all of its genes."""
    for places, gene_list, stored in runs:
        if (key := (gene_list, id(gene_ids))) not in axes:
            axis = pa.array(gene_ids, pa.string())
            for name, genes in gene_lists_of(storage, block).items():
                columns = positions_in(genes, axis)
                axes[name, id(gene_ids)] = (
                    columns[:0] if np.array_equal(columns, range(len(axis))) else columns
                )
        for matrix, values in zip(out, stored, strict=True):
            if len(axes[key]):
                matrix[places] = np.nan
                matrix[places, axes[key]] = values
            else:
                matrix[places] = values


def _find_rows(content: bytes, rows: np.ndarray, start: int) -> np.ndarray | None:
    """The place of each row of a matrix, from `start` on; None unless they are all there, whole and in order."""
    places = []
    for row in map(np.ndarray.tobytes, rows):
        start = content.find(row[:_BYTES_SOUGHT], start)
        if start >= 0 and not content.startswith(row, start):
            start = content.find(row, start + 1)
        if start < 0:
            return None
        places.append((start, xxhash.xxh3_64_intdigest(row)))
        start += len(row)
    return np.array(places, _PLACE)


def _read_placed(storage: Storage, path: str, gene_lists: Sequence[str], places: np.ndarray) -> Iterator[Run]:
    starts, checksums = (places["arrays"][name].T.tolist() for name in ("start", "checksum"))
    lengths, numbers = places["length"].tolist(), places["gene_list"].tolist()
    with reading(path), storage.filesystem.open_input_file(storage.locate(path)) as file:
        row = 0
        while row < len(places):
            stop = min(row + max(1, _VALUES_AT_ONCE // lengths[row]), len(places))
            run = slice(row, next((at for at in range(row, stop) if numbers[at] != numbers[row]), stop))
            matrices = []
            for own, expected, kind in zip(starts, checksums, _TYPES, strict=True):
                rows = _read_rows(file, own[run], lengths[row] * kind.itemsize)
                if list(map(xxhash.xxh3_64_intdigest, rows)) != expected[run]:
                    raise DamagedError(path, "damaged")
                matrices.append(np.frombuffer(b"".join(rows), kind).reshape(len(rows), -1))
            yield run, gene_lists[numbers[row]], matrices
            row = run.stop


def _read_rows(file: pa.NativeFile, starts: list[int], size: int) -> list[memoryview]:
    """Rows that lie near each other are read at once."""
    rows, first = [], 0
    for last, start in enumerate(starts):
        if last + 1 == len(starts) or starts[last + 1] - start - size > _BYTES_WORTH_A_READ:
            content = memoryview(file.read_at(start + size - starts[first], min(starts[first], file.size())))
            rows += [content[at - starts[first] :][:size] for at in starts[first : last + 1]]
            first = last + 1
    return rows
