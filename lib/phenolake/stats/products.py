"""Matrix products in whole numbers: three times as fast as in float64, and the same however rows are blocked.

float32 would not do, since BLAS adds in an order that varies with a row's place.
"""

from typing import NamedTuple

import numpy as np

from phenolake.stats.compiled import compiled

# No part of a dot product exceeds the product of its vectors' lengths, so every sum fits in an int32.
_LENGTH = 32_000
_TILE = 4
_ROWS_IN_CACHE = 64
# BLAS's float64 products are exact too. This many of its multiplications take as long as an interpreted step.
_PRODUCTS_IN_A_STEP = 10_000


class Whole(NamedTuple):
    """Rows, each as whole multiples of its own step. A cosine between two moves by about 0.00001."""

    counts: np.ndarray
    """int16, with rows of zeros to fill the last tile."""
    steps: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "Whole":
        rows = np.ascontiguousarray(rows, np.float32)
        # Unlike BLAS's, einsum's sum does not depend on where a row lies in memory.
        steps = np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), np.float32(1e-30)) / _LENGTH
        counts = np.zeros((len(rows) + -len(rows) % _TILE, rows.shape[1]), np.int16)
        np.rint(rows * (1 / steps)[:, None], out=counts[: len(rows)], casting="unsafe")
        return cls(counts, steps.astype(float))

    @property
    def lengths(self) -> np.ndarray:
        return self.steps * _LENGTH

    def dots(self, others: "Whole") -> np.ndarray:
        """float64 rows x the others' rows."""
        if _multiply.repays(self.counts.size * len(others.counts) // _PRODUCTS_IN_A_STEP):
            sums = np.empty((len(self.counts), len(others.counts)), np.int32)
            _multiply(self.counts, others.counts, sums)
        else:
            sums = self.counts.astype(float) @ others.counts.astype(float).T
        return sums[: len(self.steps), : len(others.steps)] * others.steps * self.steps[:, None]


_Four = tuple[np.int32, np.int32, np.int32, np.int32]


@compiled(inline="always")
def _added(sums: _Four, value: np.int16, others: _Four) -> _Four:
    # Numba widens integers unless each result is cast back.
    own = np.int32(value)
    return (
        np.int32(sums[0] + own * others[0]),
        np.int32(sums[1] + own * others[1]),
        np.int32(sums[2] + own * others[2]),
        np.int32(sums[3] + own * others[3]),
    )


@compiled()
def _multiply(a: np.ndarray, b: np.ndarray, sums: np.ndarray) -> None:
    """A tile's 16 sums stay in registers."""
    zero = np.int32(0)
    for start in range(0, len(a), _ROWS_IN_CACHE):
        for j in range(0, len(b), _TILE):
            for i in range(start, min(start + _ROWS_IN_CACHE, len(a)), _TILE):
                first = second = third = fourth = (zero, zero, zero, zero)
                for k in range(a.shape[1]):
                    others = (
                        np.int32(b[j, k]),
                        np.int32(b[j + 1, k]),
                        np.int32(b[j + 2, k]),
                        np.int32(b[j + 3, k]),
                    )
                    first, second = _added(first, a[i, k], others), _added(second, a[i + 1, k], others)
                    third, fourth = _added(third, a[i + 2, k], others), _added(fourth, a[i + 3, k], others)
                for row, found in enumerate((first, second, third, fourth)):
                    for column in range(_TILE):
                        sums[i + row, j + column] = found[column]
