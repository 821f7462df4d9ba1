"""Where a lake or a pack keeps its signatures for search.

A shelf is a few stored blocks of one library, with their outline and sketches on one gene axis. Its rows are
theirs, in the order of their files.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from phenolake.errors import InputError
from phenolake.io.types import Signatures
from phenolake.signatures.kernels.grs_weights import Prepared, prepare
from phenolake.signatures.scoring.background import Background, atlas_background
from phenolake.signatures.scoring.kernels.lists import Lists, places_among
from phenolake.signatures.scoring.kernels.restoring import is_worth_restoring, restored
from phenolake.signatures.scoring.kernels.sketches import FOR_RESTORING, Sketches, merged_masks
from phenolake.signatures.scoring.search_blocks import Outline, SearchBlock, SketchBlock
from phenolake.signatures.scoring.stored_values import (
    Axes,
    Values,
    empty_values,
    file_checksum,
    fill_values,
    ids_in,
    read_signature_rows,
)
from phenolake.store.blocks import signature_blocks
from phenolake.store.manifest import Part
from phenolake.store.snapshot import Snapshot
from phenolake.store.storage import Storage
from phenolake_schemas.matrices import SIGNATURES

SEARCH_BLOCKS = "search_blocks"
PACKED_BLOCKS = "packed_signatures"
_VALUES_AT_ONCE = 1 << 18
_SKETCH_ARRAYS = ("vectors", "packed_masks", "mask_of", "constants")

Contents = dict[str, np.ndarray | pa.Table]


@dataclass(frozen=True)
class Shelf:
    """It pickles small."""

    part: Part
    blocks: tuple[Part, ...] = ()
    """None in a pack."""

    @property
    def block_keys(self) -> list[str]:
        """Each changes when the scores of that block's signatures do."""
        if "background" not in self.part.value:
            return [self.part.key]
        return [f"{block.key} {self.part.value['background']}" for block in self.blocks]

    @property
    def sizes(self) -> list[int]:
        return [block.rows[SIGNATURES.name] for block in self.blocks]

    def open(
        self,
        storage: Storage,
        axes: Axes | None = None,
        background: Callable[[], Background] = atlas_background,
    ) -> "OpenShelf":
        """`background` is for lake format 1, whose outline is made again in memory."""
        kind = OpenShelf if self.blocks else _PackedShelf
        return kind(self, storage, {} if axes is None else axes, background)


