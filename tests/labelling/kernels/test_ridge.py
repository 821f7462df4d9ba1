import numpy as np

from phenolake.labelling.kernels import ridge


def test_the_fit_among_samples_equals_the_fit_among_genes():
    random = np.random.default_rng(0)
    values, targets, weights = (
        random.normal(size=(20, 50)),
        random.normal(size=(20, 2)),
        random.uniform(1, 3, 20),
    )
    series = np.repeat(np.arange(4), 5)
    known = ridge.Differences(random.normal(size=(3, 50)), random.normal(size=(3, 2)), np.full(3, 5.0))
    slopes, intercepts = ridge.fit_ridge(values, targets, weights, series, known)
    rows, all_weights = np.vstack([values, known.rows]), np.r_[weights, known.weights]
    size = (rows**2).sum(axis=1).mean()
    offsets = np.column_stack([np.sqrt(ridge._SERIES_VARIANCE * size) * np.eye(4)[series], np.ones(20)])
    design = np.hstack([rows, np.vstack([offsets, np.zeros((3, 5))])])
    penalties = np.diag(np.r_[np.full(54, ridge._PENALTY * size), 0])
    weighted = design.T * all_weights
    expected = np.linalg.solve(weighted @ design + penalties, weighted @ np.vstack([targets, known.targets]))
    np.testing.assert_allclose(np.column_stack([slopes, intercepts]), expected[[*range(50), -1]].T, atol=1e-9)


def test_a_sample_is_set_against_the_controls_of_other_series():
    values = np.array([[0.0], [5], [2], [10], [7]])
    organs, series = np.array([0, 0, 0, 1, -1]), np.array([0, 0, 1, 1, 2])
    is_case = np.array([False, True, False, False, True])
    baselines, distances, known = ridge.against_controls(values, organs, series, is_case, ~is_case, 3)
    assert baselines[:, 0].tolist() == [1, 10, 5.5, 5.5]
    assert distances[:, 0].tolist() == [-2, 3, 2, 0, 1.5]
    assert np.column_stack(known[:2]).tolist() == [[-1, 0], [1, 0], [5, 2]]


def test_sides_weigh_the_same_and_large_cohorts_little_more():
    weights = ridge.balanced_weights(np.repeat([0, 1, 2], [16, 1, 1]), np.repeat([0, 1], [17, 1]))
    np.testing.assert_allclose([weights[:16].sum(), weights[16], weights[17]], [6, 3, 9])
