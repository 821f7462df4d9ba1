"""The localization of every gene for every concept, sharded by gene."""

from functools import partial
from typing import Any

from phenolake.labelling.spaces import gene_slices
from phenolake.labelling.trusted import TrustedFiles, trusted_files
from phenolake.markers.kernels.scan_statistic import Tail
from phenolake.markers.localization import CONCEPTS_PER_GROUP, as_rows, localize, without_lines_in_organs
from phenolake_jobs.engine.build import Build, Job
from phenolake_jobs.engine.fingerprints import fingerprint
from phenolake_jobs.engine.output import Output
from phenolake_schemas.markers import LOCALIZATION

# A shard is what a task holds and what a query for one gene reads: about 1.6 million rows at most.
_VALUES_PER_SHARD = 1 << 25
_VALUES_PER_ROW = 20
# Past this many samples shards get no narrower, since each has to prepare all the labels.
_WIDEST = 1 << 15


def run(build: Build) -> None:
    files = trusted_files(build.lake)
    if files is None:
        return
    reference, settings = files.load(), build.config.markers
    width = max(min(len(reference.samples), _WIDEST), _VALUES_PER_ROW * len(reference.concepts))
    tasks = {
        fingerprint(files.identity, genes.start, genes.stop, settings.values, settings.p_value): partial(
            localize_shard, files, genes, settings.values, settings.p_value
        )
        for genes in gene_slices(slice(0, len(reference.gene_ids)), width, _VALUES_PER_SHARD)
    }
    build.ensure(LOCALIZATION.name, tasks)


def localize_shard(files: TrustedFiles, genes: slice, values: str, tail: Tail, out: Output) -> dict[str, Any]:
    reference = without_lines_in_organs(files.load())
    measures = localize(reference, reference.membership, genes, values, tail)
    concept_ids, gene_ids = reference.concepts["concept_id"].to_numpy(), reference.gene_ids[genes]
    # A row group at a time, so that its dictionary and statistics hold only its own concepts.
    for first in range(0, len(concept_ids), CONCEPTS_PER_GROUP):
        group = slice(first, first + CONCEPTS_PER_GROUP)
        rows = as_rows(
            {name: matrix[group] for name, matrix in measures.items()}, concept_ids[group], gene_ids
        )
        out.write(LOCALIZATION, rows, group_rows=len(rows["score"]))
    return {
        "trusted": files.identity,
        "start": genes.start,
        "stop": genes.stop,
        "values": values,
        "p_value": tail,
    }


JOB = Job(
    "localization",
    run,
    after=("reference", "model"),
    settings=lambda config: [config.markers.values, config.markers.p_value],
    version=2,
)
