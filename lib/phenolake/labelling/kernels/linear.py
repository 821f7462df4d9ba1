"""Linear scores of samples that may lack genes."""

from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np

_ROWS_IN_CACHE = 32


@dataclass(frozen=True)
class Linear:
    """Each score is (values - its origin) . the row of `slopes` that `slope_of` gives, + its intercept."""

    slopes: np.ndarray
    origins: np.ndarray
    slope_of: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def joined(cls, parts: "list[Linear]") -> "Linear":
        firsts = np.cumsum([0, *(len(part.slopes) for part in parts)])
        shifted = [
            astuple(replace(part, slope_of=part.slope_of + first))
            for part, first in zip(parts, firsts, strict=False)
        ]
        return cls(*map(np.concatenate, zip(*shifted, strict=True)))

    def only(self, kept: np.ndarray) -> "Linear":
        used, slope_of = np.unique(self.slope_of[kept], return_inverse=True)
        return Linear(self.slopes[used], self.origins[kept], slope_of, self.intercepts[kept])

    def scores(self, values: np.ndarray) -> np.ndarray:
        """Samples x scores, in float64.

        The genes that a sample has stand in for those that it lacks, so that lacking genes does not look normal.
        """
        missing, slopes = np.isnan(values), self.slopes.astype(float)
        gaps, products = np.flatnonzero(missing.any(axis=0)), np.empty((len(values), len(slopes)))
        for start in range(0, len(values), _ROWS_IN_CACHE):
            rows = slice(start, start + _ROWS_IN_CACHE)
            filled = values[rows].astype(float)
            if len(gaps):
                np.copyto(filled, 0, where=missing[rows])
            products[rows] = filled @ slopes.T
        scores = products[:, self.slope_of] - self._offsets
        lacks, lacked = missing[:, gaps].astype(float), slopes[:, gaps]
        scores += lacks @ (lacked[self.slope_of] * self.origins[:, gaps]).T
        kept = 1 - lacks @ lacked.T**2 / np.maximum(np.vecdot(slopes, slopes), 1e-300)
        return scores / np.maximum(kept, 0.25)[:, self.slope_of] + self.intercepts

    @cached_property
    def _offsets(self) -> np.ndarray:
        pairs = zip(self.slope_of, self.origins, strict=True)
        return np.array([self.slopes[slope].astype(float) @ origin for slope, origin in pairs])
