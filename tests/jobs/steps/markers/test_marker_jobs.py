import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from phenolake import open_lake
from phenolake.errors import InputError
from phenolake.labelling import trusted
from phenolake.plots.landscape import plot_landscape, plot_network
from phenolake.simulation import files
from phenolake_jobs.steps.markers import disease_markers, gene_levels, localization, marker_sets
from tests.project import WORLD, Project, assert_same_lakes


def test_one_series_of_six_samples(tmp_path):
    project = Project(tmp_path, n_series=1)
    project.rebuild()
    lake = open_lake(project.lake)
    with pytest.warns(UserWarning, match="One study only|No controls|Localization compares"):
        best = lake.markers("cancer").iloc[0]
    assert (best["score"], best["neg_log10_p"], best["fdr"]) == (1, 0, 1)
    assert len(lake.marker_set("cancer")) >= 2
    with pytest.warns(UserWarning, match="One study only"):
        assert lake.t_test("cancer")["p"].min() == 1
    with pytest.raises(InputError, match="nothing to tell it from"):
        lake.markers("liver")
    assert np.isfinite(lake.landscape()["pc1"]).sum() == 6
    assert lake.tissue_network(all_pairs=True).empty
    plot_landscape(lake.landscape()).savefig(tmp_path / "landscape.svg")
    plot_network(lake.tissue_network()).savefig(tmp_path / "network.svg")


def test_a_gene_of_one_platform_is_scored_among_its_samples(tmp_path):
    project = Project(tmp_path)
    values = WORLD.expression(
        "S0", [("liver", "cancer") if number % 2 else ("liver",) for number in range(6)]
    )
    extra = np.column_stack([values, np.tile([-50, 50], 3)])
    genes = np.append(WORLD.gene_ids, "777777")
    files.write_expression(project.path_of("S0"), genes, [f"S0_{number}" for number in range(6)], extra)
    table = pd.read_csv(tmp_path / "genes.tsv", sep="\t", dtype=str)
    added = pd.DataFrame([["777777", "EXTRA"]], columns=table.columns[:2])
    pd.concat([table, added]).to_csv(tmp_path / "genes.tsv", sep="\t", index=False)
    project.rebuild()
    lake = open_lake(project.lake)
    rows = lake.table("localization", where={"gene_id": "777777"}).set_index("concept_id")
    assert len(rows) == len(lake.table("concepts"))
    columns = ["score", "series_support", "n_members", "n_measured"]
    assert rows.loc[WORLD.ids["cancer"], columns].tolist() == pytest.approx([1, 1 / 6, 3, 6])
    assert rows.loc[WORLD.ids["lung"], columns].tolist() == [0, 0, 0, 6]
    # Only liver samples have it, so its perfect score says nothing about liver.
    assert "777777" not in set(lake.markers("liver", None)["gene_id"])


def test_the_papers_values_and_p_values_can_be_chosen(tmp_path):
    project = Project(tmp_path)
    project.rebuild()
    by_ranks = open_lake(project.lake).markers("lung", None)
    project.extra_config = '[markers]\nvalues = "scaled"\np_value = "binomial"\nmax_set_size = 8\n'
    project.rebuild()
    lake = open_lake(project.lake)
    genes = lake.markers("lung", None)
    assert genes["score"].sum() != by_ranks["score"].sum()
    np.testing.assert_allclose(
        10 ** -genes["neg_log10_p"], binom.sf((genes["score"] * 12).round() - 1, 12, 1 / 3), rtol=1e-4
    )
    assert lake.table("marker_set_sizes")["n_genes"].max() == 8


def test_shards_and_row_groups_change_nothing(tmp_path, monkeypatch):
    project = Project(tmp_path)
    project.rebuild()
    whole = open_lake(project.lake)
    expected = whole.markers("lung", None), whole.gene_localization(WORLD.symbols[-1])
    monkeypatch.setattr(localization, "_VALUES_PER_SHARD", 10_000)
    monkeypatch.setattr(localization, "CONCEPTS_PER_GROUP", 4)
    monkeypatch.setattr("phenolake.markers.localization.CONCEPTS_PER_GROUP", 4)
    monkeypatch.setattr(marker_sets, "_CONCEPTS_PER_TASK", 3)
    project.rebuild(tmp_path / "sharded")
    lake = open_lake(tmp_path / "sharded")
    assert len(lake.parts("localization")) > 2
    assert_same_lakes(project.lake, tmp_path / "sharded")
    pd.testing.assert_frame_equal(lake.markers("lung", None), expected[0])
    pd.testing.assert_frame_equal(lake.gene_localization(WORLD.symbols[-1]), expected[1])


def test_contradicted_samples_are_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(trusted, "_contradicted", lambda *_: [0, 1, 7])
    project = Project(tmp_path)
    project.rebuild()
    lake = open_lake(project.lake)
    assert lake.markers("liver").loc[0, ["n_members", "n_measured"]].tolist() == [10, 33]
    assert not {"S0_0", "S0_1", "S1_1"} & set(lake.landscape()["sample_id"])
    ratios = lake.table("marker_set_sizes", where={"concept_id": WORLD.ids["lung"]})["ratio"]
    np.testing.assert_allclose(ratios, lake.marker_set_sizes("lung")["ratio"])


def with_healthy_controls(project):
    project.labels = {
        name: (*own, "healthy") if len(own) == 1 else own for name, own in project.labels.items()
    }
    return project


def test_shards_change_no_effect_or_level(tmp_path, monkeypatch):
    project = with_healthy_controls(Project(tmp_path))
    project.rebuild()
    assert project.table("disease_markers")["n_series"].median() == 6
    monkeypatch.setattr(disease_markers, "_DISEASES_PER_TASK", 1)
    monkeypatch.setattr("phenolake.markers.effects.pooled._VALUES_AT_ONCE", 500)
    monkeypatch.setattr(gene_levels, "_VALUES_PER_SHARD", 3000)
    monkeypatch.setattr(gene_levels, "_FEWEST_IN_A_SHARD", 1)
    project.rebuild(tmp_path / "sharded")
    assert len(open_lake(tmp_path / "sharded").parts("gene_levels")) > 2
    assert_same_lakes(project.lake, tmp_path / "sharded")
    last_gene = [open_lake(lake).gene(WORLD.symbols[-1]) for lake in (project.lake, tmp_path / "sharded")]
    pd.testing.assert_frame_equal(*last_gene)


def test_unlabelled_samples_pool_nothing_again(tmp_path):
    project = with_healthy_controls(Project(tmp_path))
    project.rebuild()
    before = open_lake(project.lake).manifest.files("disease_markers")
    project.add_series("new", "liver", labelled=False)
    project.rebuild()
    assert open_lake(project.lake).manifest.files("disease_markers") == before != []
