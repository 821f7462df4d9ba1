"""Every gene's level in each tissue, cell type and disease, sharded by gene."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from phenolake.labelling.spaces import gene_slices
from phenolake.labelling.trusted import TrustedFiles, trusted_files
from phenolake.markers.design import PLACES, sample_design
from phenolake.markers.kernels.levels import percentile_of, site_levels
from phenolake.markers.levels.places import SITES
from phenolake.markers.levels.sites import find_sites, profiles_of
from phenolake.markers.localization import as_rows
from phenolake.stats.membership import Membership
from phenolake.store.manifest import Part
from phenolake_jobs.engine.build import Build, Job
from phenolake_jobs.engine.fingerprints import fingerprint
from phenolake_jobs.engine.output import Output
from phenolake_schemas.markers import GENE_LEVELS

_VALUES_PER_SHARD = 1 << 25
_VALUES_PER_BLOCK = 1 << 21
_FEWEST_IN_A_SHARD, _FEWEST_IN_A_BLOCK = 1024, 32
_SAMPLES_PER_ROW_GROUP = 4096
_OF_A_PROFILE = ["series", "platform", *PLACES, "disease_id", "material", "is_fetal"]


def run(build: Build) -> None:
    files = trusted_files(build.lake)
    if files is None:
        return
    sites = build.ensure_one(SITES, files.identity, partial(_describe, build, files))
    reference = files.load()
    shards = gene_slices(
        slice(0, len(reference.gene_ids)), len(reference.samples), _VALUES_PER_SHARD, _FEWEST_IN_A_SHARD
    )
    tasks = {
        fingerprint(sites.key, genes.start, genes.stop): partial(measure_shard, files, sites, genes)
        for genes in (shards if sites.value["n_sites"] else [])
    }
    build.ensure(GENE_LEVELS.name, tasks)


def _describe(build: Build, files: TrustedFiles, out: Output) -> dict[str, Any]:
    reference = files.load()
    design = sample_design(reference, build.lake.ontology)
    sites = find_sites(design, reference, build.lake.ontology)
    out.save("design", pa.Table.from_pandas(design), _SAMPLES_PER_ROW_GROUP)
    out.save("sites", pa.Table.from_pandas(sites))
    return {"trusted": files.identity, "n_sites": len(sites)}


def measure_shard(files: TrustedFiles, described: Part, genes: slice, out: Output) -> dict[str, Any]:
    reference = files.load()
    design = out.storage.table(described.saved["design"], _OF_A_PROFILE).to_pandas()
    sites = out.storage.table(described.saved["sites"]).to_pandas()
    profiles, _ = profiles_of(design)
    members = Membership.from_sets(sites["profiles"], len(profiles.samples))
    blocks = [
        site_levels(reference.values(block), profiles, members)
        for block in gene_slices(genes, len(design), _VALUES_PER_BLOCK, _FEWEST_IN_A_BLOCK)
    ]
    found = {name: np.hstack([block[name] for block in blocks]) for name in blocks[0]}
    for name, matrix in found.items():
        out.save(name, matrix.T)
    levels, n_series = found["levels"], found["n_series"]
    columns = {"level": percentile_of(levels), "n_series": n_series}
    rows = pa.table(as_rows(columns, sites["concept_id"].to_numpy(), reference.gene_ids[genes]))
    out.write(GENE_LEVELS, rows.filter(n_series.ravel() > 0))
    return {"trusted": files.identity, "start": genes.start, "stop": genes.stop}


JOB = Job("gene_levels", run, after=("reference", "model", "ontology"), version=2)
