import numpy as np
import pytest
from scipy.stats import rankdata

from phenolake.stats.ranks import ascending_order, rank_rows, universe_ranks


def messy(seed, shape, dtype=np.float32):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=shape).round(1).astype(dtype)
    values[rng.random(shape) < 0.1] = np.nan
    values[:, :2] = np.inf, -np.inf
    return values


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(3, 40), (5, 70_000)])
def test_ranks_are_scaled_average_ranks(dtype, shape):
    values = messy(0, shape, dtype)
    present = (~np.isnan(values)).sum(axis=1, keepdims=True)
    expected = (rankdata(values, axis=1, nan_policy="omit") - 1) / (present - 1)
    np.testing.assert_allclose(rank_rows(values), expected, atol=1e-7)


def test_doubles_keep_their_precision():
    assert rank_rows(np.array([1e-300, 1e-200, 1e-310])).tolist() == [0.5, 1, 0]


@pytest.mark.parametrize("seed", range(5))
def test_other_genes_take_their_percentile_in_the_universe(seed):
    values = messy(seed, (4, 60))
    universe = np.random.default_rng(seed).random(60) < 0.5
    for row, ranks in zip(values, universe_ranks(values, universe), strict=True):
        known = row[universe & ~np.isnan(row)]
        places = np.array([(known < value).sum() + ((known == value).sum() - 1) / 2 for value in row])
        expected = np.where(np.isnan(row), np.nan, np.clip(places / (len(known) - 1), 0, 1))
        np.testing.assert_allclose(ranks, expected, atol=1e-7)


def test_rows_with_one_value_or_none():
    values = np.array([[np.nan, 3, 4], [3, 3, 4]], np.float32)
    ranks = universe_ranks(values, np.array([True, False, False]))
    np.testing.assert_array_equal(ranks, [[np.nan] * 3, [0.5, 0.5, 1]])
    assert rank_rows(np.empty((0, 3), np.float32)).shape == (0, 3)


@pytest.mark.parametrize("count", [None, 0, 5, 20, 99])
def test_order_is_a_stable_argsort(count):
    values = messy(2, (6, 50))
    np.testing.assert_array_equal(ascending_order(values, count), values.argsort(kind="stable")[:, :count])


def test_memory_order_does_not_matter():
    values = messy(1, (6, 30))
    np.testing.assert_array_equal(rank_rows(np.asfortranarray(values)), rank_rows(values))


def test_the_first_few_places_run_into_the_missing_values():
    values = np.array([[np.nan, 2, np.nan, 1]], np.float32)
    assert ascending_order(values, 6).tolist() == [[3, 1, 0, 2]]


def test_chosen_columns_are_ranked_among_themselves():
    values, columns = messy(3, (4, 30)), np.array([7, -1, 3, 29, 0, 12])
    np.testing.assert_array_equal(
        rank_rows(values, columns), rank_rows(np.where(columns < 0, np.float32(np.nan), values[:, columns]))
    )
