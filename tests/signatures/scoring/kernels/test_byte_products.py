import os
import subprocess
import sys

import llvmlite.binding
import numpy as np
import pytest

from phenolake.signatures.scoring.kernels.byte_products import masked_moments, one_pass, padded, products
from phenolake.stats.compiled import Loop


def check_against_floats():
    rng = np.random.default_rng(0)
    for n_left, n_right, n_genes in ((1, 1, 1), (5, 131, 70), (18, 3, 4200)):
        left, right = (padded(rng.integers(-127, 128, (n, n_genes))) for n in (n_left, n_right))
        left[0, :n_genes], right[0, :n_genes] = 127, -127
        masks, values = padded(rng.random((n_left, n_genes)) < 0.7), right.astype(float)
        np.testing.assert_allclose(products(left, right), left @ values.T, rtol=1e-6)
        expected = values @ masks.T, values**2 @ masks.T
        np.testing.assert_allclose(masked_moments(right, masks), expected, rtol=1e-6)
        crossed = values @ (left[-1] * masks[-1])
        np.testing.assert_allclose(one_pass(left[-1], masks[-1], right)[0], crossed, rtol=1e-6)


@pytest.mark.parametrize("compiled", [False, True])
def test_they_equal_products_of_floats(monkeypatch, compiled):
    monkeypatch.setattr(Loop, "repays", lambda *_: compiled)
    check_against_floats()


@pytest.mark.parametrize("features", ["", "+avx2"])
def test_so_they_do_on_plainer_processors(tmp_path, features):
    if features and not llvmlite.binding.get_host_cpu_features().get("avx2"):
        pytest.skip("This processor has no AVX2.")
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    code = (
        f"import runpy; test = runpy.run_path({__file__!r}); "
        "test['Loop'].repays = lambda *_: True; test['check_against_floats']()"
    )
    subprocess.run([sys.executable, "-c", code], env=os.environ | plain, check=True)
    assert list(tmp_path.rglob("*all_products*"))


def test_rows_that_are_not_padded_alike_are_refused():
    with pytest.raises(ValueError, match="padded"):
        products(padded(np.ones((1, 65))), padded(np.ones((1, 64))))
