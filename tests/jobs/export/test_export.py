import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from phenolake.errors import InputError, PhenolakeError
from phenolake_jobs import export
from phenolake_jobs.export import duckdb_file, export_release
from phenolake_jobs.export.postgres import escape_passwords
from phenolake_schemas import all_tables
from phenolake_schemas.__main__ import table_reference
from phenolake_schemas.matrices import EXPRESSION

TABLES = ["expression", "rejects"]
STATE = """
SELECT (SELECT release FROM exported_release), count(*), sum("values"[1]), (SELECT count(*) FROM rejects)
FROM expression
"""
FIRST, SECOND = [(1, 110, 110, 2)], [(2, 115, 130, 3)]


def moved(moves, table="expression"):
    return moves.set_index("table").loc[table, ["rows_added", "rows_removed"]].tolist()


def test_only_changed_files_move(warehouse, releases):
    assert moved(export_release(releases[0], warehouse.url, TABLES)) == [110, 0]
    assert warehouse.sql(STATE) == FIRST
    assert export_release(releases[0], warehouse.url, TABLES)[["rows_added", "rows_removed"]].sum().sum() == 0
    # Naming fewer tables must not leave the others at the old release.
    assert moved(export_release(releases[1], warehouse.url, ["rejects"])) == [15, 10]
    assert warehouse.sql(STATE) == SECOND
    export_release(releases[0], warehouse.url, TABLES)
    assert warehouse.sql(STATE) == FIRST


@pytest.mark.parametrize("name", ["postgres", "folder"])
def test_a_reader_during_the_load_sees_the_old_release(name, request, releases, monkeypatch):
    warehouse, seen, pieces_of = request.getfixturevalue(name), [], export.pieces_of
    export_release(releases[0], warehouse.url, TABLES)
    monkeypatch.setattr(
        export, "pieces_of", lambda *given: seen.append(warehouse.sql(STATE)) or pieces_of(*given)
    )
    export_release(releases[1], warehouse.url, TABLES)
    assert seen == [FIRST] * 3 and warehouse.sql(STATE) == SECOND


KILLED_EXPORT = """
import os, pickle, sys
from phenolake_jobs import export
pieces_of = export.pieces_of
export.pieces_of = lambda lake, table: os.kill(os.getpid(), 9) if table.name == "rejects" else pieces_of(lake, table)
export.export_release(*pickle.load(sys.stdin.buffer))
"""


def test_a_killed_export_changes_nothing_and_the_next_succeeds(warehouse, releases):
    export_release(releases[0], warehouse.url, TABLES)
    arguments = pickle.dumps((releases[1], warehouse.url, TABLES))
    assert subprocess.run([sys.executable, "-c", KILLED_EXPORT], input=arguments).returncode == -9
    assert warehouse.sql(STATE) == FIRST
    export_release(releases[1], warehouse.url, TABLES)
    assert warehouse.sql(STATE) == SECOND


def test_a_file_lost_from_the_lake_fails_the_export_cleanly(warehouse, releases):
    export_release(releases[0], warehouse.url, TABLES)
    Path(releases[1].storage.locate(releases[1].manifest.files("rejects")[-1])).unlink()
    with pytest.raises(PhenolakeError, match="rejects/_data/part-"):
        export_release(releases[1], warehouse.url, TABLES)
    assert warehouse.sql(STATE) == FIRST


@pytest.mark.parametrize("name", ["postgres", "folder"])
def test_two_exports_at_once_take_turns(name, request, releases):
    warehouse = request.getfixturevalue(name)
    with ThreadPoolExecutor() as pool:
        moves = pool.map(lambda _: moved(export_release(releases[1], warehouse.url, TABLES)), range(2))
    assert sorted(moves) == [[0, 0], [115, 0]] and warehouse.sql(STATE) == SECOND


def test_views_and_other_tables_survive_and_lost_rows_return(database, releases):
    export_release(releases[0], database.url, TABLES)
    database.sql(
        "CREATE TABLE mine AS SELECT 7 AS x", "CREATE VIEW total AS SELECT count(*) AS n FROM expression"
    )
    database.sql("DELETE FROM expression WHERE sample_id = 'a1'", "ALTER TABLE rejects ADD COLUMN note text")
    export_release(releases[1], database.url, TABLES)
    assert database.sql("SELECT x, n FROM mine, total") == [(7, 115)]


def test_a_users_table_of_the_same_name_is_never_touched(database, releases):
    database.sql("CREATE SCHEMA shared", "CREATE TABLE shared.rejects AS SELECT 7 AS x")
    with pytest.raises(InputError, match="already has rejects"):
        export_release(releases[0], database.url, TABLES, schema="shared")
    assert database.sql("SELECT * FROM shared.rejects") == [(7,)]
    for lake in releases:
        export_release(lake, database.url, TABLES, schema='Odd "name"')
    assert database.sql('SELECT count(*) FROM "Odd ""name""".expression') == [(115,)]


