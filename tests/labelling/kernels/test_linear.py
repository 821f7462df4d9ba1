import numpy as np

from phenolake.labelling.kernels.linear import Linear


def test_lacking_genes_does_not_pull_a_score_towards_its_origin():
    random = np.random.default_rng(2)
    slopes, origins = random.normal(size=(1, 400)), random.normal(size=(2, 400))
    values = np.repeat(origins[:1] + slopes, 2, axis=0)
    values[1, ::2] = np.nan
    scores = Linear(slopes, origins, np.zeros(2, int), np.array([0.0, 3])).scores(values)
    np.testing.assert_allclose(scores[0], (values[0] - origins) @ slopes[0] + [0, 3])
    np.testing.assert_allclose(scores[1, 0], scores[0, 0])


def test_joining_and_choosing_scores_changes_none():
    random = np.random.default_rng(3)
    parts = [
        Linear(*random.normal(size=(2, n, 30)), random.permutation(n), random.normal(size=n)) for n in (2, 3)
    ]
    values, kept = random.normal(size=(5, 30)), np.array([True, False, False, True, True])
    expected = np.hstack([part.scores(values) for part in parts])
    np.testing.assert_allclose(Linear.joined(parts).only(kept).scores(values), expected[:, kept])
