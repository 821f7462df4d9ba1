"""From readings to answers: the tissue first, then what is wrong with it."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from phenolake.labelling.identity import calibration
from phenolake.labelling.identity.heads import Readings
from phenolake.labelling.identity.odds import ClassOdds, HeldOut
from phenolake.labelling.identity.questions import PART
from phenolake.labelling.identity.syllabus import MATERIALS
from phenolake.labelling.kernels.calibrators import logistic
from phenolake.labelling.sample_facts import CANNOT_TELL, CELL_LINE, DISEASED, NORMAL, TUMOUR

_SURE = 0.9
_MATERIAL_PROBABILITY = 0.7
_WORTH_NAMING = 0.1
_DIGITS = 3


class Tissues(NamedTuple):
    """The first half of an answer, by sample."""

    probabilities: np.ndarray
    """x classes."""
    materials: np.ndarray
    """x MATERIALS."""
    closest: np.ndarray
    is_cultured: np.ndarray
    """A cell line, or cells that are not clearly of one organ."""
    is_called: np.ndarray
    is_solid: np.ndarray
    tumour_scores: np.ndarray
    """Against the closest class; NaN for cells in a solid organ's place, since culture makes any look like a tumour."""


class Judge(NamedTuple):
    classes: pd.DataFrame
    families: pd.DataFrame
    questions: pd.DataFrame
    any_tumour: np.ndarray
    cells: pd.DataFrame
    """The column `cells` of the reference's samples."""
    odds: ClassOdds
    material: np.ndarray
    status: np.ndarray
    """`fit_status` for the blood, then for solid organs."""
    answers: np.ndarray
    """`fit_question` for each question."""

    @classmethod
    def fit(
        cls, held: HeldOut, counted: np.ndarray, examples: np.ndarray, own_cosines: np.ndarray
    ) -> tuple["Judge", np.ndarray]:
        """From the reference samples of the mask `counted`; the tissues' odds from those among `examples`.

        Also gives each of the held samples' probabilities of the classes.
        """
        syllabus, readings, samples = held.syllabus, held.readings, held.syllabus.samples
        answers = [
            calibration.fit_question(samples, scores, syllabus.sides(row) & counted, kind)
            for row, (kind, scores) in enumerate(
                zip(syllabus.questions["kind"], readings.answers.T, strict=True)
            )
        ]
        judge = cls(
            syllabus.classes,
            syllabus.families,
            syllabus.questions,
            syllabus.any_tumour,
            samples[["cells"]],
            ClassOdds.fit(held, counted, examples, own_cosines),
            calibration.fit_material(samples[counted], readings.material[counted]),
            np.empty(0),
            np.reshape(answers, (-1, 3)),
        )
        tissues = judge.tissues(judge.odds.held_out(held), readings)
        groups = (counted & (tissues.is_solid == is_solid) for is_solid in (False, True))
        status = [calibration.fit_status(samples[own], tissues.tumour_scores[own]) for own in groups]
        return judge._replace(status=np.array(status)), tissues.probabilities

    def tissues(self, probabilities: np.ndarray, readings: Readings) -> Tissues:
        materials = calibration.material_probabilities(readings.material, self.material)
        # Where no class is likely at all, the cosine still tells which is closest.
        closest = (probabilities + 1e-9 * readings.cosines[:, 0]).argmax(axis=1)
        is_organ, is_solid, has_cells = (
            self.classes[n].to_numpy(bool)[closest] for n in ("is_organ", "is_solid", "has_cells")
        )
        p_organ = probabilities.max(axis=1)
        p_line, p_no_tissue = materials[:, 2], materials[:, 1:].sum(axis=1)
        is_cultured = (p_line > 0.5) | ((p_no_tissue > 0.5) & ~has_cells & (p_organ < _SURE))
        is_called = is_organ & ~is_cultured & (p_organ >= self.odds.bar)
        is_judged = ~is_cultured & ~(is_solid & (p_no_tissue > _SURE))
        scores = np.where(is_judged, readings.tumour[np.arange(len(closest)), closest], np.nan)
        return Tissues(probabilities, materials, closest, is_cultured, is_called, is_solid, scores)

    def verdicts(self, tissues: Tissues, readings: Readings) -> pd.DataFrame:
        """The columns of `identities` but `sample_id` and `sex`, and `tumour_probability` for checks."""
        p_organ = tissues.probabilities.max(axis=1)
        classes = {name: column.to_numpy()[tissues.closest] for name, column in self.classes.items()}
        tissue = self._organs(tissues, classes)
        slopes, intercepts, tumour_above, normal_below = self.status[tissues.is_solid.astype(int)].T
        p_tumour = logistic(tissues.tumour_scores, slopes, intercepts)
        is_tumour = p_tumour > tumour_above
        disease = _Named.where(is_tumour, *self.any_tumour.tolist(), p_tumour)
        disease.set(
            is_tumour & tissues.is_called, classes["tumour_id"], classes["tumour"], p_tumour * p_organ
        )

        tested = np.where(np.isnan(p_tumour), "", TUMOUR).astype(object)
        is_doubted = np.zeros(len(tested), bool)
        questions = self.questions.to_numpy()[:, :4]
        is_asked = np.isin(questions[:, 0].astype(int), tissues.closest[tissues.is_called])
        for row in np.flatnonzero(is_asked & ~np.isnan(self.answers[:, -1])):
            organ, kind, concept, name = questions[row]
            scores, (*curve, bar) = readings.answers[:, row], self.answers[row]
            asked = tissues.is_called & (tissues.closest == organ) & ~np.isnan(scores)
            asked &= kind == PART or is_tumour == (kind == TUMOUR)
            p = p_organ * logistic(scores, *curve) * (p_tumour if kind == TUMOUR else 1)
            (tissue if kind == PART else disease).set(
                asked & (scores > bar) & (p >= self.odds.bar), concept, name, p
            )
            if kind == DISEASED:
                tested[asked] += f", {name}"
                is_doubted |= asked & (scores > min(bar, -curve[1] / curve[0]))

        is_normal = (
            (tissue.ids != "")
            & classes["has_healthy"].astype(bool)
            & (tested != "")
            & ~is_doubted
            & ~(p_tumour >= normal_below)
        )
        status = np.select([is_tumour, disease.ids != "", is_normal], [TUMOUR, DISEASED, NORMAL], CANNOT_TELL)
        material = _materials(tissues)
        columns = {
            **tissue.columns("tissue"),
            "status": status.astype(object),
            **disease.columns("disease"),
            "material": material,
            "note": self._notes(tissues, readings.nearest, material, np.where(status == NORMAL, tested, "")),
            "tumour_probability": p_tumour.round(_DIGITS),
        }
        return pd.DataFrame(columns)

    def _organs(self, tissues: Tissues, classes: dict[Hashable, np.ndarray]) -> "_Named":
        """The organ that is called, or else the smallest family that is sure."""
        p_organ = tissues.probabilities.max(axis=1)
        tissue = _Named.where(tissues.is_called, classes["concept_id"], classes["name"], p_organ)
        is_open = (
            ~tissues.is_called & ~tissues.is_cultured & (tissues.probabilities.sum(axis=1) > _SURE - 1e-9)
        )
        for concept, name, members in self.families.to_numpy():
            if not is_open.any():
                break
            p = tissues.probabilities[:, members].sum(axis=1)
            tissue.set(is_sure := is_open & (p >= _SURE), concept, name, p)
            is_open &= ~is_sure
        return tissue

    def _notes(
        self, tissues: Tissues, nearest: np.ndarray, materials: np.ndarray, tested: np.ndarray
    ) -> list[str]:
        names, is_organ = self.classes["name"].to_numpy(), self.classes["is_organ"].to_numpy(bool)
        notes = [f"tested for: {diseases.removeprefix(', ')}" if diseases else "" for diseases in tested]
        is_worth, cells_of = (
            is_organ & (tissues.probabilities >= _WORTH_NAMING),
            self.cells["cells"].to_numpy(),
        )
        for row in np.flatnonzero(~tissues.is_called & (tested == "")).tolist():
            p = tissues.probabilities[row]
            best = sorted(is_worth[row].nonzero()[0].tolist(), key=p.item, reverse=True)[:2]
            likely = [f"{names[k]} ({p[k]:.2f})" for k in best]
            if tissues.is_cultured[row]:
                like = "a cell line" if materials[row] == CELL_LINE else "cells"
                cells = cells_of[nearest[row]]
                notes[row] = f"like {like}, not an organ" + (f"; closest: {cells}" if cells else "")
            elif likely:
                notes[row] = f"uncertain; closest: {', '.join(likely)}"
            else:
                notes[row] = "like no tissue of the reference"
        return notes


