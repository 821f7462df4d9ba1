"""A cohort, measured and identified, beside what is stated of it; and all of its checks."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from phenolake.labelling.identity.identifier import Identified
from phenolake.labelling.identity.syllabus import MATERIALS
from phenolake.labelling.kernels.sex import SexLevels, call_sex
from phenolake.labelling.reference import rows_among
from phenolake.labelling.sample_facts import CELL_LINE, NORMAL, TISSUE, TUMOUR
from phenolake.qc.checks.duplicates import check_duplicates
from phenolake.qc.checks.kinds import check_cell_lines, check_status
from phenolake.qc.checks.mixtures import check_mixtures
from phenolake.qc.checks.outliers import distant_samples, failed_samples
from phenolake.qc.checks.sex import check_sex
from phenolake.qc.checks.tissues import Tissues, contradicted, tissue_findings
from phenolake.qc.columns import Columns, among, groups_of
from phenolake.qc.kernels.closeness import COPY_WITHIN, Nearest, nearest, shortened
from phenolake.qc.measuring import Measured
from phenolake.qc.results import CHECKS, Checked, Finding, Outcome
from phenolake.qc.standards import Standards
from phenolake.text.ontology import Ontology

_SHOWN = [
    *("sample_id", "checks", "stated_tissue", "tissue", "stated_status", "status", "material"),
    *("stated_sex", "sex", "xist", "y", "genes_detected", "correlation", "is_reference"),
]


class Cohort(NamedTuple):
    """All in one order of samples."""

    stated: pd.DataFrame
    """`sample_id`, `series`, `platform`, and what `statements.STATED` lists."""
    measured: Measured
    identified: Identified

    @classmethod
    def of(cls, stated: pd.DataFrame, batches: Sequence[tuple[Measured, Identified]]) -> "Cohort":
        measured, identified = zip(*batches, strict=True)
        verdicts, *arrays = zip(*identified, strict=True)
        joined = Identified(pd.concat(verdicts, ignore_index=True), *map(np.vstack, arrays))
        return cls(stated.reset_index(drop=True), Measured.joined(measured), joined)


class _Known(NamedTuple):
    """All that is known of some samples, each by itself."""

    samples: Columns
    tissues: Tissues
    sketches: np.ndarray
    tpm: np.ndarray

    def take(self, rows: np.ndarray) -> "_Known":
        return _Known(self.samples.take(rows), self.tissues.take(rows), self.sketches[rows], self.tpm[rows])

    def neighbours(self) -> Nearest:
        return nearest(self.sketches, self.sketches, np.arange(len(self.sketches)))


class Checker(NamedTuple):
    standards: Standards
    classes: pd.DataFrame
    """The identifier's."""
    ontology: Ontology

    def check(self, cohort: Cohort, refused: Mapping[str, str] | None = None) -> Checked:
        """`refused` are further samples, which could not even be measured, with the reason."""
        known = self._known(cohort)
        neighbours = known.neighbours()
        outcomes, correlation = self._outcomes(known, neighbours), 1 - neighbours.distances[:, 0]
        samples = pd.DataFrame(known.samples.arrays).assign(
            correlation=np.nan_to_num(correlation, neginf=np.nan)
        )
        unread = [
            Finding(name, "outlier", f"Cannot be checked: {why}.") for name, why in (refused or {}).items()
        ]
        samples = pd.concat([samples, pd.DataFrame({"sample_id": list(refused)})] if refused else [samples])
        outcomes["outlier"] = Outcome(outcomes["outlier"].findings + unread, len(samples))
        return _as_tables(samples.reset_index(drop=True), outcomes)

    def findings_by_series(self, cohort: Cohort) -> pd.DataFrame:
        """Each series is checked as a cohort of its own, by id, so that the samples' order does not matter."""
        known = self._known(cohort)
        found: list[Outcome] = []
        order = cohort.stated.sort_values(["series", "sample_id"]).index.to_numpy()
        for rows in groups_of(known.samples["series"][order]).values():
            series = known.take(order[rows])
            found += self._outcomes(series, series.neighbours()).values()
        return _findings_table(found, known.samples["sample_id"][order])

    def _known(self, cohort: Cohort) -> _Known:
        tissues = Tissues.of(cohort.stated["tissue_id"], cohort.identified, self.classes, self.ontology)
        return _Known(
            Columns.of(self._described(cohort)), tissues, cohort.measured.sketches, cohort.measured.tpm
        )

    def _outcomes(self, known: _Known, neighbours: Nearest) -> dict[str, Outcome]:
        n_samples, failed = len(known.samples), failed_samples(known.samples, neighbours)
        if failed:
            known = known.take(~among(known.samples["sample_id"], {finding.sample_id for finding in failed}))
            neighbours = known.neighbours()
        outcomes = dict.fromkeys(CHECKS, Outcome([], 0))
        if len(known.samples):
            outcomes |= self._of_sound_samples(known, neighbours)
        return outcomes | {"outlier": Outcome(failed + outcomes["outlier"].findings, n_samples)}

    def _of_sound_samples(self, known: _Known, neighbours: Nearest) -> dict[str, Outcome]:
        """One mistake sets off several checks, so each passes over what an earlier one has explained."""
        samples, tissues = known.samples, known.tissues

        def without(*outcomes: Outcome) -> np.ndarray:
            return ~among(
                samples["sample_id"], {f.sample_id for outcome in outcomes for f in outcome.findings}
            )

        lines = check_cell_lines(samples)
        sketches, is_tissue = shortened(known.sketches), without(lines)
        doubts = contradicted(samples, tissues, sketches, neighbours, is_tissue)
        mixtures, doubts = check_mixtures(samples, known.tpm, tissues, self.standards, doubts, is_tissue)
        swaps = tissue_findings(samples, tissues, doubts)
        is_plain = without(lines, swaps, mixtures)
        strangers = tissues.strangers(samples, is_plain)
        plain = set(samples["sample_id"][is_plain & without(Outcome(strangers, 0))])
        distant = [finding for finding in distant_samples(samples, neighbours) if finding.sample_id in plain]
        return {
            "tissue": swaps,
            "status": check_status(samples.take(is_plain), sketches[is_plain]),
            "sex": check_sex(samples, self.ontology),
            "mixture": mixtures,
            "duplicate": check_duplicates(samples, neighbours),
            "cell_line": lines,
            "outlier": Outcome(strangers + distant, len(samples)),
        }

    def _described(self, cohort: Cohort) -> pd.DataFrame:
        """One table of all that is known of each sample."""
        stated, verdicts = cohort.stated, cohort.identified.verdicts
        own = ["sample_id", "series", "platform"]
        known = [
            stated[own],
            stated.drop(columns=own).add_prefix("stated_"),
            cohort.measured.samples,
            verdicts,
        ]
        samples = pd.concat(known, axis=1)
        materials = dict(zip(MATERIALS, cohort.identified.materials.T, strict=True))
        is_line = (stated["material"] == CELL_LINE) | (verdicts["material"] == CELL_LINE)
        is_tumour = (stated["status"] == TUMOUR) | ((stated["status"] == "") & (verdicts["status"] == TUMOUR))
        levels = SexLevels(samples["xist"].to_numpy(), samples["y"].to_numpy())
        return samples.assign(
            stated_tissue=stated["tissue_id"].map(self.ontology.name),
            # Studies number their subjects alike.
            subject=(stated["series"] + "|" + stated["subject"]).where(stated["subject"] != "", ""),
            cell_line_probability=materials[CELL_LINE],
            is_culture=is_line | (stated["material"] != TISSUE) | (materials[TISSUE] < materials[CELL_LINE]),
            may_be_tumour=is_tumour | ((stated["status"] == "") & (verdicts["status"] != NORMAL)),
            sex=call_sex(levels, is_tumour.to_numpy(), is_line.to_numpy()),
            **self._against_the_reference(stated["sample_id"], shortened(cohort.measured.sketches)),
        )

    def _against_the_reference(self, sample_ids: pd.Series, sketches: np.ndarray) -> dict[str, np.ndarray]:
        standards = self.standards
        namesakes = rows_among(sample_ids, standards.sample_ids)
        apart = np.square(sketches - standards.sketches[namesakes]).sum(axis=1)
        is_itself = (namesakes >= 0) & (apart < 20 * COPY_WITHIN)
        found = standards.nearest(sketches, np.where(is_itself, namesakes, -1))
        return {
            "is_reference": is_itself,
            "reference_id": standards.sample_ids.take(found.rows[:, 0]).to_numpy(zero_copy_only=False),
            "reference_series": standards.series.take(found.rows[:, 0]).to_numpy(zero_copy_only=False),
            "reference_distance": found.distances[:, 0],
            "reference_spacing": found.distances[:, -1],
        }


