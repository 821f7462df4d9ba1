"""Searches and screens on a simulated library of the papers' scale.

python -m benchmarks.search DIR           warm and cold searches, and reading the screen (DIR takes 4 GB)
python -m benchmarks.search DIR --growth  time and peak memory of a screen at 1x and 10x the pairs
"""

import argparse
import os
import subprocess
import sys
import time
from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

import phenolake
from benchmarks.grs import best_time
from benchmarks.paper_scale import Project, Scale
from phenolake.simulation import files

CONFIG = """\
sources.genes = "genes.tsv"
libraries = { studies = "studies/*.parquet", drugs = "drugs/*.parquet" }
"""
SCREEN = 'screens = [{ query = "studies", reference = "drugs" }]'
# Few genes keep the 10x run short, and leave the rows, which are what grows, as most of its cost.
GROWTH_GENES = 1_000


def write_libraries(folder: Path, scale: Scale) -> Project:
    project = Project(folder, scale)
    if not project.config.exists():
        for library, count in (("studies", scale.studies), ("drugs", scale.drugs)):
            (folder / library).mkdir(parents=True, exist_ok=True)
            project.add_signatures(library, library, count)
        files.write_genes(project.world, folder / "genes.tsv")
    return project


def run_python(*arguments: object) -> tuple[float, float]:
    """A fresh process's seconds and peak resident gigabytes."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def rebuild(project: Project, screens: str) -> tuple[float, float]:
    project.config.write_text(CONFIG + screens)
    code = "import sys, phenolake_jobs; phenolake_jobs.rebuild(sys.argv[1], runner='inline', quiet=True)"
    return run_python("-c", code, project.config)


def time_queries(folder: Path) -> None:
    scale = Scale()
    project = write_libraries(folder, scale)
    rebuild(project, SCREEN)
    lake = phenolake.open_lake(folder / "lake")
    p, effect = project.world.signatures(["query"], ["theme 1"], scale.genes)
    query = pd.DataFrame({"gene": project.world.gene_ids, "p": p[0], "effect": effect[0]})
    query[: scale.signature_genes].to_csv(folder / "same_genes.tsv", sep="\t", index=False)
    query.sample(15_000, random_state=0).to_csv(folder / "other_genes.tsv", sep="\t", index=False)

    print(f"{scale.studies + scale.drugs:,} simulated signatures")
    for name, top in product(("same_genes.tsv", "other_genes.tsv"), (20, None)):
        search = partial(lake.search, folder / name, top=top)
        seconds, processor = best_time(search, 9, time.perf_counter), best_time(search)
        print(f"warm search, {name}, top {top}: {seconds:.3f} s ({processor:.3f} s of processor)")
    imports = min(run_python("-c", "import numpy, pandas, pyarrow")[0] for _ in range(5))
    command = "-m", "phenolake_jobs", "search", folder / "other_genes.tsv", "--lake", folder / "lake"
    for top in (20, 0):
        cold = min(run_python(*command, "--top", top)[0] for _ in range(3))
        print(
            f"cold search, top {top}: {cold:.2f} s, {cold / imports:.2f}x importing numpy, pandas and pyarrow"
        )
    print(f"best 100 pairs of the screen: {best_time(lake.screen, 2):.3f} s")
    print(f"one query's pairs: {best_time(partial(lake.screen, query_id='studies_000001'), 2):.3f} s")


def time_growth(folder: Path) -> None:
    for times in (1, 10):
        sizes = [round(count * times**0.5) for count in (Scale.studies, Scale.drugs)]
        scale = Scale(genes=GROWTH_GENES, studies=sizes[0], drugs=sizes[1], signature_genes=GROWTH_GENES)
        project = write_libraries(folder / f"pairs_{times}x", scale)
        rebuild(project, screens="")
        seconds, peak = rebuild(project, SCREEN)
        reading = run_python("-m", "phenolake_jobs", "screen", "--lake", project.folder / "lake")
        print(
            f"{sizes[0] * sizes[1]:11,} pairs: screened in {seconds:.1f} s and {peak:.2f} GB; "
            f"the best 100 read in {reading[0]:.1f} s and {reading[1]:.2f} GB"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--growth", action="store_true")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        (time_growth if arguments.growth else time_queries)(arguments.folder)


if __name__ == "__main__":
    main()
