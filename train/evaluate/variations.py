"""Variations of POP909's held-out themes, beside the ones that its arrangers wrote."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from rich.table import Table

from core.errors import InputError
from core.generate.request import DEFAULT_CLOSENESS, Vary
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
DIAL, DIAL_THEMES = (0.1, 0.3, 0.5, 0.7, 0.9), 25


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


def _varied(
    pairs: list[Pair], model: str, seed: int, takes: int, closeness: float
) -> list[list[Pair]]:
    themes = []
    for index, (theme, _) in enumerate(tracked(pairs, "Varying")):
        own_seed = seed * len(pairs) + index
        request = Vary(theme=Theme("theme", theme), closeness=closeness, takes=takes, seed=own_seed)
        themes.append([(theme, take.piece) for take in generate(request, model)])
    return themes


def variations_table(pairs: list[Pair], model: str, seed: int) -> Table:
    rows = {
        "ours": _varied(pairs, model, seed, TAKES, DEFAULT_CLOSENESS),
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


def dial_table(pairs: list[Pair], model: str, seed: int) -> Table:
    pairs = pairs[:DIAL_THEMES]
    table = new_table(f"One take of each of {len(pairs)} themes", "Closeness", *map(str, DIAL))
    steps = (_varied(pairs, model, seed, 1, closeness) for closeness in DIAL)
    shares = ([shared_notes(*pair) for (pair,) in themes] for themes in steps)
    table.add_row("Notes shared, %", *(estimate(step, 0, 100) for step in shares))
    return table
