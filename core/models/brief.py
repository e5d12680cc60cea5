"""A brief is everything known before a note is written; cues are how the model reads it.

A theme does not precede its variation as a prompt. At every onset the model is shown what the
theme does at that moment and just after, so a theme costs no steps and may be of any length.
"""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from core.models.controls import EDGES, Controls
from core.models.profile import NO_PROFILE
from core.models.words import MAX_GAP, STEP, STEPS_PER_QUARTER, length_classes
from core.music.harmony import NO_CHORDS, QUALITIES, Chords
from core.music.melody import top_line
from core.music.metre import Floats, Grid, Ints
from core.music.notes import Notes, make_notes, tops

Array = TypeVar("Array")

STRUCK = 6
"""How many notes of a guide's chord the model sees: the top five and the lowest."""
NEARBY_PITCHES = ("melody", "next_melody", "last_top", "last_bottom", "next_top", "next_bottom")
LANDMARKS = ("to_beat", "to_barline", "to_guide", "to_second_guide", "to_melody", "to_chord")
FAR = MAX_GAP + 1
"""The distance to a landmark that no gap can reach."""
_HORIZON = 2 * MAX_GAP
_CHORD_TONES = np.array([(*tones, -1)[:4] for tones in QUALITIES.values()])

FEATURE_SIZES = {
    **{name: len(edges) + 1 for name, edges in EDGES.items()},
    "place_in_beat": 72,
    "beat_weight": 6,
    "beat_in_bar": 8 * 8,
    **dict.fromkeys(("to_guide", "to_melody", "since_melody", "to_chord"), FAR + 1),
    **dict.fromkeys((*NEARBY_PITCHES, "struck"), 128),
    **dict.fromkeys(("root", "bass", "chord_tone", "next_bass", "next_chord_tone"), 12),
}
FEATURE_STARTS = dict(
    zip(FEATURE_SIZES, accumulate(FEATURE_SIZES.values(), initial=1), strict=False)
)
FEATURES = 1 + sum(FEATURE_SIZES.values())
"""Rows in the table of features. Row 0 stands for anything not given."""


class Cues(NamedTuple, Generic[Array]):
    """What the model is told at each of T onsets."""

    features: Array
    """[T, F] rows of the table of features. The first is the style's."""
    struck: Array
    """[T, STRUCK] pitches that the guide strikes now, from the top down, then zeros."""
    struck_lengths: Array
    nearby: Array
    """[T, len(NEARBY_PITCHES)], 0 where there is none."""
    landmarks: Array
    """[T, len(LANDMARKS) + 1] distances in steps; the last is the one back to the beat."""
    clock: Array
    """[T, 2] the time in quarters and in bars."""
    profile: Array


