"""Recognising, from values alone, the signatures that were made from a query's own samples."""

import numpy as np

from phenolake.signatures.scoring.kernels.shared_noise import are_one_list, is_cut_from, scores_share_samples
from phenolake.signatures.scoring.search_blocks import SearchBlock

_LEAST_MATCH = 0.15
_MOST_CANDIDATES = 12


def candidates(match: np.ndarray) -> np.ndarray:
    """Of one query's matches, those that are worth a closer look."""
    strong = np.flatnonzero(np.abs(match) >= _LEAST_MATCH)
    sizes = np.abs(match[strong])
    if len(strong) > _MOST_CANDIDATES:
        strong = strong[sizes >= np.partition(sizes, -_MOST_CANDIDATES)[-_MOST_CANDIDATES]]
    return strong[np.argsort(-np.abs(match[strong]), kind="stable")[:_MOST_CANDIDATES]]


def are_own_study(query: SearchBlock, block: SearchBlock) -> np.ndarray:
    """Per row of the block. `query` holds one signature."""
    columns = query.columns_of(block.gene_ids)
    known, listed = columns >= 0, _signs(query, 0)
    mine = np.where(known, _table(query, 0, columns), np.nan) if listed is None else np.empty(0)

    def is_own(row: int) -> bool:
        other_listed = _signs(block, row)
        if listed is not None and other_listed is not None:
            n_shared = abs(int(listed[columns[known]] @ other_listed[known]))
            return are_one_list(n_shared, (int(abs(listed).sum()), int(abs(other_listed).sum())))
        if listed is not None:
            return _is_top_of(np.where(known, listed[columns], 0), _table(block, row))
        if other_listed is not None:
            return _is_top_of(other_listed, mine)
        score, effect = np.stack([mine, _table(block, row)], axis=1)
        common = ~np.isnan(score).any(axis=0)
        return scores_share_samples(score.compress(common, axis=1), effect.compress(common, axis=1))

    return np.array([is_own(row) for row in range(len(block))], bool)


def _is_top_of(listed: np.ndarray, table: np.ndarray) -> bool:
    present = ~np.isnan(table[0])
    return is_cut_from(listed[present], *table[:, present])


def _signs(block: SearchBlock, row: int) -> np.ndarray | None:
    """Per gene, 1 or -1 if the list names it; None for a whole table."""
    lists = block.lists
    for number in np.flatnonzero(lists.rows == row):
        signs, own = np.zeros(len(block.gene_ids)), slice(*lists.starts[number : number + 2])
        signs[lists.genes[own]] = np.sign(lists.weights[own])
        return signs
    return None


def _table(block: SearchBlock, row: int, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
    """-log10 p and, but for its scale and cap, the effect. NaN where a gene is lacking."""
    place = np.searchsorted(block.table_rows, row)
    planes = block.prepared.planes[place]
    weight, centred, vector = planes[:, columns].astype(np.float64)
    score = np.where(weight > 0, np.maximum(centred + block.prepared.mean_score[place], 0), np.nan)
    return np.stack([score, vector / np.maximum(score, 1e-3) if planes[2].any() else score * np.nan])
