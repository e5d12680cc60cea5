"""Means whose intervals allow for the choice of both listeners and pieces."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import stdtrit

from core.music.metre import Floats

DRAWS = 2_000
LEVEL = 0.95


class Estimate(NamedTuple):
    mean: float
    low: float = np.nan
    high: float = np.nan


class Bootstrap:
    """Resamples listeners and groups independently: Owen's (2007) pigeonhole bootstrap.

    Resampling either counts the noise of single ratings once, and resampling both counts it three
    times, so the three variances are combined to count it once. With a handful of groups,
    percentiles would be too narrow, so an interval is the standard error times Student's t for
    whichever are fewer.
    """

    def __init__(self, listeners: ArrayLike, groups: ArrayLike, draws: int = DRAWS) -> None:
        rng = np.random.default_rng(0)
        self._ids = np.unique(listeners), np.unique(groups)
        self._weights = [
            np.ascontiguousarray(rng.multinomial(n, np.ones(n) / n, draws).T, np.float64)
            for n in map(len, self._ids)
        ]

    def estimate(self, listeners: ArrayLike, groups: ArrayLike, values: ArrayLike) -> Estimate:
        values = np.asarray(values, np.float64)
        rows, columns = map(np.searchsorted, self._ids, (np.asarray(listeners), np.asarray(groups)))
        mean, sizes = float(values.mean()), [len(np.unique(index)) for index in (rows, columns)]
        if sizes[0] < 2:
            return Estimate(mean)
        shape = len(self._ids[1]), len(self._ids[0])
        by_listener, by_group = self._weights
        cells = [csr_array((v, (columns, rows)), shape) for v in (values, np.ones(len(values)))]
        drawn = [cell @ by_listener for cell in cells]  # [groups, draws]
        of_listeners = _variance(*(sums.sum(0) for sums in drawn))
        of_groups = _variance(*(cell.sum(1) @ by_group for cell in cells))
        of_both = _variance(*((sums * by_group).sum(0) for sums in drawn))
        noise = max(of_both - of_listeners - of_groups, 0)
        parts = [
            v * n / (n - 1) for v, n in zip((of_listeners, of_groups), sizes, strict=True) if n > 1
        ]
        error = np.sqrt(max(sum(parts) - noise, *parts))
        fewest = min(size for size in sizes if size > 1)
        half = float(error * stdtrit(fewest - 1, (1 + LEVEL) / 2))
        return Estimate(mean, mean - half, mean + half)


def _variance(sums: Floats, counts: Floats) -> float:
    return float(np.var(sums[counts > 0] / counts[counts > 0]))
