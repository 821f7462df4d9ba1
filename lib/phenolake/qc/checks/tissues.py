"""A sample of another organ than its sheet says. The reference has a vote, and so has the cohort itself."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from phenolake.labelling.identity.identifier import Identified
from phenolake.labelling.identity.syllabus import organ_of
from phenolake.labelling.sample_facts import CELL_LINE, TUMOUR
from phenolake.qc.columns import Columns, by_group, groups_of
from phenolake.qc.kernels.closeness import Nearest, from_centres
from phenolake.qc.organs import agreement, are_kin, regions_among
from phenolake.qc.results import Finding, Outcome
from phenolake.text.ontology import Ontology

# Another organ's least probability, and the most that the stated one may have: with nothing else to go by; where
# the sample's peers are recognised; where its neighbours are that other organ; and where it is far from its peers.
_ALONE, _AMONG_PEERS, _SECONDED, _APART = (0.9, 0.01), (0.9, 0.1), (0.5, 0.3), (0.3, 0.15)
_APART_BY, _NEARER_BY = 2.5, 1.5
_MOSTLY, _FEWEST_PEERS = 0.8, 4
_PARTNERS_NAMED = 3
_BY_SAMPLE = ("stated", "p_stated", "likeliest", "other", "p_other")


class Tissues(NamedTuple):
    """By sample: what the reference says of its organ, beside what is stated."""

    stated: np.ndarray
    """The stated tissue's organ, or ""."""
    p_stated: np.ndarray
    """NaN where the reference does not know that organ."""
    likeliest: np.ndarray
    other: np.ndarray
    """The likeliest organ that does not agree with the stated one."""
    p_other: np.ndarray
    regions: set[str]
    ontology: Ontology

    @classmethod
    def of(
        cls, tissues: pd.Series, identified: Identified, classes: pd.DataFrame, ontology: Ontology
    ) -> "Tissues":
        ids = np.append(classes["concept_id"].to_numpy(object), "")
        may_be, is_allowed = agreement(tissues, classes["concept_id"], ontology)
        p = np.pad(identified.probabilities * classes["is_organ"].to_numpy(bool), ((0, 0), (0, 1)))
        is_known = (may_be & identified.offered).any(axis=1)
        p_stated = np.where(is_known, (identified.probabilities * may_be).sum(axis=1), np.nan)
        others = p * ~np.pad(is_allowed, ((0, 0), (0, 1)))
        stated = tissues.map({one: one and organ_of(one, ontology) for one in tissues.unique()}).to_numpy(
            object
        )
        return cls(
            stated,
            p_stated,
            ids[p.argmax(axis=1)],
            ids[others.argmax(axis=1)],
            others.max(axis=1),
            regions_among(set(ids), ontology),
            ontology,
        )

    def take(self, rows: np.ndarray) -> "Tissues":
        return self._replace(**{name: getattr(self, name)[rows] for name in _BY_SAMPLE})

    def strangers(self, samples: Columns, asked: np.ndarray) -> list[Finding]:
        """Where no tissue is stated and nearly all samples are of one organ, those that are clearly of another."""
        is_silent = asked & (self.stated == "") & (samples["stated_cell_type_id"] == "")
        ((organ, count),) = Counter(self.likeliest[is_silent]).most_common(1) or [("", 0)]
        if count < max(_FEWEST_PEERS, _MOSTLY * is_silent.sum()):
            return []
        usual, findings = self.ontology.name(organ), []
        for row in np.flatnonzero(is_silent & (self.other != organ) & (self.p_other >= _ALONE[0])):
            found, p = self.ontology.name(self.other[row]), min(self.p_other[row], 0.99)
            text = f"Looks like {found} (probability {p:.2f}), while {count} others look like {usual}."
            findings.append(Finding(samples["sample_id"][row], "outlier", text, found=found, value=p))
        return findings


