"""The background: random contrasts of real samples, summarised. A match's p-value is taken against it."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from phenolake.signatures.kernels.grs_weights import Prepared
from phenolake.signatures.scoring.kernels.lists import Lists
from phenolake.signatures.scoring.kernels.null import Covariation, shared_variance, spread
from phenolake.store.manifest import Part
from phenolake.store.pack import ATLAS, is_pack_file, open_pack
from phenolake.store.snapshot import Snapshot
from phenolake.store.storage import Storage
from phenolake_schemas.genes import GENES

BACKGROUND = "background"
KINDS = ("signed", "unsigned")
"""Of match vectors, and of -log10 p."""
# For genes that no background has: the atlas's figures for a usual table, and a list's share of them.
_USUAL_VARIANCE = (0.0027, 0.0006)
_SHARE_OF_A_LIST = 0.15


@dataclass(frozen=True)
class Background:
    genes: pa.Table
    """`name` and `column`. A gene may have several names."""
    summaries: tuple[Covariation, ...] = ()
    """One for each of KINDS; none if there is no background to be had."""

    @classmethod
    def of(cls, gene_ids: np.ndarray, summaries: tuple[Covariation, ...] = ()) -> "Background":
        columns = np.arange(len(gene_ids), dtype=np.int32)
        return cls(pa.table({"name": pa.array(gene_ids, pa.string()), "column": columns}), summaries)

    @classmethod
    def load(cls, storage: Storage, part: Part) -> "Background":
        summaries: list[Covariation] = []
        for kind in KINDS if part.saved else ():
            variance, cover = storage.array(part.saved[f"{kind}_genes"])
            typical = part.value["typical"][len(summaries)]
            summaries.append(Covariation(storage.array(part.saved[f"{kind}_axes"]), variance, cover, typical))
        return cls(storage.table(part.saved["genes"]), tuple(summaries)) if summaries else NO_BACKGROUND

    def contents(self) -> dict[str, np.ndarray | pa.Table]:
        """What a part saves. Its value must hold the `description`."""
        saved: dict[str, np.ndarray | pa.Table] = {"genes": self.genes} if self.summaries else {}
        for kind, summary in zip(KINDS, self.summaries, strict=False):
            saved |= {
                f"{kind}_axes": summary.axes,
                f"{kind}_genes": np.stack([summary.variance, summary.cover]),
            }
        return saved

    def description(self) -> dict[str, list[float]]:
        return {"typical": [summary.typical for summary in self.summaries]}

    def columns_of(self, gene_ids: np.ndarray) -> np.ndarray:
        """Each gene's column, or -1."""
        return np.fromiter(map(self._columns.get, gene_ids, repeat(-1)), int, len(gene_ids))

    def spreads(
        self, gene_ids: np.ndarray, n_signatures: int, table_rows: np.ndarray, tables: Prepared, lists: Lists
    ) -> np.ndarray:
        """KINDS x a block's signatures."""
        columns = self.columns_of(gene_ids)
        found = np.zeros((len(KINDS), n_signatures), np.float32)
        for kind, plane in enumerate((2, 1)):
            variance = np.full(n_signatures, np.nan)
            typical = self.summaries[kind].typical if self.summaries else _USUAL_VARIANCE[kind]
            if self.summaries and len(tables):
                variance[table_rows] = shared_variance(
                    tables.planes[:, plane], tables.masks, tables.mask_of, columns, self.summaries[kind]
                )
            if self.summaries and len(lists):
                vectors = abs(lists.matrix(len(columns))) if kind else lists.matrix(len(columns))
                variance[lists.rows] = shared_variance(
                    vectors, None, np.zeros(len(lists), int), columns, self.summaries[kind]
                )
            usual = np.full(n_signatures, typical)
            usual[lists.rows] *= _SHARE_OF_A_LIST
            found[kind] = spread(np.where(np.isnan(variance), usual, variance), typical, signed=not kind)
        return found

    @cached_property
    def _columns(self) -> dict[str, int]:
        """A name's first column counts."""
        names, columns = (self.genes[name].to_numpy()[::-1] for name in ("name", "column"))
        return dict(zip(names.tolist(), columns.tolist(), strict=True))


NO_BACKGROUND = Background.of(np.empty(0, object))


def background_of(lake: Snapshot) -> Background:
    """A lake that was written before there were backgrounds takes the atlas's."""

    def load() -> Background:
        if parts := lake.parts(BACKGROUND):
            return Background.load(lake.storage, parts[0])
        return atlas_background(by_any_name=not lake.gene_index.has_genes)

    return lake.cached(BACKGROUND, load)


def shipped_atlas() -> Snapshot | None:
    """None only while the atlas itself is first made."""
    if not is_pack_file(ATLAS):
        return None
    storage = open_pack(ATLAS)
    return Snapshot(storage, storage.manifest())


@cache
def atlas_background(by_any_name: bool = False) -> Background:
    """`by_any_name` adds symbols and Ensembl ids, for signatures that no gene table has mapped."""
    if not (atlas := shipped_atlas()):
        return NO_BACKGROUND
    background = next(
        (Background.load(atlas.storage, part) for part in atlas.parts(BACKGROUND)), NO_BACKGROUND
    )
    if not by_any_name:
        return background
    genes = atlas.read(GENES, ["gene_id", "symbol", "ensembl"]).combine_chunks()
    columns = background.columns_of(genes["gene_id"].to_numpy())
    of_ensembl = columns[pc.list_parent_indices(genes["ensembl"]).to_numpy()]
    names = pa.concat_tables(
        pa.table({"name": name, "column": own}).filter(own >= 0)
        for name, own in (
            (genes["gene_id"], columns),
            (genes["symbol"], columns),
            (pc.list_flatten(genes["ensembl"]), of_ensembl),
        )
    )
    return replace(background, genes=names)
