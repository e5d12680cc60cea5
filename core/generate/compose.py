"""Plan a new piece in a style."""

import numpy as np

from core.generate.request import Compose
from core.generate.sketch import MINOR_MOODS, UNPEDALLED, Sketch, draw_habit, style_controls
from core.generate.writer import Plan
from core.limits import MAX_QPM, MIN_QPM
from core.models.brief import Brief
from core.models.controls import Controls
from core.models.weights import Habit
from core.music.harmony import CHORD
from core.music.keys import KEYS
from core.music.notes import make_notes
from core.music.piece import Piece, Tempo

MAX_ACCIDENTALS = 4
"""In a key that is chosen for the user."""


def plan_piece(request: Compose, habits: list[Habit], rng: np.random.Generator) -> Sketch:
    minor = request.key.minor if request.key else MINOR_MOODS.get(request.style)
    habit = draw_habit(habits, rng, minor=minor, metre=request.metre, qpm=request.qpm)
    minor = habit.minor if minor is None else minor
    keys = [key for key in KEYS if key.minor == minor and abs(key.sharps) <= MAX_ACCIDENTALS]
    key = request.key or keys[rng.integers(len(keys))]
    qpm = request.qpm or float(np.clip(habit.qpm, MIN_QPM, MAX_QPM))
    frame = Piece(make_notes(), (request.metre,) * request.bars, (Tempo(0, qpm),), key)

    bars = np.arange(request.bars)
    last_bar = frame.grid.barlines[-2]
    tonic = 9 if minor else 0
    controls: Controls = {
        **style_controls(request.style, habit, key.to_white_keys),
        "minor": minor,
        "qpm": qpm,
        "phrase_bar": bars % 4.0,
        "bars_left": np.where(bars >= request.bars - 2, request.bars - 1 - bars, np.inf),
        "exact_chords": np.where(bars == bars[-1], 1, np.nan),
    }
    home = np.array([(last_bar, tonic, minor, tonic)], CHORD)
    plan = Plan(
        Brief(frame.grid, controls, chords=home), np.array([0, last_bar]), key.to_white_keys
    )
    levels = np.full(request.bars, habit.velocity)
    return Sketch(plan, frame, levels, request.style not in UNPEDALLED, frame.end)
