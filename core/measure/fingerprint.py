"""Fingerprint similarity, as the variation paper uses it (Arzt, Böck and Widmer's hashes).

A fingerprint describes three notes by their two intervals and the ratio of their two gaps, so it
ignores key and tempo. Times are in quarter notes.
"""

from typing import NamedTuple

import numpy as np

from core.music.metre import QUARTER, Floats, Ints
from core.music.notes import Notes

MAX_QUERY_TRIPLES = 5001


class Fingerprints(NamedTuple):
    keys: Ints
    anchors: Floats
    """The time of each triple's first note."""


def points_of(notes: Notes) -> Floats:
    """Rows of (onset in quarters, pitch), by onset and then from the bottom up."""
    notes = notes[np.lexsort((notes["pitch"], notes["onset"]))]
    return np.column_stack([(notes["onset"] / QUARTER).round(5), notes["pitch"]])


def _expand(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Every (i, j) with starts[i] <= j < stops[i], in order."""
    counts = stops - starts
    rows = np.repeat(np.arange(len(starts)), counts)
    return rows, np.arange(len(rows)) + (starts - (counts.cumsum() - counts))[rows]


def fingerprints(points: Floats) -> Fingerprints:
    """All triples a, b, c whose two steps each take over half a beat and under two, and move by
    one to six semitones."""
    times, pitches = points[:, 0], points[:, 1].astype(np.int64)
    a, b = _expand(times.searchsorted(times + 0.5), times.searchsorted(times + 2, "right"))
    gaps, moves = (times[b] - times[a]).round(5), pitches[b] - pitches[a]
    steps = (gaps > 0.5) & (gaps < 2) & (moves != 0) & (np.abs(moves) <= 6)
    a, b, gaps, moves = a[steps], b[steps], gaps[steps], moves[steps]

    first, second = _expand(a.searchsorted(b), a.searchsorted(b, "right"))
    ratios = gaps[second] / gaps[first]
    tenths = np.floor(np.maximum(ratios, 1 / ratios) * 10 + 0.5).astype(np.int64)
    keys = (((moves[first] + 6) * 13 + moves[second] + 6) * 2 + (ratios < 1)) * 64 + tenths
    return Fingerprints(keys, times[a[first]])


def similarity(query: Floats, lookup: Floats, lookup_start: float | None = None) -> float:
    """The percentage of the query's distinct fingerprints that the lookup has at one time shift.

    Shifts are gathered in bins a beat wide, whose edges depend on where the lookup is taken to
    start. The paper's evaluation starts it at the query's last onset, which is the default.
    """
    if not (len(query) and len(lookup)):
        return 0.0
    start = query[-1, 0] - query[0, 0] if lookup_start is None else lookup_start
    keys, anchors = fingerprints((query - [query[0, 0], 0]).round(5))
    keys, anchors = keys[:MAX_QUERY_TRIPLES], anchors[:MAX_QUERY_TRIPLES]
    found = fingerprints((lookup - [lookup[0, 0] - start, 0]).round(5))
    order = found.keys.argsort()
    ours, theirs = _expand(
        *(found.keys[order].searchsorted(keys, side) for side in ("left", "right"))
    )
    shifts = found.anchors[order[theirs]] - anchors[ours]
    votes = np.unique(np.column_stack([np.floor(shifts), keys[ours]])[shifts >= 0], axis=0)
    if not len(votes):
        return 0.0
    fullest = np.unique(votes[:, 0], return_counts=True)[1].max()
    return round(100 * int(fullest) / len(np.unique(keys)), 2)
