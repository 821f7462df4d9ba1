"""An effect that is written in two columns: one for the genes that go up, and one for those that go down."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from phenolake.io.signatures.column_kinds import STATISTICS, is_logged
from phenolake.io.signatures.directions import besides_direction, direction_in, in_plain_words
from phenolake.io.tables import words
from phenolake.io.tables.cells import plain_name
from phenolake.io.tables.numbers import as_numbers
from phenolake.io.tables.profiles import Profile, are_whole
from phenolake.io.tables.table import OpenTable

_ROUNDING = 0.1
_MOST_IN_BOTH = 0.02


def named_halves(profile: Profile) -> list[tuple[int, int, str]]:
    """Columns of numbers whose names differ only in saying up or down, with the rest of the name."""
    found: dict[str, dict[int, int]] = {}
    names = in_plain_words(profile.table.columns) if len(profile.table.columns) > 2 else []
    for index, name in enumerate(names):
        if (sign := direction_in(name)) and not profile.is_text(index):
            found.setdefault(plain_name(besides_direction(name)), {})[sign] = index
    pairs = [(own[1], own[-1], besides_direction(names[own[1]])) for own in found.values() if len(own) == 2]
    return [(up, down, name) for up, down, name in pairs if not name or STATISTICS.is_in(name)]


def with_halves_joined(table: OpenTable) -> OpenTable:
    """Of a table in memory. Two columns that each have changes both ways are two comparisons, and stay."""
    pairs = named_halves(Profile.of_whole(table))
    names, cells, has_effect = list(table.columns), table.read_all() if pairs else [], False
    for up, down, name in sorted(pairs, key=lambda pair: _is_test(pair[2])):
        values, are_words = as_numbers(
            table.name, [cells[up], cells[down]], np.float64, table.european, bounds=True
        )
        if are_words is not None and are_words.any():
            continue
        if _is_test(name):
            joined = np.fmin(*values) if has_effect and np.isnan(values).any(axis=0).mean() > 0.9 else None
        else:
            joined = _signed(values, name)
        if joined is not None:
            has_effect = True
            table = table.noting(f"{names[up]!r} and {names[down]!r} are read as one column")
            # The second stays as an empty one, so that the columns keep their numbers.
            names[up], names[down] = name or "fold", ""
            cells[up] = pa.chunked_array([pa.array(joined, from_pandas=True)])
            cells[down] = pa.chunked_array([pa.nulls(len(joined), pa.float64())])
    return replace(table, columns=names).holding(cells) if has_effect else table


def _is_test(name: str) -> bool:
    return (words.P | words.ADJUSTED).is_in(name) and not (words.FOLD | words.EFFECT).is_in(name)


def _signed(values: np.ndarray, name: str) -> np.ndarray | None:
    """From the two columns, one in which a halving is -2, 0.5 or a log; None if they are not two halves."""
    is_ratio = not name or (words.FOLD.is_in(name) and not is_logged(name))
    is_filled = ~np.isnan(values) & (values != 0)
    if is_ratio and is_filled.all(axis=0).any():
        is_filled &= np.abs(values) != 1
    sizes = np.abs(values[is_filled])
    # Under no other name, these may as well be identifiers, tallies or p-values.
    if not len(sizes) or (not name and (are_whole(sizes) or sizes.max() <= 1)):
        return None
    # A total fills both, and so may a gene whose probes disagree.
    if (both := is_filled.all(axis=0)).sum() > _MOST_IN_BOTH * len(both) + (len(both) > 3):
        one, other = values[:, both]
        is_mirrored = (np.abs(one * other - 1) < _ROUNDING) | (one == -other)
        return values[0] if is_mirrored.mean() > 0.9 else None
    up, down = (own[filled & ~both] for own, filled in zip(values, is_filled, strict=True))
    if (up < 0).any() or ((down < 0).any() and (down > 0).any()):
        return None
    are_fractions = is_ratio and (up >= 1).all() and ((down > 0) & (down <= 1)).all()
    # A gene that fills neither did not change, if it has any number.
    unchanged = np.where(np.isnan(values).all(axis=0), np.nan, float(is_ratio and (up >= 1).all()))
    down = values[1] if are_fractions else -np.abs(values[1])
    return np.select([both, *is_filled], [np.nan, values[0], down], unchanged)
