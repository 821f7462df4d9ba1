"""The others: those samples of a large reference that are not its representatives.

Each is read by the model of its series' fold, so that it too is judged as if it were new.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from phenolake.labelling.held_out import score_fold
from phenolake.labelling.identity.heads import Heads
from phenolake.labelling.identity.identifier import Identified, Identifier
from phenolake.labelling.identity.judge import Judge
from phenolake.labelling.kernels.enrichment import Enrichment
from phenolake.labelling.kernels.second_pass import Context, second_pass
from phenolake.labelling.model import IDENTITY, Model
from phenolake.labelling.records import load_record
from phenolake.labelling.reference import Reference, ReferenceFiles, reference_files
from phenolake.labelling.scoring import CONTEXTS, Evidence
from phenolake.labelling.spaces import Space, ranks_of
from phenolake.store.manifest import Part
from phenolake.store.snapshot import Snapshot
from phenolake_jobs.engine.build import Build
from phenolake_jobs.engine.fingerprints import fingerprint
from phenolake_jobs.engine.output import Output
from phenolake_jobs.steps.labelling.identity import FittedIdentity, save_record

OTHER_IDENTITIES = "other_identities"
FOLD_AXES = "fold_axes"
FOLD_CONTEXTS = "fold_contexts"

_ROWS_PER_SPAN = 1 << 14
_SAMPLES_AT_ONCE = 256


def models_of(whole: Reference, folds: np.ndarray) -> np.ndarray:
    """For each sample, its series' fold; or the number after the last fold, the final model's, if it has none."""
    series = whole.samples["series"].to_numpy()
    model_of = np.full(series.max() + 1, folds.max() + 1, np.int32)
    model_of[series[whole.files.representatives()]] = folds
    return model_of[series]


def identify_others(
    build: Build,
    whole: ReferenceFiles,
    models: np.ndarray,
    space: Callable[[int], Space],
    fitted: FittedIdentity,
) -> list[Part]:
    """Parts that save some "rows" of the reference and those "identified". A value is the first and last row."""
    others = np.setdiff1d(np.arange(len(models)), whole.representatives())
    groups = pd.Series(others).groupby([others // _ROWS_PER_SPAN, models[others]]).indices
    tasks = {
        fingerprint(fitted.part.key, others[own]): partial(
            _identify, whole, space, fitted, int(models[others[own[0]]]), others[own]
        )
        for own in groups.values()
    }
    return build.run("identifying samples", tasks)


def _identify(
    whole: ReferenceFiles,
    spaces: Callable[[int], Space],
    fitted: FittedIdentity,
    model: int,
    rows: np.ndarray,
    out: Output,
) -> list[int]:
    storage, space, pieces = out.storage, spaces(model), []
    identifier = Identifier(
        load_record(Heads, storage, fitted.heads[model], "heads"),
        load_record(Judge, storage, fitted.part, "judge"),
        storage.array(fitted.part.saved["identifier_organs"]),
    ).pruned()
    for own in np.array_split(rows, -(-len(rows) // _SAMPLES_AT_ONCE)):
        ranks = ranks_of(whole, own)
        vectors = space.metric.embed(ranks)
        similarity = space.similarity(vectors)
        similarity[:, ~fitted.training[model]] = np.nan
        pieces.append(identifier.identify(ranks, vectors, similarity))
    out.save("rows", rows)
    save_record(out, "identified", joined(pieces))
    return [int(rows[0]), int(rows[-1])]


def joined(pieces: list[Identified]) -> Identified:
    verdicts, *arrays = zip(*pieces, strict=True)
    return Identified(pd.concat(verdicts, ignore_index=True), *map(np.vstack, arrays))


@dataclass(frozen=True)
class MemberIdentities:
    """What each reference sample was taken for without its series. It pickles small, so tasks carry it."""

    reference: ReferenceFiles
    identity: Part
    others: list[Part]

    @classmethod
    def of(cls, lake: Snapshot) -> "MemberIdentities":
        reference = reference_files(lake)
        assert reference is not None
        return cls(reference, lake.parts(IDENTITY)[0], lake.parts(OTHER_IDENTITIES))

    def of_rows(self, rows: np.ndarray) -> Identified:
        storage, places, pieces = self.reference.storage, [], []
        near = [part for part in self.others if ((rows >= part.value[0]) & (rows <= part.value[1])).any()]
        stored = [self.reference.representatives(), *(storage.array(part.saved["rows"]) for part in near)]
        for part, has in zip([self.identity, *near], stored, strict=True):
            if len(here := np.flatnonzero(np.isin(rows, has))):
                places.append(here)
                identified = load_record(Identified, storage, part, "identified")
                pieces.append(identified.of_rows(has.searchsorted(rows[here])))
        return joined(pieces).of_rows(np.argsort(np.concatenate(places)))


@dataclass(frozen=True)
class FoldFiles:
    """Where the folds' models lie, if the reference has others. It pickles small, so tasks carry it."""

    axes: list[Part]
    contexts: list[Part]

    @classmethod
    def of(cls, lake: Snapshot) -> "FoldFiles":
        return cls(lake.parts(FOLD_AXES), lake.parts(FOLD_CONTEXTS))


class MemberEvidence:
    """Each reference sample's scores without its series: stored for representatives, worked out for the others."""

    def __init__(self, folds: FoldFiles, model: Model) -> None:
        self._folds, self._model, self._files = folds, model, model.files.reference
        self._loaded: dict[int, tuple[Space, np.ndarray, list[Context]]] = {}

    def of_rows(self, rows: np.ndarray, ranks: np.ndarray) -> Evidence:
        if not self._folds.contexts:
            return self._model.scorer.stored_evidence(rows)
        representatives = self._files.representatives()
        models = self._files.storage.array(self._folds.contexts[0].saved["models"])[rows]
        models[np.isin(rows, representatives)] = -1
        groups = [np.flatnonzero(models == model) for model in np.unique(models)]
        pieces = [
            self._model.scorer.stored_evidence(representatives.searchsorted(rows[own]))
            if models[own[0]] < 0
            else self._scored(int(models[own[0]]), ranks[own])
            for own in groups
        ]
        order = np.argsort(np.concatenate(groups))
        return Evidence(*(np.vstack(field)[order] for field in zip(*pieces, strict=True)))

    def _scored(self, fold: int, ranks: np.ndarray) -> Evidence:
        if fold not in self._loaded:
            self._loaded[fold] = self._load(fold)
        space, training, contexts = self._loaded[fold]
        enrichment, witnesses = score_fold(space, self._labels, space.metric.embed(ranks), training)
        scores = second_pass(enrichment, *contexts).astype(np.float32) if contexts else enrichment
        return Evidence(enrichment, scores, witnesses)

    def _load(self, fold: int) -> tuple[Space, np.ndarray, list[Context]]:
        model, storage, axes = self._model, self._files.storage, self._folds.axes
        kinds = CONTEXTS if model.files.part.value["second_pass"] else ()
        return (
            Space.whitened(storage, axes[fold]) if fold < len(axes) else model.space,
            model.load("training", slice(fold, fold + 1))[0],
            [load_record(Context, storage, self._folds.contexts[0], f"{kind}_{fold}") for kind in kinds],
        )

    @cached_property
    def _labels(self) -> Enrichment:
        return Enrichment.of(self._model.sets)
