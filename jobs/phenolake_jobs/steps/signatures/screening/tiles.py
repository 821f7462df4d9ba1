"""One tile of a screen: a block of queries against a block of targets."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from phenolake.signatures import hits
from phenolake.signatures.kernels.methods import DEFAULT_METHOD
from phenolake.signatures.kernels.score_bins import histogram
from phenolake.signatures.scoring.pairs import Columns, method_scores, score_blocks
from phenolake.signatures.scoring.search_blocks import SearchBlock
from phenolake.signatures.scoring.shelves import Shelf
from phenolake.signatures.stored_screens import STRENGTH
from phenolake.store.storage import Storage
from phenolake_jobs.config.screens import Screen
from phenolake_jobs.engine.output import Output
from phenolake_schemas.concordance import CONCORDANCE

# A worker's next tile mostly has the same queries.
_last_queries: dict[tuple[str, int], SearchBlock] = {}


@dataclass(frozen=True)
class ShelvedBlock:
    shelf: Shelf
    number: int
    key: str

    def load(self, storage: Storage) -> SearchBlock:
        shelf = self.shelf.open(storage)
        return shelf.exact(shelf.block_rows[self.number])


def score_tile(screen: Screen, first: ShelvedBlock, second: ShelvedBlock, out: Output) -> dict[str, Any]:
    """Write the tile's pairs and save its histograms."""
    if (queries := _last_queries.get(key := (first.shelf.part.saved["ids"], first.number))) is None:
        _last_queries.clear()
        queries = _last_queries[key] = first.load(out.storage)
    targets = queries if first.key == second.key else second.load(out.storage)
    ids = np.union1d(queries.ids, targets.ids)
    query, target = np.meshgrid(*(ids.searchsorted(side.ids) for side in (queries, targets)), indexing="ij")
    tile = score_blocks(queries, targets, method=screen.method) | {"query": query, "target": target}
    blocks = {first.key}
    if screen.query == screen.target:
        blocks.add(second.key)
        forward = query < target
        if first.key == second.key:
            tile = {name: values[forward] for name, values in tile.items()}
        else:
            tile["query"], tile["target"] = np.sort([query, target], axis=0)
            # Some methods treat the query differently from the target.
            if screen.method != DEFAULT_METHOD:
                tile["score"][~forward] = method_scores(targets, queries, screen.method).T[~forward]
    pairs = {name: values.ravel() for name, values in tile.items()}
    for name, values in measures(pairs, screen).items():
        out.save(name, histogram(values))
    write_pairs(screen, _encoded(pairs.pop("query"), ids), _encoded(pairs.pop("target"), ids), pairs, out)
    return {"screen": [screen.query, screen.target], "blocks": sorted(blocks)}


def measures(pairs: Columns, screen: Screen) -> Columns:
    """What `screen_distribution` counts. Rough scores have no `neg_log10_p`."""
    own = {name: pairs[name] for name in ("match_p", "neg_log10_p") if name in pairs}
    return own | {STRENGTH: hits.strength(pairs, screen.method)}


def write_pairs(
    screen: Screen, query_ids: pa.Array, target_ids: pa.Array, pairs: Columns, out: Output
) -> None:
    same = np.zeros(len(query_ids), np.int32)
    columns = {
        "query_library": _encoded(same, [screen.query]),
        "query_id": query_ids,
        "reference_library": _encoded(same, [screen.target]),
        "reference_id": target_ids,
        "score": pa.nulls(len(same), pa.float32()),
    }
    out.write(CONCORDANCE, columns | pairs)


def _encoded(codes: np.ndarray, names: list[str] | np.ndarray) -> pa.Array:
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32), pa.array(names, pa.string()))
