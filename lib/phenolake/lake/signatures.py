"""The methods of a lake that answer: which experiments and drugs mimic or reverse this signature?"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from phenolake.defaults import DEFAULT_METHOD, DEFAULT_TEST, MIN_SIZE
from phenolake.store.snapshot import Snapshot

if TYPE_CHECKING:
    from phenolake.io.types import Signatures, Source
    from phenolake.signatures.queries import Genes, Signature
    from phenolake.signatures.set_catalog import GmtFiles
    from phenolake.signatures.signature_facts import Filters


class SignatureQueries(Snapshot):
    def search(
        self,
        source: Signature | None = None,
        *,
        up: Genes | None = None,
        down: Genes | None = None,
        signature_id: str | None = None,
        query_library: str | None = None,
        library: str | Sequence[str] | None = None,
        top: int | None = None,
        method: str = DEFAULT_METHOD,
        direction: str | None = None,
        where: Filters | None = None,
        max_fdr: float | None = None,
        independent: bool = False,
        roll_up: str | None = None,
    ) -> pd.DataFrame:
        """Score a query against all or some libraries, best first.

        The query is a `source` (a table, a .rnk, a GMT, a file or a Python list of genes), the genes that go `up`
        and `down`, or the lake's own `signature_id`. Each signature of a source gets its own rows, with `query_id`.
        `match_p` is how often a contrast of random groups of real samples would match as well. Its `fdr`, and
        `percentile`, count every signature of those libraries, whatever the filters then leave.
        `independent` leaves out targets that share, or may share, samples with the query.
        `roll_up` names metadata such as "drug", and gives one tested row per value in place of the hits.
        """
        from phenolake.signatures import search as searching

        return searching.search(
            self,
            source,
            up=up,
            down=down,
            signature_id=signature_id,
            query_library=query_library,
            library=library,
            top=top,
            method=method,
            direction=direction,
            where=where,
            max_fdr=max_fdr,
            independent=independent,
            roll_up=roll_up,
        )

    def screen(
        self,
        query_library: str | None = None,
        reference_library: str | None = None,
        *,
        query_id: str | None = None,
        top: int | None = 100,
        direction: str | None = None,
        where: Filters | None = None,
        query_where: Filters | None = None,
        max_fdr: float | None = None,
        independent: bool = False,
        roll_up: str | None = None,
    ) -> pd.DataFrame:
        """A screen's best pairs, or one query's; `top=None` gives all. A lake's only screen needs no naming.

        `where` filters the targets and `query_where` the queries; `fdr` and `percentile` count all pairs.
        The other options are those of `search`.
        """
        from phenolake.signatures import screens

        return screens.screen(
            self,
            query_library,
            reference_library,
            query_id=query_id,
            top=top,
            direction=direction,
            where=where,
            query_where=query_where,
            max_fdr=max_fdr,
            independent=independent,
            roll_up=roll_up,
        )

    def signature(self, signature_id: str, library: str | None = None) -> Signatures:
        """One signature of the lake. The library is needed only where several have that id."""
        from phenolake.signatures.libraries import stored_signature

        return stored_signature(self, signature_id, library)

    def explain(
        self,
        query: Signature,
        reference: Signature,
        top: int | None = None,
        *,
        method: str = DEFAULT_METHOD,
        query_id: str | None = None,
    ) -> pd.DataFrame:
        """The common genes, those that add most to the pair's `match` first. Their `contribution` sums to it.

        `method="grs"` orders them by E_g, each one's share of the GRS statistic.
        `direction` is the query's, then the reference's. `query_id` picks one of a file's several signatures.
        """
        from phenolake.signatures import explain as explaining

        return explaining.explain(self, query, reference, top, method=method, query_id=query_id)

    def enrich(
        self,
        query: Signature,
        reference: Signature | None = None,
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
        from phenolake.signatures import gene_sets as set_testing

        return set_testing.enrich(
            self,
            query,
            reference,
            method=method,
            gene_sets=gene_sets,
            collection=collection,
            min_size=min_size,
            top=top,
        )

    def over_represented(
        self,
        genes: Source | Iterable[str],
        background: Source | Iterable[str] | None = None,
        *,
        gene_sets: GmtFiles = (),
        collection: str | None = None,
        min_size: int = MIN_SIZE,
        top: int | None = 50,
    ) -> pd.DataFrame:
        """Gene sets that hold more of a list than chance would, by Fisher's exact test, best first.

        Only genes that are in some set count, and with a `background`, only those in it.
        """
        from phenolake.signatures import gene_sets as set_testing

        return set_testing.over_represented(
            self, genes, background, gene_sets=gene_sets, collection=collection, min_size=min_size, top=top
        )
