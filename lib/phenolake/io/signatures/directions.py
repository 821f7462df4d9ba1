"""Up and down, as a column's cells, a heading or a file's name say them."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from phenolake.io.tables import words
from phenolake.io.tables.cells import Cells, encode, plain_name
from phenolake.io.tables.profiles import Profile
from phenolake.io.tables.words import Words

_UP = Words(r"(up|over) (reg|express)[a-z]*|up|increased?|↑")
_DOWN = Words(r"(down|under) (reg|express)[a-z]*|down|dw?n|decreased?|↓")
_MORE = Words("higher|greater|induced|enriched|activated|elevated")
_LESS = Words("lower|less|repressed|depleted|suppressed|inhibited|reduced")
# In a heading these may as well name a group, and in a column a strand, so they count only under "direction".
_TERSE = {
    1: re.compile(r"\+|\+?1(\.0)?|u|pos(itive)?|high(er)?|induced|gain", re.I),
    -1: re.compile("[-\u2013\u2212](1(\\.0)?)?|d|neg(ative)?|low(er)?|repressed|loss", re.I),
}
_WAYS = "|".join(
    f"(?P<{name}>{way.pattern})"
    for name, way in {"up": _UP, "down": _DOWN, "more": _MORE, "less": _LESS}.items()
)
HEADING = rf"(?:genes? )?(?:{_WAYS})(?: genes?)?".replace(" ", r"[\W_]*")
"""A pattern for words that say nothing but a direction."""
_MOST_LEVELS = 6
_TALLY = re.compile(r"\(?\bn ?= ?[\d,]+\)?|\([\d,]+\)|[\d,]+ genes|\btable\W*s?\d+\w?", re.I)


def direction_in(text: str, terse: bool = False) -> int:
    """1, -1, or 0 where it says neither or both."""
    said = _UP.is_in(text) - _DOWN.is_in(text)
    if said or not terse:
        return said
    return next((sign for sign, pattern in _TERSE.items() if pattern.fullmatch(text)), 0)


def in_plain_words(texts: Sequence[str]) -> list[str]:
    """The word "induced" says "up" only beside a "repressed". Alone, it may describe the experiment."""
    signs = [0 if direction_in(text) else _MORE.is_in(text) - _LESS.is_in(text) for text in texts]
    if not {1, -1} <= {sign or direction_in(text) for sign, text in zip(signs, texts, strict=True)}:
        return list(texts)
    return [
        f"{('', 'up', 'down')[sign]} {(_MORE | _LESS).cut_from(text)}".strip() if sign else text
        for sign, text in zip(signs, texts, strict=True)
    ]


def split_directions(titles: Sequence[str]) -> list[tuple[str, float]]:
    """Each list's name without the direction at its end or start, and that as 1, -1 or NaN.

    "Induced" or "overexpression" may describe the experiment. They count only beside their opposite under the
    same name, or as all that the only title says.
    """
    found = list(map(_split_direction, titles))
    known = {(name, sign) for name, sign, _ in found}
    return [
        (name, sign)
        if is_sure or (name, -sign) in known or (len(titles) == 1 and not name)
        else (title, np.nan)
        for title, (name, sign, is_sure) in zip(titles, found, strict=True)
    ]


@cache
def _directed_names() -> list[re.Pattern[str]]:
    patterns = rf"(?:(?P<name>.*?)[\W_]+?)??{HEADING}\)?", rf"{HEADING}[\W_]+(?P<name>.+)"
    return [re.compile(pattern, re.I) for pattern in patterns]


def _split_direction(title: str) -> tuple[str, float, bool]:
    readings = []
    for found in filter(None, (pattern.fullmatch(title.strip()[:500]) for pattern in _directed_names())):
        word = (found["up"] or found["down"] or "").lower()
        sign = 1.0 if found["up"] or found["more"] else -1.0
        readings.append((found["name"] or "", sign, bool(word) and not word.endswith("ion")))
    return max(readings, key=lambda reading: reading[2], default=(title, np.nan, True))


def besides_direction(text: str) -> str:
    """What a heading over genes that go up shares with the one over those that go down."""
    return (_UP | _DOWN).cut_from(_TALLY.sub("", text))


def says_direction(profile: Profile, index: int) -> bool:
    name = profile.table.columns[index]
    if profile.is_numeric(index):
        is_other = words.OF_GENES.is_in(name) or words.FOLD.is_in(name) or words.EFFECT.is_in(name)
        signs = set(np.unique(profile.present(index))) - {0}
        return not is_other and signs == {-1, 1}
    is_named = (words.DIRECTION.is_in(name) or name == "+/-") and not words.FOLD.is_in(name)
    levels = profile.levels(index)
    if words.SIGNATURE.is_all_of(name) or len(levels) > _MOST_LEVELS:
        return False
    levels = in_plain_words(levels)
    said = [level for level in levels if direction_in(level, terse=is_named)]
    others = {plain_name(besides_direction(level)) for level in said if direction_in(level)}
    # A list of genes may start with its heading, "up".
    is_list = not is_named and len(said) < len(levels) == len(profile.numbers(index))
    return bool(said) and len(others) <= 1 and not is_list


def signs_in(cells: Cells) -> np.ndarray:
    """Each cell's 1 or -1, or NaN."""
    codes, texts = encode(cells)
    return np.array(
        [direction_in(text, terse=True) or np.nan for text in in_plain_words(texts.tolist())], float
    )[codes]
