"""Products of rows of int8, from -127 to 127, as float32. Compiled, they take an eighth of the time of floats."""

import numpy as np

from phenolake.signatures.scoring.kernels import byte_loops

WIDTH = 64
"""Rows are padded with zeros to a multiple of this."""
# What numpy gets through in the time of one interpreted step.
_VALUES_A_STEP = 1_000
_PRODUCTS_A_STEP = 15_000
_VALUES_AT_ONCE = 1 << 17


def padded(rows: np.ndarray) -> np.ndarray:
    """Each row also starts a line of the cache, as it does in a mapped file."""
    width = max(-(-rows.shape[1] // WIDTH), 1) * WIDTH
    room = np.zeros(len(rows) * width + WIDTH, np.int8)
    whole = room[-room.ctypes.data % WIDTH :][: len(rows) * width].reshape(-1, width)
    whole[:, : rows.shape[1]] = rows
    return whole


def products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Left rows x right rows."""
    _check(left, right)
    steps = (left.size + right.size) // _VALUES_A_STEP + len(left) * right.size // _PRODUCTS_A_STEP
    if not byte_loops.all_products.repays(steps):
        return left.astype(np.float32) @ right.astype(np.float32).T
    out = np.zeros([-(-len(side) // 4) * 4 for side in (left, right)], np.float32)
    byte_loops.all_products(_fixed(left), _fixed(right), out)
    return out[: len(left), : len(right)]


def masked_moments(rows: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sums, and sums of squares, as rows x masks. A mask is of ones and zeros."""
    if len(masks) <= 16:
        found = np.stack([one_pass(np.zeros_like(mask), mask, rows) for mask in masks], axis=2)
        return found[1], found[2]
    squares = np.square(rows, dtype=np.int16)
    high, low = (squares >> 7).astype(np.int8), (squares & 127).astype(np.int8)
    return products(rows, masks), 128 * products(high, masks) + products(low, masks)


def one_pass(vector: np.ndarray, mask: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """3 x rows: over the mask, each row's product with the vector, its sum, and its sum of squares."""
    query, out = padded(np.stack([vector * mask, mask])), np.zeros((3, len(rows)), np.float32)
    _check(query, rows)
    if byte_loops.one_pass.repays(rows.size // _VALUES_A_STEP):
        byte_loops.one_pass(_fixed(query), _fixed(rows), out)
        return out
    factors, step = query.astype(np.float32), max(1, _VALUES_AT_ONCE // rows.shape[1])
    for start in range(0, len(rows), step):
        some, values = slice(start, start + step), rows[start : start + step].astype(np.float32)
        out[0, some], out[1, some] = values @ factors[0], values @ factors[1]
        out[2, some] = np.square(values, out=values) @ factors[1]
    return out


def _check(left: np.ndarray, right: np.ndarray) -> None:
    """The compiled loops would read past the end."""
    if left.shape[1] != right.shape[1] or left.shape[1] % WIDTH or not left.dtype == right.dtype == np.int8:
        raise ValueError("Rows must be of int8, and padded to one width.")


def _fixed(rows: np.ndarray) -> np.ndarray:
    """Numba would compile a loop again for each mix of arrays that can and cannot be written."""
    view = np.ascontiguousarray(rows).view()
    view.flags.writeable = False
    return view
