"""Which gene sets a signature, a match or a list of genes points to."""

import warnings
from collections.abc import Callable, Iterable
from os import PathLike

import numpy as np
import pandas as pd
import scipy

from phenolake.defaults import MIN_SIZE
from phenolake.errors import InputError, check_top
from phenolake.io.accounts import tell
from phenolake.io.genes.gene_index import GeneIndex
from phenolake.io.genes.gene_list import read_gene_list
from phenolake.io.genes.matching import align, map_query
from phenolake.io.tables.cells import examples
from phenolake.io.types import Source
from phenolake.signatures.explain import Lender, gene_index_of, on_common_axis, pair_of
from phenolake.signatures.kernels.grs_weights import weights_and_scores
from phenolake.signatures.kernels.lrpath import logistic_fits
from phenolake.signatures.kernels.set_tests import overlap_neg_log10_p, random_set_z, set_sums
from phenolake.signatures.queries import Signature, one_signature, with_p_values
from phenolake.signatures.scoring.kernels.lists import is_plain
from phenolake.signatures.set_catalog import GmtFiles, SetCatalog, set_catalog
from phenolake.stats.multiple_testing import benjamini_hochberg_neg_log10

SET_TESTS: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    "saddlepoint": lambda scores, sizes, sums: logistic_fits(scores, sizes, sums).saddlepoint_z,
    "lrpath": lambda scores, sizes, sums: logistic_fits(scores, sizes, sums).wald_z,
    "random-set": random_set_z,
}
DEFAULT_TEST = "saddlepoint"
_GENES_SHOWN = 10


def enrich(
    lake: Lender,
    query: Signature,
    reference: "Signature | None" = None,
    *,
    method: str = DEFAULT_TEST,
    gene_sets: GmtFiles = (),
    collection: str | None = None,
    min_size: int = MIN_SIZE,
    top: int | None = 50,
) -> pd.DataFrame:
    """Gene sets by decreasing z, for a signature's -log10 p or, given a reference, for the pair's E_g.

    The methods judge a set by the same sum of scores; only the default's p holds for small sets.
    p is two-sided, and `fdr` covers every set with `min_size` scored genes. For a pair,
    `query_neg_log10_p` and `reference_neg_log10_p` test each signature alone on the same genes.
    A plain list has no scores, so it gets the answer of `over_represented`.
    """
    check_top(top or None)
    if method not in SET_TESTS:
        raise InputError(f"There is no method {method!r}. Choose one of: {', '.join(SET_TESTS)}.")
    test, index, catalog = SET_TESTS[method], gene_index_of(lake), set_catalog(lake, gene_sets, collection)
    sides = [
        map_query(one_signature(side), index, catalog.gene_ids, f"the {name}", "the gene sets")
        for name, side in (("query", query), ("reference", reference))
        if side is not None
    ]
    if reference is None:
        if sides[0].account.source:
            tell(sides[0])
        alone = with_p_values(sides[0])
        scored = ~np.isnan(alone.p[0])
        gene_ids, effect = alone.gene_ids[scored], alone.effect[0, scored]
        if is_plain(alone.p)[0]:
            options: dict = {
                "gene_sets": gene_sets,
                "collection": collection,
                "min_size": min_size,
                "top": top,
            }
            return over_represented(lake, gene_ids, **options)
        scores = weights_and_scores(alone.p[:, scored])[1]
    else:
        pair = pair_of(on_common_axis(sides[0], sides[1], index)[0])
        gene_ids, effect = pair.gene_ids, pair.effect[0]
        scores = np.array([pair.scores.e_g(), pair.scores.query_score, pair.scores.target_score])
    *in_sets, effect = align(np.vstack([scores, effect]), gene_ids, catalog.gene_ids)
    sizes = set_sums(catalog.members, ~np.isnan(in_sets[0]))
    sums = np.array([set_sums(catalog.members, np.nan_to_num(values)) for values in in_sets])
    tested = _large_enough(sizes, min_size)
    z = test(scores[0], sizes[tested], sums[0, tested])
    order = np.argsort(-z.round(9), kind="stable")[: top or None]
    best = tested[order]
    result = catalog.sets.iloc[best].assign(
        n_genes=sizes[best].astype(int), z=z[order], **_significance(two_sided_neg_log10_p(z), order)
    )
    for name, own, own_sums in zip(("query", "reference"), scores[1:], sums[1:], strict=False):
        result[f"{name}_neg_log10_p"] = two_sided_neg_log10_p(test(own, sizes[best], own_sums[best]))
    rising, moving = (
        set_sums(catalog.members, np.where(moves, in_sets[0], 0))[best]
        for moves in (effect > 0, abs(effect) > 0)
    )
    result["share_up"] = rising / np.where(moving > 0, moving, np.nan)
    return result.assign(genes=_leading_genes(catalog, best, in_sets[0], index)).reset_index(drop=True)


