"""What searches and screens do alike with scored pairs: rank, choose and describe."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from phenolake.errors import InputError, check_top
from phenolake.signatures.kernels.methods import DEFAULT_METHOD, find_method
from phenolake.signatures.signature_facts import Facts, names_in

MIMIC, REVERSAL, NEITHER = "mimic", "reversal", "neither"
SIGNS = {MIMIC: 1, REVERSAL: -1}
BALANCED = 2
"""Among signs, a pair that has directions and a score of 0."""
Pairs = Mapping[str, Any]
"""Arrays by the names of `concordance`'s columns."""


def method_score(pairs: Pairs, method: str) -> np.ndarray:
    return np.asarray(pairs["match" if method == DEFAULT_METHOD else "score"])


def strength(pairs: Pairs, method: str) -> np.ndarray:
    """What ranks pairs: a reversal is as much a hit as a mimic."""
    score = method_score(pairs, method)
    return np.abs(score) if find_method(method).signed else score


def direction_sign(pairs: Pairs, method: str) -> np.ndarray:
    """1 for a mimic, -1 for a reversal, BALANCED, or 0 without effects. An unsigned method takes match's."""
    score = method_score(pairs, method) if find_method(method).signed else np.asarray(pairs["match"])
    sign = np.where(score == 0, BALANCED, np.sign(score))
    return np.where(np.isnan(score + np.asarray(pairs["signed_z"])), 0, sign).astype(np.int8)


def direction_names(sign: np.ndarray) -> np.ndarray:
    return np.array(["", MIMIC, NEITHER, REVERSAL], object)[sign]


def check_choice(top: int | None, direction: str | None, max_fdr: float | None) -> None:
    check_top(top or None)
    if direction not in (None, MIMIC, REVERSAL):
        raise InputError(f"direction must be {MIMIC!r} or {REVERSAL!r}, not {direction!r}.")
    if max_fdr is not None and not 0 <= max_fdr <= 1:
        raise InputError(f"The FDR must be between 0 and 1, not {max_fdr}.")


def chosen(pairs: Pairs, method: str, direction: str | None, max_fdr: float | None) -> np.ndarray:
    keep = np.ones(len(pairs["z"]), bool)
    if direction:
        keep &= direction_sign(pairs, method) == SIGNS[direction]
    if max_fdr is not None:
        keep &= np.asarray(pairs["fdr"]) <= max_fdr
    return keep


def best_first(pairs: Pairs, method: str, *tie_breaks: np.ndarray) -> np.ndarray:
    """The order by strength, then z, then the tie-breaks; pairs without a score come last."""
    return np.lexsort((*tie_breaks[::-1], -np.asarray(pairs["z"]), -strength(pairs, method)))


def kinds_of(signs: np.ndarray) -> tuple[np.ndarray, ...]:
    """The mimics, the reversals, and the rest."""
    return signs == 1, signs == -1, np.abs(signs) != 1


def first_of_each(signs: np.ndarray, top: int | None) -> np.ndarray:
    return np.sort(np.concatenate([np.flatnonzero(kind)[:top] for kind in kinds_of(signs)]))


def with_metadata(hits: Pairs, targets: Facts, rows: np.ndarray) -> pd.DataFrame:
    """Add the targets' names, and their series and attributes where the searched libraries have any."""
    known = targets.described(rows)
    columns = {**hits, "name": names_in(known)}
    for name, cells in known.items():
        if name not in ("library", "signature_id", "control_ids", "name"):
            columns[f"reference_{name}" if name in hits else name] = cells
    return pd.DataFrame(columns)
