"""Job `enrichment`: every sample's neighbours, its score for every concept, and its calls. One task a block."""

from functools import partial

import pyarrow as pa

from phenolake.labelling.model import model_files
from phenolake.labelling.neighbours import NeighbourFiles
from phenolake.store.blocks import INVENTORY, SAMPLE_BLOCKS
from phenolake.store.manifest import Part
from phenolake.store.snapshot import read_where
from phenolake_jobs.engine.build import Build, Job
from phenolake_jobs.engine.fingerprints import fingerprint
from phenolake_jobs.engine.output import Output
from phenolake_jobs.steps.ingest.blocks.samples import has_ranks
from phenolake_jobs.steps.labelling.block_labels import Labeller, label_block
from phenolake_jobs.steps.labelling.others import FoldFiles, MemberIdentities
from phenolake_schemas.labelling import ENRICHMENT


def run(build: Build) -> None:
    files, n_neighbors = model_files(build.lake), build.config.labelling.neighbors
    if files is None:
        return
    lake = build.lake
    labeller = Labeller(
        files, MemberIdentities.of(lake), FoldFiles.of(lake), NeighbourFiles.of(lake), n_neighbors
    )
    pieces_of: dict[str, list[Part]] = {}
    for piece in lake.parts(INVENTORY):
        for key in piece.value["blocks"]:
            pieces_of.setdefault(key, []).append(piece)
    tasks = {}
    for block in lake.parts(SAMPLE_BLOCKS):
        pieces = pieces_of[block.key]
        rankless = sum(piece.value["blocks"][block.key] for piece in pieces)
        paths = [piece.saved[INVENTORY] for piece in pieces]
        key = fingerprint(block.key, rankless, files.part.key, n_neighbors)
        tasks[key] = partial(_label, labeller, block, paths)
    build.ensure(ENRICHMENT.name, tasks)


def _label(labeller: Labeller, block: Part, pieces: list[str], out: Output) -> None:
    wanted = {"block": pa.array([block.key])}
    samples = pa.concat_tables(
        read_where(out.storage, path, ["sample_id", "scale"], wanted) for path in pieces
    ).to_pandas()
    if ids := samples["sample_id"][has_ranks(samples["scale"])].tolist():
        label_block(labeller, block, ids, out)


JOB = Job(
    "enrichment",
    run,
    after=("expression", "inventory", "reference", "model"),
    settings=lambda config: config.labelling,
    version=2,
)
