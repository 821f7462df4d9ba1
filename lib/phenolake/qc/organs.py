"""What the checks need to know of anatomy."""

from collections.abc import Collection
from functools import lru_cache

import numpy as np
import pandas as pd

from phenolake.labelling.identity.syllabus import organ_of
from phenolake.text.ontology import Ontology

_ORDINARY = frozenset(
    {"adipose tissue", "artery", "vein", "hematopoietic system", "lymph node", "tonsil", "nerve"}
    | {"musculature", "smooth muscle tissue", "tongue"}
)
_OF_LIKE_ORGANS = frozenset({"intestine", "gonad"})
_SYSTEMS = frozenset({"digestive system", "reproductive system", "central nervous system"})


def is_ordinary(organ: str, ontology: Ontology) -> bool:
    """Whether an organ is, or is made of, what any biopsy holds: blood, lymphocytes, fat, muscle, vessels, nerves."""
    return ontology.name(organ) in _ORDINARY


def regions_among(organs: Collection[str], ontology: Ontology) -> set[str]:
    """Those that hold another of them, such as the head, and so are no one tissue."""
    around = {above for organ in organs for above in ontology.ancestors(organ)}
    return {organ for organ in around.intersection(organs) if not is_ordinary(organ, ontology)}


@lru_cache(maxsize=4096)
def are_kin(first: str, second: str, ontology: Ontology) -> bool:
    """Organs of one system touch, and the lining of one often turns into the other's."""
    shared = ontology.ancestors(first) & ontology.ancestors(second)
    return not _SYSTEMS.isdisjoint(map(ontology.name, shared))


def agreement(tissue_ids: pd.Series, organs: pd.Series, ontology: Ontology) -> tuple[np.ndarray, np.ndarray]:
    """Tissues x organs: the organs that a tissue may be, and those that do not contradict it."""
    codes, tissues = pd.factorize(tissue_ids)
    may_be, holds = np.zeros((2, len(tissues), len(organs)), bool)
    ids = tuple(organs)
    for row, tissue in enumerate(tissues):
        may_be[row], holds[row] = _agreement(tissue, ids, ontology)
    return may_be[codes], (may_be | holds)[codes]


@lru_cache(maxsize=4096)
def _agreement(tissue: str, organs: tuple[str, ...], ontology: Ontology) -> np.ndarray:
    own, around = organ_of(tissue, ontology), ontology.ancestors(tissue)
    is_region = own not in organs or ontology.name(own) in _OF_LIKE_ORGANS
    may_be = [organ == own or (is_region and own in ontology.ancestors(organ)) for organ in organs]
    return np.array([may_be, [organ in around for organ in organs]], bool)
