"""Ridge regressions of many genes on few samples, solved among the samples, for use on other studies."""

from typing import NamedTuple

import numpy as np
import scipy

from phenolake.labelling.kernels.centroids import group_means

_PENALTY = 0.3
# Each series has an offset of its own, with this share of a sample's variance.
_SERIES_VARIANCE = 0.05
# As how many samples the difference between two means counts.
_NUISANCE_WEIGHT, _CONTRAST_WEIGHT = 5, 20


class Differences(NamedTuple):
    """Differences between groups' means, rows x genes, and what each should change the scores by."""

    rows: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


def balanced_weights(cohorts: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """With mean 1. A cohort of n samples counts as n^(1/4), and every side weighs the same."""
    weights = np.bincount(cohorts)[cohorts] ** -0.75
    weights /= np.bincount(sides, weights)[sides]
    return weights / weights.mean()


def fit_ridge(
    values: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    series: np.ndarray,
    known: Differences | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Slopes, scores x genes, and free intercepts, from samples x genes and samples x scores."""
    n = len(values)
    if known:
        values, targets, weights = (
            np.concatenate(pair) for pair in zip((values, targets, weights), known, strict=True)
        )
    system = (values @ values.T).astype(float)
    size = max(system.diagonal().mean(), 1e-12)
    system[:n, :n] += _SERIES_VARIANCE * size * (series == series[:, None])
    system[np.diag_indices(len(system))] += _PENALTY * size / weights
    right = np.column_stack([targets, np.arange(len(system)) < n])
    solved = scipy.linalg.cho_solve(
        scipy.linalg.cho_factor(system, overwrite_a=True, check_finite=False), right
    )
    intercepts = solved[:n, :-1].sum(axis=0) / solved[:n, -1].sum()
    return (solved[:, :-1] - solved[:, -1:] * intercepts).T.astype(values.dtype) @ values, intercepts


def against_controls(
    values: np.ndarray,
    organs: np.ndarray,
    series: np.ndarray,
    is_case: np.ndarray,
    is_control: np.ndarray,
    n_organs: int,
) -> tuple[np.ndarray, np.ndarray, Differences]:
    """Each organ's baseline; each sample's distance from the one that other series give; and what studies teach.

    Baselines are (organs + 1) x genes. The last, the mean of all, serves organ -1 and any without controls.
    Platform and disease go together in public data, so the score is also held to 0 between the controls of two
    series, and to 2 between one series' cases and its own controls.
    """
    studies, study_of = np.unique(np.column_stack([organs, series]), axis=0, return_inverse=True)
    controls, cases = (
        group_means(values[side], study_of[side], len(studies)) for side in (is_control, is_case)
    )
    organ_of, has_controls = studies[:, 0], ~np.isnan(controls[:, 0])
    baselines = group_means(controls[has_controls], organ_of[has_controls], n_organs + 1)
    counts = np.bincount(organ_of[has_controls], minlength=n_organs + 1)
    baselines[counts == 0] = baselines[counts > 0].mean(axis=0)
    origins, repeated = baselines[organ_of], has_controls & (counts[organ_of] > 1)
    nuisance = controls[repeated] - origins[repeated]
    origins[repeated] -= nuisance / (counts[organ_of[repeated], None] - 1).astype(values.dtype)
    contrasts = (cases - controls)[has_controls & ~np.isnan(cases[:, 0])]
    sizes = len(nuisance), len(contrasts)
    known = Differences(
        np.vstack([nuisance, contrasts]),
        np.repeat([[0.0], [2.0]], sizes, axis=0),
        np.repeat([_NUISANCE_WEIGHT, _CONTRAST_WEIGHT], sizes),
    )
    return baselines, values - origins[study_of], known
