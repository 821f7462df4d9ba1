"""One simulated signature, and a second, in the layouts that tools and papers give them."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy

from phenolake import InputError
from phenolake.io.inputs import Input
from phenolake.io.signatures.reading import NoStatistics, read_query_signatures, read_signatures


def simulated(seed):
    rng = np.random.default_rng(seed)
    t = rng.normal(size=120) * 3
    frame = pd.DataFrame(
        {"gene": [f"G{i}" for i in range(120)], "lfc": t * rng.uniform(0.2, 0.4, 120), "t": t}
    )
    frame["p"] = 2 * scipy.stats.norm.sf(np.abs(t))
    return frame.assign(fdr=scipy.stats.false_discovery_control(frame["p"]))


A, B = simulated(0), simulated(1)
UP, DOWN = A[A.lfc > 0], A[A.lfc < 0]
WAY, SIZE = np.where(A.lfc > 0, "Up", "Down"), 2 ** A.lfc.abs()


def read(source):
    return {
        name: pd.DataFrame({"p": p, "effect": effect}, batch.gene_ids).dropna(how="all")
        for batch in read_query_signatures(source)
        for name, p, effect in zip(batch.signatures["signature_id"], batch.p, batch.effect, strict=True)
    }


def check(found, *expected):
    assert len(found) == len(expected)
    for rows, frame in zip(found.values(), expected, strict=True):
        assert len(rows) == len(frame)
        np.testing.assert_allclose(rows.loc[frame.gene], frame[["p", "lfc"]], rtol=1e-4)


def rows_of(frame, unsigned=False):
    return (
        frame.assign(lfc=frame.lfc.abs() if unsigned else frame.lfc)[["gene", "lfc", "p"]].to_numpy().tolist()
    )


def as_text(rows):
    return "".join("\t".join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "columns",
    [
        {
            "KO_vs_WT.log2FoldChange": A.lfc,
            "KO_vs_WT.lfcSE": A.fdr,
            "KO_vs_WT.pvalue": A.p,
            "KO_vs_WT.padj": A.fdr,
        },
        {"Log Ratio": A.lfc, "Expr p-value": A.p, "Expr False Discovery Rate (q-value)": A.fdr},
        {"Fold change (log2)": A.lfc, "Raw P": A.p, "Adjusted P": A.fdr},
        {"FC (HI/LO)": 2**A.lfc, "Pr(>|t|)": A.p},
        {"Student's T-test Difference A_B": A.lfc, "-Log Student's T-test p-value A_B": -np.log10(A.p)},
        {"M": A.lfc, "A": A.t.abs() + 4, "B": -np.log(A.p) - 5, "negLog10P": -np.log10(A.p)},
        {"B": -np.log(A.p) - 5, "delta": A.lfc, "wald_p": A.p, "BH": A.fdr},
        {"logFC": A.lfc, "significance": A.p, "FDR": A.fdr},
        {"logFC": A.lfc, "Sig.": A.p},
        {"T/N": 2**A.lfc, "p": A.p},
        {"log2FC_MLE": A.lfc, "log2FC_shrunk": A.lfc * 0.9, "p": A.p},
        {"logFC": A.lfc.abs(), "test": np.sign(A.lfc).astype(int), "p": A.p},
        {"absFC": SIZE, "logFC": A.lfc, "P": A.p, "strand": ["+", "-"] * 60},
        {"FCAbsolute": SIZE, "regulation": WAY, "p": A.p},
        {"|log2FC|": A.lfc.abs(), "in tumour": np.where(A.lfc > 0, "increased", "decreased"), "p": A.p},
        {"Fold": SIZE, "Direction": np.where(A.lfc > 0, "+", "-"), "p": A.p},
        {"Fold change": A.lfc.abs(), "sign": np.sign(A.lfc), "p": A.p},
        {"Fold change": SIZE, "Trend": np.where(A.lfc > 0, "↑", "↓"), "p": A.p},
        {"log2FC": A.lfc, "p": A.p, "group": np.where(A.p < 0.05, WAY, "NS"), "sig": A.p < 0.05},
        {"log2FC": A.lfc, "p": [f"{p:.6e}".replace("e-", " \u00d7 10\u2212") for p in A.p]},
        {
            "log2FC": A.lfc,
            "p": [f"{p}{'*' * (p < 0.05)}" for p in A.p],
            "CI.L": A.lfc - 1,
            "logFC_upper": A.lfc + 1,
        },
    ],
    ids=lambda columns: ",".join(columns),
)
def test_columns_under_other_names(saved, columns):
    frame = pd.DataFrame({"Official Gene": A.gene, **columns})
    check(read(frame), A)
    check(read(saved(frame.to_csv(sep="\t", index=False))), A)


HEADER = ["Gene", "log2FC", "p-value"]


@pytest.mark.parametrize("in_workbook", [False, True])
@pytest.mark.parametrize(
    "rows",
    [
        [
            HEADER,
            ["Up-regulated genes (n = 58)"],
            *rows_of(UP),
            ["Down-regulated genes (n = 62)"],
            *rows_of(DOWN, True),
        ],
        [["Table S2"], ["Decreased"], HEADER, *rows_of(DOWN, True), [], ["Increased"], HEADER, *rows_of(UP)],
        [HEADER, *rows_of(A[:50]), HEADER, *rows_of(A[50:]), ["FC, fold change in tumours"]],
        [HEADER, ["Cell cycle"], *rows_of(A[:50]), ["Apoptosis"], *rows_of(A[50:])],
        [
            ["Up", None, None, None, "Down"],
            [*HEADER, None, *HEADER],
            *(
                [*left, None, *right]
                for left, right in zip(
                    rows_of(UP) + [[None] * 3] * 20, rows_of(DOWN, True) + [[None] * 3] * 20, strict=False
                )
            ),
        ],
    ],
    ids=["headings", "headings over headers", "pages", "categories", "side by side"],
)
def test_tables_laid_out_for_readers(saved, rows, in_workbook):
    check(read(saved({"S": rows}, "x.xlsx") if in_workbook else saved(as_text(rows))), A)


@pytest.mark.parametrize(
    ("sheets", "expected"),
    [
        ({"UP (58)": rows_of(UP), "DOWN (62)": rows_of(DOWN, True)}, [A]),
        ({"Top 20": rows_of(A[:20]), "All": rows_of(A), "Up": rows_of(UP), "Down": rows_of(DOWN)}, [A]),
        ({"day 1": rows_of(A), "day 2": rows_of(B[:20])}, [A, B[:20]]),
        (
            {
                "A_up": rows_of(UP),
                "A_down": rows_of(DOWN),
                "B_up": rows_of(B[B.lfc > 0]),
                "B_dn": rows_of(B[B.lfc < 0]),
            },
            [A, B],
        ),
    ],
)
def test_workbooks(saved, sheets, expected):
    legend = {"Legend": [["Column", "Meaning"], ["p-value", "Wald test"], ["Gene", "HGNC symbol"]]}
    check(
        read(saved(legend | {title: [HEADER, *rows] for title, rows in sheets.items()}, "x.xlsx")), *expected
    )


def stacked(**columns):
    return pd.concat([A, B], ignore_index=True).assign(**{k: np.repeat(v, 120) for k, v in columns.items()})


@pytest.mark.parametrize(
    ("frame", "names"),
    [
        (stacked(drug=["x", "y"], significant=["yes", "yes"]).sort_values(["gene", "drug"]), ["x", "y"]),
        (stacked(k=[0, 1]), ["0", "1"]),
        (stacked(contrast=["KO", "KO"], cluster_id=["B", "T"]), ["KO B", "KO T"]),
        (stacked(cell_type=["B", "T"]).rename_axis("id").reset_index(), ["B", "T"]),
        (A.merge(B, on="gene", suffixes=("_6h", "_24h")), ["6h", "24h"]),
        (pd.concat({"x": A.set_index("gene"), "y": B.set_index("gene")}, axis=1), ["x", "y"]),
    ],
)
def test_several_comparisons(frame, names):
    found = read(frame)
    assert list(found) == names
    check(found, A, B)


def test_comparisons_under_headings(saved):
    check(read(saved(as_text([HEADER, ["Day1"], *rows_of(A), ["Day2"], *rows_of(B)]))), A, B)
    rows = [
        [None, "x", None, "y"],
        [*HEADER, *HEADER[1:]],
        *(a + b[1:] for a, b in zip(rows_of(A), rows_of(B), strict=True)),
    ]
    check(read(saved({"S": rows}, "x.xlsx")), A, B)


def test_each_comparison_takes_its_own_direction():
    sizes = [frame.assign(lfc=frame.lfc.abs(), t=np.where(frame.t > 0, "up", "down")) for frame in (A, B)]
    check(read(sizes[0].merge(sizes[1], on="gene")), A, B)


def test_clusters_need_not_share_a_gene():
    check(read(pd.concat([A[:30].assign(cluster=0), B[30:60].assign(cluster=1)])), A[:30], B[30:60])


def test_a_genes_probes_are_no_comparisons():
    probes = pd.concat([A, B[:40]]).assign(chr=["1", "X"] * 80)
    assert len(read(probes.assign(significant=np.where(probes.p < 0.05, "yes", "no")))) == 1


def test_sizes_without_a_direction_give_none(saved):
    frame = pd.DataFrame({"gene": A.gene, "Fold change": SIZE, "p": A.p})
    (batch,) = read_query_signatures(frame)
    assert np.isnan(batch.effect).all()
    assert "nothing says up or down" in batch.account.notes[0]
    assert (read(Input(frame, effect_column="Fold change"))["query"].effect > 0).all()
    assert (read(saved(frame.to_csv(index=False), "genes_down.csv"))["genes_down"].effect < 0).all()
    check(read(UP[UP.p < 0.05]), UP[UP.p < 0.05])


@pytest.mark.parametrize(
    ("content", "form", "effect"),
    [
        (A[["gene", "t"]].to_csv(sep="\t", index=False, header=False), "effect", A.t),
        ("# ranked by t\n" + A[["gene", "t"]].to_csv(sep="\t", index=False, header=False), "effect", A.t),
        (A[["gene", "lfc"]].to_csv(index=False), "effect", A.lfc),
        (A[["gene", "lfc", "fdr"]].to_csv(index=False), "adjusted p", A.lfc),
        (pd.DataFrame({"symbol": A.gene, "change": WAY}).to_csv(index=False), "direction", np.sign(A.lfc)),
        (
            pd.DataFrame({"symbol": A.gene, "dir": WAY}).to_csv(index=False, header=False),
            "direction",
            np.sign(A.lfc),
        ),
    ],
    ids=range(6),
)
def test_forms_without_raw_p_serve_as_queries_only(saved, content, form, effect):
    (batch,) = read_query_signatures(path := saved(content))
    assert (batch.form, batch.gene_ids.tolist()) == (form, A.gene.tolist())
    np.testing.assert_allclose(batch.effect[0], effect, rtol=1e-5)
    with pytest.raises(InputError, match="p-value"):
        list(read_signatures(path))


@pytest.mark.parametrize(
    "content",
    ["TP53\nEGFR\n", "up,down\nTP53,EGFR\n", A.assign(s1=A.t + 6, s2=B.t + 6)[["gene", "s1", "s2"]].to_csv()],
    ids=range(3),
)
def test_lists_and_expression_have_no_statistics(saved, content):
    with pytest.raises(NoStatistics):
        read(saved(content))


def test_columns_can_be_named():
    frame = pd.DataFrame({"gene": "x", "a": A.gene, "b": A.p, "c": A.lfc, "p": B.p, "logFC": B.lfc})
    check(read(Input(frame, gene_column="a", p_column="b", effect_column="4")), A)
    with pytest.raises(InputError, match=r"no 'pv' column\. The columns are 'gene'"):
        read(Input(frame, p_column="pv"))


def test_scanpys_rankings(tmp_path):
    tables = {"0": A.sort_values("t"), "1": B.sort_values("t")}
    fields = {"names": "gene", "scores": "t", "logfoldchanges": "lfc", "pvals": "p", "pvals_adj": "fdr"}
    results = {
        field: pd.DataFrame({group: table[own].to_numpy() for group, table in tables.items()}).to_records(
            index=False
        )
        for field, own in fields.items()
    }
    data = anndata.AnnData(
        np.ones((2, 120)), uns={"rank_genes_groups": results | {"params": {"groupby": "x"}}}
    )
    data.write_h5ad(tmp_path / "x.h5ad")
    check(read(data), A, B)
    check(read(tmp_path / "x.h5ad"), A, B)


def test_comparisons_side_by_side_keep_their_own_genes():
    a, b = (frame.sort_values("p", ignore_index=True)[["gene", "lfc", "p"]] for frame in (A, B))
    for named in (lambda owner, key: f"{owner}_{key}", lambda owner, key: f"{key} {owner}"):
        wide = {named(owner, key): side[key] for owner, side in (("B", a), ("T", b)) for key in side}
        found = read(pd.DataFrame(wide))
        assert list(found) == ["B", "T"]
        check(found, A, B)


@pytest.mark.parametrize("name", ["celltype", "drug", ".id", "name"])
def test_a_first_column_of_few_words_separates_signatures(name):
    frame = pd.concat([A.assign(**{name: "x"}), B.assign(**{name: "y"})])
    check(read(frame[[name, "gene", "lfc", "p"]].reset_index(drop=True)), A, B)


def test_groups_may_be_called_as_statistics_are():
    wide = {
        f"{group} {key}": own[key] for group, own in (("T vs N", A), ("M vs N", B)) for key in ("lfc", "p")
    }
    found = read(pd.DataFrame({"gene": A.gene, **wide}))
    assert list(found) == ["T vs N", "M vs N"]
    check(found, A, B)


def test_merged_cells_hold_for_the_rows_below(saved):
    def under(*parts):
        return [[None if index else said, *row] for said, rows in parts for index, row in enumerate(rows)]

    rows = under(("Up", rows_of(UP)), ("Down", rows_of(DOWN, unsigned=True)))
    check(read(saved({"S": [["", "gene", "logFC", "p"], *rows]}, "a.xlsx")), A)
    rows = under(("x", rows_of(A)), ("y", rows_of(B)))
    check(read(saved(as_text([["Comparison", "gene", "logFC", "p"], *rows]))), A, B)


def test_looser_words_give_a_direction_only_in_pairs(saved):
    header = [["gene", "logFC", "p"]]
    sheets = {"Higher in KO": header + rows_of(UP), "Lower in KO": header + rows_of(DOWN, unsigned=True)}
    check(read(saved(sheets, "a.xlsx")), A)
    check(
        read(A.assign(lfc=A.lfc.abs(), kind=np.where(A.lfc > 0, "Induced", "Repressed")).drop(columns="t")), A
    )
    ratios = [["gene", "FC", "p"], *rows_of(A.assign(lfc=2**A.lfc))]
    for title in ("LPS-repressed", "follow-up"):
        check(read(saved({title: ratios}, "b.xlsx")), A)


@pytest.mark.parametrize(
    "printed",
    [
        lambda fold: f"{fold} (0.5 to 2.1)",
        lambda fold: f"{fold} ± 0.3",
        lambda fold: f"{fold}-fold",
        lambda fold: f"{'↑' if fold > 0 else '↓'} {abs(fold)}",
        lambda fold: f"{fold}" if fold > 0 else f"({-fold})",
    ],
)
def test_effects_as_journals_print_them(printed):
    check(read(pd.DataFrame({"gene": A.gene, "Fold": (SIZE * np.sign(A.lfc)).map(printed), "p": A.p})), A)


def test_a_wide_matrix_is_refused_by_its_first_rows(saved):
    counts = (
        pd.DataFrame(np.random.default_rng(0).poisson(9, (400, 120))).add_prefix("S").add_prefix("G", axis=0)
    )
    with pytest.raises(InputError, match="look like expression"):
        read(saved(counts.to_csv() + '"never closed,1\n'))


def test_samples_in_rows_and_logs_with_a_floor_are_no_signatures():
    logs = np.log2(np.random.default_rng(0).poisson(np.exp(A.t), (2, 120)) + 0.001)
    frame = pd.DataFrame(logs, ["GSM1", "GSM2"], A.gene)
    with pytest.raises(InputError, match="look like expression"):
        read(frame)
    with pytest.raises(NoStatistics):
        read(frame.T)


def in_halves(frame, up, down, names=("Fold up", "Fold down"), filler=np.nan):
    halves = np.where(frame.lfc > 0, up, filler), np.where(frame.lfc < 0, down, filler)
    return frame[["gene", "p"]].assign(**dict(zip(names, halves, strict=True)))


@pytest.mark.parametrize(
    "frame",
    [
        in_halves(A, SIZE, SIZE),
        in_halves(A, SIZE, -SIZE, filler=0),
        in_halves(A, SIZE, SIZE, ("FC_induced", "FC_repressed"), filler=1),
        in_halves(A, SIZE, 1 / SIZE, ("Up", "Down"), filler="-"),
        in_halves(A, A.lfc, -A.lfc, ("log2FC increased", "log2FC decreased")),
        in_halves(A, A.lfc, -A.lfc),
        in_halves(A, SIZE, SIZE)
        .drop(columns="p")
        .join(in_halves(A, A.p, A.p, ("p up", "p down")).iloc[:, 2:]),
        A[["gene", "p"]].assign(**{"Fold up": 2**A.lfc, "Fold down": 2**-A.lfc}),
    ],
    ids=lambda frame: ",".join(frame.columns[1:]),
)
def test_an_effect_in_a_column_for_up_and_one_for_down(saved, frame):
    check(read(frame), A)
    check(read(saved(frame.to_csv(index=False))), A)


def test_a_total_under_the_two_halves_does_not_part_them():
    frame = in_halves(A, SIZE, SIZE)
    frame.loc[len(frame)] = ["Total", *frame.iloc[:, 1:].sum()]
    check(read(frame), A)


def test_comparisons_that_are_called_up_and_down_stay_two():
    columns = {"up logFC": A.lfc, "up p": A.p, "down logFC": B.lfc, "down p": B.p}
    check(read(A[["gene"]].assign(**columns)), A, B)
