"""How often `consensus` rejects for real signatures that share nothing, and what it finds in those that do."""

import warnings
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from benchmarks.accuracy_match_p import LEVELS, SEED, each_series
from benchmarks.real_signatures import library
from phenolake.signatures.contrasts.consensus import _normal_score, _standard_errors
from phenolake.signatures.contrasts.random_groups import random_groups
from phenolake.signatures.contrasts.signature import contrast_statistics
from phenolake.stats.multiple_testing import benjamini_hochberg
from phenolake.stats.random_effects import guarded_p, pool

DRAWS = 100
SIZES = 2, 3, 4, 5
TESTS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "consensus": guarded_p,
    "plain z": lambda effects, variances: pool(effects, variances).p,
}


def real_studies() -> tuple[np.ndarray, np.ndarray]:
    """Effects and variances: series x its random contrasts x 2 x genes, and diseases x 2 x genes."""
    diseases = library("studies", "stargeo")
    contrasts = []
    for name, samples, values in each_series():
        pairs = random_groups(samples, SEED + name, 4)
        if found := [contrast_statistics(*(values[ids].to_numpy().T for ids in pair)) for pair in pairs]:
            tables = (pd.DataFrame({"effect": f.effect, "p": f.p}, values.index) for f in found)
            contrasts.append([with_variances(*t.reindex(diseases.gene_ids).to_numpy().T) for t in tables])
    return np.array(contrasts), np.array(list(map(with_variances, diseases.effect, diseases.p)))


def with_variances(effect: np.ndarray, p: np.ndarray) -> np.ndarray:
    return np.stack([effect, _standard_errors(effect[None], _normal_score(p[None]), [""])[0] ** 2])


def draws(
    rng: np.random.Generator, contrasts: np.ndarray, diseases: np.ndarray, size: int
) -> Iterator[tuple[str, np.ndarray]]:
    noise = contrasts[rng.choice(len(contrasts), size, replace=False), rng.integers(4, size=size)]
    yield "random groups of different series", noise
    unrelated = diseases[rng.choice(len(diseases), size, replace=False)]
    yield "one disease among random groups", np.concatenate([unrelated[:1], noise[1:]])
    unrelated[:, 0] *= rng.choice([-1, 1], (size, 1))
    yield "diseases, each with a random sign", unrelated
    n_genes, planted = noise.shape[2], noise.copy()
    shared = (rng.random(n_genes) < 0.1) * rng.normal(0, 0.7, n_genes)
    planted[:, 0] += shared * rng.uniform(0.6, 1.4, (size, 1))
    yield "random groups with a simulated shared effect", planted


def main() -> None:
    warnings.simplefilter("ignore", RuntimeWarning)
    rng, studies, rows = np.random.default_rng(1), real_studies(), []
    for size in np.repeat(SIZES, DRAWS):
        for kind, drawn in draws(rng, *studies, size):
            drawn = drawn[:, :, np.isfinite(drawn).all(axis=1).sum(axis=0) >= 2]
            for test, p_of in TESTS.items() if drawn.shape[2] >= 500 else ():
                p = p_of(drawn[:, 0], drawn[:, 1])
                n_found = (benjamini_hochberg(p) < 0.05).sum()
                rates = ((p < level).mean() / level for level in LEVELS)
                rows.append((kind, test, size, *rates, n_found > 0, n_found))
    table = pd.DataFrame(
        rows, columns=["studies", "test", "n", *LEVELS, "any at FDR 0.05", "genes at FDR 0.05"]
    )
    print("Rejections, as multiples of the nominal rate:")
    print(table.groupby(["studies", "test", "n"]).mean().round(2).to_string())


if __name__ == "__main__":
    main()
