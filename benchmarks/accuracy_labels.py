"""Accuracy of concepts' scores on the compendium, with whole series left out.

python -m benchmarks.accuracy_labels [DATA] [--lake DIR] [--variants]
"""

import argparse
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from phenolake import open_lake
from phenolake.labelling.model import Model, model_files, open_model
from phenolake.labelling.performance import Trial
from phenolake.lake.facade import Lake
from phenolake.stats.roc import auc
from phenolake_jobs import rebuild

VARIANTS = {
    "Spearman (the paper)": {"similarity": "spearman"},
    "whitened, no second pass": {"second_pass": False},
    "1,000 genes": {"genes": 1000},
    "4,000 genes": {"genes": 4000},
    "200 axes": {"axes": 200},
}


@dataclass
class Compendium:
    data: Path
    scratch: Path

    def __post_init__(self) -> None:
        self.samples, self.benchmark, self.groups = (
            pd.read_csv(self.data / "compendium" / f"{name}.tsv", sep="\t", keep_default_na=False)
            for name in ("samples", "benchmark_concepts", "tissue_groups")
        )
        self.samples = self.samples.set_index("sample_id")
        group = self.samples["tissue_group"]
        shared = self.samples.groupby("tissue_group")["series"].transform("nunique") > 1
        tissue = group.map(self.groups.set_index("tissue_group")["concept_id"])
        self.truth = tissue[shared & tissue.notna()]
        """The tissue group of the samples whose group two or more series have."""
        self.benchmark_tissues = self.benchmark["concept_id"][
            ~self.benchmark["concept_id"].str.startswith("MONDO")
        ]
        self.lonely = self.samples.index[~shared & (group != "")]

    def build(self, **settings: object) -> Lake:
        """A lake of the compendium, with other settings."""
        sheet = self.samples[["series", "concepts", "disease", "material"]]
        sheet.to_csv(self.scratch / "samples.tsv", sep="\t")
        ontologies = ("uberon_ext", "cl", "mondo_converted")
        sources = {
            "expression": [str(self.data / "compendium" / "expression.parquet")],
            "samples": ["samples.tsv"],
            "ontologies": [str(self.data / "ontologies" / f"{name}.obo.gz") for name in ontologies],
            "genes": str(self.data / "genes" / "human_genes.tsv.gz"),
        }
        lines = [
            f"[{section}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items())
            for section, values in (("sources", sources), ("labelling", settings))
        ]
        (self.scratch / "phenolake.toml").write_text("".join(lines))
        rebuild(
            self.scratch / "phenolake.toml", self.scratch / "lake", runner="inline", refit=True, quiet=True
        )
        return open_lake(self.scratch / "lake")


def concept_rows(model: Model, ids: pd.Series) -> np.ndarray:
    return pd.Index(model.reference.concepts["concept_id"]).get_indexer(ids)


def sample_rows(model: Model, ids: pd.Index) -> np.ndarray:
    return pd.Index(model.reference.samples["sample_id"]).get_indexer(ids)


def ranking(lake: Lake, compendium: Compendium) -> dict[str, float]:
    model, groups = open_model(lake), compendium.groups["concept_id"]
    aucs = lake.table("concept_performance").set_index("concept_id")
    scores = model.scorer.judge(model.scorer.stored_evidence(sample_rows(model, compendium.truth.index)))
    first = groups.to_numpy()[scores.order(concept_rows(model, groups))[:, 0]]
    is_right = first == compendium.truth
    tumours = lake.label(compendium.data / "breast_er" / "TCGA_counts.parquet", all_concepts=True)
    best = tumours[tumours["concept_id"].isin(groups)].drop_duplicates("sample_id")

    def against_all(rows: np.ndarray) -> float:
        """The paper's measure, which flatters a disease: most of its non-members are other tissues."""
        member = model.reference.membership.of_sets(rows).dense()
        return np.mean(
            [auc(*pair) for pair in zip(model.load("scores").T[model.set_of[rows]], member, strict=True)]
        )

    return {
        "benchmark AUC": against_all(concept_rows(model, compendium.benchmark["concept_id"])),
        "concepts": (aucs["n_series"] > 1).sum(),
        "all AUC": against_all(np.flatnonzero(model.reference.concepts["n_series"] > 1)),
        "disease AUC within tissues": aucs.loc[aucs.index.str.startswith("MONDO"), "auc"].mean(),
        "leave-one-out AUC": aucs.loc[compendium.benchmark_tissues, "auc_leave_one_out"].mean(),
        "group AUC": aucs.loc[compendium.truth.unique(), "auc"].mean(),
        "right first": is_right.mean(),
        "RNA-seq breast": (best["concept"] == "breast").mean(),
    }


