"""What a reference can teach: its organs, and the finer questions that can be asked within each."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from phenolake.labelling.identity.questions import questions_of
from phenolake.labelling.reference import Reference
from phenolake.labelling.sample_facts import CELL_LINE, CELLS, NORMAL, TISSUE, TUMOUR, sample_facts
from phenolake.stats.membership import Membership
from phenolake.text.lexicon import Lexicon
from phenolake.text.ontology import Ontology
from phenolake.text.relations import Relations
from phenolake.text.vocabulary import read_list

NO_CLASS = -1
MATERIALS = (TISSUE, CELLS, CELL_LINE)


class Syllabus(NamedTuple):
    samples: pd.DataFrame
    """The reference's facts, with `series`, `cohort`, `is_control`, `organ` (a row of `classes`), and `site`,
    a code for the organ that its label names, whatever its material; both -1 for none. `cells` names the cell
    type, or else the disease, of a sample that is no tissue.
    """
    classes: pd.DataFrame
    """`concept_id`, `name`, `is_organ`, `is_solid`, `has_healthy`, `has_cells`; `tumour_id`, `tumour` for its tumours.

    A class that is no organ is a disease known from none, such as a sarcoma. It draws such samples off the organs.
    """
    families: pd.DataFrame
    """`concept_id`, `name` and `classes`, smallest first."""
    questions: pd.DataFrame
    any_tumour: np.ndarray
    """The id and name of a tumour whose organ is not known."""

    @classmethod
    def of(cls, reference: Reference, ontology: Ontology, min_samples: int) -> "Syllabus":
        samples = sample_facts(reference, ontology)
        samples["series"] = reference.samples["series"]
        samples["cohort"] = samples.groupby(list(samples.columns), sort=False).ngroup()
        curated = ~reference.samples["from_text"].to_numpy()
        keys = _class_keys(samples, ontology, curated, min_samples)
        # A reference of cell lines alone has one class, which is no organ.
        ids = sorted(set(keys) - {""}) or [""]
        samples["organ"] = pd.Index(ids, object).get_indexer(keys)
        tissues = samples["tissue_id"]
        samples["site"] = pd.factorize(
            tissues.map({c: organ_of(c, ontology) for c in tissues.unique() if c})
        )[0]
        finest = samples["cell_type_id"].where(samples["cell_type_id"] != "", samples["disease_id"])
        samples["cells"] = finest.where(samples["material"] != TISSUE, "").map(ontology.name)
        healthy = samples["status"] == NORMAL
        # Where a curator names the diseased samples and never says "healthy", the others must do as controls.
        stands_in = curated & (samples["status"] == "") & ~healthy.groupby(samples["organ"]).transform("any")
        samples["is_control"] = (healthy | stands_in) & (samples["material"] != CELL_LINE)
        tumours = _TumourNames(ontology) if (samples["status"] == TUMOUR).any() else None
        classes = []
        for concept, (_, own) in zip(
            ids, samples[samples["organ"] != NO_CLASS].groupby("organ"), strict=True
        ):
            is_organ = bool(concept and (own["tissue_id"] != "").all())
            tumour = tumours.of(concept if is_organ else "", own) if tumours else ""
            is_solid = concept not in _listed("fluid", ontology)
            has = is_solid, (own["status"] == NORMAL).any(), (own["material"] == CELLS).any()
            classes.append((concept, ontology.name(concept), is_organ, *has, tumour, ontology.name(tumour)))
        columns = [
            "concept_id",
            "name",
            "is_organ",
            "is_solid",
            "has_healthy",
            "has_cells",
            "tumour_id",
            "tumour",
        ]
        table = pd.DataFrame(classes, columns=columns)
        questions = questions_of(samples, table, ontology)
        root = tumours.root if tumours else ""
        return cls(samples, table, _families(ids, ontology), questions, np.array([root, ontology.name(root)]))

    @property
    def members(self) -> Membership:
        """The samples of each class."""
        return class_members(self.samples["organ"].to_numpy(), len(self.classes))

    def sides(self, question: int) -> np.ndarray:
        """Masks of the samples that a question should, and should not, say yes to."""
        cohorts = self.samples["cohort"].to_numpy()
        is_on = np.zeros((2, len(cohorts)), bool)
        for row, side in zip(is_on, ("yes", "no"), strict=True):
            row[self.questions[side].to_numpy()[question]] = True
        return is_on.take(cohorts, axis=1)


def class_members(classes: np.ndarray, n_classes: int) -> Membership:
    rows = np.flatnonzero(classes != NO_CLASS)
    return Membership.from_pairs(classes[rows], rows, n_classes, len(classes))


def organ_of(concept: str, ontology: Ontology) -> str:
    """The narrowest listed organ that a tissue lies in, or else the tissue itself."""
    organs = _listed("organ", ontology)
    around = organs.keys() & {concept, *ontology.ancestors(concept)}
    return (
        organs[max(around, key=lambda organ: (len(ontology.ancestors(organ)), organ))] if around else concept
    )


@lru_cache(maxsize=3)
def _listed(kind: str, ontology: Ontology) -> dict[str, str]:
    names = (name for meaning, names in read_list("organs.txt") if meaning == kind for name in names)
    entries = (list(filter(None, map(ontology.resolve, name.split(" + ")))) for name in names)
    return {concept: entry[0] for entry in entries for concept in entry}


def _class_keys(
    samples: pd.DataFrame, ontology: Ontology, curated: np.ndarray, min_samples: int
) -> pd.Series:
    tissues = samples["tissue_id"]
    keys = tissues.map({concept: concept and organ_of(concept, ontology) for concept in tissues.unique()})
    # A cell line has lost most of what marked its organ.
    keys = keys.where(samples["material"] != CELL_LINE, "")
    seated = samples.loc[keys != "", "disease_id"]
    is_homeless = (tissues == "") & (samples["material"] == TISSUE) & (samples["status"] == TUMOUR)
    keys = keys.mask(is_homeless & ~samples["disease_id"].isin(seated), samples["disease_id"])
    is_sure = (keys.groupby(keys).transform("size") >= min_samples) | keys.isin(keys[curated])
    return keys.where(is_sure, "")


def _families(ids: list[str], ontology: Ontology) -> pd.DataFrame:
    rows = [
        (family, ontology.name(family), within)
        for family in sorted(_listed("family", ontology))
        if len(within := [row for row, c in enumerate(ids) if family in {c, *ontology.ancestors(c)}]) > 1
    ]
    return pd.DataFrame(sorted(rows, key=lambda row: len(row[2])), columns=["concept_id", "name", "classes"])


class _TumourNames:
    def __init__(self, ontology: Ontology) -> None:
        self._relations = relations = Relations(Lexicon(ontology))
        self.root = relations.landmarks["neoplasm"] or relations.landmarks["cancer"] or ""

    def of(self, organ: str, samples: pd.DataFrame) -> str:
        """What follows from an organ and "tumour". It is "cancer" only if two series have no other kind.

        Where the ontology has no such term, it is what the organ's tumours in two series have in common.
        """
        relations, tumours = self._relations, samples[samples["status"] == TUMOUR]
        for head, least_series in (("cancer", 2), ("neoplasm", 0)):
            landmark = relations.landmarks[head]
            named = relations.combined(organ, landmark) if organ and landmark else None
            covers = all(relations.within(disease, named) for disease in set(tumours["disease_id"]))
            if named and covers and tumours["series"].nunique() >= least_series:
                return named
        if tumours["series"].nunique() < 2 or not samples["is_control"].any():
            return self.root
        above = relations.ontology.ancestors
        shared = set.intersection(*({disease, *above(disease)} for disease in set(tumours["disease_id"])))
        within = [concept for concept in shared if relations.within(concept, self.root)]
        return max(within, key=lambda concept: (len(above(concept)), concept), default=self.root)
