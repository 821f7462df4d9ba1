"""`phenolake label` against singler, and its memory by the file's size, on a simulated reference of the papers' scale.

python -m benchmarks.labelling DIR [--no-singler]
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np

from benchmarks.measuring import PHENOLAKE, measure, quickest
from benchmarks.paper_scale import Project, Scale
from phenolake.simulation import files
from phenolake_jobs import rebuild

N_QUERIES = 10_000
SIZES_FOR_MEMORY = (2_500, N_QUERIES, 2 * N_QUERIES)
SINGLER_LABELS = 47


def singler_seconds(project: Project, queries: np.ndarray, threads: int) -> float:
    """In a warm process with the values in memory. Runs of related tissues are merged into its labels."""
    import singler

    design = project.design("labelled", project.scale.labelled, project.scale.series)
    tissues = project.leaves[0]
    labels = [str(tissues.index(tissue) * SINGLER_LABELS // len(tissues)) for tissue in design["tissue"]]
    reference, genes = project.values(design), list(project.world.gene_ids)
    started = time.perf_counter()
    singler.annotate_single(
        queries.T, reference.T, labels, test_features=genes, ref_features=genes, num_threads=threads
    )
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a project of benchmarks.paper_scale; written if absent")
    parser.add_argument("--no-singler", action="store_true", help="it takes minutes")
    arguments = parser.parse_args()
    project = Project(arguments.folder, Scale())
    rebuild(project.config if project.config.exists() else project.write(), quiet=True)
    values, path = project.values(project.design("query", N_QUERIES, 250)), project.folder / "queries.parquet"
    label = [*PHENOLAKE, "label", "--lake", project.folder / "lake", path]
    seconds = {}
    for size in SIZES_FOR_MEMORY:
        rows = [values[number % N_QUERIES] for number in range(size)]
        files.write_expression(path, project.world.gene_ids, [f"S{number}" for number in range(size)], rows)
        os.sync()
        print(f"{size:,} samples: {measure(label).peak_gb['driver']:.2f} GB", flush=True)
        if size == N_QUERIES:
            seconds = {view: quickest([*label, view], times=3) for view in ("--calls", "--summary")}
    path.unlink()
    theirs = (
        np.nan if arguments.no_singler else singler_seconds(project, values, len(os.sched_getaffinity(0)))
    )
    for view, ours in seconds.items():
        print(
            f"label {view}, {N_QUERIES:,} samples: {ours:.2f} s; singler {theirs:.1f} s; {theirs / ours:.1f}x"
        )


if __name__ == "__main__":
    main()
