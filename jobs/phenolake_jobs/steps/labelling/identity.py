"""The tasks of job `model` that fit the identifier: examples once, heads for each fold, then the judge."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from phenolake.labelling.identity import fitting
from phenolake.labelling.identity.fitting import FoldReadings
from phenolake.labelling.identity.heads import Examples, Heads
from phenolake.labelling.identity.identifier import Identified, Identifier
from phenolake.labelling.identity.judge import Judge
from phenolake.labelling.identity.syllabus import Syllabus
from phenolake.labelling.records import contents_of, load_record
from phenolake.labelling.reference import ReferenceFiles
from phenolake.labelling.spaces import Space
from phenolake.store.manifest import Part
from phenolake_jobs.engine.build import Build
from phenolake_jobs.engine.fingerprints import fingerprint
from phenolake_jobs.engine.output import Output


@dataclass(frozen=True)
class FittedIdentity:
    part: Part
    """It saves the "identifier", the representatives "identified" out of fold, and the readings "held"."""
    heads: list[Part]
    training: np.ndarray
    """Both for each fold, and last the final model's."""


@dataclass(frozen=True)
class IdentityFit:
    """What the tasks of one fit share."""

    files: ReferenceFiles
    syllabus: Syllabus
    folds: np.ndarray
    space: Callable[[int], Space]
    """Each fold's, and with -1 the final one."""
    examples: Part

    @classmethod
    def begin(
        cls,
        build: Build,
        key: str,
        files: ReferenceFiles,
        syllabus: Syllabus,
        folds: np.ndarray,
        space: Callable[[int], Space],
    ) -> "IdentityFit":
        (examples,) = build.run("examples", {fingerprint(key, "examples"): partial(_gather, files, syllabus)})
        return cls(files, syllabus, folds, space, examples)

    def run(self, build: Build, training: np.ndarray) -> FittedIdentity:
        key = fingerprint(self.examples.key, training)
        tasks = {
            fingerprint(key, model): partial(self._fit_heads, model, mask)
            for model, mask in enumerate(training)
        }
        heads = build.run("tissues and tumours", tasks)
        (part,) = build.run("calibration", {key: partial(self._fit_judge, heads, training[-1])})
        return FittedIdentity(part, heads, training)

    def _fit_heads(self, model: int, training: np.ndarray, out: Output) -> None:
        examples, space = load_record(Examples, out.storage, self.examples, "examples"), self.space(model)
        heads = Heads.fit(self.syllabus, examples, space.vectors(examples.rows), training)
        if len(rows := np.flatnonzero(self.folds == model)):
            save_record(
                out, "fold", fitting.read_fold(self.files, self.syllabus, heads, space, training, rows)
            )
        else:
            out.save("own_cosines", fitting.own_cosines(self.syllabus, examples, heads))
        if self.files.is_large or not len(rows):
            save_record(out, "heads", heads)

    def _fit_judge(self, parts: list[Part], trusted: np.ndarray, out: Output) -> None:
        storage = out.storage
        held = fitting.held_out(
            self.syllabus,
            self.folds,
            [load_record(FoldReadings, storage, part, "fold") for part in parts[:-1]],
        )
        examples, cosines = (
            storage.array(self.examples.saved["examples_rows"]),
            storage.array(parts[-1].saved["own_cosines"]),
        )
        judge, probabilities = Judge.fit(held, trusted, examples, cosines)
        heads, organs = (
            load_record(Heads, storage, parts[-1], "heads"),
            self.syllabus.samples["organ"].to_numpy(),
        )
        save_record(out, "identifier", Identifier(heads, judge, organs).pruned())
        save_record(out, "identified", Identified.of(judge, held.readings, probabilities, held.offered))
        save_record(out, "held", held)
        if self.files.is_large:
            save_record(out, "judge", judge)


def _gather(files: ReferenceFiles, syllabus: Syllabus, out: Output) -> None:
    save_record(out, "examples", fitting.gather_examples(files, syllabus))


def save_record(out: Output, name: str, record: Any) -> None:
    for field, content in contents_of(record, name):
        out.save(field, content)
