"""A lake's libraries, opened for searching, and single signatures from them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenolake.errors import InputError
from phenolake.io.genes.gene_names import positions_in
from phenolake.io.types import Signatures
from phenolake.signatures.queries import some_of
from phenolake.signatures.scoring.background import background_of
from phenolake.signatures.scoring.pairs import Mapper
from phenolake.signatures.scoring.search_blocks import SearchBlock
from phenolake.signatures.scoring.shelves import OpenShelf, Shelf, stored_shelves
from phenolake.signatures.scoring.stored_values import Axes
from phenolake.signatures.signature_facts import Facts, library_facts
from phenolake.store.snapshot import Snapshot

VALUES_KEPT = 100_000_000
"""An open lake keeps the exact blocks of this many values in memory, at 12 bytes each."""
_VALUES_AT_ONCE = 1 << 23
_ROWS_AT_ONCE = 512


@dataclass
class _Kept:
    blocks: dict[tuple[int, int], SearchBlock] = field(default_factory=dict)
    n_values: int = 0


@dataclass(frozen=True)
class Libraries:
    """Rows are the shelves' signatures, end to end."""

    shelves: list[OpenShelf]
    gene_ids: np.ndarray
    facts: Facts
    """By library, then id."""
    fact_rows: np.ndarray
    """For each row, its place in `facts`."""
    _kept: _Kept

    def __len__(self) -> int:
        return len(self.fact_rows)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum([0, *map(len, self.shelves)])

    @cached_property
    def n_values(self) -> int:
        """Of the tables, which an exact search has to read."""
        return sum(len(shelf.outline.table_rows) * len(shelf.gene_ids) for shelf in self.shelves)

    @cached_property
    def spreads(self) -> np.ndarray:
        return np.hstack([shelf.outline.spreads for shelf in self.shelves])

    @cached_property
    def rows(self) -> np.ndarray:
        """For each place in `facts`, its row."""
        rows = np.empty_like(self.fact_rows)
        rows[self.fact_rows] = np.arange(len(rows))
        return rows

    def all_blocks(self, mapper: Mapper) -> Iterator[list[SearchBlock]]:
        """The exact blocks in order, a few at a time."""
        batch: list[Callable[[], SearchBlock]] = []
        n_values, are_kept = 0, self.n_values <= VALUES_KEPT
        for shelf in self.shelves:
            for rows in shelf.block_rows:
                if n_values > _VALUES_AT_ONCE and not are_kept and len(batch) > 1:
                    yield list(mapper(lambda load: load(), batch))
                    batch, n_values = [], 0
                batch.append(
                    partial(self._kept_block, shelf, rows) if are_kept else partial(shelf.exact, rows)
                )
                n_values += len(rows) * len(shelf.gene_ids)
        yield list(mapper(lambda load: load(), batch))

    def signatures(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Signatures]]:
        """Some rising rows, in batches that each lie on one gene axis."""
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            ends = some.searchsorted(self.starts)
            by_axis: dict[int, list[tuple[OpenShelf, np.ndarray, np.ndarray]]] = {}
            for number in np.flatnonzero(np.diff(ends)):
                shelf, own = self.shelves[number], some[ends[number] : ends[number + 1]]
                by_axis.setdefault(id(shelf.gene_ids), []).append((shelf, own - self.starts[number], own))
            for group in by_axis.values():
                shelves, places, owns = zip(*group, strict=True)
                p, effect = map(
                    np.concatenate, zip(*map(lambda s, r: s.values(r), shelves, places), strict=True)
                )
                own = np.concatenate(owns)
                names = pd.DataFrame(
                    {"signature_id": self.facts.rows["signature_id"].take(self.fact_rows[own]).to_numpy()}
                )
                yield own, Signatures(names, shelves[0].gene_ids, p, effect)

    def _kept_block(self, shelf: OpenShelf, rows: np.ndarray) -> SearchBlock:
        kept, key = self._kept, (id(shelf), int(rows[0]))
        if (block := kept.blocks.get(key)) is None:
            block = shelf.exact(rows)
            n_values = len(block.table_rows) * len(block.gene_ids)
            if kept.n_values + n_values <= VALUES_KEPT and kept.blocks.setdefault(key, block) is block:
                kept.n_values += n_values
        return block


def library_names(lake: Snapshot, library: str | Sequence[str] | None = None) -> list[str]:
    """Those that are named, once they are known to exist; by default all."""
    known = list(_stored(lake))
    names = sorted({library} if isinstance(library, str) else set(known if library is None else library))
    for name in names:
        if name not in known:
            raise InputError(f"There is no library {name!r}. The lake has: {', '.join(known) or 'none'}.")
    return names


def open_libraries(lake: Snapshot, library: str | Sequence[str] | None = None) -> Libraries:
    if not _stored(lake):
        raise InputError(
            "This lake has no signatures. Name a library in the config's [libraries], then rebuild."
        )
    names = library_names(lake, library or None)

    def join() -> Libraries:
        places, start = [], 0
        for name in names:
            ids = pa.chunked_array([c for shelf in open_shelves(lake, name) for c in shelf.ids.chunks])
            places.append(start + positions_in(ids, library_facts(lake, name).rows["signature_id"]))
            start += len(ids)
        facts = Facts.joined([library_facts(lake, name) for name in names])
        shelves = [shelf for name in names for shelf in open_shelves(lake, name)]
        genes = pd.unique(
            np.concatenate([*{id(shelf.gene_ids): shelf.gene_ids for shelf in shelves}.values()])
        )
        return Libraries(shelves, genes, facts, np.concatenate(places), lake.cached("exact blocks", _Kept))

    return lake.cached(("libraries", *names), join)


def open_shelves(lake: Snapshot, library: str) -> list[OpenShelf]:
    axes: Axes = lake.cached("gene axes", dict)
    return lake.cached(
        ("shelves", library),
        lambda: [
            shelf.open(lake.storage, axes, partial(background_of, lake))
            for shelf in _stored(lake).get(library, [])
        ],
    )


def home_of(lake: Snapshot, signature_id: str, library: str | None = None) -> str:
    """The library that has this signature. It needs naming only where several have that id."""
    found = [
        name
        for name in _stored(lake)
        if library in (None, name) and len(library_facts(lake, name).places_of(name, str(signature_id)))
    ]
    if not found:
        raise InputError(
            f"{f'Library {library!r}' if library else 'The lake'} has no signature {signature_id!r}."
        )
    if len(found) > 1:
        raise InputError(f"Libraries {', '.join(found)} each have a signature {signature_id!r}: name one.")
    return found[0]


def stored_signature(lake: Snapshot, signature_id: str, library: str | None = None) -> Signatures:
    """One signature of the lake, over its own genes."""
    wanted = pa.scalar(signature_id)
    shelves = open_shelves(lake, home_of(lake, signature_id, library))
    shelf, row = next((one, row) for one in shelves if (row := pc.index(one.ids, wanted).as_py()) >= 0)
    return some_of(shelf.signatures(np.array([row])), slice(None))


def _stored(lake: Snapshot) -> dict[str, list[Shelf]]:
    return lake.cached("stored shelves", lambda: stored_shelves(lake))
