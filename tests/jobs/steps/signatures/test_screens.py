import io

import duckdb
import numpy as np
import pandas as pd
import pytest
import scipy

from phenolake.errors import InputError
from phenolake.signatures.compare import compare
from phenolake.signatures.scoring.shelves import SEARCH_BLOCKS
from phenolake.signatures.screens import screen
from phenolake.signatures.search import search
from phenolake.signatures.stored_screens import STRIPS, TILES
from tests.signature_lakes import assorted, build, diseases, drugs, signature

ACROSS = {"query": "diseases", "reference": "drugs", "roll_up": ["drug"]}
OWN = {"query": "drugs", "reference": "drugs", "method": "epsa"}
NUMBERS = ["n_genes", "z", "signed_z", "neg_log10_p", "match", "match_p"]
KEY = ["query_id", "reference_id"]


def grown(folder, screens):
    """A lake whose drugs came on two nights, with ids that interleave; and its first release."""
    first = build(
        folder, {"drugs/a": drugs(i for i in range(20) if i % 4), "diseases/a": diseases()}, screens
    )
    return build(folder, {"drugs/b": drugs(range(0, 20, 4))}, screens), first


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    return grown(tmp_path_factory.mktemp("screens"), [ACROSS, OWN])


@pytest.fixture
def lake(releases):
    return releases[0]


def assert_alike(found, expected, key=KEY):
    found, expected = (rows.sort_values(key, ignore_index=True) for rows in (found, expected))
    pd.testing.assert_frame_equal(found, expected, atol=1e-4, rtol=1e-4, check_dtype=False)


def test_rows_equal_compare_and_each_pair_comes_once(lake):
    rows = lake.table("concordance")
    own = rows[rows["query_library"] == "drugs"]
    assert (len(rows) - len(own), len(own.drop_duplicates(KEY)), len(own)) == (3 * 20, 190, 190)
    assert (own["query_id"] < own["reference_id"]).all()
    tables = dict(iter(pd.concat([diseases(), drugs(range(20))]).groupby("signature")))
    for row in rows[::7].to_dict("records"):
        method = "epsa" if row["query_library"] == "drugs" else "match"
        expected = compare(tables[row["query_id"]], tables[row["reference_id"]], method=method)
        for name in expected.columns.drop("direction"):
            assert row[name] == pytest.approx(expected[name][0], rel=1e-4, abs=1e-4, nan_ok=True), name


def test_growth_keeps_old_tiles_and_equals_one_build(releases, tmp_path):
    lake, first = releases
    assert len(lake.parts(TILES)) == 5
    assert all(tile in lake.parts(TILES) for tile in first.parts(TILES))
    whole = build(tmp_path, {"drugs/a": drugs(range(20)), "diseases/a": diseases()}, [ACROSS, OWN])
    assert_alike(lake.table("concordance"), whole.table("concordance"))
    assert_alike(lake.table("screen_groups"), whole.table("screen_groups"), ["query_id", "value"])


def test_fdr_and_percentile_are_those_of_the_grown_screen(lake):
    found = screen(lake, "diseases", top=None)
    exact = scipy.stats.false_discovery_control(found["match_p"].astype(float))
    assert (found["fdr"] >= exact * (1 - 1e-9)).all()
    np.testing.assert_allclose(np.log(found["fdr"]), np.log(exact), rtol=0.003, atol=0.01)
    np.testing.assert_allclose(found["percentile"], found["match"].abs().rank(method="max") / 0.6, atol=1.7)
    pd.testing.assert_frame_equal(screen(lake, "diseases", top=7), found[:7])
    assert len(screen(lake, "diseases", max_fdr=0.01)) == (found["fdr"] <= 0.01).sum()


def test_a_warehouse_gets_the_same_fdr_by_a_join(lake):
    warehouse = duckdb.connect()
    for name in ("concordance", "screen_distribution"):
        warehouse.register(name, lake.table(name))
    joined = warehouse.sql(
        """SELECT query_id, reference_id, fdr FROM concordance JOIN screen_distribution
           USING (query_library, reference_library) WHERE query_library = 'diseases'
           AND measure = 'match_p' AND match_p >= low AND match_p < high"""
    ).df()
    assert_alike(joined, screen(lake, "diseases", top=None)[[*KEY, "fdr"]])


