import io

import numpy as np
import pandas as pd
import pytest

from phenolake import open_lake
from phenolake.labelling.identity.identifier import Identified
from phenolake.labelling.identity.syllabus import class_members
from phenolake.labelling.kernels.enrichment import Enrichment
from phenolake.labelling.model import open_model
from phenolake.simulation import files
from phenolake.simulation.demo import WORLD
from phenolake.stats.roc import auc
from phenolake_jobs import rebuild
from tests.labelling.test_queries import query
from tests.project import WORLD as SMALL_WORLD
from tests.project import Project

COLUMNS = (
    "sample_id tissue tissue_id tissue_probability status disease disease_id disease_probability material sex"
)


def test_status_is_judged_within_the_tissue(demo_lake):
    samples = query(
        tumour=("lung", "lung adenocarcinoma"),
        healthy=("heart",),
        failing=("heart", "cardiomyopathy"),
        misplaced=("liver", "cardiomyopathy"),
        strange=(),
    )
    found = demo_lake.identify(samples)
    assert list(found.columns) == [*COLUMNS.split(), "note"]
    assert found[["tissue", "status", "disease", "note"]].to_numpy().tolist() == [
        ["lung", "tumour", "lung adenocarcinoma", ""],
        ["heart", "normal-like", "", "tested for: tumour, cardiomyopathy"],
        ["heart", "diseased", "cardiomyopathy", ""],
        ["liver", "normal-like", "", "tested for: tumour"],
        ["", "cannot tell", "", "like no tissue of the reference"],
    ]
    assert found["tissue_probability"][:4].between(0.6, 1, "left").all()
    assert found["disease_probability"].isna().tolist() == [False, True, False, True, True]


def test_close_tissues_give_what_they_share_or_are_named_as_uncertain(demo_lake):
    model = open_model(demo_lake)
    ranks, _ = model.ranks(WORLD.expression("query", [("heart",)] * 2), WORLD.gene_ids)
    heads, judge, organs = (getattr(model.identifier, name) for name in ("heads", "judge", "organs"))
    readings = heads.read(ranks, *model.compare(ranks), Enrichment.of(class_members(organs, 6)))
    heart, lung, brain = pd.Index(judge.classes["name"]).get_indexer(["heart", "lung", "brain"])
    judge = judge._replace(
        families=pd.DataFrame({"concept_id": "X:1", "name": "chest", "classes": [[heart, lung]]})
    )
    probabilities = np.zeros((2, 6))
    probabilities[0, [heart, lung]] = probabilities[1, [heart, brain]] = 0.55, 0.4
    found = Identified.of(judge, readings, probabilities, probabilities > 0).verdicts
    assert found["tissue"].tolist() == ["chest", ""]
    assert found["tissue_probability"][0] == 0.95
    assert found.loc[1, ["status", "note"]].tolist() == [
        "cannot tell",
        "uncertain; closest: heart (0.55), brain (0.40)",
    ]


def test_the_command_the_calls_and_python_agree(cli, demo_folder, demo_lake):
    file = demo_folder / "new_samples.tsv"
    summary, calls = demo_lake.identify(file), demo_lake.label(file)
    _, out, _ = cli("label", file, "--summary", "--lake", demo_folder / "lake")
    printed = pd.read_csv(io.StringIO(out), sep="\t", keep_default_na=False)
    assert printed[["tissue", "status", "disease"]].equals(summary[["tissue", "status", "disease"]])
    named = summary.melt(["sample_id", "status"], ["tissue_id", "disease_id"]).query("value != ''")
    assert set(map(tuple, calls[["sample_id", "status", "concept_id"]].to_numpy())) == set(
        map(tuple, named[["sample_id", "status", "value"]].to_numpy())
    )


def test_a_terminal_gets_the_summary_and_a_pipe_the_calls(cli, demo_folder, monkeypatch):
    command = ("label", demo_folder / "new_samples.tsv", "--lake", demo_folder / "lake")
    assert cli(*command)[1].split()[1] == "concept_id"
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert [cli(*command, *more)[1].split()[1] for more in ([], ["--calls"])] == ["tissue", "concept_id"]


