"""Whether a column of numbers is the total, mean or the like of other columns."""

from collections.abc import Sequence

import numpy as np

from phenolake.io.expression.sample_names import shape_of
from phenolake.io.tables import words
from phenolake.io.tables.profiles import ENOUGH_ROWS, mid_ranks

_FEW_SAMPLES = 8
_NEAR_A_SUMMARY = 0.3
_OF_ALL = words.SUMMARY | words.Words(r"all|overall|samples|expr(ession)?|values?")


def is_summary(
    name: str, own: np.ndarray, names: Sequence[str], others: np.ndarray, is_whole_table: bool
) -> bool:
    """`others` is columns x rows. Unless they are the whole table's, a total may exceed theirs."""
    if len(others) < 2:
        return False
    total, lowest, highest = np.nansum(others, axis=0), np.fmin.reduce(others), np.fmax.reduce(others)
    slack = 0.01 * np.abs(own) + 0.01
    if words.TOTAL.is_in(name):
        fits = np.abs(own - total) <= slack if is_whole_table else own >= total - slack
    else:
        fits = (own >= lowest - slack) & (own <= highest + slack)
    if not fits[~np.isnan(own)].mean() > 0.95:
        return False
    # Among many samples, nearly any other one lies between the lowest and the highest too.
    is_shown = len(others) <= _FEW_SAMPLES or len(own) < ENOUGH_ROWS or words.TOTAL.is_in(name)
    stem = _OF_ALL.cut_from(name)
    return is_shown or not stem or _is_near_a_group(stem, np.nan_to_num(own), names, np.nan_to_num(others))


def _is_near_a_group(stem: str, own: np.ndarray, names: Sequence[str], others: np.ndarray) -> bool:
    """Whether some group's mean, median or extreme is far closer to it than any one sample is."""
    ranks, shapes = mid_ranks(own), list(map(shape_of, names))

    def distance(other: np.ndarray) -> float:
        return float(np.abs(mid_ranks(other) - ranks).mean())

    distances = np.array(list(map(distance, others)))
    nearest = distances.argsort()
    groups = [
        nearest,
        np.flatnonzero([stem.lower() in name.lower() for name in names]),
        np.flatnonzero([shape == shapes[nearest[0]] for shape in shapes]),
        *(nearest[:size] for size in range(2, _FEW_SAMPLES + 1)),
    ]
    return any(
        distance(summary(others[group], axis=0)) < _NEAR_A_SUMMARY * distances.min()
        for group in groups
        if len(group) > 1
        for summary in (np.mean, np.median, np.max, np.min)
    )
