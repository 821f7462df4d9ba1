"""Every way of scoring how alike two signatures are, behind one interface. Higher is more alike."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phenolake.defaults import DEFAULT_METHOD as DEFAULT_METHOD
from phenolake.errors import InputError
from phenolake.signatures.kernels import pair_statistics
from phenolake.signatures.kernels.grs import MIN_GENES, Concordance, concordance
from phenolake.signatures.kernels.lrpath import logistic_fits
from phenolake.signatures.kernels.pair_statistics import correlation, rank_correlation
from phenolake.signatures.kernels.profiles import Cutoff, Profiles


@dataclass(frozen=True)
class Pairs:
    """Every query against every target, on one gene axis. Methods share what it has worked out."""

    queries: Profiles
    targets: Profiles

    @cached_property
    def n_genes(self) -> np.ndarray:
        return pair_statistics.common_genes(self.queries.p, self.targets.p)

    @cached_property
    def grs(self) -> Concordance:
        return concordance(self.queries.p, self.queries.effect, self.targets.p, self.targets.effect)

    @cached_property
    def p_correlation(self) -> np.ndarray:
        return correlation(self.queries.p, self.targets.p)

    @property
    def have_effects(self) -> np.ndarray:
        return np.outer(self.queries.has_effects, self.targets.has_effects)

    def score(self, name: str, cutoff: Cutoff | None = None) -> np.ndarray:
        """float64 queries x targets, NaN for a pair that the method cannot score."""
        method = find_method(name)
        scores = method.run(self, cutoff or method.cutoff) if method.cutoff else method.run(self)
        scorable = self.n_genes >= MIN_GENES
        if method.needs_effects:
            scorable &= self.have_effects
        return np.where(scorable, scores, np.nan).astype(np.float64)


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    run: Callable[..., np.ndarray]
    signed: bool
    """A negative score is a reversal."""
    needs_effects: bool
    cutoff: Cutoff | None
    """Which genes it takes as changed, if it needs to choose."""


METHODS: dict[str, Method] = {}


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose one of: {', '.join(METHODS)}.")
    return METHODS[name]


def score_pairs(name: str, queries: Profiles, targets: Profiles, cutoff: Cutoff | None = None) -> np.ndarray:
    return Pairs(queries, targets).score(name, cutoff)


def _method(
    title: str, signed: bool = False, falls_back: bool = False, cutoff: Cutoff | None = None
) -> Callable[[Callable[..., np.ndarray]], Callable[..., np.ndarray]]:
    def register(run: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
        METHODS[run.__name__] = Method(run.__name__, title, run, signed, signed and not falls_back, cutoff)
        return run

    return register


@_method("Match", signed=True, falls_back=True)
def match(pairs: Pairs) -> np.ndarray:
    """r c1 c2 n / (n + 100), with r the correlation of effect x -log10 p; see `match_score`."""
    return pairs.grs.match


@_method("GRS")
def grs(pairs: Pairs) -> np.ndarray:
    """The generalized random set z: each side's -log10 p, averaged with the other side's weights."""
    return pairs.grs.z


@_method("Signed GRS", signed=True)
def signed_grs(pairs: Pairs) -> np.ndarray:
    """GRS with weights and scores multiplied by the sign of the effect."""
    return pairs.grs.signed_z


@_method("Connectivity score", signed=True, cutoff=Cutoff("fdr", 0.1))
def connectivity(pairs: Pairs, cutoff: Cutoff) -> np.ndarray:
    """ks_up - ks_down of the query's changed genes along the target's effects; 0 if their signs agree.

    For t tags at places V among n: a = max(j/t - V_j/n), b = max(V_j/n - (j-1)/t), ks = a if a > b else -b.
    It is not rescaled by the library's extremes, so a pair's score does not depend on the other pairs.
    """
    tags = np.sign(pairs.queries.known_effect) * pairs.queries.changed(cutoff)
    up, down = np.moveaxis(pair_statistics.tag_enrichment(tags, pairs.targets.effect_ranks), -1, 0)
    return np.where(up * down > 0, 0, up - down)


@_method("EXALT", signed=True, cutoff=Cutoff("fdr", 0.2))
def exalt(pairs: Pairs, cutoff: Cutoff) -> np.ndarray:
    """The sum of d1 d2 (Q1 + Q2) / 2 over genes changed on both sides, per common gene.

    d is the sign of the effect and Q is -log10 of the FDR.
    """

    def signs_and_scores(side: Profiles) -> tuple[np.ndarray, np.ndarray]:
        q = side.significance(cutoff)
        counted = ~np.isnan(q + side.known_effect)
        signs, scores = np.zeros(q.shape), np.zeros(q.shape)
        signs[counted] = np.sign(side.known_effect[counted])
        # A q of 0 takes the score that stands for a p of 0.
        scores[counted] = np.minimum(-np.log10(np.maximum(q[counted], 1e-320)), side.score[counted])
        return signs, signs * scores

    (d1, q1), (d2, q2) = signs_and_scores(pairs.queries), signs_and_scores(pairs.targets)
    return (q1 @ d2.T + d1 @ q2.T) / 2 / np.maximum(pairs.n_genes, 1)


@_method("ProbCD")
def probcd(pairs: Pairs) -> np.ndarray:
    """The permutation z of the 2 x 2 table in which each gene is "changed" with probability 1 - p.

    Permuting genes fixes the margins, so Yule's Q rises with the one free cell, the sum of (1 - p1)(1 - p2).
    That cell, standardised by its exact permutation moments, is r sqrt(n - 1), with r that of the p-values.
    """
    return pairs.p_correlation * np.sqrt(np.maximum(pairs.n_genes - 1, 0))


@_method("EPSA", signed=True, cutoff=Cutoff("fdr", 0.1))
def epsa(pairs: Pairs, cutoff: Cutoff) -> np.ndarray:
    """Spearman's correlation of the effects over the query's changed genes; 0 if there are under two."""
    chosen = np.where(pairs.queries.changed(cutoff), pairs.queries.effect_ranks, np.nan)
    return np.nan_to_num(rank_correlation(chosen, pairs.targets.effect_ranks))


@_method("LRpath", cutoff=Cutoff("fdr", 0.1))
def lrpath(pairs: Pairs, cutoff: Cutoff) -> np.ndarray:
    """Wald's z for the slope in a logistic regression of "changed in the query" on the target's -ln p."""
    queries, targets = pairs.queries, pairs.targets
    changed = queries.changed(cutoff).astype(np.float64)
    z = np.zeros(pairs.n_genes.shape)
    if not changed.any():
        return z
    sizes = changed @ targets.present.T
    sums = changed @ np.where(targets.present, targets.score, 0).T
    by_gene_list: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(changed.any(axis=1)):
        by_gene_list.setdefault(queries.present[row].tobytes(), []).append(int(row))
    for rows in by_gene_list.values():
        for column, scores in enumerate(targets.score):
            common = scores[queries.present[rows[0]] & targets.present[column]]
            z[rows, column] = logistic_fits(common, sizes[rows, column], sums[rows, column]).wald_z
    return z


@_method("Wilcoxon")
def wilcoxon(pairs: Pairs) -> np.ndarray:
    """1 - W / max W, for the signed-rank sum W of target p - query p: the smallest W ranks first."""
    query_larger, most = pair_statistics.signed_rank_sum(pairs.queries.p, pairs.targets.p)
    return np.where(most > 0, query_larger / np.maximum(most, 1), 1)


@_method("Pearson, log p")
def pearson(pairs: Pairs) -> np.ndarray:
    """Pearson's correlation of -log p."""
    return correlation(pairs.queries.score, pairs.targets.score)


@_method("Pearson, p")
def pearson_p(pairs: Pairs) -> np.ndarray:
    """Pearson's correlation of the p-values."""
    return pairs.p_correlation


@_method("Spearman")
def spearman(pairs: Pairs) -> np.ndarray:
    """Spearman's correlation of the p-values, which is also that of their logarithms."""
    return rank_correlation(pairs.queries.score_ranks, pairs.targets.score_ranks)


@_method("Correlation of effects", signed=True)
def effects(pairs: Pairs) -> np.ndarray:
    """Pearson's correlation of the effects."""
    return correlation(pairs.queries.known_effect, pairs.targets.known_effect)
