import numpy as np
import pandas as pd

from phenolake.qc.checks.kinds import check_cell_lines, check_status
from phenolake.qc.columns import Columns


def described(**columns):
    samples = pd.DataFrame(columns)
    usual = {
        "series": "",
        "platform": "",
        "stated_status": "",
        "subject": "",
        "stated_tissue_id": "L",
        "stated_tissue": "liver",
        "stated_material": "tissue",
    }
    return Columns.of(
        samples.assign(sample_id=samples.index, **{k: v for k, v in usual.items() if k not in columns})
    )


def wrong_status(tumours, normals):
    p = np.array(tumours + normals)
    samples = described(
        stated_status=["tumour"] * len(tumours) + ["normal-like"] * len(normals),
        tumour_probability=p,
        status=np.where(p > 0.5, "tumour", "normal-like"),
    )
    findings = check_status(samples, np.column_stack([p, p])).findings
    return {finding.sample_id: finding.other_sample for finding in findings}


def test_a_status_must_be_plainly_wrong_or_stand_among_the_other_kind():
    assert wrong_status([0.999], [0.999, 0.8]).keys() == {1}
    assert wrong_status([0.9] * 4 + [0.03], [0.03] * 4 + [0.9]) == {4: "9", 9: "4"}
    assert wrong_status([0.95] * 4 + [0.5], [0.1] * 5) == {}


def test_a_cell_line_is_a_finding_unless_it_is_stated_or_all_are():
    def lines(p, **stated):
        samples = described(
            cell_line_probability=p, material=np.where(np.array(p) > 0.5, "cell line", "tissue"), **stated
        )
        return [finding.sample_id for finding in check_cell_lines(samples).findings]

    assert lines([0.99, 0.99, 0.01], stated_material=["tissue", "cell line", "tissue"]) == [0]
    assert lines([0.01] * 5 + [0.99], stated_tissue_id="", stated_tissue="") == [5]
    assert lines([0.99] * 6, stated_tissue_id="", stated_tissue="") == []
