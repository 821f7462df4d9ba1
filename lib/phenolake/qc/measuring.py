"""All that the checks need of a sample's values, in 20 kB, so that a cohort of any size can be held."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from phenolake.io.genes.matching import align
from phenolake.labelling.kernels.sex import sex_levels
from phenolake.qc.kernels.closeness import log_sketches
from phenolake.qc.kernels.scales import as_logs, as_tpm
from phenolake.qc.standards import Standards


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
    logs = as_logs(values)
    in_universe = align(logs, gene_ids, standards.universe)
    tpm, is_sequenced = as_tpm(logs, pd.Index(gene_ids).get_indexer(standards.gene_ids))
    lowest = np.fmin.reduce(logs, axis=1, keepdims=True)
    columns = {
        **sex_levels(values, gene_ids)._asdict(),
        "is_sequenced": is_sequenced,
        "genes_measured": np.count_nonzero(~np.isnan(logs), axis=1),
        "genes_detected": np.count_nonzero(logs > lowest, axis=1),
        "universe_detected": (in_universe > lowest).sum(axis=1) / (~np.isnan(in_universe)).sum(axis=1),
    }
    return Measured(pd.DataFrame(columns), log_sketches(in_universe), tpm)
