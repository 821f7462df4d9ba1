"""A sample whose sex contradicts its sheet, its organ, or its subject's other samples."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from phenolake.labelling.kernels.sex import FEMALE, MALE, XIST_ON, Y_OFF, Y_ON
from phenolake.labelling.sample_facts import NORMAL
from phenolake.qc.columns import Columns, among, groups_of
from phenolake.qc.results import Finding, Outcome
from phenolake.text.ontology import Ontology

_SYSTEMS = {"male reproductive system": MALE, "female reproductive system": FEMALE}
_BOTH = "both"
# Y that is weak, as in a tumour that has lost it, still shows a man where the cohort's women have far less.
_WEAK_Y, _OVER_THE_WOMEN, _FEWEST_WOMEN = 0.5, 0.3, 3


def check_sex(samples: Columns, ontology: Ontology) -> Outcome:
    of_organ = np.array([_sex_of_organ(tissue, ontology) for tissue in samples["stated_tissue_id"]], object)
    expected = np.where(samples["stated_sex"] == "", of_organ, samples["stated_sex"])
    sex, subjects = _sex_in_cohort(samples), samples["subject"]
    samples, is_expected = samples.assign(expected=expected, sex=sex), (sex != "") & (expected != "")
    # A pooled sample has both, so only the sheet's own word makes that a finding.
    is_wrong = is_expected & (sex != expected) & ((sex != _BOTH) | (samples["stated_sex"] != ""))
    findings = list(_against_the_sheet(samples, is_wrong, ontology))

    is_known = (subjects != "") & among(sex, (MALE, FEMALE))
    men, women = (set(subjects[is_known & (sex == one)]) for one in (MALE, FEMALE))
    for subject in sorted((men & women) - set(subjects[is_wrong])):
        findings += _against_the_subject(samples.take(is_known & (subjects == subject)))
    repeated = {subject for subject, count in Counter(subjects[is_known]).items() if count > 1}
    return Outcome(findings, int(np.count_nonzero(is_expected | (is_known & among(subjects, repeated)))))


@lru_cache(maxsize=4096)
def _sex_of_organ(tissue_id: str, ontology: Ontology) -> str:
    sexes = {_SYSTEMS.get(ontology.name(above)) for above in ontology.ancestors(tissue_id)} - {None}
    return str(sexes.pop()) if len(sexes) == 1 else ""


def _sex_in_cohort(samples: Columns) -> np.ndarray:
    sex, xist, y = samples["sex"].copy(), samples["xist"], samples["y"]
    women = y[sex == FEMALE]
    if len(women) >= _FEWEST_WOMEN:
        has_y = (y >= max(_WEAK_Y, float(np.median(women)) + _OVER_THE_WOMEN)) & ~(xist >= XIST_ON)
        sex[(sex == "") & has_y & (samples["stated_sex"] == FEMALE)] = MALE
    # With no XIST to go by, a man's tumour without Y is taken to have lost it.
    of_a_man = among(samples["subject"], set(samples["subject"][sex == MALE]) - {""})
    may_be_tumour = (samples["stated_status"] != NORMAL) & samples["may_be_tumour"]
    sex[(sex == FEMALE) & np.isnan(xist) & may_be_tumour & of_a_man] = ""
    sex[(xist >= XIST_ON) & (y >= Y_ON)] = _BOTH
    return sex


def _against_the_sheet(samples: Columns, is_wrong: np.ndarray, ontology: Ontology) -> Iterator[Finding]:
    ids, expected, sex = (samples[name][is_wrong] for name in ("sample_id", "expected", "sex"))
    by_mistake = {mistake: ids[rows].tolist() for mistake, rows in groups_of(expected, sex).items()}
    for sample in samples.where(is_wrong):
        said = f"Stated {sample.stated_sex or ontology.name(sample.stated_tissue_id)}, but"
        if sample.sex == _BOTH:
            text = f"{said} has both XIST and Y genes, as two people's RNA would: {_evidence(sample)}."
        else:
            text = f"{said} looks {sample.sex}: {_evidence(sample)}."
        reverse = by_mistake.get((sample.sex, sample.expected), [])
        partner = reverse[0] if len(reverse) == 1 == len(by_mistake[sample.expected, sample.sex]) else ""
        text += f" It may be swapped with {partner}, which has the opposite mistake." * bool(partner)
        yield Finding(sample.sample_id, "sex", text, sample.expected, sample.sex, partner)


def _against_the_subject(own: Columns) -> Iterator[Finding]:
    """The samples of the rarer sex; all of them where there is no telling."""
    counts = Counter(own["sex"])
    rarest = [sex for sex, count in counts.items() if count == min(counts.values())]
    for sample in own.where(among(own["sex"], rarest)):
        others = own["sample_id"][own["sex"] != sample.sex]
        other = others[0]
        more = f" and {len(others) - 1} more" if len(others) > 1 else ""
        text = (
            f"Looks {sample.sex}, unlike {other}{more} of the same subject, "
            f"{sample.stated_subject}: {_evidence(sample)}."
        )
        yield Finding(sample.sample_id, "sex", text, sample.stated_sex, sample.sex, other)


def _evidence(sample: Any) -> str:
    y = "silent" if sample.y <= Y_OFF else "weak" if sample.y < Y_ON else "on"
    xist = "is not measured" if np.isnan(sample.xist) else f"ranks at {sample.xist:.2f}"
    return f"the Y genes are {y} (rank {np.clip(sample.y, 0, 1):.2f} of 1), and XIST {xist}"
