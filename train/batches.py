"""Draw examples in the preset's proportions, and batch those of like length."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from core.models.brief import Cues
from core.models.words import PITCH, REST
from core.styles import EMOTIONS, PIANISTS
from train.corpus import Song
from train.examples import Example, cut_example
from train.presets import Preset

POOL_BATCHES = 12
"""Examples are sorted by length among about this many batches."""


class Batch(NamedTuple):
    words: Tensor
    velocities: Tensor
    cues: Cues[Tensor]

    @property
    def notes(self) -> int:
        return int((self.words[..., PITCH] != REST).sum())

    def to(self, device: torch.device) -> Self:
        cues = Cues(*(cue.to(device) for cue in self.cues))
        return type(self)(self.words.to(device), self.velocities.to(device), cues)


def collate(examples: list[Example]) -> Batch:
    def padded(arrays: tuple[np.ndarray, ...], value: float = 0) -> Tensor:
        return pad_sequence([torch.from_numpy(array) for array in arrays], True, value)

    words, velocities, cues = zip(*examples, strict=True)
    return Batch(
        padded(words),
        padded(velocities, np.nan).float(),
        Cues(*map(padded, zip(*cues, strict=True))),
    )


def _odds(songs: list[Song], preset: Preset) -> np.ndarray:
    """Each source gets its share. Within it styles even out, and longer songs come up more."""
    weights = np.array([len(song.piece.notes) ** 0.7 for song in songs])
    styles, sources = defaultdict(list), defaultdict(list)
    for index, song in enumerate(songs):
        styles[song.source, song.style].append(index)
        sources[song.source].append(index)
    for (_, style), members in styles.items():
        weights[members] /= weights[members].sum() ** (1 if style in EMOTIONS + PIANISTS else 0.5)
    for source, members in sources.items():
        weights[members] *= preset.sources[source] / weights[members].sum()
    return weights / weights.sum()


def draw_examples(songs: list[Song], preset: Preset, rng: np.random.Generator) -> Iterator[Example]:
    cumulative = _odds(songs, preset).cumsum()
    while True:
        task = rng.choice(list(preset.tasks), p=list(preset.tasks.values()))
        for _ in range(8):
            song = songs[cumulative[:-1].searchsorted(rng.random())]
            if example := cut_example(song, task, rng):
                yield example
                break


def draw_batches(songs: list[Song], preset: Preset, seed: tuple[int, ...]) -> Iterator[Batch]:
    rng = np.random.default_rng(seed)
    examples = draw_examples(songs, preset, rng)
    while True:
        pool, words = [], 0
        while words < POOL_BATCHES * preset.batch_words:
            pool.append(next(examples))
            words += len(pool[-1].words)
        groups: list[list[Example]] = [[]]
        for example in sorted(pool, key=lambda example: -len(example.words)):
            group = groups[-1]
            if group and (len(group) + 0.5) * len(group[0].words) > preset.batch_words:
                groups.append([])
            groups[-1].append(example)
        if len(groups) > 1 and len(groups[-1]) * len(groups[-1][0].words) < preset.batch_words / 2:
            groups[-2:] = [groups[-2] + groups[-1]]
        for index in rng.permutation(len(groups)):
            yield collate(groups[index])
