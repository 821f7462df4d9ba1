import numpy as np
import pytest

from phenolake.io.expression.value_scales import are_rankless, value_scales

RNG = np.random.default_rng(0)
LOG = 4 + RNG.gamma(3, 1.2, 5000)
COUNTS = RNG.poisson(2 ** RNG.uniform(-6, 12, 5000)).astype(float)
RATIOS = RNG.standard_t(4, 5000) / 3


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        (LOG, "log"),
        ((LOG - LOG.mean()) / LOG.std(), "log"),
        (np.log2(COUNTS + 0.5) - 3, "log"),
        (np.where(LOG > 5, LOG, np.nan), "log"),
        (2**LOG, "linear"),
        (2**LOG - 60 + RNG.normal(0, 30, 5000), "linear"),
        (COUNTS, "counts"),
        (COUNTS / 7, "linear"),
        (RATIOS, "rankless"),
        (RNG.normal(size=5000), "rankless"),
        (2**RATIOS, "rankless"),
        (np.zeros(10), "rankless"),
    ],
)
def test_scales_of_simulated_samples(values, scale):
    assert value_scales(values[None]).tolist() == [scale]


def test_two_channels_are_ratios():
    assert value_scales(np.array([LOG, LOG]), ["", "2"]).tolist() == ["log", "rankless"]


def test_housekeeping_genes_tell_a_standardised_sample_from_standardised_genes():
    symbols = ["ACTB", "GAPDH", "B2M", "UBC", "UBB", "PPIA", "EEF1A1", "EEF2", "TPT1", "FTL", "FTH1", "CFL1"]
    gene_ids = [*symbols, *(f"G{number}" for number in range(5000 - len(symbols)))]
    by_gene = np.random.default_rng(1).normal(size=5000)
    by_sample = np.sort(by_gene)[::-1]
    assert value_scales(np.array([by_sample, by_gene]), None, gene_ids).tolist() == ["log", "rankless"]


def test_z_scores_of_linear_counts_are_skewed_but_still_have_no_ranks():
    symbols = ["ACTB", "GAPDH", "B2M", "UBC", "UBB", "PPIA", "EEF1A1", "EEF2", "TPT1", "FTL", "FTH1", "CFL1"]
    counts = np.random.default_rng(2).lognormal(0, 1.5, (30, 5000))
    scores = (counts - counts.mean(axis=0)) / counts.std(axis=0)
    assert set(value_scales(scores, None, symbols)) == {"rankless"}


def test_the_quick_look_for_rankless_samples_agrees_with_the_full_one():
    random = np.random.default_rng(0)
    centres, spreads = np.meshgrid([-1, 0, 0.7, 0.8, 1, 1.24, 1.3, 3, 8], [0, 0.05, 0.4, 1, 3])
    logs = centres.reshape(-1, 1) + spreads.reshape(-1, 1) * random.normal(size=(centres.size, 501))
    values = np.vstack([logs, 2**logs, np.rint(2**logs), np.maximum(logs, 0)]).astype(np.float32)
    values = np.vstack(
        [values, np.where(random.random(values.shape) < 0.6, np.nan, values), np.nan * values[:1]]
    )
    channels = random.choice(["1", "1", "1", "2"], len(values))
    expected = value_scales(values, channels) == "rankless"
    assert 0.3 < expected.mean() < 0.7
    np.testing.assert_array_equal(are_rankless(values, channels, ()), expected)
