"""Writing samples or signatures into a block, the counterpart of `phenolake.store.blocks`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import xxhash

from phenolake.store.blocks import Rows, read_rows
from phenolake.store.checksums import DamagedError
from phenolake.store.manifest import Part
from phenolake_jobs.engine.fingerprints import fingerprint
from phenolake_jobs.engine.output import Output
from phenolake_schemas.matrices import GENE_LISTS
from phenolake_schemas.table import Table

# Small row groups let a task fetch a few rows of a block without decoding the rest.
_ROWS_PER_GROUP = 16
# So few fit one page, where each lies whole and a search can read it alone.
_SIGNATURES_PER_GROUP = 2
_VALUES_PER_GROUP = 1 << 16


@dataclass(frozen=True)
class Collection:
    """The lake's samples, one library of signatures, or the rows of sample sheets."""

    name: str
    item: str
    """What a row is: sample or signature."""
    facts: tuple[str, ...]
    """The columns that its entries have besides `id`."""
    table: Table | None = None
    """Where its values go, in a step of the same name; sheets have none."""
    constants: Mapping[str, str] = field(default_factory=dict)
    is_derived: bool = False
    """Whether it is made from the lake's own rows. If not, values stay in the lake until they are withdrawn."""


def hash_genes(gene_ids: np.ndarray) -> np.ndarray:
    return np.asarray(pd.util.hash_array(gene_ids, categorize=False))


def describe_rows(rows: Rows) -> tuple[list[str], list[int]]:
    """Each row's digest and gene count. Genes that a row lacks play no part, so the rest of its file plays none."""
    gene_hashes = hash_genes(rows.gene_ids)
    all_genes = xxhash.xxh3_64_intdigest(gene_hashes.data)
    matrices = [np.ascontiguousarray(matrix) for matrix in rows.matrices.values()]
    digests, counts = [], []
    for arrays in zip(*matrices, strict=True):
        present = ~np.isnan(arrays[0])
        count = int(np.count_nonzero(present))
        is_whole = count == len(present)
        digest = xxhash.xxh3_128(
            seed=all_genes if is_whole else xxhash.xxh3_64_intdigest(gene_hashes[present].data)
        )
        for array in arrays:
            digest.update((array if is_whole else array[present]).data)
        digests.append(digest.hexdigest()[:24])
        counts.append(count)
    return digests, counts


def row_keys(ids: Iterable[str], digests: Iterable[str]) -> np.ndarray:
    """One number for each row with its values."""
    return np.fromiter(
        map(xxhash.xxh3_64_intdigest, map(str.encode, map(" ".join, zip(ids, digests, strict=True)))),
        np.uint64,
    )


class BlockWriter:
    """Writes one block, as an inner part of its task's. The block's key is a fingerprint of its rows."""

    def __init__(self, collection: Collection, out: Output) -> None:
        self._collection = collection
        self._outer, self._out = out, out.inner()
        self._gene_lists: dict[str, np.ndarray] = {}
        self.keys: list[int] = []

    def write(self, rows: Rows, keys: np.ndarray, chosen: Sequence[int]) -> None:
        table, ids, matrices = self._collection.table, rows.ids, rows.matrices
        if table is None or not chosen:
            return
        if len(chosen) < len(ids):
            is_run = chosen[-1] - chosen[0] == len(chosen) - 1
            picks = slice(chosen[0], chosen[-1] + 1) if is_run else list(chosen)
            ids, matrices = [ids[i] for i in chosen], {name: m[picks] for name, m in matrices.items()}
        gene_list = fingerprint(hash_genes(rows.gene_ids))
        self._gene_lists[gene_list] = rows.gene_ids
        texts = {**self._collection.constants, "gene_list": gene_list}
        offsets = np.arange(len(ids) + 1) * len(rows.gene_ids)
        columns = {
            f"{self._collection.item}_id": ids,
            **{name: [text] * len(ids) for name, text in texts.items()},
            **{name: pa.ListArray.from_arrays(offsets, matrix.ravel()) for name, matrix in matrices.items()},
        }
        fewest = _SIGNATURES_PER_GROUP if self._collection.item == "signature" else _ROWS_PER_GROUP
        self._out.write(table, columns, max(fewest, _VALUES_PER_GROUP // len(rows.gene_ids)))
        self.keys += keys[list(chosen)].tolist()

    def finish(self) -> list[Any]:
        """Returns the block's record."""
        lists = {"gene_list": list(self._gene_lists), "gene_ids": list(self._gene_lists.values())}
        self._out.save("gene_lists", GENE_LISTS.conform(lists))
        value = {**self._collection.constants, "gene_lists": list(self._gene_lists)}
        key = fingerprint(self._collection.name, self.keys, value)
        return self._outer.hold(self._out.finish(key, value))


def copy_rows(
    collection: Collection, plan: str, number: int, blocks: Mapping[int, Part], out: Output
) -> list[Any]:
    """A block of the rows that a row group of the plan names, each by its `home` among the blocks."""
    writer = BlockWriter(collection, out)
    for home, wanted in out.storage.parquet(plan).read_row_group(number).to_pandas().groupby("home"):
        block, missing = blocks[home], set(wanted["key"].tolist())
        for rows in read_rows(out.storage, block, set(wanted["id"])):
            keys = row_keys(rows.ids, describe_rows(rows)[0])
            # A new block may have several copies of one id.
            places = {key: row for row, key in enumerate(keys.tolist()) if key in missing}
            writer.write(rows, keys, sorted(places.values()))
            missing -= places.keys()
        if missing:
            raise DamagedError(next(iter(block.files.values())), "damaged")
    return writer.finish()
