"""New 16-bar pieces in each style, beside 16-bar passages of that style's held-out songs."""

from collections.abc import Callable

from rich.table import Table

from core.generate.request import DEFAULT_BARS, Compose
from core.generate.studio import generate
from core.measure.texture import (
    clashes,
    in_scale,
    leaps,
    notes_a_bar,
    notes_a_second,
    repeated_notes,
)
from core.music.piece import Piece
from core.styles import CLASSICAL, EMOTIONS, GENRES, PIANISTS, STYLES
from train.corpus import Song
from train.evaluate.report import estimate, new_table, tracked

EMOTION_TAKES, OTHER_TAKES = 32, 8
MEASURES: dict[str, tuple[Callable[[Piece], float], int, float]] = {
    "In one scale, %": (in_scale, 1, 100),
    "Notes a second": (notes_a_second, 1, 1),
    "Notes a bar": (notes_a_bar, 1, 1),
    "Repeated, %": (repeated_notes, 1, 100),
    "Leaps, %": (leaps, 1, 100),
    "Clashes, %": (clashes, 1, 100),
}
"""Each with the digits and the scale at which it is shown."""
GROUPS = {style: (style,) for style in EMOTIONS} | {
    "pianists": PIANISTS,
    "classical": CLASSICAL,
    "pop, game": GENRES,
    "all": STYLES,
}


def real_passages(songs: list[Song], style: str) -> list[Piece]:
    """The middle 16 bars of each song, or the whole of a shorter clip."""
    passages = []
    for piece in (song.piece for song in songs if song.style == style):
        start = max(len(piece.metres) - DEFAULT_BARS, 0) // 2
        passages.append(piece.excerpt(start, min(start + DEFAULT_BARS, len(piece.metres))))
    return [passage for passage in passages if len(passage.notes) and passage.qpm]


def pieces_table(songs: list[Song], model: str, seed: int) -> Table:
    ours, real = {}, {}
    for index, style in enumerate(tracked(STYLES, "Composing")):
        count = EMOTION_TAKES if style in EMOTIONS else OTHER_TAKES
        request = Compose(style=style, takes=count, seed=seed * len(STYLES) + index)
        ours[style] = [take.piece for take in generate(request, model)]
        real[style] = real_passages(songs, style)

    table = new_table("Pieces of 16 bars", "Style", "Music", "Pieces", *MEASURES)
    for group, styles in GROUPS.items():
        for name, by_style in (("ours", ours), ("real", real)):
            pieces = [piece for style in styles for piece in by_style[style]]
            cells = [
                estimate(list(map(measure, pieces)), digits, scale)
                for measure, digits, scale in MEASURES.values()
            ]
            table.add_row(group, name, str(len(pieces)), *cells)
    return table
