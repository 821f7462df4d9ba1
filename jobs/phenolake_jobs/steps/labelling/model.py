"""Job `model`: fit the similarity, score every representative without its series, and calibrate on that.

Gene weights are found by tasks of genes, for all folds at once. Then each fold, and the final model, is a task
that streams the representatives' blocks. The other samples of a large reference are only identified, checked and
filed, so no task grows with it.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from phenolake.labelling.held_out import held_out_scores, score_fold, training_masks
from phenolake.labelling.identity.syllabus import Syllabus
from phenolake.labelling.kernels.enrichment import Enrichment
from phenolake.labelling.kernels.gene_weights import gene_weights
from phenolake.labelling.kernels.whitening import Correlation
from phenolake.labelling.model import IDENTITY, MODEL, MODEL_AXES, MODEL_PROFILES
from phenolake.labelling.neighbours import MEMBER_CELLS, MEMBER_PROFILES, MEMBER_VECTORS
from phenolake.labelling.performance import Trial
from phenolake.labelling.reference import Reference, ReferenceFiles, reference_files, representative_files
from phenolake.labelling.scoring import CONTEXTS
from phenolake.labelling.spaces import Space, fit_space, gene_slices, measure_genes
from phenolake.qc.standards import QC_REFERENCE
from phenolake.stats.folds import series_folds
from phenolake.store.manifest import Part
from phenolake.text.kinds import DISEASE
from phenolake_jobs.config.labelling import LabellingSettings
from phenolake_jobs.engine.build import Build, Job
from phenolake_jobs.engine.fingerprints import fingerprint
from phenolake_jobs.engine.output import Output
from phenolake_jobs.steps.labelling.identity import FittedIdentity, IdentityFit, save_record
from phenolake_jobs.steps.labelling.member_index import index_members, save_profiles
from phenolake_jobs.steps.labelling.others import (
    FOLD_AXES,
    FOLD_CONTEXTS,
    OTHER_IDENTITIES,
    MemberIdentities,
    identify_others,
    models_of,
)
from phenolake_jobs.steps.qc.members import failing_members
from phenolake_schemas.labelling import CONCEPT_PERFORMANCE
from phenolake_schemas.qc import FINDINGS

_VALUES_PER_TASK = 1 << 24
_OF_A_LARGE_REFERENCE = (
    OTHER_IDENTITIES,
    FOLD_AXES,
    FOLD_CONTEXTS,
    MEMBER_VECTORS,
    MEMBER_PROFILES,
    MEMBER_CELLS,
)
_STEPS = (MODEL, MODEL_PROFILES, MODEL_AXES, IDENTITY, *_OF_A_LARGE_REFERENCE)


@dataclass(frozen=True)
class _Fit:
    """What the tasks of one fit share."""

    files: ReferenceFiles
    folds: np.ndarray
    mean_ranks: np.ndarray
    profiles: list[Part]
    axes: list[Part]
    """Each fold's, then the final model's; none for Spearman's similarity."""

    def space(self, model: int) -> Space:
        if self.axes:
            return Space.whitened(self.files.storage, self.axes[model])
        return Space.stored(self.files.storage, Correlation(self.mean_ranks), self.profiles)


def run(build: Build) -> None:
    whole, files, settings = (
        reference_files(build.lake),
        representative_files(build.lake),
        build.config.labelling,
    )
    if whole is None or files is None:
        return
    (standards,) = build.lake.parts(QC_REFERENCE)
    key = fingerprint(files.key, standards.key, settings.model_dump(exclude={"neighbors"}))
    if _is_whole(build, key):
        for step in filter(build.last.parts, _STEPS):
            build.report.parts_kept += len(build.keep(step, build.last.parts(step)))
        return
    reference = files.load()
    fit = _fit(build, reference, build.key(MODEL, key))
    syllabus = Syllabus.of(reference, build.lake.ontology, build.config.reference.min_samples)
    identity = IdentityFit.begin(build, build.key(MODEL, key), files, syllabus, fit.folds, fit.space)
    members = whole.load() if whole.is_large else reference
    fitted, reasons = _without_failures(build, reference, members, identity)
    left_out = np.flatnonzero(members.samples["sample_id"].isin(reasons["sample_id"]))
    build.keep(IDENTITY, [fitted.part])
    scored = _Scored(fit, _score_folds(build, fit, fitted.training), fitted.training, settings)
    sites = syllabus.samples["site"].to_numpy()
    build.ensure(MODEL, {key: partial(_calibrate, scored, sites, reasons, left_out)})
    build.keep(MODEL_PROFILES, fit.profiles)
    build.keep(MODEL_AXES, fit.axes[-1:])
    if whole.is_large:
        build.keep(FOLD_AXES, fit.axes[:-1])
        build.ensure(FOLD_CONTEXTS, {key: partial(_save_contexts, scored, models_of(members, fit.folds))})
        index_members(build, build.key(MODEL, key), whole, partial(fit.space, -1), fit.mean_ranks, left_out)


