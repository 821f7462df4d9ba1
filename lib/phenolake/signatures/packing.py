"""What signatures put into a pack: the chosen libraries, rounded, their background, and the gene sets."""

import numpy as np
import pyarrow as pa

from phenolake.signatures.kernels.grs_weights import weights_and_scores
from phenolake.signatures.libraries import library_names, open_shelves
from phenolake.signatures.scoring.background import BACKGROUND, Background, background_of
from phenolake.signatures.scoring.shelves import PACKED_BLOCKS, SEARCH_BLOCKS, OpenShelf, outline_contents
from phenolake.store.blocks import SIGNATURE_BLOCKS
from phenolake.store.pack_members import Content, Stepped, rounded, with_columns
from phenolake.store.pack_writer import PackWriter
from phenolake.store.snapshot import Snapshot
from phenolake_schemas.matrices import GENE_SETS, SIGNATURE_INDEX

_EFFECT_BITS = 4
_ROOT_SCORE_STEP = 0.01
_AXIS_STEP = 0.01


def add_to_pack(lake: Snapshot, pack: PackWriter) -> None:
    names = library_names(lake, pack.choices.libraries)
    pack.keep(SIGNATURE_BLOCKS, [])
    pack.keep(SEARCH_BLOCKS, [])
    for name in names:
        blocks = [(shelf, rows) for shelf in open_shelves(lake, name) for rows in shelf.block_rows]
        for number, block in enumerate(blocks):
            pack.add(PACKED_BLOCKS, _packed(*block), value={"library": name, "genes": f"{name} {number}"})
    if names:
        background = background_of(lake)
        pack.add(BACKGROUND, _small(background), value=background.description())
    index = with_columns(lake.read(SIGNATURE_INDEX, where={"library": names}), source="")
    pack.add(SIGNATURE_INDEX.name, tables={SIGNATURE_INDEX.name: index})
    sets = lake.read(GENE_SETS)
    pack.add(GENE_SETS.name, tables={GENE_SETS.name: sets} if len(sets) else {})


def _packed(shelf: OpenShelf, rows: np.ndarray) -> dict[str, Content]:
    block = shelf.outline.of_rows(rows)
    contents: dict[str, Content] = {
        **outline_contents(block),
        "list_weights": rounded(block.lists.weights, 7),
    }
    p, effect = shelf.values(rows[block.table_rows])
    root = np.sqrt(weights_and_scores(p)[1]).astype(np.float32)
    return contents | {"root_score": Stepped(root, _ROOT_SCORE_STEP), "effect": rounded(effect, _EFFECT_BITS)}


def _small(background: Background) -> dict[str, Content]:
    return {
        name: content
        if isinstance(content, pa.Table)
        else Stepped(content, _AXIS_STEP)
        if name.endswith("axes")
        else rounded(content, 7)
        for name, content in background.contents().items()
    }
