"""Plan a variation: the theme's bars, with the theme as the model's guide."""

from dataclasses import replace

import numpy as np

from core.generate.request import Vary
from core.generate.sketch import MINOR_MOODS, UNPEDALLED, Sketch, draw_habit, style_controls
from core.generate.writer import Plan
from core.models.brief import Brief
from core.models.controls import Controls, Guide, measure_texture
from core.models.weights import Habit
from core.music.harmony import NO_CHORDS, find_chords
from core.music.keys import Key, to_parallel_key
from core.music.melody import is_single_line, legato, top_line
from core.music.metre import Floats
from core.music.piece import DEFAULT_QPM, Piece, Tempo
from core.music.quantise import quantised

LEVELS = (40, 96)
"""Mean velocities between which a take has room for dynamics of its own."""


def plan_variation(request: Vary, habits: list[Habit], rng: np.random.Generator) -> Sketch:
    theme = quantised(request.passage)
    qpm, levels, pedalled = request.qpm, _levels(theme), bool(theme.pedals)
    if request.style:
        minor = MINOR_MOODS.get(request.style, theme.key.minor)
        if minor != theme.key.minor:
            notes = to_parallel_key(theme.notes, theme.key)
            theme = replace(theme, notes=notes, stated_key=Key(theme.key.tonic, minor))
        metre = theme.metres[theme.first_bar]
        habit = draw_habit(habits, rng, minor=minor, metre=metre, qpm=qpm or theme.qpm)
        qpm, pedalled = qpm or habit.qpm, request.style not in UNPEDALLED
        levels += habit.velocity - levels.mean()

    frame, shift = _at_tempo(theme, qpm), theme.key.to_white_keys
    white = theme.transposed(shift)
    controls: Controls = {"minor": theme.key.minor, "qpm": frame.qpm or DEFAULT_QPM}
    chords = NO_CHORDS if is_single_line(white.notes) else find_chords(white)
    if len(chords):
        controls["exact_chords"] = 1
    if request.style:
        controls |= style_controls(request.style, habit, shift) | {"guide": Guide.MELODY}
        guide = legato(top_line(white.notes))
    else:
        controls |= _like_the_theme(white, request.closeness, rng)
        guide = white.notes

    onsets = theme.notes["onset"]
    bars = theme.grid.bar_at(onsets)
    # The theme's first and last entries are kept, so that the two have the same pickup and bars.
    strikes = np.unique([onsets[0], onsets[bars == bars[-1]][0]])
    silent = np.setdiff1d(np.arange(len(theme.metres)), bars)
    plan = Plan(Brief(theme.grid, controls, guide, chords), strikes, shift, silent)
    release = int((onsets + theme.notes["length"]).max())
    return Sketch(plan, frame, levels.clip(*LEVELS), pedalled, min(release, theme.end))


def _like_the_theme(theme: Piece, closeness: float, rng: np.random.Generator) -> Controls:
    texture = measure_texture(theme.notes, theme.grid)
    shares = (closeness + rng.normal(0, 0.08, len(theme.metres))).clip(0.05, 0.95)
    return {name: texture[name] for name in ("single_line", "mean_density", "mean_pitch")} | {
        "guide": Guide.THEME,
        "closeness": shares,
        "melody_closeness": shares,
    }


def _levels(theme: Piece) -> Floats:
    """Each bar's mean velocity, which leans towards the whole theme's where it has few notes."""
    bars, velocities = theme.grid.bar_at(theme.notes["onset"]), theme.notes["velocity"]
    totals, counts = (np.bincount(bars, w, len(theme.metres)) for w in (velocities, None))
    return (totals + velocities.mean()) / (counts + 1)


def _at_tempo(theme: Piece, qpm: float | None) -> Piece:
    """The theme opening at this tempo, with its changes of tempo in proportion."""
    if qpm is None:
        return theme
    if theme.qpm is None:
        return replace(theme, tempos=(Tempo(0, qpm),))
    return replace(
        theme, tempos=tuple(Tempo(tick, old * qpm / theme.qpm) for tick, old in theme.tempos)
    )
