"""Fit a style to a theme: its tempo, and its texture around the theme's melody."""

from dataclasses import replace

import numpy as np

from core.generate.habits import USUAL_QPM, Style, draw_habit, style_profile
from core.generate.request import Vary
from core.generate.reworking import Layer
from core.generate.rules import Rules
from core.learn.habits import Habit
from core.models.controls import Controls, measure_texture
from core.models.profile import PARTS
from core.music.harmony import Chords
from core.music.metre import QUARTER, Floats, Ints
from core.music.notes import HIGHEST, LOWEST, Notes, between, edited, make_notes
from core.music.piece import DEFAULT_QPM, Piece

SPAREST_ACCOMPANIMENT = 1.2
"""Notes a quarter."""
USUAL_FLOOR, BASS_DEPTH = 43, 17
"""Where a bass lies without a style, and the least that it lies under the melody."""
FAR_ABOVE = 9
"""Semitones, between the highest notes of a usual bar of each."""
HIGHEST_RAISED = HIGHEST - 12 - 6
"""An octave up, this is still on the keyboard in any key."""
THE_THEMES = {"degrees", "registers", "tune_moves", "tune_places"}
"""The parts of a profile that a melody and its chords settle, whatever the style."""


def habit_for(theme: Piece, style: Style, request: Vary, rng: np.random.Generator) -> Habit:
    """A game's layers must differ as their moods do, so they get an ordinary passage of each."""
    habits, metre = style.habits, theme.metres[theme.first_bar]
    if not isinstance(request, Layer):
        return draw_habit(habits, rng, minor=theme.key.minor, metre=metre, qpm=request.qpm)
    habits = sorted(habits, key=lambda habit: habit.mean_density * habit.qpm)
    middling = habits[len(habits) // 3 : len(habits) - len(habits) // 3]
    habit = draw_habit(middling, rng, minor=None, metre=metre, qpm=None)
    return habit._replace(velocity=float(np.median([habit.velocity for habit in habits])))


def tempo_for(theme: Piece, habit: Habit) -> float:
    """Between the habit's tempo and the one at which the theme's tune moves as fast as its did."""
    pace = float(np.mean(measure_texture(theme.notes, theme.grid)["melody_pace"]))
    qpm, own = habit.qpm * (habit.melody_pace / pace) ** 0.85, theme.qpm or DEFAULT_QPM
    return round(float(np.clip(np.clip(qpm, own / 2, own * 2), *USUAL_QPM)))


def lies_low(melody: Piece, habit: Habit, rules: Rules) -> bool:
    """Whether the style's tunes lie far above this one, and it can go up an octave."""
    peaks = measure_texture(melody.notes, melody.grid)["peak"]
    highest = np.r_[melody.notes, rules.melody]["pitch"].max()
    low = np.nanmean(habit.peaks) - np.nanmean(peaks) >= FAR_ABOVE
    return bool(low and highest <= HIGHEST_RAISED and not len(rules.inner))


def an_octave_up(guide: Notes, rules: Rules) -> tuple[Notes, Rules]:
    """What has to be kept of the melody is played in both octaves."""
    guide, line = (edited(part, pitch=part["pitch"] + 12) for part in (guide, rules.melody))
    return guide, replace(rules, melody=line, inner=rules.melody)


def around(melody: Piece, chords: Chords, habit: Habit | None, styling: Controls) -> Controls:
    """The style's texture, moved under this melody, with a bass and with notes to spare for it."""
    notes, grid = melody.notes, melody.grid
    pace = len(notes) * QUARTER / (melody.end - notes["onset"][0])
    depth = _depth(melody, habit)
    floors = np.full(len(melody.metres), np.nan)
    np.fmin.at(floors, grid.bar_at(chords["onset"]), _basses(chords, depth))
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
    lengths = np.diff(chords["onset"], append=melody.end)
    bass = make_notes(chords["onset"], lengths, _basses(chords, _depth(melody, habit)))
    bass = between(bass, notes["onset"][0], notes["onset"][-1] + 1)
    under_notes = np.isin(grid.bar_at(bass["onset"]), grid.bar_at(notes["onset"]))
    return bass[under_notes & (bass["pitch"] > LOWEST + 5) & (bass["pitch"] < notes["pitch"].min())]


def _depth(melody: Piece, habit: Habit | None) -> int:
    usual = np.nanmean(habit.floors) + 2 if habit else USUAL_FLOOR
    return round(float(min(usual, melody.notes["pitch"].mean() - BASS_DEPTH)))


def _basses(chords: Chords, depth: int) -> Ints:
    return depth + (chords["bass"] - depth + 6) % 12 - 6
