import json

import numpy as np
import pandas as pd
import pytest

from phenolake.signatures.kernels import grs_sums
from phenolake.signatures.kernels.grs import (
    MIN_GENES,
    all_pairs,
    concordance,
    prepare,
    some_pairs,
    weights_and_scores,
)
from phenolake.signatures.kernels.match_score import confidence
from tests.oracles import kept, run_r
from tests.signature_lakes import slowly_capped

# The paper's own route, which the kernel shortens: the delta method on four means, with the two sides independent.
DELTA_METHOD = """
side <- function(p) {
  unchanged <- min(mean(p >= 0.005) / 0.995, 0.999)
  bayes <- ifelse(p > exp(-1), 1, -exp(1) * p * log(p))
  cbind(1 / (1 + bayes * max(1, unchanged / (1 - unchanged))), -log10(p), 1)
}
moments <- function(m) cov(m) + tcrossprod(colMeans(m))
a <- side(x[[1]])
write.csv(data.frame(z = sapply(x[-1], function(p) {
  b <- side(p); i <- c(1, 1, 2, 3); j <- c(2, 3, 1, 1)
  m <- colMeans(a[, i] * b[, j]); null <- colMeans(a)[i] * colMeans(b)[j]
  sigma <- moments(a)[i, i] * moments(b)[j, j] - tcrossprod(null)
  slope <- c(1, -null[1] / null[2], 1, -null[3] / null[4]) / null[c(2, 2, 4, 4)] / 2
  statistic <- function(m) (m[1] / m[2] + m[3] / m[4]) / 2
  (statistic(m) - statistic(null)) / sqrt(drop(slope %*% sigma %*% slope) / nrow(x))
})))
"""


def signatures(rng, count, n_genes=700, n_lists=1):
    effect = rng.normal(size=(count, n_genes)).round(2)
    p = rng.uniform(size=effect.shape) ** rng.choice([1, 2, 8], (count, 1))
    if n_lists > 1:
        p[(rng.random((n_lists, n_genes)) < 0.3)[np.arange(count) % n_lists]] = np.nan
    p[:, 3] = 1
    effect[1:2] = np.nan
    return p, effect


def slow_pair(p1, effect1, p2, effect2):
    common = ~np.isnan(p1 + p2)
    n = common.sum()
    (w1, s1), (w2, s2) = ([values[common] for values in weights_and_scores(p)] for p in (p1, p2))

    def statistic(sign1, sign2):
        x1, y1, x2, y2 = sign1 * w1 / w1.mean(), sign1 * s1, sign2 * w2 / w2.mean(), sign2 * s2
        cov = np.cov([x1, y1, x2, y2])
        t = (n - 1) * (cov[0, 3] + cov[1, 2])
        return t, cov[3, 3] * cov[0, 0] + cov[1, 1] * cov[2, 2] + 2 * cov[0, 1] * cov[2, 3]

    t, spread = statistic(1, 1)
    signed_t, signed_spread = statistic(np.sign(effect1[common]), np.sign(effect2[common]))
    z = t / np.sqrt(n * (spread + s1.var(ddof=1) + s2.var(ddof=1)))
    vectors = (slowly_capped(-np.log10(p) * effect)[common] for p, effect in ((p1, effect1), (p2, effect2)))
    r = np.corrcoef(*vectors)[0, 1]
    match = (max(z, 0) / np.sqrt(n) if np.isnan(r) else r) * confidence(p1) * confidence(p2) * n / (n + 100)
    return n, z, signed_t / np.sqrt((n - 1) * signed_spread), match


@pytest.mark.parametrize("n_lists", [1, 3, 7])
def test_equals_the_formula_taken_pair_by_pair(n_lists):
    rng = np.random.default_rng(n_lists)
    queries, references = signatures(rng, 5, 1500, n_lists), signatures(rng, 7, 1500, n_lists)
    found = concordance(*queries, *references)
    for i, j in np.ndindex(5, 7):
        expected = slow_pair(queries[0][i], queries[1][i], references[0][j], references[1][j])
        actual = found.n_genes[i, j], found.z[i, j], found.signed_z[i, j], found.match[i, j]
        np.testing.assert_allclose(actual, expected, atol=1e-10)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(("n_queries", "n_lists"), [(1, 1), (1, 30), (6, 1), (6, 4), (30, 30)])
