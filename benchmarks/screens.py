"""Screens that keep each query's best 100 each way, with a shortlist and without.

python -m benchmarks.screens recall DIR [--data ../shared/data]   real signatures, and simulated noise
python -m benchmarks.screens speed DIR [--against OTHER/bin/phenolake]   a billion simulated pairs; DIR takes 14 GB
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import phenolake
from benchmarks.measuring import PHENOLAKE, measure, timed_rebuild
from benchmarks.simulated_libraries import build_libraries, write_config, write_gctx

_KEY = ["query_library", "query_id", "reference_library", "reference_id"]
_SCORES = ["match", "z", "signed_z", "neg_log10_p"]
_REAL = {
    "lincs": ["wider/signatures/lincs_consensus.parquet"],
    "cmap": ["wider/signatures/cmap02_top100.entrez.gmt.gz"],
    "creeds": ["wider/signatures/creeds_*.gmt.gz"],
    "diseases": ["signatures/*.parquet", "wider/signatures/tcga_tumour_normal.parquet"],
}
_SCREENS = (
    ("lincs", "lincs"), ("diseases", "lincs"), ("creeds", "lincs"), ("lincs", "cmap"), ("diseases", "creeds"),
    ("cmap", "cmap"), ("p_only", "lincs"), ("noise", "more_noise"),
)  # fmt: skip
_BASELINE_SIZES = {"queries": 2_048, "targets": 4_096}


def screens_of(pairs: tuple[tuple[str, str], ...], settings: str = "") -> str:
    return "".join(
        f'[[screens]]\nquery = "{q}"\nreference = "{t}"\ntop = 100\n{settings}\n' for q, t in pairs
    )


def recall(folder: Path, data: Path) -> None:
    libraries = {name: [str(data.resolve() / file) for file in files] for name, files in _REAL.items()}
    for seed, (name, size) in enumerate((("noise", 512), ("more_noise", 20_000))):
        write_gctx(folder / name / "z.gctx", seed, range(size), 978, themed=0)
        libraries[name] = [f"{name}/z.gctx"]
    diseases = pd.read_parquet(data / "signatures/stargeo.parquet")
    diseases[[name for name in diseases if name in ("signature", "gene_id", "p")]].to_parquet(
        folder / "p.parquet"
    )
    libraries["p_only"] = ["p.parquet"]
    sources = "[libraries]\n" + "".join(
        f"{name} = {json.dumps(files)}\n" for name, files in libraries.items()
    )
    found = []
    for settings in ("shortlist = false", ""):
        (folder / "phenolake.toml").write_text(sources + screens_of(_SCREENS, settings))
        run = timed_rebuild(folder / "phenolake.toml", folder / "lake", "pool")
        lake = phenolake.open_lake(folder / "lake")
        found.append(
            pd.concat(
                lake.screen(*pair, top=None)[
                    ["query_id", "reference_id", *_SCORES, "direction", "fdr", "percentile"]
                ].assign(query_library=pair[0], reference_library=pair[1])
                for pair in _SCREENS
            )
        )
        print(f"{settings or 'with a shortlist'}: {run.summary['jobs']['screens']['cpu_seconds']:.1f} CPU s")
    both = found[0].merge(found[1], "left", _KEY, suffixes=("", " kept"))
    both["is_kept"] = both["match kept"].notna()
    rows = {}
    for pair, own in both.groupby(["query_library", "reference_library"], sort=False):
        is_reversal, fdr_ratio = own["direction"] == "reversal", np.abs(np.log(own["fdr kept"] / own["fdr"]))
        rows[" in ".join(pair)] = {
            "pairs": len(own),
            "mimics, %": 100 * own["is_kept"][~is_reversal].mean(),
            "reversals, %": 100 * own["is_kept"][is_reversal].mean(),
            "worst query, %": 100 * own.groupby([own["query_id"], is_reversal])["is_kept"].mean().min(),
            **{name: (own[f"{name} kept"] - own[name]).abs().max() for name in ("match", "z", "percentile")},
            "fdr, %": 100 * fdr_ratio.max(),
        }
    print("Of the exact best, those kept; then the largest differences among them")
    print(pd.DataFrame(rows).T.to_string(float_format="{:.7g}".format))


def speed(folder: Path, n_signatures: int, n_genes: int, against: Path | None) -> None:
    """The baselines are smaller, as scoring every pair takes as long for each pair at any size."""
    pair, rates = (("queries", "targets"),), {}
    programs = {"shortlist = false": (PHENOLAKE, "shortlist = false")} | (
        {"the other version": ([str(against)], "")} if against else {}
    )
    for name, (program, settings) in programs.items():
        small = folder / "baseline"
        for seed, (library, size) in enumerate(_BASELINE_SIZES.items(), 1):
            write_gctx(small / library / "z.gctx", seed, range(size), n_genes)
        config = write_config(small, _BASELINE_SIZES, screens_of(pair, settings))
        measure([*program, "rebuild", "-c", config, "--summary", small / "summary.json"])
        rates[name] = json.loads((small / "summary.json").read_text())["jobs"]["screens"]
        shutil.rmtree(small)
    sizes = dict.fromkeys(pair[0], n_signatures)
    build_libraries(folder, sizes, n_genes)
    run = timed_rebuild(write_config(folder, sizes, screens_of(pair)), folder / "lake")
    rates["with a shortlist"] = ours = run.summary["jobs"]["screens"]
    for name, job in rates.items():
        n_pairs = job["counts"]["pairs"]
        ratio = job["cpu_seconds"] / n_pairs / (ours["cpu_seconds"] / ours["counts"]["pairs"])
        print(
            f"{name:20}{n_pairs:15,} pairs {job['seconds']:7.1f} s {job['cpu_seconds']:7.1f} CPU s "
            f"{1e6 * job['cpu_seconds'] / n_pairs:6.3f} CPU µs a pair {ratio:5.1f}x"
        )
    print(
        f"the command took {run.seconds:.0f} s; GB at most: { {k: round(v, 2) for k, v in run.peak_gb.items()} }"
    )
    check_some(phenolake.open_lake(folder / "lake"))


def check_some(lake: phenolake.Lake) -> None:
    """Against searches that score every target exactly."""
    shares, errors = [], []
    for query in lake.table("signature_index", ["signature_id"], {"library": "queries"})[
        "signature_id"
    ].sample(5, random_state=0):
        exact = lake.search(signature_id=query, library="targets")
        both = (
            exact.groupby("direction")
            .head(100)
            .merge(lake.screen(query_id=query, top=None), "left", "reference_id")
        )
        shares.append(both["match_y"].notna().mean())
        errors.append([(both[f"{name}_x"] - both[f"{name}_y"]).abs().max() for name in ("match", "z")])
    print(
        f"5 queries: {np.mean(shares):.2%} of their exact best kept; match and z within {np.max(errors, axis=0)}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["recall", "speed"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--signatures", type=int, default=31_744, help="on each side")
    parser.add_argument("--genes", type=int, default=12_000)
    parser.add_argument("--against", type=Path, help="another version's phenolake program")
    given = parser.parse_args()
    if given.what == "recall":
        recall(given.folder, given.data)
    else:
        speed(given.folder, given.signatures, given.genes, given.against)
