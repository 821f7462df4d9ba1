"""Reading a screen: its best pairs with their FDR and percentile, or its targets rolled up."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phenolake.errors import InputError
from phenolake.signatures import hits, roll_ups
from phenolake.signatures.kernels.methods import DEFAULT_METHOD
from phenolake.signatures.libraries import open_shelves
from phenolake.signatures.scoring.pairs import PAIR_COLUMNS, Columns
from phenolake.signatures.signature_facts import SHARES, Filters
from phenolake.signatures.stored_screens import STRENGTH, StoredScreen, open_screen, taken
from phenolake.store.snapshot import Snapshot
from phenolake_schemas.concordance import SCREEN_DISTRIBUTION, SCREENS


def screen(
    lake: Snapshot,
    query_library: str | None = None,
    reference_library: str | None = None,
    *,
    query_id: str | None = None,
    top: int | None = 100,
    direction: str | None = None,
    where: Filters | None = None,
    query_where: Filters | None = None,
    max_fdr: float | None = None,
    independent: bool = False,
    roll_up: str | None = None,
) -> pd.DataFrame:
    """A screen's best pairs, or one query's; `top=None` gives all. A lake's only screen needs no naming."""
    hits.check_choice(top, direction, max_fdr)
    top, about = top or None, _find(lake, query_library, reference_library)
    scale = _scale(lake, about["query_library"], about["reference_library"])
    stored = open_screen(
        lake, about["query_library"], about["reference_library"], about["method"], about["top"]
    )
    wanted, passing = stored.queries.passing(query_where), stored.targets.passing(where)
    blocks = {
        key: stored.queries.ids.get_indexer(shelf.ids.take(rows).to_numpy())
        for shelf in (open_shelves(lake, about["query_library"]) if query_id is not None or roll_up else ())
        for key, rows in zip(shelf.shelf.block_keys, shelf.block_rows, strict=True)
    }
    only_block = None
    if query_id is not None:
        if query_id not in stored.queries.ids:
            raise InputError(f"Library {about['query_library']!r} has no signature {query_id!r}.")
        wanted &= stored.queries.ids == query_id
        only_block = next(key for key, rows in blocks.items() if query_id in stored.queries.ids[rows])

    if roll_up:
        if about["top"]:
            raise InputError(
                "This screen keeps only its top hits, and a roll-up needs all of a query's ranks: "
                "use `phenolake search --id ID --roll-up NAME`."
            )
        tested = (
            stored.groups(key, rows[wanted[rows]], roll_up, passing, independent)
            for key, rows in blocks.items()
            if wanted[rows].any()
        )
        best = [roll_ups.best_groups(groups, top, direction, max_fdr) for groups in tested]
        if not best:
            raise InputError("No query of this screen passes the filters.")
        groups = roll_ups.best_groups(pd.concat(best), top, None, None)
        roll_ups.note_ungrouped(stored.targets.column(roll_up)[passing])
        groups.insert(0, "query_id", stored.queries.ids[groups.pop("query")])
        return groups

    def candidates() -> Iterator[Columns]:
        for pairs, mirrored in stored.pairs(only_block):
            keep = wanted[pairs["query"]] & passing[pairs["target"]]
            if mirrored:
                keep &= ~(wanted[pairs["target"]] & passing[pairs["query"]])
            pairs = taken(pairs, keep)
            if max_fdr is not None:
                pairs["fdr"] = scale.fdr(pairs)
            pairs = taken(pairs, hits.chosen(pairs, stored.method, direction, max_fdr))
            pairs.pop("fdr", None)
            yield (
                taken(pairs, stored.shared(pairs["query"], pairs["target"]) == 0) if independent else pairs
            )

    pairs, n_passing = _best(candidates(), stored.method, top)
    found = _described(pairs, stored, scale)
    found.attrs["n_passing"] = n_passing
    return found


@dataclass(frozen=True)
class _Scale:
    """A screen's rows of `screen_distribution`, rising."""

    measure: str
    """The column that the FDR belongs to."""
    p_values: pd.DataFrame
    strengths: pd.DataFrame

    def fdr(self, pairs: Columns) -> np.ndarray:
        return _look_up(self.p_values, "fdr", pairs[self.measure])

    def percentile(self, strength: np.ndarray) -> np.ndarray:
        return _look_up(self.strengths, "percentile", strength)


def _scale(lake: Snapshot, query: str, target: str) -> _Scale:
    rows = lake.cached(SCREEN_DISTRIBUTION.name, lambda: lake.read(SCREEN_DISTRIBUTION).to_pandas())
    rows = rows[(rows["query_library"] == query) & (rows["reference_library"] == target)].sort_values("low")
    measure = "match_p" if rows.empty or (rows["measure"] == "match_p").any() else "neg_log10_p"
    if measure != "match_p":
        warnings.warn(
            "This screen is older than match_p, so its fdr is that of z and is far too low: rebuild the lake.",
            stacklevel=2,
        )
    return _Scale(measure, rows[rows["measure"] == measure], rows[rows["measure"] == STRENGTH])


def _look_up(ranges: pd.DataFrame, column: str, values: np.ndarray) -> np.ndarray:
    # NaN sorts past every range.
    return np.append(ranges[column], np.nan)[np.searchsorted(ranges["high"].to_numpy(), values, "right")]


def _find(lake: Snapshot, query: str | None, target: str | None) -> dict:
    known = lake.read(SCREENS).to_pylist()
    if not known:
        raise InputError("This lake has no screens. Add a [[screens]] section to the config, then rebuild.")
    found = [
        s for s in known if query in (None, s["query_library"]) and target in (None, s["reference_library"])
    ]
    if len(found) != 1:
        names = "; ".join(f"{s['query_library']} {s['reference_library']}" for s in known)
        raise InputError(f"Name one screen by its query and reference library. The lake has: {names}.")
    return found[0]


def _best(batches: Iterable[Columns], method: str, top: int | None) -> tuple[Columns, int]:
    """The best pairs in order, and the number of all. With `top`, memory holds only those and one batch."""
    names = [*PAIR_COLUMNS, *["score"] * (method != DEFAULT_METHOD), "query", "target"]
    kept = [{name: np.empty(0, "i4" if name in ("n_genes", "query", "target") else "f4") for name in names}]

    def ordered() -> Columns:
        pairs = {name: np.concatenate([batch[name] for batch in kept]) for name in names}
        return taken(pairs, hits.best_first(pairs, method, pairs["query"], pairs["target"])[:top])

    n_pairs = 0
    for batch in batches:
        n_pairs += len(batch["z"])
        if top is not None and len(kept[0]["z"]) == top:
            weakest = hits.strength(kept[0], method)[-1]
            batch = batch if np.isnan(weakest) else taken(batch, hits.strength(batch, method) >= weakest)
        kept.append(batch)
        if top is not None:
            kept = [ordered()]
    return ordered(), n_pairs


def _described(pairs: Columns, stored: StoredScreen, scale: _Scale) -> pd.DataFrame:
    query, target = pairs.pop("query"), pairs.pop("target")
    columns = {
        "query_id": stored.queries.ids.to_numpy()[query],
        "reference_id": stored.targets.ids.to_numpy()[target],
        **pairs,
        "fdr": scale.fdr(pairs),
        "percentile": scale.percentile(hits.strength(pairs, stored.method)),
        "direction": hits.direction_names(hits.direction_sign(pairs, stored.method)),
        "shares": SHARES[stored.shared(query, target)],
    }
    return hits.with_metadata(columns, stored.targets, target)
