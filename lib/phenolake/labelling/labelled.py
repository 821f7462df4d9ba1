"""Some samples compared with the reference, and the tables that people read from that."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from phenolake.errors import InputError, check_top
from phenolake.io.types import Expression
from phenolake.labelling.calls import called, concepts_to_score
from phenolake.labelling.concept_names import resolve_term
from phenolake.labelling.identity.identifier import Identified
from phenolake.labelling.kernels.calls import NO_CALL
from phenolake.labelling.kernels.enrichment import nearest_first
from phenolake.labelling.model import open_model
from phenolake.labelling.neighbours import neighbour_rows
from phenolake.labelling.scoring import Scores
from phenolake.stats.ranks import ascending_order
from phenolake.store.snapshot import Snapshot
from phenolake.text.kinds import ANATOMY

NO_CALL_NAME = "no call"

_CALL_COLUMNS = [
    "sample_id",
    "concept_id",
    "concept",
    "score",
    "fpr",
    "kind",
    "genes",
    "nearest",
    "probability",
    "status",
]
_NO_CALL = {"concept_id": "", "concept": NO_CALL_NAME, "genes": ""} | dict.fromkeys(
    ["score", "fpr", "probability"], np.nan
)
_NEAREST_IN_A_CALL = 3
_GENES_IN_A_CALL = 5


T = TypeVar("T")


class _Kept(Generic[T]):
    """`cached_property` without its lock, which in Python 3.11 lets only one batch be worked on at a time."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, batch: Any, owner: type) -> T:
        return vars(batch).setdefault(self._compute.__name__, self._compute(batch))


