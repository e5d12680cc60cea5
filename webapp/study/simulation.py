"""Simulated opinions with a known effect, and how many listeners it takes to find one."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from functools import cache
from random import Random

import numpy as np

from core.music.metre import Floats, Ints
from webapp.study.allocation import Slot, choose_slots
from webapp.study.analysis.bayes import signed_rank
from webapp.study.study import Content

PIECE, LISTENER, TASTE, NOISE = 0.1, 0.1, 0.06, 0.18
"""Assumed standard deviations, as shares of the scale. Taste is a listener's for one system."""
CONVINCING, POWER, REPEATS = 10, 0.8, 200
SIZES = (6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 65, 80, 100, 130, 160, 200, 300, 500)


@dataclass(frozen=True)
class Panel:
    """A population of listeners, who on average put each system `effect` points above the next."""

    worth: Floats
    """[groups, systems], on the scale."""
    points: int
    rng: np.random.Generator

    @classmethod
    def draw(
        cls, groups: int, systems: int, points: int, effect: float, rng: np.random.Generator
    ) -> "Panel":
        pieces = rng.normal(0, PIECE * (points - 1), (groups, systems))
        pieces -= pieces.mean(0)  # so that the effect holds exactly for these pieces
        ranks = (systems - 1) / 2 - np.arange(systems)
        return cls((1 + points) / 2 + effect * ranks + pieces, points, rng)

    def opinions(self, heard: Ints) -> Floats:
        """[listeners, groups each, systems], given the groups that each listener hears."""
        worth = self.worth[heard]
        listeners, _, systems = worth.shape
        shapes = (listeners, 1, 1), (listeners, 1, systems), worth.shape
        spreads = np.array([LISTENER, TASTE, NOISE]) * (self.points - 1)
        return worth + sum(map(self.rng.normal, (0, 0, 0), spreads, shapes))

    def ratings(self, opinions: Floats) -> Ints:
        return np.rint(opinions).clip(1, self.points).astype(np.int64)


def listeners_needed(content: Content, effect: float, seed: int = 0) -> int | None:
    """The smallest of `SIZES` at which two systems `effect` points apart, on the first question,
    give a convincing one-sided Bayes factor often enough. None if even the largest does not."""
    design, rng, chooser = content.design, np.random.default_rng(seed), Random(seed)
    held: Counter[Slot] = Counter()
    heard = []
    for _ in range(SIZES[-1]):
        held.update(slots := choose_slots(content, held, chooser))
        heard.append([group for group, _ in slots])

    @cache
    def enough(size: int) -> bool:
        found = 0
        for _ in range(REPEATS):
            panel = Panel.draw(len(content.groups), 2, design.questions[0].points, effect, rng)
            opinions = panel.opinions(np.array(heard[:size]))
            if design.trial == "ab":
                differences = -np.sign(np.diff(opinions))
            else:
                differences = -np.diff(panel.ratings(opinions))
            factor = signed_rank(differences.mean((1, 2)), True, design.prior_scale, draws=20)
            found += factor.log > np.log(CONVINCING)
        return found >= POWER * REPEATS

    index = bisect_left(SIZES, True, key=enough)
    return SIZES[index] if index < len(SIZES) else None
