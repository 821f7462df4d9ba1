"""What is lost when the model has only some of the atlas's samples, as it has of a large reference.

python -m benchmarks.accuracy_representatives [DATA] [--representatives N...] [--lakes FOLDER]

Every figure is from the lakes' own tables, in which each reference sample is scored without its series.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy_identity import JOBS, Truth, status_by_organ
from phenolake import Lake, open_lake
from phenolake.labelling.model import open_model
from phenolake.labelling.neighbours import MEMBER_VECTORS
from phenolake.labelling.reference import open_reference
from phenolake.labelling.trusted import open_trusted
from phenolake.stats.roc import auc
from phenolake.text.kinds import ANATOMY
from phenolake_jobs import rebuild
from phenolake_jobs.config import load_config

_NEIGHBOURS_TESTED = 1000


def lake_with(representatives: int, data: Path, folder: Path) -> Lake:
    config = load_config(data / "atlas.toml")
    reference = config.reference.model_copy(update={"representatives": representatives})
    config = config.model_copy(update={"reference": reference, "libraries": {}, "signature_sheets": {}})
    if not (lake := folder / str(representatives)).exists():
        for job in JOBS:
            rebuild(config, lake, runner="inline", quiet=True, only=job)
    return open_lake(lake)


def identities(truth: Truth, lake: Lake) -> dict[str, float]:
    verdicts = lake.table("identities").set_index("sample_id").loc[truth.samples.index]
    outcomes = truth.outcomes(verdicts["tissue_id"])
    tissue, status = truth.by_group(outcomes), status_by_organ(truth, verdicts).loc["all"]
    is_sure = verdicts["tissue_probability"].reindex(outcomes.index) >= 0.9
    return {
        "tissue calls right, by group": tissue.at["all", "right"],
        "tissue calls wrong, by group": tissue.at["all", "wrong"],
        "tissue calls right, by sample": tissue.at["by sample", "right"],
        "tissue calls wrong, by sample": tissue.at["by sample", "wrong"],
        "calls at 0.9 or more that are wrong": outcomes["wrong"][is_sure].mean(),
        "controls called ill": status["called ill"],
        "solid tumours called tumour": status["called tumour"],
        "solid tumours called normal-like": status["tumour but normal-like"],
    }


def scores(lake: Lake) -> dict[str, float]:
    """Over the tissues of two or more series. False positives are of samples that did not set the rates, if any."""
    reference = open_reference(lake)
    concepts, ids = reference.concepts, reference.samples["sample_id"]
    rows = np.flatnonzero(
        (concepts["kind"] == ANATOMY) & (concepts["n_series"] > 1) & (concepts["n_direct"] > 0)
    )
    table = lake.table("enrichment", where={"concept_id": concepts["concept_id"][rows].tolist()})
    score, fpr = (
        table.pivot_table(name, "concept_id", "sample_id").loc[concepts["concept_id"][rows], ids].to_numpy()
        for name in ("score", "fpr")
    )
    member, counted = reference.membership.of_sets(rows).dense(), np.ones(len(ids), bool)
    counted[reference.files.representatives()] = not reference.files.is_large
    return {
        "mean AUC of tissues": np.mean([auc(*pair) for pair in zip(score, member, strict=True)]),
        **{f"non-members at FPR {rate}": (fpr <= rate)[~member & counted].mean() for rate in (0.05, 0.005)},
    }


def neighbours_found(lake: Lake) -> float:
    """The share of some reference samples' exact nearest others that the table `neighbors` has."""
    reference, parts = open_reference(lake), lake.parts(MEMBER_VECTORS) or open_model(lake).files.axes
    vectors, ids = np.vstack([lake.load(part, "vectors") for part in parts]), reference.samples["sample_id"]
    rows = np.random.default_rng(0).choice(len(ids), _NEIGHBOURS_TESTED, replace=False)
    stored = lake.table("neighbors", where={"sample_id": ids[rows].tolist()}).groupby("sample_id")
    barred, shares = np.where(open_trusted(lake).kept, 0, np.inf), []
    for row in rows:
        found, similarity = stored.get_group(ids[row])["neighbor_id"], vectors @ vectors[row] - barred
        similarity[row] = -np.inf
        shares.append(found.isin(ids[np.argpartition(-similarity, len(found))[: len(found)]]).mean())
    return float(np.mean(shares))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--representatives", type=int, nargs="+", default=[2200, 1200])
    parser.add_argument("--lakes", type=Path, help="Keep the lakes here, and use those that are here.")
    arguments = parser.parse_args()
    data, columns = arguments.data.resolve(), {}
    with tempfile.TemporaryDirectory() as scratch:
        lakes = [
            lake_with(n, data, arguments.lakes or Path(scratch)) for n in [8000, *arguments.representatives]
        ]
        truth, left_out = Truth(data, lakes[0]), ~open_trusted(lakes[0]).kept
        for lake in lakes:
            failing = ~open_trusted(lake).kept
            columns[len(open_model(lake).reference.samples)] = {
                **identities(truth, lake),
                **scores(lake),
                "exact neighbours found": neighbours_found(lake),
                "samples that fail a check": failing.sum(),
                "  and do so with all samples": (failing & left_out).sum(),
            }
    print(pd.DataFrame(columns).round(4).to_string())


if __name__ == "__main__":
    main()
