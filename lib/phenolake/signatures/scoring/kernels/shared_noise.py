"""Whether two signatures come from the same samples.

Two studies of one disease agree on the genes that changed. Only the same samples also agree on the noise.
"""

import math

import numpy as np

from phenolake.signatures.kernels.pair_statistics import correlation

# z at even steps of the root of -log10 of its two-sided p, so that a search need not import scipy.
_ROOT_STEP = 0.025
_SIZES = np.linspace(0, 37, 741)
_SCORES = -np.log10([math.erfc(z / math.sqrt(2)) for z in _SIZES])
_Z = np.interp(np.square(np.arange(0, 17.3, _ROOT_STEP)), _SCORES, _SIZES)
_LEAST_CORRELATION = 0.8
_LEAST_NOISE_CORRELATION = 0.3
_FEWEST_QUIET_GENES = 200
_FEWEST_LISTED_GENES = 20
_LEAST_SHARE_LISTED = 0.8
# Other studies of a strong effect share its very top, so a short list must be all but identical.
_LONG_LIST = 200
_LEAST_SHARE_OF_A_SHORT_LIST = 0.97
_MOST_SPARE_PLACES = 300


def tables_share_samples(p: np.ndarray, effect: np.ndarray) -> bool:
    return scores_share_samples(-np.log10(np.maximum(p, 1e-300)), effect)


def scores_share_samples(score: np.ndarray, effect: np.ndarray) -> bool:
    """Of -log10 p and effects, as 2 x the common genes. Swapping cases and controls makes no difference."""
    steps = np.minimum(np.sqrt(score) / _ROOT_STEP, len(_Z) - 2)
    below = steps.astype(int)
    z = _Z[below] + (steps - below) * np.diff(_Z)[below]
    if np.isfinite(effect).any(axis=1).all():
        z *= np.sign(np.nan_to_num(effect))
    overall = correlation(z[:1], z[1:]).item()
    if not abs(overall) >= _LEAST_CORRELATION or z.shape[1] < 2 * _FEWEST_QUIET_GENES:
        return False
    for sizes in np.abs(z):
        quiet = z[:, sizes <= max(1, np.sort(sizes)[_FEWEST_QUIET_GENES])]
        if not np.sign(overall) * correlation(quiet[:1], quiet[1:]).item() >= _LEAST_NOISE_CORRELATION:
            return False
    return True


def is_cut_from(listed: np.ndarray, score: np.ndarray, effect: np.ndarray) -> bool:
    """Whether the genes that are `listed` are the top of a table, by p, by effect or by both.

    `listed` is 1 or -1 for a listed gene of the table, else 0. Each direction is ranked alone if it has both.
    """
    effect = np.nan_to_num(effect)
    orders = [score, np.abs(effect), score * np.abs(effect)]
    n_listed = int(np.count_nonzero(listed))
    if n_listed < _FEWEST_LISTED_GENES:
        return False

    def at_top(members: np.ndarray, strength: np.ndarray) -> int:
        spare = min(members.sum(), _MOST_SPARE_PLACES) if n_listed >= _LONG_LIST else members.sum() // 20
        places = min(members.sum() + spare, len(strength) // 2)
        return int((strength[members] > np.sort(strength)[-places - 1]).sum())

    sign = np.sign(effect) * np.sign(listed @ np.sign(effect))
    found = [sum(at_top(listed == side, order * side * sign) for side in (1, -1)) for order in orders]
    if not (listed < 0).any():
        found += [at_top(listed > 0, order) for order in orders]
    return bool(max(found) >= _least_share(n_listed) * n_listed)


def are_one_list(n_shared: int, sizes: tuple[int, int]) -> bool:
    """Whether the shorter lies within the longer. A list that is far longer would hold it by chance."""
    shorter, longer = sorted(sizes)
    is_near = longer <= (2.5 if shorter >= _LONG_LIST else 1.05) * shorter
    return is_near and n_shared >= max(_FEWEST_LISTED_GENES, _least_share(shorter) * shorter)


def _least_share(n_listed: int) -> float:
    return _LEAST_SHARE_LISTED if n_listed >= _LONG_LIST else _LEAST_SHARE_OF_A_SHORT_LIST
