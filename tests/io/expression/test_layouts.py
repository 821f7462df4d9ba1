"""Simulated counts of three samples, in the layouts that tools give them."""

import io
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from phenolake import InputError
from phenolake.io import inputs
from phenolake.io.expression.reading import read_query_expression
from phenolake.io.inputs import Input

RNG = np.random.default_rng(0)
N = 600
GENES = [f"ENSG{number:011}" for number in RNG.choice(10**5, N, replace=False)]
COUNTS = pd.DataFrame(
    RNG.poisson(np.exp(RNG.normal(3, 2.5, (N, 1)) + RNG.normal(0, 0.5, (N, 3)))), GENES, ["S1", "S2", "S3"]
).rename_axis("gene")
LONG = COUNTS.reset_index().melt("gene", var_name="sample", value_name="count")
START = RNG.integers(10**5, 2 * 10**8, N)


def read(source):
    batches = list(read_query_expression(source))
    assert not batches[-1].rejected
    return pd.concat(
        [pd.DataFrame(one.values.T, one.gene_ids, one.samples["sample_id"]) for one in batches], axis=1
    )


def check(found, expected=COUNTS):
    assert list(found) == list(expected)
    np.testing.assert_allclose(found.loc[expected.index], expected, rtol=1e-6)
    assert len(found) == len(expected)


