"""Job `qc`: the table `findings`. One task for each piece of the inventory, which holds whole series."""

import json
from functools import cache, partial

import pandas as pd

from phenolake.labelling.model import ModelFiles, model_files
from phenolake.labelling.records import load_record
from phenolake.labelling.sample_facts import Facts
from phenolake.qc.standards import QC_REFERENCE
from phenolake.qc.statements import annotated_facts, stated_sex
from phenolake.store.blocks import SAMPLE_BLOCKS, InventoryPiece, inventory_pieces
from phenolake.store.manifest import Part
from phenolake.store.snapshot import read_files
from phenolake.text.qualifiers import subject_of
from phenolake_jobs.engine.build import Build, Job
from phenolake_jobs.engine.fingerprints import fingerprint
from phenolake_jobs.engine.output import Output
from phenolake_jobs.steps.ingest.blocks.samples import has_ranks
from phenolake_jobs.steps.labelling.block_labels import stored_identities
from phenolake_jobs.steps.qc.series import SeriesChecks
from phenolake_schemas.labelling import ENRICHMENT
from phenolake_schemas.qc import FINDINGS
from phenolake_schemas.samples import ANNOTATIONS


def run(build: Build) -> None:
    lake, files = build.lake, model_files(build.lake)
    if files is None or not lake.parts(QC_REFERENCE):
        return
    checks, tasks = SeriesChecks.of(lake), {}
    blocks = (block.key for block in lake.parts(SAMPLE_BLOCKS))
    labelled = dict(zip(blocks, lake.parts(ENRICHMENT.name), strict=True))
    for piece, labels in zip(inventory_pieces(lake), lake.parts(ANNOTATIONS.name), strict=True):
        key = fingerprint(files.part.key, checks.standards.key, piece.key, labels.key)
        own = {block.key: labelled[block.key] for block in piece.blocks}
        tasks[key] = partial(_check, checks, files, own, piece, labels)
    if n_findings := sum(part.rows.get(FINDINGS.name, 0) for part in build.ensure(FINDINGS.name, tasks)):
        build.report.notes.append(
            f"The checks of samples have {n_findings:,} finding(s): see the table findings."
        )


def _check(
    checks: SeriesChecks,
    files: ModelFiles,
    labelled: dict[str, Part],
    piece: InventoryPiece,
    labels: Part,
    out: Output,
) -> None:
    samples = piece.read(["sample_id", "series_group", "platform", "scale", "attributes", "characteristics"])
    samples = samples[has_ranks(samples["scale"])]
    ids = samples["sample_id"].tolist()
    paths = [path for name, path in labels.files.items() if name == ANNOTATIONS.name]
    annotations = read_files(
        out.storage, ANNOTATIONS, paths, ["sample_id", "concept_id", "origin"]
    ).to_pandas()
    facts = annotated_facts(annotations[annotations["sample_id"].isin(ids)], ids, checks.ontology)
    text = list(zip(map(cache(json.loads), samples["attributes"]), samples["characteristics"], strict=True))
    stated = facts[list(Facts._fields)].assign(
        sample_id=ids,
        series=samples["series_group"].to_numpy(),
        platform=samples["platform"].to_numpy(),
        sex=[stated_sex(*row) for row in text],
        subject=[subject_of(*row) for row in text],
    )
    classes = load_record(
        pd.DataFrame, files.reference.storage, files.identity[0], "identifier_judge_classes"
    )
    findings = checks.findings(
        classes,
        piece.blocks,
        stated,
        lambda block, own: stored_identities(out.storage, labelled[block.key], own),
    )
    out.write(FINDINGS, findings)
    if files.reference.storage.exists(files.part.saved["reasons"]):
        # The model has changed since it found these, but they are why a sample is out of the reference.
        reasons = out.storage.table(files.part.saved["reasons"]).to_pandas()
        is_new = ~reasons["sample_id"].isin(findings["sample_id"])
        out.write(FINDINGS, reasons[is_new & reasons["sample_id"].isin(ids)])


JOB = Job(
    "qc",
    run,
    after=(
        "expression",
        "inventory",
        "ontology",
        "annotations",
        "reference",
        QC_REFERENCE,
        "model",
        "enrichment",
    ),
    reads_word_lists=True,
)
