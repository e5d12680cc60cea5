"""Hold a variation to the closeness that was asked for.

A theme that is easy to predict is kept more than the model was told to keep it. So at each barline
the notes shared so far are counted, and until they are back in line the model is asked for less
and the theme's notes are made less likely. Asking alone hardly moves it off a plain accompaniment.
"""

from bisect import bisect_right

import numpy as np

from core.models.words import STEP
from core.music.metre import Grid
from core.music.notes import Notes, places

GAIN, MOST_BINS = 12, 5
"""Bins of the closeness control, for an excess of one whole bar's notes; and at most."""
NATS_A_BIN = 0.35


class Restraint:
    def __init__(self, theme: Notes, closeness: float, grid: Grid) -> None:
        self.closeness, self.places = closeness, set(places(theme).tolist())
        self._barlines = (grid.barlines // STEP).tolist()
        self._before = theme["onset"].searchsorted(grid.barlines).tolist()
        self._per_bar = len(theme) / len(np.unique(grid.bar_at(theme["onset"])))
        self._bar, self._bins = 0, 0

    def bins(self, step: int, written: int, shared: int) -> int:
        """By how many to lower the control at this step, given the take's notes so far."""
        if not self._barlines[self._bar] <= step < self._barlines[self._bar + 1]:
            self._bar = bisect_right(self._barlines, step) - 1
            excess = shared - self.closeness * (self._before[self._bar] + written) / 2
            self._bins = min(max(round(GAIN * excess / self._per_bar), 0), MOST_BINS)
        return self._bins