@pytest.mark.parametrize(
    "others",
    [
        {"from": START, "to": START + 900, "seq": RNG.integers(1, 23, N)},
        {"txStart": START, "exon_length": RNG.integers(300, 9000, N), "pct_gc": RNG.normal(45, 5, N)},
        {"HGNC": RNG.choice(50000, N, replace=False) + 1, "n_exons": RNG.integers(1, 30, N)},
        {"Total": COUNTS.sum(axis=1), "Mean_all": COUNTS.mean(axis=1), "max": COUNTS.max(axis=1)},
        {
            "baseMean": COUNTS.mean(axis=1) * 1.1,
            "logFC": RNG.normal(size=N),
            "stat": RNG.normal(size=N),
            "PValue": RNG.random(N),
        },
        {f"{name}_FPKM": COUNTS[name] / 7 for name in COUNTS},
        {f"{name}_sd": np.sqrt(COUNTS[name]) for name in COUNTS},
        {
            f"{name}_{side}": COUNTS[name] * factor
            for name in COUNTS
            for side, factor in (("lo", 0.8), ("hi", 1.2))
        },
        {f"norm.{name}": COUNTS[name] * 1.13 for name in COUNTS},
        {"SD": COUNTS.std(axis=1)},
        {"S": COUNTS.mean(axis=1), "size": RNG.integers(300, 9000, N)},
        {f"Detection-{name}": RNG.random(N) for name in COUNTS},
        {f"{name} pct.exp": 100 * COUNTS[name] / (COUNTS[name] + 20) for name in COUNTS},
        {"% cells": 100 * COUNTS.S1 / (COUNTS.S1 + 20)},
        {f"{name}_signal": COUNTS[name] * 1.13 for name in COUNTS},
        {"Spot mean": COUNTS.mean(axis=1)},
        {f"{name}.flag": ["P", "A"] * (N // 2) for name in COUNTS},
    ],
    ids=lambda columns: ",".join(columns),
)
def test_columns_that_are_no_samples_are_named(saved, others):
    path = saved(COUNTS.assign(**others).to_csv())
    check(read(path))
    (expression,) = read_query_expression(path)
    assert {column.name for column in expression.account.columns if column.role == "not used"} == set(others)


@pytest.mark.parametrize(
    "names",
    [
        ["Total", "Nuclear", "Polysome"],
        ["start", "middle", "end"],
        ["drug", "drug_low", "drug_high"],
        ["P1", "P2", "T"],
        ["SD1", "SE_2", "Mean"],
        ["Pt1_ID", "low_signal", "Max"],
        ["ctrl", "FC", "p53"],
        ["P", "Q", "T"],
        ["Tumor", "Adj", "P1_adj"],
        ["beta", "delta", "ratio"],
        ["PV", "SD", "undiff"],
        ["S1_count", "S2_count", "S3_count"],
        ["Ctl", "Ctl_signal", "Trt"],
        ["IL2", "rIL2_signal", "IL2_signal"],
        ["Fraction1", "10pct_FBS", "5% DMSO"],
    ],
    ids=",".join,
)
def test_samples_under_any_name_are_kept(names):
    check(read(COUNTS.set_axis(names, axis=1)), COUNTS.set_axis(names, axis=1))


@pytest.mark.parametrize("scale", [1, 0.001])
def test_a_failed_library_is_a_sample_under_any_name(scale):
    failed = RNG.poisson(3 if scale == 1 else 0.2, N) * scale
    frame = COUNTS.set_axis(["liver", "lung", "heart"], axis=1).assign(blank=failed)
    check(read(frame), frame)


def test_a_long_tables_other_measures_are_no_samples():
    check(read(LONG.assign(count_scaled=LONG["count"] * 1.1, TMM=1.02, frags=LONG["count"] * 0.9)))


def test_among_many_samples_a_summary_must_be_of_some_of_them():
    rng = np.random.default_rng(1)
    level = rng.normal(8, 2, (N, 1))
    groups = {name: level + rng.normal(0, 0.5, (N, 1)) for name in ("lung", "liver", "skin", "other")}
    frame = pd.DataFrame(
        {
            f"{name}_{i}": groups[name][:, 0] + rng.normal(0, 0.5, N)
            for name in list(groups)[:3]
            for i in range(30)
        },
        GENES,
    )
    summaries = {
        "Mean": frame.mean(axis=1),
        "cohort median": frame.median(axis=1),
        "median_liver": frame.filter(like="liver").median(axis=1),
        "mean of group B": frame.filter(like="skin").mean(axis=1),
    }
    frame["TCGA_median_BRCA"] = groups["other"][:, 0]
    check(read(frame.assign(**summaries)), frame)


def test_odd_samples_are_kept_for_the_checks_to_find():
    odd = COUNTS.assign(shuffled=RNG.permutation(COUNTS.S1), failed=RNG.poisson(0.05, N), blank=0)
    check(read(odd), odd)


@pytest.mark.parametrize("pattern", ["{sample}_{measure}", "{measure}.{sample}", "{sample} ({measure})"])
def test_the_best_of_each_samples_measures(pattern):
    measures = {"TPM": COUNTS / 3, "read_count": COUNTS, "cov": COUNTS / 9}
    columns = {pattern.format(sample=s, measure=m): frame[s] for s in COUNTS for m, frame in measures.items()}
    check(read(pd.DataFrame(columns)))


@pytest.mark.parametrize(
    "others", [{"TPM": 0.3, "posterior_mean_count": 1.1, "Iso": 9}, {"count_conf_lo": 0.8, "class": np.nan}]
)
def test_a_quantifiers_file_is_one_sample(saved, others):
    columns = {name: COUNTS.S1 * factor for name, factor in (others | {"expected_count": 1}).items()}
    check(read(saved(pd.DataFrame(columns).to_csv(), "S1.csv")), COUNTS[["S1"]])


def scanned(sample, channel="g"):
    """Some of the columns of Agilent's feature extraction."""
    signal, background = COUNTS[sample], RNG.normal(40, 2, N)
    measures = {
        "MeanSignal": signal + background,
        "MedianSignal": (signal + background).round(),
        "BGMedianSignal": background,
        "ProcessedSignal": signal,
        "ProcessedSigError": np.hypot(signal / 10, 4),
        "IsWellAboveBG": (signal > 15) * 1,
    }
    return pd.DataFrame(measures).add_prefix(channel)


def test_a_scanners_measures_are_one_sample_for_each_array_and_channel(saved):
    one = scanned("S1").assign(Row=np.arange(N) // 30 + 1, ControlType=0, PositionX=np.arange(N) % 30 * 73.3)
    check(read(saved(one.to_csv(), "S1.csv")), COUNTS[["S1"]])
    check(read(saved(one.rename(columns=str.upper).to_csv(), "S1.csv")), COUNTS[["S1"]])
    marked = scanned("S1").reset_index().set_axis(["DATA"] * N).rename_axis("FEATURES")
    check(read(saved(marked.to_csv(), "S1.csv")), COUNTS[["S1"]])
    check(read(pd.concat([scanned(name).add_prefix(f"{name}_") for name in COUNTS], axis=1)))
    both = COUNTS[["S1", "S2"]].set_axis(["gProcessedSignal", "rProcessedSignal"], axis=1)
    check(read(one.join(scanned("S2", "r"))), both)
    other = pd.DataFrame(
        {"F635 Mean": COUNTS.S1 * 1.1, "F635 Median": COUNTS.S1, "B635 Median": 40.5, "Dia.": 90}
    )
    check(read(saved(other.to_csv(), "S1.csv")), COUNTS[["S1"]])


def test_tables_of_settings_above_a_scanners_spots_are_skipped(saved):
    spots = scanned("S1").reset_index(names="GeneName").set_axis(["DATA"] * N).rename_axis("FEATURES")
    settings = "".join(
        f"{word}{chr(9).join(['', *[cell] * 20])}\n" for word, cell in (("STATS", "x"), ("DATA", "1"))
    )
    text = f"{settings}*\nTYPE{chr(9).join(['', *['float'] * spots.shape[1]])}\n" + spots.to_csv(sep="\t")
    check(read(saved(text, "S1.txt")), COUNTS[["S1"]])


@pytest.mark.parametrize("n_genes", [12, N])
def test_a_dot_plots_percentages_are_no_samples(n_genes):
    rows = LONG[LONG.gene.isin(GENES[:n_genes])].set_axis(["gene", "cluster", "avg.exp"], axis=1)
    check(read(rows.assign(**{"pct.exp": 100 * rows["avg.exp"] / (rows["avg.exp"] + 20)})), COUNTS[:n_genes])


def test_of_a_plain_column_and_its_signal_the_amount_is_read():
    signals, logs = COUNTS.add_suffix("_signal"), np.log2(COUNTS + 1)
    check(read(signals.join(np.exp(-COUNTS / 50) * RNG.uniform(0.5, 1, COUNTS.shape))), signals)
    check(read(signals.join(logs.sub(logs.mean(axis=1), axis=0))), signals)
    check(read(logs.join(signals * RNG.uniform(0.8, 1.2, COUNTS.shape))), logs)


def test_two_rows_of_header(saved):
    frame = pd.concat(
        {name: pd.DataFrame({"tpm": COUNTS[name] / 3, "count": COUNTS[name]}) for name in COUNTS}, axis=1
    )
    check(read(frame))
    check(read(saved(frame.rename_axis(None).to_csv())))
    header, body = COUNTS.to_csv().split("\n", 1)
    check(read(saved(f"{header}\ntissue,lung,liver,skin\nsex,F,M,\n{body}")))


@pytest.mark.parametrize(
    "frame",
    [
        LONG,
        LONG.sort_values(["gene", "sample"]).assign(
            age=lambda rows: rows["sample"].str[1].astype(int) + 40, sex="F"
        ),
        LONG.assign(tpm=LONG["count"] / 3).rename(columns={"sample": "sample_id"})[
            ["sample_id", "gene", "tpm", "count"]
        ],
        LONG.set_axis(["Var1", "Var2", "value"], axis=1),
        LONG[["sample", "gene", "count"]].set_axis(["id", "variable", "value"], axis=1),
        COUNTS.T.rename_axis(columns=None).reset_index(names="Run").assign(tissue="lung"),
    ],
    ids=lambda frame: ",".join(frame.columns[:3]),
)
def test_long_and_turned_tables(saved, frame):
    check(read(frame))
    check(read(saved(frame.to_csv())))


def test_a_long_table_may_need_two_columns_to_name_a_sample():
    rows = pd.concat([LONG.assign(tissue="lung"), LONG.assign(tissue="skin")]).rename(
        columns={"sample": "donor"}
    )
    assert list(read(rows)) == [f"S{number} {tissue}" for tissue in ("lung", "skin") for number in (1, 2, 3)]


def test_columns_can_be_named():
    frame = COUNTS.reset_index(names="x").assign(gene="none", length=COUNTS.S3.to_numpy())
    found = read(Input(frame, gene_column="x", sample_columns=["S1", "length"]))
    check(found, COUNTS[["S1", "S3"]].rename(columns={"S3": "length"}))
    rows = LONG.assign(donor=LONG["sample"] + "d", tpm=LONG["count"] / 2)
    check(read(Input(rows, sample_columns="donor", value_column="tpm")), COUNTS.add_suffix("d") / 2)


def spark_folder(folder, table, **options):
    for part, rows in enumerate((table[: len(table) // 2], table[len(table) // 2 :])):
        pq.write_to_dataset(rows, folder, basename_template=f"part-{part}-{{i}}.snappy.parquet", **options)
    (folder / "_SUCCESS").touch()
    (folder / ".part-0.crc").write_text("crc")
    return folder


def test_folders_of_parquet_parts(tmp_path):
    check(read(spark_folder(tmp_path / "wide", pa.table(COUNTS.reset_index()))))
    check(read(spark_folder(tmp_path / "long", pa.table(LONG), partition_cols=["sample"])))
    arrays = pa.table(
        {"sample_id": list(COUNTS), "genes": [GENES] * 3, "values": COUNTS.T.to_numpy().tolist()}
    )
    check(read(spark_folder(tmp_path / "arrays", arrays)))
    maps = pa.array([list(COUNTS[name].items()) for name in COUNTS], pa.map_(pa.string(), pa.float64()))
    check(read(spark_folder(tmp_path / "maps", pa.table({"sample_id": list(COUNTS), "values": maps}))))
    with pytest.raises(InputError, match="nothing says which genes"):
        read(spark_folder(tmp_path / "bare", arrays.drop_columns("genes")))


def test_standard_input_is_read_like_a_file_and_its_format_told_once(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(COUNTS.to_csv().encode("utf-16"))))
    sniffed, sniff = [], inputs.sniff_format
    monkeypatch.setattr(inputs, "sniff_format", lambda name, path: sniffed.append(name) or sniff(name, path))
    check(read("-"))
    assert sniffed == ["standard input"]
    check(read("-"))


def star(counts):
    rows = pd.DataFrame({"either": counts + 1, "first": counts // 50, "second": counts})
    return "N_unmapped\t9\t9\t9\nN_noFeature\t9\t9000000\t9\n" + rows.to_csv(sep="\t", header=False)


def quantified(**columns):
    return lambda counts: pd.DataFrame(
        {"Length": 900, "TPM": counts / 3} | dict.fromkeys(columns, counts)
    ).to_csv(sep="\t")


JUNCTIONS = "".join(f"chr1\t{start}\t{start + 9}\t1\n" for start in START)
TOOLS = {
    "STAR": {"{}_ReadsPerGene.out.tab": star, "{}_SJ.out.tab": lambda _: JUNCTIONS, "{}_Log.final.out": str},
    "STAR, nested": {"{}/star/ReadsPerGene.out.tab": star},
    "HTSeq": {
        "{}.htseq.counts.txt": lambda counts: counts.to_csv(sep="\t", header=False) + "__no_feature\t9\n"
    },
    "salmon": {
        "{}_quant/quant.genes.sf": quantified(NumReads=1),
        "{}_quant/quant.sf": lambda counts: quantified(NumReads=1)(counts * 2).replace("ENSG", "ENST"),
        "{}_quant/aux_info/ambig_info.tsv": lambda _: "UniqueCount\tAmbigCount\n" + "0\t1\n" * N,
    },
    "RSEM": {
        "{}.genes.results": quantified(expected_count=1),
        "{}.isoforms.results": lambda counts: quantified(expected_count=1)(counts * 2).replace(
            "ENSG", "ENST"
        ),
    },
    "featureCounts": {
        "{}.featureCounts.txt": lambda counts: counts.rename("/x/Aligned.bam").to_csv(sep="\t")
    },
}


def run_folder(folder, files):
    for sample in COUNTS:
        for name, content in files.items():
            path = folder / name.format(sample)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content(COUNTS[sample]))
    (folder / "samples.csv").write_text("sample,age\nS1,40\nS2,50\nS3,60\n")
    return folder


@pytest.mark.parametrize("tool", TOOLS)
def test_a_folder_or_list_of_one_sample_files(tmp_path, tool):
    check(read(run_folder(tmp_path, TOOLS[tool])))
    check(read([tmp_path / next(iter(TOOLS[tool])).format(sample) for sample in COUNTS]))


def test_a_folders_bad_file_is_rejected_alone(tmp_path):
    (run_folder(tmp_path, TOOLS["STAR"]) / "S2_ReadsPerGene.out.tab").write_text("")
    (expression,) = read_query_expression(tmp_path)
    assert expression.samples["sample_id"].tolist() == ["S1", "S3"]
    assert "empty" in expression.rejected["S2"]


def test_transcripts_take_their_genes_from_the_folders_table(tmp_path):
    run_folder(tmp_path, {"{}/abundance.tsv": lambda c: quantified(est_counts=1)(c).replace("ENSG", "ENST")})
    (tmp_path / "tx2gene.tsv").write_text("".join(f"{gene.replace('G', 'T')}.2\t{gene}\n" for gene in GENES))
    (expression,) = read_query_expression(tmp_path)
    assert expression.other_ids["tx2gene"].tolist() == GENES


def test_a_named_comparison_is_no_sample():
    frame = pd.DataFrame({"KO.log2foldchange": RNG.normal(size=N), "KO.p-value": RNG.random(N)}, COUNTS.index)
    with pytest.raises(InputError, match="it is a signature"):
        read(frame)
