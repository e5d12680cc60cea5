"""Fit a style to a theme: its tempo, and its texture around the theme's melody."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from core.generate.form import PHRASE_BARS
from core.generate.habits import USUAL_QPM, Style, draw_habit, style_profile
from core.generate.request import Vary
from core.generate.reworking import Layer
from core.generate.rules import Rules, chord_basses
from core.learn.habits import Habit
from core.models.controls import Controls, Guide, measure_texture
from core.models.profile import NO_PROFILE, PARTS, measure_profile, read_profile
from core.music.harmony import Chords
from core.music.melody import legato, top_line
from core.music.metre import QUARTER, Floats
from core.music.notes import HIGHEST, LOWEST, Notes, between, edited
from core.music.piece import DEFAULT_QPM, Piece

OUTLINE_BELOW = 0.35
"""At a closeness below this, only the melody's outline is kept."""
SPAREST_ACCOMPANIMENT = 1.2
"""Notes a quarter."""
USUAL_FLOOR, BASS_DEPTH = 43, 17
"""Where a bass lies without a style, and the least that it lies under the melody."""
FAR_ABOVE = 9
"""Semitones, between the highest notes of a usual bar of each."""
HIGHEST_RAISED = HIGHEST - 12 - 6
"""An octave up, this is still on the keyboard in any key."""
TEMPO_RATIOS = {"sad": (0.5, 1), "calm": (0.5, 1), "happy": (1, 2), "tense": (1, 2)}
"""To the theme's own. A sad version is never the faster one, however long the tune's notes are."""
THE_THEMES = {"degrees", "registers", "tune_moves", "tune_places"}
"""The parts of a profile that a melody and its chords settle, whatever the style."""


@dataclass(frozen=True, eq=False)
class Subject:
    """A request's theme, in the mode of its takes, which share what is measured of it."""

    request: Vary
    theme: Piece

    @cached_property
    def pace(self) -> float:
        """Its tune's notes a quarter."""
        return float(np.mean(measure_texture(self.theme.notes, self.theme.grid)["melody_pace"]))

    @cached_property
    def peak(self) -> float:
        """The highest note of a usual bar of the line that guides, in C major or A minor."""
        white = self.theme.transposed(self.theme.key.to_white_keys)
        line, _ = _guiding_line(white, self.request)
        return float(np.nanmean(measure_texture(line, white.grid)["peak"]))

    @cached_property
    def profiles(self) -> Floats:
        """Its own texture, a row for each bar. That of a long theme changes as it goes."""
        white = self.theme.transposed(self.theme.key.to_white_keys)
        bars = np.arange(len(white.metres))
        rows = np.tile(NO_PROFILE, (len(bars), 1))
        for span in np.array_split(bars, max(round(len(bars) / PHRASE_BARS), 1)):
            passage = white.excerpt(int(span[0]), int(span[-1]) + 1)
            if len(passage.notes):
                rows[span] = read_profile(measure_profile(passage.notes, passage.grid))
        return rows


class Restyled(NamedTuple):
    guide: Notes
    rules: Rules
    controls: Controls
    raised: bool
    """Whether the melody has gone up an octave."""


