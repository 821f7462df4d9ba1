"""Blocks of signatures as searches and screens score them: exactly, or as sketches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import DTypeLike

from phenolake.io.genes.gene_names import positions_in
from phenolake.io.genes.matching import align
from phenolake.io.types import Signatures
from phenolake.signatures.kernels.grs_weights import Prepared, prepare
from phenolake.signatures.scoring.background import Background
from phenolake.signatures.scoring.kernels.lists import Lists, is_plain, places_among, prepare_lists
from phenolake.signatures.scoring.kernels.sketches import Sketches

T = TypeVar("T", Prepared, Sketches)
_AXES_REMEMBERED = 16


@dataclass(frozen=True)
class Outline:
    """All of a block but its tables. A table that was cut to its changed genes is one for GRS, and a list too."""

    ids: np.ndarray
    gene_ids: np.ndarray
    table_rows: np.ndarray
    """The signatures that have p-values."""
    lists: Lists
    spreads: np.ndarray
    """See `Background.spreads`."""
    _axes: dict[int, tuple[np.ndarray, ...]] = field(default_factory=dict, kw_only=True, repr=False)
    _moved: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.ids)

    def parts(self) -> dict[str, Any]:
        """For making a block of it."""
        return {one.name: getattr(self, one.name) for one in fields(Outline) if one.init}

    def of_rows(self, rows: np.ndarray) -> "Outline":
        """Given rising rows."""
        if len(rows) == len(self):
            return self
        table_rows = places_among(self.table_rows, rows)[1]
        some = self.ids[rows], self.gene_ids, table_rows, self.lists.take(rows), self.spreads[:, rows]
        return Outline(*some, _axes=self._axes)

    def columns_of(self, gene_ids: np.ndarray) -> np.ndarray:
        """For each of those genes, its column here, or -1."""
        return self._aligned(gene_ids)[1]

    def columns_in(self, gene_ids: np.ndarray) -> np.ndarray:
        """For each gene here, its place among those, or -1."""
        return self._aligned(gene_ids)[2]

    def _on_genes(self, tables: T, gene_ids: np.ndarray) -> T:
        """The last answer is kept."""
        if gene_ids is self.gene_ids:
            return tables
        genes, moved = self._moved.get("last", (None, tables))
        if genes is not gene_ids:
            self._moved["last"] = gene_ids, (moved := tables.on_axis(self.columns_of(gene_ids)))
        return moved

    def _aligned(self, gene_ids: np.ndarray) -> tuple[np.ndarray, ...]:
        # Blocks with equal gene lists hold the same array.
        if (found := self._axes.get(id(gene_ids))) is None:
            here = positions_in(pa.array(gene_ids, pa.string()), pa.array(self.gene_ids, pa.string()))
            there = np.full(len(self.gene_ids), -1)
            there[here[here >= 0]] = np.flatnonzero(here >= 0)
            if len(self._axes) >= _AXES_REMEMBERED:
                self._axes.clear()
            found = self._axes[id(gene_ids)] = gene_ids, here, there
        return found


@dataclass(frozen=True)
class SearchBlock(Outline):
    prepared: Prepared
    values: Callable[[], Signatures]
    """Reads the p-values and effects themselves, which only the comparison methods need."""

    @classmethod
    def of(
        cls, signatures: Signatures, background: Background | np.ndarray, dtype: DTypeLike = np.float32
    ) -> "SearchBlock":
        """In place of a background, the spreads that it gave these signatures will do."""
        ids, genes = signatures.signatures["signature_id"].to_numpy(), signatures.gene_ids
        rows = np.flatnonzero(~is_plain(signatures.p))
        own = slice(None) if len(rows) == len(ids) else rows
        prepared = prepare(signatures.p[own], signatures.effect[own], dtype)
        lists = prepare_lists(signatures.p, signatures.effect)
        spreads = (
            background
            if isinstance(background, np.ndarray)
            else background.spreads(genes, len(ids), rows, prepared, lists)
        )
        return cls(ids, genes, rows, lists, spreads, prepared, lambda: signatures)

    def on_genes(self, gene_ids: np.ndarray) -> Prepared:
        return self._on_genes(self.prepared, gene_ids)

    def sketched(self) -> "SketchBlock":
        values, rows = self.values(), slice(None) if len(self.table_rows) == len(self) else self.table_rows
        sketches = Sketches.of(self.prepared, values.p[rows], values.effect[rows])
        return SketchBlock(**self.parts(), sketches=sketches)


@dataclass(frozen=True)
class SketchBlock(Outline):
    sketches: Sketches

    @classmethod
    def joined(cls, blocks: Sequence["SketchBlock"]) -> "SketchBlock":
        """Of blocks on one gene axis."""
        starts = np.cumsum([0, *map(len, blocks[:-1])]).tolist()
        return cls(
            np.concatenate([block.ids for block in blocks]),
            blocks[0].gene_ids,
            np.concatenate([block.table_rows + start for block, start in zip(blocks, starts, strict=True)]),
            Lists.joined([block.lists for block in blocks], starts),
            np.hstack([block.spreads for block in blocks]),
            Sketches.joined([block.sketches for block in blocks]),
        )

    def cut(self, runs: Sequence[np.ndarray]) -> list["SketchBlock"]:
        """Into runs of rows, which share its arrays."""
        tables = [slice(*self.table_rows.searchsorted([rows[0], rows[-1] + 1])) for rows in runs]
        return [
            SketchBlock(**self.of_rows(rows).parts(), sketches=self.sketches.take(own))
            for rows, own in zip(runs, tables, strict=True)
        ]

    def on_genes(self, gene_ids: np.ndarray) -> Sketches:
        return self._on_genes(self.sketches, gene_ids)


def on_one_axis(chunks: Sequence[Signatures]) -> Signatures:
    if len(chunks) == 1:
        return chunks[0]
    genes = union_of([chunk.gene_ids for chunk in chunks])
    return replace(
        chunks[0],
        signatures=pd.concat([chunk.signatures for chunk in chunks], ignore_index=True),
        gene_ids=genes,
        p=np.concatenate([align(chunk.p, chunk.gene_ids, genes) for chunk in chunks]),
        effect=np.concatenate([align(chunk.effect, chunk.gene_ids, genes) for chunk in chunks]),
    )


def union_of(gene_lists: Sequence[np.ndarray]) -> np.ndarray:
    return np.array(sorted(set().union(*gene_lists)), object)
