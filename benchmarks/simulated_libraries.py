"""Large simulated libraries of z-scores, written as LINCS is and built by the installed command."""

from collections.abc import Mapping
from pathlib import Path

import h5py
import numpy as np

from benchmarks.measuring import Measured, timed_rebuild

_N_THEMES = 2_000
_ROWS_AT_ONCE = 512
_VALUES_A_NIGHT = 200_000_000


def gene_ids(n_genes: int) -> list[str]:
    return [f"SIM{number}" for number in range(n_genes)]


def z_scores(seed: int, start: int, count: int, n_genes: int, themed: float = 0.5) -> np.ndarray:
    """Noise. That share of the signatures also follow or reverse a theme, which moves 4% of the genes."""
    random, themes = np.random.default_rng([seed, start]), np.random.default_rng(0)
    size = max(n_genes // 25, 1)
    genes, shifts = themes.integers(n_genes, size=(_N_THEMES, size)), themes.normal(0, 3, (_N_THEMES, size))
    z = random.standard_normal((count, n_genes), np.float32)
    own, strength = random.integers(_N_THEMES, size=count), random.uniform(-1.5, 1.5, count)
    z[np.arange(count)[:, None], genes[own]] += (
        shifts[own] * (strength * (random.random(count) < themed))[:, None]
    )
    return z


def write_gctx(path: Path, seed: int, rows: range, n_genes: int, themed: float = 0.5) -> None:
    numbers = np.array(rows)
    described = {
        "id": [f"{path.parent.name}_{number:07}" for number in rows],
        "drug": [f"drug {number}" for number in numbers * 7919 % 30_011],
        "cell": [f"cell {number}" for number in numbers % 71],
        "dose": [f"{number} uM" for number in numbers % 6],
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file["0/META/ROW/id"] = np.array(gene_ids(n_genes), "S")
        for name, cells in described.items():
            file[f"0/META/COL/{name}"] = np.array(cells, "S")
        matrix = file.create_dataset("0/DATA/0/matrix", (len(rows), n_genes), np.float16)
        step = _ROWS_AT_ONCE * max(1, 12_000 // n_genes)
        for first in range(0, len(rows), step):
            count = min(step, len(rows) - first)
            matrix[first : first + count] = z_scores(seed, rows[first], count, n_genes, themed)


def write_config(folder: Path, libraries: Mapping[str, object], screens: str = "") -> Path:
    sources = "".join(f'{name} = "{name}/*.gctx"\n' for name in libraries)
    (folder / "phenolake.toml").write_text(f"[libraries]\n{sources}{screens}")
    return folder / "phenolake.toml"


def build_libraries(
    folder: Path, sizes: Mapping[str, int], n_genes: int, themed: float = 0.5
) -> list[Measured]:
    """Over several nights if they are large, each night's file being deleted to save the disk. Not if it is there."""
    if (folder / "lake").exists():
        return []
    runs, step = [], _VALUES_A_NIGHT // n_genes // (8 * _ROWS_AT_ONCE) * 8 * _ROWS_AT_ONCE
    for seed, (name, size) in enumerate(sizes.items(), 1):
        for start in range(0, size, step):
            path = folder / name / f"{start:07}.gctx"
            write_gctx(path, seed, range(start, min(start + step, size)), n_genes, themed)
            runs.append(
                timed_rebuild(write_config(folder, dict(list(sizes.items())[:seed])), folder / "lake")
            )
            path.unlink()
    return runs
