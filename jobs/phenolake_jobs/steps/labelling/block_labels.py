"""The task of job `enrichment`: one block of stored samples, labelled. It saves them "identified" for the checks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from phenolake.labelling.calls import called
from phenolake.labelling.identity.identifier import Identified
from phenolake.labelling.model import Model, ModelFiles
from phenolake.labelling.neighbours import Found, NeighbourFiles, Neighbours
from phenolake.labelling.records import load_record
from phenolake.labelling.reference import rows_among
from phenolake.labelling.scoring import Evidence
from phenolake.store.blocks import read_samples
from phenolake.store.manifest import Part
from phenolake.store.storage import Storage
from phenolake_jobs.engine.output import Output
from phenolake_jobs.steps.labelling.identity import save_record
from phenolake_jobs.steps.labelling.others import FoldFiles, MemberEvidence, MemberIdentities, joined
from phenolake_schemas.labelling import CALLS, ENRICHMENT, IDENTITIES, NEIGHBORS

_SAMPLES_AT_ONCE = 256


@dataclass(frozen=True)
class Labeller:
    """Where all that labelling needs lies. It pickles small, so tasks carry it."""

    model: ModelFiles
    identities: MemberIdentities
    folds: FoldFiles
    neighbours: NeighbourFiles
    n_neighbors: int


def label_block(files: Labeller, block: Part, ids: list[str], out: Output) -> None:
    model = Model(files.model)
    neighbours, held_out = Neighbours(files.neighbours, model), MemberEvidence(files.folds, model)
    members, names, identities = files.neighbours.reference.column("sample_id"), [], []
    for chunk in read_samples(out.storage, block, ids):
        places = rows_among(chunk.samples["sample_id"], members if model.has_held_out else members[:0])
        for start in range(0, len(chunk.values), _SAMPLES_AT_ONCE):
            batch = slice(start, start + _SAMPLES_AT_ONCE)
            all_ranks, n_genes = model.ranks(chunk.values[batch], chunk.gene_ids)
            is_member = places[batch] >= 0
            for chosen in filter(np.any, (is_member, ~is_member & (n_genes >= model.least_genes))):
                own = slice(None) if chosen.all() else chosen
                sample_ids = chunk.samples["sample_id"].to_numpy()[batch][own]
                ranks, rows = all_ranks[own], places[batch][own]
                vectors, similarity = model.compare(ranks)
                if chosen is is_member:
                    evidence, identified = held_out.of_rows(rows, ranks), files.identities.of_rows(rows)
                else:
                    evidence = model.scorer.evidence(similarity)
                    identified = model.identifier.identify(ranks, vectors, similarity)
                _write_scores(model, sample_ids, evidence, identified, out)
                found = neighbours.find(ranks, vectors, similarity, files.n_neighbors, rows)
                _write_neighbours(sample_ids, found, members, out)
                out.write(
                    IDENTITIES, identified.summary(sample_ids, chunk.values[batch][own], chunk.gene_ids)
                )
                names += sample_ids.tolist()
                identities.append(identified)
    if names:
        out.save("samples", pa.table({"sample_id": names}))
        save_record(out, "identified", joined(identities))


def stored_identities(
    storage: Storage, labelled: Part, ids: pd.Series
) -> tuple[np.ndarray, Identified] | None:
    """Those of a block's samples that were labelled, as places in `ids`, and their identities."""
    if "samples" not in labelled.saved:
        return None
    rows = rows_among(ids, storage.table(labelled.saved["samples"])["sample_id"].combine_chunks())
    places = np.flatnonzero(rows >= 0)
    return places, load_record(Identified, storage, labelled, "identified").of_rows(rows[places])


def _write_scores(
    model: Model, sample_ids: np.ndarray, evidence: Evidence, identified: Identified, out: Output
) -> None:
    scores = model.scorer.judge(evidence)
    concept_ids = model.reference.concepts["concept_id"].to_numpy()

    def keys(table_rows: np.ndarray, concepts: np.ndarray) -> dict[str, pa.Array]:
        return {"sample_id": _encoded(sample_ids, table_rows), "concept_id": _encoded(concept_ids, concepts)}

    columns = {"score": scores.score, "fpr": scores.fpr, "es": scores.enrichment}
    values = {name: pa.array(matrix.ravel()) for name, matrix in columns.items()}
    out.write(ENRICHMENT, keys(*np.indices(scores.score.shape, np.int32).reshape(2, -1)) | values)

    calls = called(model.reference.concepts, scores, identified.verdicts)
    out.write(CALLS, calls.assign(sample_id=sample_ids[calls["sample"]])[CALLS.schema.names])


def _write_neighbours(sample_ids: np.ndarray, found: Found, members: pa.Array, out: Output) -> None:
    places = samples, order = np.nonzero(~np.isnan(found.similarity))
    rows = {
        "sample_id": sample_ids[samples],
        "rank": order + 1,
        "neighbor_id": members.take(found.rows[places]),
        "similarity": found.similarity[places],
        "spearman": found.spearman[places],
    }
    out.write(NEIGHBORS, rows)


def _encoded(texts: np.ndarray, places: np.ndarray) -> pa.Array:
    return pa.DictionaryArray.from_arrays(places.astype(np.int32, copy=False), pa.array(texts, pa.string()))
