"""Reading the blocks in which samples and signatures are stored: one Parquet file of arrays each."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenolake.io.genes.matching import align
from phenolake.io.types import Expression
from phenolake.store.manifest import Part
from phenolake.store.snapshot import SAMPLE_ID, Snapshot, Where, listed, read_where
from phenolake.store.storage import Storage
from phenolake_schemas.matrices import EXPRESSION, SIGNATURES
from phenolake_schemas.samples import SAMPLES

SAMPLE_BLOCKS = "expression"
SIGNATURE_BLOCKS = "signatures"
INVENTORY = "inventory"


@dataclass(frozen=True)
class Rows:
    """Rows of one block that share a gene list."""

    ids: list[str]
    gene_ids: np.ndarray
    matrices: dict[str, np.ndarray]
    """By column name, rows x genes. They may be read-only."""


def read_rows(storage: Storage, block: Part, ids: Collection[str] | None = None) -> Iterator[Rows]:
    """A block's rows, or those with the given ids, one gene list at a time."""
    (path,) = block.files.values()
    file = storage.parquet(path)
    id_column = "sample_id" if EXPRESSION.name in block.files else "signature_id"
    arrays = [field.name for field in file.schema_arrow if pa.types.is_list(field.type)]
    index = file.read([id_column, "gene_list"]).to_pandas()
    sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    index["group"] = np.repeat(np.arange(len(sizes)), sizes)
    index["offset"] = index.groupby("group").cumcount()
    if ids is not None:
        index = index[index[id_column].isin(list(ids))]
    lists = storage.table(block.saved["gene_lists"])
    for gene_list, rows in index.groupby("gene_list", sort=False):
        genes = lists["gene_ids"][pc.index(lists["gene_list"], gene_list).as_py()].values
        types = {name: file.schema_arrow.field(name).type.value_type.to_pandas_dtype() for name in arrays}
        matrices = {name: np.empty((len(rows), len(genes)), types[name]) for name in arrays}
        groups, offsets = rows["group"].to_numpy(), rows["offset"].to_numpy()
        # A row group is decoded whole and copied out at once, while it is still in the processor's cache.
        for group in np.unique(groups):
            stored, here = file.read_row_group(group, arrays), np.flatnonzero(groups == group)
            for name, matrix in matrices.items():
                values = stored[name].combine_chunks().flatten().to_numpy(zero_copy_only=False)
                matrix[here[0] : here[-1] + 1] = values.reshape(len(stored), -1)[offsets[here]]
        yield Rows(rows[id_column].tolist(), genes.to_numpy(zero_copy_only=False), matrices)


def read_samples(storage: Storage, block: Part, ids: Collection[str] | None = None) -> Iterator[Expression]:
    for rows in read_rows(storage, block, ids):
        yield Expression(pd.DataFrame({"sample_id": rows.ids}), rows.gene_ids, rows.matrices["values"])


def gather_samples(
    storage: Storage, blocks: Iterable[Part], ids: Sequence[str], genes: np.ndarray
) -> np.ndarray:
    """The values of some samples, in the order given, over the genes given."""
    values = np.full((len(ids), len(genes)), np.nan, np.float32)
    row_of = pd.Index(ids)
    for block in blocks:
        for chunk in read_samples(storage, block, ids):
            values[row_of.get_indexer(chunk.samples["sample_id"])] = align(
                chunk.values, chunk.gene_ids, genes
            )
    return values


@dataclass(frozen=True)
class InventoryPiece:
    """A few thousand samples of the inventory, in whole series groups. It pickles small, so tasks carry it."""

    storage: Storage
    part: Part
    blocks: list[Part]
    """The blocks that hold its samples' values. They may hold other pieces' samples too."""

    @property
    def key(self) -> str:
        """Changes only when one of its rows does."""
        return self.part.key

    def read(self, columns: list[str] | None = None) -> pd.DataFrame:
        """Its rows of `inventory`, by sample id."""
        return self.storage.table(self.part.saved[INVENTORY], columns).to_pandas()

    def series(self) -> list[tuple[str, str, int]]:
        """Each series' name, a digest of its whole group's values and facts, and its number of values."""
        return list(zip(*self.storage.table(self.part.saved["series"]).to_pydict().values(), strict=True))


def inventory_pieces(lake: Snapshot) -> list[InventoryPiece]:
    """For steps, which hand each piece to a task. A night adds a piece and leaves most others as they are."""
    blocks = {block.key: block for block in lake.parts(SAMPLE_BLOCKS)}
    return [
        InventoryPiece(lake.storage, part, [blocks[key] for key in part.value["blocks"]])
        for part in lake.parts(INVENTORY)
    ]


def inventory(lake: Snapshot, columns: list[str] | None = None, where: Where | None = None) -> pd.DataFrame:
    """Each sample's row of `samples` as known before the reference is fitted, by sample id.

    It adds `digest` (of the values) and `block` (the key of its part in SAMPLE_BLOCKS). `where` is on text columns.
    """
    pieces = [part.saved[INVENTORY] for part in lake.parts(INVENTORY)]
    wanted = {name: pa.array(listed(values), pa.string()) for name, values in (where or {}).items()}
    return read_inventory(lake.storage, lake.files_with(pieces, where) or pieces[:1], columns, wanted)


def read_inventory(
    storage: Storage,
    pieces: Sequence[str],
    columns: list[str] | None,
    wanted: Mapping[str, pa.Array] | None = None,
) -> pd.DataFrame:
    """`inventory` for a task, which is given the paths of the pieces."""
    if not pieces:
        return pd.DataFrame(columns=columns or [*SAMPLES.schema.names, "digest", "block"], dtype=object)
    names = columns and list(dict.fromkeys([*columns, SAMPLE_ID]))
    rows = pa.concat_tables(read_where(storage, path, names, wanted or {}) for path in pieces).sort_by(
        SAMPLE_ID
    )
    return rows.select(columns or rows.column_names).to_pandas()


def samples_of_series(lake: Snapshot, series: str) -> list[str]:
    """The ids of a series' samples, in order, from the one piece of the inventory that has them."""

    def pieces_by_series() -> dict[str, Part]:
        indexed = [part for part in lake.parts(INVENTORY) if "series" in part.saved]
        return {
            name: part for part in indexed for name in lake.load_table(part, "series")["series"].to_pylist()
        }

    piece = lake.cached("pieces by series", pieces_by_series).get(series)
    # Format 1 has one piece, with no list of its series.
    pieces = [piece] if piece else [part for part in lake.parts(INVENTORY) if "series" not in part.saved]
    rows = read_inventory(lake.storage, [part.saved[INVENTORY] for part in pieces], [SAMPLE_ID, "series"])
    return [sample_id for sample_id, names in rows.to_numpy() if series in names.split("|")]


def blocks_with_keys(lake: Snapshot, keys: Iterable[str]) -> list[Part]:
    wanted = set(keys)
    return [block for block in lake.parts(SAMPLE_BLOCKS) if block.key in wanted]


def signature_blocks(lake: Snapshot) -> dict[str, list[Part]]:
    """Each library's blocks, by library name."""
    libraries: dict[str, list[Part]] = {}
    for block in lake.parts(SIGNATURE_BLOCKS):
        if SIGNATURES.name in block.files:
            libraries.setdefault(block.value["library"], []).append(block)
    return dict(sorted(libraries.items()))
