"""The methods of a lake that answer: where do samples and tissues lie?"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from phenolake.defaults import EDGE_CORRELATION
from phenolake.store.snapshot import Snapshot

if TYPE_CHECKING:
    from phenolake.io.expression.reading import Cdfs
    from phenolake.io.types import Source
    from phenolake.labelling.labelled import Labelled


class MapQueries(Snapshot):
    def landscape(
        self,
        project: Source | list[Labelled] | None = None,
        *,
        within: str | None = None,
        without: Sequence[str] = (),
        genes: Source | Iterable[str] | None = None,
        regions: Sequence[str] = (),
        plain: bool = False,
        cdf: Cdfs = (),
    ) -> pd.DataFrame:
        """`sample_id, pc1, pc2, pc3, tissue_id, tissue, region, is_new`, with the new samples of `project` first.

        The axes are fitted anew on the samples `within` a concept or `without` some, on a list of `genes`, or as
        `plain` principal components. A sample's region is the first of `regions` that it has, or else its tissue.
        Each axis's share of the variance is in the result's `attrs["variance_explained"]`.
        """
        from phenolake.landscape import maps

        return maps.landscape(
            self, project, within=within, without=without, genes=genes, regions=regions, plain=plain, cdf=cdf
        )

    def tissue_network(self, threshold: float = EDGE_CORRELATION, all_pairs: bool = False) -> pd.DataFrame:
        """The pairs of tissues whose typical samples correlate above the threshold, closest first."""
        from phenolake.landscape import network

        return network.tissue_network(self, threshold, all_pairs)
