"""Job `search_index`: signatures as sketches of two bytes a gene, in shelves of a few blocks each."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from phenolake.io.types import Signatures
from phenolake.signatures.scoring.background import BACKGROUND, Background
from phenolake.signatures.scoring.search_blocks import SearchBlock, SketchBlock, union_of
from phenolake.signatures.scoring.shelves import SEARCH_BLOCKS, outline_contents, sketch_contents
from phenolake.signatures.scoring.stored_values import (
    SIGNATURE_PLACE,
    Axes,
    empty_values,
    file_checksum,
    fill_values,
    gene_lists_of,
    ids_in,
    read_signature_rows,
    signature_places,
)
from phenolake.store.blocks import signature_blocks
from phenolake.store.manifest import Part
from phenolake.store.storage import Storage
from phenolake_jobs.engine.build import Build, Job
from phenolake_jobs.engine.fingerprints import fingerprint
from phenolake_jobs.engine.output import Output
from phenolake_jobs.steps.ingest.blocks.packing import BLOCK_ROWS
from phenolake_schemas.matrices import SIGNATURES

# A screen's task holds one shelf of queries exactly, at 12 bytes a value.
_MOST_VALUES = 50_000_000
_MOST_ROWS = 16_384
_MOST_WIDENING = 1.15


def run(build: Build) -> None:
    tasks = {}
    for background in build.lake.parts(BACKGROUND):
        for blocks in signature_blocks(build.lake).values():
            for shelf in _shelves(build, blocks):
                key = fingerprint([block.key for block in shelf], background.value["digest"])
                tasks[key] = partial(sketch_shelf, shelf, background)
    build.ensure(SEARCH_BLOCKS, tasks)


def _shelves(build: Build, blocks: Sequence[Part]) -> list[list[Part]]:
    """The last release's shelves stand while all their blocks do. Other blocks join those with like genes."""
    loose, shelves = {block.key: block for block in blocks}, []
    for part in [] if build.options.compact else build.last.parts(SEARCH_BLOCKS):
        if (keys := part.value.get("blocks")) and loose.keys() >= set(keys):
            shelves.append([loose.pop(key) for key in keys])
    genes_of: dict[tuple[str, ...], frozenset[str]] = {}
    shelf: list[Part] = []
    genes: frozenset[str] = frozenset()
    n_rows = n_values = 0
    for block in loose.values():
        size, lists = block.rows[SIGNATURES.name], tuple(block.value["gene_lists"])
        # Small blocks will be merged before long, and would take their shelf with them.
        if 4 * size < BLOCK_ROWS or len(loose) == 1:
            shelves.append([block])
            continue
        if (own := genes_of.get(lists)) is None:
            own = frozenset(_genes_of(build.lake.storage, [block]))
            genes_of = {lists: own}
        genes, n_rows, n_values = genes | own, n_rows + size, n_values + size * len(own)
        is_full = n_rows > _MOST_ROWS or n_rows * len(genes) > min(_MOST_VALUES, _MOST_WIDENING * n_values)
        if is_full or not shelf:
            shelves.append(shelf := [])
            genes, n_rows, n_values = own, size, size * len(own)
        shelf.append(block)
    return shelves


def _genes_of(storage: Storage, blocks: Sequence[Part]) -> np.ndarray:
    distinct = {tuple(block.value["gene_lists"]): block for block in blocks}
    lists = [genes for block in distinct.values() for genes in gene_lists_of(storage, block).values()]
    return union_of([genes.to_numpy(zero_copy_only=False) for genes in lists])


def sketch_shelf(blocks: Sequence[Part], fitted: Part, out: Output) -> dict[str, object]:
    genes, background = _genes_of(out.storage, blocks), Background.load(out.storage, fitted)
    axes: Axes = {}
    sketched, places, files = [], [], []
    for block in blocks:
        names = pd.DataFrame({"signature_id": ids_in(out.storage, block).to_numpy()})
        values = empty_values(len(names), len(genes))
        runs = list(read_signature_rows(out.storage, block, np.arange(len(names))))
        fill_values(out.storage, block, runs, genes, axes, values)
        found = signature_places(out.storage, block, runs)
        places.append(np.zeros(len(names), SIGNATURE_PLACE) if found is None else found)
        files.append("" if found is None else file_checksum(block) or "")
        sketched.append(SearchBlock.of(Signatures(names, genes, *values), background).sketched())
    shelf = SketchBlock.joined(sketched)
    for name, content in (outline_contents(shelf) | sketch_contents(shelf.sketches)).items():
        out.save(name, content)
    out.save("places", np.concatenate(places))
    return {
        "blocks": [block.key for block in blocks],
        "files": files,
        "genes": fingerprint(genes),
        "background": fitted.value["digest"],
    }


JOB = Job(
    "search_index", run, after=("signatures", "contrasts", "background"), options=("compact",), version=4
)
