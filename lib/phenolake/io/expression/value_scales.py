"""What kind of values a sample has, judged from that sample alone."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np

Scale: TypeAlias = Literal["counts", "linear", "log", "rankless"]

RANKLESS_REASON = "its values are ratios, gene-centred or all zero, so they have no within-sample ranks"
_HIGHEST_LOG = 30
_HIGHEST_Z = 5
# Abundant in every human tissue, by symbol and Entrez id.
_HOUSEKEEPING = frozenset(
    """
    ACTB=60 ACTG1=71 ALDOA=226 B2M=567 CFL1=1072 COX4I1=1327 EEF1A1=1915 EEF2=1938 EIF1=10209 FTH1=2495
    FTL=2512 GAPDH=2597 HSP90AB1=3326 HSPA8=3312 LDHA=3939 MYL6=4637 NACA=4666 OAZ1=4946 PABPC1=26986
    PPIA=5478 PTMA=5757 RPL13A=23521 RPLP0=6175 RPS18=6222 RPS27A=6233 SRP14=6727 TMSB10=9168 TPT1=7178
    UBB=7314 UBC=7316
    """.replace("=", " ").split()
)
_ENOUGH_HOUSEKEEPING = 12


def value_scales(
    values: np.ndarray, channels: Iterable[str] | None = None, gene_ids: Iterable[str] = ()
) -> np.ndarray:
    """The Scale of each row of samples x genes. Samples with two channels are ratios.

    With `gene_ids`, values around zero are told from ratios far more surely than by their shape alone.
    """
    housekeeping = [index for index, gene in enumerate(gene_ids) if gene in _HOUSEKEEPING]
    scales = np.array([_scale(row, row[housekeeping]) for row in values], object)
    if channels is not None:
        scales[_have_two(channels)] = "rankless"
    return scales


def are_rankless(values: np.ndarray, channels: Iterable[str] | None, gene_ids: Iterable[str]) -> np.ndarray:
    """Where `value_scales` gives "rankless". Few samples need its sort for that."""
    are_ratios = np.zeros(len(values), bool) if channels is None else _have_two(channels)
    doubtful = [place for place, row in enumerate(values) if not _is_plainly_absolute(row)]
    if doubtful:
        are_ratios[doubtful] |= value_scales(values[doubtful], None, gene_ids) == "rankless"
    return are_ratios


def _have_two(channels: Iterable[str]) -> np.ndarray:
    return np.array([count == "2" for count in channels], bool)


def _is_plainly_absolute(sample: np.ndarray) -> bool:
    """Under 1% of it is negative, and its median is not near 1."""
    n_small, n_large = np.count_nonzero(sample < 1.25), np.count_nonzero(sample >= 1.25)
    if not n_small or not n_large:
        return not n_small and np.fmin.reduce(sample, initial=np.inf) < np.fmax.reduce(sample, initial=0)
    half = (n_small + n_large) // 2
    is_off_one = n_small <= half or np.count_nonzero(sample < 0.79) > half
    return bool(is_off_one and 100 * np.count_nonzero(sample < 0) < n_small + n_large)


def _scale(sample: np.ndarray, housekeeping: np.ndarray) -> Scale:
    # Most samples are logs of which under 1% lie near 0 or 1, and that shows without a sort.
    lowest, highest = np.fmin.reduce(sample, initial=np.inf), np.fmax.reduce(sample, initial=-np.inf)
    if lowest < highest <= _HIGHEST_LOG and 100 * np.count_nonzero(sample < 1.25) < np.count_nonzero(
        sample > 0
    ):
        return "log"
    ordered = np.sort(sample[~np.isnan(sample)])
    if not len(ordered) or ordered[0] == ordered[-1] or _is_relative(ordered, housekeeping):
        return "rankless"
    if ordered[-1] <= _HIGHEST_LOG:
        return "log"
    # Averaging a gene's repeated rows leaves a few fractions among counts.
    expressed = ordered[ordered > 0]
    if ordered[0] >= 0 and (expressed == np.rint(expressed)).mean() > 0.9:
        return "counts"
    return "linear" if ordered[-1 - len(ordered) // 2000] > _HIGHEST_LOG else "log"


def _is_relative(ordered: np.ndarray, housekeeping: np.ndarray) -> bool:
    """Whether each gene is measured against its own baseline. A negative value alone proves nothing."""
    shares = np.array([0.01, 0.25, 0.5, 0.75, 0.99])
    low, first, median, third, high = ordered[(shares * len(ordered)).astype(int)].tolist()
    spread = third - first
    around_zero = low < 0 < high and abs(median) <= 1.5 * spread + high / 1000
    around_one = low > 0 and 0.8 < median < 1.25 and third < 2 * first
    # A few high samples pull a gene's linear mean above all the others, so most z-scores lie just below 0.
    is_small = low < 0 and first < 0 and -_HIGHEST_Z < median < _HIGHEST_Z and spread < _HIGHEST_Z
    if not (around_zero or around_one or is_small):
        return False
    housekeeping = housekeeping[~np.isnan(housekeeping)]
    if len(housekeeping) >= _ENOUGH_HOUSEKEEPING:
        lower, middle = np.searchsorted(ordered, np.quantile(housekeeping, [0.25, 0.5])) / len(ordered)
        if middle > 0.9 and lower > 0.75:
            return False
        if is_small:  # Noisy intensities, with low housekeeping genes too, spread far wider.
            # Nuclei have little housekeeping RNA, but like all absolute values they have a floor.
            return bool(middle < 0.6 or first - low > 0.5 * spread)
    if around_one or not around_zero:
        return around_one
    # Ratios peak at zero with a tail on each side. MAS4 has a far longer upper tail, and log counts are flat.
    skew = (high - median) / max(median - low, 1e-30)
    if high - low > 4.2 * spread:
        return skew < 3
    return high - low > 3 * spread and skew < 1.3 and abs(median) < 0.3 * spread
