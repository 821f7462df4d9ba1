"""The second pass: each concept's enrichment score, weighed with the tissue and disease that the sample looks like.

A concept known from few series has a noisy score, and a broad one a diluted score. The scores of the tissues and
diseases that samples are labelled with are sharper, and the reference tells which concepts go with each.
"""

from typing import NamedTuple

import numpy as np
import scipy

from phenolake.stats.membership import Membership

_UNKNOWN_Z = 3.5
_SHARPNESS = 1.5
_PRIOR_GROUPS = 0.1
# Two healthy lungs do not show that a lung is never cancer: across kinds, a common concept is given up slowly.
_PRIOR_GROUPS_PER_SHARE = 30


class Context(NamedTuple):
    """Alternatives, such as the tissues, and what each implies about every concept."""

    alternatives: np.ndarray
    """Their places among the concepts."""
    means: np.ndarray
    spreads: np.ndarray
    """Of each alternative's enrichment scores among its non-members."""
    shares: np.ndarray
    """(alternatives + 1) x concepts: how often the concept goes with each alternative; last, with any sample."""

    @classmethod
    def of(
        cls,
        groups: Membership,
        alternatives: np.ndarray,
        means: np.ndarray,
        spreads: np.ndarray,
        same_kind: np.ndarray,
    ) -> "Context":
        """`groups` gives the concepts over one sample of each series and set of labels, so size gives no say.

        `same_kind` marks the concepts that the ontology relates to such alternatives.
        """
        shape = len(groups), groups.n_items
        has = scipy.sparse.csr_array((np.ones(len(groups.members)), groups.members, groups.offsets), shape)
        overall = groups.sizes / max(groups.n_items, 1)
        prior = _PRIOR_GROUPS + np.where(same_kind, 0, _PRIOR_GROUPS_PER_SHARE * overall)
        together = (has[alternatives] @ has.T).toarray()
        shares = (together + prior * overall) / (groups.sizes[alternatives, None] + prior)
        return cls(alternatives, means, spreads, np.vstack([shares, overall]))

    def evidence(self, enrichment: np.ndarray, wanted: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Samples x wanted concepts: logit(expected share) - logit(overall share).

        The expected share averages over the alternatives, each weighted by exp(1.5 z) of its standardised
        enrichment score. "None of these" stands among them, with z = 3.5 and the overall shares.
        """
        z = (enrichment[:, self.alternatives] - self.means) / self.spreads
        belief = np.exp(_SHARPNESS * np.column_stack([z, np.full(len(z), _UNKNOWN_Z)]))
        expected = belief / belief.sum(axis=1, keepdims=True) @ self.shares[:, wanted]
        return _logit(expected) - _logit(self.shares[-1, wanted])


def second_pass(
    enrichment: np.ndarray, tissues: Context, diseases: Context, *, wanted: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Samples x wanted concepts, 0 to 1. It reads only their enrichment scores and the alternatives'.

    A concept that every sample has, or none, keeps its enrichment score.
    """
    own, overall = enrichment[:, wanted], tissues.shares[-1, wanted]
    log_odds = (
        6 * (own - 0.5) + tissues.evidence(enrichment, wanted) / 2 + diseases.evidence(enrichment, wanted) / 3
    )
    return np.where((overall == 0) | (overall == 1), own, 1 / (1 + np.exp(-log_odds)))


def _logit(shares: np.ndarray) -> np.ndarray:
    return np.log((shares + 1e-9).astype(np.float32) / (1 + 1e-9 - shares).astype(np.float32))
