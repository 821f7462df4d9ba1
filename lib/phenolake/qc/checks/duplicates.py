"""A sample that repeats another of its cohort, or a reference sample."""

import numpy as np

from phenolake.qc.columns import Columns
from phenolake.qc.kernels.closeness import COPY_WITHIN, Nearest, are_duplicates
from phenolake.qc.results import Finding, Outcome


def check_duplicates(samples: Columns, nearest: Nearest) -> Outcome:
    """`nearest` is of these very samples. Both of a pair have the finding, as nothing says which is the copy."""
    distances, partners = nearest.distances[:, 0], nearest.rows[:, 0]
    spacing = (nearest.distances[:, -1] + nearest.distances[partners, -1]) / 2
    # Replicates of a culture are as close as duplicates, so there a pair must stand out from the other pairs too.
    is_culture = samples["is_culture"]
    spacing[is_culture] = np.minimum(spacing[is_culture], np.median(distances))
    in_cohort = are_duplicates(distances, spacing)
    from_reference = samples["reference_distance"]
    in_reference = are_duplicates(from_reference, samples["reference_spacing"])
    # A reference sample's replicates are in the reference with it, and are judged as its cohort.
    in_reference &= ~samples["is_reference"] | (from_reference <= COPY_WITHIN)

    ids, findings = samples["sample_id"], []
    for row in np.flatnonzero(in_cohort | in_reference):
        if in_cohort[row]:
            other, distance, around = ids[partners[row]], distances[row], nearest.distances[row, -1]
            named = other
        else:
            sample = samples.row(row)
            other, distance, around = sample.reference_id, from_reference[row], sample.reference_spacing
            named = f"the reference sample {other} (series {sample.reference_series})"
        text = f"{'A copy' if distance <= COPY_WITHIN else 'A near-duplicate'} of {named}: "
        text += f"they correlate at {1 - distance:.4f}"
        text += f", against {1 - around:.3f} for other near neighbours." if np.isfinite(around) else "."
        findings.append(Finding(ids[row], "duplicate", text, other_sample=other, value=1 - distance))
    return Outcome(findings, len(samples))
