"""What the studio model can be told about the music that it is about to write.

In training each control is measured from the real passage and withheld at random, so any subset
can be given when generating. A value is one number, or one for each bar; NaN means not given.
"""

from enum import IntEnum

import numpy as np

from core.music.melody import is_single_line, top_line
from core.music.metre import QUARTER, Floats, Grid
from core.music.notes import Notes, edited, places, tops
from core.styles import FAMILIES, STYLES

Controls = dict[str, float | Floats]


class Guide(IntEnum):
    """How the guide's notes relate to the music."""

    THEME = 0
    """They are to be varied."""
    MELODY = 1
    """They are its top line."""
    OUTLINE = 2
    """They are the main notes of its top line."""


def _choices(count: int) -> Floats:
    return np.arange(count - 1) + 0.5


_RATES = np.array([0.4, 0.7, 0.9, 1.15, 1.4, 1.7, 2.1, 2.6, 3.1, 3.6, 4.2, 5.2, 6.5])
_SHARES = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99])

EDGES: dict[str, Floats] = {
    "style": _choices(len(STYLES)),
    "family": _choices(len(FAMILIES)),  # alone, it stands for any of the family's styles
    "minor": _choices(2),
    "qpm": np.geomspace(50, 200, 15),
    "unsure_bars": _choices(1),  # the barlines came from a beat tracker
    "single_line": _choices(1),
    "mean_density": np.geomspace(1, 12, 15),  # notes a quarter, over the passage
    "mean_pitch": np.arange(52.0, 78, 2),
    "mean_pace": _RATES,  # onsets a quarter
    "mean_length": np.geomspace(0.2, 3, 12),  # in quarters
    "peak": np.arange(55.5, 100, 3),  # this bar's highest pitch
    "floor": np.arange(27.5, 68, 4),  # and its lowest
    "density": np.geomspace(0.6, 14, 15),  # notes a quarter, in this bar
    "pace": _RATES,  # onsets a quarter
    "melody_pace": _RATES,
    "triplets": np.array([0.01, 0.4]),  # the share of onsets that only triplets reach
    "phrase_bar": _choices(4),  # the bar's place in a four-bar phrase
    "bars_left": _choices(5),  # whole bars before the piece's last; 4 stands for more
    "guide": _choices(len(Guide)),
    "closeness": _SHARES,  # the share of notes in common with the theme
    "melody_closeness": _SHARES,
    "rhythm_closeness": np.array([0.4, 0.6, 0.7, 0.8, 0.9, 0.99]),  # the share of onsets in common
    "exact_chords": _choices(2),  # 1: the music's own chords; 0: its theme's
}
"""The edges of each control's bins. Weights files depend on this table."""


def name_style(style: str | None) -> Controls:
    """The controls that ask for a built-in style. Any other name asks for nothing."""
    families = (index for index, names in enumerate(FAMILIES.values()) if style in names)
    return {
        "style": STYLES.index(style) if style in STYLES else np.nan,
        "family": next(families, np.nan),
    }


def measure_texture(notes: Notes, grid: Grid) -> Controls:
    """The controls that describe these quantised notes."""
    quarters = np.diff(grid.barlines) / QUARTER
    onsets = notes[tops(notes)]
    offsets = grid.offset_at(onsets["onset"])
    strikes = _per_bar(onsets, grid)
    peaks, floors = np.full((2, len(quarters)), np.nan)
    np.fmax.at(peaks, grid.bar_at(notes["onset"]), notes["pitch"])
    np.fmin.at(floors, grid.bar_at(notes["onset"]), notes["pitch"])
    return {
        "single_line": 0 if is_single_line(notes) else np.nan,
        "mean_density": len(notes) / quarters.sum(),
        "mean_pitch": notes["pitch"].mean(),
        "mean_pace": len(onsets) / quarters.sum(),
        "mean_length": notes["length"].clip(max=4 * QUARTER).mean() / QUARTER,
        "peak": peaks,
        "floor": floors,
        "density": _per_bar(notes, grid) / quarters,
        "pace": strikes / quarters,
        "melody_pace": _per_bar(top_line(notes), grid) / quarters,
        "triplets": _per_bar(onsets[offsets % (QUARTER // 8) > 0], grid) / strikes.clip(1),
    }


def measure_closeness(theme: Notes, notes: Notes, grid: Grid) -> Controls:
    """The controls that say how these quantised notes stand to their theme."""
    old_rhythm, new_rhythm = (edited(part[tops(part)], pitch=0) for part in (theme, notes))
    return {
        "closeness": _overlap(theme, notes, grid),
        "melody_closeness": _overlap(top_line(theme), top_line(notes), grid),
        "rhythm_closeness": _overlap(old_rhythm, new_rhythm, grid),
    }


def _overlap(theme: Notes, notes: Notes, grid: Grid) -> Floats:
    """Each bar's Dice overlap of (onset, pitch)."""
    shared = _per_bar(notes[np.isin(places(notes), places(theme))], grid)
    return 2 * shared / (_per_bar(theme, grid) + _per_bar(notes, grid)).clip(1)


def _per_bar(notes: Notes, grid: Grid) -> Floats:
    return np.bincount(grid.bar_at(notes["onset"]), minlength=len(grid.barlines) - 1).astype(float)
