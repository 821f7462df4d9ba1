"""Searches that go by sketches, against those that score every pair exactly."""

import numpy as np
import pandas as pd
import pytest

import phenolake
from phenolake.signatures.scoring.shelves import SEARCH_BLOCKS
from phenolake.signatures.search import search
from phenolake.store.blocks import signature_blocks
from phenolake.store.checksums import DamagedError
from tests.signature_lakes import assorted, build, drugs, signature

pytestmark = pytest.mark.filterwarnings("ignore:Mimics", "ignore:By its values")


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    folder, apart = tmp_path_factory.mktemp("sketched"), signature("apart", 8)
    build(folder, {"some/a": assorted(range(0, 200, 2)), "odd/a": apart.assign(gene="X" + apart["gene"])})
    return build(folder, {"some/b": assorted(range(1, 200, 2))})


def by_sketches(monkeypatch, lake, *arguments, **options):
    with monkeypatch.context() as patch:
        patch.setattr("phenolake.signatures.search.is_worth_sketches", lambda *_: True)
        patch.setattr("phenolake.stats.compiled.Loop.repays", lambda *_: True)
        return search(lake, *arguments, **options)


def assert_alike(found, expected):
    """Scores are exact. What counts the other pairs too is nearly so."""
    counting = ["fdr", "percentile"]
    pd.testing.assert_frame_equal(
        found.drop(columns=counting), expected.drop(columns=counting), atol=1e-4, rtol=1e-4
    )
    np.testing.assert_allclose(found["fdr"], expected["fdr"], rtol=0.03)
    np.testing.assert_allclose(found["percentile"], expected["percentile"], atol=1.1)


@pytest.mark.parametrize("kind", range(6))
def test_every_kind_of_query_finds_the_same_best(lake, monkeypatch, kind):
    query = assorted([900 + kind])
    assert_alike(by_sketches(monkeypatch, lake, query, top=8), search(lake, query)[:8])


@pytest.mark.parametrize(
    "options",
    [
        {"top": 5, "direction": "reversal", "where": {"cell": "c1"}},
        {"max_fdr": 0.2},
        {"top": 3, "max_fdr": 0.5, "direction": "mimic"},
        {"top": 300, "independent": True, "library": "some"},
        {"top": 4, "each_direction": True},
        {"top": 300},
        {"top": 3, "where": {"cell": "none such"}},
    ],
)
def test_so_does_every_choice_of_rows(lake, monkeypatch, options):
    for query in ({"signature_id": "s006"}, {"source": assorted([6])}):
        found, expected = by_sketches(monkeypatch, lake, **query | options), search(lake, **query | options)
        assert_alike(found, expected)
        np.testing.assert_allclose(found.attrs.get("counts", 0), expected.attrs.get("counts", 0), atol=1)


def test_each_direction_counts_the_rows_that_it_leaves_out(lake):
    everything, found = (search(lake, signature_id="s006", top=top, each_direction=True) for top in (None, 2))
    sides = [everything[everything["direction"] == name] for name in ("mimic", "reversal", "")]
    assert found.attrs["counts"] == [(len(rows), (rows["fdr"] <= 0.05).sum()) for rows in sides]
    assert set(found["reference_id"]) == {name for rows in sides for name in rows["reference_id"][:2]}


def test_a_library_too_large_to_keep_gives_the_same_rows(lake, monkeypatch):
    expected = search(lake, signature_id="s006")
    monkeypatch.setattr("phenolake.signatures.libraries.VALUES_KEPT", 0)
    monkeypatch.setattr("phenolake.signatures.libraries._VALUES_AT_ONCE", 0)
    assert_alike(search(phenolake.open_lake(lake.storage.root), signature_id="s006"), expected)


def test_a_roll_up_of_rough_scores_is_near_the_exact_one(lake, monkeypatch):
    options = {"signature_id": "s006", "library": "some", "roll_up": "cell"}
    found, expected = by_sketches(monkeypatch, lake, **options), search(lake, **options)
    pd.testing.assert_frame_equal(found, expected, atol=0.02, rtol=0.05)


def test_the_index_takes_under_three_bytes_a_value_and_damaged_values_are_an_error(tmp_path):
    lake = build(tmp_path, {"drugs/a": drugs(range(0, 300, 3))})
    (shelf,), ((block,),) = lake.parts(SEARCH_BLOCKS), signature_blocks(lake).values()
    assert sum(path.size for path in shelf.paths) < 3 * 100 * 600
    file, value = tmp_path / "lake" / block.files["signatures"], lake.signature("d03").p[0, 5].tobytes()
    file.write_bytes(file.read_bytes().replace(value, bytes(8)))
    for ask in (lambda: lake.signature("d03"), lambda: lake.search(signature_id="d00")):
        with pytest.raises(DamagedError):
            ask()


def test_rows_that_cannot_be_found_in_their_file_are_read_from_its_pages(tmp_path, monkeypatch):
    files = {"some/a": assorted(range(12))}
    expected = search(build(tmp_path / "placed", files), signature_id="s006")
    monkeypatch.setattr("phenolake.signatures.scoring.stored_values._find_rows", lambda *_: None)
    lake = build(tmp_path / "paged", files)
    assert lake.parts(SEARCH_BLOCKS)[0].value["files"] == [""]
    assert_alike(by_sketches(monkeypatch, lake, signature_id="s006", top=3), expected[:3])
