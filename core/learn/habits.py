"""Each style's tempos, textures, loudness and chord progressions, for the weights file."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np

from core.learn.song import Song
from core.measure.texture import clashes
from core.models.controls import EDGES, Controls, measure_texture
from core.models.profile import measure_profile
from core.music.harmony import find_chords, implied_chords
from core.music.keys import Key, find_key
from core.music.piece import DEFAULT_QPM, Piece
from core.music.symbols import by_bar, name_chords
from core.styles import STYLES

HABITS_A_STYLE = 200
BARS = 8
UNPLAYED_VELOCITY = 70


class Habit(NamedTuple):
    """How eight bars of a training song go. Drawing one for each take keeps a style's variety.

    Pitches and chords are in C major or A minor. No notes are kept.
    """

    qpm: float
    metre: str
    tonic: int
    minor: bool
    velocity: float
    mean_density: float
    mean_pace: float
    melody_pace: float
    mean_length: float
    mean_pitch: float
    clashes: float
    chords: str
    """Such as "C|F G7|..."."""
    peaks: list[float]
    floors: list[float]
    """Each bar's highest and lowest pitch, only as finely as the model is told them."""
    highest: int
    lowest: int
    """Of sixteen bars."""
    typical: float
    """How surely such a passage is in its own style, and not in another of its family."""
    profile: str


def find_habits(songs: list[Song]) -> dict[str, list[Habit]]:
    by_style = defaultdict(list)
    for song in songs:
        if song.style in STYLES and song.piece.qpm:
            by_style[song.style].append(song)
    habits = {}
    for style, members in by_style.items():
        members = members[:: max(len(members) // HABITS_A_STYLE, 1)]
        each = math.ceil(HABITS_A_STYLE / len(members))
        habits[style] = [habit for song in members for habit in islice(_habits(song), each)]
    return {style: found for style, found in habits.items() if found}


def any_habits(songs: list[Song]) -> list[Habit]:
    """For a handful of songs, which may have no passage that `find_habits` would choose."""
    habits = []
    for song in songs:
        key = song.piece.key
        white, first = song.piece.transposed(key.to_white_keys), song.piece.first_bar
        found = list(islice(_habits(song), HABITS_A_STYLE // len(songs) + 1))
        habits += found or [describe(white, first, key, _loudness(song))]
    return habits


def _loudness(song: Song) -> float:
    return song.piece.notes["velocity"].mean() if song.played else UNPLAYED_VELOCITY


def _habits(song: Song) -> Iterator[Habit]:
    """Passages that set out from the tonic and move on, likeliest starts of a phrase first."""
    key = song.piece.key
    white = song.piece.transposed(key.to_white_keys)
    chords = find_chords(white)
    names = name_chords(by_bar(chords, white.grid)).split("|")
    tonics = ("Am", "Am7") if key.minor else ("C", "Cmaj7")
    home = [bar for bar, name in enumerate(names) if name.partition(" ")[0] in tonics]
    known = {white.first_bar, *(start for start, _ in song.phrases)}

    def unlikeliness(bar: int) -> tuple[int, int]:
        signs = 2 * (bar in known) + (bar + BARS in home) + (bar - 1 not in home)
        return -signs, abs(bar - len(names) // 2)

    taken: list[int] = []
    for start in sorted(home, key=unlikeliness):
        bars = names[start : start + BARS]
        if len(bars) < BARS or not all(bars) or any(abs(start - other) < BARS for other in taken):
            continue
        passage = white.excerpt(start, start + BARS)
        inside = chords[(white.grid.bar_at(chords["onset"]) - start) // BARS == 0]
        moves = min(len(set(inside["root"])), len(set(inside["bass"]))) >= 3
        if not moves or len(set(passage.metres)) > 1 or not len(passage.notes):
            continue
        if find_key(passage.notes).to_white_keys == 0:
            taken.append(start)
            yield describe(white, start, key, _loudness(song))


def describe(white: Piece, start: int, key: Key, velocity: float) -> Habit:
    """Up to eight bars, from the first with notes after this index, of a piece on white keys."""
    struck = white.grid.bar_at(white.notes["onset"])
    start = int(struck[min(int(struck.searchsorted(start)), len(struck) - 1)])
    passage = white.excerpt(start, min(start + BARS, len(white.metres)))
    texture = measure_texture(passage.notes, passage.grid)
    stop = min(start + 2 * BARS, len(white.metres))
    around = white.excerpt(max(stop - 2 * BARS, 0), stop).notes["pitch"]
    bars = by_bar(implied_chords(passage), passage.grid)
    chords = accumulate(
        bars,
        lambda before, bar: bar or before[-1:],
        initial=[(9 * key.minor, int(key.minor), 9 * key.minor)],
    )
    means = ("mean_density", "mean_pace", "melody_pace", "mean_length", "mean_pitch")
    return Habit(
        qpm=round(passage.qpm or DEFAULT_QPM),
        metre=str(passage.metres[0]),
        tonic=key.tonic,
        minor=key.minor,
        velocity=round(velocity),
        **{name: round(float(np.mean(texture[name])), 2) for name in means},
        clashes=round(clashes(passage), 3),
        chords=name_chords(list(chords)[1:]),
        peaks=_coarse(texture, "peak"),
        floors=_coarse(texture, "floor"),
        highest=int(around.max()),
        lowest=int(around.min()),
        typical=1,
        profile=measure_profile(passage.notes, passage.grid),
    )


def _coarse(texture: Controls, name: str) -> list[float]:
    """The lowest pitch in each value's bin."""
    edges = EDGES[name]
    lows = np.ceil(np.r_[edges[0] - 1, edges])[edges.searchsorted(texture[name])]
    return np.where(np.isnan(texture[name]), np.nan, lows).tolist()
