import numpy as np
import pandas as pd
import pytest

from phenolake import open_lake
from phenolake.labelling.model import open_model
from phenolake.labelling.reference import open_reference
from phenolake.simulation import files
from phenolake.stats.membership import Membership
from phenolake.store.storage import Storage
from phenolake.text.kinds import HEALTHY
from phenolake_jobs.steps.labelling.others import FoldFiles, MemberEvidence, MemberIdentities
from phenolake_jobs.steps.labelling.representatives import choose_representatives
from tests.jobs.steps.labelling.test_labelling_jobs import query, tissue_calls
from tests.project import TISSUES, WORLD, Project, assert_same_lakes, values_of


def chosen(cohorts, most):
    """From rows of series, labels and size."""
    rows = [(series, labels) for series, labels, size in cohorts for _ in range(size)]
    samples = pd.DataFrame(rows, columns=["series", "labels"])
    samples = samples.assign(sample_id=samples.index.map("s{}".format), from_text=False)
    names = sorted({name for labels in samples["labels"] for name in labels} - {HEALTHY})
    sets = [np.flatnonzero([name in labels for labels in samples["labels"]]) for name in names]
    return samples.take(choose_representatives(samples, Membership.from_sets(sets, len(samples)), most))


def test_a_rare_disease_keeps_its_series_and_their_controls_beside_a_common_tissue():
    common = [(series, ("blood", HEALTHY), 500 if series == 0 else 10) for series in range(200)]
    rare = [(series, ("blood", kind), 10) for series in (200, 201) for kind in ("rare", HEALTHY)]
    samples = chosen(common + rare, 100)
    sizes = samples.groupby(["series", "labels"]).size()
    assert len(samples) == 100 and sizes.drop([200, 201], level="series").max() == 4
    for series in (200, 201):
        cases, controls = sizes[series]
        assert cases == controls >= 4


def test_every_concept_keeps_two_series_even_past_the_bound():
    samples = chosen([(series, (f"tissue {series // 3}",), 5) for series in range(30)], 10)
    assert samples.groupby("labels")["series"].nunique().tolist() == [2] * 10
    assert len(samples) == 20


def test_a_lone_sample_is_the_last_to_stand_for_a_concept():
    samples = chosen([(series, ("liver",), 4 if series < 3 else 1) for series in range(20)], 12)
    assert set(samples["series"]) == {0, 1, 2}


def large(folder, settings=""):
    """120 labelled samples in 15 series, of which the model has 60."""
    project = Project(folder, n_series=0)
    for number in range(15):
        project.add_series(f"S{number:02}", TISSUES[number % 3], 8)
    project.add_series("U", "lung", labelled=False)
    project.extra_config = f"[reference]\nrepresentatives = 60\n[labelling]\nfolds = 4\n{settings}"
    return project


@pytest.fixture(scope="module")
def mistaken(tmp_path_factory):
    """With a wrong tissue in three series, and a near-copy in the unlabelled one."""
    project = large(tmp_path_factory.mktemp("large"))
    project.labels |= {f"S{number:02}_0": ("brain",) for number in (0, 4, 9)}
    values = WORLD.expression("U", [("lung",)] * 2)
    values[1] = WORLD.expression("S07", [project.labels[f"S07_{n}"] for n in range(8)])[6]
    values[1] += WORLD.random("noise").normal(0, 0.1, WORLD.n_genes)
    files.write_expression(project.path_of("U"), WORLD.gene_ids, ["U_0", "U_1"], values)
    project.rebuild()
    return project


def test_every_member_is_checked_scored_and_mapped(mistaken):
    lake = open_lake(mistaken.lake)
    assert len(open_model(lake).reference.samples) == 60
    samples, findings = lake.table("samples").set_index("sample_id"), lake.table("findings")
    wrong = ["S00_0", "S04_0", "S09_0"]
    assert samples.index[samples["flags"] == "contradicted"].tolist() == wrong
    assert dict(findings[["sample_id", "other_sample"]].to_numpy()) == dict.fromkeys(wrong, "") | {
        "U_1": "S07_6"
    }
    assert samples["in_reference"].sum() == len(lake.table("landscape")) == 117
    called = lake.table("identities").set_index("sample_id")["tissue"].filter(like="S").sort_index()
    assert called.tolist() == [TISSUES[number % 3] for number in range(15) for _ in range(8)]
    assert tissue_calls(lake, ("lung",), ("brain",)) == ["lung", "brain"]


