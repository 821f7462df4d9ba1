import io
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from benchmarks.web import crowd, questions, write_queries


def upload(path, name=None):
    return {"file": (name or path.name, path.read_bytes())}


def tables(response):
    return {name: pd.DataFrame(rows) for name, rows in response.raise_for_status().json()["tables"].items()}


def assert_same(served, expected):
    expected = expected.reset_index(drop=True)
    pd.testing.assert_frame_equal(served[list(expected)], expected, check_dtype=False, rtol=1e-4)


def test_label_gives_what_the_library_gives(client, demo_folder, demo_lake):
    path = demo_folder / "new_samples.tsv"
    served = tables(client.post("label", files=upload(path)))
    assert_same(served["summary"], demo_lake.identify(path))
    assert_same(served["calls"], demo_lake.label(path))
    assert_same(served["neighbors"], demo_lake.nearest_samples(path))
    assert_same(served["genes"], demo_lake.call_genes(path))
    assert_same(
        served["places"], demo_lake.landscape(path).query("is_new")[["sample_id", "pc1", "pc2", "pc3"]]
    )


def test_search_and_match_give_what_the_library_gives(client, demo_folder, demo_lake):
    path = demo_folder / "new_signature.tsv"
    served = tables(client.post("search?top=5&library=drugs", files=upload(path)))
    for direction in ("mimic", "reversal"):
        assert_same(
            served[f"{direction}s"], demo_lake.search(path, library="drugs", direction=direction, top=5)
        )
    best = served["reversals"]["reference_id"][0]
    why = tables(client.post("match", params={"reference_id": best}, files=upload(path)))
    assert_same(why["genes"], demo_lake.explain(path, demo_lake.signature(best), top=50))
    assert why["gene_sets"]["name"][0] == "simulated leukemia programme"


def test_browsing_gives_what_the_library_gives(client, demo_lake):
    concept = tables(client.get("concept?id=Leukemia"))
    assert_same(concept["markers"], demo_lake.markers("leukemia"))
    effects = tables(client.get("effects?id=leukemia&gene=SIM12"))["effects"]
    assert_same(effects, demo_lake.series_effects("leukemia", "SIM12"))
    assert list(concept["parents"]["concept"]) == ["cancer"]
    assert len(concept["samples"]) == concept["concept"]["n_samples"][0] == 20
    assert "leukemia" in set(tables(client.get("concept?id=cancer"))["children"]["concept"])
    gene = tables(client.get("gene?id=SIM12"))
    assert list(gene["gene"]["symbol"]) == ["SIM12"]
    assert list(gene["levels"]["concept"]) == list(demo_lake.gene("SIM12")["concept"])
    assert_same(gene["localization"], demo_lake.gene_localization("SIM12"))
    assert_same(
        tables(client.get("screen?direction=reversal"))["pairs"], demo_lake.screen(direction="reversal")
    )
    network = tables(client.get("network?threshold=1"))
    assert network["links"].empty
    assert {*network["closest"]["concept_a"], *network["closest"]["concept_b"]} == {
        *network["tissues"]["concept"]
    }


def test_a_sample_names_its_concepts(client):
    assert client.get("sample?id=GSM999000100").json()["facts"]["concepts"] == ["SIM:0000004"]


def test_an_exact_name_is_found_first_and_text_is_no_pattern(client):
    assert list(tables(client.get("concepts?q=LUNG"))["concepts"]["concept"]) == [
        "lung",
        "lung adenocarcinoma",
    ]
    assert tables(client.get("genes?q=sim12"))["genes"]["symbol"][0] == "SIM12"
    assert tables(client.get("genes", params={"q": ".*("}))["genes"].empty


@pytest.mark.parametrize(
    ("text", "table", "column", "first"),
    [
        ("Kidneys", "concepts", "concept", "kidney"),
        ("Alzheimer\u2019s", "concepts", "concept", "Alzheimer disease"),
        ("sim12", "genes", "symbol", "SIM12"),
        (" gsm999000100", "samples", "sample_id", "GSM999000100"),
        ("gse9990002", "series", "series", "GSE9990002"),
        ("drug 9", "signatures", "signature_id", "simulated drug 9"),
    ],
)
def test_one_box_finds_every_kind_of_thing(client, text, table, column, first):
    assert tables(client.get("find", params={"q": text}))[table][column][0] == first


def test_long_tables_count_page_and_sort_over_all_their_rows(client, demo_lake):
    pairs = demo_lake.screen(top=None, direction="mimic")
    last = client.get("screen", params={"direction": "mimic", "top": 25, "skip": len(pairs) - 3})
    assert last.json()["facts"]["totals"] == {"pairs": len(pairs)}
    assert client.get("screen?direction=mimic&top=25").json()["facts"]["totals"] == {"pairs": len(pairs)}
    assert_same(tables(last)["pairs"], pairs[-3:])
    weakest = tables(client.get("screen?direction=mimic&top=1&sort=match"))["pairs"]
    assert weakest["match"][0] == pytest.approx(pairs["match"].min(), rel=1e-4)
    whole = client.get("concept?id=leukemia&top=0&download=markers")
    assert whole.headers["content-disposition"] == 'attachment; filename="leukemia-markers.tsv"'
    assert len(whole.text.splitlines()) == 1 + 1500