def _materials(tissues: Tissues) -> np.ndarray:
    # A very pure tumour leans towards cells, so a solid organ's own call raises the bar for saying so.
    is_at_odds = tissues.is_called & tissues.is_solid & (tissues.materials.argmax(axis=1) > 0)
    is_sure = tissues.materials.max(axis=1) >= np.where(is_at_odds, _SURE, _MATERIAL_PROBABILITY)
    return np.where(is_sure, np.take(MATERIALS, tissues.materials.argmax(axis=1)), "").astype(object)


class _Named(NamedTuple):
    ids: np.ndarray
    names: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def where(cls, chosen: np.ndarray, *answer: object) -> "_Named":
        blank = np.full(len(chosen), "", object)
        named = cls(blank, blank.copy(), np.full(len(chosen), np.nan))
        named.set(chosen, *answer)
        return named

    def set(self, chosen: np.ndarray, *answer: object) -> None:
        for column, values in zip(self, answer, strict=True):
            np.copyto(column, np.asarray(values), where=chosen)

    def columns(self, name: str) -> dict[str, np.ndarray]:
        # No validation could show certainty.
        shown = np.minimum(self.probabilities.round(_DIGITS), 1 - 10**-_DIGITS)
        return {name: self.names, f"{name}_id": self.ids, f"{name}_probability": shown}
