import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow.fs as pafs
import pytest

from phenolake import PhenolakeError, open_lake
from phenolake.store.storage import Storage
from phenolake_jobs import clean, rebuild, verify
from phenolake_jobs.engine.releases.locking import _Lease, writer_lock
from tests.jobs.drills import stores
from tests.jobs.drills.processes import rebuild_command
from tests.project import assert_same_lakes


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with stores.s3(tmp_path_factory.mktemp("s3")):
        yield pafs.S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"], region="us-east-1")


def test_a_lake_and_sources_on_s3_give_the_same_tables(s3, project):
    project.rebuild()
    for name in ("expression", "drugs"):
        pafs.copy_files(str(project.folder / name), f"bucket/in/{name}", destination_filesystem=s3)
        project.config.write_text(project.config.read_text().replace(f'"{name}/', f'"s3://bucket/in/{name}/'))
    lake = "s3://bucket/lake"
    done = subprocess.run(rebuild_command(project.config, lake), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    naming_sources = ["sources", "samples", "signature_index"]
    assert_same_lakes(lake, project.lake, ignore=naming_sources)
    assert rebuild(project.config, lake, runner="inline", quiet=True).status == "unchanged"
    query = project.path_of("S0")
    assert open_lake(lake).label(query).equals(open_lake(project.lake).label(query))
    rebuild(project.config, lake, runner="inline", quiet=True, compact=True, full=True)
    assert clean(lake, keep=1)[1] > 0
    Storage(lake).write_bytes(open_lake(lake).manifest.files("calls")[0], b"cut")
    assert verify(lake, repair=True, config=project.config, runner="inline")["outcome"].tolist() == ["mended"]
    assert_same_lakes(lake, project.lake, ignore=naming_sources)


def test_a_lease_turns_a_second_writer_away_until_it_runs_out(s3):
    storage = Storage("s3://bucket/leased")
    with writer_lock(storage), pytest.raises(PhenolakeError, match="Another run"), writer_lock(storage):
        pass
    stalled = _Lease(storage)
    stalled.take()
    stalled.renew(seconds=-1)
    with writer_lock(storage) as check:
        with pytest.raises(PhenolakeError, match="Another run"):
            stalled.renew()
        check()


def test_of_writers_that_ask_for_the_lease_at_once_one_gets_it(s3):
    def take(lease):
        together.wait()
        try:
            lease.take()
        except PhenolakeError as error:
            assert "Another run is writing" in str(error)
            return None
        return lease

    together = threading.Barrier(6)
    with ThreadPoolExecutor(6) as pool:
        for _ in range(3):
            (holder,) = filter(None, pool.map(take, [_Lease(Storage("s3://bucket/raced")) for _ in range(6)]))
            holder.renew(seconds=0)
