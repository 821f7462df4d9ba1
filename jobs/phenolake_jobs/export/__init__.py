"""Loading a release into a warehouse: PostgreSQL, DuckDB or a Parquet folder."""

import difflib
import os
import re
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import pandas as pd

from phenolake.errors import InputError
from phenolake.store.pack import PackStorage, not_in_pack
from phenolake.store.snapshot import Snapshot
from phenolake_jobs.engine.progress import Progress
from phenolake_jobs.export.pieces import EXPORTED_RELEASE, Warehouse, pieces_of
from phenolake_schemas import all_tables

_FILE_ENDING = re.compile(r"\.(h5ad|h5|loom|tsv|csv|txt|xlsx?|gctx?|json|rds|gz|zip|duckdb|db|sqlite)$", re.I)

# They hold a score for every pair, and a refit replaces every row.
_DENSE = ("enrichment", "concordance")
_MOST_DENSE_ROWS = 50_000_000


def export_release(
    lake: Snapshot,
    url: str | os.PathLike[str],
    tables: Sequence[str] = (),
    schema: str | None = None,
    quiet: bool = True,
) -> pd.DataFrame:
    """Make the warehouse hold this release, all at once, and return the rows moved for each table.

    `tables` picks the tables to add; none means all, but for dense scores of over 50 million rows.
    Tables that an earlier export made are always brought along, so that the warehouse never holds two releases.
    """
    if isinstance(lake.storage, PackStorage):
        raise not_in_pack(lake, "a lake's whole tables")
    known = all_tables()
    for name in tables:
        if name not in known:
            near = difflib.get_close_matches(name, known, n=1) or known
            raise InputError(f"There is no table named {name!r}. Did you mean: {', '.join(near)}?")
    moves, progress = [], Progress(quiet)
    with _open_warehouse(os.fspath(url), schema, lake.storage.root) as warehouse:
        owned = warehouse.tables()
        too_dense = [n for n in _DENSE if lake.manifest.count_rows(n) > _MOST_DENSE_ROWS and not owned.get(n)]
        for name in () if tables else too_dense:
            rows = f"{lake.manifest.count_rows(name):,} rows"
            warnings.warn(f"{name} has {rows}, and is exported only if --table names it.", stacklevel=2)
        asked = tables or known.keys() - too_dense
        chosen = [t for t in known.values() if t.name in asked or owned.get(t.name)]
        chosen.append(EXPORTED_RELEASE)
        if foreign := [table.name for table in chosen if owned.get(table.name) is False]:
            raise InputError(
                f"The destination already has {', '.join(foreign)}, which no export made. Nothing was "
                "changed. Export to another schema (--schema) or folder."
            )
        for table in chosen:
            pieces = pieces_of(lake, table)
            wanted = {piece.id: piece.n_rows for piece in pieces}
            held = warehouse.prepare(table, sum(wanted.values()))
            stale = {id_: n_rows for id_, n_rows in held.items() if wanted.get(id_) != n_rows}
            missing = [piece for piece in pieces if held.get(piece.id) != piece.n_rows]
            if added := sum(piece.n_rows for piece in missing):
                progress.say(f"Loading {added:,} rows of {table.name}")
            warehouse.change(table, list(stale), missing)
            moves.append((table.name, sum(wanted.values()), added, sum(stale.values())))
    return pd.DataFrame(moves, columns=["table", "n_rows", "rows_added", "rows_removed"])


def _open_warehouse(url: str, schema: str | None, lake_root: str) -> AbstractContextManager[Warehouse]:
    if re.match(r"postgres(ql)?(\+\w+)?://", url):
        from phenolake_jobs.export.postgres import open_postgres

        return open_postgres(url, schema or "phenolake")
    if url.startswith("duckdb:///"):
        from phenolake_jobs.export.duckdb_file import open_duckdb

        return open_duckdb(_outside(lake_root, url.removeprefix("duckdb:///")), schema or "main")
    # A mistyped URL may hold a password, so it is neither repeated nor made into a folder's name.
    if not url or re.search(r"^[a-zA-Z][\w+]+:|://|:.*@|(password|dbname|host)\s*=", url):
        raise InputError("Export to postgresql://USER@HOST/DATABASE, duckdb:///FILE, or a local folder.")
    if _FILE_ENDING.search(url) and not Path(url).expanduser().is_dir():
        raise InputError(
            f"{url} looks like a file's name, and export makes a folder of all tables. For samples and their "
            "labels in one file, use `phenolake extract CONCEPT --out FILE`; for DuckDB, duckdb:///FILE."
        )
    if schema:
        raise InputError("A Parquet folder has no schemas: leave out --schema.")
    from phenolake_jobs.export.parquet_folder import open_folder

    return open_folder(_outside(lake_root, url))


def _outside(lake_root: str, path: str) -> str:
    if path and Path(path).expanduser().resolve().is_relative_to(Path(lake_root).resolve()):
        raise InputError(
            f"{path} is inside the lake, whose folder is Phenolake's own. Export to another place."
        )
    return path
