"""A sample's calls as rows, the same for a query and for the table `calls`."""

import numpy as np
import pandas as pd

from phenolake.labelling.kernels.calls import NO_CALL
from phenolake.labelling.model import Model
from phenolake.labelling.sample_facts import CELL_LINE, TISSUE
from phenolake.labelling.scoring import KINDS, Scores
from phenolake.text.kinds import ANATOMY, CELL_TYPE, DISEASE

_VERDICTS = {ANATOMY: "tissue", DISEASE: "disease"}


def concepts_to_score(model: Model, verdicts: pd.DataFrame) -> np.ndarray:
    """The ascending rows of all concepts whose scores `called` reads."""
    ids = np.concatenate([verdicts[f"{column}_id"].to_numpy() for column in _VERDICTS.values()])
    named = np.flatnonzero(model.reference.concepts["concept_id"].isin(set(ids)))
    return np.union1d(named, model.scorer.named(CELL_TYPE)[0])


def called(concepts: pd.DataFrame, scores: Scores, verdicts: pd.DataFrame | None) -> pd.DataFrame:
    """`sample` (its row), `concept_id`, `concept`, `score`, `fpr`, `kind`, `probability` and `row` among the concepts.

    Tissue and disease are the verdicts', which may name a term too rare to be a concept: its `row` is NO_CALL.
    Cell types are those whose enrichment passes their bar, as every call is in a lake of format 1.
    """
    ids, names, kinds = (concepts[column].to_numpy() for column in ("concept_id", "name", "kind"))
    passed, pieces = scores.calls != NO_CALL, []
    if verdicts is not None:
        passed &= ~verdicts["material"].isin([TISSUE, CELL_LINE]).to_numpy()[:, None]
        passed &= np.array(KINDS) == CELL_TYPE
        for kind, column in _VERDICTS.items():
            answers = [verdicts[column + suffix].to_numpy() for suffix in ("_id", "", "_probability")]
            own = np.flatnonzero(answers[0] != "")
            pieces.append((own, np.full(len(own), kind, object), *(values[own] for values in answers)))
    samples, rows = np.nonzero(passed)[0], scores.calls[passed]
    found = samples, scores.concepts.searchsorted(rows)
    order = np.lexsort((-scores.z[found], scores.fpr[found]))
    pieces.append(
        (samples[order], *(of[rows[order]] for of in (kinds, ids, names)), np.full(len(rows), np.nan))
    )
    columns = [np.concatenate(column) for column in zip(*pieces, strict=True)]
    samples, kind_of, id_of, name_of, probabilities = (
        column[np.argsort(columns[0], kind="stable")] for column in columns
    )
    rows = pd.Index(ids).get_indexer(id_of)
    is_concept, rated = rows != NO_CALL, np.full((2, len(rows)), np.nan, np.float32)
    found = samples[is_concept], scores.concepts.searchsorted(rows[is_concept])
    rated[:, is_concept] = scores.score[found], scores.fpr[found]
    return pd.DataFrame(
        {
            "sample": samples,
            "concept_id": id_of,
            "concept": name_of,
            "score": rated[0],
            "fpr": rated[1],
            "kind": kind_of,
            "probability": probabilities,
            "row": rows,
        }
    )
