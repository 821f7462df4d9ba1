"""Several studies' signatures pooled into one, by random effects."""

import warnings
from collections.abc import Sequence
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import scipy

from phenolake.errors import InputError
from phenolake.io.accounts import tell
from phenolake.io.genes.gene_index import GeneIndex
from phenolake.io.genes.matching import map_query
from phenolake.io.tables.cells import examples
from phenolake.io.types import Signatures
from phenolake.signatures.explain import Lender, by_name_or_atlas, gene_index_of
from phenolake.signatures.kernels.pair_statistics import correlation
from phenolake.signatures.queries import Signature, read_any, title_of, with_p_values
from phenolake.signatures.scoring.kernels.lists import is_list, is_plain
from phenolake.signatures.scoring.kernels.shared_noise import tables_share_samples
from phenolake.signatures.scoring.search_blocks import on_one_axis
from phenolake.stats.multiple_testing import benjamini_hochberg
from phenolake.stats.random_effects import guarded_p, pool

# Nearer 0 than this, a rounded effect over its z says little about the standard error.
_LEAST_Z = 0.05
_OPPOSED = -0.1


def consensus(
    *sources: Signature | Sequence[Signature], min_studies: int = 2, genes: Lender = None
) -> pd.DataFrame:
    """Pool signatures that have effects and p-values. Each signature of each source is one study.

    Returns `gene, effect, z, p, fdr, n_studies, i2` by rising p, which `search` takes, for the genes that at least
    `min_studies` have. `i2` is the share of the studies' scatter that is more than their own errors explain.
    The more the studies disagree over all genes, the larger every p; `z` is its normal score.
    Genes are matched by name, or else by the atlas's gene table; `genes` names a lake or gene index to use.
    """
    given = [one for source in sources for one in (source if isinstance(source, list | tuple) else [source])]
    batches = [(batch, title_of(source)) for source in given for batch in read_any(source)]
    for batch, title in batches:
        if batch.rejected:
            raise InputError(next(iter(batch.rejected.values())))
        if batch.form in ("effect", "direction") or is_plain(batch.p).any():
            raise InputError(f"{title} has no p-values, and pooling needs them to weigh each study.")
        if not np.isfinite(batch.effect).any(axis=1).all():
            raise InputError(f"{title} has no effects, such as log fold changes, and pooling needs them.")
    names = [
        title if len(batch.signatures) == 1 else name
        for batch, title in batches
        for name in batch.signatures["signature_id"]
    ]
    if len(names) < 2 or not 1 <= min_studies <= len(names):
        raise InputError(
            f"Pooling needs at least {max(min_studies, 2)} signatures, and there are {len(names)}."
        )
    mapped, index = by_name_or_atlas(gene_index_of(genes), partial(_mapped, batches))
    for batch in mapped:
        if batch.account.source:
            tell(batch)
    studies = on_one_axis([with_p_values(batch) for batch in mapped])
    z = _normal_score(studies.p)
    errors = _standard_errors(studies.effect, z, names)
    _note_doubts(studies, z * np.sign(studies.effect), names)
    pooled = pool(studies.effect, errors**2)
    kept = pooled.n_studies >= min_studies
    p = guarded_p(studies.effect, errors**2)
    signed = _normal_score(p) * np.sign(pooled.effect)
    result = pd.DataFrame({"gene": studies.gene_ids, "effect": pooled.effect, "z": signed, "p": p})[kept]
    result = result.assign(
        fdr=benjamini_hochberg(result["p"]), n_studies=pooled.n_studies[kept], i2=pooled.i2[kept]
    )
    if index.has_genes:
        result["symbol"] = index.symbols(result["gene"])
    return result.sort_values("z", key=lambda z: -z.abs(), kind="stable", ignore_index=True)


def _mapped(batches: list[tuple[Signatures, str]], index: GeneIndex) -> list[Signatures]:
    first = index.map_signatures(*batches[0])
    return [map_query(batch, index, first.gene_ids, title, batches[0][1]) for batch, title in batches]


def _normal_score(p: np.ndarray) -> np.ndarray:
    return -scipy.special.ndtri(np.maximum(p, 1e-300) / 2)


def _standard_errors(effect: np.ndarray, z: np.ndarray, names: list[str]) -> np.ndarray:
    errors = np.abs(effect) / np.where((z >= _LEAST_Z) & (effect != 0), z, np.nan)
    low, usual, high = np.nanquantile(errors, [0.25, 0.5, 0.75], axis=1)
    are_statistics = (low > 0.9) & (high < 1.3 * low) & (low < 1.3)
    are_statistics[are_statistics] = list(map(_follows, errors[are_statistics], z[are_statistics]))
    if are_statistics.any() and not are_statistics.all():
        raise InputError(
            f"The effects of {examples(np.array(names)[are_statistics])} are test statistics, such as t or z, "
            "which cannot be pooled with the other studies' fold changes."
        )
    return np.where(np.isnan(errors) & ~np.isnan(z), usual[:, None], errors)


def _follows(errors: np.ndarray, z: np.ndarray) -> bool:
    """A statistic is a function of its p-value. A noisy study's errors may be near 1 too, but differ by gene."""
    ordered = errors[np.argsort(z)]
    steps = np.abs(np.diff(ordered[~np.isnan(ordered)]))
    return not len(steps) or bool(np.median(steps) < 0.05)


def _note_doubts(studies: Signatures, z: np.ndarray, names: list[str]) -> None:
    doubts = [
        f"{names[row]} holds only its changed genes, which overstates their pooled effects."
        for row in np.flatnonzero(is_list(studies.p, studies.effect))
    ]
    r = np.nan_to_num(correlation(z, z))
    np.fill_diagonal(r, 0)
    doubts += [
        f"{names[row]} runs against the other studies. Are its cases and controls the other way round?"
        for row in np.flatnonzero(r.sum(axis=1) < _OPPOSED * (len(r) - 1))[-max(1, len(r) // 2) :]
    ]
    for pair in (list(pair) for pair in combinations(range(len(r)), 2) if abs(r[pair]) > 0.7):
        common = ~np.isnan(studies.p[pair]).any(axis=0)
        if tables_share_samples(studies.p[pair][:, common], studies.effect[pair][:, common]):
            doubts.append(
                f"{names[pair[0]]} and {names[pair[1]]} look like the same samples, which then count twice."
            )
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=3)