class Labelled:
    """Each table is worked out when it is first asked for, so that a summary scores no concept."""

    def __init__(self, lake: Snapshot, expression: Expression, ranks: np.ndarray) -> None:
        self.expression = expression
        self.sample_ids = expression.samples["sample_id"].to_numpy()
        self.ranks = ranks
        """Samples x the gene universe."""
        self._lake = lake
        self._model = model = open_model(lake)
        self._concepts = model.reference.concepts
        self._vectors, self._similarity = model.compare(ranks)

    @_Kept
    def identified(self) -> Identified:
        return self._model.identifier.identify(self.ranks, self._vectors, self._similarity, self._order)

    def summary(self) -> pd.DataFrame:
        """One row for each sample, as in the table `identities`."""
        return self.identified.summary(self.sample_ids, self.expression.values, self.expression.gene_ids)

    def scores(self) -> pd.DataFrame:
        """Every concept, each sample's best first. `call` marks those that `calls` gives."""
        # Of concepts with the same samples, which tie, the one that labels name comes first.
        preferred = np.lexsort((-self._concepts["ancestors"].map(len), -self._concepts["n_direct"]))
        order = preferred[self._scores.order(preferred)]
        samples, concepts = np.repeat(np.arange(len(order)), order.shape[1]), order.ravel()
        is_call = np.zeros(order.shape, bool)
        is_call[self._called()] = True
        z, es = self._scores.z[samples, concepts], self._scores.enrichment[samples, concepts]
        kinds = self._concepts["kind"].to_numpy()[concepts]
        return self._scored(samples, concepts).assign(kind=kinds, z=z, es=es, call=is_call[samples, concepts])

    def calls(self) -> pd.DataFrame:
        """Each sample's calls, with its status, its nearest samples and the genes behind each call."""
        calls = {name: column.to_numpy() for name, column in self._calls.items()}
        _, symbols, contributions = self._genes_behind(*self._called(), _GENES_IN_A_CALL)
        calls["genes"] = np.full(len(self._calls), "", object)
        counts = np.count_nonzero(contributions > 0, axis=1).tolist()
        calls["genes"][calls["row"] != NO_CALL] = [
            "|".join(row[:count]) for row, count in zip(symbols.tolist(), counts, strict=True)
        ]
        kind = ANATOMY if (self._concepts["kind"] == ANATOMY).any() else ""
        answered = calls["sample"][calls["kind"] == kind] if kind else calls["sample"]
        unanswered = np.flatnonzero(np.bincount(answered, minlength=len(self.sample_ids)) == 0)
        samples = np.r_[calls["sample"], unanswered]
        order, rows = np.argsort(samples, kind="stable"), {}
        for name, blank in (_NO_CALL | {"kind": kind}).items():
            rows[name] = np.append(calls[name], np.full(len(unanswered), blank, calls[name].dtype))[order]
        neighbors = self._model.reference.samples["sample_id"].to_numpy()[self._nearest(_NEAREST_IN_A_CALL)]
        of_samples = {
            "sample_id": self.sample_ids,
            "nearest": np.array(["|".join(ids) for ids in neighbors.tolist()], object),
            "status": np.full(
                len(neighbors), "" if self._verdicts is None else self._verdicts["status"], object
            ),
        }
        rows |= {name: values[samples[order]] for name, values in of_samples.items()}
        return pd.DataFrame({name: rows[name] for name in _CALL_COLUMNS})

    def neighbors(self, top: int = 10) -> pd.DataFrame:
        check_top(top)
        return neighbour_rows(self._lake, self.sample_ids, self.ranks, self._vectors, self._similarity, top)

    def genes(self, top: int = 20) -> pd.DataFrame:
        """`contribution` is the gene's share of all that draws the sample towards the concept's samples."""
        samples, concepts = self._called()
        check_top(top)
        genes, symbols, contributions = self._genes_behind(samples, concepts, top)
        found = calls, _ = np.nonzero(contributions > 0)
        return self._rows(samples[calls], concepts[calls]).assign(
            gene_id=self._model.universe[genes[found]],
            symbol=symbols[found],
            contribution=contributions[found],
            rank=self.ranks[samples[calls], genes[found]],
            mean_rank=self._model.load("mean_ranks")[genes[found]],
        )

    def primary_sites(self, biopsy_site: str | None = None, top: int = 5) -> pd.DataFrame:
        """Tissues best first, confident or not. One that lies within or around a better one is skipped."""
        tissues, below = self._model.scorer.named(ANATOMY)
        related = below | below.T | np.eye(len(tissues), dtype=bool)
        excluded = self._around(biopsy_site, tissues) if biopsy_site else np.zeros(len(tissues), bool)
        check_top(top)
        picks = []
        for sample, order in enumerate(self._scores.order(tissues)):
            taken, rank = excluded.copy(), 0
            for tissue in order:
                if rank < top and not taken[tissue]:
                    rank += 1
                    picks.append((sample, tissues[tissue], rank))
                    taken |= related[tissue]
        samples, concepts, ranks = np.array(picks, int).reshape(-1, 3).T
        confident = self._scores.confident[samples, concepts]
        return self._scored(samples, concepts).assign(rank=ranks, confident=confident)

    def _rows(self, samples: np.ndarray, concepts: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "sample_id": self.sample_ids[samples],
                "concept_id": self._concepts["concept_id"].to_numpy()[concepts],
                "concept": self._concepts["name"].to_numpy()[concepts],
            }
        )

    def _scored(self, samples: np.ndarray, concepts: np.ndarray) -> pd.DataFrame:
        score, fpr = self._scores.score[samples, concepts], self._scores.fpr[samples, concepts]
        return self._rows(samples, concepts).assign(score=score, fpr=fpr)

    @_Kept
    def _order(self) -> np.ndarray:
        return nearest_first(self._similarity)

    @_Kept
    def _scores(self) -> Scores:
        return self._model.scorer.judge(self._model.scorer.evidence(self._similarity))

    @property
    def _verdicts(self) -> pd.DataFrame | None:
        return self.identified.verdicts if self._model.files.identity else None

    @_Kept
    def _calls(self) -> pd.DataFrame:
        if (verdicts := self._verdicts) is None:
            return called(self._concepts, self._scores, None)
        needed = concepts_to_score(self._model, verdicts)
        return called(
            self._concepts, self._model.scorer.scores_of(needed, self._similarity, self._order), verdicts
        )

    def _called(self) -> tuple[np.ndarray, np.ndarray]:
        """The sample and concept of each call that is one of the reference's concepts."""
        calls = self._calls[self._calls["row"] != NO_CALL]
        return calls["sample"].to_numpy(), calls["row"].to_numpy()

    def _nearest(self, count: int) -> np.ndarray:
        return self._order[:, : min(count, int((~self._model.contradicted).sum()))]

    def _genes_behind(self, samples: np.ndarray, concepts: np.ndarray, top: int) -> tuple[np.ndarray, ...]:
        """Calls x top: places in the universe, symbols and shares. Only genes above their mean count."""
        model, metric = self._model, self._model.space.metric
        contributions = model.loadings(concepts)
        contributions *= np.maximum(metric.deviations(self.ranks), 0, dtype=np.float32)[samples]
        best, totals = ascending_order(-contributions, top), contributions.sum(axis=1, keepdims=True)
        symbols = self._lake.cached(
            "metric_symbols", lambda: self._lake.gene_index.symbols(model.universe[metric.genes])
        )
        shares = np.take_along_axis(contributions, best, axis=1) / np.maximum(totals, 1e-30)
        return metric.genes[best], symbols[best], shares

    def _around(self, site: str, tissues: np.ndarray) -> np.ndarray:
        """Which of the tissues are the site, or lie within or around it."""
        ontology = self._lake.ontology
        concept = resolve_term(self._lake, site)
        if concept is None or ontology.kind(concept) != ANATOMY:
            raise InputError(f"The lake's ontologies have no tissue called {site!r}.")
        ids = self._concepts["concept_id"].to_numpy()[tissues]
        around = ontology.ancestors(concept) | {concept}
        return np.array([other in around or concept in ontology.ancestors(other) for other in ids], bool)
