"""Each disease against its controls: first inside each series, then pooled over the series."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from phenolake.labelling.sample_facts import NORMAL
from phenolake.labelling.trusted import TrustedFiles, trusted_files
from phenolake.markers.effects.comparisons import Compared, Series, read_series
from phenolake.markers.effects.pooled import MEASURES, StoredEffects, pooled_columns, stored_effects
from phenolake.markers.kernels.effects import FEWEST_IN_AN_ARM
from phenolake.markers.levels.places import SITES
from phenolake.markers.localization import as_rows
from phenolake.store.blocks import InventoryPiece, inventory_pieces
from phenolake.store.manifest import Part
from phenolake.store.snapshot import read_where
from phenolake.text.kinds import DISEASE
from phenolake_jobs.engine.build import Build, Job
from phenolake_jobs.engine.fingerprints import fingerprint
from phenolake_jobs.engine.output import Output
from phenolake_schemas.markers import DISEASE_COMPARISONS, DISEASE_MARKERS, SERIES_EFFECTS

_DISEASES_PER_TASK = 64


def run(build: Build) -> None:
    files = trusted_files(build.lake)
    if files is None:
        return
    (described,) = build.lake.parts(SITES)
    tasks = {
        fingerprint(files.identity, described.key, piece.key): partial(
            compare_series, files, described, piece
        )
        for piece in inventory_pieces(build.lake)
    }
    parts = build.ensure(SERIES_EFFECTS.name, tasks)
    effects = stored_effects(build.lake)
    # By content, so that new unlabelled samples, which change a piece's key, pool nothing again.
    content = fingerprint(files.identity, sorted(name for part in parts for name in part.value["digests"]))
    diseases = sorted(set(effects.comparisons["concept_id"]))
    shards = [diseases[at : at + _DISEASES_PER_TASK] for at in range(0, len(diseases), _DISEASES_PER_TASK)]
    build.ensure(
        DISEASE_MARKERS.name,
        {fingerprint(content, shard): partial(pool_diseases, files, effects.only(shard)) for shard in shards},
    )


def compare_series(
    files: TrustedFiles, described: Part, piece: InventoryPiece, out: Output
) -> dict[str, Any]:
    concepts, gene_ids = files.files.concepts(), files.files.gene_ids()
    diseases = set(concepts["concept_id"][concepts["kind"] == DISEASE])
    wanted = {"sample_id": pa.array(piece.read(["sample_id"])["sample_id"], pa.string())}
    design = read_where(out.storage, described.saved["design"], None, wanted).to_pandas()
    rows, measures = [], {}
    for series in read_series(piece, design, gene_ids, _may_have_both_arms):
        for concept_ids, compared in _comparisons(series, diseases):
            name = f"{series.name}:{fingerprint(concept_ids)[:8]}"
            rows += [
                {"concept_id": concept, "comparison_id": name, **compared.facts} for concept in concept_ids
            ]
            measures[name] = compared.measures
            columns = dict(zip(MEASURES, compared.measures[:, None], strict=True))
            effects = as_rows(columns, np.array([name], object), gene_ids, "comparison_id")
            out.write(SERIES_EFFECTS, _measured(effects))
    if rows:
        out.write(DISEASE_COMPARISONS, pd.DataFrame(rows))
        for name, matrix in zip(MEASURES, np.stack(list(measures.values()), axis=1), strict=True):
            out.save(name, matrix)
    digests = [fingerprint(name, matrix) for name, matrix in measures.items()]
    return {"trusted": files.identity, "comparisons": list(measures), "digests": digests}


def _may_have_both_arms(samples: pd.DataFrame) -> bool:
    """Controls are healthy, or have only some of the cases' diseases."""
    ill = {frozenset(given) for given in samples["diseases"] if len(given)}
    if (samples["status"] == NORMAL).any():
        return bool(ill)
    return any(one < other for other in ill if len(other) > 1 for one in ill)


def _comparisons(series: Series, diseases: set[str]) -> list[tuple[list[str], Compared]]:
    """Each distinct set of cases that has controls, with the diseases whose cases they are."""
    by_cases: dict[bytes, list[str]] = {}
    for concept in sorted(diseases & set().union(*series.samples["lineage"])):
        by_cases.setdefault(series.having(concept).tobytes(), []).append(concept)
    found: dict[bytes, tuple[list[str], Compared]] = {}
    for cases, concepts in by_cases.items():
        is_case = np.frombuffer(cases, bool)
        # Wider diseases often add only cases that have no controls, and so give the same comparison.
        is_control = series.controls_of(is_case)
        if min(is_case.sum(), is_control.sum()) >= FEWEST_IN_AN_ARM and (
            compared := series.compare(is_case, is_control)
        ):
            found.setdefault(compared.measures.tobytes(), ([], compared))[0].extend(concepts)
    return list(found.values())


def pool_diseases(files: TrustedFiles, effects: StoredEffects, out: Output) -> None:
    gene_ids = files.files.gene_ids()
    pooled: dict[tuple[str, ...], dict[str, np.ndarray]] = {}
    for concept, comparisons in effects.comparisons.groupby("concept_id"):
        names = tuple(comparisons["comparison_id"])
        if names not in pooled:
            pooled[names] = {
                name: column[None] for name, column in pooled_columns(effects.read(names)).items()
            }
        out.write(DISEASE_MARKERS, _measured(as_rows(pooled[names], np.array([concept], object), gene_ids)))


def _measured(rows: dict[str, Any]) -> pa.Table:
    return pa.table(rows).filter(~np.isnan(rows["effect"]))


JOB = Job("disease_markers", run, after=("reference", "model", "gene_levels", "expression", "inventory"))
