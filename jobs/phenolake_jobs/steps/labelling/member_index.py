"""The tasks of job `model` that file every sample of a large reference under its nearest representative."""

from collections.abc import Callable
from functools import partial

import numpy as np

from phenolake.labelling.kernels.whitening import Correlation
from phenolake.labelling.neighbours import MEMBER_CELLS, MEMBER_PROFILES, MEMBER_VECTORS
from phenolake.labelling.reference import ReferenceFiles
from phenolake.labelling.spaces import Space
from phenolake.stats.cells import cells_of
from phenolake.store.manifest import Part
from phenolake_jobs.engine.build import Build
from phenolake_jobs.engine.fingerprints import fingerprint
from phenolake_jobs.engine.output import Output

_BLOCKS_PER_TASK = 16


def index_members(
    build: Build,
    key: str,
    whole: ReferenceFiles,
    space: Callable[[], Space],
    mean_ranks: np.ndarray,
    left_out: np.ndarray,
) -> None:
    """`left_out` are the rows of the samples that fail a check."""
    representatives = whole.representatives()
    trusted = ~np.isin(representatives, left_out)
    runs = [whole.blocks[at : at + _BLOCKS_PER_TASK] for at in range(0, len(whole.blocks), _BLOCKS_PER_TASK)]
    tasks = [partial(_embed, space, trusted, len(mean_ranks), blocks) for blocks in runs]
    tasks += [partial(save_profiles, block, mean_ranks) for block in whole.blocks]
    parts = build.run("neighbours", {fingerprint(key, trusted, at): task for at, task in enumerate(tasks)})
    vectors = build.keep(MEMBER_VECTORS, parts[: len(runs)])
    build.keep(MEMBER_PROFILES, parts[len(runs) :])

    def file_members(out: Output) -> None:
        homes = np.concatenate([out.storage.array(part.saved["homes"]) for part in vectors])
        homes[representatives], homes[left_out] = np.arange(len(representatives)), -1
        cells = cells_of(homes, len(representatives))
        out.save("offsets", cells.offsets)
        out.save("members", cells.members)

    build.ensure_one(MEMBER_CELLS, fingerprint(key, left_out), file_members)


def save_profiles(block: Part, mean_ranks: np.ndarray, out: Output) -> int:
    ranks = out.storage.array(block.saved["ranks"], slice(len(mean_ranks))).T
    out.save("vectors", Correlation(mean_ranks).embed(ranks))
    return len(ranks)


def _embed(
    final: Callable[[], Space], trusted: np.ndarray, n_universe: int, blocks: list[Part], out: Output
) -> int:
    space, vectors, homes = final(), [], []
    for block in blocks:
        own = space.metric.embed(out.storage.array(block.saved["ranks"], slice(n_universe)).T)
        similarity = space.similarity(own)
        similarity[:, ~trusted] = -np.inf
        homes.append(similarity.argmax(axis=1).astype(np.int32))
        # By Spearman's similarity, the profiles are the vectors.
        vectors += [] if isinstance(space.metric, Correlation) else [own]
    out.save("homes", np.concatenate(homes))
    if vectors:
        out.save("vectors", np.vstack(vectors))
    return sum(map(len, homes))
