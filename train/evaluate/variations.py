"""Variations of POP909's held-out themes, beside the ones that its arrangers wrote."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from rich.table import Table

from core.errors import InputError
from core.generate.request import Vary
from core.generate.studio import generate
from core.measure.texture import clashes, leaps
from core.measure.variation import compare, copied_bars, shared_notes
from core.music.piece import EARLY, Piece
from core.music.quantise import quantised
from core.music.theme import Theme
from train.datasets import pop909
from train.datasets.files import read_table
from train.evaluate.report import estimate, new_table, tracked
from train.prepare import split_of

Pair = tuple[Piece, Piece]
"""A theme and one variation of it."""
TAKES = 4


def pop909_pairs(data: Path, split: str) -> list[Pair]:
    """Each song's first melodic phrase of 4 to 8 bars that comes back, and its first return."""
    folder = data / "pop909"
    if not folder.is_dir():
        raise InputError(f"{data}: the pop909 folder is missing")
    pairs = []
    for row in read_table(folder / "bar_alignment.csv"):
        if split_of("pop909", row["song"]) == split:
            piece = pop909.read_song(folder, row).piece
            pairs += list(_returns(piece, pop909.read_phrases(folder, row["song"])))[:1]
    return pairs


def _returns(piece: Piece, phrases: list[pop909.Phrase]) -> Iterator[Pair]:
    statements = defaultdict(list)
    for label, start, bars in phrases:
        if (
            label.isupper()
            and label != "X"
            and 4 <= bars <= 8
            and start + bars <= len(piece.metres)
        ):
            statements[label, bars].append(piece.excerpt(start, start + bars, early=EARLY // 2))
    return ((found[0], found[1]) for found in statements.values() if len(found) > 1)


def variations_table(pairs: list[Pair], model: str, seed: int) -> Table:
    ours = []
    for index, (theme, _) in enumerate(tracked(pairs, "Varying")):
        request = Vary(theme=Theme("theme", theme), takes=TAKES, seed=seed * len(pairs) + index)
        ours.append([(theme, take.piece) for take in generate(request, model)])
    rows = {
        "ours": ours,
        "people's": [[pair] for pair in pairs],
        "a copy": [[(theme, theme)] for theme, _ in pairs],
    }
    columns: tuple[str, ...] = "SS", "TC", "KSC, %", "Bars copied, %", "Notes shared, %"
    columns += "Leaps, %", "Clashes, %"
    table = new_table(f"Variations of {len(pairs)} POP909 themes", "Variations", *columns)
    for name, themes in rows.items():
        features = [[compare(old.notes, new.notes) for old, new in pairs] for pairs in themes]
        variations = [[quantised(new) for _, new in pairs] for pairs in themes]
        table.add_row(
            name,
            estimate([[pair.ss for pair in theme] for theme in features], 1),
            estimate([[bar for pair in theme for bar in pair.tc] for theme in features], 3),
            estimate([[bar for pair in theme for bar in pair.ksc] for theme in features], 1, 100),
            estimate([[copied_bars(*pair) for pair in theme] for theme in themes], 1, 100),
            estimate([[shared_notes(*pair) for pair in theme] for theme in themes], 1, 100),
            estimate([list(map(leaps, theme)) for theme in variations], 1, 100),
            estimate([list(map(clashes, theme)) for theme in variations], 1, 100),
        )
    return table
