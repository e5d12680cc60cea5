"""The outer lines of a texture."""

import numpy as np

from core.music.metre import QUARTER
from core.music.notes import LEAD, Notes, edited, tops


def is_single_line(notes: Notes) -> bool:
    """Whether nearly every note is struck alone, and released by about the time of the next."""
    gaps = np.diff(notes["onset"])
    together = (gaps == 0) | (notes["length"][:-1] > gaps + QUARTER // 2)
    return bool(together.sum() <= 0.05 * len(gaps))


def lead(notes: Notes) -> Notes:
    return notes[notes["tracks"] & LEAD > 0]


def top_line(notes: Notes) -> Notes:
    """Each onset's highest note, unless it is accompaniment. The notes must be quantised.

    The upper third of the pitches counts, unless another track is holding a higher melody note. A
    middling note counts unless it lies well below a melody note that is still in the ear. Where
    notes are marked as the lead, only they count.
    """
    if len(marked := lead(notes)):
        return marked[tops(marked)]
    highest = notes[tops(notes)]
    if is_single_line(notes):
        return highest
    pitches = np.sort(notes["pitch"])
    middle = pitches[len(pitches) * 2 // 5]
    upper = min(pitches[len(pitches) * 2 // 3], (pitches[0] + 2 * pitches[-1]) / 3)
    kept, held, until, end, holders = [], 0, 0, 0, 0
    rows = highest[["onset", "length", "pitch", "tracks"]].tolist()
    for index, (onset, length, pitch, tracks) in enumerate(rows):
        if onset < end and pitch < held and tracks and holders and not tracks & holders:
            continue
        if pitch >= upper or (pitch >= middle and (onset >= until or pitch >= held - 5)):
            kept.append(index)
            held, until = pitch, onset + min(max(length, QUARTER), 2 * QUARTER)
            end, holders = onset + length, tracks
    return highest[kept]


def bass_line(notes: Notes) -> Notes:
    """Each onset's lowest note, if it is a low one and no lower is held. A bare melody has none."""
    if is_single_line(notes):
        return notes[:0]
    lowest = notes[np.roll(tops(notes), -1)]
    lowest = lowest[lowest["pitch"] <= np.percentile(notes["pitch"], 35)]
    kept, held, until = [], 0, 0
    for index, (onset, length, pitch, *_) in enumerate(lowest.tolist()):
        if onset >= until - QUARTER // 4 or pitch <= held + 2:
            kept.append(index)
            held, until = pitch, onset + length
    return lowest[kept]


def legato(line: Notes) -> Notes:
    """Hold each note of a single line until the next, unless a long rest lies between."""
    gaps = np.diff(line["onset"], append=line["onset"][-1:] + line["length"][-1:])
    return edited(line, length=np.where(gaps <= 2 * QUARTER, gaps, line["length"].clip(max=gaps)))
