"""A gene's level in each tissue, from samples of many studies and platforms.

Ranks are all that platforms share, but they crowd the abundant genes into the last percent. So they are averaged
on a scale that follows real expression, where a step of 1 is about a doubling.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from phenolake.stats.membership import Membership

STEP = 0.5
"""Levels are rounded to this, which is finer than studies agree."""
_LONE_LEAD = 5


def level_of(ranks: np.ndarray | float) -> np.ndarray:
    return 6 * ranks - 0.7 * np.log2((1.0001 - ranks) / 1.0001)


def percentile_of(levels: np.ndarray) -> np.ndarray:
    """The inverse of `level_of`, from 0 to 100."""
    ranks = 1.0001 - np.geomspace(1.0001, 0.0001, 2000)
    return np.round(100 * np.interp(levels, level_of(ranks), ranks), 3).astype(np.float32)


@dataclass(frozen=True)
class Profiles:
    """A profile is the samples of one series and platform that have the same phenotype."""

    samples: Membership
    series: np.ndarray
    platform: np.ndarray
    phenotype: np.ndarray


def site_levels(ranks: np.ndarray, profiles: Profiles, sites: Membership) -> dict[str, np.ndarray]:
    """`levels`, `n_series` and `is_repeated`, each sites x genes. `ranks` is genes x samples.

    A site is a set of profiles. Those of one series are averaged first, so that each series counts once.
    A level is repeated if a second series comes within 32-fold of the highest; else it may be contamination.
    """
    levels, _ = _means(level_of(ranks.T.astype(np.float64)), profiles.samples)
    levels -= _platform_offsets(levels, profiles)
    units, unit = _distinct_pairs(sites.owners, profiles.series[sites.members])
    by_series, _ = _means(levels, Membership.from_pairs(unit, sites.members, len(units), len(levels)))
    of_site = Membership.from_pairs(units[:, 0], np.arange(len(units)), len(sites), len(units))
    means, n_series = _means(by_series, of_site)
    highest = np.fmax.reduceat(by_series, of_site.offsets[:-1])
    n_near = np.add.reduceat(
        by_series > highest[units[:, 0]] - _LONE_LEAD, of_site.offsets[:-1], dtype=np.int32
    )
    return {
        "levels": (np.rint(np.maximum(means, 0) / STEP) * STEP).astype(np.float32),
        "n_series": n_series.astype(np.int32),
        "is_repeated": n_near > 1,
    }


def quantile(values: np.ndarray, share: float) -> np.ndarray:
    """Along the first axis, leaving out NaN. numpy's own takes a Python step for each column."""
    if not len(values):
        return np.full(values.shape[1:], np.nan)
    ordered, place = np.sort(values, axis=0), share * np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    low, high = (np.take_along_axis(ordered, at.astype(int)[None], 0)[0] for at in (place, np.ceil(place)))
    return low + (high - low) * (place % 1)


def _platform_offsets(levels: np.ndarray, profiles: Profiles) -> np.ndarray:
    """Per profile and gene, what its platform adds, such as a probe's background.

    That is its median difference from the platform with the most phenotypes, over the phenotypes that both have.
    One difference of 0 joins them, so that a single shared phenotype counts half.
    """
    kinds, kind = _distinct_pairs(profiles.platform, profiles.phenotype)
    means, _ = _means(levels, Membership.from_pairs(kind, np.arange(len(levels)), len(kinds), len(levels)))
    platforms, phenotypes = kinds.T
    anchor = np.flatnonzero(platforms == np.bincount(platforms).argmax())
    offsets = np.zeros((platforms.max() + 1, levels.shape[1]))
    for platform in np.unique(platforms):
        own = np.flatnonzero(platforms == platform)
        _, here, there = np.intersect1d(phenotypes[own], phenotypes[anchor], return_indices=True)
        differences = means[own[here]] - means[anchor[there]]
        offsets[platform] = quantile(np.vstack([differences, offsets[platform]]), 0.5)
    return offsets[profiles.platform]


def _distinct_pairs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs x 2 in order, and each pair's place among them. np.unique is slow on rows."""
    distinct, places = np.unique(first.astype(np.int64) << 32 | second, return_inverse=True)
    return np.column_stack([distinct >> 32, distinct & 0xFFFFFFFF]), places


def _means(values: np.ndarray, groups: Membership) -> tuple[np.ndarray, np.ndarray]:
    """Of each group's rows, leaving out NaN; and how many there were."""
    shape = (len(groups), groups.n_items)
    adding = scipy.sparse.csr_array((np.ones(len(groups.members)), groups.members, groups.offsets), shape)
    present = ~np.isnan(values)
    counts = adding @ present
    with np.errstate(invalid="ignore"):
        return adding @ np.where(present, values, 0) / counts, counts