class OpenShelf:
    """Reads what is asked for, once."""

    def __init__(
        self, shelf: Shelf, storage: Storage, axes: Axes, background: Callable[[], Background]
    ) -> None:
        self.shelf, self._storage, self._axes, self._background = shelf, storage, axes, background
        self._saved = shelf.part.saved
        self.is_sketched = "vectors" in self._saved

    def __len__(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def ids(self) -> pa.ChunkedArray:
        if self.is_sketched or not self.shelf.blocks:
            return self._storage.table(self._saved["ids"])["ids"]
        return ids_in(self._storage, self.shelf.blocks[0])

    @cached_property
    def gene_ids(self) -> np.ndarray:
        if (key := self.shelf.part.value["genes"]) not in self._axes:
            genes = self._storage.table(self._saved["gene_ids"])["gene_ids"].to_numpy()
            self._axes.setdefault(key, genes)
        return self._axes[key]

    @cached_property
    def outline(self) -> Outline:
        if self.shelf.blocks and not self.is_sketched:
            return Outline(
                **SearchBlock.of(self.signatures(np.arange(len(self))), self._background()).parts()
            )
        lists = Lists(**{one.name: self._array(f"list_{one.name}") for one in fields(Lists)})
        ids = self.ids.to_numpy()
        return Outline(ids, self.gene_ids, self._array("table_rows"), lists, self._array("spreads"))

    @cached_property
    def sketched(self) -> SketchBlock:
        vectors, *others = _SKETCH_ARRAYS
        scores = cache(partial(self._storage.array, self._saved["scores"]))
        sketches = Sketches(self._storage.array(self._saved[vectors]), scores, *map(self._array, others))
        return SketchBlock(**self.outline.parts(), sketches=sketches)

    @property
    def block_rows(self) -> list[np.ndarray]:
        return np.split(np.arange(len(self)), self.starts[1:-1])

    def exact(self, rows: np.ndarray, room: np.ndarray | None = None) -> SearchBlock:
        """Here and below, the rows rise. `room` is float32 memory for the planes: fresh memory is slow to fill."""
        some, width = self.outline.of_rows(rows), len(self.gene_ids)
        tables, step = rows[some.table_rows], max(1, _VALUES_AT_ONCE // max(width, 1))
        shape = len(tables), 3, width
        planes = np.empty(shape, np.float32) if room is None else room[: math.prod(shape)].reshape(shape)
        runs = [slice(start, start + step) for start in range(0, len(tables) or 1, step)]
        pieces = [self._prepared(tables[run], planes[run]) for run in runs]
        parts: dict[str, Any] = some.parts() | {"_axes": {}}
        return SearchBlock(**parts, prepared=_stacked(pieces, planes), values=partial(self.signatures, rows))

    def signatures(self, rows: np.ndarray) -> Signatures:
        names = pd.DataFrame({"signature_id": self.ids.take(rows).to_numpy()})
        return Signatures(names, self.gene_ids, *self.values(rows))

    def values(self, rows: np.ndarray) -> Values:
        values = empty_values(len(rows), len(self.gene_ids))
        ends = rows.searchsorted(self.starts)
        for number in np.flatnonzero(np.diff(ends)):
            own, block = slice(*ends[number : number + 2]), self.shelf.blocks[number]
            # A block that was written again has the same key, and its rows may lie elsewhere.
            is_placed = self.is_sketched and self.shelf.part.value["files"][number] == file_checksum(block)
            places = self._places[rows[own]] if is_placed else None
            runs = read_signature_rows(self._storage, block, rows[own] - self.starts[number], places)
            fill_values(
                self._storage, block, runs, self.gene_ids, self._axes, (values[0][own], values[1][own])
            )
        return values

    def _prepared(self, rows: np.ndarray, planes: np.ndarray) -> Prepared:
        values = self.values(rows)
        if self.is_sketched and planes.size and is_worth_restoring(values[0].size):
            constants = self._constants[FOR_RESTORING].take(
                self.outline.table_rows.searchsorted(rows), axis=1
            )
            return restored(*values, constants, planes)
        return prepare(*values, out=planes)

    @cached_property
    def _constants(self) -> np.ndarray:
        return self._array("constants")

    @cached_property
    def _places(self) -> np.ndarray:
        return self._array("places")

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum([0, *(self.shelf.sizes or [len(self.ids)])])

    def _array(self, name: str) -> np.ndarray:
        # Each mapped array holds a file open, so only the large ones stay mapped.
        return self._storage.array(self._saved[name]).copy()


class _PackedShelf(OpenShelf):
    """A pack keeps its tables as `root_score` and `effect`, and its plain lists only in the outline."""

    def values(self, rows: np.ndarray) -> Values:
        numbers, places = places_among(self.outline.table_rows, rows)
        if len(places) == len(rows):
            return self._tables(numbers)
        p, effect = empty_values(len(rows), len(self.gene_ids))
        p[:], effect[:], lists = np.nan, np.nan, self.outline.lists.take(rows)
        lengths = np.diff(lists.starts)
        cells = np.repeat(lists.rows, lengths), lists.genes
        p[cells], effect[cells] = 0, np.where(np.repeat(lists.directed, lengths), lists.weights, np.nan)
        p[places], effect[places] = self._tables(numbers)
        return p, effect

    def _tables(self, numbers: np.ndarray) -> Values:
        if not len(numbers):
            return empty_values(0, len(self.gene_ids))
        root, effect = (self._storage.array(self._saved[name])[numbers] for name in ("root_score", "effect"))
        p = np.square(root, dtype=np.float64)
        p *= -np.log(10)
        return np.exp(p, out=p), effect


def _stacked(pieces: Sequence[Prepared], planes: np.ndarray) -> Prepared:
    """Of pieces on one gene axis, which have filled `planes`."""
    names = {one.name for one in fields(Prepared)} - {"planes", "masks", "mask_of"}
    arrays = {name: np.concatenate([getattr(piece, name) for piece in pieces]) for name in names}
    masks, mask_of = merged_masks([(piece.masks, piece.mask_of) for piece in pieces])
    return Prepared(planes, masks=masks, mask_of=mask_of, **arrays)


def outline_contents(outline: Outline) -> Contents:
    """What a part saves."""
    texts = {"ids": outline.ids, "gene_ids": outline.gene_ids}
    return {
        **{name: pa.table({name: pa.array(values, pa.string())}) for name, values in texts.items()},
        **{f"list_{one.name}": getattr(outline.lists, one.name) for one in fields(Lists)},
        "table_rows": outline.table_rows,
        "spreads": outline.spreads,
    }


def sketch_contents(sketches: Sketches) -> Contents:
    return {name: getattr(sketches, name) for name in _SKETCH_ARRAYS} | {"scores": sketches.read_scores()}


def stored_shelves(lake: Snapshot) -> dict[str, list[Shelf]]:
    """By library."""
    shelves: dict[str, list[Shelf]] = {}
    for part in lake.parts(PACKED_BLOCKS):
        shelves.setdefault(part.value["library"], []).append(Shelf(part))
    if shelves:
        return dict(sorted(shelves.items()))
    unshelved = {block.key: block for blocks in signature_blocks(lake).values() for block in blocks}
    for part in lake.parts(SEARCH_BLOCKS):
        # Format 1 has one block to a part.
        keys = part.value.get("blocks") or [part.value["block"]]
        if unshelved.keys() >= set(keys):
            blocks = tuple(map(unshelved.pop, keys))
            shelves.setdefault(blocks[0].value["library"], []).append(Shelf(part, blocks))
    if unshelved:
        raise InputError(
            "This release's signatures are not prepared for search yet: run `phenolake rebuild`."
        )
    return dict(sorted(shelves.items()))
