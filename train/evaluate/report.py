"""Tables of means with their intervals."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np
from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table

Item = TypeVar("Item")


def new_table(title: str, *columns: str) -> Table:
    caption = "Means, with half the width of a 95% bootstrap interval."
    return Table(*columns, title=title, caption=caption, box=box.MARKDOWN)


def estimate(samples: Sequence[float | Sequence[float]], digits: int, scale: float = 1) -> str:
    """A mean and its interval. A sample may be a list, such as a pair's bars: lists are pooled for
    the mean, and resampled whole for the interval."""
    sums = np.array([np.sum(sample) for sample in samples])
    sizes = np.array([np.size(sample) for sample in samples])
    if not sizes.sum():
        return "none"
    draws = np.random.default_rng(0).integers(len(sums), size=(1000, len(sums)))
    low, high = np.percentile(sums[draws].sum(1) / sizes[draws].sum(1).clip(1), [2.5, 97.5])
    return f"{scale * sums.sum() / sizes.sum():.{digits}f} ± {scale * (high - low) / 2:.{digits}f}"


def tracked(items: Sequence[Item], label: str) -> Iterable[Item]:
    return track(items, label, console=Console(stderr=True), transient=True)
