"""Write one take, word by word. Its rules are masks on the model's choices."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from core.generate.heat import Heat
from core.generate.plan import Plan
from core.generate.restraint import NATS_A_BIN, Restraint
from core.generate.rules import KEYS, SHORTEST_GAP, Mask, Rules, Timetable
from core.measure.originality import COPIED_BARS, shipped_index
from core.measure.texture import CLASHES
from core.models.brief import Cues
from core.models.words import (
    LENGTHS,
    MAX_GAP,
    REST,
    STEP,
    STEPS_PER_QUARTER,
    encode,
    length_classes,
    onset_steps,
)
from core.music.joining import later
from core.music.metre import Floats
from core.music.notes import HIGHEST, LOWEST, PLAYED, Notes, edited, make_notes, places

ORNAMENT_REACH = 4
"""Semitones that an ornament may lie from its place, and from the notes beside it."""
THIRD = 4
GAP_HEAT, LENGTH_HEAT = Heat(1.0, 0.97), Heat(0.9, 0.9)


@dataclass
class _Tune:
    """The latest note of the top line, as far as that can be told while writing."""

    pitch: int = REST
    step: int = 0
    strikes: int = 0
    move: int = 0
    """The semitones by which it came to this pitch."""

    def hear(self, pitch: int, step: int, surely: bool) -> None:
        """A note well below the tune is accompaniment, unless the tune has long been silent."""
        if surely or pitch >= self.pitch - 7 or step >= self.step + 4 * STEPS_PER_QUARTER:
            self.strikes = self.strikes * (pitch == self.pitch) + 1
            self.move = pitch - self.pitch or self.move
            self.pitch, self.step = pitch, step

    def lean(self, logits: Floats, rules: Rules) -> None:
        """Away from its last pitch and, after a step or a third, on by a step the same way."""
        logits[self.pitch] -= rules.fatigue * self.strikes
        if 0 < abs(self.move) <= THIRD:
            onward = self.pitch + np.sign(self.move) * np.array([1, 2])
            logits[onward.clip(0, len(KEYS) - 1)] += rules.momentum


class _Mark(NamedTuple):
    """Where a writer stood between two chords."""

    now: int
    words: int
    notes: int
    tune: _Tune
    clashes: int
    shared: int


class Writer:
    """The state of one take. For each word, call the three `choose` methods and then `write`."""

    def __init__(self, plan: Plan, rng: np.random.Generator) -> None:
        self.plan, self.rng = plan, rng
        grid = plan.frame.grid
        self.table = Timetable(plan.rules, grid)
        self.now = int(grid.barlines[grid.bar_at(self.table.stops[:1] * STEP)[0]]) // STEP
        self.words: list[tuple[int, int, int]] = []
        self.onsets: list[int] = []
        """Each word's step."""
        self._notes: list[tuple[int, int, int, float]] = []
        self._chord: list[int] = []
        self._tune, self._clashes, self._shared = _Tune(), 0, 0
        self._restraint = Restraint(plan.varied, plan.closeness, grid) if len(plan.varied) else None
        self._shift = plan.frame.key.to_white_keys
        self._keyboard = (KEYS - self._shift >= LOWEST) & (KEYS - self._shift <= HIGHEST)
        if len(plan.past):
            self.now = int(self.table.stops[0])
            past = edited(plan.past, pitch=plan.past["pitch"].clip(1, len(KEYS) - 1))
            words = encode(past, -plan.origin, self.now * STEP)
            self.words = list(map(tuple, words.tolist()))
            self.onsets = (onset_steps(words) - plan.origin // STEP).tolist()
            self._notes = past[PLAYED].tolist()
        self.settled = self.now
        """Notes before this step are final. Later ones are written again if they copy."""

    @property
    def finished(self) -> bool:
        return self.settled >= self.plan.frame.end // STEP

    def cues(self, start: int, stop: int) -> Cues[np.ndarray]:
        """For these steps. Where the music returns, its own past is the guide."""
        brief, origin, guides = self.plan.brief, self.plan.origin, []
        for source, first, last in self.plan.returns:
            in_view = first <= stop * STEP and last > start * STEP
            if in_view and source + last - first <= self.now * STEP:
                guides.append(
                    later(self._between(source, source + last - first), origin + first - source)
                )
        if guides:
            brief = replace(brief, guide=np.concatenate(guides))
        return brief.cues(np.arange(start, stop) + origin // STEP)

    def mark(self) -> _Mark:
        return _Mark(
            self.now,
            len(self.words),
            len(self._notes),
            replace(self._tune),
            self._clashes,
            self._shared,
        )

    def rewind(self, mark: _Mark) -> None:
        del self.words[mark.words :], self.onsets[mark.words :], self._notes[mark.notes :]
        self.now, self._tune, self._clashes = mark.now, replace(mark.tune), mark.clashes
        self._shared = mark.shared

    def restraint(self) -> int:
        """Bins by which the closeness control is to be lowered now."""
        written = len(self._notes) - len(self.plan.past)
        return self._restraint.bins(self.now, written, self._shared) if self._restraint else 0

    def has_copied(self, since: int) -> bool:
        """Whether, since this step, it has copied the training music or a phrase of its own."""
        since, now, grid = since * STEP, self.now * STEP, self.plan.frame.grid
        for source, first, last in self.plan.returns:
            if since < last <= now:
                again = later(self._between(source, source + last - first), first - source)
                if np.array_equal(places(again), places(self._between(first, last))):
                    return True
        earliest = grid.barlines[max(int(grid.bar_at(np.array(since))) - COPIED_BARS, 0)]
        stretch = shipped_index().longest_stretch(self._between(earliest, now), grid, self.plan.own)
        return len(stretch) >= COPIED_BARS

    def _between(self, start: int, stop: int) -> Notes:
        first, last = (bisect_left(self._notes, (tick,)) for tick in (start, stop))
        return make_notes(*zip(*self._notes[first:last], strict=True))

    def choose_pitch(self, logits: Floats) -> int:
        now, table, heat = self.now, self.table, self.plan.heat
        if not self.words or not table.open[now]:
            return REST
        if not self._chord and now in table.melody:
            return table.melody[now][0]
        ceiling = self._chord[-1] if self._chord else len(KEYS)
        allowed, due = self._below(ceiling), self._due(ceiling)
        if bins := self.restraint():
            logits[[p for p in range(ceiling) if self._is_the_themes(p)]] -= NATS_A_BIN * bins
        if not self._chord and now in table.ornaments:
            wishes = max(due, default=0) < KEYS, *self._ornament_wishes()
            return heat.draw(logits, _narrowed(allowed, *wishes), self.rng)
        if not self._chord:
            self._tune.lean(logits, self.plan.rules)
        wishes = table.over_bass(now), table.room(now), table.harmony(now), self._sweet(self._chord)
        if not due:
            return heat.draw(logits, _narrowed(allowed, *wishes), self.rng)
        allowed &= np.all(wishes, 0) & (max(due) < KEYS)
        allowed &= len(self._chord) + len(due) < self.plan.rules.max_chord
        allowed[max(due)] = True
        return heat.draw(logits, allowed, self.rng)

    def choose_gap(self, logits: Floats, pitch: int) -> int:
        now, table = self.now, self.table
        if self._due(pitch):
            return 0
        opening = not self.words
        ahead = table.stops[table.stops.searchsorted(now, "left" if opening else "right")] - now
        allowed = np.zeros(MAX_GAP + 1, bool)
        reach = min(ahead, MAX_GAP) + 1
        allowed[:reach] = table.open[now : now + reach]
        if not opening:
            allowed[: 1 if pitch == REST else min(SHORTEST_GAP, ahead)] = False
        if not allowed.any():
            allowed[MAX_GAP] = True  # into a silence, which goes on with a rest
        if pitch != REST and len(self._chord) + 1 < self.plan.rules.max_chord:
            under = self._below(pitch) & self._sweet([*self._chord, pitch])
            allowed[0] = (under & table.room(now) & table.harmony(now)).any()
        return GAP_HEAT.draw(logits, allowed, self.rng)

    def choose_length(self, logits: Floats, pitch: int) -> int:
        if pitch == REST:
            return 0
        least = int(length_classes(np.array(ticks := self._set_length(pitch) or 0)))
        if ticks and not self._may_linger:
            return least
        return LENGTH_HEAT.draw(logits, np.arange(len(LENGTHS)) >= least, self.rng)

    @property
    def _may_linger(self) -> bool:
        return self.plan.rules.lingers and not self._chord and self.now in self.table.melody

    def write(self, word: tuple[int, int, int], touch: float) -> None:
        pitch, gap, length = word
        if pitch != REST:
            ticks = self._set_length(pitch) or 0
            if not ticks or self._may_linger:
                ticks = max(ticks, int(LENGTHS[length]) * STEP)
            ticks = min(ticks, (self.table.end - self.now) * STEP)
            self._notes.append((self.now * STEP, ticks, pitch, touch))
            self._clashes += any(above - pitch in CLASHES for above in self._chord)
            self._shared += self._is_the_themes(pitch)
            if not self._chord:
                ruled = self.now in self.table.melody or self.now in self.table.ornaments
                self._tune.hear(pitch, self.now, surely=ruled)
        self.words.append(word)
        self.onsets.append(self.now)
        self._chord = [*self._chord, pitch] if gap == 0 and pitch != REST else []
        self.now += gap

    def notes(self) -> Notes:
        """What has been written, in the real key. Velocities are relative to the take's level."""
        notes = self._between(0, self.plan.frame.end)
        return edited(notes, pitch=notes["pitch"] - self._shift)

    def _is_the_themes(self, pitch: int) -> bool:
        return bool(self._restraint and self.now * STEP * 128 + pitch in self._restraint.places)

    def _below(self, pitch: int) -> Mask:
        return self._keyboard & (pitch > KEYS)

    def _set_length(self, pitch: int) -> int | None:
        """The length in ticks that the rules give the note being written, if they do."""
        now, table = self.now, self.table
        if not self._chord and (top := table.melody.get(now) or table.ornaments.get(now)):
            return top[1]
        return table.under.get(now, {}).get(pitch)

    def _due(self, below: int) -> list[int]:
        """The pitches that the rules have yet to add to this chord."""
        return [pitch for pitch in self.table.under.get(self.now, ()) if pitch < below]

    def _sweet(self, chord: list[int]) -> Mask:
        """The keys that may join a chord, given the clashes so far. The theme's always may."""
        sweet = np.ones(len(KEYS), bool)
        if self._clashes >= self.plan.rules.clashes * (len(self._notes) - len(self.plan.past)):
            sour = (pitch - interval for pitch in chord for interval in CLASHES)
            sweet[[pitch for pitch in sour if not self._is_the_themes(pitch)]] = False
        return sweet

    def _ornament_wishes(self) -> tuple[Mask, ...]:
        """Near its place, and moving on from the last note and into the next."""
        table, last = self.table, self._tune.pitch
        place, ticks = table.ornaments[self.now]
        coming, _ = table.melody.get(self.now + ticks // STEP, (REST, 0))
        return (
            np.abs(KEYS - place) <= ORNAMENT_REACH,
            table.room(self.now),
            np.not_equal(KEYS, last),
            np.not_equal(KEYS, coming),
            table.harmony(self.now),
            np.abs(KEYS - last) <= ORNAMENT_REACH,
            np.abs(KEYS - coming) <= ORNAMENT_REACH,
        )


def _narrowed(allowed: Mask, *wishes: Mask) -> Mask:
    """Grant each wish in turn, unless it would leave nothing to choose."""
    for wish in wishes:
        if (allowed & wish).any():
            allowed = allowed & wish
    return allowed