def test_one_querys_hits_and_groups_equal_its_search(lake):
    columns = ["reference_id", *NUMBERS, "direction", "shares", "drug"]
    for options in ({}, {"independent": True}, {"direction": "reversal"}, {"where": {"drug": "cure"}}):
        found = screen(lake, "diseases", query_id="ill", **options)
        expected = search(lake, signature_id="ill", library="drugs", **options)
        assert_alike(found[columns], expected[columns], ["reference_id"])
    groups = search(lake, signature_id="ill", library="drugs", roll_up="drug")
    assert_alike(screen(lake, "diseases", query_id="ill", roll_up="drug")[groups.columns], groups, ["value"])
    stored = lake.table("screen_groups", list(groups.columns), {"query_id": "ill"})
    assert_alike(stored, groups[:2], ["value"])


def test_a_library_against_itself_is_read_from_either_side(lake):
    assert len(screen(lake, "drugs", top=None)) == 190
    found = screen(lake, "drugs", query_id="d10")
    assert (set(found["query_id"]), found["reference_id"].nunique()) == ({"d10"}, 19)
    assert len(screen(lake, "drugs", where={"drug": "Cure"}, top=None)) == 4 * 16 + 6
    assert screen(lake, "drugs", query_where={"drug": "none such"}).empty


@pytest.mark.parametrize("method", ["match", "epsa"])
def test_top_keeps_each_querys_best_in_each_direction_and_counts_every_pair(tmp_path, monkeypatch, method):
    # One strip has the second night extend the first's; several have the night's strips merged.
    monkeypatch.setattr(
        "phenolake_jobs.steps.signatures.screens._STRIPS_PER_SHELF", 1 if method == "match" else 1000
    )
    settings = {"method": method, "top": 2}
    lake, _ = grown(tmp_path, [OWN | settings, {"query": "diseases", "reference": "drugs"} | settings])
    assert lake.table("screens").set_index("query_library")["n_pairs"].to_dict() == {
        "drugs": 190,
        "diseases": 60,
    }
    for library, query in (("drugs", "d00"), ("drugs", "d11"), ("diseases", "ill")):
        everything = search(lake, signature_id=query, library="drugs", method=method)
        best = everything.groupby(everything["direction"] == "reversal").head(2)
        assert screen(lake, library, query_id=query)["reference_id"].tolist() == best["reference_id"].tolist()
    with pytest.raises(InputError, match="only its top hits"):
        screen(lake, "drugs", roll_up="drug")


@pytest.mark.parametrize(("given", "n_rows"), [({}, 2 * 11), ({"top": 0}, 55)])
def test_a_large_screen_keeps_its_best_pairs_unless_told_to_keep_all(tmp_path, monkeypatch, given, n_rows):
    monkeypatch.setattr("phenolake_jobs.steps.signatures.screens.MOST_PAIRS_KEPT", 50)
    monkeypatch.setattr("phenolake_jobs.steps.signatures.screens.TOP_OF_A_LARGE_SCREEN", 1)
    lake = build(tmp_path, {"drugs/a": drugs(range(11))}, [{"query": "drugs", "reference": "drugs"} | given])
    assert (len(lake.table("concordance")), lake.table("screens")["n_pairs"][0]) == (n_rows, 55)


@pytest.mark.parametrize("query", ["some", "few"])
def test_a_shortlist_keeps_the_pairs_that_scoring_all_does_as_its_library_changes(
    tmp_path, monkeypatch, query
):
    steps = "phenolake_jobs.steps"
    monkeypatch.setattr(f"{steps}.signatures.screens._TARGETS_PER_PLACE_WORTH_A_SHORTLIST", 0)
    monkeypatch.setattr(f"{steps}.signatures.screens._STRIPS_PER_SHELF", 2)
    for module in ("ingest.blocks.parsing", "ingest.blocks.resolving", "signatures.search_index"):
        monkeypatch.setattr(f"{steps}.{module}.BLOCK_ROWS", 16)
    monkeypatch.setattr("phenolake.stats.compiled.Loop.repays", lambda *_: query == "some")
    # More ties than a query has room for.
    monkeypatch.setattr(f"{steps}.signatures.screening.strips._SPARE_PLACES", 0)
    listed = signature("", 1, -0.3).query("p < 0.05").assign(p=0.0)
    copies = pd.concat(listed.assign(signature=f"copy {number}") for number in range(15))
    nights = (
        {"some/a": assorted(range(50)), "few/a": assorted(range(200, 209))},
        {"some/b": assorted(range(50, 70)), "some/c": copies},
        {},
    )
    settings = {"query": query, "reference": "some", "top": 3}
    for number, files in enumerate(nights):
        withdrawn = {"signatures": ["s060"] * (number == 2)}
        lake = build(tmp_path / "rough", files, [settings], withdrawn=withdrawn)
        exact = build(tmp_path / "exact", files, [settings | {"shortlist": False}], withdrawn=withdrawn)
        found, expected = (screen(one, top=None).sort_values(KEY, ignore_index=True) for one in (lake, exact))
        assert_alike(found[KEY + NUMBERS], expected[KEY + NUMBERS])
        np.testing.assert_allclose(found["fdr"], expected["fdr"], rtol=0.03)
        np.testing.assert_allclose(found["percentile"], expected["percentile"], atol=1)
        assert lake.table("screens").equals(exact.table("screens"))
    assert max(len(shelf.value["blocks"]) for shelf in lake.parts(SEARCH_BLOCKS)) > 1
    assert "neg_log10_p" not in lake.parts(STRIPS)[0].saved
    ranges = lake.table("screen_distribution").query("measure == 'match_p'").sort_values("low")
    assert (
        ranges["low"].to_numpy()[ranges["high"].searchsorted(found["match_p"], "right")] <= found["match_p"]
    ).all()
    assert ranges["n_pairs"].min() >= 0