def _findings_table(outcomes: Iterable[Outcome], sample_ids: np.ndarray) -> pd.DataFrame:
    """In the order of the samples."""
    rows = [finding for outcome in outcomes for finding in outcome.findings]
    findings = pd.DataFrame(rows, columns=Finding._fields, dtype=object).astype({"value": float})
    order = pd.Index(sample_ids).drop_duplicates().get_indexer(findings["sample_id"])
    return findings.take(np.argsort(order, kind="stable")).reset_index(drop=True).round({"value": 4})


def _as_tables(samples: pd.DataFrame, outcomes: dict[str, Outcome]) -> Checked:
    findings = _findings_table(outcomes.values(), samples["sample_id"].to_numpy())
    failing = samples["sample_id"].map(findings.groupby("sample_id")["check"].agg("|".join))
    samples = samples.assign(checks=failing.astype(object), is_reference=samples["is_reference"].eq(True))[
        _SHOWN
    ]
    samples = samples.where(samples.notna() | (samples.dtypes != "object"), "")
    counts = [
        (name, CHECKS[name], outcome.n_checked, len(outcome.findings)) for name, outcome in outcomes.items()
    ]
    checks = pd.DataFrame(counts, columns=["check", "question", "n_checked", "n_findings"])
    return Checked(findings, samples, checks)
