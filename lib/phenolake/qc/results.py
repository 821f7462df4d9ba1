"""What the checks of a cohort give."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

CHECKS = {
    "tissue": "The tissue contradicts the sheet",
    "status": "Tumour or normal contradicts the sheet",
    "sex": "The sex contradicts the sheet, or the subject's other samples",
    "mixture": "A second tissue is mixed in",
    "duplicate": "The sample repeats another, or a reference sample",
    "cell_line": "A cell line, where tissue was stated",
    "outlier": "The sample has failed, or is like no other",
}


class Finding(NamedTuple):
    """A row of the table `findings`."""

    sample_id: str
    check: str
    finding: str
    stated: str = ""
    found: str = ""
    other_sample: str = ""
    value: float = np.nan


class Outcome(NamedTuple):
    """Of one check."""

    findings: list[Finding]
    n_checked: int
    """The samples of which enough is stated and known for the check to be made."""


@dataclass(frozen=True)
class Checked:
    findings: pd.DataFrame
    """A row for each finding, in the samples' order."""
    samples: pd.DataFrame
    """A row for each sample: what is stated, what was measured, and the checks that it fails."""
    checks: pd.DataFrame
    """A row for each check: `check`, `question`, `n_checked` and `n_findings`."""

    @property
    def verdict(self) -> str:
        n_found, n_samples = self.findings["sample_id"].nunique(), len(self.samples)
        found = f"{n_found:,} of {n_samples:,} samples {'has' if n_found == 1 else 'have'} a finding."
        text = found if n_found else f"No findings in {n_samples:,} sample{'s' * (n_samples != 1)}."
        unmade = self.checks.loc[self.checks["n_checked"] == 0, "check"]
        return f"{text} Too little is stated or known to check: {', '.join(unmade)}." if len(unmade) else text
