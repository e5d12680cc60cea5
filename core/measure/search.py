"""Find a passage's occurrences in a corpus by their fingerprints (`match_occ` in Algorithm 1).

There are only some thousands of fingerprints, so each occurs in most songs, and looking every
theme up in every song takes time in the square of the corpus. Here landmarks propose a few songs,
which are then searched in full. A landmark joins two of the rarest fingerprints of nearby beats
with the time between them, and so is shared by few passages that are not related.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from core.measure.fingerprint import KEYS, Fingerprints, as_lookup, as_query, matches, scores
from core.music.metre import Floats, Ints

MIN_KEYS, MAX_BINS = 5, 100
APART = 2 / 3
"""Of the query's length. A weaker match that lies closer to a stronger one is the same one."""
RAREST, REACH = 2, 8
"""Fingerprints that are kept of each beat, and how many of the following ones each is joined to."""
COMMON = 64
"""A landmark in more songs than this proposes none, which bounds the work for one query."""
PROPOSED = 6


class Occurrence(NamedTuple):
    song: int
    beat: int
    """The query's first note would fall in this beat."""
    score: float


class Corpus:
    def __init__(self, songs: Iterable[Fingerprints]) -> None:
        """Each song comes from `prepared`."""
        self.songs = list(songs)
        self._counts = np.zeros(KEYS, np.int64)
        for song in self.songs:
            self._counts += np.bincount(song.keys, minlength=KEYS)
        marks = [self._landmarks(song) for song in self.songs]
        owners = np.repeat(np.arange(len(marks)), [len(found) for found in marks])
        everything = np.concatenate([np.empty(0, np.int64), *marks])
        order = everything.argsort()
        _, counts = np.unique(everything[order], return_counts=True)
        order = order[np.repeat(counts <= COMMON, counts)]
        self._marks, self._owners = everything[order], owners[order]

    def propose(self, points: Floats) -> list[int]:
        """The songs that share most landmarks with a passage."""
        _, found = matches(self._landmarks(as_query(points)), self._marks)
        songs, votes = np.unique(self._owners[found], return_counts=True)
        return songs[np.argsort(-votes, kind="stable")[:PROPOSED]].tolist()

    def search(self, points: Floats, songs: Sequence[int], least: float) -> list[Occurrence]:
        """The places in these songs where a passage scores at least this much, the best first."""
        query = as_query(points)
        if len(np.unique(query.keys)) < MIN_KEYS:
            return []
        found = []
        for song in songs:
            ours, theirs = matches(query.keys, self.songs[song].keys)
            shifts = (self.songs[song].anchors[theirs] - query.anchors[ours]).round(4)
            beats, fits = scores(query, ours, shifts)
            good = zip(beats[fits >= least].tolist(), fits[fits >= least].tolist(), strict=True)
            found += [Occurrence(song, beat, fit) for beat, fit in good]
        kept: list[Occurrence] = []
        near = APART * (points[-1, 0] - points[0, 0])
        for place in sorted(found, key=lambda place: -place.score)[:MAX_BINS]:
            if not any(k.song == place.song and abs(k.beat - place.beat) < near for k in kept):
                kept.append(place)
        return kept

    def _landmarks(self, prints: Fingerprints) -> Ints:
        twelfths = np.rint(prints.anchors * 12).astype(np.int64)
        twelfths, keys = np.divmod(np.unique(twelfths * KEYS + prints.keys), KEYS)
        order = np.lexsort((keys, self._counts[keys], twelfths // 12))
        beats = twelfths[order] // 12
        rare = np.sort(order[np.arange(len(beats)) - beats.searchsorted(beats) < RAREST])
        twelfths, keys = twelfths[rare], keys[rare]
        joined = (
            ((twelfths[step:] - twelfths[:-step]) * KEYS + keys[step:]) * KEYS + keys[:-step]
            for step in range(1, REACH + 1)
        )
        return np.unique(np.concatenate(list(joined)))


def prepared(points: Floats) -> Fingerprints:
    """A song's fingerprints for a corpus: by key, each once, and without their ends."""
    found = as_lookup(points)
    fresh = (np.diff(found.keys, prepend=-1) != 0) | (np.diff(found.anchors, prepend=-1) != 0)
    return Fingerprints(found.keys[fresh], found.anchors[fresh], np.empty(0))
