"""A sample that holds a second tissue beside its own."""

import numpy as np

from phenolake.labelling.sample_facts import TISSUE
from phenolake.qc.checks.tissues import Tissues
from phenolake.qc.columns import Columns
from phenolake.qc.kernels.mixtures import find_mixtures
from phenolake.qc.organs import are_kin
from phenolake.qc.results import Finding, Outcome
from phenolake.qc.standards import Standards

# The share, and the level of its markers, at which a sample's own tissue is surely there.
_OWN_SHARE, _OWN_LEVEL = 0.25, 0.15
_NEARLY_ALL = 0.65
_USUAL_IN, _FEWEST_USUAL = 0.1, 3
_MOST_NAMED = 3


def check_mixtures(
    samples: Columns,
    tpm: np.ndarray,
    tissues: Tissues,
    standards: Standards,
    swaps: Columns,
    asked: np.ndarray,
) -> tuple[Outcome, Columns]:
    """Also returns `swaps` as they then stand.

    A mixture may look more like its minor part, so a seeming swap is a mixture if the stated tissue is there.
    And a second tissue that is nearly all of the sample is a swap.
    """
    mixed, n_checked = _second_tissues(samples, tpm, tissues, standards, asked)
    found, p, evidence = (swaps[column].copy() for column in ("found", "p", "evidence"))
    findings, name = [], tissues.ontology.name
    for row, own, parts, has_own in mixed:
        sample = samples.row(row)
        (second, share), *_ = parts.items()
        if found[row] and not (has_own or (swaps["is_at_home"][row] and share < 0.5)):
            continue
        if not tissues.stated[row]:
            if not (has_own or (sample.tissue and share < 0.5)):
                continue
            if share > 0.5:
                own, second, share, parts = second, own, 1 - share, {own: 1 - share}
        elif share >= _NEARLY_ALL and not has_own and not tissues.p_stated[row] > 0.5:
            found[row], p[row], evidence[row] = second, np.nan, f"about {share:.0%} of its transcripts"
            continue
        found[row] = ""
        listed = " and ".join(f"about {part:.0%} {name(organ)}" for organ, part in parts.items())
        text = f"Holds {listed} beside its {sample.stated_tissue or name(own)}: "
        text += f"most genes that set {name(second)} apart are expressed."
        text += "" if sample.is_sequenced else " On an array the share is rough."
        stated = sample.stated_tissue
        findings.append(Finding(sample.sample_id, "mixture", text, stated, name(second), "", round(share, 2)))
    return Outcome(findings, n_checked), swaps.assign(found=found, p=p, evidence=evidence)


def _second_tissues(
    samples: Columns, tpm: np.ndarray, tissues: Tissues, standards: Standards, asked: np.ndarray
) -> tuple[list[tuple[int, str, dict[str, float], bool]], int]:
    """Of each sample with any: its row, its own organ, their shares, and whether its own is there too."""
    profiles, organs = standards.profiles, standards.organs
    if profiles is None:
        return [], 0
    own = standards.places_of(np.where(tissues.stated != "", tissues.stated, tissues.likeliest))
    rows = np.flatnonzero(asked & (samples["stated_material"] == TISSUE) & (own >= 0))
    is_sequenced, own = samples["is_sequenced"][rows], own[rows]
    shares = find_mixtures(profiles, tpm[rows], is_sequenced, own).shares
    for tissue in np.unique(own):
        # What a good many of an organ's samples hold of a kindred one is usual, as intestine is in the stomach.
        counts = np.count_nonzero(shares[own == tissue], axis=0)
        for other in np.flatnonzero(counts >= max(_FEWEST_USUAL, _USUAL_IN * (own == tissue).sum())):
            if are_kin(organs[tissue], organs[other], tissues.ontology):
                shares[(own == tissue) & (shares[:, other] < _NEARLY_ALL), other] = 0
    mixed = np.flatnonzero(shares.any(axis=1))
    if not len(mixed):
        return [], len(rows)
    back = find_mixtures(profiles, tpm[rows[mixed]], is_sequenced[mixed], shares[mixed].argmax(axis=1))
    places = np.arange(len(mixed)), own[mixed]
    has_own = (back.shares[places] >= _OWN_SHARE) & (back.levels[places] >= _OWN_LEVEL)
    parts = [
        {organs[tissue]: float(found[tissue]) for tissue in np.argsort(-found)[:_MOST_NAMED] if found[tissue]}
        for found in shares[mixed]
    ]
    return list(zip(rows[mixed], organs[own[mixed]], parts, has_own, strict=True)), len(rows)