def call_rates(lake: Lake, compendium: Compendium, calls: pd.Series) -> dict[str, float]:
    """A call is right if it is the sample's tissue group, or a part or kind of it."""
    called, truth = calls.reindex(compendium.truth.index), compendium.truth
    is_right = np.array(
        [
            pd.notna(call) and true in {call, *lake.ontology.ancestors(call)}
            for call, true in zip(called, truth, strict=True)
        ]
    )
    return {
        "right": is_right.mean(),
        "wrong": (called.notna() & ~is_right).mean(),
        "no call, tissues of one series": calls.reindex(compendium.lonely).isna().mean(),
    }


def stored_calls(lake: Lake) -> pd.Series:
    return lake.table("calls", where={"kind": "anatomy"}).set_index("sample_id")["concept_id"]


def blind(lake: Lake, compendium: Compendium) -> dict[str, float]:
    """The false-positive rates of tissues in each fold, with the null set by the other folds alone."""
    model = Model(model_files(lake))
    reference, folds, enrichment = model.reference, model.load("folds"), model.load("enrichment")
    trial = Trial(reference, folds, model.load("training"), enrichment, enrichment, with_second_pass=True)
    fpr = np.empty((len(folds), len(reference.concepts)))
    for fold in np.unique(folds):
        own = folds == fold
        model.scorer.null = trial.null(~own)
        fpr[own] = model.scorer.judge(model.scorer.stored_evidence(np.flatnonzero(own))).fpr
    tissues = concept_rows(model, compendium.benchmark_tissues)
    negative = ~reference.membership.of_sets(tissues).dense().T
    return {"negatives at FPR 0.05": (fpr[:, tissues] <= 0.05)[negative].mean()}


def metastases(lake: Lake, compendium: Compendium) -> dict[str, float]:
    """Prostate cancers sampled away from the prostate, scored without their series."""
    model, samples = open_model(lake), compendium.samples
    rows = sample_rows(model, samples.index[samples["dataset"] == "GDS2545m"])
    order = model.scorer.judge(model.scorer.stored_evidence(rows)).order(
        concept_rows(model, compendium.groups["concept_id"])
    )
    is_prostate = compendium.groups["tissue_group"].to_numpy()[order] == "prostate gland"
    return {
        "samples": len(rows),
        "prostate first": is_prostate[:, 0].mean(),
        "in top 3": is_prostate[:, :3].sum() / len(rows),
    }


def report(title: str, figures: dict[str, float]) -> None:
    print(f"{title}: " + "; ".join(f"{name} {value:.4g}" for name, value in figures.items()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--lake", type=Path, help="measure this lake of the data, in place of building one")
    parser.add_argument("--variants", action="store_true", help="also rebuild with other settings")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compendium = Compendium(arguments.data.resolve(), Path(scratch))
        lake = open_lake(arguments.lake) if arguments.lake else compendium.build()
        report("defaults", ranking(lake, compendium))
        report("tissue calls", call_rates(lake, compendium, stored_calls(lake)))
        report("each fold blind", blind(lake, compendium))
        report("metastases", metastases(lake, compendium))
        for name, settings in VARIANTS.items() if arguments.variants else ():
            report(name, ranking(compendium.build(**settings), compendium))


if __name__ == "__main__":
    main()
