"""The rules that one take obeys while it is written. They are masks, so they cannot be broken."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from core.models.brief import Brief
from core.models.words import LENGTHS, MAX_GAP, REST, SIZES, STEP
from core.music.metre import Floats, Ints
from core.music.notes import HIGHEST, LOWEST, Notes, make_notes

Mask = NDArray[np.bool_]

MAX_CHORD = 8
SHORTEST_GAP = 3
"""In steps: a 32nd note."""


@dataclass(frozen=True)
class Heat:
    """How boldly one field is drawn."""

    temperature: float
    top_p: float


PITCH_HEAT, GAP_HEAT, LENGTH_HEAT = Heat(0.95, 0.95), Heat(1.0, 0.97), Heat(0.9, 0.9)


@dataclass(frozen=True, eq=False)
class Plan:
    """One take, in C major or A minor."""

    brief: Brief
    strikes: Ints
    """Ticks at which a note has to be struck. The first of them opens the take."""
    shift: int = 0
    """Semitones from the real key to the model's, which move the ends of the keyboard too."""
    silent_bars: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Bars in which nothing is struck."""


class Writer:
    """The state of one take. For each word, call the three `choose` methods in order."""

    def __init__(self, plan: Plan, rng: np.random.Generator) -> None:
        self.plan, self.rng = plan, rng
        grid = plan.brief.grid
        self.end = int(grid.barlines[-1]) // STEP
        self.now = int(grid.barlines[grid.bar_at(plan.strikes[:1])[0]]) // STEP
        self.words: list[tuple[int, int, int]] = []
        self.onsets: list[int] = []
        self.touches: list[float] = []
        self._chord: list[int] = []

        steps = np.arange(self.end + 1)
        bars = grid.bar_at(steps * STEP)
        offsets = steps - grid.barlines[bars] // STEP
        stops = np.union1d(plan.strikes // STEP, self.end)
        self._open = ((offsets % 3 == 0) | (offsets % 4 == 0)) & ~np.isin(bars, plan.silent_bars)
        self._open[: stops[0]] = False
        for crowding in range(1, SHORTEST_GAP):
            self._open[(stops - crowding).clip(0)] = False
        self._open[stops] = True
        self._stops = stops
        keys = np.arange(SIZES[0]) - plan.shift
        self._keyboard = (keys >= LOWEST) & (keys <= HIGHEST)
        self._lowest = LOWEST + plan.shift

    def choose_pitch(self, logits: Floats) -> int:
        if not self.words or not self._open[self.now]:
            return REST
        allowed = self._keyboard.copy()
        if self._chord:
            allowed[self._chord[-1] :] = False
        return self._draw(logits, allowed, PITCH_HEAT)

    def choose_gap(self, logits: Floats, pitch: int) -> int:
        opening = not self.words
        stop = self._stops[self._stops.searchsorted(self.now, "left" if opening else "right")]
        allowed = np.zeros(MAX_GAP + 1, bool)
        reach = min(stop - self.now, MAX_GAP) + 1
        allowed[:reach] = self._open[self.now : self.now + reach]
        if pitch != REST:
            allowed[: min(SHORTEST_GAP, stop - self.now)] = False
        elif not opening:
            allowed[0] = False
        if not allowed.any():
            allowed[MAX_GAP] = True  # into a silence, which goes on with a rest
        if pitch != REST:
            allowed[0] = pitch > self._lowest and len(self._chord) + 1 < MAX_CHORD
        return self._draw(logits, allowed, GAP_HEAT)

    def choose_length(self, logits: Floats, pitch: int) -> int:
        return 0 if pitch == REST else self._draw(logits, LENGTHS > 0, LENGTH_HEAT)

    def write(self, word: tuple[int, int, int], touch: float) -> None:
        pitch, gap, _ = word
        self.words.append(word)
        self.onsets.append(self.now)
        self.touches.append(touch)
        self._chord = [*self._chord, pitch] if gap == 0 and pitch != REST else []
        self.now += gap

    def notes(self) -> Notes:
        """What has been written, in the real key. Velocities are relative to the take's level."""
        pitches, _, lengths = np.array(self.words).T
        struck = pitches != REST
        onsets = np.array(self.onsets)[struck]
        lengths = np.minimum(LENGTHS[lengths[struck]], self.end - onsets)
        touches = np.array(self.touches)[struck]
        return make_notes(onsets * STEP, lengths * STEP, pitches[struck] - self.plan.shift, touches)

    def _draw(self, logits: Floats, allowed: Mask, heat: Heat) -> int:
        """Nucleus sampling among the allowed classes."""
        classes = np.flatnonzero(allowed)
        classes = classes[np.argsort(-logits[classes], kind="stable")]
        totals = np.exp((logits[classes] - logits[classes[0]]) / heat.temperature).cumsum()
        nucleus = totals[totals.searchsorted(heat.top_p * totals[-1])]
        return int(classes[totals.searchsorted(self.rng.random() * nucleus)])
