"""How a variation stands to its theme: the variation paper's three features, and shared notes.

As in the authors' programs, all music is taken as 4/4, and a bar holds the onsets after its
barline up to and including the next. The published figures rest on that cut.
"""

from dataclasses import dataclass

import numpy as np

from core.measure.fingerprint import points_of, similarity
from core.music.keys import KEYS, Key, in_every_key
from core.music.melody import top_line
from core.music.metre import QUARTER, Ints
from core.music.notes import HIGHEST, LOWEST, Notes, between, edited, places
from core.music.piece import Piece
from core.music.quantise import quantised

BAR = 4 * QUARTER
FINE_GRID = np.array([0, 60, 80, 120, 160, 180, 240, 300, 320, 360, 400, 420, 480])
COARSE_GRID = np.array([0, 120, 160, 240, 320, 360, 480])
_KRUMHANSL_KESSLER = in_every_key(
    (6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88),
    (6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17),
)
_PROFILES = _KRUMHANSL_KESSLER - _KRUMHANSL_KESSLER.mean(1, keepdims=True)
_PROFILES /= np.linalg.norm(_PROFILES, axis=1, keepdims=True)


@dataclass(frozen=True)
class Features:
    """One pair's features. TC and KSC are lists, since they are pooled over many pairs' bars."""

    ss: float
    """Similarity score: the mean over bars of the fingerprint similarity."""
    tc: list[float]
    """Translational coefficient: its change in each bar."""
    ksc: list[bool]
    """Key signature consistency: whether each bar kept its key."""


def compare(theme: Notes, variation: Notes) -> Features:
    scores, changes, agreements = [], [], []
    last = min(theme["onset"].max(initial=0), variation["onset"].max(initial=0))
    for start in range(0, last - BAR + 1, BAR):
        old, new = (between(notes, start + 1, start + BAR + 1) for notes in (theme, variation))
        if not (len(old) and len(new)):
            continue
        scores.append(similarity(points_of(new), points_of(old)))
        old, new = snapped(old), snapped(new)
        agreements.append(profile_key(old) == profile_key(new))
        before, after = translational_coefficient(old), translational_coefficient(new)
        if before is not None and after is not None:
            changes.append(abs(before - after))
    return Features(float(np.mean(scores)) if scores else 0.0, changes, agreements)


def snapped(notes: Notes, grid: Ints = FINE_GRID) -> Notes:
    """Onsets and lengths at the nearest of these fractions of a quarter, ties going down."""

    def snap(ticks: Ints) -> Ints:
        whole, part = np.divmod(ticks, QUARTER)
        return whole * QUARTER + grid[np.abs(part[:, None] - grid).argmin(1)]

    return edited(notes, onset=snap(notes["onset"]), length=snap(notes["length"]).clip(grid[1]))


def profile_key(notes: Notes) -> Key:
    """The key whose Krumhansl-Kessler profile correlates best with the notes' lengths."""
    fits = _PROFILES @ np.bincount(notes["pitch"] % 12, notes["length"], 12)
    return KEYS[fits.round(6).argmax()]


def translational_coefficient(notes: Notes) -> float | None:
    """0 when the notes are one step repeated, 1 when no two pairs of them are alike.

    Undefined for fewer than three audible notes.
    """
    audible = notes["velocity"] > 0.05 * 127
    notes = notes[audible & (notes["pitch"] >= LOWEST) & (notes["pitch"] <= HIGHEST)]
    if (count := len(notes)) <= 2:
        return None
    points = np.sort(notes["onset"] * 256 + notes["pitch"])
    first, second = np.triu_indices(count, 1)
    distinct = len(np.unique(points[second] - points[first]))
    return (distinct - (count - 1)) / (len(first) - (count - 1))


def shared_notes(theme: Piece, variation: Piece) -> float:
    """The Dice overlap of their (onset, pitch) pairs, once both are quantised."""
    old, new = (places(quantised(piece).notes) for piece in (theme, variation))
    return 2 * len(np.intersect1d(old, new)) / (len(old) + len(new))


def copied_bars(theme: Piece, variation: Piece) -> float:
    """The share of the variation's bars that strike exactly the theme's notes."""
    old, new = (quantised(piece).notes for piece in (theme, variation))
    changed = np.setxor1d(places(old), places(new)) // 128
    bars = np.unique(theme.grid.bar_at(new["onset"]))
    return float(np.isin(bars, theme.grid.bar_at(changed), invert=True).mean())


def rhythm_change(theme: Piece, variation: Piece) -> float:
    """The share of their onsets that only one of them has, once both are quantised."""
    old, new = (np.unique(quantised(piece).notes["onset"]) for piece in (theme, variation))
    return len(np.setxor1d(old, new)) / (len(old) + len(new))


def melody_kept(theme: Piece, variation: Piece) -> float:
    """The share of a quantised theme's top line that is struck, within a semitone for the mode."""
    near = places(top_line(theme.notes))[:, None] + [-1, 0, 1]
    return float(np.isin(near, places(variation.notes)).any(1).mean())
