"""The first pass of a screen that keeps only each query's best pairs.

Its unit is a strip: a shelf of queries against one of a few fixed groups of target shelves. A strip saves just
its histograms and the pairs that may be among the best, so storage grows with the queries and not with the pairs.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenolake.signatures import hits
from phenolake.signatures.kernels.score_bins import Histogram
from phenolake.signatures.scoring.kernels.shortlists import Bars, Scores, margin_for, still_passing
from phenolake.signatures.scoring.pairs import PAIR_COLUMNS, Columns, score_blocks, score_roughly
from phenolake.signatures.scoring.shelves import OpenShelf, Shelf
from phenolake.signatures.scoring.stored_values import Axes
from phenolake.store.manifest import Part
from phenolake.store.storage import Storage
from phenolake_jobs.config.screens import Screen
from phenolake_jobs.engine.output import Output
from phenolake_jobs.steps.signatures.screening.tiles import measures

CANDIDATE = np.dtype(
    [(name, "i4") for name in ("query", "target", "n_genes")]
    + [(name, "f4") for name in (*PAIR_COLUMNS[1:], "score", "error")]
)
"""`query` is a row of its block, and `target` one of some shelves laid end to end. An error of 0 marks exact scores."""
Ranks = Callable[[], np.ndarray]
"""Gives each target's place in the order of their ids, which breaks ties."""
# Only ties, such as copies of one signature, leave more contenders than this.
_MOST_PER_PLACE = 4
_SPARE_PLACES = 200


def score_strip(
    screen: Screen,
    about: dict[str, Any],
    shelf: Shelf,
    target_shelves: Sequence[Shelf],
    earlier: Part | None,
    out: Output,
) -> dict[str, Any]:
    """Extend the strip's `earlier` part, if there is one, whose targets are the first of these."""
    axes: Axes = {}
    queries, targets = shelf.open(out.storage, axes), [one.open(out.storage, axes) for one in target_shelves]
    starts, ranks = np.cumsum([0, *map(len, targets)]), id_ranks(targets)
    top = min(screen.top or 0, int(starts[-1]))
    bars = [Bars(size, top) for size in shelf.sizes]
    found = [[candidates_in(out.storage, earlier, block)] if earlier else [] for block in range(len(bars))]
    saved = {name: path for name, path in earlier.saved.items() if name != "candidates"} if earlier else {}
    counts = defaultdict(
        Histogram, {name: Histogram([out.storage.array(path)]) for name, path in saved.items()}
    )
    tiles = _rough_tiles(queries) if screen.shortlist else _exact_tiles(queries, screen.method)
    for number in range(len(earlier.value["references"]) if earlier else 0, len(targets)):
        # It is opened again, so that what has been read of it is let go of.
        for block, other, pairs in tiles(target_shelves[number].open(out.storage, axes)):
            if target_shelves[number].part.key == shelf.part.key and block == other:
                for name in pairs.keys() & {"match", "match_p", "neg_log10_p", "score"}:
                    np.fill_diagonal(pairs[name], np.nan)
            for name, values in measures(pairs, screen).items():
                counts[name].add(values)
            first = starts[number] + targets[number].starts[other]
            found[block].append(_passing(pairs, bars[block], first, screen))
        found = [[contending(own, screen, ranks)] for own in found]
    for name, histogram in counts.items():
        out.save(name, histogram.occupied())
    out.save("candidates", joined([own[0] for own in found]))
    references = [one.part.key for one in target_shelves]
    return about | {"references": references, "ends": np.cumsum([len(own[0]) for own in found]).tolist()}


def candidates_in(storage: Storage, part: Part, block: int) -> np.ndarray:
    """Of one block of queries."""
    return storage.array(part.saved["candidates"], slice(*[0, *part.value["ends"]][block : block + 2]))


def joined(batches: Sequence[np.ndarray]) -> np.ndarray:
    """As bytes, since numpy would copy field by field."""
    return np.concatenate([pairs.view(np.uint8) for pairs in batches]).view(CANDIDATE)


def id_ranks(shelves: Sequence[OpenShelf]) -> Ranks:
    ids = pa.chunked_array([chunk for shelf in shelves for chunk in shelf.ids.chunks])
    return cache(lambda: pc.rank(ids).to_numpy().astype(np.int32))


def contending(batches: Sequence[np.ndarray], screen: Screen, ranks: Ranks) -> np.ndarray:
    """The candidates that may still be among their query's best."""
    pairs, top = joined(batches), screen.top or 0
    pairs = pairs.compress(still_passing(pairs["query"], _scores(pairs, screen), top))
    most = _MOST_PER_PLACE * top + _SPARE_PLACES
    return (
        best_of_each_query(pairs, screen, ranks, most)
        if np.bincount(pairs["query"], minlength=1).max() > most
        else pairs
    )


def best_of_each_query(pairs: np.ndarray, screen: Screen, ranks: Ranks, top: int) -> np.ndarray:
    """The best reversals and the best of the rest, so that mimics cannot crowd reversals out."""
    columns: Any = pairs
    order = hits.best_first(columns, screen.method, ranks()[pairs["target"]])
    order = order[~np.isnan(hits.strength(columns, screen.method)[order])]
    group = pd.Series((2 * pairs["query"] + (hits.direction_sign(columns, screen.method) < 0))[order])
    return pairs.take(order[group.groupby(group).cumcount().to_numpy() < top])


Tiles = Callable[[OpenShelf], Iterator[tuple[int, int, Columns]]]
"""For a shelf of targets: the number of a block of queries, that of a block of targets, and their pairs."""


def _rough_tiles(queries: OpenShelf) -> Tiles:
    return partial(
        _tiles,
        queries.sketched.cut(queries.block_rows),
        lambda shelf: shelf.sketched.cut(shelf.block_rows),
        score_roughly,
    )


def _exact_tiles(queries: OpenShelf, method: str) -> Tiles:
    blocks = list(map(queries.exact, queries.block_rows))
    return partial(
        _tiles, blocks, lambda shelf: map(shelf.exact, shelf.block_rows), partial(score_blocks, method=method)
    )


def _tiles(
    queries: Sequence[Any],
    blocks_of: Callable[[OpenShelf], Any],
    score: Callable[..., Columns],
    shelf: OpenShelf,
) -> Iterator[tuple[int, int, Columns]]:
    for other, targets in enumerate(blocks_of(shelf)):
        for block, own in enumerate(queries):
            yield block, other, score(own, targets)


def _passing(tile: Columns, bars: Bars, first_target: int, screen: Screen) -> np.ndarray:
    cells = np.flatnonzero(bars.passing(_scores(tile, screen)))
    query, target = np.divmod(cells, tile["match"].shape[1])
    pairs = np.empty(len(cells), CANDIDATE)
    pairs["query"], pairs["target"], pairs["error"] = query, first_target + target, 0
    pairs["z"] = pairs["neg_log10_p"] = pairs["score"] = np.nan
    for name, values in tile.items():
        pairs[name] = values.take(cells) if values.flags.c_contiguous else values[query, target]
    return pairs


def _scores(pairs: Any, screen: Screen) -> Scores:
    if screen.shortlist:
        margins = margin_for(screen.top or 1) * pairs["error"]
        return Scores(pairs["match"], margins, ~np.isnan(pairs["signed_z"]))
    strength = np.maximum(hits.strength(pairs, screen.method), 0)
    is_reversal = hits.direction_sign(pairs, screen.method) < 0
    return Scores(np.where(is_reversal, -strength, strength), np.zeros((), np.float32), is_reversal)
