"""Every concept's marker set, sharded by concept."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from phenolake.labelling.concept_names import samples_of
from phenolake.labelling.reference import Reference
from phenolake.labelling.trusted import TrustedFiles, trusted_files
from phenolake.markers.kernels.firf import hash_ids
from phenolake.markers.kernels.marker_sets import Subsampler, search_sizes, size_grid
from phenolake.markers.localization import (
    CONCEPTS_PER_GROUP,
    LocalizationFiles,
    localization_files,
    without_lines_in_organs,
)
from phenolake.markers.queries import best_first
from phenolake_jobs.config import Config
from phenolake_jobs.engine.build import Build, Job
from phenolake_jobs.engine.fingerprints import fingerprint
from phenolake_jobs.engine.output import Output
from phenolake_schemas.markers import MARKER_SET_SIZES, MARKER_SETS

_CONCEPTS_PER_TASK = 4 * CONCEPTS_PER_GROUP


@dataclass(frozen=True)
class _Search:
    concept_id: str
    genes: np.ndarray
    samples: np.ndarray
    member: np.ndarray
    values: np.ndarray
    """Those genes x those samples, filled in as the reference's blocks go by."""


def _settings(config: Config) -> dict[str, int]:
    return config.markers.model_dump(include={"max_set_size", "set_search_samples"})


def run(build: Build) -> None:
    files = trusted_files(build.lake)
    if files is None:
        return
    localization, settings = localization_files(build.lake), _settings(build.config)
    inputs = fingerprint([part.key for part in localization.parts], settings)
    rows = np.arange(len(files.files.concepts()))
    tasks = {
        fingerprint(inputs, shard): partial(choose_sets, files, localization, shard, settings)
        for shard in np.split(rows, rows[_CONCEPTS_PER_TASK::_CONCEPTS_PER_TASK])
    }
    build.ensure(MARKER_SETS.name, tasks)


def choose_sets(
    files: TrustedFiles,
    localization: LocalizationFiles,
    rows: np.ndarray,
    settings: dict[str, int],
    out: Output,
) -> dict[str, str | int]:
    reference = without_lines_in_organs(files.load())
    searches = list(_plan_searches(reference, localization, rows, settings))
    _gather(reference, localization.values, searches)
    sets, sizes = [], []
    for search in searches:
        tried = search_sizes(search.values, search.member, size_grid(len(search.genes)))
        rank = np.arange(tried["n_genes"][tried["chosen"]][0])
        gene_ids = reference.gene_ids[search.genes[rank]]
        sets.append(pd.DataFrame({"concept_id": search.concept_id, "gene_id": gene_ids, "rank": rank + 1}))
        sizes.append(pd.DataFrame({"concept_id": search.concept_id, **tried}))
    if searches:
        out.write(MARKER_SETS, pd.concat(sets))
        out.write(MARKER_SET_SIZES, pd.concat(sizes))
    return {"trusted": files.identity, **settings}


def _gather(reference: Reference, name: str, searches: list[_Search]) -> None:
    """Read each block of samples once, and of it only the values that the searches use."""
    stored, first = np.flatnonzero(reference.kept), 0
    for block in reference.files.blocks:
        values = reference.files.storage.array(block.saved[name])
        width = values.shape[1]
        for search in searches:
            columns = stored[search.samples] - first
            here = slice(*columns.searchsorted([0, width]))
            if here.stop > here.start:
                search.values[:, here] = values.take(search.genes[:, None] * width + columns[here])
        first += width


def _plan_searches(
    reference: Reference, localization: LocalizationFiles, rows: np.ndarray, settings: dict[str, int]
) -> Iterator[_Search]:
    measures = localization.of_concepts(rows, ["series_support", "neg_log10_p", "position"])
    subsampler = Subsampler(reference.samples["series"].to_numpy(), hash_ids(reference.samples["sample_id"]))
    for place, row in enumerate(rows):
        genes = best_first(
            {name: matrix[place] for name, matrix in measures.items()}, top=settings["max_set_size"]
        )
        if len(genes) >= 2:
            member = samples_of(reference, row)
            samples = subsampler.draw(member, settings["set_search_samples"])
            values = np.empty((len(genes), len(samples)), np.float32)
            yield _Search(reference.concepts["concept_id"][row], genes, samples, member[samples], values)


JOB = Job("marker_sets", run, after=("reference", "model", "localization"), settings=_settings)
