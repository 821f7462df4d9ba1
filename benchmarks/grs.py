"""GRS on one thread, p-values included, as gene lists differ: the kernel, `score_pairs` and a screen."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy
from threadpoolctl import threadpool_limits

import phenolake
from benchmarks.real_signatures import DATA, DISEASE_TABLES, library
from phenolake.signatures.kernels.grs import all_pairs, prepare
from phenolake.simulation import files

Side = tuple[np.ndarray, np.ndarray]

N_GENES = 12_000
TILE = 512


def simulated_signatures(
    rng: np.random.Generator, count: int, n_lists: int = 1, n_genes: int = N_GENES
) -> tuple[np.ndarray, np.ndarray]:
    """p and effect, from empty to dense. Of several gene lists, each lacks up to 30% of the genes."""
    effect = rng.standard_normal((count, n_genes), np.float32)
    changed = rng.random(effect.shape, np.float32) < rng.choice([0, 0.01, 0.05, 0.3], (count, 1))
    effect[changed] *= 4
    p = 2 * scipy.special.ndtr(-np.abs(effect.astype(np.float64)))
    if n_lists > 1:
        lacking = rng.random((n_lists, n_genes)) < rng.uniform(0, 0.3, (n_lists, 1))
        p[lacking[np.arange(count) % n_lists]] = np.nan
    return p, effect


def best_time(
    work: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = time.process_time
) -> float:
    """Seconds (by default the processor's) of the quickest run, after one that warms up."""
    work()
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def kinds_of_lists(rng: np.random.Generator) -> dict[str, Side]:
    p, effect = simulated_signatures(rng, TILE)
    chance = rng.random(p.shape)
    # Each platform holds the smaller ones' genes, and each signature has lost a few of its own.
    nested = rng.permutation(N_GENES) >= rng.choice([978, 4_000, 8_000, N_GENES], (TILE, 1))
    lacking = {"1% missing": chance < 0.01, "half missing": chance < 0.5, "nested": nested | (chance < 0.02)}
    return {
        "one gene list": (p, effect),
        "10 platforms": simulated_signatures(rng, TILE, 10),
        "all lists differ": simulated_signatures(rng, TILE, TILE),
    } | {title: (np.where(gone, np.nan, p), effect) for title, gone in lacking.items()}


def real_kinds_of_lists(rng: np.random.Generator) -> dict[str, Side]:
    """The disease tables, repeated to fill a tile. Each repeat loses a few genes, so that its list is its own."""
    tables = library(*DISEASE_TABLES)
    rows = np.arange(TILE) % len(tables.p)
    p, effect = tables.p[rows], tables.effect[rows]
    return {
        "real, gaps filled": (np.where(np.isnan(p), rng.random(p.shape), p), np.nan_to_num(effect, nan=0.01)),
        "real, lists differ": (np.where(rng.random(p.shape) < 0.001, np.nan, p), effect),
    }


def screen_seconds(side: Side) -> float:
    """Of the job that screens one such library against another."""
    import phenolake_jobs
    from phenolake_jobs.config import config_from

    genes = np.array([str(gene + 1) for gene in range(side[0].shape[1])])
    with tempfile.TemporaryDirectory() as folder:
        for name in "ab":
            files.write_signatures(
                Path(folder, f"{name}.parquet"), genes, [f"{name}{i}" for i in range(TILE)], *side
            )
        settings = {"libraries": {name: f"{name}.parquet" for name in "ab"}}
        phenolake_jobs.rebuild(config_from(settings, Path(folder)), runner="inline", quiet=True)
        config = config_from(settings | {"screens": [{"query": "a", "reference": "b"}]}, Path(folder))
        start = time.process_time()
        phenolake_jobs.rebuild(config, runner="inline", quiet=True)
        return time.process_time() - start


def seconds_of(side: Side) -> np.ndarray:
    tile, profiles = [prepare(*side) for _ in range(2)], phenolake.Profiles(*side)
    kernel = best_time(lambda: all_pairs(*tile), repeats=3)
    in_python = best_time(lambda: phenolake.score_pairs("grs", profiles, profiles), repeats=1)
    return np.array([kernel, in_python, screen_seconds(side)])


def main() -> None:
    rng = np.random.default_rng(0)
    # Two products for z, two for signed z, one for the default score.
    left, right = rng.standard_normal((2, 5, TILE, N_GENES), np.float32)
    with threadpool_limits(1):
        bare = best_time(lambda: left @ right.transpose(0, 2, 1))
        print(f"{TILE} x {TILE} signatures; bare products of {N_GENES:,} genes {bare:.3f} s")
        print(f"{'seconds, and times one list':28}{'kernel':>16}{'score_pairs':>16}{'screen':>16}")
        screen_seconds(simulated_signatures(rng, TILE, TILE, 1000))
        for make in (kinds_of_lists, real_kinds_of_lists)[: 1 + DATA.is_dir()]:
            one_list = None
            for title, side in make(rng).items():
                seconds = seconds_of(side)
                one_list = seconds if one_list is None else one_list
                cells = (
                    f"{own:9.3f} {ratio:5.2f}x"
                    for own, ratio in zip(seconds, seconds / one_list, strict=True)
                )
                print(f"{title:28}{''.join(cells)}")


if __name__ == "__main__":
    main()
