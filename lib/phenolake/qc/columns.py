"""A small table of arrays. A rebuild checks thousands of small series, on which pandas is all overhead."""

from collections.abc import Callable, Collection, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd


class Columns:
    def __init__(self, **columns: np.ndarray) -> None:
        self.arrays = columns

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Columns":
        return cls(**{str(name): column.to_numpy() for name, column in frame.items()})

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values())))

    def __getitem__(self, name: str) -> np.ndarray:
        return self.arrays[name]

    def assign(self, **columns: np.ndarray) -> "Columns":
        return Columns(**(self.arrays | columns))

    def take(self, rows: np.ndarray) -> "Columns":
        """By row numbers, or by a mask."""
        return Columns(**{name: column[rows] for name, column in self.arrays.items()})

    def row(self, row: int | np.integer) -> Any:
        """Its cells as attributes, and its number as `row`."""
        return SimpleNamespace(row=row, **{name: column[row] for name, column in self.arrays.items()})

    def where(self, chosen: np.ndarray) -> Iterator[Any]:
        return map(self.row, np.flatnonzero(chosen).tolist())

    def groups(self, *names: str) -> list[np.ndarray]:
        return list(groups_of(*map(self.__getitem__, names)).values())


def groups_of(*keys: np.ndarray) -> dict[tuple[Any, ...], np.ndarray]:
    """The rows of each combination of keys, in the order of their first rows."""
    rows: dict[tuple[Any, ...], list[int]] = {}
    for row, key in enumerate(zip(*(key.tolist() for key in keys), strict=True)):
        rows.setdefault(key, []).append(row)
    return {key: np.array(own) for key, own in rows.items()}


def by_group(
    summary: Callable[[np.ndarray], Any], values: np.ndarray, groups: list[np.ndarray]
) -> np.ndarray:
    """For each row, the summary of its group's values."""
    spread = np.empty(len(values))
    for rows in groups:
        spread[rows] = summary(values[rows])
    return spread


def among(values: np.ndarray, wanted: Collection[Any]) -> np.ndarray:
    return np.array([value in wanted for value in values.tolist()], bool)
