"""Within-sample ranks: ties averaged, lowest 0 and highest 1."""

import numpy as np

from phenolake.stats.compiled import compiled, items
from phenolake.stats.gene_summaries import take_columns

_TAKEN = 2**31 - 1
_MISSING = _TAKEN - 1
_VALUES_IN_CACHE = 1 << 16
_FEW = 8


def rank_rows(values: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
    """float32 ranks within each row, (rank - 1) / (n - 1) over its n values. NaN stays NaN.

    With `columns`, they are those of `take_columns(values, columns)`.
    """
    return universe_ranks(
        values, np.ones(np.shape(values)[-1] if columns is None else len(columns), bool), columns
    )


def universe_ranks(
    values: np.ndarray, in_universe: np.ndarray, columns: np.ndarray | None = None
) -> np.ndarray:
    """float32 ranks within each row over the columns of the mask; other columns take their percentile there.

    A value with `below` universe values under it and `equal` level with it gets
    (below + (equal - 1) / 2) / (n - 1), kept within 0..1. A row with no universe value is all NaN.
    """
    rows = np.atleast_2d(values)
    counted = np.ascontiguousarray(in_universe, bool)
    ranks = np.empty((len(rows), len(counted)), np.float32)
    spread, all_count = _spread_ranks.for_steps(ranks.size), bool(counted.all())
    for own in _runs_in_cache(ranks):
        chosen = rows[own] if columns is None else take_columns(rows[own], columns)
        spread(_sorted_pairs(chosen), counted, all_count, ranks[own])
    return ranks.reshape(*np.shape(values)[:-1], len(counted))


def ascending_order(rows: np.ndarray, count: int | None = None) -> np.ndarray:
    """A stable argsort of each row, NaN last, or its first `count` places. Far faster than numpy's for float32."""
    order: np.ndarray = np.empty(rows[:, :count].shape, np.int32)
    for own in _runs_in_cache(rows):
        if count is None or count > _FEW:
            order[own] = _sorted_pairs(rows[own], count)[..., 0]
            continue
        keys = _order_keys(rows[own])
        for lowest in order[own].T:
            lowest[:] = keys.argmin(axis=1)
            keys[np.arange(len(keys)), lowest] = _TAKEN
    return order


def _runs_in_cache(rows: np.ndarray) -> list[slice]:
    step = max(1, _VALUES_IN_CACHE // max(1, rows.shape[1]))
    return [slice(start, start + step) for start in range(0, len(rows), step)]


def _sorted_pairs(rows: np.ndarray, count: int | None = None) -> np.ndarray:
    """int32 rows x columns x (column, key), by ascending key. Sorting a pair as one int64 beats argsort."""
    packed = _order_keys(rows).astype(np.int64, order="C")
    packed <<= 32
    packed |= np.arange(rows.shape[1])
    if count is not None and count < rows.shape[1]:
        packed.partition(count, axis=1)
    packed[:, :count].sort(axis=1)
    return packed.view(np.int32).reshape(*rows.shape, 2)[:, :count]


def _order_keys(rows: np.ndarray) -> np.ndarray:
    """Integers in the order of the values, equal where they are equal, with NaN last."""
    if rows.dtype == np.float32:
        keys = (rows + np.float32(0)).view(np.int32)  # adding 0 makes -0 equal to 0
        keys ^= (keys >> 31) & _TAKEN
    else:
        keys = np.unique(rows, return_inverse=True)[1].reshape(rows.shape)
    if (missing := np.isnan(rows)).any():
        keys[missing] = _MISSING
    return keys


@compiled()
def _spread_ranks(pairs: np.ndarray, in_universe: np.ndarray, all_count: bool, ranks: np.ndarray) -> None:
    counted, n_counted = items(in_universe), int(np.count_nonzero(in_universe))
    for row in range(len(pairs)):
        columns, keys, out = (
            items(pairs[row, :, 0].view(np.uint32)),
            items(pairs[row, :, 1]),
            items(ranks[row]),
        )
        end, n = len(keys), n_counted
        while end and keys[end - 1] == _MISSING:
            end -= 1
            n -= counted[columns[end]]
            out[columns[end]] = np.nan
        half_step = 0.5 / max(n - 1, 1)
        lone = 0.5 if n == 1 else 0.0
        start = below = 0
        for last in range(end):
            if last + 1 < end and keys[last + 1] == keys[last]:
                continue
            if all_count and start == last:
                out[columns[last]] = 2 * last * half_step + lone
                start = below = last + 1
                continue
            tied = columns[start : last + 1]
            equal = len(tied)
            if not all_count:
                for column in tied:
                    equal -= not counted[column]
            rank = min(max((2 * below + equal - 1) * half_step + lone, 0.0), 1.0) if n else np.nan
            for column in tied:
                out[column] = rank
            start, below = last + 1, below + equal
