import numpy as np
import pytest

from phenolake.io.signatures.directions import split_directions


@pytest.mark.parametrize(
    ("titles", "expected"),
    [
        (["X_UP", "X_DN", "Y|dwn", "Up-regulated genes"], [("X", 1), ("X", -1), ("Y", -1), ("", 1)]),
        (["overexpressed", "underexpressed in X", "X (up)"], [("", 1), ("in X", -1), ("X", 1)]),
        (["X_induced", "X_repressed", "higher", "lower"], [("X", 1), ("X", -1), ("", 1), ("", -1)]),
        (["induced"], [("", 1)]),
        (["UP_DRUG_INDUCED", "MYC_OVEREXPRESSION_DN"], [("DRUG_INDUCED", 1), ("MYC_OVEREXPRESSION", -1)]),
    ],
)
def test_a_direction_at_either_end_of_a_name(titles, expected):
    assert split_directions(titles) == expected


def test_words_that_may_describe_the_experiment_say_nothing_alone():
    titles = ["ACTIVATED_T_CELL", "B_DEPLETED", "MYC_OVEREXPRESSION", "Activated", "Resting", "GROUP", "UPR"]
    names, signs = zip(*split_directions(titles), strict=True)
    assert list(names) == titles and np.isnan(signs).all()
