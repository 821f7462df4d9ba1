"""Accuracy of tissue, status and disease on the atlas's samples, with whole series left out.

python -m benchmarks.accuracy_identity [DATA] [--lake DIR] [--withheld] [--peers]

Each fold is read by models fitted without it, and judged by odds and bars fitted to the other folds' readings.
"""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.identity_peers import PEERS
from phenolake import open_lake
from phenolake.labelling.identity.heads import choose_examples
from phenolake.labelling.identity.identifier import Identified
from phenolake.labelling.identity.judge import Judge
from phenolake.labelling.identity.odds import HeldOut
from phenolake.labelling.model import open_model
from phenolake.labelling.records import load_record
from phenolake.labelling.sample_facts import CELL_LINE, DISEASED, NORMAL, TISSUE, TUMOUR
from phenolake.lake.facade import Lake
from phenolake_jobs import rebuild
from phenolake_jobs.config import load_config

_OUTCOMES = ["first", "right", "shared", "wrong"]
_WITHHELD_ROUNDS = 6
JOBS = (
    "genes",
    "ontology",
    "sheets",
    "expression",
    "inventory",
    "annotations",
    "reference",
    "qc_reference",
    "model",
    "enrichment",
)


@dataclass
class Truth:
    """The sheets' labels, by sample id. Cell lines have no tissue to find."""

    data: Path
    lake: Lake

    def __post_init__(self) -> None:
        paths = [self.data / "compendium/samples.tsv", *sorted(self.data.glob("wider/*/samples.tsv"))]
        self.sheet = pd.concat(
            pd.read_csv(p, sep="\t", dtype=str, keep_default_na=False) for p in paths
        ).fillna("")
        self.groups = pd.read_csv(self.data / "wider/tissue_groups.tsv", sep="\t", index_col=0)["concept_id"]
        model = open_model(self.lake)
        self.held = load_record(HeldOut, self.lake.storage, model.files.identity[0], "held")
        samples = self.held.syllabus.samples.set_index(model.reference.samples["sample_id"])
        samples = samples.join(self.sheet.set_index("sample_id")[["tissue_group", "unit"]])
        samples["group"] = samples["tissue_group"].where(
            samples["tissue_group"].isin(self.groups.index) & (samples["material"] != CELL_LINE)
        )
        samples["is_repeated"] = samples.groupby("group")["series"].transform("nunique") > 1
        samples["technology"] = np.where(samples["unit"].str.contains("PM", na=False), "RNA-seq", "arrays")
        self.samples = samples

    def lineage(self, concept: str) -> set[str]:
        return {concept, *self.lake.ontology.ancestors(concept)}

    def group_of(self, concept: str) -> str:
        around = self.groups[self.groups.isin(self.lineage(concept))]
        return max(around.index, key=lambda group: len(self.lineage(around[group])), default="")

    def outcomes(self, called: pd.Series) -> pd.DataFrame:
        """A call is right within the sample's group, and shared if it is a term above it. Any other is wrong."""
        group = self.samples["group"].reindex(called.index).dropna()
        called = called[group.index]
        right = called.map({concept: self.group_of(concept) for concept in set(called)}) == group
        above = [
            concept in self.lineage(self.groups[own]) for concept, own in zip(called, group, strict=True)
        ]
        return pd.DataFrame(
            {
                "right": right,
                "shared": ~right & np.array(above),
                "wrong": (called != "") & ~right & ~np.array(above),
            }
        )

    def by_group(self, outcomes: pd.DataFrame) -> pd.DataFrame:
        """Means over the groups of two or more series, each counting once; and over their samples."""
        rows = outcomes.join(self.samples[["group", "technology", "is_repeated"]]).query("is_repeated")
        parts = {"all": rows, **dict(list(rows.groupby("technology")))}
        means = {name: part.groupby("group")[outcomes.columns].mean().mean() for name, part in parts.items()}
        return pd.DataFrame(means | {"by sample": rows[outcomes.columns].mean()}).T


def blind(truth: Truth) -> pd.DataFrame:
    """Each sample's verdict, and the tissue group that it puts `first`."""
    held, pieces = truth.held, []
    classes = held.syllabus.classes
    groups = np.array([truth.group_of(concept) for concept in classes["concept_id"]], object)
    for fold in np.unique(held.folds):
        judge, p = Judge.fit(held, held.folds != fold, choose_examples(held.syllabus.samples), np.ones(1))
        found = Identified.of(judge, held.readings, p, held.offered)
        likelihood = np.where(groups != "", found.probabilities + 1e-9 * held.readings.cosines[:, 0], -1)
        verdicts = found.verdicts.assign(first=groups[likelihood.argmax(axis=1)]).set_index(
            truth.samples.index
        )
        pieces.append(verdicts[held.folds == fold])
    return pd.concat(pieces).loc[truth.samples.index]


