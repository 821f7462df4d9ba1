from dataclasses import fields

import numpy as np
import pytest

from phenolake.signatures.kernels.grs_weights import Prepared, prepare
from phenolake.signatures.scoring.kernels.restoring import restored
from phenolake.signatures.scoring.kernels.sketches import FOR_RESTORING, Sketches


@pytest.mark.parametrize("n_genes", [7, 600, 2500])
def test_it_equals_prepare_whatever_the_values(n_genes):
    rng = np.random.default_rng(n_genes)
    p = rng.random((12, n_genes)) ** rng.choice([1, 4, 60], (12, 1))
    effect = rng.normal(size=p.shape).astype(np.float32)
    p[0, :2], p[1], p[2, 3:], p[3, 0] = 0, 0.5, 1, 1e-320
    p[4, ::2], p[5, 3:] = np.nan, np.nan
    effect[6], effect[7, :3] = np.nan, (np.inf, -np.inf, 0)
    effect[8:10] *= np.float32([[1e30], [1e-30]])
    effect[10, 1:] = 0
    expected = prepare(p, effect)
    constants = Sketches.of(expected, p, effect).constants[FOR_RESTORING]
    found = restored(p, effect, constants, np.empty_like(expected.planes))
    for field in fields(Prepared):
        own = (getattr(side, field.name).astype(float) for side in (found, expected))
        np.testing.assert_allclose(*own, rtol=2e-5, atol=2e-5, err_msg=field.name)
    assert np.array_equal(np.sign(found.planes[:, 2]), np.sign(expected.planes[:, 2]))
