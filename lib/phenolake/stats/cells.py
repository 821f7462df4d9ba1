"""Nearest neighbours among very many points, each filed in the cell of the centre that is closest to it."""

from collections.abc import Iterable

import numpy as np

from phenolake.stats.compiled import compiled
from phenolake.stats.membership import Membership
from phenolake.stats.ranks import ascending_order

_POINTS_COMPARED = 2048
_FEWEST_CELLS, _MOST_CELLS = 8, 256


def cells_of(homes: np.ndarray, n_centres: int) -> Membership:
    """From each point's centre; a point with -1 is never found."""
    points = np.flatnonzero(homes >= 0)
    return Membership.from_pairs(homes[points], points, n_centres, len(homes))


def search_cells(
    queries: np.ndarray,
    closeness: np.ndarray,
    cells: Membership,
    blocks: Iterable[np.ndarray],
    count: int,
    itself: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Queries x count: the nearest points in each query's closest cells, and half their squared distances.

    `closeness` is float32 queries x centres, `blocks` are the consecutive points, and `itself` gives a point that each
    query passes over, or -1. Where too few are found, the distance is infinite.
    """
    closest = ascending_order(-closeness, max(_MOST_CELLS, 2 * count))
    sizes = cells.sizes[closest]
    ends = np.cumsum(sizes, axis=1)
    # Whole cells only: a copy of the query may be anywhere in its cell.
    is_opened = ends - sizes < max(_POINTS_COMPARED, 8 * count)
    is_opened[:, :_FEWEST_CELLS] = True
    width = max(count, (sizes * is_opened).sum(axis=1).max())
    points = np.full((len(queries), width), cells.n_items, np.int32)
    _list_points(closest, is_opened.sum(axis=1), cells.offsets, cells.members, points)
    points.sort(axis=1)
    distances, first = np.full(points.shape, np.inf, np.float32), 0
    for block in blocks:
        _measure(np.ascontiguousarray(queries, np.float32), block, first, points, distances)
        first += len(block)
    distances[points == itself[:, None]] = np.inf
    best = ascending_order(distances, count)
    found = np.minimum(np.take_along_axis(points, best, axis=1), cells.n_items - 1)
    return found, np.take_along_axis(distances, best, axis=1)


@compiled()
def _list_points(
    closest: np.ndarray, n_opened: np.ndarray, offsets: np.ndarray, members: np.ndarray, points: np.ndarray
) -> None:
    for query in range(len(points)):
        place = 0
        for cell in closest[query, : n_opened[query]]:
            for point in members[offsets[cell] : offsets[cell + 1]]:
                points[query, place] = point
                place += 1


@compiled(fastmath={"contract", "reassoc"})
def _measure(
    queries: np.ndarray, block: np.ndarray, first: int, points: np.ndarray, distances: np.ndarray
) -> None:
    for query in range(len(queries)):
        own, listed = queries[query], points[query]
        for place in range(np.searchsorted(listed, first), np.searchsorted(listed, first + len(block))):
            other, total = block[listed[place] - first], np.float32(0)
            for axis in range(len(own)):
                total += (own[axis] - other[axis]) * (own[axis] - other[axis])
            distances[query, place] = total / 2
