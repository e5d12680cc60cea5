"""Variations of POP909's held-out themes, beside the ones that its arrangers wrote."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from rich.table import Table

from core.errors import InputError
from core.generate.request import DEFAULT_CLOSENESS, Vary
from core.learn.song import tidied
from core.measure.texture import clashes, leaps
from core.measure.variation import (
    Features,
    compare,
    copied_bars,
    melody_kept,
    rhythm_change,
    shared_notes,
)
from core.music.notes import edited, ordered
from core.music.piece import Piece
from core.music.quantise import quantised
from core.music.theme import Theme
from core.styles import FAMILIES
from train.datasets import pop909
from train.datasets.files import DataFolder
from train.evaluate import style
from train.evaluate.report import estimate, new_table, pooled
from train.evaluate.system import System
from train.prepare import split_of
from train.tvar import Family
from train.tvar.families import annotated

DIAL, DIAL_THEMES = (0.1, 0.3, 0.5, 0.7, 0.9), 30
RESTYLED_THEMES = 48
OCTAVE_JUMPS = 0.3
"""The share of notes that jump in the control, which SS, TC and KSC alone would not expose."""
MANNERS: dict[str, Callable[[Piece, Piece], float]] = {
    "Bars copied": copied_bars,
    "Leaps": lambda theme, variation: leaps(quantised(variation)),
    "Clashes": lambda theme, variation: clashes(quantised(variation)),
    "Rhythm changed": rhythm_change,
}
ALIKE = 1.5
"""A manner is like people's if it is within this factor of theirs."""


def held_out_files(data: Path, split: str) -> list[pop909.Files]:
    found = list(pop909.files(DataFolder(data)))
    if not found:
        raise InputError(f"{data}: POP909 is missing; `data fetch` downloads it")
    return [files for files in found if split_of("pop909", files.alignment["song"]) == split]


def pop909_families(data: Path, split: str) -> list[list[Family]]:
    """Each held-out song's repeated phrases, without the returns that are all but copies."""
    songs = (
        annotated(tidied(pop909.read_song(*files)), pop909.read_phrases(files.labels))
        for files in held_out_files(data, split)
    )
    return [[found.family for found in song] for song in songs]


def first_melodies(songs: list[list[Family]]) -> list[Family]:
    """Each song's first melodic phrase of 4 to 8 bars, with its first variation of that length."""

    def melodies(families: list[Family]) -> Iterator[Family]:
        for label, theme, variations in families:
            alike = [piece for piece in variations if piece.metres == theme.metres]
            if label.isupper() and 4 <= len(theme.metres) <= 8 and alike:
                yield Family(label, theme, alike[:1])

    return [family for families in songs for family in list(melodies(families))[:1]]


def variations_table(title: str, families: list[Family], takes: int, system: System) -> Table:
    families = families[: system.scaled(len(families))]
    themes, rng = [family.theme for family in families], np.random.default_rng(system.seed)
    rows = {
        "people's": [family.variations for family in families],
        "ours": system.answer([_vary(theme, takes=takes) for theme in themes], title),
        "a copy": [[theme] for theme in themes],
        "octave jumps": [[_with_octave_jumps(theme, rng)] for theme in themes],
    }
    columns = "SS", "TC", "KSC, %", "Notes shared, %", *(f"{name}, %" for name in MANNERS)
    table = new_table(f"{title}: {len(themes)} themes", "Variations", *columns, "Unlike people's")

    def each(measure: Callable[[Piece, Piece], object], label: str) -> list[list]:
        groups = zip(themes, rows[label], strict=True)
        return [[measure(theme, piece) for piece in pieces] for theme, pieces in groups]

    usual = {name: pooled(each(measure, "people's")) for name, measure in MANNERS.items()}
    for label in rows:
        features = each(lambda theme, piece: compare(theme.notes, piece.notes), label)
        manners = {name: each(measure, label) for name, measure in MANNERS.items()}
        unlike = [
            name.lower()
            for name, values in manners.items()
            if not usual[name] / ALIKE <= pooled(values) <= usual[name] * ALIKE
        ]
        table.add_row(
            label,
            *feature_cells(features),
            estimate(each(shared_notes, label), 1, 100),
            *(estimate(values, 1, 100) for values in manners.values()),
            ", ".join(unlike) or "nothing",
        )
    return table


def feature_cells(themes: list[list[Features]]) -> tuple[str, str, str]:
    """SS, TC and KSC. A theme's pairs are resampled together."""
    return (
        estimate([[pair.ss for pair in theme] for theme in themes], 1),
        estimate([[bar for pair in theme for bar in pair.tc] for theme in themes], 3),
        estimate([[bar for pair in theme for bar in pair.ksc] for theme in themes], 1, 100),
    )


def dial_table(themes: list[Piece], system: System) -> Table:
    themes = themes[: system.scaled(DIAL_THEMES)]
    requests = [_vary(theme, takes=1, closeness=value) for value in DIAL for theme in themes]
    answers = iter(system.answer(requests, "Turning the dial"))
    shares = [[shared_notes(theme, *next(answers)) for theme in themes] for _ in DIAL]
    table = new_table(f"One take of each of {len(themes)} themes", "Closeness", *map(str, DIAL))
    table.add_row("Notes shared, %", *(estimate(step, 0, 100) for step in shares))
    return table


def restyling_table(themes: list[Piece], system: System) -> Table:
    """The styles take turns over the themes. Themes as they came show what chance gives."""
    themes = themes[: system.scaled(RESTYLED_THEMES)]
    columns = "Recognised, %", "The theme itself, %", "Melody kept, %"
    table = new_table(f"{len(themes)} themes restyled, keeping the melody", "Styles", *columns)
    for family in ("emotions", "pianists"):
        names = FAMILIES[family]
        asked = [names[index % len(names)] for index in range(len(themes))]
        requests = [_vary(t, style=s, keep=("melody",)) for t, s in zip(themes, asked, strict=True)]
        answers = system.answer(requests, f"Restyling as {family}")
        restyled, untouched, kept = defaultdict(list), defaultdict(list), []
        for request, name, pieces in zip(requests, asked, answers, strict=True):
            restyled[name].append(pieces)
            untouched[name].append([request.passage])
            kept.append([melody_kept(request.passage, piece) for piece in pieces])
        cells = (style.accuracy(style.verdicts(music, names)) for music in (restyled, untouched))
        table.add_row(family, *cells, estimate(kept, 1, 100))
    return table


def _vary(
    theme: Piece,
    takes: int = 4,
    closeness: float = DEFAULT_CLOSENESS,
    style: str | None = None,
    keep: tuple[str, ...] = (),
) -> Vary:
    return Vary(
        theme=Theme("theme", theme), takes=takes, closeness=closeness, style=style, keep=keep
    )


def _with_octave_jumps(theme: Piece, rng: np.random.Generator) -> Piece:
    jumps = rng.choice([-12, 12], len(theme.notes)) * (rng.random(len(theme.notes)) < OCTAVE_JUMPS)
    return theme.with_notes(ordered(edited(theme.notes, pitch=theme.notes["pitch"] + jumps)))
