"""The chords that a piece implies."""

from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from core.music.melody import bass_line, is_single_line
from core.music.metre import QUARTER, Ints
from core.music.notes import edited, sounding
from core.music.piece import Piece

CHORD = np.dtype([(name, np.int64) for name in ("onset", "root", "quality", "bass")])
Chords = NDArray[np.void]
"""Each lasts until the next. Root and bass are pitch classes; quality indexes `QUALITIES`."""

QUALITIES = {
    "": (0, 4, 7),
    "m": (0, 3, 7),
    "7": (0, 4, 7, 10),
    "m7": (0, 3, 7, 10),
    "maj7": (0, 4, 7, 11),
    "dim": (0, 3, 6),
    "m7b5": (0, 3, 6, 10),
    "dim7": (0, 3, 6, 9),
    "sus4": (0, 5, 7),
    "aug": (0, 4, 8),
}
# An uncommon chord has to fit this much better than a plain triad.
_HANDICAPS = np.repeat([0, 0, 0.03, 0.04, 0.05, 0.05, 0.06, 0.06, 0.07, 0.12], 12)
_TEMPLATES = np.array(
    [
        np.isin((np.arange(12) - root) % 12, tones) / np.sqrt(len(tones))
        for tones in QUALITIES.values()
        for root in range(12)
    ]
)
_ROOTS = np.tile(np.arange(12), len(QUALITIES))
_FOLD = np.eye(12)[np.arange(128) % 12]
_TRIADS = {
    False: [(0, 0, 0.12), (7, 0, 0.1), (5, 0, 0.08), (9, 1, 0.04), (2, 1, 0.03), (4, 1, 0)],
    True: [(0, 1, 0.12), (7, 0, 0.08), (5, 1, 0.06), (3, 0, 0.05), (8, 0, 0.04), (10, 0, 0.04)],
}
"""In major and in minor: each usual chord's degree, its quality, and how usual it is."""
NO_CHORDS: Chords = np.empty(0, CHORD)


def find_chords(piece: Piece, passing: bool = False) -> Chords:
    """Name the harmony at every strong beat, keeping only barlines and changes.

    With `passing`, a weak beat may have a chord of its own too, as in a chorale.
    """
    edges = piece.grid.beats[piece.grid.strong]
    if passing:
        edges = np.union1d(edges, _beats_with_full_chords(piece))
    notes = edited(piece.notes, length=piece.notes["length"].clip(QUARTER // 2))
    heard = sounding(notes, edges)
    heard[heard < QUARTER // 3] = 0  # what merely hangs over from the chord before
    bars = piece.grid.bar_at(edges[:-1])
    basses = (heard > 0).argmax(1) % 12

    chroma = heard @ _FOLD
    whole_bars = np.zeros((len(piece.metres), 12))
    np.add.at(whole_bars, bars, chroma)
    chroma = (chroma + 0.1 * whole_bars[bars]) ** 0.7  # a broken chord may need the bar to unfold
    chroma /= np.linalg.norm(chroma, axis=1, keepdims=True).clip(1e-9)
    best = (chroma @ _TEMPLATES.T - _HANDICAPS + 0.08 * (basses[:, None] == _ROOTS)).argmax(1)

    chords = np.empty(len(best), CHORD)
    chords["onset"], chords["bass"] = edges[:-1], basses
    chords["quality"], chords["root"] = np.divmod(best, 12)
    fresh = (np.diff(best, prepend=-1) != 0) | (np.diff(bars, prepend=-1) != 0)
    return chords[fresh & heard.any(1)]


def _beats_with_full_chords(piece: Piece) -> Ints:
    """Those on which three pitch classes are struck, with a new bass."""
    struck = np.unique(piece.notes["onset"] * 12 + piece.notes["pitch"] % 12) // 12
    onsets, counts = np.unique(struck, return_counts=True)
    over_bass = np.intersect1d(onsets[counts >= 3], bass_line(piece.notes)["onset"])
    return np.intersect1d(over_bass, piece.grid.beats)


def chord_tones(chords: Chords) -> NDArray[np.bool_]:
    """[chords, 12]: which pitch classes each has, its bass among them."""
    tones = _TEMPLATES[chords["quality"] * 12 + chords["root"]] > 0
    tones[np.arange(len(chords)), chords["bass"]] = True
    return tones


def implied_chords(piece: Piece, passing: bool = False) -> Chords:
    """Its chords or, for a bare melody, plain ones that suit it."""
    return _harmonised(piece) if is_single_line(piece.notes) else find_chords(piece, passing)


def _harmonised(melody: Piece) -> Chords:
    """At each strong beat, the triad of the key that holds most of the tune; Viterbi keeps the
    harmony from changing without cause."""
    grid, key = melody.grid, melody.key
    degrees, qualities, priors = np.array(_TRIADS[key.minor]).T
    roots, edges = (key.tonic + degrees.astype(int)) % 12, grid.beats[grid.strong]
    tones = _TEMPLATES[qualities.astype(int) * 12 + roots] > 0
    on_beats = melody.notes[np.isin(melody.notes["onset"], grid.beats)]
    heard = (sounding(melody.notes, edges) + sounding(on_beats, edges)) @ _FOLD
    scores = heard @ tones.T / heard.sum(1, keepdims=True).clip(1) + priors
    scores[[0, -1], 0] += 0.2
    barlines = np.isin(edges[:-1], grid.barlines)

    totals, choices = scores[0], []
    for score, barline in zip(scores[1:], barlines[1:], strict=True):
        moves = totals[:, None] - (0.03 if barline else 0.3) * (1 - np.eye(len(roots)))
        choices.append(moves.argmax(0))
        totals = moves.max(0) + score
    path = np.array(
        list(accumulate(choices[::-1], lambda now, came: came[now], initial=totals.argmax()))
    )[::-1]
    chords = np.empty(len(path), CHORD)
    chords["onset"], chords["quality"] = edges[:-1], qualities[path]
    chords["root"] = chords["bass"] = roots[path]
    return chords[barlines | (np.diff(path, prepend=-1) != 0)]
