"""Localization on one thread at the papers' scale, beside a dense cumulative sum and other marker tests.

The other tools (`uv sync --group peers`) test disjoint groups, so they take the nested concepts in as few calls
as hold them all. Each tool's rate on its single fullest call is shown too.
"""

import io
import logging
import time
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.grs import best_time
from benchmarks.paper_scale import Project, Scale
from phenolake.markers.kernels.firf import Localizer, hash_ids
from phenolake.markers.kernels.marker_sets import Subsampler, search_sizes, size_grid
from phenolake.stats.membership import Membership
from phenolake_jobs.config.markers import MarkerSettings

N_GENES = 512
BLOCK = 128
DENSE_GENES = 16


def simulated_reference(n_samples: int, n_genes: int) -> tuple[np.ndarray, Membership, pd.DataFrame]:
    """Genes x samples, the nested concepts, and each sample's id and series."""
    project = Project(Path(), Scale(genes=4000))
    design = project.design("labelled", n_samples, project.scale.series * n_samples // project.scale.labelled)
    samples_of: dict[str, list[int]] = {name: [] for name in project.world.parents}
    for sample, labels in enumerate(design[["tissue", "disease"]].to_numpy()):
        for name in labels:
            for concept in project.world.lineage(name):
                samples_of[concept].append(sample)
    values = np.ascontiguousarray(project.values(design).T[:n_genes], np.float32)
    return values, Membership.from_sets(samples_of.values(), n_samples), design


def dense_hits(values: np.ndarray, member: np.ndarray) -> np.ndarray:
    """Concepts x genes, by a cumulative sum over all concepts x samples."""
    sizes = member.sum(axis=1)
    sums = np.zeros((len(member), member.shape[1] + 1), np.int32)
    hits = np.empty((len(member), len(values)), np.int32)
    for gene, row in enumerate(values):
        np.cumsum(member[:, np.argsort(row)], axis=1, dtype=np.int32, out=sums[:, 1:])
        hits[:, gene] = [(counts[k:] - counts[:-k]).max() for counts, k in zip(sums, sizes, strict=True)]
    return hits


def disjoint_layers(concepts: Membership) -> list[np.ndarray]:
    """Each sample's group (-1 for none) in each call, the fullest first. Sets of all samples are left out."""
    layers: list[np.ndarray] = []
    for concept in np.argsort(concepts.sizes, kind="stable"):
        if concepts.sizes[concept] < concepts.n_items - 1:
            layer = next((layer for layer in layers if (layer[concepts[concept]] < 0).all()), None)
            if layer is None:
                layers.append(layer := np.full(concepts.n_items, -1))
            layer[concepts[concept]] = concept
    return layers


def peers(values: np.ndarray) -> dict[str, Callable[[np.ndarray], object]]:
    import anndata

    def annotated(groups: np.ndarray) -> "anndata.AnnData":
        samples = pd.DataFrame(
            {"group": pd.Categorical(groups.astype(str))}, np.arange(len(groups)).astype(str)
        )
        return anndata.AnnData(by_sample, samples)

    def illico(groups: np.ndarray) -> object:
        from illico import asymptotic_wilcoxon
        from loguru import logger

        logger.disable("illico")
        with redirect_stderr(io.StringIO()):
            return asymptotic_wilcoxon(annotated(groups), True, "group", n_threads=1, precompile=False)

    def scanpy(groups: np.ndarray) -> object:
        import scanpy

        return scanpy.tl.rank_genes_groups(annotated(groups), "group", method="wilcoxon")

    def scranpy(groups: np.ndarray) -> object:
        from scranpy import score_markers

        return score_markers(values, groups.tolist(), compute_auc=False, compute_delta_detected=False)

    by_sample = np.ascontiguousarray(values.T)
    return {tool.__name__: tool for tool in (illico, scanpy, scranpy) if find_spec(tool.__name__)}


def our_times(values: np.ndarray, concepts: Membership, design: pd.DataFrame) -> tuple[float, float]:
    """Seconds a gene for the score and its window, and for the whole row with support and p."""
    localizer = Localizer(concepts, pd.factorize(design["series"])[0], hash_ids(design["sample_id"]))
    hashes = hash_ids(map(str, range(len(values))))
    blocks = [
        (values[first : first + BLOCK], hashes[first : first + BLOCK])
        for first in range(0, len(values), BLOCK)
    ]

    def per_gene(work: Callable[[np.ndarray, np.ndarray], object]) -> float:
        return sum(best_time(partial(work, *block)) for block in blocks) / len(values)

    return per_gene(lambda *block: localizer.windows.best(*localizer.sort(*block))), per_gene(
        localizer.localize
    )


def marker_set_times(values: np.ndarray, concepts: Membership, design: pd.DataFrame) -> tuple[float, float]:
    settings, member = MarkerSettings(), concepts.dense()[np.argsort(concepts.sizes)[-len(concepts) // 10]]
    genes, series = values[: settings.max_set_size], pd.factorize(design["series"])[0]
    drawn = Subsampler(series, hash_ids(design["sample_id"])).draw(member, settings.set_search_samples)
    grid = best_time(lambda: search_sizes(genes.take(drawn, axis=1), member[drawn], size_grid(len(genes))))
    start = time.process_time()
    search_sizes(genes, member, np.arange(2, len(genes) + 1))
    return grid, time.process_time() - start


def main() -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    values, concepts, design = simulated_reference(Scale().labelled, N_GENES)
    print(
        f"Simulated: {concepts.n_items:,} samples, {len(concepts):,} concepts, {len(concepts.members):,} labels"
    )
    with threadpool_limits(1):
        score, whole = our_times(values, concepts, design)
        member = concepts.dense()
        dense = best_time(lambda: dense_hits(values[:DENSE_GENES], member), repeats=3) / DENSE_GENES
        print(
            f"score {score * 1e6:.0f} us a gene; dense cumulative sum {dense * 1e6:,.0f} us: {dense / score:.0f}x"
        )
        ours = whole / len(concepts)
        print(f"score, window, support and p: {ours * 1e9:.0f} ns a gene and concept")
        layers = disjoint_layers(concepts)
        counts = [len(np.unique(layer[layer >= 0])) for layer in layers]
        for name, test in peers(values).items():
            test(layers[-1])
            seconds = []
            for layer in layers:
                start = time.process_time()
                test(layer)
                seconds.append((time.process_time() - start) / len(values))
            overall, fullest = sum(seconds) / sum(counts), seconds[0] / counts[0]
            print(
                f"{name:8}{overall * 1e9:8,.0f} ns in {len(layers)} calls: {overall / ours:5.1f}x;"
                f" {fullest * 1e9:8,.0f} ns in the call of {counts[0]} groups: {fullest / ours:5.1f}x"
            )
        grid, exact = marker_set_times(values, concepts, design)
        print(f"a marker set: grid {grid * 1e3:.1f} ms; exact search {exact:.1f} s: {exact / grid:,.0f}x")
        _, large = our_times(*simulated_reference(10 * Scale().labelled, BLOCK))
        print(f"10x the samples and labels: {large * 1e6:,.0f} us a gene, {large / whole:.1f}x the time")


if __name__ == "__main__":
    main()
