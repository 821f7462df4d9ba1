"""Job `samples`: the `samples` table, which is the inventory with what fitting the reference found."""

from functools import partial

import numpy as np
import pandas as pd

from phenolake.labelling.kernels.universe import LEAST_COVERAGE
from phenolake.labelling.reference import REFERENCE, rows_among
from phenolake.labelling.trusted import TrustedFiles, trusted_files
from phenolake.store.blocks import InventoryPiece, inventory_pieces
from phenolake.store.manifest import Part
from phenolake_jobs.engine.build import Build, Job
from phenolake_jobs.engine.fingerprints import fingerprint
from phenolake_jobs.engine.output import Output
from phenolake_jobs.steps.ingest.blocks.packing import ROWS_FOR_THE_DRIVER
from phenolake_jobs.steps.ingest.inventory import join_flags
from phenolake_schemas.samples import SAMPLES


def run(build: Build) -> None:
    lake, pieces = build.lake, inventory_pieces(build.lake)
    (reference,) = lake.parts(REFERENCE)
    keys, trusted = [part.key for part in (reference, *lake.parts("model"))], trusted_files(lake)
    tasks = {
        fingerprint(keys, piece.key): partial(_write_samples, reference, trusted, piece) for piece in pieces
    }
    is_small = sum(piece.part.value["n_samples"] for piece in pieces) < ROWS_FOR_THE_DRIVER
    build.ensure("samples", tasks, is_small)


def _write_samples(reference: Part, trusted: TrustedFiles | None, piece: InventoryPiece, out: Output) -> None:
    samples = piece.read()
    ids, rows = samples["sample_id"], np.full(len(samples), -1)
    candidates = piece.storage.table(reference.saved["candidates"], ["sample_id", "is_member"])
    refused = candidates.filter(~candidates["is_member"].to_numpy().astype(bool))["sample_id"]
    if trusted:
        rows = rows_among(ids, trusted.files.column("sample_id"))
    is_contradicted = pd.Series(np.isin(rows, trusted.left_out if trusted else []))
    is_small = ids.isin(refused.to_pylist())
    is_small |= samples["n_genes"] < LEAST_COVERAGE * reference.value["n_universe"]
    found = join_flags(too_few_genes=is_small, contradicted=is_contradicted)
    samples["flags"] = ["|".join(filter(None, flags)) for flags in zip(samples["flags"], found, strict=True)]
    samples["in_reference"] = (rows >= 0) & ~is_contradicted
    out.write(SAMPLES, samples[SAMPLES.schema.names])


JOB = Job("samples", run, after=("inventory", "reference", "model"))
