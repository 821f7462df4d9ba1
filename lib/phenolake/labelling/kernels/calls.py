"""From a score for every concept to one answer."""

import numpy as np

NO_CALL = -1
WITNESSES = 25
"""One of a sample's so many nearest reference samples must have what it is called."""


def most_specific(confident: np.ndarray, order: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Each sample's best confident concept, followed down through its best confident descendants.

    `confident` is samples x concepts, `order` lists each sample's concepts best first, and `below[a, b]`
    says that b is a descendant of a, with no cycles. NO_CALL where nothing is confident.
    """
    calls = np.full(len(confident), NO_CALL)
    rows, eligible = np.arange(len(confident)), confident
    while (going := eligible.any(axis=1)).any():
        rows = rows[going]
        first = np.take_along_axis(eligible[going], order[rows], axis=1).argmax(axis=1)
        calls[rows] = order[rows, first]
        eligible = confident[rows] & below[calls[rows]]
    return calls
