"""Tell a take that was played without a click, and put it on its own beat."""

import numpy as np

from core.errors import InputError
from core.limits import MAX_TAKE_MINUTES
from core.music.metre import COMMON_TIME, QUARTER, Ints
from core.music.piece import EARLY, Piece
from core.music.pulse import FREE, find_pulse, on_pulse
from core.music.quantise import SPACINGS

MIN_STRIKES = 10
DIVISIONS = np.array([1, 2, 3, 4, 6, 8, 12])
MAX_LAG = QUARTER // 10
"""How far behind or ahead of a click a player, or an interface, may stay."""


def on_own_beat(piece: Piece) -> Piece | None:
    """None if the piece follows its file's grid.

    4/4 is what a recorder writes when nobody chose, so then three beats a bar are tried too.
    """
    if _follows_grid(piece):
        return None
    if piece.seconds > 60 * MAX_TAKE_MINUTES:
        raise InputError(f"the performance is too long: the limit is {MAX_TAKE_MINUTES} minutes")
    metre = piece.metres[piece.first_bar]
    beats = metre.beat_ticks
    if metre == COMMON_TIME or set(beats) not in ({QUARTER}, {QUARTER * 3 // 2}) or beats[7:]:
        pulse, beat = find_pulse(piece, (4, 3), FREE), QUARTER
    else:
        pulse, beat = find_pulse(piece, (len(beats),), FREE), beats[0]
    # Sloppy fast notes can hide a grid that their beats still keep to.
    ticks = np.interp(pulse.seconds, piece.seconds_at(piece.grid.beats), piece.grid.beats)
    return (
        None
        if _gathering(piece, ticks[1:-1].astype(np.int64))[1].real > 0.6
        else on_pulse(piece, pulse, beat)
    )


def _follows_grid(piece: Piece) -> bool:
    """Whether the onsets gather at some subdivision of the file's beats more than chance allows."""
    onsets = piece.notes["onset"]
    onsets = onsets[np.diff(onsets, prepend=-QUARTER) > EARLY // 2]
    written = (piece.grid.offset_at(onsets)[:, None] % SPACINGS == 0).any(1).all()
    if written or len(onsets) < MIN_STRIKES:
        return True
    # Steady slow notes fit some fine grid at many tempos, so a fine grid needs quick notes.
    quick = np.percentile(np.diff(onsets), 20)
    plausible = (DIVISIONS <= 2) | (quick <= np.where(DIVISIONS <= 4, 0.8, 0.55) * QUARTER)
    fits, chance = _gathering(piece, onsets), np.clip(2.2 / np.sqrt(len(onsets)), 0.2, 0.55)
    lags = np.abs(np.angle(fits)) / (2 * np.pi) * QUARTER / DIVISIONS
    lagging = (np.abs(fits) > 1.5 * chance) & (lags <= MAX_LAG) & (DIVISIONS <= 4)
    return bool((plausible & ((fits.real > chance) | lagging)).any())


def _gathering(piece: Piece, ticks: Ints) -> np.ndarray:
    """For each division, the mean of the ticks' phases as unit complex numbers: 1 is on it."""
    turns = piece.grid.offset_at(ticks)[:, None] * DIVISIONS / QUARTER
    return np.exp(2j * np.pi * turns).sum(0) / max(len(ticks), 1)
