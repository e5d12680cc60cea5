"""Choose a real passage of a style for a take to take after."""

from collections.abc import Set
from typing import NamedTuple

import numpy as np

from core.learn.habits import Habit
from core.models.controls import Controls, name_style
from core.models.profile import PARTS, read_profile
from core.music.metre import Floats, Metre

USUAL_QPM = (48, 208)
"""Outside this, a passage is usually written in halves or eighths, and its bars mislead."""
DENSEST = 6.5
"""Notes a quarter. Asked for more, the model writes walls of notes, and takes long over them."""
PLACES = {"tune_places", "figure_places", "bass_places"}
"""The parts of a profile that hold only in its own metre and note values."""


class Style(NamedTuple):
    name: str
    told: str | None
    """The built-in style that the model is told. For a user's own, it is the nearest."""
    habits: list[Habit]
    pedalled: bool


def draw_habit(
    habits: list[Habit],
    rng: np.random.Generator,
    *,
    minor: bool | None,
    metre: Metre,
    qpm: float | None,
) -> Habit:
    """One in this mode if the style has any, and by preference in this metre and tempo."""
    habits = [habit for habit in habits if minor in (None, habit.minor)] or habits
    odds = np.array([1 if habit.metre == str(metre) else 0.1 for habit in habits], float)
    odds *= np.array([habit.mean_density <= DENSEST for habit in habits]) + 1e-9
    odds *= np.array([habit.typical for habit in habits]) + 1e-9
    qpms = np.array([habit.qpm for habit in habits])
    if qpm:
        odds *= np.exp(-0.5 * (np.log(qpms / qpm) / 0.2) ** 2) + 1e-9
    else:
        odds *= (qpms == qpms.clip(*USUAL_QPM)) + 1e-9
    return habits[rng.choice(len(habits), p=odds / odds.sum())]


def style_controls(style: Style, habit: Habit, qpm: float) -> Controls:
    slower = _slower(habit, qpm)
    return name_style(style.told) | {
        "mean_density": min(habit.mean_density * slower, max(DENSEST, habit.mean_density)),
        "mean_pace": habit.mean_pace * slower,
        "mean_length": habit.mean_length / slower,
        "mean_pitch": habit.mean_pitch,
    }


def style_profile(habit: Habit, metre: Metre, qpm: float, parts: Set[str] = PARTS.keys()) -> Floats:
    """As many of these parts of the habit's profile as carry over to this metre and tempo."""
    doublings = -round(np.log2(_slower(habit, qpm)))
    if doublings or habit.metre != str(metre):
        parts = parts - PLACES
    return read_profile(habit.profile, parts, doublings)


def _slower(habit: Habit, qpm: float) -> float:
    """A style is heard in seconds, so at another tempo its notes a quarter change, by this."""
    return float(np.clip(habit.qpm / qpm, 0.5, 2))
