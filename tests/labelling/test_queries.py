import io

import numpy as np
import pandas as pd
import pytest

from benchmarks import accuracy_labels
from phenolake.errors import InputError
from phenolake.labelling.kernels.enrichment import nearest_first
from phenolake.labelling.model import open_model
from phenolake.simulation.demo import WORLD


def query(**labels):
    values = WORLD.expression("query", list(labels.values()))
    return pd.DataFrame({"gene": WORLD.symbols} | dict(zip(labels, values, strict=True)))


def test_calls_are_the_specific_tissue_and_disease_or_none(demo_lake):
    calls = demo_lake.label(query(tumour=("lung", "lung adenocarcinoma"), healthy=("liver",), strange=()))
    assert list(calls.columns[:5]) == ["sample_id", "concept_id", "concept", "score", "fpr"]
    assert calls.groupby("sample_id", sort=False)["concept"].agg(set).to_dict() == {
        "tumour": {"lung", "lung adenocarcinoma"},
        "healthy": {"liver"},
        "strange": {"no call"},
    }
    assert set(calls["genes"].iat[2].split("|")) <= set(WORLD.symbols[WORLD.markers("liver")])


def test_every_concept_comes_best_first(demo_lake):
    scores = demo_lake.label(query(a=("heart",)), all_concepts=True)
    assert sorted(scores["concept_id"]) == sorted(demo_lake.table("concepts")["concept_id"])
    assert scores["concept"].iat[0] == "heart"
    assert scores["fpr"].is_monotonic_increasing
    assert scores["fpr"].min() > 0


def test_scale_identifiers_row_order_and_other_samples_change_nothing(demo_lake):
    table = query(a=("heart",), b=("blood",))
    other = pd.DataFrame({"id": WORLD.gene_ids, "a": 2.0 ** table["a"].astype(float)})[::-1]
    expected = demo_lake.label(table, all_concepts=True).query("sample_id == 'a'")
    pd.testing.assert_frame_equal(demo_lake.label(other, all_concepts=True), expected)


def test_batches_keep_the_files_order(demo_lake, monkeypatch):
    table = query(**{tissue: (tissue,) for tissue in ("lung", "blood", "liver", "heart", "brain")})
    whole = demo_lake.label(table)
    monkeypatch.setattr("phenolake.labelling.queries._SAMPLES_AT_ONCE", 2)
    pd.testing.assert_frame_equal(demo_lake.label(table), whole)
    assert whole["concept"].tolist() == list(table.columns[1:])


def test_neighbours_and_genes_belong_to_the_call(demo_lake):
    sample = query(a=("kidney", "renal cell carcinoma"))
    nearest = demo_lake.nearest_samples(sample, top=20)
    assert nearest["labels"].iat[0] == nearest["labels"].mode()[0] == "kidney|renal cell carcinoma"
    assert nearest["similarity"].is_monotonic_decreasing
    genes = demo_lake.call_genes(sample, top=6)
    assert len(genes) == 12
    assert (genes["rank"] > genes["mean_rank"]).all()
    for concept, own in genes.groupby("concept"):
        assert own["gene_id"].isin(WORLD.gene_ids[WORLD.markers(concept)]).mean() > 0.5


def test_primary_sites_leave_out_where_the_sample_was_taken(demo_lake):
    mixed = query(metastasis=("lung", "liver"))
    assert set(demo_lake.primary_sites(mixed, top=2)["concept"]) == {"liver", "lung"}
    sites = demo_lake.primary_sites(mixed, "Liver", top=9)
    assert (sites["concept"].iat[0], sites["rank"].tolist()) == ("lung", [1, 2, 3, 4, 5])
    with pytest.raises(InputError, match="no tissue called 'leukemia'"):
        demo_lake.primary_sites(mixed, "leukemia")


def test_unusable_samples_are_refused_or_left_out_with_a_warning(demo_lake):
    table = query(good=("liver",), centred=("liver",))
    with pytest.raises(InputError, match="only 400 of the reference's 1500 genes"):
        demo_lake.label(table[:400])
    table["centred"] -= table["good"]
    with pytest.raises(InputError, match="no within-sample ranks"):
        demo_lake.label(table.drop(columns="good"))
    with pytest.warns(UserWarning, match="cannot label centred"):
        assert demo_lake.label(table)["sample_id"].tolist() == ["good"]


def test_the_command(cli, demo_folder):
    command = ("label", demo_folder / "new_samples.tsv", "--lake", demo_folder / "lake")
    for option, column in [("--all", "es"), ("--neighbors", "spearman"), ("--primary-site", "confident")]:
        code, out, _ = cli(*command, option, "--top", 2)
        assert (code, len(pd.read_csv(io.StringIO(out), sep="\t")[column])) == (0, 4)
    code, _, err = cli(*command, "--all", "--genes")
    assert code == 2
    assert "Choose one" in err


@pytest.mark.realdata
def test_labels_hold_on_series_that_were_left_out(real_lake, shared, tmp_path):
    compendium = accuracy_labels.Compendium(shared / "data", tmp_path)
    ranking = accuracy_labels.ranking(real_lake, compendium)
    assert ranking["benchmark AUC"] >= 0.985
    assert ranking["all AUC"] >= 0.93
    assert ranking["right first"] >= 0.955
    assert ranking["RNA-seq breast"] >= 0.97
    calls = accuracy_labels.call_rates(real_lake, compendium, accuracy_labels.stored_calls(real_lake))
    assert np.all(
        [calls["right"] >= 0.88, calls["wrong"] <= 0.03, calls["no call, tissues of one series"] >= 0.8]
    )
    assert 0.03 <= accuracy_labels.blind(real_lake, compendium)["negatives at FPR 0.05"] <= 0.07


@pytest.mark.realdata
def test_rna_seq_is_not_called_after_the_one_series_on_a_similar_platform(real_lake, shared):
    calls = real_lake.label(shared / "data/breast_er/TCGA_counts.parquet")
    tissues = calls.loc[calls["kind"] == "anatomy", "concept"]
    assert (tissues == "breast").mean() > 0.85
    assert tissues.isin(["breast", "no call"]).mean() > 0.95


def test_calls_have_the_scores_that_scoring_every_concept_gives(demo_lake):
    model = open_model(demo_lake)
    labels = [("heart",), ("liver",), ("lung",), ("brain",), ("liver", "cancer")] * 3
    ranks, _ = model.ranks(WORLD.expression("query", labels), WORLD.gene_ids)
    _, similarity = model.compare(ranks)
    whole = model.scorer.judge(model.scorer.evidence(similarity))
    for seed in range(5):
        rows = np.flatnonzero(np.random.default_rng(seed).random(len(whole.concepts)) < 0.3)
        some = model.scorer.scores_of(rows, similarity, nearest_first(similarity))
        for name in ("enrichment", "score", "fpr", "z", "confident"):
            np.testing.assert_array_equal(getattr(some, name), getattr(whole, name)[:, rows])
