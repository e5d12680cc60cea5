"""One reader for each data set. Each lists jobs, and a job returns one unquantised song."""

from collections.abc import Callable, Iterator
from pathlib import Path

from train.corpus import Song
from train.datasets import classical, performances, pop909, vgmidi

SOURCES: dict[str, Callable[[Path], Iterator[Callable[[], Song]]]] = {
    "emopia": performances.emopia,
    "pianist8": performances.pianist8,
    "pop1k7": performances.pop1k7,
    "pop909": pop909.songs,
    "vgmidi": vgmidi.songs,
    "classical": classical.songs,
}
"""By the name of the data set's folder."""
