"""The tasks of job `model` that check the reference's own samples, each by a model that never saw its series."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from phenolake.labelling.identity.identifier import Identified
from phenolake.labelling.records import load_record
from phenolake.labelling.reference import Reference, rows_among
from phenolake.labelling.sample_facts import sample_facts
from phenolake.store.blocks import blocks_with_keys, inventory
from phenolake.store.manifest import Part
from phenolake_jobs.engine.build import Build
from phenolake_jobs.steps.labelling.others import MemberIdentities
from phenolake_jobs.steps.qc.series import SeriesChecks

_SAMPLES_PER_TASK = 1600


def failing_members(build: Build, reference: Reference, identities: MemberIdentities) -> pd.DataFrame:
    """The findings that keep a sample out. `reference` is the whole one, or its representatives."""
    members, checks = reference.samples, SeriesChecks.of(build.lake)
    where = {"sample_id": members["sample_id"].tolist()}
    blocks = members["sample_id"].map(
        inventory(build.lake, ["sample_id", "block"], where).set_index("sample_id")["block"]
    )
    stated = members[["sample_id", "platform", "sex", "subject"]].assign(series=members["series_group"])
    stated = stated.join(sample_facts(reference, build.lake.ontology))
    runs = members["series"].map(members.groupby("series").size().cumsum() // _SAMPLES_PER_TASK)
    calls = [
        partial(_check, checks, identities, blocks_with_keys(build.lake, blocks[rows]), stated.take(rows))
        for rows in members.groupby(runs).indices.values()
    ]
    found = list(build.map("checking samples", calls))
    findings = pd.concat([rows for rows in found if len(rows)] or found[:1], ignore_index=True)
    # Of two duplicates, the first stays.
    stays = (findings["check"] == "duplicate") & (findings["sample_id"] < findings["other_sample"])
    return findings[~stays & ~findings["sample_id"].isin(members["sample_id"][members["insists"]])]


def _check(
    checks: SeriesChecks, identities: MemberIdentities, blocks: Sequence[Part], stated: pd.DataFrame
) -> pd.DataFrame:
    files, ids = identities.reference, pd.Index(stated["sample_id"])
    identified = identities.of_rows(rows_among(ids, files.column("sample_id")))
    classes = load_record(pd.DataFrame, files.storage, identities.identity, "identifier_judge_classes")

    def identify(_: Part, wanted: pd.Series) -> tuple[np.ndarray, Identified]:
        return np.arange(len(wanted)), identified.of_rows(ids.get_indexer(wanted))

    return checks.findings(classes, blocks, stated, identify)
