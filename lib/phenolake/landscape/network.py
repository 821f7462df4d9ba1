"""The tissue network."""

import numpy as np
import pandas as pd
import scipy

from phenolake.defaults import EDGE_CORRELATION
from phenolake.errors import InputError
from phenolake.labelling.reference import open_reference
from phenolake.labelling.trusted import current_parts
from phenolake.store.snapshot import Snapshot
from phenolake_schemas.landscape import NETWORK

OTHER_CLASS = "other"
# The paper's classes, by the names that ontologies give them. The first that fits wins.
_CLASSES = {
    "blood": {"blood", "hematopoietic system", "hematopoietic cell", "bone marrow"},
    "brain": {"brain", "nervous system"},
    "gastrointestinal": {"digestive system", "gastrointestinal tract"},
    "reproductive": {"reproductive system", "genital system", "breast"},
}
CLASSES = (*_CLASSES, OTHER_CLASS)


def tissue_network(
    lake: Snapshot, threshold: float = EDGE_CORRELATION, all_pairs: bool = False
) -> pd.DataFrame:
    """The pairs of tissues whose typical samples correlate above the threshold, closest first."""
    if not -1 <= threshold <= 1:
        raise InputError(f"The threshold is a correlation, from -1 to 1, not {threshold}.")
    current_parts(lake, NETWORK.name)
    concepts = open_reference(lake).concepts.set_index("concept_id")
    pairs = lake.read(NETWORK).to_pandas()
    pairs["is_edge"] = pairs["correlation"] > threshold
    tissues = concepts.loc[np.union1d(pairs["concept_id_a"], pairs["concept_id_b"])]
    classes = {
        tissue: _class_of(concepts.loc[[tissue, *above], "name"])
        for tissue, above in tissues["ancestors"].items()
    }
    for place, side in ((1, "a"), (3, "b")):
        ids = pairs[f"concept_id_{side}"]
        pairs.insert(place, f"concept_{side}", ids.map(concepts["name"]))
        pairs[f"class_{side}"] = ids.map(classes)
    chosen = pairs if all_pairs else pairs[pairs["is_edge"]]
    return chosen.sort_values("correlation", ascending=False, kind="stable", ignore_index=True)


def tissues_in_ring_order(pairs: pd.DataFrame) -> pd.DataFrame:
    """`concept_id, concept, class, n_samples` of the tissues in `tissue_network`'s pairs, alike ones side by side."""
    names = ["concept_id", "concept", "class", "n_samples"]
    sides = [pairs[[f"{name}_{side}" for name in names]].set_axis(names, axis=1) for side in "ab"]
    tissues = pd.concat(sides).drop_duplicates("concept_id").sort_values("concept_id", ignore_index=True)
    if tissues.empty:
        return tissues
    a, b = (pd.Index(tissues["concept_id"]).get_indexer(side["concept_id"]) for side in sides)
    distances = 1 - np.eye(len(tissues))
    distances[a, b] = distances[b, a] = 1 - pairs["correlation"]
    tree = scipy.cluster.hierarchy.linkage(
        scipy.spatial.distance.squareform(distances), "average", optimal_ordering=True
    )
    return tissues.take(scipy.cluster.hierarchy.leaves_list(tree)).reset_index(drop=True)


def _class_of(lineage: pd.Series) -> str:
    names = set(lineage.str.casefold())
    return next((name for name, roots in _CLASSES.items() if roots & names), OTHER_CLASS)
