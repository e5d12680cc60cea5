"""Make the studio model's batches, each of examples of like length."""

from collections.abc import Iterable, Iterator
from itertools import count, islice
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from core.learn.examples import Example, cut_example
from core.learn.grouping import grouped, rounded_up
from core.learn.song import Song
from core.models.brief import Cues

SIZE_STEP = 32
"""Batches come in few shapes, since in bfloat16 a CPU compiles and keeps kernels for each."""
TASKS = {"compose": 0.47, "vary": 0.35, "arrange": 0.18}
LOSS_WEIGHTS = {"pitch": 1.5, "gap": 1.4, "length": 0.5, "velocity": 0.2}
TRIES = 8
"""Songs in which to look for an example of a task, before another task is drawn."""


class Tensors(NamedTuple):
    words: Tensor
    velocities: Tensor
    cues: Cues[Tensor]

    def to(self, device: torch.device) -> Self:
        cues = Cues(*(cue.to(device) for cue in self.cues))
        return type(self)(self.words.to(device), self.velocities.to(device), cues)


def studio_batches(
    songs: Iterator[Song], batch_words: int, rng: np.random.Generator
) -> Iterator[Tensors]:
    """They mix the model's three tasks. `songs` has no end."""
    tasks = (rng.choice(list(TASKS), p=list(TASKS.values())) for _ in count())
    tries = ((cut_example(song, task, rng) for song in islice(songs, TRIES)) for task in tasks)
    examples = (example for found in tries for example in islice(filter(None, found), 1))
    return map(_stacked, grouped(examples, lambda e: len(e.words), batch_words, SIZE_STEP))


def _stacked(examples: list[Example]) -> Tensors:
    """An example has one profile throughout, which is kept once and broadcast."""
    words, velocities, cues = zip(*examples, strict=True)
    size = rounded_up(len(words[0]), SIZE_STEP)
    *changing, profiles = zip(*cues, strict=True)
    cued = [*(padded(cue, 0, size) for cue in changing), padded(rows[:1] for rows in profiles)]
    return Tensors(padded(words, 0, size), padded(velocities, np.nan, size).float(), Cues(*cued))


def padded(arrays: Iterable[np.ndarray], value: float = 0, least: int = 0) -> Tensor:
    rows = pad_sequence([torch.from_numpy(array) for array in arrays], True, value)
    return F.pad(rows, (0, 0) * (rows.dim() - 2) + (0, max(least - rows.shape[1], 0)), value=value)