def test_a_withdrawn_top_hit_makes_room_for_the_next(tmp_path):
    screens = [{"query": "diseases", "reference": "drugs", "top": 1}]
    lake = build(tmp_path, {"drugs/a": drugs(range(11)), "diseases/a": diseases()}, screens)
    first, second = search(lake, signature_id="ill", direction="reversal", top=2)["reference_id"]
    lake = build(tmp_path, {}, screens, withdrawn={"signatures": [first]})
    assert screen(lake, query_id="ill", direction="reversal")["reference_id"].tolist() == [second]
    assert lake.table("screens")["n_pairs"].tolist() == [30]


@pytest.mark.parametrize("top", [{}, {"top": 3}])
def test_unscorable_pairs_lone_signatures_and_empty_libraries(tmp_path, top):
    apart = signature("apart", 8)
    files = {
        "one/a": apart.assign(gene="X" + apart["gene"]),
        "two/a": drugs([0]),
        "two/b": signature("flat", 1).assign(p=1.0),
    }
    pairs = [("one", "one"), ("one", "two"), ("two", "two"), ("geo", "two")]
    lake = build(
        tmp_path, files, [{"query": query, "reference": reference} | top for query, reference in pairs]
    )
    rows = lake.table("concordance")
    assert sorted(rows["n_genes"]) == ([] if top else [0, 0, 600])
    assert rows[NUMBERS[1:]].isna().all(axis=None)
    assert lake.table("screens")["n_pairs"].tolist() == [0] * 4
    assert [len(screen(lake, *pair)) for pair in pairs] == ([0] * 4 if top else [0, 2, 1, 0])


@pytest.mark.parametrize(
    ("screens", "message"),
    [
        ([OWN, OWN | {"method": "grs"}], "two screens"),
        ([OWN | {"method": "magic"}], "no method"),
        ([OWN | {"roll_up": ["colour"]}], "no metadata named"),
        ([OWN | {"roll_up": ["drug"], "top": 5}], "cannot go with top"),
    ],
)
def test_bad_screens_are_refused(tmp_path, screens, message):
    with pytest.raises(InputError, match=message):
        build(tmp_path, {"drugs/a": drugs(range(3))}, screens)


def test_commands(lake, tmp_path, cli):
    def run(*arguments):
        code, out, _ = cli(*arguments)
        assert code == 0
        return pd.read_csv(io.StringIO(out), sep="\t")

    files = tmp_path / "mine.csv", tmp_path / "cure.csv"
    signature("mine", 500, 1).to_csv(files[0], index=False)
    drugs([5]).to_csv(files[1], index=False)
    options = (
        "--lake",
        lake.storage.root,
        "--where",
        "drug=Cure",
        "--where",
        "drug=Cause",
        "--direction",
        "reversal",
    )
    found = run("search", files[0], "--library", "drugs", *options).set_index("reference_id")
    assert set(found["drug"]) == {"Cure"}
    assert run("compare", *files)["z"][0] == pytest.approx(found["z"]["d05"], abs=1e-4)
    best = run("screen", "diseases", "--top", 4, "--figure", tmp_path / "best.png", *options)
    assert best[["query_id", "drug"]].to_numpy().tolist() == [["ill", "Cure"]] * 4
    assert (tmp_path / "best.png").stat().st_size