def test_a_representative_would_get_its_stored_scores_as_one_of_the_others(mistaken):
    lake = open_lake(mistaken.lake)
    model, rows = open_model(lake), open_reference(lake).files.representatives()
    ranks, folds = model.reference.values(slice(0, len(model.universe))).T, model.load("folds")
    evidence = MemberEvidence(FoldFiles.of(lake), model)
    for fold in np.unique(folds):
        own = np.flatnonzero(folds == fold)
        for fresh, stored in zip(
            evidence._scored(fold, ranks[own]), evidence.of_rows(rows[own], ranks[own]), strict=True
        ):
            np.testing.assert_allclose(fresh, stored, atol=1e-5)
    series = model.reference.samples["series_group"].to_numpy()
    whole = open_reference(lake)
    witnesses = evidence.of_rows(np.arange(120), whole.values(slice(0, whole.n_universe)).T).witnesses[:, :5]
    assert (series[witnesses] != whole.samples[["series_group"]].to_numpy()).all()
    assert len(MemberIdentities.of(lake).of_rows(np.arange(120)).verdicts) == 120


def test_neighbours_come_from_the_whole_reference_and_a_packs_from_its_representatives(mistaken, tmp_path):
    lake = open_lake(mistaken.lake)
    stored = lake.table("neighbors", where={"sample_id": "U_1"}).sort_values("rank")
    asked = lake.nearest_samples(mistaken.path_of("U")).query("sample_id == 'U_1'")
    assert stored["neighbor_id"].tolist() == asked["neighbor_id"].tolist()
    assert asked.iloc[0][["neighbor_id", "labels"]].tolist() == ["S07_6", "lung"]
    representatives = set(open_model(lake).reference.samples["sample_id"])
    assert set(asked["neighbor_id"]) - representatives
    everyone = lake.table("neighbors")
    assert not everyone["neighbor_id"].isin(["S00_0", "S04_0", "S09_0"]).any()
    assert (everyone["neighbor_id"] != everyone["sample_id"]).all()
    lake.pack(tmp_path / "large.pack")
    pack = open_lake(tmp_path / "large.pack")
    assert set(pack.nearest_samples(query(("lung",)))["neighbor_id"]) <= representatives
    assert pack.qc(mistaken.path_of("U"))["other_sample"].tolist() == ["S07_6"]


def test_neighbours_are_the_same_where_files_cannot_be_mapped(mistaken, monkeypatch):
    mapped = open_lake(mistaken.lake).nearest_samples(mistaken.path_of("U"))
    monkeypatch.setattr(Storage, "is_local", False)
    pd.testing.assert_frame_equal(open_lake(mistaken.lake).nearest_samples(mistaken.path_of("U")), mapped)


def test_spearman_neighbours_are_exact_and_nothing_depends_on_block_sizes(tmp_path, monkeypatch):
    project = large(tmp_path, 'similarity = "spearman"')
    project.rebuild()
    lake = open_lake(project.lake)
    ids = open_reference(lake).samples["sample_id"]
    rho = pd.DataFrame({name: values_of(lake, name) for name in [*ids, "U_0"]}).corr("spearman")["U_0"]
    nearest = lake.table("neighbors", where={"sample_id": "U_0"}).sort_values("rank")
    expected = rho.drop("U_0").nlargest(10)
    assert nearest["neighbor_id"].tolist() == expected.index.tolist()
    np.testing.assert_allclose(nearest[["similarity", "spearman"]].T, [expected] * 2, atol=1e-5)
    steps = "phenolake_jobs.steps.labelling"
    monkeypatch.setattr(f"{steps}.reference.BLOCK_ROWS", 7)
    monkeypatch.setattr(f"{steps}.others._ROWS_PER_SPAN", 50)
    monkeypatch.setattr(f"{steps}.block_labels._SAMPLES_AT_ONCE", 5)
    project.rebuild(tmp_path / "small")
    assert_same_lakes(project.lake, tmp_path / "small", ignore=["landscape"])
    pd.testing.assert_frame_equal(
        project.table("landscape"), open_lake(tmp_path / "small").table("landscape"), atol=1e-4
    )


def test_a_night_keeps_the_model_and_another_lake_can_use_its_pack(mistaken, tmp_path):
    mistaken.add_series("V", "liver", labelled=False)
    assert "model" not in mistaken.rebuild().jobs
    open_lake(mistaken.lake).pack(tmp_path / "large.pack")
    other = Project(tmp_path / "other", n_series=0)
    other.add_series("W", "brain", labelled=False)
    other.extra_config = f'[reference]\npack = "{tmp_path / "large.pack"}"'
    other.rebuild()
    assert set(other.table("identities")["tissue"]) == {"brain"}
