"""Result tables out: TSV for pipes and spreadsheets, JSON for programs, aligned text for people."""

from collections.abc import Iterable
from typing import IO, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_BATCH_ROWS = 100_000
_WIDEST_CELL = 60
# A spreadsheet runs a cell that starts with one of these; a lone sign is harmless.
_FORMULA = r"^(\s*(?:[=@]|[+\-].))"
_CONTROL_CHARACTERS = r"[\x00-\x1f\x7f-\x9f]+"


Frames: TypeAlias = pd.DataFrame | Iterable[pd.DataFrame]
"""A table, or its pieces in order."""


def write_tsv(frames: Frames, file: IO[bytes]) -> None:
    """One line a row. Text that a spreadsheet would run gets a leading apostrophe."""
    for number, frame in enumerate(_pieces(frames)):
        if not number:
            file.write(_lines([_tsv_cells(pa.array([str(name)])) for name in frame.columns]))
        for start in range(0, len(frame), _BATCH_ROWS):
            batch = frame.iloc[start : start + _BATCH_ROWS]
            file.write(_lines([_tsv_cells(_as_arrow(column)) for _, column in batch.items()]))


def write_json(frames: Frames, file: IO[bytes]) -> None:
    """A list of records, with text exactly as it is."""
    file.write(b"[")
    for number, frame in enumerate(filter(len, _pieces(frames))):
        file.write(b"," * bool(number) + to_json(frame)[1:-1])
    file.write(b"]\n")


def joined(frames: Frames) -> pd.DataFrame:
    pieces = list(_pieces(frames))
    return pd.concat([frame for frame in pieces if len(frame)] or pieces[:1], ignore_index=True)


def _pieces(frames: Frames) -> Iterable[pd.DataFrame]:
    return [frames] if isinstance(frames, pd.DataFrame) else frames


def to_json(frame: pd.DataFrame) -> bytes:
    from pydantic_core import to_json as dump

    def values(column: pd.Series) -> list[object]:
        array = _as_arrow(column, join_lists=False)
        # Through text, so that a float32 0.1 does not come out as 0.10000000149.
        is_single = array.type == pa.float32()
        return list((array.cast(pa.string()).cast(pa.float64()) if is_single else array).to_pylist())

    names = list(map(str, frame.columns))
    rows = zip(*(values(column) for _, column in frame.items()), strict=True)
    return dump([dict(zip(names, row, strict=True)) for row in rows], inf_nan_mode="null")


def write_table(frames: Frames, file: IO[bytes]) -> None:
    frame, columns = joined(frames), []
    for name, column in frame.items():
        is_number = pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)
        if pd.api.types.is_float_dtype(column):
            cells = ["" if pd.isna(value) else f"{value:.{6 if abs(value) >= 1 else 4}g}" for value in column]
        else:
            cells = _printable(_as_arrow(column).cast(pa.string())).fill_null("").to_pylist()
        if name != frame.columns[-1]:
            cells = [cell if len(cell) <= _WIDEST_CELL else cell[: _WIDEST_CELL - 1] + "…" for cell in cells]
        cells = [_printable(pa.array([str(name)]))[0].as_py(), *cells]
        width = max(map(len, cells))
        columns.append([cell.rjust(width) if is_number else cell.ljust(width) for cell in cells])
    file.write("".join("  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True)).encode())


def _as_arrow(column: pd.Series, join_lists: bool = True) -> pa.Array:
    array = pa.array(column, from_pandas=True)
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if join_lists and pa.types.is_list(array.type):
        array = pc.binary_join(array.cast(pa.list_(pa.string())), "|")
    return array


def _printable(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, _CONTROL_CHARACTERS, " ")


def _tsv_cells(values: pa.Array) -> pa.Array:
    if not (pa.types.is_string(values.type) or pa.types.is_large_string(values.type)):
        return values.cast(pa.string()).fill_null("")
    distinct = values.cast(pa.string()).dictionary_encode()
    if not pc.any(
        pc.match_substring_regex(distinct.dictionary, f'{_CONTROL_CHARACTERS}|{_FORMULA}|"')
    ).as_py():
        return values.cast(pa.string()).fill_null("")
    text = pc.replace_substring_regex(_printable(distinct.dictionary), _FORMULA, r"'\1")
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring(text, '"'), quoted, text).take(distinct.indices).fill_null("")


def _lines(cells: list[pa.Array]) -> bytes:
    lines = pc.binary_join_element_wise(*cells, "\t")
    whole = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
    return bytes(whole[0].as_buffer()) + b"\n"
