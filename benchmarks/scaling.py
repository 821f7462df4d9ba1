"""How each job's time and memory grow with the labelled samples, and with the pairs of signatures (simulated).

python -m benchmarks.scaling [DIR] [--only samples pairs large]

`large` is a reference of 200,000, with few genes so that it fits in 12 GB of disk. It runs only if it is named.
"""

import argparse
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from benchmarks.accuracy_representatives import neighbours_found
from benchmarks.measuring import PHENOLAKE, quickest, timed_rebuild
from benchmarks.paper_scale import Project, Scale
from phenolake import open_lake
from phenolake.simulation import files

_SAMPLES = Scale(unlabelled=0, studies=0, drugs=0)
_PAIRS = Scale(labelled=0, unlabelled=0)
_FEW_GENES = replace(_SAMPLES, genes=1_500, controlled=0.1)
_SCALES = {
    "samples": (_SAMPLES, replace(_SAMPLES, labelled=30_300, series=1_920)),
    "pairs": (_PAIRS, replace(_PAIRS, studies=9_424, drugs=9_914)),
    "large": tuple(replace(_FEW_GENES, labelled=n * 20_000, series=n * 1_267) for n in (1, 10)),
}
_NOTABLE_SECONDS = 0.5
_NEW_SAMPLES = 1000


def figures(project: Project) -> dict[str, float]:
    lake = project.folder / "lake"
    run = timed_rebuild(project.write(), lake)
    seconds = {f"{job}, CPU s": report["cpu_seconds"] for job, report in run.summary["jobs"].items()}
    found = {
        **seconds,
        "all jobs, CPU s": sum(seconds.values()),
        "whole rebuild, s": run.seconds,
        **{f"memory of {who}, GB": size for who, size in run.peak_gb.items()},
        "lake, GB": sum(path.stat().st_size for path in lake.rglob("part-*")) / 1e9,
    }
    if project.scale.labelled:
        found |= _labelling(project, lake) | {
            "exact neighbours found, %": 100 * neighbours_found(open_lake(lake))
        }
    return found


def _labelling(project: Project, lake: Path) -> dict[str, float]:
    """Of samples from new series."""
    design, world = project.design("new", _NEW_SAMPLES, _NEW_SAMPLES // 10), project.world
    ids, values, found = design["sample_id"].tolist(), project.values(design), {}
    for count in (1, _NEW_SAMPLES):
        files.write_expression(
            path := project.folder / "new.parquet", world.gene_ids, ids[:count], values[:count]
        )
        found[f"label {count:,}, s"] = quickest([*PHENOLAKE, "label", path, "--lake", lake], times=3)
    called = open_lake(lake).identify(path).set_index("sample_id").loc[ids, "tissue"].to_numpy()
    is_right = called == design["tissue"].to_numpy()
    return found | {
        "their tissue right, %": 100 * is_right.mean(),
        "wrong, %": 100 * (~is_right & (called != "")).mean(),
    }


def main(folder: Path = Path("benchmark-data/scaling"), only: Sequence[str] = ("samples", "pairs")) -> None:
    for name in only:
        columns = {}
        for size, scale in zip(("1x", "10x"), _SCALES[name], strict=True):
            project = Project(folder / f"{name}-{size}", scale)
            columns[size] = figures(project)
            shutil.rmtree(project.folder)
        table = pd.DataFrame(columns)
        table = table[(table["10x"] >= _NOTABLE_SECONDS) | ~table.index.str.endswith("CPU s")]
        print(
            f"Ten times: {name}",
            table.assign(ratio=table["10x"] / table["1x"]).round(2),
            sep="\n",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("benchmark-data/scaling"))
    parser.add_argument("--only", nargs="+", choices=_SCALES, default=["samples", "pairs"])
    arguments = parser.parse_args()
    main(arguments.folder, arguments.only)
