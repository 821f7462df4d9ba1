"""What the words in a column's name suggest. They nominate a role; the column's cells confirm it.

These are the field's plain words and their short forms, which are found anywhere in a name, however it is
joined, prefixed or suffixed. A new tool's names should need no new entry.
"""

import re
import unicodedata
from functools import cache, lru_cache

_CAPITAL = r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"
_START = rf"(?:(?<![^ ])|(?<=\d)(?=[A-Z])|{_CAPITAL})"
_END = rf"(?:(?![^ ])|{_CAPITAL})"
_PUNCTUATION = re.compile(r"[^\w↑↓]|_")
_LONGEST_NAME = 300
_EDGES = re.compile(r"^[\W_]+|[\W_]+$")


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    # With one mark for all punctuation and no Unicode cases, these compile in half the time.
    return re.compile(f"{_START}(?i:{pattern.replace(' ', ' {0,3}')}){_END}", re.ASCII)


class Words:
    """Alternatives in any letter case, in which a space stands for any punctuation, or none."""

    def __init__(self, *parts: str) -> None:
        self._parts, self.pattern = parts, "|".join(parts)

    def __or__(self, other: "Words") -> "Words":
        return Words(*self._parts, *other._parts)

    def is_in(self, name: str) -> bool:
        # By parts, which unions share, as compiling each union anew slows a cold query.
        spaced = _spaced(name)
        return any(_compile(part).search(spaced) for part in self._parts)

    def found_in(self, name: str) -> str:
        return " ".join(found[0] for found in _compile(self.pattern).finditer(_spaced(name)))

    def cut_from(self, name: str) -> str:
        """What the name says besides, such as a sample or a comparison."""
        cuts = [0, *(end for found in _compile(self.pattern).finditer(_spaced(name)) for end in found.span())]
        plain = _plain_letters(name)
        parts = (plain[start:end] for start, end in zip(cuts[::2], [*cuts[1::2], None], strict=True))
        return " ".join(filter(None, (_EDGES.sub("", part) for part in parts)))

    def is_all_of(self, name: str) -> bool:
        return self.is_in(name) and not self.cut_from(name)


def _plain_letters(name: str) -> str:
    return unicodedata.normalize("NFKC", name[:_LONGEST_NAME])


@lru_cache(maxsize=2**12)
def _spaced(name: str) -> str:
    return _PUNCTUATION.sub(" ", _plain_letters(name))


_LOG = r"((neg|minus) |[mn])?(log|ln) (2|10)? "

IDENTIFIER = Words(
    r"(gene|probe|feature|transcript|entrez|ensembl|hgnc|ncbi|refseq)(set)?s? (id|name|symbol)?s?|symbols?|ids?|names?"
)
TRANSCRIPT = Words(r"(transcript|isoform|tx) (id|name)?s?")
SAMPLE = Words(r"(sample|patient|subject|donor|model|cell line|run)s? (id|name)?s?")
SIGNATURE = Words(r"(signature|contrast|comparison) (id|name)?|sig id")
CLUSTER = Words(r"(cluster|cell type) (id)?")
GROUP = CLUSTER | Words(r"(group|term|tissue|condition|treatment|time|day|rep(licate)?) (id|point)?")

P = Words(rf"({_LOG}|raw|nominal)?(p val(ue)?s?|pv?)|pr [tzf]")
ADJUSTED = Words(rf"({_LOG})?(p? (val(ue)?s?)? adj(ust(ed)?)? p? (val(ue)?s?)?|fdr p?|[qs] val(ue)?s?)|^q$")
ADJUSTED |= Words(r"corrected|bh|bonf(erroni)?|holm|fwer")
LOGGED = Words(rf"(avg )?{_LOG}((fold|fc|ratio|diff|p|q|adj|fdr)[a-z]*)?|l2?fc")
FOLD = Words(rf"(avg )?({_LOG}|l2?)?(fold changes?|fold|fc|ratio)")
EFFECT = Words(rf"effect (size)?|estimate|beta|coef+(icient)?|({_LOG})?diff(erence)? (exp)?|delta")
Z = Words(r"z (score)?")
STATISTIC = Z | Words(r"t|t? stat(istic)?|scores?|metric|^(?-i:b)$")
DIRECTION = Words(r"direction|dir|regulat(ion|ed)|sign|trend|status|change|up down")
SPREAD = Words(
    r"se|sem|sd|std (dev|err(or)?)?|var(iance)?|ci [lr]?|conf|(lower|upper|ci)\d*|detect(ion|ed)|calls?|flags?"
)
LIMIT = Words(r"(lo|low|lower|hi|high|upper|min|max)\d*")
UNADJUSTED = Words(r"(un|non|not) (adj(usted)?|corrected)")
QUALIFIER = UNADJUSTED | Words(rf"{_LOG}|raw|nominal|abs(olute)?|avg|values?|test|step up|est|expected")

_VARIANT = r"((num|raw|read|est|expected|norm(ali[sz]ed)?|avg|log 2?) )*"
COUNTS = Words(rf"{_VARIANT}(counts?|reads|unstranded)")
ABUNDANCE = Words(rf"{_VARIANT}([np]?tpm|[fr]pkm|cpm|signal|intensity|abundance)")
VAGUE_ABUNDANCE = Words(r"signal|intensity|abundance")
"""These may as well name a treatment."""
SHARE = Words(r"(?<!\d)(pct|perc(ent(age)?)?)\d*|frac(tion)?|prop(ortion)?")
OF_MEANS = Words(r"base mean|ave expr|log cpm")
OF_GENES = OF_MEANS | Words(
    r"(gene|tx|transcript|exon|chrom)? (chr(om(osome)?)? (name)?|(start|end|stop) (position)?|pos(ition)?|strand"
    r"|(eff(ective)?)? len(gth)?)|width|size|(num|n)? exons|cov|gc (content)?|tax (id|on)|coverage"
)
TOTAL = Words(r"total|sum")
SUMMARY = TOTAL | Words(r"(row)? means?|average|median|max|min|summary")
