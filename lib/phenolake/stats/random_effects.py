"""Pooling the effects of several studies by DerSimonian and Laird's random effects, for all genes at once."""

from dataclasses import dataclass

import numpy as np
import scipy

_Z_OF_95_PERCENT = 1.959963984540054
# Genes differ in their heterogeneity, which lengthens the tails. benchmarks/accuracy_consensus.py checks this.
_SHARED_DF = 30


@dataclass(frozen=True)
class Pooled:
    """Each field has a value per gene, which is NaN where no study has the gene."""

    effect: np.ndarray
    se: np.ndarray
    tau2: np.ndarray
    """The variance of the true effect between studies."""
    i2: np.ndarray
    """Heterogeneity: the share, from 0 to 1, of the studies' scatter that is more than sampling error."""
    scatter: np.ndarray
    """The studies' scatter over what the model expects: the factor on se^2 of Knapp and Hartung. NaN for one."""
    n_studies: np.ndarray

    @property
    def z(self) -> np.ndarray:
        return self.effect / self.se

    @property
    def p(self) -> np.ndarray:
        return 2 * scipy.special.ndtr(-np.abs(self.z))

    @property
    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        return interval(self.effect, self.se)


def interval(effect: np.ndarray, se: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return effect - _Z_OF_95_PERCENT * se, effect + _Z_OF_95_PERCENT * se


def pool(effects: np.ndarray, variances: np.ndarray) -> Pooled:
    """Pool studies x genes, as metafor's `rma(method="DL")` does. NaN in either array leaves that study out.

    With w = 1 / variance, and Q the weighted squares about the weighted mean of k studies,

        tau2 = max(0, (Q - (k - 1)) / (sum w - sum w^2 / sum w))

    and the pooled effect is the mean with weights 1 / (variance + tau2).
    """
    effects, variances = _known(effects, variances)
    n_studies = np.isfinite(variances).sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        weights = 1 / variances
        _, total, q = _weighted(effects, weights)
        is_varied = (n_studies > 1) & (q > n_studies - 1)
        excess = q - (n_studies - 1)
        tau2 = np.where(is_varied, excess / (total - (weights**2).sum(axis=0) / total), 0)
        i2 = np.where(is_varied, excess / q, 0)
        effect, total, squares = _weighted(effects, 1 / (variances + tau2))
        scatter = np.where(n_studies > 1, squares / (n_studies - 1), np.nan)
        se, tau2, i2 = (np.where(n_studies > 0, column, np.nan) for column in (total**-0.5, tau2, i2))
    return Pooled(effect, se, tau2, i2, scatter, n_studies)


def guarded_p(effects: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The two-sided p of each gene's pooled effect, given how far these studies disagree over all genes.

    A few studies that have nothing in common still agree on many genes by chance, and those genes' own tau2 is 0.
    So one tau2, from the sums over all genes of its formula's two parts, is first added to every variance. The
    tail is a t whose degrees of freedom, after Satterthwaite, make it normal where the studies' own errors are all.
    """
    effects, variances = _known(effects, variances)
    n_studies = np.isfinite(variances).sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        weights = 1 / variances
        _, total, q = _weighted(effects, weights)
        excess, room = q - (n_studies - 1), total - (weights**2).sum(axis=0) / total
        several = n_studies > 1
        shared = max(0, excess[several].sum() / room[several].sum()) if several.any() else 0
        pooled = pool(effects, variances + shared)
        between = 1 - 1 / (total * pooled.se**2)
        df = (_SHARED_DF + n_studies - 1) / np.maximum(between, 0.01) ** 2
    return 2 * scipy.special.stdtr(df, -np.abs(pooled.z))


def _known(effects: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In float64, with an infinite variance where either is missing."""
    known = np.isfinite(effects) & np.isfinite(variances) & (variances > 0)
    return np.where(known, effects, 0).astype(np.float64), np.where(known, variances, np.inf).astype(
        np.float64
    )


def _weighted(effects: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, the total weight, and the sum of squares about the mean."""
    total = weights.sum(axis=0)
    mean = (weights * effects).sum(axis=0) / total
    return mean, total, (weights * (effects - mean) ** 2).sum(axis=0)
