"""Signatures, from files or from the lake's own series, as a library."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from phenolake.errors import InputError
from phenolake.io.inputs import as_input
from phenolake.io.signatures.lists import is_gmt
from phenolake.io.signatures.reading import count_shards, read_signatures
from phenolake.io.types import Signatures
from phenolake.signatures.queries import read_any, some_of, with_p_values
from phenolake.signatures.scoring.kernels.lists import is_plain
from phenolake.signatures.signature_facts import attribute_names
from phenolake.store.blocks import Rows
from phenolake.store.manifest import Part
from phenolake.store.storage import Storage
from phenolake_jobs.engine.build import Build
from phenolake_jobs.engine.fingerprints import fingerprint
from phenolake_jobs.engine.output import Output
from phenolake_jobs.steps.ingest.blocks.block_writer import Collection
from phenolake_jobs.steps.ingest.blocks.catalog import update_catalog
from phenolake_jobs.steps.ingest.blocks.file_units import Shard, facts_of
from phenolake_jobs.steps.ingest.blocks.lookups import GeneTables
from phenolake_jobs.steps.ingest.blocks.pages import read_entries
from phenolake_jobs.steps.ingest.blocks.parsing import Chunk, Unit
from phenolake_jobs.steps.ingest.blocks.signature_sheets import (
    OWN_COLUMNS,
    SIGNATURE_SHEETS,
    described_by_sheets,
)
from phenolake_jobs.steps.ingest.blocks.withdrawals import Withdrawals, note_unknown_withdrawals
from phenolake_schemas.matrices import SIGNATURE_INDEX, SIGNATURES

_LISTS_PER_CHUNK = 8


def signature_chunk(signatures: Signatures, depends: tuple[str, ...] = ()) -> Chunk:
    """Of signatures whose identifiers are already genes. `series` and `sample_ids` are joined by "|"."""
    described = signatures.signatures
    matrices: dict[str, np.ndarray] = {
        "p": np.asarray(signatures.p, np.float64),
        "effect": np.asarray(signatures.effect, np.float32),
    }
    rows = Rows(described["signature_id"].tolist(), signatures.gene_ids, matrices)
    facts = facts_of(described.drop(columns="signature_id"), OWN_COLUMNS)
    return Chunk(rows, facts, signatures.dropped, signatures.rejected, depends)


def file_chunks(genes: GeneTables, path: Path, shard: Shard) -> Iterator[Chunk]:
    for given in read_signatures(path, shard) if shard[1] > 1 else read_any(path):
        mapped = with_p_values(genes.index.map_signatures(given, str(path)))
        depends = genes.lookups_used(given.gene_ids, set())
        for signatures in _in_few_genes(mapped):
            yield signature_chunk(signatures, depends)


def count_library_shards(path: Path) -> int:
    """Lists, and tables without raw p-values, are read whole."""
    try:
        return 1 if is_gmt(as_input(path)) else count_shards(path)
    except InputError:
        return 1


def _in_few_genes(signatures: Signatures) -> Iterator[Signatures]:
    """Rows are stored over all the genes of their chunk, of which many lists would name nearly every one."""
    if len(signatures.p) <= _LISTS_PER_CHUNK or not is_plain(signatures.p).all():
        yield signatures
        return
    for start in range(0, len(signatures.p), _LISTS_PER_CHUNK):
        some = some_of(signatures, slice(start, start + _LISTS_PER_CHUNK))
        yield replace(some, dropped={}, rejected={}) if start else some


def update_library(
    build: Build,
    library: str,
    units: Sequence[Unit],
    lookups: Mapping[str, str] | None = None,
    derived: bool = False,
) -> None:
    """Bring a library's blocks and index up to date. A derived one loses the signatures that are no longer made."""
    name = f"library {library}"
    facts = (*OWN_COLUMNS, "attributes")
    collection = Collection(name, "signature", facts, SIGNATURES, {"library": library}, is_derived=derived)
    withdrawn = {name.removeprefix(f"{library}/") for name in build.config.withdrawn.signatures}
    unmatched = build.sources.unmatched.get(name, [])
    pages, unknown = update_catalog(build, collection, units, lookups, Withdrawals(withdrawn), unmatched)
    own = {f"{library}/{name}" for name in unknown.ids}.intersection(build.config.withdrawn.signatures)
    note_unknown_withdrawals(build, "signatures", own)
    read_index = partial(_counted, build.lake.storage, ["id", "source", "n_genes", *facts])
    if build.sources[f"{SIGNATURE_SHEETS} {library}"]:
        index = described_by_sheets(build, library, read_index(pages))
        build.ensure_one(
            "signature_index", fingerprint(library, index), partial(_write_index, library, index)
        )
    else:
        # A page at a time, since the lake's own library grows every night.
        tasks = {
            page.key: lambda out, page=page: _write_index(library, read_index([page]), out) for page in pages
        }
        build.ensure("signature_index", tasks, on_driver=True)


def _counted(storage: Storage, columns: list[str], pages: Sequence[Part]) -> pd.DataFrame:
    entries = read_entries(storage, pages, [*columns, "block"])
    return entries.loc[entries["block"] != "", columns].sort_values("id", ignore_index=True)


def _write_index(library: str, index: pd.DataFrame, out: Output) -> dict[str, object]:
    sample_ids = [[name for name in names.split("|") if name] for names in index["sample_ids"]]
    rows = index.rename(columns={"id": "signature_id"}).assign(library=library)
    out.write(SIGNATURE_INDEX, {**rows, "sample_ids": sample_ids})
    return {"library": library, "attributes": attribute_names(index["attributes"])}
