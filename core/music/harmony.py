"""The chords that a piece implies."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from core.music.keys import MAJOR_NAMES
from core.music.metre import QUARTER, Grid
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
NO_CHORDS: Chords = np.empty(0, CHORD)


def find_chords(piece: Piece) -> Chords:
    """Name the harmony at every strong beat, keeping only barlines and changes."""
    edges = piece.grid.beats[piece.grid.strong]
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


def chord_tones(chords: Chords) -> NDArray[np.bool_]:
    """[chords, 12]: which pitch classes each has, its bass among them."""
    tones = _TEMPLATES[chords["quality"] * 12 + chords["root"]] > 0
    tones[np.arange(len(chords)), chords["bass"]] = True
    return tones


_SYMBOLS = {
    MAJOR_NAMES[root] + name + (f"/{MAJOR_NAMES[bass]}" if bass != root else ""): (
        root,
        index,
        bass,
    )
    for index, name in enumerate(QUALITIES)
    for root in range(12)
    for bass in range(12)
}
_NAMES = {chord: symbol for symbol, chord in _SYMBOLS.items()}


def name_chords(chords: Chords, grid: Grid) -> list[str]:
    """Each bar's chord symbols, such as "C G7/B"."""
    bars: list[list[str]] = [[] for _ in grid.barlines[1:]]
    for bar, (_, *chord) in zip(grid.bar_at(chords["onset"]), chords.tolist(), strict=True):
        bars[bar].append(_NAMES[tuple(chord)])
    return [" ".join(symbols) for symbols in bars]


def place_chords(bars: Sequence[str], grid: Grid) -> Chords:
    """Spread each bar's symbols over its strong beats, dropping any that there is no beat for."""
    rows = []
    for bar, text in enumerate(bars):
        beats = slice(*grid.downbeats[bar : bar + 2])
        ticks = grid.beats[beats][grid.strong[beats]]
        symbols = text.split()[: len(ticks)]
        for index, symbol in enumerate(symbols):
            rows.append((ticks[index * len(ticks) // len(symbols)], *_SYMBOLS[symbol]))
    return np.array(rows, CHORD)
