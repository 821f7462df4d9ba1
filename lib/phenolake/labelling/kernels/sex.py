"""A sample's sex, from where XIST and the Y genes stand among its own genes. Any scale or platform will do."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

MALE, FEMALE = "male", "female"

# By symbol, Entrez id and Ensembl id. The other Y genes have probes that also answer to their twins on X.
_GENES = (
    ("XIST", "7503", "ENSG00000229807"),
    ("RPS4Y1", "6192", "ENSG00000129824"),
    ("DDX3Y", "8653", "ENSG00000067048"),
    ("KDM5D", "8284", "ENSG00000012817"),
)
_COLUMN_OF = {name: column for column, names in enumerate(_GENES) for name in names}
# Silent genes beyond these bounds would make a few stray reads look like expression.
_MOST_GENES = 20_000
_MOST_PER_DETECTED = 1.3
_FEWEST_DETECTED = 2000
# RPS4Y1 stands about twice this much above the other two, so either side can do alone.
_RPS4Y1_LEAD = 0.1
Y_ON, Y_OFF = 0.62, 0.36
XIST_ON = 0.75
_XIST_PRESENT = 0.45


class SexLevels(NamedTuple):
    """For each sample, 0 (silent) to 1 (its highest gene); NaN where not measured."""

    xist: np.ndarray
    y: np.ndarray


def sex_levels(values: np.ndarray, gene_ids: Iterable[str]) -> SexLevels:
    """Of each row of samples x genes. Give all of a sample's genes, not a selection."""
    levels = np.full((len(_GENES), len(values)), np.nan)
    lowest = np.fmin.reduce(values, axis=1, initial=np.inf, keepdims=True)
    n_detected = _counts(values > lowest)
    n_measured = values.shape[1] - _counts(np.isnan(values))
    n_genes = np.minimum(n_measured, _MOST_PER_DETECTED * n_detected).clip(1, _MOST_GENES)
    for place, gene in enumerate(gene_ids):
        if gene in _COLUMN_OF:
            as_high = _counts(values >= values[:, [place]])
            level = np.maximum(1 - as_high / n_genes, 0)
            levels[_COLUMN_OF[gene]] = np.where(as_high > 0, level, np.nan)
    levels[:, n_detected < _FEWEST_DETECTED] = np.nan
    xist, rps4y1, ddx3y, kdm5d = levels
    return SexLevels(xist, _mean(rps4y1 - _RPS4Y1_LEAD, _mean(ddx3y, kdm5d) + _RPS4Y1_LEAD))


def call_sex(
    levels: SexLevels, is_tumour: np.ndarray | bool = False, is_cell_line: np.ndarray | bool = False
) -> np.ndarray:
    """MALE, FEMALE, or "" where both XIST and Y are on, or where a man's cells may have lost Y.

    A tumour that has lost Y keeps a trace of it from its stroma, and has no XIST. A cell line keeps no trace,
    so only XIST can show it to be female.
    """
    xist, y = levels
    may_be_loss = (is_tumour & (xist < _XIST_PRESENT)) | (is_cell_line & ~(xist >= _XIST_PRESENT))
    is_silent = (y <= Y_OFF) & ~may_be_loss
    is_female = is_silent | ((y < Y_ON) & (xist >= XIST_ON))
    is_male = (y >= Y_ON) & ~(xist >= XIST_ON)
    return np.select([is_female, is_male], [FEMALE, MALE], "").astype(object)


def _counts(mask: np.ndarray) -> np.ndarray:
    # Row by row is ten times as fast as with an axis.
    return np.array([np.count_nonzero(row) for row in mask], int)


def _mean(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of both, or the one that is not NaN."""
    return (np.fmin(first, second) + np.fmax(first, second)) / 2