def tissue_outcomes(truth: Truth, verdicts: pd.DataFrame) -> pd.DataFrame:
    outcomes = truth.outcomes(verdicts["tissue_id"])
    return outcomes.assign(first=verdicts["first"] == truth.samples["group"])[_OUTCOMES]


def reliability(truth: Truth, verdicts: pd.DataFrame) -> pd.DataFrame:
    """How often calls are not wrong, by their stated probability; tissues of one series count too."""
    calls = truth.outcomes(verdicts.loc[verdicts["tissue_id"] != "", "tissue_id"])
    bands = pd.cut(verdicts["tissue_probability"], [0.7, 0.8, 0.9, 1], right=False)
    return (~calls["wrong"]).groupby(bands, observed=True).agg(["size", "mean"])


def status_by_organ(truth: Truth, verdicts: pd.DataFrame) -> pd.DataFrame:
    samples, status = truth.samples, verdicts["status"]
    controls = (samples["status"] == NORMAL) & samples["group"].notna()
    solid = (samples["status"] == TUMOUR) & (samples["material"] == TISSUE) & samples["group"].notna()
    solid &= samples["group"] != "blood/marrow"
    unrelated = [
        bool(said) and said not in truth.lineage(true) and true not in truth.lineage(said)
        for said, true in zip(verdicts["disease_id"], samples["disease_id"], strict=True)
    ]
    rates = pd.DataFrame(
        {
            "called ill": status.isin([TUMOUR, DISEASED]).where(controls),
            "normal-like": (status == NORMAL).where(controls),
            "called tumour": (status == TUMOUR).where(solid),
            "misnamed": pd.Series(unrelated, samples.index).where(solid),
            "tumour but normal-like": (status == NORMAL).where(solid),
        }
    ).astype(float)
    counts = pd.DataFrame({"controls": controls, "solid tumours": solid})
    table = counts.groupby(samples["group"]).sum().join(rates.groupby(samples["group"]).mean())
    return pd.concat([table, pd.concat([counts.sum(), rates.mean()]).to_frame("all").T])


def withheld(truth: Truth, scratch: Path) -> pd.DataFrame:
    """Rebuild with a few groups' samples unlabelled at a time: what share of each is then called wrongly?"""
    config = load_config(truth.data / "atlas.toml")
    sources = config.sources.model_copy(
        update={"samples": (str(scratch / "sheet.tsv"),), "annotate_text": False}
    )
    config = config.model_copy(update={"sources": sources, "libraries": {}, "signature_sheets": {}})
    sheet, pieces = truth.sheet, []
    for start in range(_WITHHELD_ROUNDS):
        hidden = sheet["tissue_group"].isin(truth.groups.index[start::_WITHHELD_ROUNDS])
        sheet.assign(concepts=sheet["concepts"].mask(hidden, "")).to_csv(
            scratch / "sheet.tsv", sep="\t", index=False
        )
        for job in JOBS:
            rebuild(config, scratch / "lake", runner="inline", refit=True, quiet=True, only=job)
        called = open_lake(scratch / "lake").table("identities").set_index("sample_id")["tissue_id"]
        pieces.append(truth.outcomes(called[called.index.isin(sheet.loc[hidden, "sample_id"])]))
    return pd.concat(pieces)["wrong"].groupby(truth.samples["group"]).agg(["size", "mean"])


def peer_outcomes(truth: Truth, name: str) -> pd.DataFrame:
    samples = truth.samples
    found = PEERS[name](open_model(truth.lake), samples["group"].to_numpy(), truth.held.folds).set_index(
        samples.index
    )
    called = found["first"].map(truth.groups).where(found["is_called"], "")
    return truth.outcomes(called).assign(first=found["first"] == samples["group"])[_OUTCOMES]


def report(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.round(3).to_string(na_rep='')}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--lake", type=Path, help="measure this lake of the data, in place of building one")
    parser.add_argument("--withheld", action="store_true", help="also rebuild with tissues withheld")
    parser.add_argument("--peers", action="store_true", help="also run singler and logistic regression")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        lake = arguments.lake or Path(scratch, "whole")
        if not arguments.lake:
            rebuild(arguments.data / "atlas.toml", lake, runner="inline", quiet=True)
        truth = Truth(arguments.data.resolve(), open_lake(lake))
        verdicts = blind(truth)
        outcomes = tissue_outcomes(truth, verdicts)
        report("Tissue", truth.by_group(outcomes))
        report(
            "By group", outcomes.groupby(truth.samples["group"].where(truth.samples["is_repeated"])).mean()
        )
        report("Calls that are not wrong, by probability", reliability(truth, verdicts))
        report("Status", status_by_organ(truth, verdicts))
        report("Material", pd.crosstab(truth.samples["material"], verdicts["material"].rename("called")))
        for name in PEERS if arguments.peers else ():
            report(name, truth.by_group(peer_outcomes(truth, name)))
        if arguments.withheld:
            report("Wrong calls for a tissue that the reference lacks", withheld(truth, Path(scratch)))


if __name__ == "__main__":
    main()