def _without_failures(
    build: Build, reference: Reference, whole: Reference, identity: IdentityFit
) -> tuple[FittedIdentity, pd.DataFrame]:
    """The identifier without the samples that fail a check, and their findings."""

    def without(reasons: pd.DataFrame, last: FittedIdentity) -> FittedIdentity:
        trusted = ~reference.samples["sample_id"].isin(reasons["sample_id"]).to_numpy()
        training = training_masks(identity.folds) & trusted
        return last if np.array_equal(training, last.training) else identity.run(build, training)

    def check(members: Reference, fitted: FittedIdentity, others: list[Part]) -> pd.DataFrame:
        return failing_members(build, members, MemberIdentities(whole.files, fitted.part, others))

    fitted = identity.run(build, training_masks(identity.folds))
    reasons = check(reference, fitted, [])
    fitted = without(reasons, fitted)
    if whole.files.is_large:
        # The first checks saw only some samples of each series, so those of whole series replace them.
        others = identify_others(build, whole.files, models_of(whole, identity.folds), identity.space, fitted)
        reasons = check(whole, fitted, build.keep(OTHER_IDENTITIES, others))
    elif len(reasons):
        # Wrong tissues teach the model to accept others like them, which show only once the first are gone.
        again = check(reference, fitted, [])
        hidden = again[(again["check"] == "tissue") & ~again["sample_id"].isin(reasons["sample_id"])]
        reasons = pd.concat([reasons, hidden]) if len(hidden) else reasons
    if len(reasons):
        build.report.notes.append(
            f"{reasons['sample_id'].nunique()} sample(s) fail a check and stay out of the reference: "
            "see the table findings. A sheet's column `insist` keeps one in."
        )
    return without(reasons, fitted), reasons


def _is_whole(build: Build, key: str) -> bool:
    """Whether the last release has this very model, with none of its parts damaged."""
    is_same = [part.key for part in build.reusable(MODEL)] == [build.key(MODEL, key)]
    return is_same and all(build.reusable(step) == build.last.parts(step) for step in _STEPS)


def _fit(build: Build, reference: Reference, key: str) -> _Fit:
    files, settings = reference.files, build.config.labelling
    series = reference.samples["series"].to_numpy()
    folds = series_folds(series, reference.membership.distinct()[0], settings.folds)
    training = training_masks(folds)
    slices = gene_slices(slice(0, reference.n_universe), len(series), _VALUES_PER_TASK)
    found = list(build.map("gene weights", [partial(_measure, files, genes, training) for genes in slices]))
    moments, mean_ranks = (np.concatenate(pieces, axis=-1) for pieces in zip(*found, strict=True))
    size = (settings.genes, settings.axes)
    models = zip(training, gene_weights(moments), moments[0], strict=True)
    axes = [partial(_fit_axes, files, *model, size) for model in models if settings.similarity == "whitened"]
    profiles = [partial(save_profiles, block, mean_ranks) for block in files.blocks]
    parts = build.run("axes", {fingerprint(key, place): task for place, task in enumerate(axes + profiles)})
    return _Fit(files, folds, mean_ranks, parts[len(axes) :], parts[: len(axes)])


def _measure(files: ReferenceFiles, genes: slice, training: np.ndarray) -> tuple[np.ndarray, ...]:
    return measure_genes(files.load(), genes, training)


