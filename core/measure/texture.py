"""Plain figures about one piece."""

import numpy as np

from core.music.hands import MUD_CEILING, MUD_INTERVAL
from core.music.keys import MAJOR_SCALE
from core.music.melody import top_line
from core.music.metre import QUARTER, Ints
from core.music.notes import places
from core.music.piece import Piece

CLASHES = (1, 13)
"""A semitone and a minor ninth."""
_SCALES = np.array([np.isin((np.arange(12) - tonic) % 12, MAJOR_SCALE) for tonic in range(12)])


def in_scale(piece: Piece) -> float:
    """The largest share of its notes that one major or natural minor scale holds."""
    counts = np.bincount(piece.notes["pitch"] % 12, minlength=12)
    return float((_SCALES @ counts).max() / counts.sum())


def notes_a_second(piece: Piece) -> float:
    start, end = piece.seconds_at([piece.notes["onset"][0], piece.end])
    return len(piece.notes) / float(end - start)


def accents(piece: Piece) -> tuple[float, float]:
    """How many times more a downbeat weighs than another beat, and that than an offbeat eighth.

    A place weighs as much as the notes struck there are long, and low notes count double. The
    piece must be quantised, and have more than one beat a bar.
    """
    notes, grid = piece.notes, piece.grid
    low = notes["pitch"] <= np.percentile(notes["pitch"], 25)
    weights = notes["length"].clip(max=2 * QUARTER) * (1 + low)
    weak = np.setdiff1d(grid.beats, grid.barlines)
    offbeats = np.setdiff1d(np.arange(0, piece.end, QUARTER // 2), grid.beats)
    floor = weights.sum() / len(grid.beats) / 20  # an empty place would give an endless ratio
    first, second, third = (
        max(weights[np.isin(notes["onset"], ticks)].sum() / len(ticks), floor)
        for ticks in (grid.barlines[:-1], weak, offbeats)
    )
    return first / second, second / third


def _melody_moves(piece: Piece) -> Ints:
    moves = np.abs(np.diff(top_line(piece.notes)["pitch"]))
    return moves if len(moves) else np.zeros(1, np.int64)


def repeated_notes(piece: Piece) -> float:
    """The share of the top line's notes that repeat the one before. The piece must be quantised."""
    return float((_melody_moves(piece) == 0).mean())


def leaps(piece: Piece) -> float:
    """The share of the top line's moves that are wider than a fifth."""
    return float((_melody_moves(piece) > 7).mean())


def onward(piece: Piece) -> float:
    """The share of the top line's moves that go the same way as the one before.

    For notes drawn at random it is a third.
    """
    ways = np.sign(np.diff(top_line(piece.notes)["pitch"]))
    ways = ways[ways != 0]
    return float((ways[1:] == ways[:-1]).sum() / max(len(ways) - 1, 1))


def mud(piece: Piece) -> float:
    """The share of notes that are struck in the bass, within a third of one that is sounding."""
    low = piece.notes[piece.notes["pitch"] < MUD_CEILING]
    ends, muddy = np.zeros(MUD_CEILING + MUD_INTERVAL, int), 0
    for onset, length, pitch, *_ in low.tolist():
        ends[pitch] = 0
        muddy += (
            ends[max(pitch - MUD_INTERVAL + 1, 0) : pitch + MUD_INTERVAL] > onset + QUARTER // 4
        ).any()
        ends[pitch] = onset + length
    return muddy / len(piece.notes)


def clashes(piece: Piece) -> float:
    """The share of notes that are struck with another a semitone or a minor ninth below."""
    struck = places(piece.notes)
    return float(np.isin(struck[:, None] - CLASHES, struck).any(1).mean())
