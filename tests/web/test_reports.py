import base64
import re
from html.parser import HTMLParser

import pandas as pd
import pytest

MARKUP = '"><script>alert(1)</script>'


class Report(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.addresses = [], "", []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def read_self_contained(path):
    report = Report(path)
    assert not {"script", "link", "iframe"} & set(report.tags)
    assert all(address.startswith("data:") for address in report.addresses)
    assert not re.search(r"url\(|@import", report.text)
    return report


def test_a_label_report_stands_alone_and_keeps_text_as_text(cli, demo_folder, tmp_path):
    values = pd.read_csv(demo_folder / "new_samples.tsv", sep="\t").set_axis(["gene", MARKUP, "=1+1"], axis=1)
    values.assign(sparse=values[MARKUP][:8]).to_csv(tmp_path / "mine.csv", index=False)
    code, out, _ = cli(
        "label", tmp_path / "mine.csv", "--lake", demo_folder / "lake", "--report", tmp_path / "r.html"
    )
    assert (code, "lung adenocarcinoma" in out) == (0, True)
    report = read_self_contained(tmp_path / "r.html")
    for words in (
        f"The evidence for {MARKUP}",
        "lung adenocarcinoma",
        "mine.csv: cannot label sparse",
        "Read mine.csv: 3 samples",
    ):
        assert words in report.text
    assert report.text.index("normal-like") < report.text.index("Each call, with its genes")
    assert str(tmp_path) not in report.text
    assert b"\n'=1+1\t" in base64.b64decode(report.addresses[0].split(",")[1])


def test_a_report_warns_that_a_sample_matched_itself(cli, demo_folder, tmp_path):
    series = demo_folder / "series" / "GSE9990001_series_matrix.txt.gz"
    assert cli("label", series, "--lake", demo_folder / "lake", "--report", tmp_path / "r.html")[0] == 0
    assert "10 of the samples matched a reference sample of the same name" in Report(tmp_path / "r.html").text


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--library", "drugs"], ["simulated drug 9", "Behind the reversal", "simulated leukemia programme"]),
        (["--roll-up", "case"], ["Rank z", "leukemia"]),
        (["--where", "case=nothing"], ["No signature passes"]),
    ],
)
def test_a_search_report_stands_alone(cli, demo_folder, tmp_path, options, words):
    query = demo_folder / "new_signature.tsv"
    assert (
        cli("search", query, "--lake", demo_folder / "lake", "--report", tmp_path / "r.html", *options)[0]
        == 0
    )
    text = read_self_contained(tmp_path / "r.html").text
    assert [one for one in words if one not in text] == []


def test_a_report_never_overwrites_data(cli, demo_folder, tmp_path):
    (data := tmp_path / "data.tsv").write_text("kept")
    code, _, message = cli(
        "search", "--id", "simulated drug 1", "--lake", demo_folder / "lake", "--report", data
    )
    assert (code, "must end in .html" in message, data.read_text()) == (2, True, "kept")


@pytest.mark.parametrize("view", [[], ["--summary"], ["--neighbors", "--top", "2"]])
def test_a_report_leaves_what_label_prints_as_it_is(cli, demo_folder, tmp_path, view):
    asked = ["label", demo_folder / "new_samples.tsv", "--lake", demo_folder / "lake", *view]
    code, out, err = cli(*asked, "--report", tmp_path / "r.html")
    assert (code, out) == cli(*asked)[:2] and out.count("biopsy_1") and err.count("Read ") == 1
