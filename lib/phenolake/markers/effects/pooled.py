"""Reading the series' stored effects, and pooling them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from phenolake.labelling.trusted import current_parts
from phenolake.markers.kernels.pooled_test import pooled_test, typical_tau2
from phenolake.stats.multiple_testing import benjamini_hochberg
from phenolake.stats.random_effects import Pooled, pool
from phenolake.store.manifest import Part
from phenolake.store.snapshot import Snapshot
from phenolake.store.storage import Storage
from phenolake_schemas.markers import DISEASE_COMPARISONS, SERIES_EFFECTS

MEASURES = ("effect", "variance", "log2_fold")
SIGNIFICANT_FDR = 0.05
_VALUES_AT_ONCE = 1 << 19


@dataclass(frozen=True)
class StoredEffects:
    """It pickles small, so tasks carry it."""

    storage: Storage
    parts: list[Part]
    """Each saves MEASURES as comparisons x genes, and names its `comparisons` in its value."""
    comparisons: pd.DataFrame
    """The table `disease_comparisons`, by concept and series."""

    def only(self, concept_ids: Collection[str]) -> "StoredEffects":
        rows = self.comparisons[self.comparisons["concept_id"].isin(concept_ids)]
        return replace(self, comparisons=rows.reset_index(drop=True))

    def read(self, comparison_ids: Sequence[str], genes: slice = slice(None)) -> np.ndarray:
        """Comparisons x MEASURES x genes."""
        places = {
            name: (part, row) for part in self.parts for row, name in enumerate(part.value["comparisons"])
        }
        rows = (self._read(*places[name])[:, genes] for name in comparison_ids)
        if (first := next(rows, None)) is None:
            return np.empty(0)
        return np.fromiter(chain([first], rows), np.dtype((first.dtype, first.shape)), len(comparison_ids))

    def _read(self, part: Part, row: int) -> np.ndarray:
        return np.vstack([self.storage.array(part.saved[name], slice(row, row + 1)) for name in MEASURES])


def stored_effects(lake: Snapshot) -> StoredEffects:
    parts = [part for part in current_parts(lake, SERIES_EFFECTS.name) if part.value["comparisons"]]
    comparisons = lake.read(DISEASE_COMPARISONS).to_pandas()
    return StoredEffects(
        lake.storage, parts, comparisons.sort_values(["concept_id", "series"], ignore_index=True)
    )


def best_pooled_first(columns: dict[str, np.ndarray]) -> np.ndarray:
    """The measured genes by score, with those that only one series has last."""
    order = np.lexsort((-columns["score"], columns["n_series"] < 2))
    return order[columns["n_series"][order] > 0]


def pooled_columns(measures: np.ndarray) -> dict[str, np.ndarray]:
    """The number columns of `disease_markers`, from series x MEASURES x genes."""
    # A run of genes at a time: a broad disease has thousands of series, and pooling makes a dozen copies.
    n_runs = max(1, min(measures[:, 0].size // _VALUES_AT_ONCE, measures.shape[2] // 2))
    runs = np.array_split(measures.transpose(1, 0, 2), n_runs, axis=2)
    pieces = [pool(effects, variances) for effects, variances, _ in runs]
    pooled = Pooled(*map(np.concatenate, zip(*(vars(piece).values() for piece in pieces), strict=True)))
    typical = typical_tau2(pooled)
    tested = (pooled_test(run[0], run[1], piece, typical) for run, piece in zip(runs, pieces, strict=True))
    score, p = map(np.concatenate, zip(*tested, strict=True))
    log2_folds = np.concatenate([np.nansum(run[2], axis=0) for run in runs])
    fdr = benjamini_hochberg(np.where(pooled.n_studies > 1, p, np.nan))
    return {
        "score": score.astype(np.float32),
        "effect": pooled.effect,
        "ci_low": pooled.interval[0],
        "ci_high": pooled.interval[1],
        "log2_fold": (log2_folds / np.maximum(pooled.n_studies, 1)).astype(np.float32),
        "i2": np.where(pooled.n_studies > 1, pooled.i2, np.nan).astype(np.float32),
        "p": p,
        "fdr": np.where(pooled.n_studies > 1, fdr, 1),
        "n_series": pooled.n_studies,
    }
