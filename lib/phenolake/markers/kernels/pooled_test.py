"""A test of pooled effects that holds with two or three studies.

So few studies often agree by chance, and among 20,000 genes the usual z test then always finds some. Here each
gene's heterogeneity is drawn towards the mean of all genes, as limma does with variances: a gene stands out only
if it agrees better, or moves further, than these studies' disagreement explains.
"""

import numpy as np

from phenolake.stats.random_effects import Pooled
from phenolake.stats.t_tail import two_sided_p

PRIOR_DF = 30
"""How many studies all the genes together count for. benchmarks/accuracy_effects.py checks it on shuffled labels."""


def typical_tau2(pooled: Pooled) -> float:
    """Give it all genes."""
    several = pooled.n_studies > 1
    return pooled.tau2[several].mean() if several.any() else 0.0


def pooled_test(
    effects: np.ndarray, variances: np.ndarray, pooled: Pooled, typical: float
) -> tuple[np.ndarray, np.ndarray]:
    """The size of t, and its two-sided p, from studies x genes. One study is no evidence about others: p is 1."""
    own_df = np.maximum(pooled.n_studies - 1, 0)
    weights = 1 / (variances + (PRIOR_DF * typical + own_df * pooled.tau2) / (PRIOR_DF + own_df))
    with np.errstate(invalid="ignore"):
        t = np.abs(np.nansum(weights * effects, axis=0)) / np.sqrt(np.nansum(weights, axis=0))
    return t, np.where(own_df > 0, two_sided_p(t, PRIOR_DF + own_df), 1)
