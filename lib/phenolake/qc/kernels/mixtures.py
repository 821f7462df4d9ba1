"""A second tissue in a sample: whether its genes are there, and what share of the transcripts is its own.

A tissue is a candidate when most of the genes that set it apart from the sample's own tissue are expressed.
The sample is then fitted as a sum of profiles, and each gene's transcripts are shared out among them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

NO_TISSUE = NO_GENE = -1
LEAST_SHARE = 0.04
# Of a tissue's own level: what three quarters of its markers must reach, and half of them.
_LEAST_QUARTILE, _LEAST_MEDIAN = 0.01, 0.02
# An array's background can lift a few markers, but seldom many.
_FEWEST_MARKERS, _FEWEST_ON_ARRAYS = 8, 15
_ARRAY_BACKGROUND_TPM = 5
_NOISE_TPM = 5
_ROUNDS = 15


@dataclass(frozen=True)
class TissueProfiles:
    tpm: np.ndarray
    """Profiles x genes: each tissue's healthy profile, in order, and then those of tumours."""
    rest: np.ndarray
    """Each profile's TPM in all other genes."""
    tissue: np.ndarray
    """Each profile's tissue."""
    is_ordinary: np.ndarray
    """For each tissue, whether it is a usual part of biopsies."""
    markers: np.ndarray
    """Own tissue x second tissue x genes that are high in the second and low in the first; or NO_GENE."""

    @cached_property
    def gene_weights(self) -> np.ndarray:
        """Genes that every tissue has say nothing of shares, and abundant ones would say too much."""
        highest, usual = self.tpm.max(axis=0) + _NOISE_TPM, np.median(self.tpm, axis=0) + _NOISE_TPM
        return highest**-0.3 * (1 - usual / highest) ** 8


class Mixtures(NamedTuple):
    levels: np.ndarray
    """Samples x tissues: how much of its markers' full level each candidate shows."""
    shares: np.ndarray
    """Samples x tissues: the share of each second tissue, and 0 for all others."""


def find_mixtures(
    profiles: TissueProfiles, tpm: np.ndarray, is_sequenced: np.ndarray, own: np.ndarray
) -> Mixtures:
    """`own` is the tissue that each sample is taken to be."""
    n_tissues = len(profiles.is_ordinary)
    levels = np.zeros((len(tpm), n_tissues), np.float32)
    fewest = np.where(is_sequenced, _FEWEST_MARKERS, _FEWEST_ON_ARRAYS)[:, None]
    clear = tpm - np.where(is_sequenced, 0, _ARRAY_BACKGROUND_TPM).astype(np.float32)[:, None]
    for tissue in np.unique(own):
        levels[own == tissue] = _marker_levels(profiles, clear[own == tissue], tissue, fewest[own == tissue])
    rows = np.flatnonzero(levels.any(axis=1))
    if not len(rows):
        return Mixtures(levels, np.zeros_like(levels))
    allowed = profiles.tissue == own[rows, None]
    allowed[:, :n_tissues] |= (levels[rows] > 0) | profiles.is_ordinary
    shares = np.zeros_like(levels)
    shares[rows] = _fit_shares(profiles, tpm[rows], allowed)[:, :n_tissues]
    return Mixtures(levels, np.where((levels > 0) & (shares >= LEAST_SHARE), shares, 0))


def _marker_levels(profiles: TissueProfiles, tpm: np.ndarray, own: int, fewest: np.ndarray) -> np.ndarray:
    """Samples x tissues: the median of a candidate's markers as a share of their full level; 0 for the others."""
    genes = profiles.markers[own]
    full = np.where(genes == NO_GENE, np.nan, np.take_along_axis(profiles.tpm[: len(genes)], genes, axis=1))
    levels = np.sort((tpm[:, genes] - profiles.tpm[own, genes]) / full, axis=2)
    counts = np.count_nonzero(~np.isnan(levels), axis=2, keepdims=True)
    quartile, median = (np.take_along_axis(levels, counts // n, axis=2)[..., 0] for n in (4, 2))
    are_on = (quartile >= _LEAST_QUARTILE) & (median >= _LEAST_MEDIAN) & (counts[..., 0] >= fewest)
    return np.where(are_on, median, 0)


def _fit_shares(profiles: TissueProfiles, tpm: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Samples x profiles. Multiplicative updates bring square roots together, so no one gene decides."""
    values, matrix = np.nan_to_num(tpm).clip(0), profiles.tpm
    counted = ~np.isnan(tpm) * profiles.gene_weights
    roots = np.sqrt(values + _NOISE_TPM) * counted
    weights = (allowed / allowed.sum(axis=1, keepdims=True)).astype(np.float32)
    for _ in range(_ROUNDS):
        inverse = 1 / (weights @ matrix + _NOISE_TPM)
        weights *= ((roots * inverse) @ matrix.T / ((np.sqrt(inverse) * counted) @ matrix.T + 1e-9)) ** 3
    values = np.column_stack([values, np.maximum(1e6 - values.sum(axis=1), 0)])
    matrix = np.column_stack([matrix, profiles.rest])
    transcripts = weights * ((values / (weights @ matrix + 0.1)) @ matrix.T)
    return transcripts / (transcripts.sum(axis=1, keepdims=True) + 1e-9)
