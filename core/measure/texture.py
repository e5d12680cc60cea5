"""Plain figures about one piece."""

import numpy as np

from core.music.keys import MAJOR_SCALE
from core.music.piece import Piece

_SCALES = np.array([np.isin((np.arange(12) - tonic) % 12, MAJOR_SCALE) for tonic in range(12)])


def in_scale(piece: Piece) -> float:
    """The largest share of its notes that one major or natural minor scale holds."""
    counts = np.bincount(piece.notes["pitch"] % 12, minlength=12)
    return float((_SCALES @ counts).max() / counts.sum())


def notes_a_second(piece: Piece) -> float:
    start, end = piece.seconds_at([piece.notes["onset"][0], piece.end])
    return len(piece.notes) / float(end - start)


def notes_a_bar(piece: Piece) -> float:
    return len(piece.notes) / piece.bars
