"""The tissue network. One task makes two passes over the representatives, a block of genes at a time."""

from functools import partial

import numpy as np

from phenolake.defaults import EDGE_CORRELATION
from phenolake.labelling.phenotypes import most_specific_tissues
from phenolake.labelling.spaces import gene_slices
from phenolake.labelling.trusted import TrustedFiles, trusted_files, trusted_representatives
from phenolake.landscape.kernels.network import tissue_correlations
from phenolake.landscape.maps import VALUES_PER_BLOCK
from phenolake.stats.membership import Membership
from phenolake_jobs.engine.build import Build, Job
from phenolake_jobs.engine.output import Output
from phenolake_schemas.landscape import NETWORK

_RUNS = 100
# Two samples are equally near their centroid.
_LEAST_SAMPLES = 3


def run(build: Build) -> None:
    if (files := trusted_files(build.lake)) and (chosen := trusted_representatives(build.lake)):
        build.ensure(NETWORK.name, {files.identity: partial(correlate, files, chosen)})


def correlate(files: TrustedFiles, representatives: TrustedFiles, out: Output) -> dict[str, str]:
    reference = representatives.load()
    tissue = most_specific_tissues(reference)
    rows = np.flatnonzero(np.bincount(tissue[tissue >= 0]) >= _LEAST_SAMPLES)
    if len(rows) > 1:
        tissues = Membership.from_sets((np.flatnonzero(tissue == row) for row in rows), len(tissue))
        spans = gene_slices(slice(0, reference.n_universe), len(reference.kept), VALUES_PER_BLOCK)
        correlations = tissue_correlations(lambda: map(reference.values, spans), tissues, _RUNS).astype(
            np.float32
        )
        ids = reference.concepts["concept_id"].to_numpy()[rows]
        a, b = np.triu_indices(len(rows), 1)
        pairs = {
            "concept_id_a": ids[a],
            "concept_id_b": ids[b],
            "correlation": correlations[a, b],
            "is_edge": correlations[a, b] > EDGE_CORRELATION,
            "n_samples_a": tissues.sizes[a],
            "n_samples_b": tissues.sizes[b],
        }
        out.write(NETWORK, pairs)
    return {"trusted": files.identity}


JOB = Job("network", run, after=("reference", "model"))