def test_every_float32_path_equals_float64(monkeypatch, compiled, n_queries, n_lists):
    monkeypatch.setattr(grs_sums, "_worth_compiling", lambda side, _: compiled and side.planes.itemsize == 4)
    rng = np.random.default_rng(3)
    both = *signatures(rng, n_queries, 1500, n_lists), *signatures(rng, 30, 1500, n_lists)
    for quick, exact in zip(concordance(*both, np.float32), concordance(*both), strict=True):
        np.testing.assert_allclose(quick, exact, atol=2e-4, rtol=2e-4)


def awkward_signatures(rng, count, n_genes):
    """Lists from nearly whole to nearly empty, and one gene, which half of them lack, that dwarfs all others."""
    p, effect = signatures(rng, count, n_genes)
    p[::3, 7] = 1e-300
    p[rng.random(p.shape) < rng.choice([0.002, 0.5, 0.8, 0.97], (count, 1))] = np.nan
    p[1::2, 7], p[-1] = np.nan, np.nan
    return p, effect


@pytest.mark.parametrize("n_genes", [61, 128, 1403])
def test_many_lists_by_look_up_equal_the_matrix_products(monkeypatch, n_genes):
    rng = np.random.default_rng(n_genes)
    both = *awkward_signatures(rng, 35, n_genes), *awkward_signatures(rng, 40, n_genes)
    monkeypatch.setattr(grs_sums, "_worth_compiling", lambda *_: True)
    looked_up = concordance(*both)
    monkeypatch.setattr(grs_sums, "_worth_compiling", lambda *_: False)
    np.testing.assert_allclose(looked_up, concordance(*both), atol=1e-6, rtol=1e-6)


@pytest.mark.parametrize(("n_lists", "n_pairs"), [(1, 50), (3, 0), (3, 5000), (12, 50)])
def test_some_pairs_equal_those_of_all_pairs(n_lists, n_pairs):
    rng = np.random.default_rng(n_lists)
    queries, targets = (prepare(*signatures(rng, count, 2500, n_lists)) for count in (9, 12))
    cells = rng.integers(9, size=n_pairs), rng.integers(12, size=n_pairs)
    for some, every in zip(some_pairs(queries, targets, *cells), all_pairs(queries, targets), strict=True):
        np.testing.assert_allclose(some, every[cells], atol=2e-4, rtol=2e-4)


def test_sums_that_are_kept_for_one_gene_list_do_not_serve_another():
    rng = np.random.default_rng(11)
    queries, cells = prepare(*signatures(rng, 4)), np.indices((4, 3)).reshape(2, -1)
    p, effect = signatures(rng, 3)
    for n_lacking in (0, 200, 0):
        targets = prepare(np.where(np.arange(700) < n_lacking, np.nan, p), effect)
        expected = all_pairs(queries, targets).z.ravel()
        np.testing.assert_allclose(some_pairs(queries, targets, *cells).z, expected, atol=2e-4)


@pytest.mark.parametrize("n_genes", [300, 900, 2600])
def test_a_signature_is_prepared_as_if_it_were_alone_on_its_own_genes(n_genes):
    p, effect = awkward_signatures(np.random.default_rng(n_genes), 20, n_genes)
    p[0] = p[0].round(1)
    together = prepare(p, effect, float)
    for row, own in enumerate(~np.isnan(p[:-1])):
        alone = prepare(p[row, own][None], effect[row, own][None], float)
        np.testing.assert_allclose(together.planes[row][:, own], alone.planes[0], atol=1e-12)
        assert not together.planes[row][:, ~own].any()
        assert together.confidence[row] == pytest.approx(confidence(p[row, own]))
        score = weights_and_scores(p[row])[1]
        ordered = -np.sort(-score[own])
        head = together.head_genes[row][together.head_genes[row] >= 0]
        np.testing.assert_array_equal(score[head], ordered[ordered > np.r_[ordered, [-1] * 513][512]])
        np.testing.assert_array_equal(
            together.head_values[row, : len(head)], together.planes[row][:2, head].T
        )


def test_is_symmetric_and_ignores_gene_order_and_company():
    rng = np.random.default_rng(4)
    p, effect = signatures(rng, 8, 1500, 4)
    p[0, :600] = 0
    order = rng.permutation(1500)
    whole = concordance(p, effect, p, effect)
    part = concordance(p[:2, order], effect[:2, order], p[:, order], effect[:, order])
    for everything, some in zip(whole, part, strict=True):
        np.testing.assert_allclose(everything, everything.T, rtol=1e-7)
        np.testing.assert_allclose(everything[:2], some, rtol=1e-7)


