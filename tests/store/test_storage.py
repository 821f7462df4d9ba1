import numpy as np
import pyarrow as pa
import pytest

from phenolake.store import storage as storage_module
from phenolake.store.checksums import DamagedError
from phenolake.store.damage import lost_files
from phenolake.store.manifest import JobRecord, Manifest
from phenolake.store.snapshot import Snapshot
from phenolake.store.storage import Storage
from phenolake_jobs.engine.output import make_part
from phenolake_schemas.samples import ANNOTATIONS


@pytest.mark.parametrize("shape", [(0,), (5, 0), (7,), (300, 1000), (40, 3, 2)])
@pytest.mark.parametrize("rows", [slice(None), slice(2, 4), slice(3, 290), slice(9, 2), slice(500, None)])
def test_any_range_of_a_saved_array_reads_back(tmp_path, shape, rows):
    storage, array = Storage.at(tmp_path), np.random.default_rng(0).random(shape).astype(np.float32)
    part = make_part(storage, "0" * 12, "", lambda out: out.save("values", array))
    read = storage.array(part.saved["values"], rows)
    assert np.array_equal(read, array[rows]) and not read.flags.writeable


def test_a_flipped_bit_anywhere_is_an_error_or_changes_no_value(tmp_path):
    random, storage = np.random.default_rng(0), Storage.at(tmp_path)
    array = random.random((90, 400))
    table = pa.table({"sample_id": [f"s{n % 7}" for n in range(60)], "value": random.random(60)})
    part = make_part(
        storage, "0" * 12, "", lambda out: (out.save("array", array), out.save("table", table, 20))
    )
    readers = {
        "array": lambda path: np.array_equal(storage.array(path), array),
        "table": lambda path: storage.table(path).equals(table),
    }
    for name, is_right in readers.items():
        file = tmp_path / part.saved[name]
        content, caught = file.read_bytes(), 0
        places = random.choice(len(content), 150, replace=False)
        for place in places:
            damaged = bytearray(content)
            damaged[place] ^= 1 << random.integers(8)
            file.unlink()
            file.write_bytes(damaged)
            # What was checked is remembered by the file's time, which is coarser than this loop.
            for remembered in (storage_module._layout, storage_module._check_mapped):
                remembered.cache_clear()
            try:
                assert is_right(part.saved[name]), (name, place)
            except DamagedError:
                caught += 1
            assert lost_files(storage, part.paths, read_all=True) == {part.saved[name]: "damaged"}
        assert caught > 0.8 * len(places)
        file.write_bytes(content)


def test_a_lookup_by_sample_opens_only_the_files_that_have_it(tmp_path, monkeypatch):
    storage, opened = Storage.at(tmp_path), []

    def part(ids):
        rows = {"sample_id": ids, "concept_id": ids, "origin": ids, "evidence": ids}
        return make_part(storage, "0" * 12, "", lambda out: out.write(ANNOTATIONS, rows, 2))

    # The ranges of ids overlap in the first ten files, and not in the others.
    parts = [part([f"a{n}", f"m{n}", f"z{n}"]) for n in range(10)] + [part([f"zz{n}"]) for n in range(10)]
    lake = Snapshot(storage, Manifest({"job": JobRecord(steps={"step": parts})}))
    assert len(lake.read(ANNOTATIONS, where={"sample_id": "m1"})) == 1
    parquet = Storage.parquet
    monkeypatch.setattr(Storage, "parquet", lambda self, path: opened.append(path) or parquet(self, path))
    found = lake.read(ANNOTATIONS, ["origin"], {"sample_id": ["m7", "zz3", "none"]})
    assert found["origin"].to_pylist() == ["m7", "zz3"] and len(set(opened)) == 2


def test_no_flipped_bit_changes_a_record_unnoticed(tmp_path):
    storage = Storage.at(tmp_path)
    record = {"lines": [f"samples/_data/part-{number**3:x}.parquet" for number in range(20)]}
    storage.write_record("record", record)
    whole, refused = storage.read_bytes("record"), 0
    for bit in range(8 * len(whole)):
        flipped = bytearray(whole)
        flipped[bit // 8] ^= 1 << bit % 8
        (tmp_path / "record").write_bytes(flipped)
        try:
            assert storage.read_record("record") == record
        except DamagedError:
            refused += 1
    assert refused > 7 * len(whole)
