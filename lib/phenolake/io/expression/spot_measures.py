"""A scanner's table, whose columns are measures of each spot of one array, not samples."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from phenolake.io.tables.cells import plain_name
from phenolake.io.tables.words import Words

_LEVELS = "signal", "intensity", "median", "mean"
_LEVEL = Words("|".join(_LEVELS))
_CHANNEL = Words(r"f(532|635)|ch(annel)? [12]|cy [35]")
_SPOT = Words(r"processed|spot|foreground")
_CORRECTED = Words(r"net|(bg|bkg|background) (sub(tracted)?|corrected)")
_BACKGROUND = Words(r"bg|bkg|background|b(532|635)")
_ANY = _CORRECTED | _LEVEL | _CHANNEL | _SPOT | _BACKGROUND
_JOINED = r"(?i)(?<![a-z])([gr])(bg)?(processed|net|sub|mean|median)signal"
"""Agilent's names, which begin with g for the green channel or r for the red."""


class _Measure(NamedTuple):
    rank: tuple[bool, bool, bool, str]
    """The least is the most finished."""
    channel: str
    sample: str
    """What its name says besides."""


def finished_signals(names: Mapping[int, str]) -> dict[int, str]:
    """The columns with the best of a scanner's measures, and their samples' names; none for other tables.

    One array has a column for each channel, and no names. Arrays side by side have one each.
    """
    header = " ".join(names.values()).lower()
    if not any(level in header for level in _LEVELS):
        return {}
    names = {index: re.sub(_JOINED, _spelled_out, name) for index, name in names.items()}
    levels = {index: name for index, name in names.items() if _LEVEL.is_in(name)}
    behind = {i for i, name in levels.items() if _BACKGROUND.is_in(name) and not _CORRECTED.is_in(name)}
    has_backgrounds = sum(_ANY.is_all_of(names[index]) for index in behind) > 1
    measures = {
        index: _measure(name)
        for index, name in levels.items()
        if index not in behind and (has_backgrounds or (_CHANNEL | _SPOT).is_in(name))
    }
    measures = {index: measure for index, measure in measures.items() if not measure.sample} or measures
    # "Spot mean" beside spot_1, spot_2 and spot_3 is a summary of samples.
    if measures and not all(measure.sample for measure in measures.values()) and _has_series(names):
        return {}
    best = min((measure.rank for measure in measures.values()), default=None)
    chosen = {index: measure for index, measure in measures.items() if measure.rank == best}
    if len({measure.channel for measure in chosen.values()}) > 1 and any(m.sample for m in chosen.values()):
        return {}
    return {index: measure.sample for index, measure in chosen.items()}


def _spelled_out(found: re.Match[str]) -> str:
    return f"{'cy3' if found[1] in 'gG' else 'cy5'} {found[2] or ''} {found[3]} signal".lower()


def _has_series(names: Mapping[int, str]) -> bool:
    shapes = Counter(re.sub(r"\d+", "", name) for name in names.values() if name[-1:].isdigit())
    return max(shapes.values(), default=0) > 2


def _measure(name: str) -> _Measure:
    kind = plain_name(_ANY.found_in(_CHANNEL.cut_from(name)))
    rank = "processed" not in kind, not _CORRECTED.is_in(name), "median" not in kind, kind
    return _Measure(rank, _CHANNEL.found_in(name), _ANY.cut_from(name))
