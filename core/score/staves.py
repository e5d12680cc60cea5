"""Share quantised notes between two hands, and each hand's between two voices."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from core.music.hands import FINGERS, REACH
from core.music.melody import bass_line, top_line
from core.music.metre import QUARTER, Grid
from core.music.notes import Notes, places, tops

MIDDLE_C = 60
SPLITS = np.arange(40, 85)
"""The lowest pitch of the right hand may be any of these. It moves from beat to beat, and inside
one only for a chord that could not be played otherwise."""
MOVE_COSTS = {True: 0.1, False: 1.0}
"""Of moving the split, at a barline and inside a bar."""


@dataclass
class Strike:
    onset: int
    end: int
    pitches: list[int]


def right_hand(notes: Notes, grid: Grid) -> NDArray[np.bool_]:
    """Which notes the right hand plays: the tune and what lies in its reach, and never the bass."""
    pitches, starts = notes["pitch"][:, None], np.flatnonzero(tops(notes))
    right = pitches >= SPLITS  # [notes, splits]
    tune, bass = (
        np.isin(places(notes), places(line(notes)))[:, None] for line in (top_line, bass_line)
    )
    ledger = np.where(right, MIDDLE_C - 1 - pitches, pitches - MIDDLE_C - 2).clip(0) / 5
    costs = np.add.reduceat(
        ledger + 2 * (tune & ~right & (pitches > 52)) + 2 * (bass & right), starts
    )
    unplayable = np.zeros(costs.shape, bool)
    for hand in (right, ~right):
        highest = np.maximum.reduceat(np.where(hand, pitches, 0), starts)
        lowest = np.minimum.reduceat(np.where(hand, pitches, 128), starts)
        beyond = (highest - lowest > REACH) | (np.add.reduceat(hand, starts) > FINGERS)
        costs += 8 * beyond + 0.7 * (highest - lowest - 11).clip(0, 3)
        unplayable |= beyond

    beats, firsts, beat_of = np.unique(grid.beat_at(notes["onset"][starts]), True, True)
    alone = (costs + 100 * unplayable).argmin(1)
    costs = np.add.reduceat(costs, firsts) + 0.001 * np.abs(SPLITS - MIDDLE_C)
    new_bar = np.diff(grid.bar_at(grid.beats[beats])) > 0
    totals, choices = costs[0], []
    for cost, at_barline in zip(costs[1:], new_bar.tolist(), strict=True):
        moved = totals.min() + MOVE_COSTS[at_barline]
        choices.append(np.where(totals <= moved, np.arange(len(SPLITS)), totals.argmin()))
        totals = np.minimum(totals, moved) + cost
    path = [totals.argmin()]
    for came in reversed(choices):
        path.append(came[path[-1]])
    shared, chords = np.array(path[::-1])[beat_of], np.arange(len(starts))
    chosen = np.where(unplayable[chords, shared] & ~unplayable[chords, alone], alone, shared)
    return notes["pitch"] >= SPLITS[chosen][np.cumsum(tops(notes)) - 1]


def voices(notes: Notes, side: int) -> tuple[list[Strike], list[Strike]]:
    """One hand's outer voice, and the inner one that moves while the outer holds a note.

    `side` is 1 for the right hand and -1 for the left. Within a voice, a note that would overlap
    the next is shortened: the pedal, and not the finger, holds it.
    """
    outer: list[Strike] = []
    inner: list[Strike] = []
    chords = list(_chords(notes, side))
    for chord, following in zip_longest(chords, chords[1:]):
        onset, (pitch, *others), ends = chord
        if (
            outer
            and _is_held(outer[-1], onset, max(ends))
            and side * (outer[-1].pitches[0] - pitch) > 0
        ):
            _add(inner, Strike(onset, max(ends), [pitch, *others]))
            continue
        alone = Strike(onset, ends[0], [pitch])
        if (
            following
            and _is_held(alone, following[0], max(following[2]))
            and side * (pitch - following[1][0]) > 0
            and others
            and max(ends[1:]) < ends[0]
        ):
            _add(inner, Strike(onset, max(ends[1:]), others))
            _add(outer, alone)
        else:
            _add(outer, Strike(onset, max(ends), [pitch, *others]))
            if inner:
                inner[-1].end = min(inner[-1].end, onset)
    return outer, inner


def _chords(notes: Notes, side: int) -> Iterator[tuple[int, list[int], list[int]]]:
    """Each onset with its pitches and their ends, from the outside in."""
    for chord in np.split(notes, np.flatnonzero(tops(notes))[1:]) if len(notes) else ():
        chord = chord[::side]
        yield (
            int(chord["onset"][0]),
            chord["pitch"].tolist(),
            (chord["onset"] + chord["length"]).tolist(),
        )


def _is_held(strike: Strike, onset: int, end: int) -> bool:
    """A long note that lasts through a good part of a later one, and is not merely legato."""
    long = strike.end - strike.onset >= 1.5 * QUARTER and strike.onset % (QUARTER // 2) == 0
    return long and strike.end - onset >= max(min(end - onset, onset - strike.onset), 1)


def _add(voice: list[Strike], strike: Strike) -> None:
    if voice:
        voice[-1].end = min(voice[-1].end, strike.onset)
    voice.append(strike)
