"""Means whose intervals allow for the choice of both listeners and pieces."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import stdtrit

DRAWS = 2_000
LEVEL = 0.95


class Estimate(NamedTuple):
    mean: float
    low: float = np.nan
    high: float = np.nan


class Bootstrap:
    """Resamples listeners and groups independently: Owen's (2007) pigeonhole bootstrap.

    With a handful of either, percentiles would be too narrow. So an interval is the mean, plus or
    minus the bootstrap's standard error times Student's t for whichever are fewer.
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
        sums, counts = (
            ((csr_array((cells, (columns, rows)), shape) @ by_listener) * by_group).sum(0)
            for cells in (values, np.ones(len(values)))
        )
        error = np.std(sums[counts > 0] / counts[counts > 0])
        fewest = min(size for size in sizes if size > 1)
        half = float(error * stdtrit(fewest - 1, (1 + LEVEL) / 2))
        return Estimate(mean, mean - half, mean + half)
