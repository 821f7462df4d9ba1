"""The methods of a lake that answer: which genes mark this phenotype?"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from phenolake.defaults import SILENT_BELOW
from phenolake.store.snapshot import Snapshot

if TYPE_CHECKING:
    from phenolake.markers.answers import Method
    from phenolake.markers.queries import Level, Order


class MarkerQueries(Snapshot):
    def markers(
        self,
        concept: str,
        top: int | None = 50,
        within: str | None = None,
        specific: bool = False,
        level: Level | None = None,
        by: Order | None = None,
        *,
        method: Method | None = None,
        versus: str | None = None,
        not_in: str | Sequence[str] = (),
        silent_below: float = SILENT_BELOW,
        genes: str | Iterable[str] | None = None,
    ) -> pd.DataFrame:
        """A concept's marker genes, best first; `top=None` gives them all.

        A disease is compared with its controls inside each series, and the effects are pooled. A tissue or cell
        type is compared with all other samples, by localization. It warns where there are no controls, or one study.

        Args:
            within: Use only the samples of this concept. Alone, it asks for localization.
            specific: Keep the genes whose localization p-value no descendant of the concept betters.
            level: Keep the genes that are `high` or `low` in the concept, or localized in the `middle`.
            by: Order by this column of localization.
            method: `pooled` or `localization`, in place of the default.
            versus: Compare with this concept's samples, inside each series that has both.
            not_in: Keep the genes that are expressed in the concept and silent in every part of these.
            silent_below: The percentile among a sample's genes up to which a gene counts as silent.
            genes: Only these genes.

        Returns:
            `gene_id, symbol, score, level, fdr, n_series, compared_with`. Pooled markers add `effect, ci_low,
            ci_high, log2_fold, i2, p`, and localization adds its own columns.
        """
        from phenolake.markers import answers

        asked = answers.Question(
            concept, within, specific, level, by, method, versus, not_in, silent_below, genes
        )
        return answers.markers(self, asked, top)

    def series_effects(
        self,
        concept: str,
        genes: str | Iterable[str],
        *,
        versus: str | None = None,
        within: str | None = None,
    ) -> pd.DataFrame:
        """What pooled `markers` pools, and a forest plot shows: a row for each of the genes and each series.

        Columns: `gene_id, symbol, series, tissue, n_cases, n_controls, n_pairs, effect, variance, log2_fold, ci_low,
        ci_high`.
        """
        from phenolake.markers.effects.queries import series_effects

        return series_effects(self, concept, genes, versus, within)

    def gene(self, gene: str, top: int | None = None) -> pd.DataFrame:
        """What a gene marks, and its level in every tissue, cell type and disease. Any identifier will do.

        Columns: `concept_id, concept, kind, marks, level, specificity, n_series`; for a disease with controls
        `effect, ci_low, ci_high, n_compared`; and `same_as`, the ancestors that have the very same samples.
        What it marks across studies comes first, then what one study shows, then the rest by level.
        """
        from phenolake.markers.levels.gene_answer import gene_answer

        return gene_answer(self, gene, top)

    def gene_localization(
        self, gene: str, top: int | None = 50, level: Level | None = None, by: Order | None = None
    ) -> pd.DataFrame:
        """The concepts in which a gene is localized, best first. The gene may be given by any identifier.

        Without `by`, the order is by `score` x `neg_log10_p`.
        Of concepts that tie, as those with the same samples do, the more specific comes first.
        """
        from phenolake.markers import queries

        return queries.gene_localization(self, gene, top, level, by)

    def marker_set(
        self, concept: str, within: str | None = None, exact: bool = False, by: Order = "series_support"
    ) -> pd.DataFrame:
        """The first genes by localization, as many as make the concept's samples correlate most with each other alone.

        Sizes on a grid are tried on a subsample. `exact` tries every size on every sample, as the paper does.
        """
        from phenolake.markers import marker_sets

        return marker_sets.marker_set(self, concept, within, exact, by)

    def marker_set_sizes(
        self, concept: str, within: str | None = None, exact: bool = False, by: Order = "series_support"
    ) -> pd.DataFrame:
        """The sizes that `marker_set` tries: `n_genes, hit_auc, miss_auc, ratio, chosen`."""
        from phenolake.markers import marker_sets

        return marker_sets.marker_set_sizes(self, concept, within, exact, by)

    def t_test(
        self, concept: str, top: int | None = 50, within: str | None = None, permutations: int = 1000
    ) -> pd.DataFrame:
        """`gene_id, symbol, difference, t, z, p, fdr`, by the size of z: the true t among those of permuted labels."""
        from phenolake.markers import t_tests

        return t_tests.t_test(self, concept, top, within, permutations)

    def subsampled_t_test(
        self,
        concept: str,
        top: int | None = 50,
        within: str | None = None,
        permutations: int = 200,
        runs: int = 100,
    ) -> pd.DataFrame:
        """`gene_id, symbol, difference, t, p, fdr, significant`, with the worst p and FDR of all runs.

        Each run tests three quarters of each side. Genes that pass an FDR of 0.05 in every run are significant
        and come first, by p and then by how much higher they are in the concept.
        """
        from phenolake.markers import t_tests

        return t_tests.subsampled_t_test(self, concept, top, within, permutations, runs)