def over_represented(
    lake: Lender,
    genes: "Source | Iterable[str]",
    background: "Source | Iterable[str] | None" = None,
    *,
    gene_sets: GmtFiles = (),
    collection: str | None = None,
    min_size: int = MIN_SIZE,
    top: int | None = 50,
) -> pd.DataFrame:
    """Gene sets that hold more of a list than chance would, by Fisher's exact test, best first.

    Only genes that are in some set count, and with a `background`, only those in it.
    """
    check_top(top or None)
    index, catalog = gene_index_of(lake), set_catalog(lake, gene_sets, collection)
    places, n_given = _places(genes, catalog, index)
    counted = np.ones(len(catalog.gene_ids), bool)
    if background is not None:
        counted = ~np.isnan(_places(background, catalog, index)[0])
        places[~counted] = np.nan
    listed = ~np.isnan(places)
    if not listed.any():
        raise InputError("None of the listed genes is in the background.")
    if listed.sum() < n_given:
        warnings.warn(f"{listed.sum()} of the {n_given} listed genes are known and count.", stacklevel=2)
    sizes, overlaps = set_sums(catalog.members, counted), set_sums(catalog.members, listed)
    tested = _large_enough(sizes, min_size)
    tails = overlap_neg_log10_p(overlaps[tested], sizes[tested], int(listed.sum()), int(counted.sum()))
    order = np.argsort(-tails, kind="stable")
    order = order[overlaps[tested[order]] > 0][: top or None]
    best = tested[order]
    result = catalog.sets.iloc[best].assign(
        n_genes=sizes[best].astype(int),
        overlap=overlaps[best].astype(int),
        expected=sizes[best] * listed.sum() / counted.sum(),
        **_significance(tails, order),
        genes=_leading_genes(catalog, best, -places, index),
    )
    return result.reset_index(drop=True)


def _places(genes: "Source | Iterable[str]", catalog: SetCatalog, index: GeneIndex) -> tuple[np.ndarray, int]:
    """Each catalog gene's place in the list or NaN, and the list's length. The best-matching column is read."""
    if isinstance(genes, str | PathLike | pd.DataFrame):
        columns = read_gene_list(genes)
    else:
        columns = [pd.unique(np.array([str(gene) for gene in genes], object))]
    found = [pd.Index(index.map_ids(column)).unique().get_indexer(catalog.gene_ids) for column in columns]
    places = max(found, key=lambda places: (places >= 0).sum())
    if (places < 0).all():
        advice = "" if index.has_genes else " To match other kinds of identifier, give a gene table."
        raise InputError(
            f"None of the genes is in any gene set. The list has {examples(columns[0]) or 'none'}; "
            f"the sets have {examples(catalog.gene_ids)}.{advice}"
        )
    return np.where(places < 0, np.nan, places), max(map(len, columns))


def _large_enough(sizes: np.ndarray, min_size: int) -> np.ndarray:
    tested = np.flatnonzero(sizes >= max(min_size, 1))
    if not len(tested):
        raise InputError(f"No gene set has {min_size} of these genes; the most is {sizes.max():.0f}.")
    return tested


def two_sided_neg_log10_p(z: np.ndarray) -> np.ndarray:
    return np.maximum((np.log(2) + scipy.special.log_ndtr(-np.abs(z))) / -np.log(10), 0)


def _significance(neg_log10_p: np.ndarray, shown: np.ndarray) -> dict[str, np.ndarray]:
    return {"neg_log10_p": neg_log10_p[shown], "fdr": 10 ** -benjamini_hochberg_neg_log10(neg_log10_p)[shown]}


def _leading_genes(catalog: SetCatalog, sets: np.ndarray, scores: np.ndarray, index: GeneIndex) -> list[str]:
    """The symbols of each set's highest-scoring genes."""
    ranked = np.argsort(-scores, kind="stable")
    symbols, rank_of = index.symbols(catalog.gene_ids)[ranked], np.argsort(ranked)
    n_scored = np.count_nonzero(~np.isnan(scores))
    leading = (np.sort(rank_of[catalog.members[place]])[:_GENES_SHOWN] for place in sets)
    return ["|".join(symbols[ranks[ranks < n_scored]]) for ranks in leading]