def test_the_tables_hold_what_identify_gives(tmp_path):
    project = Project(tmp_path, n_series=9)
    ids = project.add_series("U", "lung", labelled=False)
    project.rebuild()
    lake = open_lake(project.lake)
    stored = lake.table("identities").set_index("sample_id").loc[ids].reset_index()
    pd.testing.assert_frame_equal(stored, lake.identify(project.path_of("U")))
    # No sheet says "healthy", so the samples without cancer are not called normal-like.
    assert stored["status"].tolist() == ["cannot tell", "tumour"] * 3
    calls = lake.table("calls", where={"sample_id": ids, "kind": "disease"})
    assert calls["concept_id"].tolist() == [SMALL_WORLD.ids["cancer"]] * 3


def test_a_disease_that_only_tells_studies_apart_is_never_named(tmp_path, demo_folder):
    """Cases have series of their own, on a platform of their own; nothing else sets them apart."""
    rows, shift = [], np.random.default_rng(0).normal(size=WORLD.n_genes).astype(np.float32)
    for number, tissue in enumerate(["heart", "heart", "liver", "lung"] * 3):
        is_case, ids = number % 4 == 0, [f"S{number}_{index}" for index in range(6)]
        values = WORLD.expression(f"S{number}", [(tissue,)] * 6) + is_case * shift
        files.write_expression(tmp_path / f"S{number}.parquet", WORLD.gene_ids, ids, values)
        rows += [
            (name, f"S{number}", f"{tissue}|{'cardiomyopathy' if is_case else 'healthy'}") for name in ids
        ]
    pd.DataFrame(rows, columns=["sample_id", "series", "concepts"]).to_csv(
        tmp_path / "sheet.csv", index=False
    )
    config = tmp_path / "phenolake.toml"
    config.write_text(
        f'[sources]\nexpression = "*.parquet"\nsamples = "sheet.csv"\nontologies = "{demo_folder}/concepts.obo"'
    )
    rebuild(config, runner="inline", quiet=True)
    lake = open_lake(tmp_path / "lake")
    assert lake.performance().set_index("concept").loc["cardiomyopathy", "auc"] > 0.9
    found = lake.table("identities")
    assert (found["tissue"] != "").mean() > 0.9
    assert set(found["status"]) == {"cannot tell"}


def test_a_diseases_rates_count_only_its_own_tissue(demo_lake):
    labels = demo_lake.table("annotations").groupby("concept_id")["sample_id"].agg(set)
    hearts, cases = (labels[WORLD.ids[name]] for name in ("heart", "cardiomyopathy"))
    rows = demo_lake.table(
        "enrichment", where={"concept_id": WORLD.ids["cardiomyopathy"], "sample_id": list(hearts)}
    )
    is_case = rows["sample_id"].isin(cases)
    assert demo_lake.performance().set_index("concept").loc["cardiomyopathy", "auc"] == auc(
        rows["score"], is_case
    )
    controls = rows.loc[~is_case, "score"].to_numpy()
    expected = ((controls >= rows[["score"]].to_numpy()).sum(axis=1) + 1) / (len(controls) + 1)
    assert rows["fpr"].to_numpy() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("also", [(), ("cell line",), ("cells",)])
def test_a_reference_without_tissues_cannot_tell(tmp_path, also):
    project = Project(tmp_path)
    project.labels = {
        name: ("cancer", *also) if "cancer" in own else () for name, own in project.labels.items()
    }
    project.rebuild()
    lake = open_lake(project.lake)
    for found in (lake.table("identities"), lake.identify(project.path_of("S0"))):
        assert set(zip(found["tissue"], found["status"], strict=True)) == {("", "cannot tell")}
    assert set(lake.label(project.path_of("S0"))["concept"]) == {"no call"}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("n_of_tissue", [0, 1, 3])
def test_cell_lines_teach_no_organ(tmp_path, n_of_tissue):
    project = Project(tmp_path)
    for name, own in project.labels.items():
        project.labels[name] = own if int(name[1]) < n_of_tissue else (*own, "cell line")
    project.rebuild()
    found = open_lake(project.lake).identify(project.path_of("S5"))
    assert set(found["tissue"]) <= ({"", "brain"} if n_of_tissue == 3 else {""})
