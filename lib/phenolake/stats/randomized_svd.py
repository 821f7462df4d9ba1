"""Leading principal axes by a seeded randomized SVD, for matrices that are only ever seen in blocks."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

_SPARE_AXES = 16
_MOST_SKEW = 1e-8


def leading_axes(
    scatter_times: Callable[[np.ndarray], np.ndarray], size: int, n_axes: int, iterations: int = 2
) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues of X'X, largest first, and its eigenvectors (size x axes), given its product with a basis.

    Axes without variance are left out, and a few less exact ones may follow the `n_axes` asked for.
    """
    product = scatter_times(np.random.default_rng(0).normal(size=(size, n_axes + _SPARE_AXES)))
    for _ in range(iterations):
        basis = _orthonormal(product)
        product = scatter_times(basis)
    variances, rotation = np.linalg.eigh(basis.T @ product)
    kept = np.flatnonzero(variances > max(1e-9 * variances[-1], 0))[::-1]
    return variances[kept], basis @ rotation[:, kept]


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """A basis of their span. Cholesky's factor gives one in half the time of QR, unless they are nearly dependent."""
    with suppress(np.linalg.LinAlgError):
        basis = columns @ np.linalg.inv(np.linalg.cholesky(columns.T @ columns)).T
        probe = np.ones(basis.shape[1])
        if np.abs(basis.T @ (basis @ probe) - probe).max() < _MOST_SKEW:
            return basis
    return np.linalg.qr(columns)[0]
