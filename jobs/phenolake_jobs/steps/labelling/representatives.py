"""Which samples stand for a large reference in the model: a few each of many series, for every concept."""

import numpy as np
import pandas as pd

from phenolake.stats.membership import Membership
from phenolake.text.kinds import HEALTHY

# Samples of one cohort come together, since weights and checks need to see how a cohort varies.
_BUNCH = 4
_SERIES_TO_VALIDATE = 2
# A rare concept goes as if it had this many more series, so that it gets whole bunches.
_HEAD_START = 16


def choose_representatives(samples: pd.DataFrame, concepts: Membership, most: int) -> np.ndarray:
    """Ascending rows of the reference. They are more than `most` only if it takes more to give each concept two series.

    Each concept visits its series in turn for a bunch of each cohort, at a pace that grows as the root of its number
    of visits. A series' healthy samples come with its others, so that cases keep their own controls.
    """
    series, shuffle = samples["series"].to_numpy(np.int64), _hashes(samples["sample_id"])
    cohort = pd.factorize(series * len(samples) + pd.factorize(samples["labels"])[0])[0]
    turn, place = np.divmod(_places(cohort, shuffle), _BUNCH)
    _, bunch = np.unique(cohort * len(samples) + turn, return_inverse=True)
    leads = place[concepts.members] == 0
    owners, rows = concepts.owners[leads], concepts.members[leads]
    bunches = {
        "concept": owners,
        "turn": turn[rows],
        "size": np.bincount(bunch)[bunch[rows]],
        "from_text": samples["from_text"].to_numpy()[rows],
        "series": _series_order(series, shuffle)[rows],
    }
    visit, position = _visits(pd.DataFrame(bunches))

    n_visits = pd.Series(position).groupby(owners).transform("max").to_numpy() + 1
    pace = np.sqrt(n_visits + _HEAD_START)[:, None]
    due = np.full((bunch.max() + 1, _BUNCH), np.inf)
    np.minimum.at(due, bunch[rows], (position[:, None] + np.arange(_BUNCH) / _BUNCH) / pace)
    priority = due[bunch, place]
    is_healthy = np.array([HEALTHY in labels for labels in samples["labels"]], bool)
    with_its_cases = pd.Series(priority).mask(is_healthy).groupby([series, turn, place]).transform("min")
    priority = np.where(is_healthy, np.fmin(priority, with_its_cases), priority)

    early = np.flatnonzero(position < _SERIES_TO_VALIDATE)
    early = early[np.argsort(shuffle[rows[early]], kind="stable")]
    needed = np.unique(rows[early[np.unique(visit[early], return_index=True)[1]]])
    priority[needed] = -1
    return np.sort(np.lexsort((shuffle, priority))[: max(most, len(needed))])


def _visits(bunches: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """For each bunch of each concept: a number for its visit, and that visit's place among the concept's.

    Within a turn, series with one sample of the concept come last, as it may be mislabelled; and curated ones first.
    """
    grouped = bunches.groupby(["concept", "turn", "series"])
    visits = grouped.agg(size=("size", "sum"), from_text=("from_text", "all")).reset_index()
    in_order = visits.assign(is_lone=visits["size"] == 1).sort_values(
        ["turn", "is_lone", "from_text", "series"]
    )
    visit = grouped.ngroup().to_numpy()
    return visit, in_order.groupby("concept").cumcount().sort_index().to_numpy()[visit]


def _hashes(names: pd.Series) -> np.ndarray:
    return pd.util.hash_array(names.to_numpy(object))


def _places(groups: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Each item's place in its group, from 0."""
    return pd.Series(order).groupby(groups).rank(method="first").to_numpy(np.int64) - 1


def _series_order(series: np.ndarray, shuffle: np.ndarray) -> np.ndarray:
    """By its first sample's hash: a series group's own name may change as others join it."""
    return shuffle[np.unique(series, return_index=True)[1]][series]
