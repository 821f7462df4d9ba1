"""What is known about signatures: filters on their metadata, and which of them share samples."""

import json
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenolake.errors import InputError
from phenolake.store.snapshot import Snapshot
from phenolake_schemas.matrices import SIGNATURE_INDEX

Filters = Mapping[str, str | Sequence[str]]
"""By metadata name, the value that a signature must have, or any of several. Letter case is ignored."""
Columns = dict[str, np.ndarray]

SHARES = np.array(["", "series", "values", "samples"], object)
"""What a pair shares: nothing known; a series, where a side's samples are unknown; values that only the same
samples would give; or samples."""
_NAMING = ("name", "title", "drug", "disease")
_OWN_COLUMNS = ("library", "signature_id", "series")
_READ = [*_OWN_COLUMNS, "sample_ids", "attributes"]
_SCHEMA = pa.schema([(name, SIGNATURE_INDEX.schema.field(name).type) for name in _READ])
_SHARE_WORTH_PARSING_ALL = 0.1


@dataclass(frozen=True)
class Facts:
    """Some signatures, by library and then id. Their metadata is parsed only if it is needed."""

    rows: pa.Table
    """Of `signature_index`, in one chunk."""
    attribute_names: tuple[str, ...] | None = None
    """Those that any of them has, if that is known without parsing."""
    _coded: dict[str, "_Coded"] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def joined(cls, parts: Sequence["Facts"]) -> "Facts":
        if len(parts) == 1:
            return parts[0]
        rows = pa.concat_tables(part.rows for part in parts).combine_chunks()
        return cls(rows, _all_names([part.attribute_names for part in parts]))

    @cached_property
    def table(self) -> pd.DataFrame:
        """Text: `library`, `signature_id`, `series`, then each attribute in lower case; "" is unknown."""
        return pd.DataFrame(self._columns, copy=False)

    @cached_property
    def ids(self) -> pd.Index:
        return pd.Index(self.rows["signature_id"].to_numpy(), object)

    @cached_property
    def have_samples(self) -> np.ndarray:
        return pc.list_value_length(self.rows["sample_ids"]).fill_null(0).to_numpy() > 0

    @cached_property
    def names(self) -> np.ndarray:
        return names_in(self._columns)

    def take(self, rows: Sequence[int] | np.ndarray) -> "Facts":
        return Facts(self.rows.take(np.asarray(rows, int)))

    def described(self, rows: np.ndarray) -> Columns:
        """Those rows of `table`, in the columns in which any signature has a value."""
        if self.attribute_names is None or len(rows) > _SHARE_WORTH_PARSING_ALL * len(self):
            return {name: self._columns[name][rows] for name in self._filled}
        own = self.take(rows)._columns
        return {name: own[name] if name in own else np.full(len(rows), "", object) for name in self._filled}

    def places_of(self, library: str, signature_id: str) -> np.ndarray:
        """Its row, or none."""
        libraries, ids = self.rows["library"], self.rows["signature_id"]

        def key(row: int) -> tuple[str, str]:
            return libraries[row].as_py(), ids[row].as_py()

        row = bisect_left(range(len(self)), (library, signature_id), key=key)
        return np.arange(row, row + (row < len(self) and key(row) == (library, signature_id)))

    def column(self, name: str) -> pd.Series:
        if name.lower() in self.table:
            return self.table[name.lower()]
        raise InputError(
            f"The signatures have no metadata named {name!r}. They have: {', '.join(self.table)}."
        )

    def passing(self, filters: Filters | None) -> np.ndarray:
        passed = np.ones(len(self), bool)
        for name, values in (filters or {}).items():
            wanted = {
                str(v).strip().casefold() for v in (values if pd.api.types.is_list_like(values) else [values])
            }
            if (column := self.column(name).name) not in self._coded:
                self._coded[column] = _Coded(self.table[column], str.casefold)
            passed &= self._coded[column].having(wanted)
        return passed

    def provenance(self, row: int) -> tuple[list[str], list[str]]:
        samples, series = (self.rows[name][int(row)].as_py() for name in ("sample_ids", "series"))
        return samples or [], entries(series or "")

    def shared_with(self, samples: Sequence[str], series: Sequence[str]) -> np.ndarray:
        """Per signature, the place in SHARES of what it has in common with one of that provenance."""
        shared = np.zeros(len(self), np.int8)
        if series:
            shared[self._series.having(series)] = 1
        if samples:
            shared[self.have_samples] = 0
            for name in samples:
                shared[self._by_sample.get(name, [])] = 3
        return shared

    def shared_with_copies(self, copies: "Facts") -> np.ndarray:
        """The same for a query whose values are those of `copies`, and so has their provenance."""
        shared = np.zeros(len(self), np.int8)
        for row, (library, signature_id) in enumerate(
            zip(*copies.rows.select(["library", "signature_id"]).to_pydict().values(), strict=True)
        ):
            shared = np.maximum(shared, self.shared_with(*copies.provenance(row)) > 0)
            shared[self.places_of(library, signature_id)] = 2
        return shared

    @cached_property
    def _columns(self) -> Columns:
        texts = self.rows["attributes"].fill_null("").combine_chunks().dictionary_encode()
        given, codes = _parsed(texts.dictionary.to_numpy(False)), texts.indices.to_numpy()
        columns = {name: self.rows[name].fill_null("").to_numpy() for name in _OWN_COLUMNS}
        for name in sorted(set().union(*given).difference(_OWN_COLUMNS)):
            cells = ["" if (value := row.get(name)) is None else str(value) for row in given]
            columns[name] = np.array(cells, object)[codes]
        return columns

    @cached_property
    def _filled(self) -> list[str]:
        names = self.attribute_names
        if names is None:
            names = tuple(name for name, cells in self._columns.items() if any(cells))
        has_series = pc.any(pc.not_equal(self.rows["series"], "")).as_py()
        return [
            *_OWN_COLUMNS[: 3 if has_series else 2],
            *(name for name in names if name not in _OWN_COLUMNS),
        ]

    @cached_property
    def _series(self) -> "_Coded":
        return _Coded(self.rows["series"].fill_null("").to_pandas(), str)

    @cached_property
    def _by_sample(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        samples = self.rows["sample_ids"].combine_chunks()
        owners = pc.list_parent_indices(samples).to_pylist()
        for name, row in zip(samples.flatten().to_pylist(), owners, strict=True):
            rows.setdefault(name, []).append(row)
        return rows


class _Coded:
    """A column's distinct cells, by each of their entries."""

    def __init__(self, cells: pd.Series, fold: Callable[[str], str]) -> None:
        self._codes, self._distinct = pd.factorize(cells)
        self._by_entry: dict[str, list[int]] = {}
        for code, cell in enumerate(map(fold, self._distinct)):
            for entry in {cell, *entries(cell)}:
                self._by_entry.setdefault(entry, []).append(code)

    def having(self, wanted: Iterable[str]) -> np.ndarray:
        found = np.zeros(len(self._distinct), bool)
        found[[code for entry in wanted for code in self._by_entry.get(entry, ())]] = True
        return found.take(self._codes)


def library_facts(lake: Snapshot, library: str) -> Facts:
    """A library's signatures, by id."""

    def read() -> Facts:
        parts = [part for part in lake.parts(SIGNATURE_INDEX.name) if SIGNATURE_INDEX.name in part.files]
        # A pack, and a lake of format 1, do not say which library a part is of.
        if not parts or not all(part.value for part in parts):
            return facts_in(lake.cached(SIGNATURE_INDEX.name, lambda: lake.read(SIGNATURE_INDEX)), library)
        own = [part for part in parts if part.value["library"] == library]
        tables = [lake.storage.table(part.files[SIGNATURE_INDEX.name], _READ) for part in own]
        rows = pa.concat_tables(tables or [SIGNATURE_INDEX.schema.empty_table()])
        return Facts(facts_in(rows, library).rows, _all_names([part.value["attributes"] for part in own]))

    return lake.cached(("signature facts", library), read)


def facts_in(index: pa.Table, library: str) -> Facts:
    rows = index.select(_READ).cast(_SCHEMA).filter(pc.equal(index["library"], library)).combine_chunks()
    ids = rows["signature_id"]
    is_sorted = len(ids) < 2 or pc.all(pc.less_equal(ids[:-1], ids[1:])).as_py()
    return Facts(rows if is_sorted else rows.sort_by("signature_id"))


def attribute_names(texts: Iterable[str]) -> list[str]:
    """Of cells of `attributes`, the names that have a value in any."""
    return sorted(
        {name for row in _parsed(set(texts)) for name, value in row.items() if value not in ("", None)}
    )


def names_in(table: Columns) -> np.ndarray:
    """What people would call each signature: its name, drug or disease, else its id."""
    names = table["signature_id"]
    # A contrast's id already says what was compared.
    is_contrast = (
        (table["origin"] == "found") | (table["origin"] == "rule") if "origin" in table else np.False_
    )
    for cells in [table[name] for name in reversed(_NAMING) if name in table]:
        names = np.where((cells == "") | is_contrast, names, cells)
    return names


def _parsed(texts: Iterable[str]) -> list[dict[str, Any]]:
    given = json.loads(f"[{','.join([text or '{}' for text in texts])}]")
    if any(name != name.lower() for name in set().union(*given)):
        return [{name.lower(): value for name, value in row.items()} for row in given]
    return list(given)


def _all_names(lists: Sequence[Sequence[str] | None]) -> tuple[str, ...] | None:
    return None if None in lists else tuple(sorted({name for own in lists for name in own or ()}))


def entries(cell: str) -> list[str]:
    return [entry for part in cell.split("|") if (entry := part.strip())]
