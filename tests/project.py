"""A tiny simulated project that tests can grow, correct and break, and a way to compare whole lakes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from phenolake import open_lake
from phenolake.simulation import files
from phenolake.simulation.world import ANATOMY_ROOT, DISEASE_ROOT, World
from phenolake.store.blocks import read_rows
from phenolake_jobs import rebuild
from phenolake_schemas import all_tables

TISSUES = ["liver", "lung", "brain"]
WORLD = World(
    {ANATOMY_ROOT: None, DISEASE_ROOT: None, "cancer": DISEASE_ROOT} | dict.fromkeys(TISSUES, ANATOMY_ROOT),
    300,
)
CONFIG = """\
[sources]
expression = ["expression/*.parquet"]
samples = ["sheet.tsv"]
ontologies = ["concepts.obo"]
genes = "genes.tsv"

[libraries]
drugs = ["drugs/*.parquet"]

[[screens]]
query = "drugs"
reference = "drugs"
"""


class Project:
    def __init__(self, folder, n_series=6):
        self.folder = Path(folder)
        self.config, self.lake = self.folder / "phenolake.toml", self.folder / "lake"
        self.labels, self.series_of, self.withdrawn = {}, {}, {"samples": [], "series": [], "signatures": []}
        self.screen_options = self.extra_config = ""
        for name in ("expression", "drugs"):
            (self.folder / name).mkdir(parents=True)
        files.write_ontology(WORLD, self.folder / "concepts.obo")
        files.write_genes(WORLD, self.folder / "genes.tsv")
        for number in range(n_series):
            self.add_series(f"S{number}", TISSUES[number % 3])
        self.add_drugs("first", 5)

    def path_of(self, series):
        return self.folder / "expression" / f"{series}.parquet"

    def add_series(self, series, tissue, n_samples=6, labelled=True, variant=""):
        labels = [(tissue, "cancer") if number % 2 else (tissue,) for number in range(n_samples)]
        ids = [f"{series}_{number}" for number in range(n_samples)]
        files.write_expression(
            self.path_of(series), WORLD.gene_ids, ids, WORLD.expression(series + variant, labels)
        )
        self.labels |= {name: label if labelled else () for name, label in zip(ids, labels, strict=True)}
        self.series_of |= dict.fromkeys(ids, series)
        return ids

    def add_drugs(self, batch, count, variant=""):
        names = [f"{batch}_{number}" for number in range(count)]
        themes = [f"theme {number % 3}" for number in range(count)]
        p, effect = WORLD.signatures([name + variant for name in names], themes, WORLD.n_genes)
        files.write_signatures(self.folder / "drugs" / f"{batch}.parquet", WORLD.gene_ids, names, p, effect)
        return names

    def save(self):
        rows = [
            (name, self.series_of[name], "|".join(WORLD.ids.get(concept, concept) for concept in concepts))
            for name, concepts in self.labels.items()
        ]
        sheet = pd.DataFrame(rows, columns=["sample_id", "series", "concepts"])
        sheet.to_csv(self.folder / "sheet.tsv", sep="\t", index=False)
        withdrawn = "".join(f"{kind} = {json.dumps(names)}\n" for kind, names in self.withdrawn.items())
        self.config.write_text(
            f"{CONFIG}{self.screen_options}\n[withdrawn]\n{withdrawn}\n{self.extra_config}"
        )
        return self.config

    def rebuild(self, lake=None, **options):
        return rebuild(self.save(), lake, **{"runner": "inline", "quiet": True} | options)

    def table(self, name):
        return open_lake(self.lake).table(name)


def contents(lake, ignore=()):
    """Every table of a release in key order, but `releases`, which tells the lake's history."""
    tables = {}
    for name, table in all_tables().items():
        if name not in ("releases", *ignore):
            rows = lake.table(name).sort_values(list(table.key), ignore_index=True)
            assert not rows.duplicated(list(table.key)).any(), f"{name} repeats a key"
            tables[name] = rows
    return tables


def assert_same_contents(ours, theirs):
    assert ours.keys() == theirs.keys()
    bins = ["low", "n_pairs"]
    for name in ours:
        if name == "screen_distribution" and not ours[name][bins].equals(theirs[name][bins]):
            # A last digit has moved a pair over the edge of its range, which is 0.2% wide. If it was alone
            # there, and is alone in the next, the counts are the same.
            each_pair = (
                rows.loc[rows.index.repeat(rows["n_pairs"])].iloc[:, :4]
                for rows in (ours[name], theirs[name])
            )
            pd.testing.assert_frame_equal(
                *(rows.reset_index(drop=True) for rows in each_pair), rtol=3e-3, atol=1e-4
            )
            continue
        # Screens multiply in float32, so the shape of a tile can move the last digits.
        tolerance = (
            {"rtol": 1e-4, "atol": 1e-4}
            if name.startswith(("concordance", "screen"))
            else {"check_exact": True}
        )
        pd.testing.assert_frame_equal(ours[name], theirs[name], obj=name, **tolerance)


def assert_same_lakes(one, other, ignore=()):
    assert_same_contents(contents(open_lake(one), ignore), contents(open_lake(other), ignore))


def values_of(lake, sample_id):
    (rows,) = [
        rows for block in lake.parts("expression") for rows in read_rows(lake.storage, block, [sample_id])
    ]
    return np.asarray(rows.matrices["values"][0])
