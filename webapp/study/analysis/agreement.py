"""How far listeners agree."""

import numpy as np
from numpy.typing import ArrayLike


def krippendorff_alpha(units: ArrayLike, ratings: ArrayLike) -> float:
    """For ordinal ratings: 1 is full agreement and 0 is chance. NaN if nothing can disagree.

    `units` says what each rating is of. Those that were rated only once do not count.
    """
    (_, rows), (_, columns) = (np.unique(x, return_inverse=True) for x in (units, ratings))
    counts = np.zeros((rows.max(initial=0) + 1, columns.max(initial=0) + 1))  # [units, values]
    np.add.at(counts, (rows, columns), 1)
    counts = counts[counts.sum(1) > 1]
    totals = counts.sum(0)
    midranks = totals.cumsum() - totals / 2
    distances = np.subtract.outer(midranks, midranks) ** 2
    coincidences = counts.T @ (counts / (counts.sum(1, keepdims=True) - 1))
    expected = totals @ distances @ totals
    observed = (coincidences * distances).sum() * (totals.sum() - 1)
    return float(1 - observed / expected) if expected else np.nan
