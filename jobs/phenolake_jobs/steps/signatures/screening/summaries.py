"""What depends on all of a screen's pairs, and so is made again whenever it grows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from phenolake.signatures.kernels.score_bins import false_discovery_rates, merged, p_from, percentiles
from phenolake.signatures.scoring.stored_values import ids_in
from phenolake.signatures.signature_facts import facts_in
from phenolake.signatures.stored_screens import STRENGTH, StoredScreen
from phenolake.store.manifest import Part
from phenolake.store.snapshot import read_files
from phenolake_jobs.config.screens import Screen
from phenolake_jobs.engine.output import Output
from phenolake_schemas.concordance import CONCORDANCE, SCREEN_DISTRIBUTION, SCREEN_GROUPS, SCREENS
from phenolake_schemas.matrices import SIGNATURE_INDEX

# Most groups of most queries are noise, and all of them would rival the pairs in number.
_LARGEST_P_KEPT = 0.05


def write_distribution(screen: Screen, tiles: Sequence[Part], out: Output) -> int:
    """Add up the tiles' histograms. Returns the number of pairs with a p-value."""
    n_times = 2 if screen.top and screen.query == screen.target else 1
    names = {"query_library": screen.query, "reference_library": screen.target}
    for measure in (STRENGTH, *["neg_log10_p"] * (not screen.shortlist), "match_p"):
        low, high, counts = merged(out.storage.array(tile.saved[measure]) for tile in tiles)
        # Strips meet each pair of one library from both sides.
        once = np.diff(-(-np.cumsum(counts) // n_times), prepend=0)
        ranges = {"low": low, "high": high, "n_pairs": once, "percentile": percentiles(counts)}
        fdr = np.full(len(counts), np.nan)
        if measure == "match_p":
            fdr = false_discovery_rates(high, counts)
        elif measure == "neg_log10_p":
            fdr = false_discovery_rates(p_from(low)[::-1], counts[::-1])[::-1]
        out.write(SCREEN_DISTRIBUTION, pd.DataFrame(ranges).assign(**names, measure=measure, fdr=fdr))
    n_pairs = int(once.sum())
    out.write(
        SCREENS, pd.DataFrame([names | {"method": screen.method, "top": screen.top, "n_pairs": n_pairs}])
    )
    return n_pairs


def write_groups(
    screen: Screen, key: str, block: Part, tiles: Sequence[Part], index_files: Sequence[str], out: Output
) -> None:
    """Roll up the targets for one block of queries."""
    index = read_files(out.storage, SIGNATURE_INDEX, index_files)
    queries, targets = facts_in(index, screen.query), facts_in(index, screen.target)
    parts = [tile for tile in tiles if CONCORDANCE.name in tile.files]
    stored = StoredScreen(out.storage, screen.method, queries, targets, parts, screen.query == screen.target)
    rows = queries.ids.get_indexer(ids_in(out.storage, block).to_numpy())
    for attribute in dict.fromkeys(targets.column(name).name for name in screen.roll_up):
        groups = stored.groups(key, rows, attribute, targets.passing(None))
        groups = groups[np.fmin(10.0 ** -groups["neg_log10_p"], groups["match_p"]) <= _LARGEST_P_KEPT]
        names = {"query_library": screen.query, "reference_library": screen.target}
        out.write(
            SCREEN_GROUPS, groups.assign(**names, query_id=queries.ids[groups["query"]]).drop(columns="query")
        )
