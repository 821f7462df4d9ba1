"""A cell line where tissue was stated, and a tumour where a normal sample was, or the reverse."""

import numpy as np

from phenolake.labelling.sample_facts import CELL_LINE, CELLS, NORMAL, TISSUE, TUMOUR
from phenolake.qc.columns import Columns, among
from phenolake.qc.results import Finding, Outcome

_CELL_LINE = 0.6
_MOSTLY = 0.75
_FEWEST_PEERS = 4
# Tissue beside a tumour, and a tumour of few tumour cells, often lean the other way.
_PLAIN, _LEAST_DOUBT, _ACROSS = 0.99, 0.2, 0.85


def check_cell_lines(samples: Columns) -> Outcome:
    """Where nothing is stated, a cohort that is nearly all tissue stands in for the sheet."""
    is_silent = (samples["stated_tissue_id"] == "") & (samples["stated_material"] == TISSUE)
    is_stated = ~is_silent & (samples["stated_material"] == TISSUE)
    # A patient's leukaemia is stated as cells. Other cells may be cultured, and so rightly look like a line.
    is_stated |= (samples["stated_material"] == CELLS) & (samples["stated_status"] == TUMOUR)
    n_tissues = (samples["material"] == TISSUE).sum()
    asked = is_stated | (is_silent & (n_tissues >= max(_FEWEST_PEERS, _MOSTLY * len(samples))))
    findings = []
    for sample in samples.where(asked & (samples["cell_line_probability"] >= _CELL_LINE)):
        p = min(sample.cell_line_probability, 0.99)
        looks = f"like a cell line (probability {p:.2f})"
        if is_stated[sample.row]:
            text = f"Stated {sample.stated_tissue or 'tumour cells'}, but looks {looks}, not like tissue."
        else:
            text = f"Looks {looks}, while {n_tissues} others look like tissue."
        findings.append(
            Finding(sample.sample_id, "cell_line", text, sample.stated_tissue, CELL_LINE, value=p)
        )
    return Outcome(findings, int((asked & (samples["material"] != "")).sum()))


def check_status(samples: Columns, sketches: np.ndarray) -> Outcome:
    """A sample must be plainly of the other kind, or lie among the cohort's own samples of that kind."""
    asked = among(samples["stated_status"], (TUMOUR, NORMAL)) & (samples["stated_material"] != CELL_LINE)
    samples, sketches = samples.take(asked), sketches[asked]
    is_tumour, p = samples["stated_status"] == TUMOUR, samples["tumour_probability"]
    p_wrong = np.where(is_tumour, 1 - p, p)
    is_plain = (p_wrong >= _PLAIN) & (samples["status"] == np.where(is_tumour, NORMAL, TUMOUR))
    is_among = np.zeros(len(samples), bool)
    for rows in samples.groups("series", "platform", "stated_tissue_id"):
        if min(is_tumour[rows].sum(), (~is_tumour[rows]).sum()) >= _FEWEST_PEERS:
            sides = [rows[is_tumour[rows] == side] for side in (True, False)]
            is_among[rows] = _among_the_others(sketches[rows], is_tumour[rows])
            # Where most of one kind look wrong and the other kind looks right, the reference does not know this tumour.
            is_plain[rows] &= len({np.mean(p_wrong[side] > 0.5) > 0.5 for side in sides}) == 1
    is_among &= ~(p_wrong < _LEAST_DOUBT)
    wrong, findings = is_plain | is_among, []
    for sample in samples.where(wrong):
        stated, other, found = (
            (TUMOUR, "normal", NORMAL) if is_tumour[sample.row] else ("normal", TUMOUR, TUMOUR)
        )
        p_tumour = np.clip(sample.tumour_probability, 0.01, 0.99)
        evidence = [f"it lies among the cohort's {other} samples"] * bool(is_among[sample.row])
        evidence += [f"the probability of a tumour is {p_tumour:.2f}"] * bool(np.isfinite(p_tumour))
        text = f"Stated {stated}, but looks like {other} tissue: {', and '.join(evidence)}."
        partner = _partner(sample.row, samples, wrong)
        text += f" It may be swapped with {partner}, which has the opposite mistake." * bool(partner)
        findings.append(
            Finding(sample.sample_id, "status", text, sample.stated_status, found, partner, p_tumour)
        )
    return Outcome(findings, int(np.count_nonzero(~np.isnan(p) | is_among)))


def _among_the_others(sketches: np.ndarray, is_tumour: np.ndarray) -> np.ndarray:
    """By each sample's place on the line from its own kind's median to the other's, if that line parts the kinds."""
    normal, tumour = (np.median(sketches[is_tumour == side], axis=0) for side in (False, True))
    along = (sketches - normal) @ (tumour - normal) / (np.square(tumour - normal).sum() + 1e-12)
    away = np.where(is_tumour, 1 - along, along)
    return (away >= _ACROSS) & (np.mean(away < 0.4) >= _MOSTLY)


def _partner(row: int, samples: Columns, wrong: np.ndarray) -> str:
    """The one sample with the opposite mistake, of the same subject or else of the same tissue."""
    for column in (samples["subject"], samples["stated_tissue_id"]):
        alike = np.flatnonzero(wrong & (column == column[row]))
        if column[row] and len(alike) == 2 == len(set(samples["stated_status"][alike])):
            return str(samples["sample_id"][alike[alike != row][0]])
    return ""
