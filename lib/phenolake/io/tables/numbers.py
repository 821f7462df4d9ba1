"""Cells as numbers, however they were spelled."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from phenolake.errors import InputError
from phenolake.io.tables.cells import DASHES, NO_NUMBER, Cells, as_text, holds_numbers

_USUAL_MISSING = ["", "NA", "null"]
_CELLS_IN_CACHE = 2**18
_EVIDENCE_CELLS = 50_000
_NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
BOUND = "^[<>\u2264\u2265]=? *"
_AS_PRINTED = {
    rf"(?:{BOUND}|^\x{{2191}} ?)([\d.,])": r"\1",
    r"^\x{2193} ?([\d.,]+)|^\(([\d.,]+)\)$": r"-\1\2",
    r"(\d) ?(?:\*+|[(\[][-+]?[\d.,].*[)\]]|\x{b1} ?[\d.,]+|[x\x{d7}]|-?fold)$": r"\1",
    r"^([-+]?[\d.,]+) ?%$": r"\1e-2",
    r"^n\.?s\.?$": "",
}
"""What a journal's table adds to a number: a bound, an arrow, stars, an interval or a unit."""


def as_numbers(
    name: str,
    columns: Sequence[Cells],
    dtype: type[np.floating],
    european: bool = False,
    bounds: bool = False,
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return columns x rows with NaN where missing, and which cells held words (None if none did).

    `european` says that a point may separate thousands, as in a file with semicolons.
    With `bounds`, `< 0.001`, `0.001**` and `1.2 (0.9-1.5)` are that number, and `5%` is 0.05.
    """
    values = np.empty((len(columns), len(columns[0]) if columns else 0), dtype)
    spelled = []
    with np.errstate(over="ignore"):
        for index, column in enumerate(columns):
            if holds_numbers(kind := column.type):
                column = column.cast(pa.float64()) if pa.types.is_decimal(kind) else column
                values[index] = column.to_numpy(zero_copy_only=False)
            else:
                spelled.append(index)
    if not spelled:
        return values, None
    # All columns are parsed as one, which is quicker and gives the decimal mark more evidence.
    parts = [columns[i] if columns[i].type == pa.string() else as_text(columns[i]) for i in spelled]
    text = pa.chunked_array([c for part in parts for c in getattr(part, "chunks", [part])], pa.string())
    european = european or any(map(_has_points_for_thousands, parts[-2:]))
    numbers, are_words = _parse(name, text, european, bounds)
    with np.errstate(over="ignore"):
        values[spelled] = numbers.to_numpy().reshape(len(spelled), values.shape[1])
    if are_words is None:
        return values, None
    words = np.zeros(values.shape, bool)
    words[spelled] = are_words.to_numpy().reshape(len(spelled), values.shape[1])
    return values, words if words.any() else None


def plain_numbers(rows: Sequence[str], separator: str, width: int) -> np.ndarray | None:
    """`width` x rows float32, from rows of as many cells; None if any needs the care of `as_numbers`."""
    if _has_points_for_thousands(pa.array([row.rpartition(separator)[2] for row in rows], pa.string())):
        return None
    values, step = np.empty((width, len(rows)), np.float32), max(16, _CELLS_IN_CACHE // width)

    def parse(start: int) -> bool:
        cells = pc.split_pattern(pa.array(rows[start : start + step], pa.string()), separator)
        if pc.list_value_length(cells).unique().to_pylist() != [width]:
            return False
        try:
            numbers = _cast_plain(cells.flatten(), pa.float32())
        except pa.ArrowInvalid:
            return False
        values[:, start : start + step] = numbers.to_numpy(zero_copy_only=False).reshape(-1, width).T
        return True

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return values if all(pool.map(parse, range(0, len(rows), step))) else None


def _cast_plain(text: Cells, kind: pa.DataType) -> Cells:
    is_missing = pc.is_in(text, pa.array(_USUAL_MISSING))
    return (pc.if_else(is_missing, None, text) if pc.any(is_missing).as_py() else text).cast(kind)


def _has_points_for_thousands(text: Cells) -> bool:
    """Counts written as 15, 943 and 2.385: whole numbers up to 999, and three places in all the rest."""
    some = text[:1000]
    n_points = pc.sum(pc.match_substring(some, ".")).as_py() or 0
    if n_points < 5 or pc.sum(pc.match_substring_regex(some, r"^[1-9]\d{0,2}(\.\d{3})+$")).as_py() < n_points:
        return False
    return bool(pc.sum(pc.match_substring_regex(some, r"^[1-9]\d\d$")).as_py() > 0.05 * len(some))


def _parse(name: str, text: Cells, european: bool, bounds: bool) -> tuple[Cells, "Cells | None"]:
    if not european:
        try:
            return _cast_plain(text, pa.float64()), None
        except pa.ArrowInvalid:
            pass
    text = text.fill_null("")
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKC"), f"[{DASHES}] ?", "-")
        text = pc.replace_substring_regex(text, r" ?\x{d7} ?10\^?([-+]\d+)$", r"e\1")
    text = pc.ascii_lower(pc.ascii_trim_whitespace(text))
    if bounds:
        for pattern, plain in _AS_PRINTED.items():
            text = pc.replace_substring_regex(text, pattern, plain)
    missing = pc.is_in(text, pa.array(NO_NUMBER))
    numeric = pc.match_substring_regex(text, _NUMBER)
    odd = text.filter(pc.invert(pc.or_(numeric, missing)))
    if european or pc.any(pc.match_substring_regex(odd, "^[-+]?[\\d.,' \u2019]+(e[-+]?\\d+)?$")).as_py():
        if pc.any(pc.match_substring_regex(odd, "[' \u2019]")).as_py():
            text = pc.replace_substring_regex(text, "[' \u2019](\\d{3})", r"\1")
        text = _with_decimal_point(name, text, european)
        numeric = pc.match_substring_regex(text, _NUMBER)
    return pc.if_else(numeric, text, None).cast(pa.float64()), pc.invert(pc.or_(numeric, missing))


def _with_decimal_point(name: str, text: Cells, european: bool) -> Cells:
    """Work out from the cells together what comma and point mean, and respell the numbers."""
    marked = text.filter(pc.or_(pc.match_substring(text, ","), pc.match_substring(text, ".")))
    evidence = pa.concat_arrays([_spread(marked), _spread(text)])
    numbers = evidence.filter(pc.match_substring_regex(evidence, r"^[-+]?[\d.,]*\d(e[-+]?\d+)?$"))

    def matching(pattern: str) -> Cells:
        return numbers.filter(pc.match_substring_regex(numbers, pattern))

    def grouped(mark: str) -> str:
        return rf"^[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+"

    def is_decimal(mark: str) -> bool:
        return len(matching(rf"^[^{mark}]*\{mark}[^.,]*$")) > len(matching(rf"{grouped(mark)}$")) - len(
            matching(rf"{grouped(mark)}\{mark}\d{{3}}$")
        )

    if is_decimal(",") != is_decimal("."):
        decimal = "," if is_decimal(",") else "."
    elif is_decimal(","):
        return pc.replace_substring(text, ",", ".")
    else:
        mark = "," if len(matching(",")) or not european else "."
        marked, other = matching(rf"\{mark}"), ",."[mark == ","]
        if not len(marked):
            return text
        # Decimals either all have three places or drop their last zeros; thousands do neither.
        if len(matching(rf"\{mark}.*\{mark}")) or (
            len(matching(r"^\d+$")) and len(matching(rf"\{mark}\d\d0$"))
        ):
            decimal = other
        elif len(marked) == len(numbers) or (european and mark == ","):
            decimal = mark
        else:
            raise InputError(
                f"{name}: {marked[0].as_py()!r} could be a decimal or a number with a thousands separator. "
                "Save the numbers without thousands separators and with a decimal point."
            )
    thousands = ",."[decimal == ","]
    if pc.any(pc.match_substring(text, thousands)).as_py():
        has_groups = pc.match_substring_regex(text, rf"{grouped(thousands)}(\{decimal}\d*)?$")
        text = pc.if_else(has_groups, pc.replace_substring(text, thousands, ""), text)
    return pc.replace_substring(text, ",", ".") if decimal == "," else text


def _spread(cells: Cells) -> pa.Array:
    return as_text(cells.take(np.arange(0, len(cells), 1 + len(cells) // _EVIDENCE_CELLS)))


def clip_infinite(values: np.ndarray) -> None:
    """Replace each row's infinities, such as the log of zero, by its most extreme finite values."""
    for index in np.flatnonzero(np.isinf(values).any(axis=1)):
        row = values[index]
        finite = row[np.isfinite(row)]
        row[:] = np.clip(row, finite.min(), finite.max()) if finite.size else np.nan
