import numpy as np
import pandas as pd
import pytest
import scipy

import phenolake
from phenolake.errors import InputError
from phenolake.stats.random_effects import pool
from tests.signature_lakes import DISEASE, N_GENES

ERRORS = np.array([0.4, 0.5, 0.7])


def study(number):
    effect = DISEASE / 3 + np.random.default_rng(number + 1).normal(0, ERRORS[number], N_GENES)
    p = 2 * scipy.special.ndtr(-np.abs(effect) / ERRORS[number])
    return pd.DataFrame({"gene": [f"G{i}" for i in range(N_GENES)], "logFC": effect, "p": p})


def test_pools_each_gene_by_the_studies_own_errors():
    found = (
        phenolake.consensus(study(0), study(1)[::-1], study(2)[:500]).set_index("gene").loc[study(0)["gene"]]
    )
    effects = np.array([study(number)["logFC"] for number in range(3)])
    effects[2, 500:] = np.nan
    expected = pool(effects, np.square(ERRORS)[:, None] * np.ones(N_GENES))
    np.testing.assert_allclose(found[["effect", "i2"]].T, [expected.effect, expected.i2], atol=1e-4)
    assert found["n_studies"].tolist() == [3] * 500 + [2] * 100
    assert (found["p"][DISEASE == 0] < 0.05).mean() < 0.07
    assert len(phenolake.consensus([study(0), study(1), study(2)[:500]], min_studies=3)) == 500


def table(effect, error):
    p = 2 * scipy.special.ndtr(-np.abs(effect) / error)
    return pd.DataFrame({"gene": [f"G{i}" for i in range(len(effect))], "logFC": effect, "p": p})


@pytest.mark.parametrize("n_studies", [2, 3, 5])
def test_sure_studies_with_nothing_in_common_have_no_consensus(n_studies):
    effects = np.random.default_rng(n_studies).normal(0, 1, (n_studies, 4000))
    found = phenolake.consensus([table(effect, 0.2) for effect in effects])
    assert (pool(effects, np.full(effects.shape, 0.04)).p < 0.001).mean() > 0.01
    assert (found["p"] < 0.001).mean() <= 0.002 and found["fdr"].min() > 0.05


def test_studies_that_agree_keep_their_power():
    rng = np.random.default_rng(0)
    effects = np.where(np.arange(4000) < 400, 1, 0) + rng.normal(0, 0.3, (2, 4000))
    found = phenolake.consensus([table(effect, 0.3) for effect in effects])
    plain = pool(effects, np.full(effects.shape, 0.09)).p
    assert (found["p"] < 0.001).sum() > 0.95 * (plain < 0.001).sum() > 250
    np.testing.assert_allclose(2 * scipy.special.ndtr(-found["z"].abs()), found["p"])
    assert (found["z"] * found["effect"] >= 0).all()


def test_a_noisy_study_is_not_taken_for_test_statistics():
    rng = np.random.default_rng(0)
    errors = rng.uniform(1, 1.4, N_GENES)
    assert len(phenolake.consensus(study(0), table(rng.normal(0, errors), errors))) == N_GENES


@pytest.mark.parametrize(
    ("odd", "message"),
    [(study(2).assign(logFC=lambda t: -t["logFC"]), "other way round"), (study(0), "same samples")],
)
def test_doubtful_studies_get_a_note(odd, message):
    with pytest.warns(UserWarning, match=message):
        phenolake.consensus(study(0), study(1), odd)


@pytest.mark.parametrize(
    ("others", "message"),
    [
        ([], "at least 2"),
        ([study(1).drop(columns="p")], "no p-values"),
        ([study(1).drop(columns="logFC")], "no effects"),
        ([study(1).assign(logFC=lambda t: t["logFC"] / ERRORS[1])], "test statistics"),
    ],
)
def test_refusals(others, message):
    with pytest.raises(InputError, match=message):
        phenolake.consensus(study(0), *others)


def test_command(cli, tmp_path):
    files = [tmp_path / f"{number}.csv" for number in range(2)]
    for number, file in enumerate(files):
        study(number).to_csv(file, index=False)
    code, out, _ = cli("consensus", *files, "--top", 3)
    assert code == 0 and out.startswith("gene\teffect\tz\tp\tfdr") and out.count("\n") == 4
