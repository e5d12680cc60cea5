"""Group examples of like length, so that little of a batch is padding."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

Example = TypeVar("Example")

POOL_BATCHES = 12
"""Examples are sorted by length among about this many batches."""


def grouped(
    examples: Iterator[Example],
    length: Callable[[Example], int],
    batch_words: int,
    rng: np.random.Generator,
) -> Iterator[list[Example]]:
    """Groups that hold about `batch_words` words once they are padded."""
    while True:
        pool, words = [], 0
        while words < POOL_BATCHES * batch_words:
            pool.append(next(examples))
            words += length(pool[-1])
        groups: list[list[Example]] = [[]]
        for example in sorted(pool, key=length, reverse=True):
            group = groups[-1]
            if group and (len(group) + 0.5) * length(group[0]) > batch_words:
                groups.append([])
            groups[-1].append(example)
        if len(groups) > 1 and len(groups[-1]) * length(groups[-1][0]) < batch_words / 2:
            groups[-2:] = [groups[-2] + groups[-1]]
        for index in rng.permutation(len(groups)):
            yield groups[index]