@dataclass(frozen=True, eq=False)
class Brief:
    """All pitches are in C major or A minor, and all onsets are quantised."""

    grid: Grid
    controls: Controls
    guide: Notes = field(default_factory=make_notes)
    chords: Chords = field(default_factory=NO_CHORDS.copy)
    profile: Floats = field(default_factory=NO_PROFILE.copy)
    """One for the whole, or a row for each bar."""

    @property
    def profiles(self) -> Floats:
        """A row for each bar."""
        return np.broadcast_to(self.profile, (len(self.grid.barlines) - 1, len(NO_PROFILE)))

    def cues(self, steps: Ints) -> Cues[np.ndarray]:
        ticks = steps * STEP
        bar, beat = self.grid.bar_at(ticks), self.grid.beat_at(ticks)
        seen = {
            **{name: bins[bar] for name, bins in self._control_bins.items()},
            **self._metre_at(ticks, bar, beat),
            **self._guide_at(ticks),
            **self._melody_at(ticks),
            **self._chords_at(ticks),
        }
        features = [
            np.where(seen[name] < 0, 0, seen[name] + row) for name, row in FEATURE_STARTS.items()
        ]
        distances = np.column_stack([seen[name] for name in (*LANDMARKS, "since_beat")])
        bar_start, bar_end = self.grid.barlines[bar], self.grid.barlines[bar + 1]
        clock = steps / STEPS_PER_QUARTER, bar + (ticks - bar_start) / (bar_end - bar_start)
        return Cues(
            features=np.column_stack(features),
            struck=seen["struck"].clip(0),
            struck_lengths=seen["struck_lengths"],
            nearby=np.column_stack([seen[name] for name in NEARBY_PITCHES]).clip(0),
            landmarks=np.where(distances < 0, FAR, distances),
            clock=np.column_stack(clock).astype(np.float32),
            profile=self._narrow_profiles[bar],
        )

    @cached_property
    def _narrow_profiles(self) -> np.ndarray:
        return self.profiles.astype(np.float32)

    @cached_property
    def _control_bins(self) -> dict[str, Ints]:
        values = np.full((len(EDGES), len(self.grid.barlines) - 1), np.nan)
        rows = dict(zip(EDGES, values, strict=True))
        for name, value in self.controls.items():
            rows[name][:] = value
        return {
            name: np.where(np.isnan(row), -1, EDGES[name].searchsorted(row, side="right"))
            for name, row in rows.items()
        }

    def _metre_at(self, ticks: Ints, bar: Ints, beat: Ints) -> dict[str, Ints]:
        """A position is its beat's weight and its offset in the beat, which suits any metre."""
        grid = self.grid
        since, ahead = (ticks - grid.beats[beat]) // STEP, (grid.beats[beat + 1] - ticks) // STEP
        gone, left = beat - grid.downbeats[bar], grid.downbeats[bar + 1] - beat - 1
        return {
            "since_beat": since,
            "to_beat": ahead,
            "to_barline": _distance(grid.barlines[bar + 1] - ticks),
            "place_in_beat": since.clip(0, 35) + 36 * ((since + ahead) % 9 == 0),
            "beat_weight": 2 * (grid.strong[beat] + (gone == 0).astype(int)) + (left == 0),
            "beat_in_bar": 8 * gone.clip(0, 7) + left.clip(0, 7),
        }

    @cached_property
    def _strikes(self) -> tuple[Ints, Ints, Ints, Ints]:
        """The guide by onset: tick, pitches, lengths, lowest pitch. Padded at both ends."""
        notes, first = self.guide, tops(self.guide)
        row = np.cumsum(first)
        rank = np.minimum(np.arange(len(notes)) - np.flatnonzero(first)[row - 1], STRUCK - 1)
        pitches = np.full((first.sum() + 3, STRUCK), -1)
        lengths, lowest = np.zeros_like(pitches), pitches[:, 0].copy()
        pitches[row, rank], lowest[row] = notes["pitch"], notes["pitch"]
        lengths[row, rank] = length_classes(notes["length"])
        return _padded_times(notes["onset"][first]), pitches, lengths, lowest

    def _guide_at(self, ticks: Ints) -> dict[str, Ints]:
        times, pitches, lengths, lowest = self._strikes
        after, before = times.searchsorted(ticks, side="right"), times.searchsorted(ticks) - 1
        now = np.where(times[after - 1] == ticks, after - 1, 0)
        ahead, behind = times[after] - ticks, ticks - times[before]
        return {
            "struck": pitches[now],
            "struck_lengths": lengths[now],
            "to_guide": _distance(ahead),
            "to_second_guide": _distance(times[after + 1] - ticks),
            "last_top": _if_near(behind, pitches[before, 0]),
            "last_bottom": _if_near(behind, lowest[before]),
            "next_top": _if_near(ahead, pitches[after, 0]),
            "next_bottom": _if_near(ahead, lowest[after]),
        }

    @cached_property
    def _melody(self) -> tuple[Ints, Ints]:
        line = top_line(self.guide)
        return _padded_times(line["onset"]), np.r_[-1, line["pitch"], -1, -1]

    def _melody_at(self, ticks: Ints) -> dict[str, Ints]:
        times, pitches = self._melody
        after = times.searchsorted(ticks, side="right")
        ahead, behind = times[after] - ticks, ticks - times[after - 1]
        return {
            "to_melody": _distance(ahead),
            "since_melody": _distance(behind),
            "melody": _if_near(behind, pitches[after - 1]),
            "next_melody": _if_near(ahead, pitches[after]),
        }

    @cached_property
    def _harmony(self) -> tuple[Ints, Ints]:
        """Each chord's tick, and its bass and four tones, root first. Padded at both ends."""
        intervals = _CHORD_TONES[self.chords["quality"]]
        table = np.full((len(self.chords) + 3, 5), -1)
        table[1:-2, 0] = self.chords["bass"]
        table[1:-2, 1:] = np.where(
            intervals < 0, -1, (self.chords["root"][:, None] + intervals) % 12
        )
        return _padded_times(self.chords["onset"]), table

    def _chords_at(self, ticks: Ints) -> dict[str, Ints]:
        times, table = self._harmony
        after = times.searchsorted(ticks, side="right")
        ahead = times[after] - ticks
        now, coming = table[after - 1], _if_near(ahead[:, None], table[after])
        return {
            "to_chord": _distance(ahead),
            "bass": now[:, 0],
            "root": now[:, 1],
            "chord_tone": now[:, 1:],
            "next_bass": coming[:, 0],
            "next_chord_tone": coming[:, 1:4],
        }


def _padded_times(ticks: Ints) -> Ints:
    never = 1 << 40
    return np.concatenate([[-never], ticks, [never, never]])


def _if_near(ticks_away: Ints, values: Ints) -> Ints:
    return np.where(ticks_away <= _HORIZON * STEP, values, -1)


def _distance(ticks_away: Ints) -> Ints:
    return _if_near(ticks_away, np.minimum(ticks_away // STEP, FAR))