def _fit_axes(
    files: ReferenceFiles,
    training: np.ndarray,
    weights: np.ndarray,
    centre: np.ndarray,
    size: tuple[int, int],
    out: Output,
) -> int:
    metric, vectors = fit_space(files.load(), training, weights, centre, size)
    for name, array in (vars(metric) | {"vectors": vectors}).items():
        out.save(name, array)
    return len(vectors)


def _score_folds(build: Build, fit: _Fit, training: np.ndarray) -> list[Part]:
    tasks = [partial(_score, fit, fold, mask, training[-1]) for fold, mask in enumerate(training[:-1])]
    return build.run("validation", tasks)


def _score(fit: _Fit, fold: int, training: np.ndarray, trusted: np.ndarray, out: Output) -> None:
    labels = Enrichment.of(fit.files.load().membership.distinct()[0])
    samples = np.flatnonzero(fit.folds == fold)
    own, final = fit.space(fold), fit.space(-1)
    scores, nearest = score_fold(own, labels, own.vectors(samples), training, samples)
    out.save("enrichment", scores)
    out.save("witnesses", nearest)
    out.save("leave_one_out", held_out_scores(final, labels, final.vectors(samples), trusted, samples)[0])


@dataclass(frozen=True)
class _Scored:
    """The representatives' scores, in a part for each fold."""

    fit: _Fit
    parts: list[Part]
    training: np.ndarray
    settings: LabellingSettings

    def gather(self, name: str) -> np.ndarray:
        """The folds' rows, back in the reference's order."""
        by_fold = np.vstack([self.fit.files.storage.array(part.saved[name]) for part in self.parts])
        return by_fold[np.argsort(np.argsort(self.fit.folds, kind="stable"))]

    def trial(self) -> Trial:
        with_second_pass = self.settings.second_pass and self.settings.similarity == "whitened"
        scores = self.gather("enrichment"), self.gather("leave_one_out")
        return Trial(self.fit.files.load(), self.fit.folds, self.training, *scores, with_second_pass)


def _save_contexts(scored: _Scored, models: np.ndarray, out: Output) -> None:
    trial = scored.trial()
    out.save("models", models)
    for model in range(len(scored.training) if trial.with_second_pass else 0):
        for kind, context in zip(CONTEXTS, trial.contexts(model), strict=True):
            save_record(out, f"{kind}_{model}", context)


def _calibrate(
    scored: _Scored, sites: np.ndarray, reasons: pd.DataFrame, left_out: np.ndarray, out: Output
) -> dict[str, object]:
    fit, training, settings, trial = scored.fit, scored.training, scored.settings, scored.trial()
    null, of_diseases, bars = trial.null(), trial.disease_null(sites), trial.call_bars(settings.call_fpr)
    moments = np.array([null.means, null.spreads])[:, trial.sets[1]]
    moments[:, trial.reference.concepts["kind"] == DISEASE] = of_diseases.means, of_diseases.spreads
    out.write(
        CONCEPT_PERFORMANCE,
        trial.performance(sites).assign(null_mean=moments[0], null_sd=moments[1], call_above=bars),
    )
    arrays = {
        "folds": fit.folds,
        "training": training,
        "contradicted": ~training[-1],
        "left_out": left_out,
        "mean_ranks": fit.mean_ranks,
        "enrichment": trial.enrichment,
        "scores": trial.scores,
        "witnesses": scored.gather("witnesses"),
        "call_above": bars,
        "sites": sites,
    }
    nulls = {"null": null, "disease_null": of_diseases}
    for name, record in (nulls | dict(zip(CONTEXTS, trial.contexts(-1), strict=True))).items():
        save_record(out, name, record)
    for name, array in arrays.items():
        out.save(name, array)
    out.save("reasons", FINDINGS.conform(reasons))
    size = [settings.genes, settings.axes]
    return {"reference": fit.files.key, "size": size, "second_pass": trial.with_second_pass}


JOB = Job(
    "model",
    run,
    after=("reference", "ontology", QC_REFERENCE),
    settings=lambda config: config.labelling,
    version=16,
    reads_word_lists=True,
)
