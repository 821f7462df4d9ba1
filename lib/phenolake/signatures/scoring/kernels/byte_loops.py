"""The compiled form of `byte_products`. Rows are whole multiples of 64 bytes."""

from functools import cached_property
from typing import Any

import numpy as np

from phenolake.stats.compiled import Loop, compiled

# Four rows of this many stay in the first cache, a panel of rows in the second, and a sum within 32 bits.
_GENES_AT_ONCE = 4096
_PANEL_ROWS = 128


class _Lanes(Loop[..., Any]):
    """A function of `lanes`, which is imported only once a loop is compiled."""

    def __init__(self, name: str) -> None:
        self._name = name

    @cached_property
    def native(self) -> Any:
        from phenolake.signatures.scoring.kernels import lanes

        return getattr(lanes, self._name)


add_products, load, raised, sizes, times, total, zeros = map(
    _Lanes, ("add_products", "load", "raised", "sizes", "times", "total", "zeros")
)


@compiled(inline="always")
def _four_rows(first: int, last: int) -> Any:
    """Past the end, the last row stands in."""
    return first, min(first + 1, last), min(first + 2, last), min(first + 3, last)


@compiled(inline="always")
def _add_four(sums: Any, one: Any, four: Any) -> Any:
    return (
        add_products(sums[0], one, four[0]),
        add_products(sums[1], one, four[1]),
        add_products(sums[2], one, four[2]),
        add_products(sums[3], one, four[3]),
    )


@compiled(inline="always")
def _store_four(out: np.ndarray, row: int, column: int, sums: Any, excess: np.ndarray) -> None:
    out[row, column] += total(sums[0]) - excess[column]
    out[row, column + 1] += total(sums[1]) - excess[column + 1]
    out[row, column + 2] += total(sums[2]) - excess[column + 2]
    out[row, column + 3] += total(sums[3]) - excess[column + 3]


@compiled()
def all_products(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """Adds to `out`, whose sides are rounded up to multiples of 4."""
    excess, nothing = np.zeros(out.shape[1], np.int32), np.zeros((1, 64), np.int8)
    for start in range(0, left.shape[1], _GENES_AT_ONCE):
        stop = min(start + _GENES_AT_ONCE, left.shape[1])
        for panel in range(0, len(right), _PANEL_ROWS):
            end = min(panel + _PANEL_ROWS, len(right))
            for column in range(panel, end):
                sums = zeros()
                for gene in range(start, stop, 64):
                    sums = add_products(sums, raised(load(nothing, 0, 0)), load(right, column, gene))
                excess[column] = total(sums)
            for row in range(0, len(left), 4):
                i0, i1, i2, i3 = _four_rows(row, len(left) - 1)
                for column in range(panel, end, 4):
                    j0, j1, j2, j3 = _four_rows(column, end - 1)
                    s0 = s1 = s2 = s3 = zeros(), zeros(), zeros(), zeros()
                    for g in range(start, stop, 64):
                        four = load(right, j0, g), load(right, j1, g), load(right, j2, g), load(right, j3, g)
                        s0 = _add_four(s0, raised(load(left, i0, g)), four)
                        s1 = _add_four(s1, raised(load(left, i1, g)), four)
                        s2 = _add_four(s2, raised(load(left, i2, g)), four)
                        s3 = _add_four(s3, raised(load(left, i3, g)), four)
                    _store_four(out, row, column, s0, excess)
                    _store_four(out, row + 1, column, s1, excess)
                    _store_four(out, row + 2, column, s2, excess)
                    _store_four(out, row + 3, column, s3, excess)


@compiled()
def one_pass(query: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """`query` is a vector and its mask. Adds each row's product with it, and its masked sum and squares."""
    nothing, ones = np.zeros((1, 64), np.int8), np.ones((1, 64), np.int8)
    rise = total(add_products(zeros(), raised(load(nothing, 0, 0)), load(ones, 0, 0))) // 64
    for row in range(len(rows)):
        for start in range(0, rows.shape[1], _GENES_AT_ONCE):
            products = sums = squares = zeros()
            for gene in range(start, min(start + _GENES_AT_ONCE, rows.shape[1]), 64):
                mask = load(query, 1, gene)
                values = times(load(rows, row, gene), mask)
                products = add_products(products, raised(load(query, 0, gene)), values)
                sums = add_products(sums, mask, values)
                squares = add_products(squares, sizes(values), sizes(values))
            out[0, row] += total(products) - rise * total(sums)
            out[1, row] += total(sums)
            out[2, row] += total(squares)
