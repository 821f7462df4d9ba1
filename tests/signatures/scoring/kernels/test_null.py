import numpy as np
import pytest
import scipy

from phenolake.signatures.scoring.kernels.null import (
    cauchy_p,
    cauchy_scores,
    erfc_of_root,
    match_p,
    shared_variance,
    summarise,
)


def test_a_signatures_variance_is_that_of_its_correlations_with_the_contrasts():
    rng = np.random.default_rng(0)
    axes = rng.normal(size=(5, 2000))
    contrasts, signatures = (rng.normal(0, 0.3, (n, 5)) @ axes + rng.normal(size=(n, 2000)) for n in (200, 6))
    summary = summarise(contrasts.astype(np.float32), np.arange(200) // 10, 8)
    found = shared_variance(signatures, np.ones((1, 2000), bool), np.zeros(6, int), np.arange(2000), summary)
    np.testing.assert_allclose(
        found, np.square(np.corrcoef(signatures, contrasts)[:6, 6:]).mean(axis=1), rtol=0.1
    )
    assert summary.typical == pytest.approx(np.square(np.corrcoef(contrasts)[:100, 100:]).mean(), rel=0.1)
    unknown = np.where(np.arange(2000) < 100, np.arange(2000), -1)
    assert np.isnan(
        shared_variance(signatures, np.ones((1, 2000), bool), np.zeros(6, int), unknown, summary)
    ).all()


def test_the_tail_runs_from_normal_to_t():
    r, yes = np.linspace(0, 0.04, 9), np.array(True)
    independent = match_p(r, yes, np.zeros(1), np.array(10_000), 1)
    np.testing.assert_allclose(independent, 2 * scipy.stats.norm.sf(100 * r), rtol=0.05)
    shared = match_p(r, yes, np.array(1e-4), np.array(1e12), 1)
    np.testing.assert_allclose(shared, 2 * scipy.stats.t.sf(100 * r * np.sqrt(4.5 / 2.5), 4.5), rtol=0.15)


def test_copies_of_one_signature_are_no_more_evidence_than_it_is():
    p = np.array([1e-20, 0.003, 0.5, 1])
    np.testing.assert_allclose(cauchy_p(cauchy_scores(p)), p)


@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-8), (np.float32, 1e-5)])
def test_erfc_equals_scipys(dtype, error):
    squares = np.r_[np.square(np.linspace(0, 8.4, 500)), np.nan].astype(dtype)
    np.testing.assert_allclose(
        erfc_of_root(squares), scipy.special.erfc(np.sqrt(squares, dtype=float)), error
    )
