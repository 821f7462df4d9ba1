import numpy as np
import pytest
import scipy

from phenolake.stats.t_tail import two_sided_p


@pytest.mark.parametrize("most_df", [5, 100, 20_000])
def test_agrees_with_scipy_far_into_the_tail(most_df):
    rng = np.random.default_rng(most_df)
    df = rng.integers(1, most_df, 20_000)
    t = rng.normal(size=len(df)) * rng.choice([0.01, 1, 2, 30], len(df))
    np.testing.assert_allclose(two_sided_p(t, df), 2 * scipy.special.stdtr(df, -abs(t)), 1e-9, 1e-300)


def test_zero_infinite_and_missing_t():
    found = two_sided_p(np.array([0, np.inf, np.nan], np.float32), np.full(3, 30))
    np.testing.assert_array_equal(found, [1, 0, np.nan])
