import numpy as np
import pytest

from phenolake.signatures.queries import read_any
from phenolake.signatures.scoring.background import NO_BACKGROUND
from phenolake.signatures.scoring.pairs import score_blocks, score_roughly, score_some
from phenolake.signatures.scoring.search_blocks import SearchBlock, on_one_axis
from tests.signature_lakes import assorted


def block_of(table):
    return SearchBlock.of(on_one_axis(list(read_any(table))), NO_BACKGROUND)


@pytest.fixture(scope="module")
def targets():
    return block_of(assorted(range(100, 190)).query("gene != 'G7'"))


@pytest.mark.parametrize("numbers", [range(60), *([number] for number in range(6))])
def test_rough_matches_are_within_their_stated_errors(targets, numbers):
    queries = block_of(assorted(numbers))
    exact, rough = score_blocks(queries, targets), score_roughly(queries.sketched(), targets.sketched())
    for name in ("match", "signed_z"):
        assert np.array_equal(np.isnan(rough[name]), np.isnan(exact[name]))
    assert np.array_equal(rough["n_genes"], exact["n_genes"])
    errors = np.nan_to_num(np.abs(rough["match"] - exact["match"]))
    assert (errors <= 5 * np.nan_to_num(rough["error"]) + 1e-6).all()
    assert errors.max() < 0.003
    assert np.nanmedian(np.abs(np.log(rough["match_p"] / exact["match_p"]))) < 0.02
    for name in exact:
        is_final = rough["error"] == 0
        np.testing.assert_allclose(
            rough.get(name, exact[name] * np.nan)[is_final], exact[name][is_final], 1e-5
        )


@pytest.mark.parametrize("n_genes", [200, 600])
def test_scattered_pairs_equal_those_of_the_whole_tile(targets, n_genes):
    narrow = block_of(assorted(range(30)).groupby("signature").head(n_genes))
    for first, second in ((narrow, targets), (targets, narrow)):
        query, target = np.random.default_rng(0).integers([len(first), len(second)], size=(400, 2)).T
        found = score_some(first, second, query, target)
        for name, expected in score_blocks(first, second).items():
            np.testing.assert_allclose(found[name], expected[query, target], 1e-4, 1e-4, err_msg=name)
