"""Concordia's enrichment score: how far a concept's samples crowd the top of a query's neighbours."""

from dataclasses import dataclass

import numpy as np

from phenolake.stats.compiled import compiled, items
from phenolake.stats.membership import Membership
from phenolake.stats.ranks import ascending_order

_QUERIES_AT_ONCE = 32


@dataclass(frozen=True)
class Enrichment:
    """Labels prepared once, to score many queries."""

    samples_of: Membership
    concepts_of: Membership

    @classmethod
    def of(cls, concepts: Membership) -> "Enrichment":
        return cls(concepts, concepts.transposed())

    def scores(self, similarity: np.ndarray, order: np.ndarray | None = None) -> np.ndarray:
        """Queries x concepts, from float32 queries x reference samples; NaN leaves a sample out.

        Going down the samples by similarity r, ties in their stored order, a member adds
        |r| / (its concept's sum of |r|) and any other takes off 1 / (number of non-members).
        The score is the largest running sum; it is 0 for a concept with no member left.
        `order` saves a sort for a caller that has `nearest_first(similarity)` already.
        """
        labels = self.concepts_of
        scores = np.empty((len(similarity), len(self.samples_of)), np.float32)
        steps = len(similarity) * (len(labels.members) + len(labels))
        walk = _walk.for_steps(steps)
        for start in range(0, len(similarity), _QUERIES_AT_ONCE):
            rows = slice(start, start + _QUERIES_AT_ONCE)
            weights = np.abs(similarity[rows])
            totals = self._totals(np.fmax(weights, 0), _walk.repays(0))
            walk(
                nearest_first(similarity[rows]) if order is None else order[rows], weights, totals,
                self.samples_of.sizes, labels.offsets.view(np.uint64), labels.members.view(np.uint32), scores[rows],
            )  # fmt: skip
        return scores

    def _totals(self, weights: np.ndarray, may_compile: bool) -> np.ndarray:
        sets = self.samples_of
        if len(weights) == 1 or not may_compile:
            owners = sets.owners
            return np.array([np.bincount(owners, row[sets.members], len(sets)) for row in weights], float)
        totals = np.zeros((len(sets), len(weights)))
        _add_members(np.ascontiguousarray(weights.T), sets.offsets, sets.members, totals)
        return np.ascontiguousarray(totals.T)


def nearest_first(similarity: np.ndarray) -> np.ndarray:
    """Each query's reference samples, ties in their stored order and NaN last."""
    return ascending_order(-similarity)


@compiled()
def _add_members(weights: np.ndarray, offsets: np.ndarray, members: np.ndarray, totals: np.ndarray) -> None:
    for concept in range(len(totals)):
        for sample in members[offsets[concept] : offsets[concept + 1]]:
            for query in range(totals.shape[1]):
                totals[concept, query] += weights[sample, query]


@compiled(fastmath={"contract", "nsz"})
def _walk(
    order: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
    sizes: np.ndarray,
    offsets: np.ndarray,
    concepts: np.ndarray,
    scores: np.ndarray,
) -> None:
    """The maximum falls on a member, so each query visits only the labels that exist."""
    starts, labels = items(offsets), items(concepts)
    for query in range(len(order)):
        samples, own = items(order[query].view(np.uint32)), items(weights[query])
        n, members = len(samples), sizes.copy()
        while n and np.isnan(own[samples[n - 1]]):
            n -= 1
            for concept in labels[starts[samples[n]] : starts[samples[n] + 1]]:
                members[concept] -= 1
        gain, loss = items(1 / np.maximum(totals[query], 1e-300)), items(1 / np.maximum(n - members, 1))
        # Every step takes off `loss`; a member's own step gives it back.
        gained, best = items(np.zeros(len(sizes))), items(np.zeros(len(sizes)))
        for place in range(n):
            sample = samples[place]
            weight, steps = own[sample], place + 1.0
            for label in range(starts[sample], starts[sample + 1]):
                concept = labels[label]
                total = gained[concept] + (weight * gain[concept] + loss[concept])
                gained[concept] = total
                running, before = total - steps * loss[concept], best[concept]
                best[concept] = running if running > before else before
        # Rounding leaves a trace above 0 where the sum only returns to it.
        scores[query] = np.asarray(best) * (np.asarray(best) > 1e-9)
