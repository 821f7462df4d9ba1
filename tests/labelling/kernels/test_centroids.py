import numpy as np
import pandas as pd
import pytest

from phenolake.labelling.kernels.centroids import Centroids, Nesting, Overlap, evidence, group_means


def studies(seed, n_classes=5, n_genes=300):
    """Simulated: every class in three series, and a platform effect five times the classes' own."""
    random = np.random.default_rng(seed)
    classes, platforms = random.normal(size=(n_classes, n_genes)), 5 * random.normal(size=(3, n_genes))
    kinds, series = np.indices((n_classes, 3, 4))[:2].reshape(2, -1)
    values = classes[kinds] + platforms[series] + random.normal(size=(len(kinds), n_genes))
    return values.astype(np.float32), kinds, series


def test_group_means_skip_missing_values():
    random = np.random.default_rng(0)
    values, groups = random.normal(size=(30, 4)), random.integers(0, 5, 30)
    values[random.random(values.shape) < 0.4] = np.nan
    expected = pd.DataFrame(values).groupby(groups).mean().reindex(range(6))
    np.testing.assert_allclose(group_means(values, groups, 6), expected)


def test_a_large_study_counts_once_in_its_class():
    nesting = Nesting.of(np.array([0, 0, 0, 1, 2]), np.array([7, 7, 7, 7, 8]), np.zeros(5, int), 2)
    _, classes = nesting.means(np.array([[0.0], [0], [0], [4], [10]]))
    np.testing.assert_allclose(classes[:, 0], [6, np.nan])
    assert nesting.n_series.tolist() == [2, 0]


@pytest.mark.parametrize("seed", range(3))
def test_cosines_are_those_of_the_explicit_metric_and_see_past_platforms(seed):
    values, kinds, series = studies(seed)
    # Class 0 is known from one platform, and asked about on the others.
    known = (kinds > 0) | (series == 0)
    nesting = Nesting.of((kinds * 3 + series)[known], series[known], kinds[known], 5)
    fitted = Centroids.fit(values[known], nesting)
    metric = np.eye(len(fitted.genes)) - fitted.axes.astype(float) @ fitted.axes.T
    queries, centres = (
        (rows - fitted.centre) * fitted.weights for rows in (values, nesting.means(values[known])[1])
    )
    lengths = [np.sqrt(np.diag(rows @ metric @ rows.T)) for rows in (queries, centres)]
    cosines = fitted.cosines(values)
    np.testing.assert_allclose(cosines, queries @ metric @ centres.T / np.outer(*lengths), atol=2e-3)
    assert (cosines.argmax(axis=1) == kinds).all()


def test_withholding_a_class_equals_never_having_had_it():
    random = np.random.default_rng(1)
    centres, samples = (
        rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in random.normal(size=(2, 40, 60))
    )
    cosines, gram = samples @ centres.T, centres @ centres.T
    withheld = evidence(cosines, Overlap.of(gram), np.zeros(40, int))[:, 1:]
    never = evidence(cosines[:, 1:], Overlap.of(gram[1:, 1:]))
    np.testing.assert_allclose(withheld[..., [0, 1, 3]], never[..., [0, 1, 3]], atol=1e-9)
    # The noise is averaged over one class more.
    np.testing.assert_allclose(withheld[..., 2], never[..., 2], atol=0.01)
