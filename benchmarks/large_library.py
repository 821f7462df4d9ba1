"""Searches of a simulated library of LINCS's size, against one pass over its index.

python -m benchmarks.large_library DIR    1,000,000 signatures of 978 genes; DIR takes 14 GB and is used again
"""

import argparse
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy
from fastapi.testclient import TestClient

import phenolake
from benchmarks.measuring import PHENOLAKE, measure
from benchmarks.simulated_libraries import build_libraries, gene_ids, z_scores
from phenolake.io import accounts
from phenolake.io.types import Signatures
from phenolake.signatures.queries import one_signature
from phenolake.signatures.scoring.shelves import SEARCH_BLOCKS
from phenolake.web.app import create_app

_QUERY_GENES = 15_000


def write_query(path: Path, n_genes: int) -> pd.DataFrame:
    """A whole table that follows a theme, and has 95% of the library's genes among many others."""
    random = np.random.default_rng(1)
    z = np.r_[z_scores(99, 0, 1, n_genes, 1)[0], random.normal(size=max(_QUERY_GENES - n_genes, 0))]
    query = pd.DataFrame({"gene": gene_ids(len(z)), "p": 2 * scipy.special.ndtr(-abs(z)), "effect": z})
    query = query.sample(frac=0.95, random_state=0)
    query.to_csv(path, sep="\t", index=False)
    return query


def quickest(calls: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """In turn, so that a slow spell of the machine falls on all alike."""
    best = dict.fromkeys(calls, np.inf)
    for _ in range(rounds):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def main(folder: Path, n_signatures: int, n_genes: int, everything: bool) -> None:
    if runs := build_libraries(folder, {"drugs": n_signatures}, n_genes):
        peak = {who: round(max(run.peak_gb[who] for run in runs), 2) for who in ("driver", "task")}
        print(
            f"built in {sum(run.seconds for run in runs):.0f} s over {len(runs)} nights; GB at most: {peak}"
        )
    lake, file = phenolake.open_lake(folder / "lake"), folder / "query.tsv"
    query, parts = write_query(file, n_genes), lake.parts(SEARCH_BLOCKS)
    n_bytes = sum((folder / "lake" / path).stat().st_size for part in parts for path in part.paths)
    print(
        f"{n_signatures:,} simulated signatures: the index has {n_bytes / n_signatures / n_genes:.2f} bytes a value"
    )

    arrays = [lake.load(part, name).view(np.uint8) for part in parts for name in ("vectors", "scores")]
    pool, search = ThreadPoolExecutor(pa.cpu_count()), partial(lake.search, top=20)
    changed = query[query["gene"].isin(gene_ids(n_genes))].sort_values("effect")["gene"].tolist()
    web, read = TestClient(create_app(str(folder / "lake")), base_url="http://localhost"), one_signature(file)

    def ask_web() -> None:
        web.post("/api/search", files={"file": ("query.tsv", file.read_bytes())}).raise_for_status()

    calls: dict[str, Callable[[], object]] = {
        "one pass over the index": lambda: list(pool.map(np.max, arrays)),
        "best 20": partial(search, read),
        "best 100": partial(search, read, top=100),
        "best 1,000": partial(search, read, top=1000),
        "best 20, reading the file too": partial(search, file),
        "reversals in one cell line": partial(search, read, direction="reversal", where={"cell": "cell 3"}),
        "FDR under 0.05": partial(search, read, max_fdr=0.05, top=None),
        "a signature of the lake": partial(search, signature_id="drugs_0000007"),
        "50 genes up and 50 down": partial(search, up=changed[-50:], down=changed[:50]),
        "100 genes without directions": partial(search, changed[-50:] + changed[:50]),
        "the web page, 100 each way": ask_web,
    }
    slow: dict[str, Callable[[], object]] = {
        "p-values without effects": partial(search, query.drop(columns="effect")),
        "rolled up by drug": partial(search, read, roll_up="drug"),
    }
    with web, accounts.collected():
        seconds = quickest(calls, 7) | quickest(slow, 1)
    for name, own in seconds.items():
        print(f"{name:32}{own:8.3f} s {own / seconds['one pass over the index']:7.2f}x")
    cold = [measure([*PHENOLAKE, "search", file, "--top", 20, "--lake", folder / "lake"]) for _ in range(2)][
        -1
    ]
    print(f"the command, from a cold start: {cold.seconds:.2f} s, {cold.peak_gb['driver']:.2f} GB")
    if everything:
        compare_with_every_row(lake, read)


def compare_with_every_row(lake: phenolake.Lake, query: Signatures) -> None:
    start, processor = time.perf_counter(), time.process_time()
    exact = lake.search(query)[:1000]
    print(
        f"every row: {time.perf_counter() - start:.1f} s, {time.process_time() - processor:.1f} s of processor"
    )
    both = exact.merge(lake.search(query, top=1000), on="reference_id")
    errors = {
        name: float(abs(both[f"{name}_x"] - both[f"{name}_y"]).max()) for name in ("match", "z", "percentile")
    }
    errors["fdr, as a share"] = float(abs(both["fdr_y"] / both["fdr_x"] - 1).max())
    print(f"the best 1,000 hold {len(both):,} of its first 1,000, and differ by at most {errors}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--signatures", type=int, default=1_000_000)
    parser.add_argument("--genes", type=int, default=978)
    parser.add_argument(
        "--every-row", action="store_true", help="also compare with a search that gives all rows"
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    main(arguments.folder, arguments.signatures, arguments.genes, arguments.every_row)
