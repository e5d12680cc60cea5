"""Everything about a take that is settled before its notes."""

from dataclasses import dataclass

import numpy as np

from core.generate.writer import Plan
from core.models.controls import Controls
from core.models.weights import Habit
from core.music.metre import Floats, Metre
from core.music.piece import Piece
from core.styles import STYLES

MINOR_MOODS = {"happy": False, "calm": False, "tense": True, "sad": True}
UNPEDALLED = ("bach", "mozart", "game", "hancock")


@dataclass(frozen=True, eq=False)
class Sketch:
    plan: Plan
    frame: Piece
    """Its bars, tempo map and key. The notes are yet to come."""
    levels: Floats
    """Each bar's mean velocity."""
    pedalled: bool
    release: int
    """The tick until which the last chord is held."""


def draw_habit(
    habits: list[Habit],
    rng: np.random.Generator,
    *,
    minor: bool | None,
    metre: Metre,
    qpm: float | None,
) -> Habit:
    """A real piece of the style to take after: by preference one in this mode, metre and tempo."""
    odds = np.array(
        [
            (1 if minor in (None, habit.minor) else 0.02)
            * (1 if habit.metre == str(metre) else 0.1)
            for habit in habits
        ]
    )
    if qpm:
        odds *= np.exp(-0.5 * (np.log([habit.qpm / qpm for habit in habits]) / 0.2) ** 2) + 1e-9
    return habits[rng.choice(len(habits), p=odds / odds.sum())]


def style_controls(style: str, habit: Habit, shift: int) -> Controls:
    return {
        "style": STYLES.index(style),
        "mean_density": habit.mean_density,
        "mean_pitch": habit.mean_pitch + shift,
    }
