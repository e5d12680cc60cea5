"""The studio model's diet."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from core.learn.batches import studio_batches
from core.learn.habits import Habit, find_habits
from core.learn.song import Song
from core.models.network import Network
from core.models.words import PITCH, REST
from train.batches.drawing import draw_songs
from train.contrast import set_apart
from train.recipe import Batch, Recipe


class StudioRecipe(Recipe):
    deepens = True

    def build(self, songs: list[Song], start: Network | None) -> Network:
        """A shallower start gains blocks on top, which at first change nothing."""
        if start is None or start.config.layers >= self.sizes.layers:
            return super().build(songs, start)
        deeper = self.network(replace(start.config, layers=self.sizes.layers))
        deeper.load_state_dict(start.state_dict(), strict=False)
        return deeper

    def batches(
        self, model: Network, songs: list[Song], rng: np.random.Generator
    ) -> Iterator[Batch]:
        for tensors in studio_batches(draw_songs(songs, self.sources, rng), self.batch_words, rng):
            yield Batch(int((tensors.words[..., PITCH] != REST).sum()), tensors)

    def habits(self, songs: list[Song]) -> dict[str, list[Habit]]:
        return set_apart(find_habits(songs))
