"""Fingerprint similarity, as the variation paper uses it (Arzt, Böck and Widmer's hashes).

A fingerprint describes three notes by their two intervals and the ratio of their two gaps, so it
ignores key and tempo. Times are in quarter notes.
"""

from typing import NamedTuple, Self

import numpy as np

from core.errors import InputError
from core.music.metre import QUARTER, Floats, Ints
from core.music.notes import Notes

MAX_QUERY_TRIPLES = 5001
KEYS = 13 * 13 * 2 * 64
MAX_COMBINATIONS = 10_000_000
"""Of notes, or of fingerprints. The densest piece of VGMIDI needs under a tenth of this."""


class Fingerprints(NamedTuple):
    keys: Ints
    anchors: Floats
    """The time of each triple's first note."""
    ends: Floats
    """The time of its last."""

    def at(self, index: Ints | slice) -> Self:
        return type(self)(self.keys[index], self.anchors[index], self.ends[index])


def points_of(notes: Notes) -> Floats:
    """Rows of (onset in quarters, pitch), by onset and then from the bottom up."""
    notes = notes[np.lexsort((notes["pitch"], notes["onset"]))]
    return np.column_stack([(notes["onset"] / QUARTER).round(5), notes["pitch"]])


def _expand(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Every (i, j) with starts[i] <= j < stops[i], in order."""
    counts = stops - starts
    if counts.sum() > MAX_COMBINATIONS:
        raise InputError("it is too dense to be compared by fingerprints")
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
    return Fingerprints(keys, times[a[first]], times[b[second]])


def as_query(points: Floats) -> Fingerprints:
    """From time zero, and no more than the paper's programs would take."""
    return fingerprints((points - points[:1] * [1, 0]).round(5)).at(slice(MAX_QUERY_TRIPLES))


def as_lookup(points: Floats) -> Fingerprints:
    """In the order of their keys."""
    found = fingerprints(points)
    return found.at(found.keys.astype(np.uint16).argsort(kind="stable"))


def matches(wanted: Ints, ordered: Ints) -> tuple[Ints, Ints]:
    """Every (i, j) with wanted[i] == ordered[j]."""
    return _expand(ordered.searchsorted(wanted), ordered.searchsorted(wanted, "right"))


def scores(query: Fingerprints, ours: Ints, bins: Floats) -> tuple[Ints, Floats]:
    """Some of the query's triples have each been found in a bin. Returns the bins, and the
    percentage of the query's distinct keys in each."""
    votes = np.unique(np.floor(bins).astype(np.int64) * KEYS + query.keys[ours])
    found, counts = np.unique(votes // KEYS, return_counts=True)
    return found, (100 * counts / max(len(np.unique(query.keys)), 1)).round(2)


def similarity(query: Floats, lookup: Floats, lookup_start: float | None = None) -> float:
    """The percentage of the query's distinct fingerprints that the lookup has at one time shift.

    Shifts are gathered in bins a beat wide, whose edges depend on where the lookup is taken to
    start. The paper's evaluation starts it at the query's last onset, which is the default.
    """
    if not (len(query) and len(lookup)):
        return 0.0
    start = query[-1, 0] - query[0, 0] if lookup_start is None else lookup_start
    wanted, found = as_query(query), as_lookup((lookup - [lookup[0, 0] - start, 0]).round(5))
    ours, theirs = matches(wanted.keys, found.keys)
    shifts = found.anchors[theirs] - wanted.anchors[ours]
    return float(scores(wanted, ours[shifts >= 0], shifts[shifts >= 0])[1].max(initial=0))


def best_in_windows(query: Floats, lookup: Floats) -> float:
    """The highest similarity to any stretch of the lookup that starts on a beat and lasts a beat
    longer than the query. The paper calibrates its bounds with this. Both start at time zero."""
    if not (len(query) and len(lookup)):
        return 0.0
    wanted, found = as_query(query), as_lookup(lookup)
    ours, theirs = matches(wanted.keys, found.keys)
    starts = np.arange(np.ceil(lookup[-1, 0]))
    inside = (found.anchors[theirs] > starts[:, None]) & (
        found.ends[theirs] <= starts[:, None] + query[-1, 0] + 1
    )
    window, match = inside.nonzero()
    firsts = lookup[lookup[:, 0].searchsorted(starts, "right"), 0]
    shifts = (found.anchors[theirs] - wanted.anchors[ours])[match] - firsts[window]
    apart = 2 * np.ceil(query[-1, 0] + 2)  # so that no two windows share a bin
    return float(scores(wanted, ours[match], shifts.round(4) + apart * window)[1].max(initial=0))
