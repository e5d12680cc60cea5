"""Themes and the variations that people wrote of them: the variation paper's Algorithm 1.

Passages are compared as the authors' programs cut them, without the opening downbeat and with the
one that follows, since the published bounds and counts rest on that. They are kept whole.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from core.learn.song import Song
from core.measure.fingerprint import best_in_windows, points_of, similarity
from core.measure.search import Corpus
from core.measure.variation import snapped
from core.music.joining import later
from core.music.metre import QUARTER, Floats, Metre
from core.music.notes import Notes, between, ordered
from core.music.piece import Piece, Tempo
from train.datasets.pop909 import Phrase
from train.tvar import Family

CALIBRATION_BARS, QUERY_NOTES = 4, 80
WINDOW_BARS, WINDOW_STEP, WINDOW_LOWER_BOUND = 8, 4, 30


class Bounds(NamedTuple):
    """A passage less similar than this to a theme is unrelated, and one more similar is a copy."""

    lower: float
    upper: float


PUBLISHED = Bounds(53.03, 70.95)


@dataclass(frozen=True)
class Passage:
    song: Song
    start: int
    metres: tuple[Metre, ...]
    annotated: bool = False
    """Whether the data set marks it as a phrase; otherwise the search or a window found it."""

    @cached_property
    def stop(self) -> int:
        return self.start + sum(metre.ticks for metre in self.metres)

    @property
    def piece(self) -> Piece:
        tempos = (Tempo(0, self.song.piece.qpm),) if self.song.piece.qpm else ()
        return Piece(self._notes(), self.metres, tempos)

    @property
    def as_cut(self) -> Piece:
        """With the paper's cut."""
        return Piece(self._notes(late=1), self.metres)

    @cached_property
    def points(self) -> Floats:
        return points_of(self.as_cut.notes)

    def _notes(self, late: int = 0) -> Notes:
        notes = between(self.song.piece.notes, self.start + late, self.stop + late)
        return later(notes, -self.start)

    @property
    def is_empty(self) -> bool:
        return not len(between(self.song.piece.notes, self.start + 1, self.stop))

    def likeness(self, other: "Passage") -> float:
        return similarity(self.points, other.points, float(np.ptp(self.points[:, 0])) + 1)


class Found(NamedTuple):
    label: str
    theme: Passage
    variations: list[Passage]

    @property
    def family(self) -> Family:
        return Family(self.label, self.theme.piece, [v.piece for v in self.variations])


def statements(song: Song, phrases: Sequence[Phrase]) -> dict[str, list[Passage]]:
    """Each annotated phrase's occurrences, by its letter (line 2)."""
    found, piece = defaultdict(list), song.piece
    for (label, *_), (bar, bars) in zip(phrases, song.phrases, strict=True):
        if label not in "Xx" and 0 <= bar <= len(piece.metres) - bars:
            start = int(piece.grid.barlines[bar])
            passage = Passage(song, start, piece.metres[bar : bar + bars], annotated=True)
            if not passage.is_empty:
                found[label].append(passage)
    return {label: passages for label, passages in found.items() if passages[1:]}


def calibrate(repeats: Iterable[list[Passage]]) -> Bounds:
    """The means, over themes, of their least and their most similar returns (section 3.1)."""
    extremes = []
    for theme, *returns in repeats:
        opening = replace(theme, metres=theme.metres[:CALIBRATION_BARS]).points
        fits = [best_in_windows(opening, passage.points) for passage in returns]
        extremes.append((min(fits), max(fits)))
    return Bounds(*np.mean(extremes, 0).round(2).tolist()) if extremes else PUBLISHED


def distinct(theme: Passage, candidates: Iterable[Passage], upper: float) -> list[Passage]:
    """Lines 5 to 12: those that copy neither the theme nor a variation that came before."""
    kept: list[Passage] = []
    for candidate in candidates:
        if all(candidate.likeness(earlier) <= upper for earlier in (theme, *kept)):
            kept.append(candidate)
    return kept


def annotated(song: Song, phrases: Sequence[Phrase]) -> list[Found]:
    """Algorithm 1 without its search, at the published bound."""
    found = (
        Found(label, theme, distinct(theme, returns, PUBLISHED.upper))
        for label, (theme, *returns) in statements(song, phrases).items()
    )
    return [family for family in found if family.variations]


def annotated_as_published(song: Song, phrases: Sequence[Phrase]) -> list[Family]:
    """From a song that is not quantised: on the authors' grid, and cut as they cut passages."""
    piece = song.piece.with_notes(ordered(snapped(song.piece.notes)))
    return [
        Family(label, theme.as_cut, [passage.as_cut for passage in variations])
        for label, theme, variations in annotated(replace(song, piece=piece), phrases)
    ]


def from_annotations(
    number: int,
    repeats: dict[str, list[Passage]],
    songs: Sequence[Song],
    corpus: Corpus,
    bounds: Bounds,
) -> Iterator[Found]:
    """Algorithm 1 for one song. A variation may come from another of the same split."""
    song = songs[number]
    for label, (theme, *returns) in repeats.items():
        query = theme.points[:QUERY_NOTES]
        others = [n for n in corpus.propose(query) if songs[n].split == song.split]
        matched = [
            passage
            for passage in _matched(theme, query, songs, corpus, {number, *others}, bounds)
            if passage.song is song or passage.likeness(theme) >= bounds.lower
        ]
        if variations := distinct(theme, returns + matched, bounds.upper):
            yield Found(label, theme, variations)


def from_windows(song: Song, corpus: Corpus, upper: float) -> Iterator[Found]:
    """Section 3.2: any eight bars may be a theme, varied later in the corpus's one song."""
    piece, bounds = song.piece, Bounds(WINDOW_LOWER_BOUND, upper)
    themes: list[Passage] = []
    for bar in range(piece.first_bar, len(piece.metres) - WINDOW_BARS, WINDOW_STEP):
        theme = Passage(song, int(piece.grid.barlines[bar]), piece.metres[bar : bar + WINDOW_BARS])
        if theme.is_empty or any(theme.likeness(earlier) > upper for earlier in themes):
            continue
        themes.append(theme)
        matched = _matched(theme, theme.points, [song], corpus, {0}, bounds)
        if variations := distinct(theme, (p for p in matched if p.start > theme.start), upper):
            yield Found(f"bar{bar - piece.first_bar + 1}", theme, variations)


def _matched(
    theme: Passage,
    query: Floats,
    songs: Sequence[Song],
    corpus: Corpus,
    searched: set[int],
    bounds: Bounds,
) -> Iterator[Passage]:
    """Line 3. Each occurrence lines up with the theme, and does not overlap it."""
    for number, beat, score in corpus.search(query, sorted(searched), bounds.lower):
        barlines = songs[number].piece.grid.barlines  # in 7/8, one may fall between quarters
        fitting = barlines[np.floor(barlines / QUARTER + query[0, 0] + 1e-4) == beat]
        start = int(fitting[0]) if len(fitting) else (beat - int(query[0, 0])) * QUARTER
        passage = Passage(songs[number], start, theme.metres)
        beside = passage.start >= theme.stop or passage.stop <= theme.start
        whole = passage.start >= 0 and passage.stop <= passage.song.piece.end
        fresh = beside or passage.song is not theme.song
        if score <= bounds.upper and whole and fresh and not passage.is_empty:
            yield passage
