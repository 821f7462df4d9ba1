import numpy as np
import pandas as pd
import pyarrow as pa

from phenolake.labelling.kernels.sex import SexLevels, call_sex
from phenolake.qc.checks.sex import check_sex
from phenolake.qc.columns import Columns
from phenolake.text.ontology import Ontology
from phenolake_schemas.terms import TERMS

WOMAN, MAN, BOTH, NO_Y, NO_Y_NOR_XIST_MEASURED = (
    (0.95, 0.1),
    (0.1, 0.85),
    (0.95, 0.85),
    (0.1, 0.1),
    (np.nan, 0.1),
)


def found(*rows):
    """Each row is a sample's levels, stated sex, subject, and whether it is a tumour."""
    levels, sex, subject, is_tumour = map(np.array, zip(*rows, strict=True))
    samples = pd.DataFrame(levels, columns=["xist", "y"]).assign(
        sample_id=list("abcdefgh")[: len(rows)],
        sex=call_sex(SexLevels(*levels.T), is_tumour),
        stated_sex=sex,
        subject=subject,
        stated_subject=subject,
        stated_tissue_id="",
        stated_status=np.where(is_tumour, "tumour", "normal-like"),
        may_be_tumour=is_tumour,
    )
    findings = check_sex(Columns.of(samples), Ontology(pa.Table.from_pylist([], TERMS.schema))).findings
    return {finding.sample_id: (finding.found, finding.other_sample) for finding in findings}


def test_opposite_mistakes_name_each_other():
    rows = [(WOMAN, "male", "", False), (MAN, "female", "", False), (MAN, "male", "", False)]
    assert found(*rows) == {"a": ("female", "b"), "b": ("male", "a")}


def test_the_odd_one_of_a_subject_is_found_without_a_stated_sex():
    rows = [(MAN, "", "1", False), (WOMAN, "", "1", False), (MAN, "", "1", False), (WOMAN, "", "2", False)]
    assert found(*rows) == {"b": ("female", "a")}
    assert found(*rows[:2]).keys() == {"a", "b"}


def test_a_tumours_loss_of_y_is_no_swap_but_its_xist_is():
    normal = (MAN, "male", "1", False)
    for levels in (NO_Y, (0.1, 0.45), NO_Y_NOR_XIST_MEASURED):
        assert found(normal, (levels, "male", "1", True)) == {}
    assert found(normal, (WOMAN, "male", "1", True)).keys() == {"b"}
    assert found(normal, (NO_Y, "male", "1", False)).keys() == {"b"}


def test_both_sexes_in_one_sample_are_a_finding_only_where_one_is_stated():
    assert found((BOTH, "male", "", False), (BOTH, "", "", False)) == {"a": ("both", "")}
