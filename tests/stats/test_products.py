import numpy as np
import pytest

from phenolake.stats import products
from phenolake.stats.products import Whole


@pytest.mark.parametrize("shape", [(1, 1, 1), (7, 33, 5), (130, 4001, 18)])
def test_products_are_close_and_the_same_compiled_or_not_and_in_any_block(shape, monkeypatch):
    random = np.random.default_rng(0)
    n_rows, width, n_others = shape
    rows = random.standard_t(2, (n_rows, width)) * 10.0 ** random.integers(-6, 6, (n_rows, 1))
    # The longest possible sum, and a row of zeros.
    others = np.vstack([random.normal(size=(n_others, width)), rows[0], -rows[0], np.zeros(width)])
    found = []
    for is_compiled in (False, True):
        monkeypatch.setattr(products._multiply, "repays", lambda steps, answer=is_compiled: answer)
        found.append(Whole.of(rows).dots(Whole.of(others)))
        found.append(np.vstack([Whole.of(row[None]).dots(Whole.of(others)) for row in rows]))
    assert all(np.array_equal(one, found[0]) for one in found)
    lengths = np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(others, axis=1))
    assert (np.abs(found[0] - rows @ others.T) <= 1e-4 * lengths).all()