def test_moving_to_another_axis_keeps_weights():
    rng = np.random.default_rng(5)
    (p, effect), (other_p, other_effect) = signatures(rng, 4, 1500, 2), signatures(rng, 3, 1500)
    columns = np.r_[rng.permutation(1500)[:900], [-1] * 600]
    moved = all_pairs(prepare(p, effect, float).on_axis(columns), prepare(other_p, other_effect, float))
    wide = np.r_[columns[:900], 1500 + np.arange(600), np.setdiff1d(np.arange(1500), columns)]

    def padded(values):
        return np.pad(values, ((0, 0), (0, 600)), constant_values=np.nan)

    expected = concordance(padded(p)[:, wide], padded(effect)[:, wide], padded(other_p), padded(other_effect))
    np.testing.assert_allclose(moved, expected, atol=1e-8)


def test_reversal_keeps_z_and_flips_the_signed_scores():
    p, effect = signatures(np.random.default_rng(6), 1)
    found = concordance(p, effect, np.r_[p, p], np.r_[effect, -effect])
    assert found.z[0, 0] == pytest.approx(found.z[0, 1])
    for signed in (found.signed_z[0], found.match[0]):
        assert signed[0] > 0
        assert signed[1] == pytest.approx(-signed[0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_pairs_that_cannot_be_scored_are_nan(dtype):
    rng = np.random.default_rng(7)
    query = rng.uniform(size=(1, 700)) ** 4
    query[0, 350:] = np.nan
    p = rng.uniform(size=(5, 700)) ** 4
    p[0] = 0.03
    p[1, :350] = 0.2
    p[2, :350] = np.nan
    p[3, : 350 - MIN_GENES + 1] = np.nan
    p[4] = np.nan
    found = concordance(query, rng.normal(size=query.shape), p, rng.normal(size=p.shape), dtype)
    assert found.n_genes.tolist() == [[350, 350, 0, MIN_GENES - 1, 0]]
    assert np.isnan(found[1:]).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_signatures_with_equal_weights_throughout_have_p_of_1(dtype):
    p = np.random.default_rng(8).uniform(0.4, 1, (2, 700))
    found = concordance(p[:1], p[:1], p[1:], p[1:], dtype)
    assert (found.z[0, 0], found.neg_log10_p[0, 0]) == (0, 0)


def test_extreme_p_values_and_effects_stay_finite():
    rng = np.random.default_rng(9)
    p, effect = 10 ** -rng.uniform(0, 320, (2, 20_000)), rng.normal(size=(2, 20_000)) * 1e30
    p[:, :9], effect[:, 5:20] = 0, np.inf
    found = concordance(p, effect, p, effect, np.float32)
    assert np.isfinite(found).all()
    assert found.neg_log10_p[0, 0] > 100


def test_matches_the_papers_delta_method_in_r():
    rng = np.random.default_rng(10)
    p = rng.uniform(size=(5, 400))
    p[:, :60] **= np.array([8, 8, 3, 1, 1])[:, None]
    p[4] **= 12
    expected = kept("grs_z", lambda: run_r(DELTA_METHOD, table=p.T))
    found = concordance(p[:1], p[:1] * np.nan, p[1:], p[1:] * np.nan)
    np.testing.assert_allclose(found.z[0], expected.z, atol=1e-10)


@pytest.mark.realdata
def test_matches_the_authors_r_function_on_common_genes(shared):
    folder = shared / "oracles" / "grs"
    cases = json.loads((folder / "expected.json").read_text())
    # Quirks of the R function, and inputs that are not plain p-values (tests/lake has those).
    skipped = {"p_zero", "constant_query", "duplicates", "score_prob_signed"}
    checked = [name for name, case in cases.items() if not case["args"] and name not in skipped]
    for name in checked:
        sides = [
            pd.read_csv(folder / f"{name}.{side}.tsv", sep="\t", index_col=0) for side in ("query", "ref")
        ]
        p = pd.concat(sides, axis=1).dropna().to_numpy().T
        found = concordance(p[:1], p[:1] * np.nan, p[1:], p[1:] * np.nan)
        assert found.n_genes[0, 0] == cases[name]["n_common"], name
        assert found.z[0, 0] == pytest.approx(cases[name]["z"], abs=1e-10), name
    assert len(checked) == 11
