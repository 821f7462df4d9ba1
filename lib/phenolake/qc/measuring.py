"""All that the checks need of a sample's values, in 20 kB, so that a cohort of any size can be held."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from phenolake.io.genes.matching import columns_of
from phenolake.labelling.kernels.sex import sex_levels
from phenolake.qc.kernels.closeness import log_sketches
from phenolake.qc.kernels.scales import as_logs, as_tpm
from phenolake.qc.standards import Standards
from phenolake.stats.gene_summaries import take_columns

_VALUES_IN_CACHE = 1 << 18
_COUNTS = ("is_sequenced", "genes_measured", "genes_detected", "universe_detected")


class Measured(NamedTuple):
    samples: pd.DataFrame
    sketches: np.ndarray
    tpm: np.ndarray
    """Over the genes of the tissue profiles."""

    @classmethod
    def joined(cls, batches: Sequence["Measured"]) -> "Measured":
        samples, sketches, tpm = zip(*batches, strict=True)
        return cls(pd.concat(samples, ignore_index=True), np.vstack(sketches), np.vstack(tpm))


def measure(standards: Standards, values: np.ndarray, gene_ids: np.ndarray) -> Measured:
    common, profiled = (
        columns_of(standards.universe, gene_ids),
        pd.Index(gene_ids).get_indexer(standards.gene_ids),
    )
    pieces = [_measure(some, common, profiled) for some in _in_cache(values)]
    *columns, sketches, tpm = map(np.concatenate, zip(*pieces, strict=True))
    samples = sex_levels(values, gene_ids)._asdict() | dict(zip(_COUNTS, columns, strict=True))
    return Measured(pd.DataFrame(samples), sketches, tpm)


def _in_cache(values: np.ndarray) -> list[np.ndarray]:
    """A few rows at a time: measuring makes a dozen passes over them."""
    return np.array_split(values, min(max(values.size // _VALUES_IN_CACHE, 1), max(len(values), 1)))


def _measure(values: np.ndarray, common: np.ndarray, profiled: np.ndarray) -> tuple[np.ndarray, ...]:
    logs = as_logs(values)
    in_universe = take_columns(logs, common)
    tpm, is_sequenced = as_tpm(logs, profiled)
    lowest = np.fmin.reduce(logs, axis=1, keepdims=True)
    measured, detected, of_universe, detected_there = (
        np.array([np.count_nonzero(row) for row in mask], int)
        for mask in (~np.isnan(logs), logs > lowest, ~np.isnan(in_universe), in_universe > lowest)
    )
    return is_sequenced, measured, detected, detected_there / of_universe, log_sketches(in_universe), tpm
