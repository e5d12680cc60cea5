"""The variation paper's batches: a theme and a variation in REMI, joined by a separator."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, product
from typing import NamedTuple

import numpy as np
import torch

from core.errors import InputError
from core.learn.grouping import grouped
from core.learn.song import Song
from core.models import remi
from core.models.network import Network
from core.models.variation import VariationConfig, VariationTransformer
from core.music.metre import Ints
from core.music.piece import DEFAULT_QPM
from train.corpus import PAIRS_NAME
from train.recipe import Batch, Recipe
from train.tvar import families_of

TRANSPOSITIONS, PACES = range(-4, 5), (0.8, 0.9, 1.0)


class Pair(NamedTuple):
    source: str
    theme: list[Ints]
    variation: list[Ints]
    """Both have as many measures."""
    qpm: float

    def row(self, first: int, budget: int, shift: int, paces: tuple[float, float]) -> Ints:
        """As many whole measures as fit the budget on both sides, and at least one."""
        sides = self.theme[first:], self.variation[first:]
        sizes = np.cumsum([list(map(len, side)) for side in sides], 1).max(0)
        count = max(int(sizes.searchsorted(budget, "right")), 1)
        qpms = self.qpm * paces[0], self.qpm * paces[1]
        tokens = remi.row(sides[0][:count], sides[1][:count], qpms)
        moved = (tokens + shift).clip(remi.PITCH, remi.VELOCITY - 1)
        return np.where(remi.is_pitch(tokens), moved, tokens)


def pairs_of(songs: list[Song]) -> list[Pair]:
    pairs = []
    for source, group in groupby(songs, lambda song: song.source):
        for _, theme, variations in families_of(group):
            measures = remi.measures_of(theme)
            for variation in variations:
                shared = [measure for measure in measures if measure.stop <= variation.end]
                old, new = ([remi.encode(p.notes, m) for m in shared] for p in (theme, variation))
                pairs += [Pair(source, old, new, theme.qpm or DEFAULT_QPM)] if shared else []
    return pairs


def augmentations(source: str) -> list[tuple[int, tuple[float, float]]]:
    """A POP909 pair shares its tempo, which gives 27 rows. Any other gives 81."""
    paces = [(a, b) for a, b in product(PACES, PACES) if a == b or source != "pop909"]
    return list(product(TRANSPOSITIONS, paces))


@dataclass(frozen=True, kw_only=True)
class VariationRecipe(Recipe):
    """Sections from anywhere in a pair, each with one of the paper's augmentations."""

    network: type[Network] = VariationTransformer
    sizes: VariationConfig
    corpus: str = PAIRS_NAME
    needs: str = "pairs of a theme and a variation"
    copying: bool = False
    """Whether each passage follows itself. A small model then learns to look at the theme,
    which on real pairs alone takes it far longer."""

    def build(self, songs: list[Song], start: Network | None) -> Network:
        model = VariationTransformer(self.sizes)
        if start:
            if replace(start.config, temperature=self.sizes.temperature) != self.sizes:
                raise InputError("those weights are of another system, or of another size")
            model.load_state_dict(start.state_dict())
        return model

    def batches(
        self, model: Network, songs: list[Song], rng: np.random.Generator
    ) -> Iterator[Batch]:
        for rows in self._groups(pairs_of(songs), rng):
            tokens = np.full((len(rows), max(map(len, rows))), remi.PAD)
            for padded, row in zip(tokens, rows, strict=True):
                padded[: len(row)] = row
            yield Batch(int(remi.is_pitch(tokens).sum()), (torch.from_numpy(tokens),))

    def _groups(self, pairs: list[Pair], rng: np.random.Generator) -> Iterator[list[Ints]]:
        choices = {source: augmentations(source) for source in self.sources}
        weights = np.array([len(pair.theme) * self.sources[pair.source] for pair in pairs])

        def rows() -> Iterator[Ints]:
            while True:
                for index in rng.choice(len(pairs), 1024, p=weights / weights.sum()):
                    pair, options = pairs[index], choices[pairs[index].source]
                    if self.copying:
                        pair = pair._replace(theme=pair.variation)
                    first = int(rng.integers(max(len(pair.theme) - 1, 1)))
                    yield pair.row(first, self.sizes.section, *options[rng.integers(len(options))])

        return grouped(rows(), len, self.batch_words)


@dataclass(frozen=True, kw_only=True)
class PaperVariationRecipe(VariationRecipe):
    """The paper's own diet: every pair's opening, under every augmentation, in every epoch."""

    epochs: int = 10

    @property
    def _batch_rows(self) -> int:
        return max(self.batch_words // (2 * self.sizes.section), 1)

    def length(self, songs: list[Song]) -> int:
        rows = sum(len(augmentations(pair.source)) for pair in pairs_of(songs))
        return self.epochs * -(-rows // self._batch_rows)

    def pace(self, share: float) -> float:
        """Halved after five epochs of the ten."""
        return 1 if share < 0.5 else 0.5

    def _groups(self, pairs: list[Pair], rng: np.random.Generator) -> Iterator[list[Ints]]:
        rows = [(pair, option) for pair in pairs for option in augmentations(pair.source)]
        while True:
            order = rng.permutation(len(rows))
            for first in range(0, len(rows), self._batch_rows):
                chosen = (rows[index] for index in order[first : first + self._batch_rows])
                yield [pair.row(0, self.sizes.section, *option) for pair, option in chosen]
