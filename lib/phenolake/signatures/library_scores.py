"""One query's scores against whole libraries: all exact, or rough until some rows are asked for."""

from collections.abc import Iterator

import numpy as np

from phenolake.signatures.kernels.methods import DEFAULT_METHOD
from phenolake.signatures.libraries import VALUES_KEPT, Libraries
from phenolake.signatures.scoring.kernels.shortlists import contenders, largest_passing, margin_for
from phenolake.signatures.scoring.pairs import PAIR_COLUMNS, Columns, Mapper, score_blocks, score_roughly
from phenolake.signatures.scoring.search_blocks import SearchBlock

# Below this, scoring every pair exactly is as quick as reading the best from their files.
_VALUES_WORTH_SKETCHES = 10_000_000
_LARGEST_SHARE_OF_ROWS = 0.05
# A search has one list to get right, and can afford more rows than a screen's query.
_WIDER = 1.5
# How far a rough p may be from the exact one, and a rough FDR.
_P_RATIO = 2
_FDR_RATIO = 1.1


def is_worth_sketches(libraries: Libraries, top: int | None, is_filtered: bool) -> bool:
    """It depends on the question alone, so the same question always gets the same answer."""
    if not all(shelf.is_sketched for shelf in libraries.shelves):
        return False
    if top and top <= _LARGEST_SHARE_OF_ROWS * len(libraries):
        return libraries.n_values > _VALUES_WORTH_SKETCHES
    return is_filtered and libraries.n_values > VALUES_KEPT


class LibraryScores:
    """`pairs` has a value for each row of the libraries."""

    def __init__(
        self,
        query: SearchBlock,
        libraries: Libraries,
        mapper: Mapper,
        method: str | None,
    ) -> None:
        """Without a `method` the scores are rough."""
        self.query, self.libraries, self._mapper = query, libraries, mapper
        self.is_rough = method is None
        self.pairs = self._rough() if method is None else self._exact(method)

    def blocks_of(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, SearchBlock]]:
        """Read some rising rows. Their scores become exact on the way."""
        for own, signatures in self.libraries.signatures(rows):
            block = SearchBlock.of(signatures, self.libraries.spreads[:, own])
            if self.is_rough:
                for name, values in score_blocks(self.query, block).items():
                    self.pairs[name][own] = values[0]
                self.pairs["error"][own], self._is_exact[own] = 0, True
            yield own, block

    def make_exact(self, rows: np.ndarray) -> None:
        if self.is_rough:
            for _ in self.blocks_of(rows[~self._is_exact[rows]]):
                pass

    def shortlist(self, wanted: np.ndarray, sign: int, top: int | None, max_fdr: float | None) -> np.ndarray:
        """Of the wanted rows, those that may be among the best with this sign (0 for any) once they are exact."""
        match, p, is_sure = self.pairs["match"], self.pairs["match_p"], None
        if max_fdr is not None:
            family = self.family()
            wanted = wanted & (p <= _P_RATIO * largest_passing(family, max_fdr * _FDR_RATIO))
            is_sure = p <= largest_passing(family, max_fdr / _FDR_RATIO) / _P_RATIO
        rows = slice(None) if wanted.all() else np.flatnonzero(wanted)
        scores = sign * match[rows] if sign else np.abs(match[rows])
        margins = _WIDER * margin_for(top or 1) * self.pairs["error"][rows]
        found = contenders(scores, margins, top or len(match) + 1, None if is_sure is None else is_sure[rows])
        found = found[scores[found] + margins[found] >= 0]
        found = found if isinstance(rows, slice) else rows[found]
        if not sign and len(found) < (top or np.inf):
            unscored = np.flatnonzero(wanted & np.isnan(match))
            found = np.union1d(found, unscored[np.argsort(self.libraries.fact_rows[unscored])[:top]])
        return found

    def family(self) -> np.ndarray:
        """The p-values, rising."""
        ordered = np.sort(self.pairs["match_p"])
        return ordered[: ordered.searchsorted(ordered.dtype.type("nan"))]

    def _exact(self, method: str = DEFAULT_METHOD) -> Columns:
        batches = [
            score_blocks(self.query, *blocks, method=method, mapper=self._mapper)
            for blocks in self.libraries.all_blocks(self._mapper)
        ]
        return {name: np.concatenate([batch[name][0] for batch in batches]) for name in batches[0]}

    def _rough(self) -> Columns:
        libraries, query = self.libraries, self.query.sketched()
        self._is_exact = np.zeros(len(libraries), bool)
        pairs = {
            name: np.empty(len(libraries), "i4" if name == "n_genes" else "f4")
            for name in (*PAIR_COLUMNS, "error")
        }

        def score(number: int) -> None:
            found = score_roughly(query, libraries.shelves[number].sketched)
            for name in ("match", "match_p", "signed_z", "error"):
                pairs[name][slice(*libraries.starts[number : number + 2])] = found[name][0]

        list(self._mapper(score, range(len(libraries.shelves))))
        return pairs