def test_rivals_hold_the_call_and_no_term_above_it(client, demo_folder):
    rivals = tables(client.post("label", files=upload(demo_folder / "new_samples.tsv")))["rivals"]
    own = rivals[rivals["sample_id"] == "biopsy_2"]
    assert list(own["concept"][own["call"]]) == ["lung", "lung adenocarcinoma"]
    assert list(own["kind"]) == ["anatomy"] * 4 + ["disease"] * 4
    assert own["probability"][:4].is_monotonic_decreasing
    assert not {"cancer", "disease", "anatomical structure"} & set(own["concept"])


def test_an_upload_says_what_was_read_and_takes_other_columns(client, demo_folder):
    answer = client.post("label?sample_column=biopsy_2", files=upload(demo_folder / "new_samples.tsv")).json()
    assert [row["sample_id"] for row in answer["tables"]["summary"]] == ["biopsy_2"]
    assert answer["read"][0].startswith(
        "Read new_samples.tsv: 1 sample ('biopsy_2'); 1,500 genes from 'gene'"
    )
    assert answer["reference"] == "lake, release 1"


def test_each_signature_of_a_file_can_be_asked_about(client, demo_lake):
    sets = {name: demo_lake.markers(name, 30)["symbol"] for name in ("leukemia", "cardiomyopathy")}
    files = {
        "file": ("sets.gmt", "".join("\t".join([name, "", *genes]) + "\n" for name, genes in sets.items()))
    }
    assert client.post("search", files=files).json()["facts"]["queries"] == list(sets)
    hits = tables(client.post("search?query_id=cardiomyopathy&library=geo", files=files))["undirected"]
    assert (set(hits["query_id"]), hits["case"][0]) == ({"cardiomyopathy"}, "cardiomyopathy")


def test_an_extract_is_not_kept(client, scratch):
    response = client.get("extract?id=kidneys&id=cancer&format=parquet")
    assert (
        response.headers["content-disposition"] == 'attachment; filename="kidney_cancer-20-samples.parquet"'
    )
    assert len(pd.read_parquet(io.BytesIO(response.content))) == 20
    client.get("overview")
    assert not list(scratch.glob("phenolake-extract-*"))


def test_every_table_downloads_and_twenty_clients_get_their_own_answers(
    client, server, demo_folder, tmp_path
):
    asked = list(questions(write_queries(demo_folder / "lake", tmp_path), tmp_path).values())
    for one in asked:
        for name, rows in tables(client.request(**one)).items():
            response = client.request(**one | {"params": one["params"] | {"download": name}})
            assert response.headers["content-disposition"].endswith(f'{name}.tsv"')
            assert len(pd.read_csv(io.BytesIO(response.content), sep="\t")) == len(rows)
    assert crowd(server, asked)[0] == 0


def test_each_request_gets_only_its_own_notes(client, demo_folder):
    values = pd.read_csv(demo_folder / "new_samples.tsv", sep="\t")

    def notes_of(number):
        sparse = {f"sparse_{number}": values["biopsy_1"].where(values.index < 8)}
        files = {"file": ("mine.tsv", values.assign(**sparse).to_csv(sep="\t", index=False))}
        return client.post("label", files=files).json()["notes"]

    numbers = [0, 1, 2, 3] * 2
    for number, (note,) in zip(numbers, ThreadPoolExecutor(8).map(notes_of, numbers), strict=True):
        assert note.startswith(f"mine.tsv: cannot label sparse_{number}:")


@pytest.mark.parametrize(
    ("request_line", "words"),
    [
        ("GET concept?id=livr", "'liver'"),
        ("GET gene?id=nothing", "No reference sample has a gene"),
        ("GET sample?id=nothing", "no sample"),
        ("GET series?id=nothing", "no series"),
        ("GET sample", "does not say which one to show"),
        ("GET genes?top=many", "The top 'many' is not understood: it should be a valid integer."),
        ("GET genes?sort=nothing", "no column 'nothing'"),
        ("GET concepts?kind=organ", "The kind 'organ' is not understood: it should be 'anatomy', "),
        ("GET signatures?library=nothing", "no library 'nothing'"),
        ("POST search?id=simulated+drug+1&library=nothing", "no library 'nothing'"),
        ("POST search?id=simulated+drug+1&method=nothing", "'nothing'"),
        ("GET network?tissue=leukemia", "not among the network's tissues"),
        ("GET examples?name=../CREDITS.md", "no example"),
        ("GET extract?id=liver&material=cells", "None of the 40"),
        ("GET health?download=nothing", "Choose from: releases"),
        ("POST label", "Choose a file."),
        ("POST search", "Give either"),
        ("POST match?reference_id=a", "Give either"),
        ("POST search/report", "Give either"),
    ],
)
def test_a_bad_request_says_why(client, request_line, words):
    response = client.request(*request_line.split())
    assert response.status_code == 400
    assert words in response.json()["error"]
