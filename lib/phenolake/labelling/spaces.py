"""The reference under one similarity: fitting it, storing it, and comparing samples with it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from phenolake.labelling.kernels.gene_weights import NO_TISSUE, gene_moments
from phenolake.labelling.kernels.whitening import Correlation, Whitening, fit_whitening, similarities
from phenolake.labelling.reference import Reference, ReferenceFiles
from phenolake.store.manifest import Part
from phenolake.store.storage import Storage
from phenolake.text.kinds import ANATOMY

_GENE_VALUES_AT_ONCE = 1 << 20
# A cohort of n samples weighs as n^(3/4) in the axes, so that large series do not own them all.
_COHORT_DISCOUNT = 0.25


@dataclass(frozen=True)
class Space:
    """Every reference sample as a unit vector, in blocks of consecutive samples."""

    metric: Correlation | Whitening
    blocks: list[Callable[[], np.ndarray]]
    """Each gives its vectors, so that only one block need be in memory."""
    sizes: list[int]

    @classmethod
    def stored(cls, storage: Storage, metric: Correlation | Whitening, parts: list[Part]) -> "Space":
        """From parts that save "vectors", and whose value is how many."""
        blocks = [partial(storage.array, part.saved["vectors"]) for part in parts]
        return cls(metric, list(blocks), [part.value for part in parts])

    @classmethod
    def held(cls, metric: Whitening, vectors: np.ndarray) -> "Space":
        return cls(metric, [lambda: vectors], [len(vectors)])

    @classmethod
    def whitened(cls, storage: Storage, part: Part) -> "Space":
        *metric, vectors = (
            storage.array(part.saved[name]) for name in ("genes", "centre", "axes", "vectors")
        )
        return cls.held(Whitening(*metric), vectors)

    def similarity(self, vectors: np.ndarray) -> np.ndarray:
        """float32 vectors x reference samples."""
        return np.hstack([similarities(vectors, block()) for block in self.blocks])

    def vectors(self, samples: np.ndarray) -> np.ndarray:
        """The vectors of some reference samples, given in ascending order."""
        return np.vstack([stored[rows] for _, stored, rows in self._locate(samples)])

    def pair_similarity(self, vectors: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """The similarity of each vector with each reference sample in its row of `samples`."""
        values = np.empty(samples.size, np.float32)
        for places, stored, rows in self._locate(samples.ravel()):
            pairs = zip((places // samples.shape[1]).tolist(), rows.tolist(), strict=True)
            values[places] = [vectors[query].dot(stored[row]) for query, row in pairs]
        return values.clip(-1, 1).reshape(samples.shape)

    def directions(self, member: np.ndarray) -> np.ndarray:
        """For each row of a sets x samples mask: from the mean vector of all samples to that of the set's."""
        shares = member / np.maximum(member.sum(axis=1, keepdims=True), 1) - 1 / member.shape[1]
        blocks = self._locate(np.arange(member.shape[1]))
        return np.sum([shares[:, places] @ stored for places, stored, _ in blocks], axis=0)

    def _locate(self, samples: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each block that has some of the samples: their places in the list, its vectors, and their rows."""
        start = 0
        for block, size in zip(self.blocks, self.sizes, strict=True):
            places = np.flatnonzero((samples >= start) & (samples < start + size))
            if len(places):
                yield places, block(), samples[places] - start
            start += size


def universe_blocks(files: ReferenceFiles) -> Iterator[np.ndarray]:
    """The reference's ranks, samples x universe, a block at a time."""
    for block in files.blocks:
        yield files.storage.array(block.saved["ranks"], slice(files.part.value["n_universe"])).T


def ranks_of(files: ReferenceFiles, samples: np.ndarray) -> np.ndarray:
    """Samples x universe, for some reference samples in ascending order."""
    ranks, start = np.empty((len(samples), files.part.value["n_universe"]), np.float32), 0
    for block in files.blocks:
        stop = start + block.value["n_samples"]
        here = slice(*samples.searchsorted([start, stop]))
        if here.stop > here.start:
            stored = files.storage.array(block.saved["ranks"], slice(ranks.shape[1]))
            ranks[here] = stored.T[samples[here] - start]
        start = stop
    return ranks


def gene_slices(genes: slice, n_samples: int, n_values: int, least: int = 1) -> list[slice]:
    """Cut a run of genes into runs of about this many values over all samples, and of `least` genes or more.

    Setting up a run costs time for every sample, so without `least` the whole would grow as their square.
    """
    step = max(least, n_values // n_samples)
    return [slice(start, min(start + step, genes.stop)) for start in range(genes.start, genes.stop, step)]


def cohorts(reference: Reference) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's cohort, and its tissue: the most specific named one that several series have."""
    concepts, tissues = reference.concepts, np.full(len(reference.samples), NO_TISSUE)
    shared = concepts[(concepts["kind"] == ANATOMY) & (concepts["n_direct"] > 0) & (concepts["n_series"] > 1)]
    for row in shared.sort_values("n_samples", ascending=False, kind="stable").index:
        tissues[reference.membership[row]] = row
    pairs = reference.samples["series"].to_numpy(np.int64) * (len(concepts) + 1) + tissues
    return np.unique(pairs, return_inverse=True)[1], tissues


def measure_genes(reference: Reference, genes: slice, training: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`gene_moments` of a run of genes, for each row of a mask of whole series; and the genes' mean ranks."""
    groups, moments, mean_ranks = cohorts(reference), [], []
    for run in gene_slices(genes, len(reference.samples), _GENE_VALUES_AT_ONCE):
        ranks = reference.values(run)
        moments.append(gene_moments(ranks, *groups, training))
        mean_ranks.append(
            np.nansum(ranks, axis=1, dtype=float) / np.maximum((~np.isnan(ranks)).sum(axis=1), 1)
        )
    return np.concatenate(moments, axis=2), np.concatenate(mean_ranks, dtype=np.float32)


def fit_space(
    reference: Reference, training: np.ndarray, weights: np.ndarray, centre: np.ndarray, size: tuple[int, int]
) -> tuple[Whitening, np.ndarray]:
    """Fit a whitening of `size` (genes, axes) to the mask's samples, and give all samples' vectors under it."""
    genes = np.sort(np.argsort(-weights, kind="stable")[: size[0]])
    cohort, _ = cohorts(reference)
    masses = training * np.maximum(np.bincount(cohort, training), 1)[cohort] ** -_COHORT_DISCOUNT

    def training_blocks() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        start = 0
        for ranks in universe_blocks(reference.files):
            own = masses[start : start + len(ranks)]
            yield ranks.T[genes].compress(own > 0, axis=1).T, own[own > 0]
            start += len(ranks)

    metric = fit_whitening(training_blocks(), genes, weights[genes], centre[genes], size[1])
    return metric, np.vstack([metric.embed(ranks) for ranks in universe_blocks(reference.files)])
