"""What a header alone says about which of its columns are samples."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from phenolake.io.expression.spot_measures import finished_signals
from phenolake.io.tables import words
from phenolake.io.tables.cells import plain_name

_MEASURES = words.COUNTS | words.ABUNDANCE
TESTS = words.P | words.ADJUSTED
_EFFECTS = words.FOLD | words.EFFECT | words.STATISTIC
STATISTICS = TESTS | _EFFECTS | words.SPREAD | words.QUALIFIER
_NOMINATING = (
    TESTS | _EFFECTS | words.SPREAD | words.OF_GENES | words.SUMMARY | words.IDENTIFIER | words.LIMIT
)
DIGITS = re.compile(r"\d+")


@dataclass
class Candidates:
    """What the header alone says."""

    names: dict[int, str]
    """Each column that may be a sample, and that sample's name. It is "" for the one sample of a quantifier."""
    unused: dict[int, str] = field(default_factory=dict)
    """The other columns, and why."""
    is_measure: bool = False
    """The one column is called counts, TPM or the like."""

    def set_aside(self, index: int, why: str) -> None:
        del self.names[index]
        self.unused[index] = why


def one_measure(names: dict[int, str], is_no_sample: Callable[[int], bool]) -> Candidates:
    """Where each sample has several columns, such as counts, TPM and their limits, keep the best measure."""
    if signals := finished_signals(names):
        return _as_samples(names, signals) if all(signals.values()) else _as_one_array(names, list(signals))
    families: dict[str, dict[int, str]] = defaultdict(dict)
    for index, name in names.items():
        if _has_measure(shape_of(name)) and not words.SPREAD.is_in(name):
            families[plain_name(_MEASURES.found_in(name))][index] = _MEASURES.cut_from(name)
    order = sorted(families, key=lambda m: (not words.COUNTS.is_in(m), "norm" in m, m != "tpm"))
    bare = [index for measure in order for index, sample in families[measure].items() if not sample]
    if len(bare) > 1 or (bare and all(_is_described(names[i]) or is_no_sample(i) for i in names)):
        others = {index: f"the one sample is in {names[bare[0]]!r}" for index in names if index != bare[0]}
        return Candidates({bare[0]: "" if others else names[bare[0]]}, others, is_measure=True)
    # Whether "Ctl_signal" is "Ctl" again, or another sample, only their values can tell.
    whole = set(names.values())
    order = [
        m for m in order if not (whole >= set(families[m].values()) and words.VAGUE_ABUNDANCE.is_all_of(m))
    ]
    readings = [_as_samples(names, families[measure]) for measure in order if all(families[measure].values())]
    return max(readings, key=lambda found: len(found.unused), default=Candidates(names))


def _as_one_array(names: dict[int, str], channels: list[int]) -> Candidates:
    why = f"the array's signal is in {' and '.join(repr(names[index]) for index in channels)}"
    kept = {index: names[index] if len(channels) > 1 else "" for index in channels}
    return Candidates(kept, {index: why for index in names if index not in kept}, is_measure=True)


def _as_samples(names: dict[int, str], family: dict[int, str]) -> Candidates:
    """Take these columns for the samples, and set aside those that add other words to the same names."""
    samples = set(family.values())
    if samples <= set(names.values()):  # The plain columns are the counts that the others were made from.
        family = {index: name for index, name in names.items() if name in samples}
    by_affix = defaultdict(list)
    for index in names.keys() - family.keys():
        name = names[index]
        for gap in re.finditer(r"[\W_]+", name):
            head, tail = name[: gap.start()].lstrip("('"), name[gap.end() :].rstrip("')")
            for sample, affix in ((head, tail), (tail, head)):
                # A number or a letter more makes another sample.
                if sample in samples and len(affix) > 1 and (not affix[-1].isdigit() or _is_described(affix)):
                    by_affix[affix].append(index)
    others = {index for indices in by_affix.values() if 2 * len(indices) > len(samples) for index in indices}
    if others and len(samples) > 1:  # Such as a group's mean TPM, beside each sample's counts and TPM.
        others |= {index for index in names.keys() - family.keys() if _has_measure(shape_of(names[index]))}
    kept = {i: family.get(i, name) if others else name for i, name in names.items() if i not in others}
    return Candidates(kept, dict.fromkeys(others, "another measure of a sample"))


def shape_of(name: str) -> str:
    return DIGITS.sub("2", name)


@lru_cache(maxsize=2**16)
def _has_measure(shape: str) -> bool:
    return _MEASURES.is_in(shape)


@lru_cache(maxsize=2**16)
def is_nominated(shape: str) -> bool:
    return _NOMINATING.is_in(shape)


def _is_described(name: str) -> bool:
    return _MEASURES.is_in(name) or _NOMINATING.is_in(name)


def named_tests(names: Sequence[str]) -> set[str]:
    """The columns that are called p-values, and not ones of detection."""
    nominated = (name for name in names if is_nominated(shape_of(name)) and len(name) > len(names) // 8)
    return {n for n in nominated if TESTS.is_in(n) and not (TESTS | words.QUALIFIER).cut_from(n)}


def has_effect(names: Sequence[str]) -> bool:
    return any(is_nominated(shape_of(name)) and (words.FOLD | words.EFFECT).is_in(name) for name in names)
