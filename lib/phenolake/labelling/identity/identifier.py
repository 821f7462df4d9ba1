"""The fitted identifier, as a lake stores it and as queries use it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from phenolake.labelling.identity.heads import Heads, Readings
from phenolake.labelling.identity.judge import Judge
from phenolake.labelling.identity.odds import class_features
from phenolake.labelling.identity.syllabus import MATERIALS, class_members
from phenolake.labelling.kernels.centroids import Overlap
from phenolake.labelling.kernels.enrichment import Enrichment
from phenolake.labelling.kernels.sex import call_sex, sex_levels
from phenolake.labelling.sample_facts import CELL_LINE, TUMOUR
from phenolake_schemas.labelling import IDENTITIES


class Identified(NamedTuple):
    """Samples first."""

    verdicts: pd.DataFrame
    probabilities: np.ndarray
    offered: np.ndarray
    """Both x classes. A class is not offered to a reference sample whose own fold alone has it."""
    materials: np.ndarray
    """x MATERIALS."""

    @classmethod
    def of(
        cls, judge: Judge, readings: Readings, probabilities: np.ndarray, offered: np.ndarray
    ) -> "Identified":
        tissues = judge.tissues(probabilities, readings)
        arrays = probabilities.astype(np.float32), offered, tissues.materials.astype(np.float32)
        return cls(judge.verdicts(tissues, readings), *arrays)

    def of_rows(self, rows: np.ndarray) -> "Identified":
        return Identified(
            self.verdicts.take(rows).reset_index(drop=True), *(array[rows] for array in self[1:])
        )

    def summary(self, sample_ids: np.ndarray, values: np.ndarray, gene_ids: np.ndarray) -> pd.DataFrame:
        """Rows of `identities`. Sex is read from all of the samples' own values."""
        is_tumour, is_line = self.verdicts["status"] == TUMOUR, self.verdicts["material"] == CELL_LINE
        sex = call_sex(sex_levels(values, gene_ids), is_tumour.to_numpy(), is_line.to_numpy())
        return self.verdicts.assign(sample_id=sample_ids, sex=sex)[IDENTITIES.schema.names]


@dataclass(frozen=True)
class Identifier:
    heads: Heads
    judge: Judge
    organs: np.ndarray
    """Each reference sample's class."""

    def identify(
        self, ranks: np.ndarray, vectors: np.ndarray, similarity: np.ndarray, order: np.ndarray | None = None
    ) -> Identified:
        """From samples' ranks, their vectors in the reference's similarity, and that similarity."""
        heads, odds = self.heads, self.judge.odds
        readings = heads.read(ranks, vectors, similarity, self._classes, order)
        features = class_features(
            readings.cosines, readings.enrichment, self._overlaps, heads.n_series, odds.null
        )
        offered = np.broadcast_to(heads.n_series > 0, readings.enrichment.shape)
        return Identified.of(self.judge, readings, odds.probabilities(features, offered), offered)

    def pruned(self) -> "Identifier":
        """Without the questions that failed validation, which are never asked."""
        judge = self.judge
        valid = ~np.isnan(judge.answers[:, -1])
        kept = np.r_[np.ones(len(judge.classes) + len(MATERIALS), bool), valid]
        questions = judge.questions[valid].reset_index(drop=True)
        return Identifier(
            replace(self.heads, linear=self.heads.linear.only(kept)),
            judge._replace(questions=questions, answers=judge.answers[valid]),
            self.organs,
        )

    @cached_property
    def _classes(self) -> Enrichment:
        return Enrichment.of(class_members(self.organs, len(self.heads.n_series)))

    @cached_property
    def _overlaps(self) -> list[Overlap]:
        return [*map(Overlap.of, self.heads.grams)]
