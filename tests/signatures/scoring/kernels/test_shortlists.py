import numpy as np
import pytest
import scipy

from phenolake.signatures.scoring.kernels.shortlists import (
    Bars,
    Scores,
    contenders,
    fdr_among,
    largest_passing,
    percentiles_among,
    still_passing,
)


@pytest.mark.parametrize("top", [1, 7, 90])
def test_no_pair_among_the_best_is_lost_while_errors_keep_within_their_margins(top):
    rng = np.random.default_rng(top)
    exact, margins = rng.normal(size=(20, 150)).astype("f4"), rng.exponential(0.05, (20, 150)).astype("f4")
    exact[rng.random(exact.shape) < 0.1] = np.nan
    rough = Scores(exact + margins * rng.choice([-0.99, 0.99], exact.shape).astype("f4"), margins, exact != 0)
    bars, tiles = Bars(20, top), np.array_split(np.arange(150), 4)
    passed = np.hstack([bars.passing(Scores(*(one[:, tile] for one in rough))) for tile in tiles])
    passed[passed] = still_passing(np.nonzero(passed)[0], Scores(*(one[passed] for one in rough)), top)
    best = np.zeros(exact.shape, bool)
    for signed in (exact, -exact):
        best |= (signed > 0) & (scipy.stats.rankdata(-signed, axis=1, nan_policy="omit") <= top)
    assert passed[best].all()
    assert passed.sum() < 2.5 * best.sum()
    everything = still_passing(np.arange(3000) // 150, Scores(*map(np.ravel, rough)), top)
    assert np.array_equal(everything, passed.ravel())
    assert set(np.argsort(-exact[0])[:top]) <= set(contenders(rough.values[0], margins[0], top))


def test_some_rows_stand_among_all_as_if_all_were_ranked():
    rng = np.random.default_rng(0)
    p = np.round(rng.random(500) ** rng.choice([1, 6], 500), 4)
    some, q = rng.integers(500, size=30), scipy.stats.false_discovery_control(p)
    np.testing.assert_allclose(fdr_among(np.r_[p[some], np.nan], np.sort(p)), np.r_[q[some], np.nan])
    assert np.array_equal(p <= largest_passing(np.sort(p), 0.05), q <= 0.05)
    expected = np.r_[scipy.stats.rankdata(p, "max")[some] / 5, np.nan]
    np.testing.assert_allclose(percentiles_among(np.r_[p[some], np.nan], np.r_[p, np.nan]), expected)
