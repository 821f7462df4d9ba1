"""Scoring reference samples as if they were new."""

import numpy as np

from phenolake.labelling.kernels.calls import WITNESSES
from phenolake.labelling.kernels.enrichment import Enrichment, nearest_first
from phenolake.labelling.spaces import Space
from phenolake.stats.membership import Membership

_QUERIES_AT_ONCE = 256


def held_out_scores(
    space: Space,
    labels: Enrichment,
    vectors: np.ndarray,
    available: np.ndarray,
    itself: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Score vectors against the mask's samples, each without the sample that `itself` gives for it.

    Returns vectors x concepts enrichment scores, and each vector's nearest samples.
    """
    scores, nearest = [], []
    for rows in np.array_split(np.arange(len(vectors)), -(-len(vectors) // _QUERIES_AT_ONCE)):
        similarity = space.similarity(vectors[rows])
        similarity[:, ~available] = np.nan
        if itself is not None:
            similarity[np.arange(len(rows)), itself[rows]] = np.nan
        order = nearest_first(similarity)
        scores.append(labels.scores(similarity, order))
        nearest.append(order[:, :WITNESSES].copy())
    return np.vstack(scores), np.vstack(nearest)


def training_masks(folds: np.ndarray) -> np.ndarray:
    """(folds + 1) x samples: what each fold is scored against, and last all. A lone series has only itself."""
    return (folds != np.arange(folds.max() + 2)[:, None]) | (folds.max() == 0)


def learnable(concepts: Membership, training: np.ndarray) -> np.ndarray:
    """The concepts that have both members and non-members among the mask's samples."""
    sizes = concepts.of_items(training).sizes
    return (sizes > 0) & (sizes < training.sum())


def score_fold(
    space: Space,
    labels: Enrichment,
    vectors: np.ndarray,
    training: np.ndarray,
    itself: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """`held_out_scores`, with 0 for a concept that the training samples cannot teach, unless every sample has it."""
    scores, nearest = held_out_scores(space, labels, vectors, training, itself)
    sets = labels.samples_of
    scores[:, ~learnable(sets, training) & (sets.sizes < sets.n_items)] = 0
    return scores, nearest
