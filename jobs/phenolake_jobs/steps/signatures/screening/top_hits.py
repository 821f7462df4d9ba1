"""The second pass of a screen that keeps only each query's best pairs: exact scores for those that contend."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from phenolake.signatures.kernels.methods import DEFAULT_METHOD
from phenolake.signatures.kernels.score_bins import Histogram
from phenolake.signatures.scoring.pairs import PAIR_COLUMNS, score_some
from phenolake.signatures.scoring.shelves import OpenShelf, Shelf
from phenolake.signatures.scoring.stored_values import Axes
from phenolake.store.manifest import Part
from phenolake.store.storage import Storage
from phenolake_jobs.config.screens import Screen
from phenolake_jobs.engine.output import Output
from phenolake_jobs.steps.signatures.screening.strips import (
    best_of_each_query,
    candidates_in,
    contending,
    id_ranks,
    joined,
)
from phenolake_jobs.steps.signatures.screening.tiles import measures, write_pairs


def keep_top_hits(
    screen: Screen,
    about: dict[str, Any],
    shelf: Shelf,
    target_shelves: Sequence[Shelf],
    strips: Sequence[Part],
    earlier: Part | None,
    out: Output,
) -> dict[str, Any]:
    """Pairs that the `earlier` part scored are not scored again. Saves what exact scores change in the histograms."""
    axes: Axes = {}
    queries, targets = shelf.open(out.storage, axes), [one.open(out.storage, axes) for one in target_shelves]
    ranks, corrections = id_ranks(targets), defaultdict[str, Histogram](Histogram)
    numbering = _Numbering(out.storage, target_shelves)

    def correct(pairs: np.ndarray, times: int) -> None:
        for name, values in measures({name: pairs[name] for name in ("match", "match_p")}, screen).items():
            corrections[name].add(values, times)

    found = []
    for block in range(len(shelf.blocks)):
        pairs = contending([numbering.candidates(strip, block) for strip in strips], screen, ranks)
        found.append(pairs := pairs.take(np.argsort(_keys(pairs))))
        if screen.shortlist:
            correct(pairs, -1)
            if earlier:
                _recall(pairs, numbering.candidates(earlier, block))
    _score_exactly(found, queries, (one.open(out.storage, axes) for one in target_shelves))

    target_ids = pa.concat_arrays([chunk for one in targets for chunk in one.ids.chunks])
    names = (*PAIR_COLUMNS, *["score"] * (screen.method != DEFAULT_METHOD))
    for pairs, rows in zip(found, queries.block_rows, strict=True):
        best = best_of_each_query(pairs, screen, ranks, screen.top or 0)
        sides = queries.ids.take(rows[best["query"]]), target_ids.take(best["target"].copy())
        write_pairs(screen, *sides, {name: best[name].copy() for name in names}, out)
        if screen.shortlist:
            correct(pairs, 1)
    for name, histogram in corrections.items():
        out.save(name, histogram.occupied())
    if screen.shortlist:
        out.save("candidates", joined(found))
    sizes = {one.part.key: sum(one.sizes) for one in target_shelves}
    ends = np.cumsum(list(map(len, found))).tolist()
    return about | {"references": list(sizes), "sizes": list(sizes.values()), "ends": ends}


class _Numbering:
    """Each part numbers targets within its own `references`."""

    def __init__(self, storage: Storage, shelves: Sequence[Shelf]) -> None:
        ends = pairwise(np.cumsum([0, *(sum(shelf.sizes) for shelf in shelves)]))
        self._rows = {shelf.part.key: np.arange(*own) for shelf, own in zip(shelves, ends, strict=True)}
        self._storage, self._of_part = storage, dict[str, np.ndarray]()

    def candidates(self, part: Part, block: int) -> np.ndarray:
        """With their targets as rows of all the shelves, less those whose shelves have gone."""
        if part.key not in self._of_part:
            self._of_part[part.key] = np.concatenate(
                [
                    self._rows[key] if key in self._rows else np.full(part.value["sizes"][number], -1)
                    for number, key in enumerate(part.value["references"])
                ]
            )
        pairs = candidates_in(self._storage, part, block)
        target = self._of_part[part.key][pairs["target"]]
        pairs = pairs.compress(target >= 0)
        pairs["target"] = target[target >= 0]
        return pairs


def _keys(pairs: np.ndarray) -> np.ndarray:
    return pairs["target"].astype(np.int64) << 32 | pairs["query"]


def _recall(pairs: np.ndarray, scored: np.ndarray) -> None:
    _, here, there = np.intersect1d(_keys(pairs), _keys(scored), assume_unique=True, return_indices=True)
    pairs[here] = scored[there]


def _score_exactly(
    found: Sequence[np.ndarray], queries: OpenShelf, target_shelves: Iterable[OpenShelf]
) -> None:
    """`found` has each block of queries' pairs, by target. Only the signatures that need it are read, each once."""
    rough = [np.flatnonzero(pairs["error"]) for pairs in found]
    wanted = [pairs["target"][own] for pairs, own in zip(found, rough, strict=True)]
    held = []
    for pairs, own, rows in zip(found, rough, queries.block_rows, strict=True):
        used, query = np.unique(pairs["query"][own], return_inverse=True)
        held.append((queries.exact(rows[used]) if len(used) else None, query))
    start, room = 0, np.empty(0, np.float32)
    for targets in target_shelves:
        size = 3 * max(targets.shelf.sizes) * len(targets.gene_ids)
        room = room if len(room) >= size else np.empty(size, np.float32)
        for rows in targets.block_rows:
            runs = [slice(*own.searchsorted([start + rows[0], start + rows[-1] + 1])) for own in wanted]
            used = np.unique(np.concatenate([own[run] for own, run in zip(wanted, runs, strict=True)]))
            if not len(used):
                continue
            exact = targets.exact(used - start, room)
            for pairs, own, target, run, (block, query) in zip(found, rough, wanted, runs, held, strict=True):
                if block and run.stop > run.start:
                    for name, values in score_some(
                        block, exact, query[run], used.searchsorted(target[run])
                    ).items():
                        pairs[name][own[run]] = values
        start += len(targets)
    for pairs in found:
        pairs["error"] = 0
