"""Which of a table's columns of numbers are samples, and which describe the genes or another column."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from phenolake.io.expression.sample_names import (
    DIGITS,
    STATISTICS,
    TESTS,
    has_effect,
    is_nominated,
    named_tests,
    shape_of,
)
from phenolake.io.expression.summary_columns import is_summary
from phenolake.io.tables import words
from phenolake.io.tables.profiles import ENOUGH_ROWS, are_whole, mid_ranks, rank_correlation, spread_rows

EDGE_COLUMNS = 12
"""What describes the genes stands before or after the samples."""
_MOST_PEERS = 32
_SERIES_OF_NAMES = 6
"""So many columns that differ only in their numbers are samples, if no word speaks against it."""
_LIKE_A_SAMPLE = 0.6
_UNLIKE_A_SAMPLE = 0.35
_SAME_ORDER = 0.9995
_MOST_LOG = 25
_OTHER_MEASURE = "another measure of a sample"
_GAP = re.compile(r"[\W_]+")
_PERCENT = re.compile(r"(?<!\d)(?<!\d )%")


def _with_a_word_less(name: str) -> Iterator[tuple[str, str]]:
    """What is left of the name, and the words that were at its start or end."""
    for gap in _GAP.finditer(name):
        split = name[: gap.start()], name[gap.end() :]
        yield from ((stem, added) for stem, added in (split, split[::-1]) if added[:1].isalpha())


class Behaviour:
    """Judges columns by how their values behave beside those whose names raise no doubt."""

    def __init__(self, names: Sequence[str], values: np.ndarray, header: Sequence[str]) -> None:
        """`values` is columns x rows, and `header` has all of the table's names."""
        self._names, self._header = names, header
        rows = spread_rows(values.shape[1])
        # `take` would first copy all of an array that lies the other way round.
        self._values = values.take(rows, axis=1) if values.flags.c_contiguous else values[:, rows]
        self._shapes = [shape_of(name) for name in names]
        self._places = {name: position for position, name in enumerate(names)}
        self._highest = np.fmax.reduce(self._values, axis=1, initial=-np.inf)
        self._lowest = np.fmin.reduce(self._values, axis=1, initial=np.inf)
        self._is_testable = self._values.shape[1] >= ENOUGH_ROWS

    def not_samples(self) -> Iterator[tuple[int, str]]:
        """Positions, each with its reason."""
        counts, are_numbered = Counter(self._shapes), DIGITS.search("".join(self._shapes))
        known = self._other_measures() | self._percentages()
        series = {shape for shape, count in counts.items() if count >= _SERIES_OF_NAMES}
        nominated = set(filter(is_nominated, counts))
        are_shares = ((self._lowest >= 0) & (self._highest <= 1)).tolist()
        for position, shape in enumerate(self._shapes):
            is_amid_many = EDGE_COLUMNS <= position < len(self._shapes) - EDGE_COLUMNS
            if position in known:
                yield position, known[position]
            elif (shape in series or is_amid_many) and shape not in nominated:
                if are_shares[position] and (reason := self._by_values(position)):
                    yield position, reason
            elif self._lowest[position] > self._highest[position]:
                # A sample without values is reported as one, if it is named like the others.
                if is_nominated(shape) or (not DIGITS.search(shape) and are_numbered):
                    yield position, "empty"
            elif (
                reason := self._by_values(position)
                or self._by_name(position)
                or self._as_group_mean(position)
                or self._as_stranger(position)
            ):
                yield position, reason

    def likeness(self, position: int) -> float:
        """Its rank correlation with the other samples; NaN where that cannot be told."""
        others = [row for row, peer in enumerate(self._peers) if peer != position]
        if not others or not self._is_testable:
            return np.nan
        return rank_correlation(self._values[position], self._peer_ranks[others].mean(axis=0))

    @cached_property
    def has_test(self) -> bool:
        """Whether a column is called a p-value and could be one. "P" or "Adj" may as well be a sample."""
        places = self._places
        named = [p for p, shape in enumerate(self._shapes) if is_nominated(shape)]
        # A comparison's own p-values have more in their name, as those of detection do, but come with an effect.
        if any(self._is_share(p) and TESTS.is_in(self._names[p]) for p in named) and any(
            self._lowest[p] < 0 and has_effect([self._names[p]]) for p in named
        ):
            return True
        return any(
            name not in places
            or not self._is_testable
            or words.LOGGED.is_in(name)
            or (self._values[places[name]] > 1).mean() < 0.05
            for name in named_tests(self._header)
        )

    @cached_property
    def _plain(self) -> list[int]:
        plain = [p for p, shape in enumerate(self._shapes) if not is_nominated(shape)]
        return [p for p in plain if self._lowest[p] < self._highest[p] and not self._by_values(p)]

    @cached_property
    def _peers(self) -> list[int]:
        """Where every name raises a doubt, as "beta" and "delta" do, those with values like amounts."""
        amounts = (p for p in range(len(self._names)) if 0 <= self._lowest[p] < 1 and self._highest[p] > 5)
        peers = self._plain or ([] if self.has_test else list(amounts))
        return peers[:: 1 + len(peers) // _MOST_PEERS]

    @cached_property
    def _peer_ranks(self) -> np.ndarray:
        return np.array([mid_ranks(np.nan_to_num(self._values[peer], nan=-np.inf)) for peer in self._peers])

    def _present(self, position: int) -> np.ndarray:
        return self._values[position][~np.isnan(self._values[position])]

    def _is_share(self, position: int) -> bool:
        return self._lowest[position] >= 0 and self._highest[position] <= 1

    def _other_measures(self) -> dict[int, str]:
        """Of two columns that hold one sample under one name, with a word more in one, that which is not read."""
        found, shapes = {}, set(self._shapes)
        longer = {shape for shape in shapes if any(stem in shapes for stem, _ in _with_a_word_less(shape))}
        for position in (p for p, shape in enumerate(self._shapes) if shape in longer):
            for stem, added in _with_a_word_less(self._names[position]):
                if (plain := self._places.get(stem)) is None:
                    continue
                if self._is_rescaled(position, plain):
                    found[position] = _OTHER_MEASURE
                elif words.VAGUE_ABUNDANCE.is_all_of(added) and self._differ_in_scale(position, plain):
                    is_derived = self._is_share(plain) or (self._present(plain) < 0).mean() > 0.25
                    found[plain if is_derived else position] = _OTHER_MEASURE
        return found

    def _is_rescaled(self, position: int, other: int) -> bool:
        own, values = self._values[position], self._values[other]
        # A few rows may fall in the same order by chance, and an exact copy is for the checks to report.
        return (
            len(own) >= 200
            and rank_correlation(own, values) > _SAME_ORDER
            and np.nanmax(np.abs(own - values)) > 0
        )

    def _differ_in_scale(self, *positions: int) -> bool:
        """As a log, a ratio or a p-value does from an amount, by more than two samples' depths would."""
        low, high = sorted(self._highest[list(positions)])
        return bool(np.isfinite(low) and low < _MOST_LOG and high > 5 * max(low, 1))

    def _percentages(self) -> dict[int, str]:
        """Such as of the cells that express a gene. They rise with its level, so likeness says nothing for them."""
        named = {shape for shape in set(self._shapes) if words.SHARE.is_in(shape) or _PERCENT.search(shape)}
        found = [p for p, shape in enumerate(self._shapes) if shape in named and self._is_percentage(p)]
        return dict.fromkeys(found, "a share or a percentage") if len(found) < len(self._names) else {}

    def _is_percentage(self, position: int) -> bool:
        if self._is_share(position):
            return bool(self._highest[position] > 0 and self._highest.max() > 1)
        # The one value that is too high may be a total.
        is_bounded = self._lowest[position] >= 0 and np.count_nonzero(self._values[position] > 100) <= 1
        return bool(is_bounded and self._highest[position] > _MOST_LOG)

    def _by_values(self, position: int) -> str:
        """What no sample looks like, beside columns that do not look so."""
        if not self._is_testable or len(self._names) < 2:
            return ""
        if self._lowest[position] < 1 < self._highest[position]:
            return ""
        values = self._present(position)
        if self._is_share(position) and not are_whole(values) and self._highest.max() > 5:
            is_failed = (values == 0).mean() > 0.5 and not is_nominated(self._shapes[position])
            return "" if is_failed and self._names[position] else "p-values or shares"
        if self._lowest[position] < 1 or not are_whole(values):
            return ""
        if np.quantile(values, 0.25) > 1e6 and self._highest[position] > 1e7 and (self._lowest < 1e3).any():
            return "positions"
        # Counts of a thousand genes always have ties.
        if len(values) >= 500 and len(np.unique(values)) == len(values) and (self._lowest < 1).any():
            return "identifiers or row numbers"
        return ""

    def _by_name(self, position: int) -> str:
        name = self._names[position]
        if not is_nominated(self._shapes[position]):
            return ""
        # A sample's limits and errors rise and fall with it, so its likeness says nothing for them.
        if words.LIMIT.is_in(name) and self._is_limit(position):
            return "a limit of another column"
        if words.SUMMARY.is_in(name) and not words.OF_GENES.is_all_of(name):
            return "a summary of other columns" if self._is_summary(position, self._plain) else ""
        if words.SPREAD.is_in(name) and self._described_by(name, words.SPREAD):
            return _OTHER_MEASURE
        likeness = self.likeness(position)
        if words.OF_MEANS.is_in(name) or self._is_statistic(position, likeness):
            return "a statistic"
        if likeness >= _LIKE_A_SAMPLE:
            return ""
        is_unlike = bool(likeness < _LIKE_A_SAMPLE) and self._peers_agree
        if words.OF_GENES.is_in(name):
            # Without a chromosome, "start" and "end" may well be time points.
            is_vague = (
                name.lower() in ("start", "end", "stop") and "chr" not in " ".join(self._header).lower()
            )
            is_plain = words.OF_GENES.is_all_of(name) and not is_vague
            return (
                "describes the genes" if is_plain or (is_unlike and not self._is_like_peers(position)) else ""
            )
        if words.IDENTIFIER.is_in(name) and are_whole(self._present(position)) and self._lowest[position] > 0:
            return "identifiers" if is_unlike or not DIGITS.search(name) else ""
        is_effect = len(name) > 1 and (words.FOLD | words.EFFECT).is_in(name) and self.has_test
        return "a statistic" if is_effect or (is_unlike and not self._is_like_peers(position)) else ""

    def _described_by(self, name: str, added: words.Words) -> list[int]:
        """The columns that have this name without those words, or with "mean" in their place."""
        stem = added.cut_from(name)
        others = (
            (p, other) for p, other in enumerate(self._names) if stem and stem in other and other != name
        )
        return [p for p, other in others if stem in (other, words.SUMMARY.cut_from(other))]

    def _is_limit(self, position: int) -> bool:
        """A low dose is a sample. A low limit is below its sample in every gene."""
        own = self._values[position]
        gaps = (own - self._values[other] for other in self._described_by(self._names[position], words.LIMIT))
        return self._is_testable and any(not (gap < 0).any() or not (gap > 0).any() for gap in gaps)

    def _is_statistic(self, position: int, likeness: float) -> bool:
        """Of a column that is called nothing else. Beta cells, or a patient P1, may give a sample that name."""
        name = self._names[position]
        letters = DIGITS.sub("", name)
        if not STATISTICS.is_all_of(letters):
            return False
        if len(letters) > 3:
            is_plain = not self.has_test and not words.LOGGED.is_in(name) and not words.SPREAD.is_in(name)
            return not (is_plain and likeness >= _LIKE_A_SAMPLE)
        if words.SPREAD.is_all_of(name) and self._is_spread(position):
            return True
        return name == letters and self.has_test and (len(name) > 1 or self._lowest[position] < 1)

    def _is_spread(self, position: int) -> bool:
        """Whether it is a multiple of the samples' standard deviation or variance."""
        samples = [peer for peer in self._peers if self.likeness(peer) >= _LIKE_A_SAMPLE] or [position]
        own, deviation = self._values[position], self._values[samples].std(axis=0)
        known = (own > 0) & (deviation > 0)
        if np.count_nonzero(known) < ENOUGH_ROWS:
            return False
        spans = (np.quantile(own[known] / deviation[known] ** power, [0.25, 0.75]) for power in (1, 2))
        return any(high < 1.25 * low for low, high in spans)

    def _as_stranger(self, position: int) -> str:
        """A failed or mixed-up sample goes its own way too, but its values are spread like the others'."""
        is_alone = self._shapes.count(self._shapes[position]) == 1 and not DIGITS.search(
            self._names[position]
        )
        if (
            is_alone
            and len(self._peers) > 2
            and self.likeness(position) < _UNLIKE_A_SAMPLE
            and self._peers_agree
        ):
            return "" if self._is_like_peers(position) else "does not vary with the samples"
        return ""

    @cached_property
    def _peers_agree(self) -> bool:
        """Ratios to a reference do not, and then a sample cannot be told by its likeness."""
        likenesses = [self.likeness(peer) for peer in self._peers[:8]]
        return len(likenesses) == 1 or (
            bool(likenesses) and float(np.median(likenesses)) >= _LIKE_A_SAMPLE - 0.1
        )

    def _is_like_peers(self, position: int) -> bool:
        """In the spread of its values. A failed library has many zeros, which no length or position has."""
        values = self._present(position)
        if not self._is_testable or (values == 0).mean() > (0.02 if are_whole(values) else 0.5):
            return True
        own = np.quantile(values, [0.05, 0.5, 0.95])
        others = (
            np.nanquantile(self._values[peer], [0.05, 0.5, 0.95]) for peer in self._peers if peer != position
        )
        return any(
            (np.abs(own - other) <= 0.5 * np.maximum(np.abs(own), np.abs(other)) + 1).all()
            for other in others
        )

    def _as_group_mean(self, position: int) -> str:
        name = self._names[position]
        if not name or DIGITS.search(name) or not self._is_testable:
            return ""
        members = [p for p, other in enumerate(self._names) if other.startswith(name) and p != position]
        return "a summary of other columns" if self._is_summary(position, members) else ""

    def _is_summary(self, position: int, of: list[int]) -> bool:
        names, is_whole_table = [self._names[p] for p in of], len(self._header) < 2 * len(self._names) + 20
        return is_summary(
            self._names[position], self._values[position], names, self._values[of], is_whole_table
        )