def test_a_users_files_are_never_touched(folder, releases):
    (folder.path / "rejects").mkdir(parents=True)
    with pytest.raises(InputError, match="already has rejects"):
        export_release(releases[0], folder.url, TABLES)
    export_release(releases[0], folder.url, ["expression"])
    (note := (folder.path / "expression" / "note.txt").resolve()).write_text("mine")
    for lake in (*releases, *releases):
        export_release(lake, folder.url, ["expression"])
    assert note.read_text() == "mine" and len(list(folder.path.glob("_phenolake/[0-9]/*/*.parquet"))) == 7


def test_keys_and_comments(postgres, duck, folder, releases):
    for warehouse in (postgres, duck, folder):
        export_release(releases[0], warehouse.url, TABLES)
    for database in (postgres, duck):
        with pytest.raises(Exception, match=r"(?i)duplicate key"):
            database.sql("INSERT INTO expression SELECT * FROM expression LIMIT 1")
    comment = EXPRESSION.columns[0].description
    assert postgres.sql("SELECT col_description('expression'::regclass, 1)") == [(comment,)]
    assert duck.sql("SELECT comment FROM duckdb_columns() WHERE column_name = 'sample_id'") == [(comment,)]
    schema = pq.read_table(folder.path / "expression").schema
    assert (
        schema.field(0).metadata[b"comment"].decode() == comment and schema.metadata[b"key"] == b"sample_id"
    )


def test_a_duckdb_table_that_outgrows_its_key_keeps_its_views(duck, releases, monkeypatch):
    monkeypatch.setattr(duckdb_file, "MOST_ROWS_WITH_KEY", 110)
    export_release(releases[0], duck.url, TABLES)
    duck.sql("CREATE VIEW total AS SELECT count(*) FROM expression")
    export_release(releases[1], duck.url, TABLES)
    assert duck.sql("FROM total") == [(115,)]
    assert duck.sql("SELECT has_primary_key FROM duckdb_tables() WHERE table_name = 'expression'") == [
        (False,)
    ]


def test_grants_survive_and_owning_the_schema_is_enough(postgres, releases):
    postgres.sql(
        "CREATE ROLE loader LOGIN PASSWORD 'x'",
        "CREATE ROLE analyst",
        "CREATE SCHEMA phenolake AUTHORIZATION loader",
    )
    url = re.sub(r"admin:[^@]*", "loader:x", postgres.url)
    export_release(releases[0], url, TABLES)
    postgres.sql("GRANT USAGE ON SCHEMA phenolake TO analyst", "GRANT SELECT ON expression TO analyst")
    export_release(releases[1], url, TABLES)
    assert postgres.sql("SET ROLE analyst", "SELECT count(*) FROM expression") == [(115,)]


def test_a_password_pasted_unescaped_works(postgres, releases):
    export_release(releases[0], re.sub(r"admin:[^@]*", "admin:s3cr@t/pass:word", postgres.url), TABLES)
    assert postgres.sql(STATE) == FIRST
    assert (
        escape_passwords("postgres://h:1/db?password=a@b&user=u")[0]
        == "postgresql://h:1/db?password=a%40b&user=u"
    )
    assert escape_passwords("postgres://u:a?b@h:1/db?application_name=x@y")[0].startswith(
        "postgresql://u:a%3Fb@h:1/"
    )


@pytest.mark.parametrize(
    "template",
    [
        "postgresql://admin:hunter2@{server}/postgres",
        "postgresql://admin:hunter2%zz@{server}/postgres",
        "postgresql://admin@{server}/postgres?password=hunter2&nonsense",
        "postgresql://admin:hunter2@{server}/postgres?nonsense=1",
        "postgresql:/admin:hunter2@{server}/postgres",
        "mysql://admin:hunter2@{server}/postgres",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_a_password_reaches_no_message_or_file(
    template, postgres_server, demo_folder, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    url = template.format(server=postgres_server.rpartition("@")[2])
    code, out, message = cli("export", url, "--lake", demo_folder / "lake")
    assert code in (1, 2) and message.startswith("Error:") and "hunter2" not in out + message
    assert not list(tmp_path.iterdir())


def test_a_whole_lake_and_the_manuals_sql(warehouse, demo_folder, demo_lake, cli):
    assert cli("export", warehouse.url, "--lake", demo_folder / "lake")[0] == 0
    counts = ", ".join(f"(SELECT count(*) FROM {name})" for name in all_tables())
    assert warehouse.sql(f"SELECT {counts}") == [tuple(len(demo_lake.read(t)) for t in all_tables().values())]
    manual = (Path(__file__).parents[3] / "docs" / "warehouse.md").read_text()
    queries = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    assert queries and not [query for query in queries if not warehouse.sql(query)]


def test_the_table_reference_has_every_column():
    reference = table_reference()
    for table in all_tables().values():
        section = reference.split(f"## {table.name}\n")[1].split("\n## ")[0]
        assert re.findall(r"(?m)^\| `(\w+)`", section) == table.schema.names


def test_a_pack_is_refused_before_anything_is_written(cli, tmp_path):
    code, _, err = cli("export", tmp_path / "out", "--lake", "atlas")
    assert code == 2 and "whole tables" in err and not (tmp_path / "out").exists()
