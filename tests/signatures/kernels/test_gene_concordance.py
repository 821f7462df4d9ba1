import numpy as np
import pandas as pd

from phenolake import explain
from tests.oracles import kept, run_r

# The paper's formula. tests/signatures/test_explain.py has the authors' own function, on real data.
E_G = """
weight <- function(p) {
  unchanged <- min(mean(p >= 0.005) / 0.995, 0.999)
  1 / (1 + ifelse(p > exp(-1), 1, -exp(1) * p * log(p)) * max(1, unchanged / (1 - unchanged)))
}
share <- function(a, b) weight(a) * -log10(b) / sum(weight(a))
write.csv(data.frame(e_g = nrow(x) / 2 * (share(x[[1]], x[[2]]) + share(x[[2]], x[[1]]))))
"""


def test_each_genes_share_matches_the_papers_formula_in_r():
    p = np.random.default_rng(0).uniform(size=(200, 2))
    p[:40] **= [9, 5]
    genes = [f"G{number}" for number in range(len(p))]
    found = explain(None, *(pd.DataFrame({"gene": genes, "p": side}) for side in p.T))
    expected = kept("e_g", lambda: run_r(E_G, table=p))
    np.testing.assert_allclose(found.set_index("gene_id").e_g[genes], expected.e_g, rtol=1e-9)
