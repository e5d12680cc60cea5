"""What two hands can strike at once."""

import numpy as np
from numpy.typing import NDArray

from core.music.metre import Ints
from core.music.notes import Notes, tops

REACH = 14
"""Semitones: a ninth."""
FINGERS = 5
MUD_CEILING, MUD_INTERVAL = 48, 5
"""Below the C under middle C, notes closer together than a fourth only growl."""


def playable(notes: Notes, spared: NDArray[np.bool_]) -> Notes:
    """Drop the inner notes of a chord that neither hand reaches, or that muddy its bass."""
    kept = np.ones(len(notes), bool)
    starts = np.flatnonzero(tops(notes))
    stops = np.r_[starts[1:], len(notes)]
    for start, stop in zip(starts[stops - starts > 2], stops[stops - starts > 2], strict=True):
        pitches = notes["pitch"][start:stop]
        right = _fingered(pitches[0] - pitches, spared[start:stop])
        left = _fingered(pitches - pitches[-1], spared[start:stop])
        mud = (pitches < MUD_CEILING) & (pitches - pitches[-1] < MUD_INTERVAL)
        kept[start + 1 : stop - 1] = ((right | left) & ~mud)[1:-1]
    return notes[kept | spared]


def _fingered(stretches: Ints, spared: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """What a hand strikes, given each note's distance from its outer one. Spared ones go first."""
    near = stretches <= REACH
    order = np.where(spared & near, 0, stretches).argsort().argsort()
    return near & (order < FINGERS)
