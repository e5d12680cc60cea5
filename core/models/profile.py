"""A passage's profile: histograms of how its notes are laid out.

Density and register do not tell Alberti bass from block chords, or steady eighths from bursts
among long notes. Given only those, a model drifts between all the textures that fit them.
"""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from core.models.words import STEP
from core.music.melody import bass_line, top_line
from core.music.metre import QUARTER, Floats, Grid, Ints
from core.music.notes import Notes, places, tops

_KINDS = 3.5, 4.25, 5.25
_DURATIONS = np.outer(2 ** np.arange(5), _KINDS).ravel() * STEP
"""Edges between plain, triplet and dotted values, from a 32nd note to a whole."""
_PLACES = np.arange(6) + 0.5
_LAGS = QUARTER // 2, QUARTER, 2 * QUARTER
HISTOGRAMS = {
    "degrees": np.arange(11) + 0.5,
    "registers": np.arange(33.5, 97, 6),
    "gaps": _DURATIONS,
    "lengths": _DURATIONS,
    "holds": np.array([0.45, 0.9, 1.2, 2.2, 4.5]),  # a note's length over the gap that follows
    "chord_sizes": np.arange(1.5, 6),
    "spacings": np.array([*np.arange(1.5, 13), 16.5, 24.5]),  # between neighbours in a chord
    "spans": np.array([0, 2.5, 4.5, 7.5, 9.5, 11.5, 12.5]),  # of the right hand, under the tune
    "tune_moves": np.array([0.5, 1.5, 2.5, 4.5, 5.5, 7.5, 11.5, 12.5]),
    "tune_places": _PLACES,
    "figures": np.array([-12.5, -11.5, -7.5, -4.5, -2.5, -0.5, 0.5, 2.5, 4.5, 7.5, 11.5, 12.5]),
    "figure_places": _PLACES,
    "bass_places": _PLACES,
}
"""The edges of each one's bins. Figures are the moves of the accompaniment's lowest notes."""
PARTS = {name: len(edges) + 1 for name, edges in HISTOGRAMS.items()} | {"repeats": len(_LAGS) + 4}
"""The size of each part. Weights files depend on this table."""
_SIZES = np.array(list(PARTS.values()))
LEVELS = 15
"""A share is kept as its square root, in one hexadecimal digit."""
_USUAL = np.repeat(0.8 / np.sqrt(_SIZES), _SIZES)
NO_PROFILE = np.zeros(_SIZES.sum())


def measure_profile(notes: Notes, grid: Grid) -> str:
    """Of quantised notes in C major or A minor."""
    pitches, first, tune = notes["pitch"], tops(notes), top_line(notes)
    chord = np.cumsum(first) - 1
    gaps = np.diff(notes["onset"][first], append=grid.barlines[-1])
    under = notes[~np.isin(places(notes), places(tune))]
    figure = under[np.roll(tops(under), -1)]
    depths = pitches[first][chord] - pitches
    spans = np.maximum.reduceat(depths * (depths <= 14), np.flatnonzero(first))
    values = {
        "degrees": pitches % 12,
        "registers": pitches,
        "gaps": gaps,
        "lengths": notes["length"],
        "holds": notes["length"] / gaps[chord],
        "chord_sizes": np.bincount(chord),
        "spacings": -np.diff(pitches)[~first[1:]],
        "spans": spans[np.isin(notes["onset"][first], tune["onset"])],
        "tune_moves": np.abs(np.diff(tune["pitch"])),
        "tune_places": _ranks(tune["onset"], grid),
        "figures": np.diff(figure["pitch"]),
        "figure_places": _ranks(figure["onset"], grid),
        "bass_places": _ranks(bass_line(notes)["onset"], grid),
    }
    shares = [
        np.bincount(edges.searchsorted(values[name]), minlength=PARTS[name])
        / max(len(values[name]), 1)
        for name, edges in HISTOGRAMS.items()
    ]
    roots = np.r_[np.sqrt(np.concatenate(shares)), _repeats(notes, np.bincount(chord)[chord], grid)]
    return profile_of(roots)


def profile_of(roots: Floats) -> str:
    levels = np.rint(LEVELS * roots.clip(0, 1)).astype(int)
    return "".join(f"{level:x}" for level in levels.tolist())


def roots_of(profile: str) -> Floats:
    return np.array([int(digit, 16) for digit in profile]) / LEVELS


def read_profile(profile: str, parts: Collection[str] = PARTS, doublings: int = 0) -> Floats:
    """As the model is given it: spread around zero, and zero for the parts that are left out.

    With `doublings`, it is that of the same music in note values so many times doubled.
    """
    roots = roots_of(profile)
    named = dict(zip(PARTS, np.split(roots, _SIZES.cumsum()[:-1]), strict=True))
    for part in (named["gaps"], named["lengths"]):
        moved = (np.arange(len(part)) + len(_KINDS) * doublings).clip(0, len(part) - 1)
        part[:] = np.sqrt(np.bincount(moved, part**2, len(part)))
    return 3 * (roots - _USUAL) * bins_of(parts)


def bins_of(parts: Collection[str]) -> NDArray[np.bool_]:
    return np.repeat([name in parts for name in PARTS], _SIZES)


def _ranks(onsets: Ints, grid: Grid) -> Ints:
    """Downbeat, strong beat, last beat, other beat, eighth, sixteenth, or any other place."""
    beat = grid.beat_at(onsets)
    since, bar = onsets - grid.beats[beat], grid.bar_at(onsets)
    on_beat = [beat == grid.downbeats[bar], grid.strong[beat], beat + 1 == grid.downbeats[bar + 1]]
    kinds = [kind & (since == 0) for kind in on_beat]
    kinds += [since == 0, since % (QUARTER // 2) == 0, since % (QUARTER // 4) == 0]
    return np.select(kinds, range(len(kinds)), len(kinds))


def _repeats(notes: Notes, chord_sizes: Ints, grid: Grid) -> list[float]:
    """How often a pitch was also struck a while before; then the same for a rhythm and a shape."""
    bar, pitches = int(np.diff(grid.barlines).max()), notes["pitch"]
    shapes = np.sign(np.diff(pitches, prepend=0)) + 1
    asked = [(pitches, lag) for lag in (*_LAGS, bar, 2 * bar)] + [(chord_sizes, bar), (shapes, bar)]
    shares = []
    for values, lag in asked:
        codes = notes["onset"] * 128 + values
        earlier = (codes[notes["onset"] >= lag] - lag * 128).tolist()
        shares.append(sum(map(set(codes.tolist()).__contains__, earlier)) / max(len(earlier), 1))
    return shares
