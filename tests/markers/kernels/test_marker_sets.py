import numpy as np
import pytest

from phenolake.markers.kernels import marker_sets
from phenolake.markers.kernels.firf import hash_ids
from phenolake.markers.kernels.marker_sets import Subsampler, hit_and_miss_aucs, search_sizes, size_grid
from phenolake.stats.roc import auc


@pytest.mark.parametrize("pairs_at_once", [100, 1 << 16])
def test_equals_the_papers_loop(monkeypatch, pairs_at_once):
    monkeypatch.setattr(marker_sets, "_PAIRS_IN_CACHE", pairs_at_once)
    rng = np.random.default_rng(0)
    values, member, sizes = rng.random((12, 25)), rng.random(25) < 0.3, np.array([2, 3, 7, 12])
    values[4, :3] = np.nan
    hit, miss = hit_and_miss_aucs(values, member, sizes)
    values[4, :3] = np.nanmean(values[4])
    for place, size in enumerate(sizes):
        r = np.corrcoef(values[:size].T).round(6)
        aucs = np.array(
            [auc(np.delete(r[sample], sample), np.delete(member, sample)) for sample in range(25)]
        )
        assert (hit[place], miss[place]) == pytest.approx((aucs[member].mean(), aucs[~member].mean()))


def test_the_set_stops_where_the_markers_do():
    rng = np.random.default_rng(0)
    member = np.arange(120) < 30
    values = rng.normal(size=(200, 120))
    values[:16] += np.outer(np.tile([0.7, -0.7], 8), np.where(member, 1, -1))
    tried = search_sizes(values, member, size_grid(200))
    assert 11 <= tried["n_genes"][tried["chosen"]].item() <= 23


def test_flat_samples_and_a_lone_other_tell_nothing():
    hit, miss = hit_and_miss_aucs(np.full((3, 4), 0.3), np.array([True, True, True, False]), np.array([2, 3]))
    assert hit.tolist() == miss.tolist() == [0.5, 0.5]


@pytest.mark.parametrize("largest", [2, 3, 10, 500])
def test_grid_spans_two_to_the_largest(largest):
    grid = size_grid(largest)
    assert (grid[0], grid[-1]) == (2, largest)
    assert (grid[1:] / grid[:-1] <= 1.5).all()


def test_subsample_is_not_swamped_by_one_series():
    series = np.repeat(np.arange(8), [500, 4, 4, 4, 500, 10, 10, 10])
    member, hashes = series < 4, hash_ids(map(str, range(len(series))))
    assert np.bincount(series[Subsampler(series, hashes).draw(member, 32)]).tolist() == [2] * 4 + [6] * 4
    assert len(Subsampler(series, hashes).draw(member, 5000)) == len(series)
