"""Group examples of like length, so that little of a batch is padding."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Example = TypeVar("Example")


def rounded_up(length: int, step: int) -> int:
    return math.ceil(length / step) * step


def grouped(
    examples: Iterable[Example], length: Callable[[Example], int], batch_words: int, step: int = 16
) -> Iterator[list[Example]]:
    """Groups that hold about `batch_words` words, once each is padded to a multiple of `step`."""
    waiting = defaultdict(list)
    for example in examples:
        size = rounded_up(length(example), step)
        waiting[size].append(example)
        if (len(waiting[size]) + 0.5) * size > batch_words:
            yield waiting.pop(size)
