"""Each kind of file is damaged in turn: no answer may be wrong, and repair must bring back equal tables."""

import gzip
import itertools
import random
import shutil
import zlib
from contextlib import suppress

import pytest
from deltalake import DeltaTable

from phenolake import PhenolakeError, open_lake
from phenolake.store.checksums import DamagedError
from phenolake.store.status import status
from phenolake_jobs import clean, rebuild, rollback, verify
from phenolake_schemas import all_tables
from tests.project import Project, assert_same_contents, contents


def _zero_half(content, chance):
    half = len(content) // 2
    return content[:half] + bytes(len(content) - half)


def _flip_a_bit(content, chance):
    """Some bits of a gzip file change nothing: its date, padding, or which of two equal runs is copied."""
    while True:
        flipped = bytearray(content)
        flipped[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
        if not _unzip_alike(content, flipped):
            return bytes(flipped)


def _unzip_alike(one, other):
    try:
        return gzip.decompress(one) == gzip.decompress(other)
    except (OSError, EOFError, zlib.error):
        return False


HARMS = {
    "deleted": lambda content, chance: None,
    "emptied": lambda content, chance: b"",
    "cut": lambda content, chance: content[: chance.randrange(1, len(content) - 1)],
    "half zeroed": _zero_half,
    "flipped": _flip_a_bit,
}
BOOKKEEPING = ["manifest", "manifest's copy", "releases", "log of releases", "log of samples", "checkpoint"]
SOME_DATA = [
    "expression expression",
    "catalog_pages entries",
    "catalog_outcomes outcomes",
    "reference candidates",
    "model_axes vectors",
    "samples samples",
]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A lake with trimmed logs, two releases, and a corrected label that waits for the next refit."""
    project = Project(tmp_path_factory.mktemp("damage"))
    project.rebuild()
    project.add_series("new", "lung", labelled=False)
    project.rebuild()
    clean(project.lake, keep=1)
    project.labels["S0_0"] = ("lung",)
    project.rebuild()
    query = project.folder / "query.parquet"
    shutil.copy(project.path_of("new"), query)
    questions = [
        lambda lake: lake.label(query),
        lambda lake: lake.markers("liver"),
        lambda lake: lake.search(lake.signature("first_0")),
        *(lambda lake, name=name: lake.table(name) for name in all_tables()),
    ]
    lake = open_lake(project.lake)
    return project, contents(lake), [(ask, ask(lake)) for ask in questions]


def files_by_kind(folder):
    lake = open_lake(folder)
    manifest = lake.table("releases")["manifest"].iloc[-1]
    kinds = {
        "manifest": [manifest],
        "manifest's copy": [manifest.replace(".json", ".copy.json")],
        "releases": lake.manifest.files("releases"),
        "log of releases": [max(folder.glob("releases/_delta_log/*.json"))],
        "log of samples": [max(folder.glob("samples/_delta_log/*.json"))],
        "checkpoint": list(folder.glob("samples/_delta_log/*.checkpoint.parquet")),
    }
    for job, record in lake.manifest.jobs.items():
        for step, parts in record.steps.items() if job != "releases" else ():
            for name, path in (item for part in parts for item in (part.files | part.saved).items()):
                kinds.setdefault(f"{step} {name}", []).append(path)
    return {kind: [folder / path for path in paths] for kind, paths in kinds.items()}


def damaged_copy(project, folder, kind, harm, seed=0):
    lake, chance = shutil.copytree(project.lake, folder), random.Random(f"{kind} {harm} {seed}")
    path = chance.choice(files_by_kind(lake)[kind])
    before = path.read_bytes()
    # The last half of an array may be zeros already.
    content = HARMS[harm](before, chance)
    path.unlink()
    if content is not None:
        path.write_bytes(content if content != before else before[:-1])
    return lake


def drill(built, folder, kind, seed):
    project, tables, answers = built
    # Delta keeps no checksum of its logs, so a flipped bit shows only if it changes which files a version has.
    is_log = kind.startswith(("log of", "checkpoint"))
    harm = random.Random(f"{kind} {seed}").choice(
        [name for name in HARMS if not (is_log and name == "flipped")]
    )
    lake = damaged_copy(project, folder, kind, harm, seed)
    with suppress(DamagedError):
        opened = open_lake(lake)
        assert opened.release == 3
        for ask, expected in answers:
            with suppress(DamagedError):
                assert ask(opened).equals(expected), (kind, harm)
    if verify(lake).empty:
        # `releases` is checked by reading it, and some bits of a Parquet file mean nothing.
        assert (kind, harm) == ("releases", "flipped")
    repaired = verify(lake, repair=True, config=project.config, runner="inline", quiet=True)
    assert verify(lake).empty, (kind, harm, repaired)
    assert_same_contents(contents(open_lake(lake)), tables)
    for row in open_lake(lake).table("releases").query("table_name == 'samples'").tail(1).itertuples():
        pinned = DeltaTable(lake / "samples", row.delta_version)
        assert pinned.to_pyarrow_table(engine="datafusion").num_rows == len(tables["samples"])
    shutil.rmtree(lake)


@pytest.mark.parametrize("kind", BOOKKEEPING + SOME_DATA)
def test_damage_gives_no_wrong_answer_and_is_repaired(built, tmp_path, kind):
    drill(built, tmp_path / "lake", kind, 0)


@pytest.mark.slow
def test_every_kind_of_file_in_turn(built, tmp_path):
    """Of each step: each table, one of its arrays and one of its private tables. Of the bookkeeping: all, thrice."""
    alike = {}
    for kind, (path, *_) in files_by_kind(built[0].lake).items():
        alike.setdefault((kind.split()[0], path.parent, path.suffix), []).append(kind)
    kinds = {random.Random(0).choice(kinds) for kinds in alike.values()}.difference(BOOKKEEPING)
    for kind, seed in [*((kind, 1) for kind in sorted(kinds)), *itertools.product(BOOKKEEPING, (1, 2, 3))]:
        drill(built, tmp_path / "lake", kind, seed)
        print("repaired:", kind)


def test_repair_makes_only_what_is_lost_and_takes_in_nothing_new(built, tmp_path, cli):
    project = built[0]
    lake = damaged_copy(project, tmp_path / "lake", "enrichment calls", "half zeroed")
    code, out, err = cli("verify", "--lake", lake)
    assert code == 1 and "calls/_data/part-" in out and "verify --repair" in err
    before, waiting = open_lake(lake).manifest, project.folder / "expression" / "waiting.parquet"
    waiting.write_text("")
    try:
        verify(lake, repair=True, config=project.config, runner="inline", quiet=True)
    finally:
        waiting.unlink()
    old = list(before.all_parts())
    (made,) = [p for p in open_lake(lake).manifest.all_parts() if p not in old and "releases" not in p.files]
    assert "calls" in made.files
    assert set(status(open_lake(lake))["state"]) == {"whole"} and cli("verify", "--lake", lake)[0] == 0


def test_a_missing_file_shows_in_status_and_is_not_published_again(built, tmp_path, cli):
    project, tables, _ = built
    lake = damaged_copy(project, tmp_path / "lake", "expression expression", "deleted")
    code, out, _ = cli("status", "--lake", lake)
    assert code == 1 and "damaged" in out and "ended" in out
    for refused in (lambda: clean(lake, 1), lambda: rollback(lake, 2), lambda: open_lake(lake, 2)):
        with pytest.raises(PhenolakeError, match=r"missing|has ended"):
            refused()
    assert rebuild(project.config, lake, runner="inline", quiet=True).status == "published"
    assert_same_contents(contents(open_lake(lake)), tables)


def test_a_full_rebuild_mends_a_lake_that_has_lost_all_its_manifests_and_logs(built, tmp_path):
    lake = shutil.copytree(built[0].lake, tmp_path / "lake")
    for path in [*lake.glob("_releases/000003*"), *lake.glob("[a-q]*/_delta_log/*")]:
        path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(DamagedError, match="verify --repair"):
        rebuild(built[0].config, lake, runner="inline", quiet=True)
    assert rebuild(built[0].config, lake, runner="inline", quiet=True, full=True).tables["samples"] == 42


@pytest.mark.parametrize("kind", ["expression expression", "genes genes"])
def test_what_cannot_be_made_again_is_never_quietly_dropped(project, tmp_path, kind):
    project.rebuild()
    lake = damaged_copy(project, tmp_path / "lake", kind, "deleted")
    for path in (project.path_of("S0"), project.folder / "genes.tsv"):
        path.unlink()
    with pytest.raises(PhenolakeError, match=r"Restore .*\[withdrawn\]"):
        project.rebuild(lake)
    assert open_lake(lake).release == 1