def contradicted(
    samples: Columns, tissues: Tissues, sketches: np.ndarray, neighbours: Nearest, asked: np.ndarray
) -> Columns:
    """By sample, whether it `is_checked`; the organ `found` in place of the stated one, or ""; and the evidence."""
    stated, p_stated, p_other = tissues.stated, tissues.p_stated, tissues.p_other
    is_asked = asked & (samples["stated_material"] != CELL_LINE) & (stated != "")
    groups, organs = pd.factorize(np.where(is_asked, stated, np.nan))
    distances = np.column_stack([from_centres(sketches, groups), np.full(len(groups), np.inf)])
    rows = np.arange(len(samples))
    own, distances[rows, groups] = distances[rows, groups], np.inf
    closest, to_closest = distances.argmin(axis=1), distances.min(axis=1)

    peers = list(groups_of(groups).values())
    usual = by_group(np.median, own, peers)
    n_right, n_peers = by_group(np.sum, p_stated > p_other, peers), by_group(len, own, peers)
    is_apart, has_peers = own > _APART_BY * usual, (n_right > 0) & (2 * n_right >= n_peers - 1)
    organs = np.append(organs, "")
    radii = np.full(len(organs), np.nan)
    radii[groups[is_asked]] = usual[is_asked]
    is_nearer = np.where(
        np.isfinite(own), own > _NEARER_BY * to_closest, to_closest < _APART_BY * radii[closest]
    )
    is_backed = is_apart | (is_nearer & (organs[closest] == tissues.other))
    near = np.where(np.isfinite(neighbours.distances), stated[neighbours.rows], "")
    is_among = (near[:, 0] != "") & (near[:, 0] != stated) & (near[:, 1:] == near[:, :1]).any(axis=1)
    is_among &= (near[:, :1] == near[neighbours.rows[:, 0]]).sum(axis=1) >= 2
    n_at_home = by_group(np.sum, near[:, 0] == stated, peers)
    is_astray = is_among & (n_at_home >= np.maximum(_FEWEST_PEERS, 0.7 * n_peers))
    is_kin = [are_kin(*pair, tissues.ontology) for pair in zip(stated, tissues.other, strict=True)]
    is_seconded = is_among & (near[:, 0] == tissues.other) & ~np.array(is_kin)
    bars = [_APART, _SECONDED, _AMONG_PEERS]
    least, most = np.select([is_backed[:, None], is_seconded[:, None], has_peers[:, None]], bars, _ALONE).T
    by_reference = (p_other >= least) & ((p_stated <= most) | (np.isnan(p_stated) & is_apart))
    is_doubted = ~(p_stated > np.maximum(p_other, _APART[1]))
    by_cohort = [is_doubted & is_apart & is_nearer, is_doubted & is_astray]

    found = np.select(
        [~is_asked, by_reference, *by_cohort], ["", tissues.other, organs[closest], near[:, 0]], ""
    )
    is_plain = (found == tissues.other) & (p_other >= _ALONE[0])
    for row in np.flatnonzero(found != ""):
        # A region such as the head has many tissues, so only the cohort can speak against it, or for it.
        is_vague = not (is_nearer[row] or is_astray[row]) and not tissues.regions.isdisjoint(
            [stated[row], found[row]]
        )
        if is_vague or _is_tumours_doing(samples.row(row), found[row], is_plain[row], tissues.ontology):
            found[row] = ""
    columns = {
        "is_checked": is_asked & (~np.isnan(p_stated) | np.isfinite(own)),
        "found": found,
        "p": np.where(found == tissues.other, np.minimum(p_other, 0.99), np.nan),
        "is_nearer": (is_nearer & (found == organs[closest])) | (is_among & (found == near[:, 0])),
        "is_at_home": np.isfinite(own) & ~is_nearer,
        "evidence": np.full(len(found), "", object),
    }
    return Columns(**columns)


def _is_tumours_doing(sample: Any, found: str, is_plain: bool, ontology: Ontology) -> bool:
    """Tumours of kindred organs look alike; and colon cancer may have been sampled in the liver."""
    if sample.stated_status != TUMOUR:
        return False
    disease, names = (
        sample.stated_disease_id,
        {f"{ontology.name(found)} {head}" for head in ("cancer", "neoplasm")},
    )
    has_spread = any(ontology.name(concept) in names for concept in (disease, *ontology.ancestors(disease)))
    return has_spread or (not is_plain and are_kin(sample.stated_tissue_id, found, ontology))


def tissue_findings(samples: Columns, tissues: Tissues, swaps: Columns) -> Outcome:
    samples = samples.assign(**swaps.arrays, organ=tissues.stated, p_stated=tissues.p_stated)
    by_mistake, findings = groups_of(tissues.stated, swaps["found"]), []
    for sample in samples.where(swaps["found"] != ""):
        found, evidence = tissues.ontology.name(sample.found), [sample.evidence] * bool(sample.evidence)
        if not np.isnan(sample.p):
            against = "" if np.isnan(sample.p_stated) else f", against {sample.p_stated:.2f}"
            evidence.append(f"probability {sample.p:.2f}{against}")
        evidence += [f"it is nearer to the cohort's {found} samples"] * bool(sample.is_nearer)
        text = f"Stated {sample.stated_tissue}, but looks like {found} ({'; '.join(evidence)})."
        # Tubes that are handled one after the other are the likeliest to be swapped.
        reverse = np.array(by_mistake.get((sample.found, sample.organ), []), int)
        partners = samples["sample_id"][
            reverse[np.abs(reverse - sample.row).argsort()[:_PARTNERS_NAMED]]
        ].tolist()
        if partners:
            text += f" It may be swapped with {' or '.join(partners)}, where the mistake is the opposite."
        partner = partners[0] if partners else ""
        findings.append(
            Finding(sample.sample_id, "tissue", text, sample.stated_tissue, found, partner, sample.p)
        )
    return Outcome(findings, int(swaps["is_checked"].sum()))
