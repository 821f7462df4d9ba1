import numpy as np

from phenolake.stats import cells
from phenolake.stats.cells import cells_of, search_cells


def clustered(rng, n):
    points = rng.normal(0, 1, (20, 8))[rng.integers(20, size=n)] + rng.normal(0, 0.1, (n, 8))
    return points.astype(np.float32)


def half_squares(queries, points):
    return np.square(queries[:, None] - points).sum(axis=2) / 2


def test_a_few_cells_give_the_exact_nearest_of_clustered_points(monkeypatch):
    monkeypatch.setattr(cells, "_POINTS_COMPARED", 60)
    points = clustered(np.random.default_rng(0), 600)
    centres, itself = points[::6], np.arange(40)
    homes = half_squares(points, centres).argmin(axis=1)
    homes[1::7] = -1
    exact = half_squares(points[itself], points)
    exact[:, homes < 0] = exact[itself, itself] = np.inf
    closeness = -half_squares(points[itself], centres)
    blocks = np.split(points, [100, 101, 450])
    rows, distances = search_cells(points[itself], closeness, cells_of(homes, 100), blocks, 3, itself)
    np.testing.assert_array_equal(rows, np.argsort(exact, axis=1)[:, :3])
    np.testing.assert_allclose(distances, np.sort(exact, axis=1)[:, :3], rtol=1e-5)


def test_a_copy_is_found_in_a_cell_larger_than_the_budget_and_too_few_are_infinitely_far(monkeypatch):
    monkeypatch.setattr(cells, "_POINTS_COMPARED", 10)
    points, closeness = clustered(np.random.default_rng(1), 100), np.zeros((1, 1), np.float32)
    one_cell, nobody = cells_of(np.zeros(100, int), 1), np.array([-1])
    rows, distances = search_cells(points[-1:], closeness, one_cell, [points], 1, nobody)
    assert (rows.item(), distances.item()) == (99, 0)
    _, distances = search_cells(points[-1:], closeness, one_cell, [points], 102, nobody)
    assert np.isinf(distances[0]).tolist() == [False] * 100 + [True] * 2
