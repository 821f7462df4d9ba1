import numpy as np

from phenolake.markers.kernels.pooled_test import pooled_test, typical_tau2
from phenolake.stats.multiple_testing import benjamini_hochberg
from phenolake.stats.random_effects import pool


def test_studies_that_disagree_give_no_markers_but_the_one_they_share():
    effects, variances = np.random.default_rng(0).normal(size=(3, 5000)), np.full((3, 5000), 0.05)
    effects[:, 0] = [5, 4, 5.5]
    effects[1:, 1], effects[0, 1] = np.nan, 20
    pooled = pool(effects, variances)
    _, p = pooled_test(effects, variances, pooled, typical_tau2(pooled))
    assert np.flatnonzero(benjamini_hochberg(p) <= 0.05).tolist() == [0]
    assert p[1] == 1
    assert (benjamini_hochberg(pooled.p) <= 0.05).sum() > 100
