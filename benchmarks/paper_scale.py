"""A seeded, simulated project of the papers' scale, or a multiple of it.

python -m benchmarks.paper_scale DIR
"""

import argparse
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from phenolake.simulation import files
from phenolake.simulation.world import ANATOMY_ROOT, DISEASE_ROOT, World

_SAMPLES_PER_FILE = 500
_UNLABELLED_PER_SERIES = 40
_HEALTHY = "healthy"
# Uneven splits make the trees deep enough for about 33 labels a sample.
_SPLIT_SHAPE = 0.41

CONFIG = """\
# Everything in this folder is simulated.
[sources]
expression = ["expression/*.parquet"]
samples = ["sheets/*.tsv"]
ontologies = ["concepts.obo"]
genes = "genes.tsv"

[libraries]
studies = ["studies/*.parquet"]
drugs = ["drugs/*.parquet"]

[[screens]]
query = "studies"
reference = "drugs"
"""


@dataclass(frozen=True)
class Scale:
    genes: int = 20_252
    labelled: int = 3_030
    series: int = 192
    unlabelled: int = 15_904
    concepts: int = 1_489
    studies: int = 2_980
    drugs: int = 3_135
    signature_genes: int = 12_000
    controlled: float = 0.0
    """The share of series in which every other sample is a healthy control."""


class Project:
    """A folder of sources that can be grown, as GEO grows."""

    def __init__(self, folder: Path, scale: Scale, seed: int = 0) -> None:
        self.folder, self.scale = folder, scale
        random = np.random.default_rng(seed)
        n_tissues = (scale.concepts + 1) // 4
        tissues = _tree(ANATOMY_ROOT, "tissue", n_tissues, random)
        diseases = _tree(DISEASE_ROOT, "disorder", (scale.concepts + 1) // 2 - n_tissues, random)
        self.world = World(tissues | diseases, scale.genes, seed)
        self.leaves = [
            [name for name in tree if name not in set(tree.values())] for tree in (tissues, diseases)
        ]
        if len(self.world.parents) < scale.concepts:
            # Binary trees have an even total; one more level above a leaf makes it odd.
            leaf, parents = self.leaves[0][0], dict(self.world.parents)
            self.world = World(parents | {"tissue 0": parents[leaf], leaf: "tissue 0"}, scale.genes, seed)

    @property
    def config(self) -> Path:
        return self.folder / "phenolake.toml"

    def write(self) -> Path:
        for name in ("expression", "sheets", "studies", "drugs"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        scale = self.scale
        files.write_ontology(self.world, self.folder / "concepts.obo")
        files.write_genes(self.world, self.folder / "genes.tsv")
        self.add_samples("labelled", scale.labelled, scale.series, with_labels=True)
        self.add_samples(
            "unlabelled", scale.unlabelled, scale.unlabelled // _UNLABELLED_PER_SERIES, with_labels=False
        )
        self.add_signatures("studies", "study", scale.studies)
        self.add_signatures("drugs", "drug", scale.drugs)
        self.config.write_text(CONFIG)
        return self.config

    def design(self, name: str, n_samples: int, n_series: int) -> pd.DataFrame:
        """Series of uneven sizes. Every leaf concept gets its share of samples, in two runs at random places."""
        random = self.world.random("design", name)
        n_series = max(n_series, 1)
        extra = random.multinomial(n_samples - n_series, random.dirichlet(np.full(n_series, 2.0)))
        design = {
            "sample_id": [f"{name}_{number:06}" for number in range(n_samples)],
            "series": np.repeat([f"{name}_series_{number:04}" for number in range(n_series)], extra + 1),
        }
        for column, leaves in zip(("tissue", "disease"), self.leaves, strict=True):
            runs = random.permutation(np.repeat(leaves, 2))
            run_length = max(n_samples / len(runs), 2)
            design[column] = runs[(np.arange(n_samples) / run_length).astype(int)]
        has_controls = np.repeat(random.random(n_series) < self.scale.controlled, extra + 1)
        design["disease"] = np.where(
            has_controls & (np.arange(n_samples) % 2 == 1), _HEALTHY, design["disease"]
        )
        return pd.DataFrame(design)

    def values(self, design: pd.DataFrame) -> np.ndarray:
        labels = [[one for one in row if one != _HEALTHY] for row in design[["tissue", "disease"]].to_numpy()]
        return np.concatenate(
            [
                self.world.expression(str(name), [labels[row] for row in rows])
                for name, rows in design.groupby("series").indices.items()
            ]
        )

    def add_samples(self, name: str, n_samples: int, n_series: int, with_labels: bool) -> None:
        if not n_samples:
            return
        design = self.design(name, n_samples, n_series)
        file_of = design.groupby("series")["sample_id"].transform(
            lambda ids: ids.index[0] // _SAMPLES_PER_FILE
        )
        for number, rows in design.groupby(file_of):
            path = self.folder / "expression" / f"{name}_{number:03}.parquet"
            files.write_expression(path, self.world.gene_ids, rows["sample_id"].tolist(), self.values(rows))
        concepts = (
            design["tissue"].map(self.world.ids)
            + "|"
            + design["disease"].map(self.world.ids).fillna(_HEALTHY)
        )
        sheet = design[["sample_id", "series"]].assign(concepts=concepts if with_labels else "")
        sheet.to_csv(self.folder / "sheets" / f"{name}.tsv", sep="\t", index=False)

    def add_signatures(self, library: str, name: str, count: int) -> None:
        n_genes = self.scale.signature_genes
        edges = np.linspace(0, count, -(-count // _SAMPLES_PER_FILE) + 1).astype(int)
        for start, stop in pairwise(edges):
            names = [f"{name}_{number:06}" for number in range(start, stop)]
            themes = [f"{'-' * (number % 3 == 0)}theme {number % 200}" for number in range(start, stop)]
            p, effect = self.world.signatures(names, themes, n_genes)
            path = self.folder / library / f"{name}_{start:06}.parquet"
            files.write_signatures(path, self.world.gene_ids[:n_genes], names, p, effect)


def _tree(root: str, word: str, n_leaves: int, random: np.random.Generator) -> dict[str, str | None]:
    parents: dict[str, str | None] = {root: None}
    unsplit = [(root, n_leaves)]
    while unsplit:
        parent, size = unsplit.pop()
        if size > 1:
            left = 1 + int(random.beta(_SPLIT_SHAPE, _SPLIT_SHAPE) * (size - 1) * 0.999)
            for share in (left, size - left):
                name = f"{word} {len(parents)}"
                parents[name] = parent
                unsplit.append((name, share))
    return parents


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    print(Project(parser.parse_args().folder, Scale()).write())


if __name__ == "__main__":
    main()
