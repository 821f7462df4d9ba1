"""Small simulated signature libraries with known mimics and reversals, and lakes built from them."""

import numpy as np
import pandas as pd
import scipy

import phenolake
from phenolake_jobs import rebuild
from phenolake_jobs.config import config_from

N_GENES = 600
DISEASE = np.random.default_rng(0).normal(0, 3, N_GENES) * (np.arange(N_GENES) % 4 == 0)


def signature(name, seed, likeness=0.0, lacking=0.0, **metadata):
    """A long table; `likeness` is how much of DISEASE it carries."""
    rng = np.random.default_rng(seed)
    effect = (likeness * DISEASE + rng.normal(size=N_GENES)).astype(np.float32)
    rows = {"signature": name, "gene": [f"G{i}" for i in range(N_GENES)], "effect": effect}
    table = pd.DataFrame(rows).assign(p=2 * scipy.special.ndtr(-np.abs(effect.astype(float))), **metadata)
    return table[rng.random(N_GENES) >= lacking]


def drugs(numbers):
    """Every fifth reverses DISEASE and is the drug Cure; the one after each mimics it."""
    kinds = {0: ("Cure", -1), 1: ("Cause", 0.7)}
    return pd.concat(
        signature(
            f"d{i:02}",
            i,
            kinds.get(i % 5, ("", 0))[1],
            lacking=0.1 * (i % 3),
            drug=kinds.get(i % 5, (f"Inert {i % 5}",))[0],
            series=f"GSE{i // 2}",
            sample_ids=f"GSM{i}|GSM{i + 100}" if i < 4 else "",
        )
        for i in numbers
    )


def diseases():
    return pd.concat(
        [
            signature("ill", 100, 1, series="GSE0|GSE3", sample_ids="GSM1|GSM900"),
            signature("noise", 101, series="GSE77", sample_ids=""),
            signature("undirected", 102, 1, 0.2, series="", sample_ids="").assign(effect=np.float32("nan")),
        ]
    )


def build(folder, files, screens=(), **settings):
    """Write `files` (by "library/name") and rebuild from all that the folder then holds."""
    for name, table in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        table.to_parquet(folder / f"{name}.parquet", index=False)
    libraries = {path.parent.name: f"{path.parent.name}/*.parquet" for path in folder.glob("*/*.parquet")}
    config = config_from({"libraries": libraries, "screens": list(screens), **settings}, folder)
    rebuild(config, runner="inline", quiet=True)
    return phenolake.open_lake(folder / "lake")


def slowly_capped(values):
    """Clip and clip again, until no value holds more than its share of the sum of squares."""
    share = max(0.01, 0.5 / np.sqrt(max(np.isfinite(values).sum(), 1)))
    clipped = values
    for _ in range(200):
        limit = np.sqrt(share * np.nansum(clipped**2))
        clipped = np.clip(values, -limit, limit)
    return clipped


def assorted(numbers):
    """Weak signatures of every kind: tables, some cut to their changed genes, and some without effects."""
    kinds = [
        lambda table: table,
        lambda table: table[::2],
        lambda table: table.assign(effect=np.float32("nan")),
        lambda table: table[table["p"] < 0.08],
        lambda table: table[table["p"] < 0.1].assign(p=0.0),
        lambda table: table[table["p"] < 0.1].assign(p=0.0, effect=np.float32("nan")),
    ]
    return pd.concat(
        kinds[i % 9 % 6](signature(f"s{i:03}", i, (i % 7 - 3) / 20, 0.1 * (i % 2), cell=f"c{i % 3}"))
        for i in numbers
    )
