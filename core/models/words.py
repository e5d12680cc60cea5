"""The studio model's words: one for each note, from the top of a chord down.

A word is (pitch, gap, length). The gap, in steps, leads to the next word's onset, and is 0 inside
a chord. A passage opens with a rest, whose gap is the silence before the first note; a silence
longer than `MAX_GAP` goes on through further rests.
"""

import numpy as np

from core.music.metre import QUARTER, Ints
from core.music.notes import Notes, make_notes

STEPS_PER_QUARTER = 24
STEP = QUARTER // STEPS_PER_QUARTER
"""Ticks in a step."""
REST = 0
MAX_GAP = 96
LENGTHS = np.array(
    [0, 3, 4, 6, 8, 9, 12, 16, 18, 24, 30, 32, 36, 42, 48, 54, 60, 66, 72, 84, 96, 120, 144, 192]
)
"""In steps. Only a rest has length 0."""
PITCH, GAP, LENGTH = range(3)
SIZES = (128, MAX_GAP + 1, len(LENGTHS))


def length_classes(ticks: Ints) -> Ints:
    """The index of the nearest of `LENGTHS`."""
    return np.searchsorted((LENGTHS[1:-1] + LENGTHS[2:]) * STEP / 2, ticks) + 1


def onset_steps(words: Ints) -> Ints:
    """Each word's onset, from the start of its passage."""
    return np.cumsum(words[:, GAP]) - words[:, GAP]


def encode(notes: Notes, start: int, stop: int) -> Ints:
    """Words [T, 3] for quantised notes that lie between two ticks."""
    onsets = np.r_[start, notes["onset"]] // STEP
    gaps = np.diff(onsets, append=stop // STEP)
    rests = (gaps - 1).clip(0) // MAX_GAP
    last = np.cumsum(rests + 1) - 1
    words = np.tile([REST, MAX_GAP, 0], (last[-1] + 1, 1))
    words[last, GAP] = gaps - rests * MAX_GAP
    words[(last - rests)[1:], PITCH] = notes["pitch"]
    words[(last - rests)[1:], LENGTH] = length_classes(notes["length"])
    return words


def decode(words: Ints, start: int = 0) -> Notes:
    """The notes of a passage that begins at tick `start`, in the order of its words."""
    struck = words[:, PITCH] != REST
    onsets = start + onset_steps(words)[struck] * STEP
    return make_notes(onsets, LENGTHS[words[struck, LENGTH]] * STEP, words[struck, PITCH])