def habit_for(theme: Piece, style: Style, request: Vary, rng: np.random.Generator) -> Habit:
    """A game's layers must differ as their moods do, so they get an ordinary passage of each."""
    habits, metre = style.habits, theme.metres[theme.first_bar]
    if not isinstance(request, Layer):
        return draw_habit(habits, rng, minor=theme.key.minor, metre=metre, qpm=request.qpm)
    habits = sorted(habits, key=lambda habit: habit.mean_density * habit.qpm)
    middling = habits[len(habits) // 3 : len(habits) - len(habits) // 3]
    habit = draw_habit(middling, rng, minor=None, metre=metre, qpm=None)
    return habit._replace(velocity=float(np.median([habit.velocity for habit in habits])))


def tempo_for(subject: Subject, habit: Habit) -> float:
    """Between the habit's tempo and the one at which the theme's tune moves as fast as its did."""
    qpm = habit.qpm * (habit.melody_pace / subject.pace) ** 0.85
    own = subject.theme.qpm or DEFAULT_QPM
    slowest, fastest = TEMPO_RATIOS.get(subject.request.style or "", (0.5, 2))
    return round(float(np.clip(np.clip(qpm, *USUAL_QPM), own * slowest, own * fastest)))


def restyled(
    subject: Subject,
    rough: Piece,
    rules: Rules,
    chords: Chords,
    habit: Habit | None,
    styling: Controls,
) -> Restyled:
    """Only the top line guides, so the texture is the model's to choose.

    `rough` is the theme in C major or A minor, as any technique has left it.
    """
    request = subject.request
    guide, outlined = _guiding_line(rough, request)
    movable = not (request.technique or request.in_place)
    raised = bool(habit and movable and _lies_low(subject, guide, habit, rules))
    if raised:
        guide, rules = _an_octave_up(guide, rules)
    controls: Controls = {
        "guide": Guide.OUTLINE if outlined or len(rules.ornaments) else Guide.MELODY
    }
    controls |= _around(rough.with_notes(guide), chords, habit, styling)
    return Restyled(guide, rules, controls, raised)


def _guiding_line(theme: Piece, request: Vary) -> tuple[Notes, bool]:
    """Its top line, and whether that is reduced to the notes on beats."""
    line = top_line(theme.notes)
    on_beats = line[np.isin(line["onset"], theme.grid.beats)]
    if request.closeness < OUTLINE_BELOW and "melody" not in request.keep and len(on_beats):
        return legato(on_beats), True
    return legato(line), False


def _lies_low(subject: Subject, guide: Notes, habit: Habit, rules: Rules) -> bool:
    """Whether the style's tunes lie far above this one, and it can go up an octave."""
    highest = np.r_[guide, rules.melody]["pitch"].max()
    low = np.nanmean(habit.peaks) - subject.peak >= FAR_ABOVE
    return bool(low and highest <= HIGHEST_RAISED and not len(rules.inner))


def _an_octave_up(guide: Notes, rules: Rules) -> tuple[Notes, Rules]:
    """What has to be kept of the melody is played in both octaves."""
    guide, line = (edited(part, pitch=part["pitch"] + 12) for part in (guide, rules.melody))
    return guide, replace(rules, melody=line, inner=rules.melody)


def _around(melody: Piece, chords: Chords, habit: Habit | None, styling: Controls) -> Controls:
    """The style's texture, moved under this melody, with a bass and with notes to spare for it."""
    notes, grid = melody.notes, melody.grid
    pace = len(notes) * QUARTER / (melody.end - notes["onset"][0])
    depth = _depth(melody, habit)
    floors = np.full(len(melody.metres), np.nan)
    np.fmin.at(floors, grid.bar_at(chords["onset"]), _basses(melody, chords, depth)["pitch"])
    controls = styling | {"floor": floors}
    if habit:
        controls["mean_pitch"] = (notes["pitch"].mean() + depth) / 2 + 4
        controls["mean_density"] = np.maximum(styling["mean_density"], pace + SPAREST_ACCOMPANIMENT)
        controls["mean_pace"] = np.maximum(styling["mean_pace"], pace)
    return controls


def accompaniment(melody: Piece, habit: Habit) -> Floats:
    """The rest of the habit's profile."""
    metre, qpm = melody.metres[melody.first_bar], melody.qpm or DEFAULT_QPM
    return style_profile(habit, metre, qpm, PARTS.keys() - THE_THEMES)


def bass_under(melody: Piece, chords: Chords, habit: Habit | None) -> Notes:
    """One note for each chord. Asked only to be sparse, the model may leave a melody bare."""
    notes, grid = melody.notes, melody.grid
    bass = _basses(melody, chords, _depth(melody, habit))
    bass = between(bass, notes["onset"][0], notes["onset"][-1] + 1)
    under_notes = np.isin(grid.bar_at(bass["onset"]), grid.bar_at(notes["onset"]))
    return bass[under_notes & (bass["pitch"] > LOWEST + 5) & (bass["pitch"] < notes["pitch"].min())]


def _depth(melody: Piece, habit: Habit | None) -> int:
    usual = np.nanmean(habit.floors) + 2 if habit else USUAL_FLOOR
    return round(float(min(usual, melody.notes["pitch"].mean() - BASS_DEPTH)))


def _basses(melody: Piece, chords: Chords, depth: int) -> Notes:
    """Each as near to `depth` as it can be."""
    return chord_basses(chords, depth - 6, melody.end)
