"""The judge's batches: runs of notes, some of them masked, with their song's style."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from core.learn.batches import padded
from core.learn.grouping import grouped
from core.learn.song import Song
from core.models.judge import ABSENT, FIELDS, judged_words
from core.models.network import Network
from core.music.metre import Ints
from core.styles import STYLES
from train.batches.drawing import draw_songs
from train.recipe import Batch, Recipe

MASKED = 0.15
"""As in BERT, eight in ten of these are hidden, one is another word and one is left as it is."""


@dataclass(frozen=True, kw_only=True)
class JudgeRecipe(Recipe):
    run_notes: tuple[int, int]
    """The fewest and the most."""

    def batches(
        self, model: Network, songs: list[Song], rng: np.random.Generator
    ) -> Iterator[Batch]:
        drawn = draw_songs(songs, self.sources, rng)
        examples = (_example(song, int(rng.integers(*self.run_notes)), rng) for song in drawn)
        for group in grouped(examples, lambda example: len(example[0]), self.batch_words):
            words, hidden, styles = zip(*group, strict=True)
            tensors = padded(words, ABSENT), padded(hidden, ABSENT), torch.tensor(styles)
            yield Batch(sum(map(len, words)), tensors)


def _example(song: Song, count: int, rng: np.random.Generator) -> tuple[Ints, Ints, int]:
    """A song's exact key and tempo would give it away, so both are moved a little."""
    notes = song.piece.notes
    count = min(count, len(notes))
    start = rng.integers(len(notes) - count + 1)
    run = song.piece.with_notes(notes[start : start + count]).transposed(int(rng.integers(-3, 4)))
    words = judged_words(run, stretch=rng.lognormal(0, 0.07))

    luck = rng.random(len(words)) / MASKED
    luck[rng.integers(len(words))] = 0
    shown = np.where(luck[:, None] < 0.9, rng.permutation(words), words)
    shown[luck < 0.8] = list(FIELDS.values())
    hidden = np.where(luck[:, None] < 1, words, ABSENT)
    return shown, hidden, STYLES.index(song.style) if song.style in STYLES else ABSENT
