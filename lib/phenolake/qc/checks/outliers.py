"""A sample that has failed, or that is like nothing else."""

import numpy as np

from phenolake.qc.columns import Columns, by_group
from phenolake.qc.kernels.closeness import Nearest, are_outliers
from phenolake.qc.results import Finding

_OF_THE_COHORTS_GENES = 0.72
_LEAST_OF_THE_UNIVERSE = 0.45
_FEWEST_PEERS = 3
_UNRECOGNISABLE = 0.5
_NO_EXPRESSION = 0.85


def failed_samples(samples: Columns, nearest: Nearest) -> list[Finding]:
    """Those so poor that no other check of them would mean anything."""
    detected = samples["genes_detected"] / samples["genes_measured"]
    peers = samples.groups("is_sequenced", "platform", "stated_tissue_id")
    usual = np.where(
        by_group(len, detected, peers) >= _FEWEST_PEERS,
        by_group(np.median, detected, peers),
        by_group(np.median, detected, samples.groups("is_sequenced")),
    )
    is_sparse = (detected < _OF_THE_COHORTS_GENES * usual) | (
        samples["universe_detected"] < _LEAST_OF_THE_UNIVERSE
    )
    findings = []
    for sample in samples.assign(usual=usual * samples["genes_measured"]).where(is_sparse):
        if sample.genes_detected < _OF_THE_COHORTS_GENES * sample.usual:
            against = f"against {sample.usual:,.0f} in the cohort's typical sample"
        else:
            against = f"and only {sample.universe_detected:.0%} of those that most samples express"
        text = f"Few genes are detected: {sample.genes_detected:,}, {against}."
        findings.append(Finding(sample.sample_id, "outlier", text))
    from_reference = samples["reference_distance"]
    is_noise = (_are_far(samples, nearest) & (from_reference > _UNRECOGNISABLE)) | (
        from_reference > _NO_EXPRESSION
    )
    return findings + _described(samples, nearest, is_noise & ~is_sparse & (samples["tissue"] == ""))


def distant_samples(samples: Columns, nearest: Nearest) -> list[Finding]:
    # In a survey of many tissues, the only testis is far from everything, and rightly.
    stated = by_group(len, samples["sample_id"], samples.groups("series", "stated_tissue_id"))
    has_peers = (stated >= _FEWEST_PEERS) | (samples["stated_tissue_id"] == "")
    return _described(samples, nearest, _are_far(samples, nearest) & has_peers)


def _are_far(samples: Columns, nearest: Nearest) -> np.ndarray:
    # By the second nearest, so that two samples that failed alike do not vouch for each other.
    from_cohort, from_reference = nearest.distances[:, 1], samples["reference_distance"]
    are_far = np.zeros(len(samples), bool)
    for rows in samples.groups("series", "platform"):
        are_far[rows] = are_outliers(from_cohort[rows], from_reference[rows])
    return are_far


def _described(samples: Columns, nearest: Nearest, chosen: np.ndarray) -> list[Finding]:
    findings = []
    for sample in samples.where(chosen):
        best, distance = 1 - sample.reference_distance, nearest.distances[sample.row, 1]
        usual = 1 - np.median(nearest.distances[:, 1])
        text = f"Like no other sample: it correlates at {best:.2f} with the nearest of the reference"
        if np.isfinite(distance):
            text += f", and at {1 - distance:.2f} with its nearest in the cohort, where {usual:.2f} is usual"
        findings.append(Finding(sample.sample_id, "outlier", f"{text}.", value=best))
    return findings
