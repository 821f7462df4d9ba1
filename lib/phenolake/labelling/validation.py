"""How far to trust the labels: each concept's curves, and accuracy as the reference is thinned."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from phenolake.defaults import SHARES
from phenolake.errors import InputError
from phenolake.labelling.concept_names import find_concept, samples_of
from phenolake.labelling.held_out import score_fold, training_masks
from phenolake.labelling.kernels.enrichment import Enrichment
from phenolake.labelling.kernels.gene_weights import gene_weights
from phenolake.labelling.model import Model, open_model
from phenolake.labelling.performance import Trial, same_tissues
from phenolake.labelling.spaces import Space, fit_space, measure_genes
from phenolake.stats.roc import auc, curve
from phenolake.store.snapshot import Snapshot
from phenolake.text.kinds import DISEASE
from phenolake_schemas.labelling import CONCEPT_PERFORMANCE


def performance(lake: Snapshot) -> pd.DataFrame:
    """`concept_performance`, best validated first."""
    open_model(lake)
    rows = lake.read(CONCEPT_PERFORMANCE).to_pandas()
    return rows.sort_values(
        ["auc", "n_samples", "concept_id"], ascending=[False, False, True], ignore_index=True
    )


def curves(lake: Snapshot, concepts: str | Sequence[str]) -> pd.DataFrame:
    """The ROC and precision-recall curve of each concept, from scores with whole series left out."""
    model, measures = open_model(lake), performance(lake).set_index("concept_id")
    wanted = [concepts] if isinstance(concepts, str) else concepts
    frames = []
    for row in dict.fromkeys(find_concept(lake, concept) for concept in wanted):
        measured = measures.loc[model.reference.concepts["concept_id"].iat[row]]
        if measured["note"]:
            raise InputError(f"{measured['concept']!r} has no curve: {measured['note']}.")
        among = _judged_among(model, row)
        points = curve(
            model.load("scores")[among, model.set_of[row]], samples_of(model.reference, row)[among]
        )
        names = {"concept_id": measured.name, "concept": measured["concept"]}
        frames.append(pd.DataFrame(names | points | measured[["auc", "average_precision"]].to_dict()))
    if not frames:
        raise InputError("Name at least one concept.")
    return pd.concat(frames, ignore_index=True)


def thinning(
    lake: Snapshot, shares: Sequence[float] = SHARES, by_series: bool = False, seed: int = 0
) -> pd.DataFrame:
    """The AUC over all validated concepts when only a share of the reference's samples, or series, is kept."""
    if not len(shares) or not all(0 < share <= 1 for share in shares):
        raise InputError("Shares of the reference must be above 0 and at most 1.")
    model = open_model(lake)
    reference = model.reference
    validated = lake.read(CONCEPT_PERFORMANCE, ["note"])["note"].to_numpy() == ""
    if not validated.any():
        raise InputError("No concept of this lake is found in two series, so none can be validated.")
    series = reference.samples["series"].to_numpy()
    units = series if by_series else np.arange(len(series))
    turn = np.random.default_rng(seed).permutation(units.max() + 1)[units]
    sides = [
        (model.set_of[r], _judged_among(model, r), samples_of(reference, r))
        for r in np.flatnonzero(validated).tolist()
    ]
    rows = []
    for share in sorted(set(shares)):
        keep = turn < share * (units.max() + 1)
        scores = model.load("scores") if keep.all() else _thinned_scores(model, keep)
        aucs = np.array([auc(scores[among, place], has[among]) for place, among, has in sides])
        sizes = (share, int(keep.sum()), len(np.unique(series[keep])), len(aucs))
        rows.append((*sizes, aucs.mean(), *np.quantile(aucs, [0.25, 0.5, 0.75])))
    measures = ["mean_auc", "lower_quartile_auc", "median_auc", "upper_quartile_auc"]
    return pd.DataFrame(rows, columns=["share", "n_samples", "n_series", "n_concepts", *measures])


def _judged_among(model: Model, row: int) -> np.ndarray | slice:
    # A lake of format 1 measured diseases against all samples.
    if model.reference.concepts["kind"].iat[row] != DISEASE or "sites" not in model.files.part.saved:
        return slice(None)
    return same_tissues(model.load("sites"), model.reference.membership[row])


def _thinned_scores(model: Model, keep: np.ndarray) -> np.ndarray:
    reference, settings = model.reference, model.files.part.value
    folds, training = model.load("folds"), model.load("training") & keep
    labels = Enrichment.of(model.sets)

    def spaces() -> Iterator[Space]:
        # As in a rebuild, the axes are fitted before any sample is checked.
        unchecked = training_masks(folds)[:-1] & keep
        moments, _ = measure_genes(reference.only(keep), slice(0, reference.n_universe), unchecked[:, keep])
        for fitted in zip(unchecked, gene_weights(moments), moments[0], strict=True):
            yield Space.held(*fit_space(reference, *fitted, settings["size"]))

    enrichment = np.empty((len(folds), len(model.sets)), np.float32)
    for fold, space in enumerate(spaces() if model.files.axes else [model.profiles] * len(training[:-1])):
        samples = np.flatnonzero(folds == fold)
        enrichment[samples], _ = score_fold(space, labels, space.vectors(samples), training[fold], samples)
    return Trial(reference, folds, training, enrichment, enrichment, settings["second_pass"]).scores
