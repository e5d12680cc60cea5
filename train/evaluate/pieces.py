"""New 16-bar pieces in each style, beside 16-bar passages of that style's real songs."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from rich.table import Table

from core.errors import InputError
from core.generate.request import DEFAULT_BARS, Compose
from core.generate.systems import load_model
from core.learn.song import Song
from core.measure.texture import (
    clashes,
    in_scale,
    leaps,
    mud,
    notes_a_second,
    onward,
    repeated_notes,
)
from core.models.judge import MAX_WORDS
from core.music.piece import Piece
from core.styles import FAMILIES
from train.evaluate import style
from train.evaluate.report import estimate, new_table
from train.evaluate.style import Music
from train.evaluate.system import System

TAKES = {"emotions": 100, "pianists": 50, "others": 12}
"""Of each style. As in the style paper, its two families get 400 each."""
PAPER_FAMILIES = ("emotions", "pianists")
PASSAGES_A_SONG = 4
TEXTURE: dict[str, tuple[Callable[[Piece], float], float]] = {
    "In one scale, %": (in_scale, 100),
    "Notes a second": (notes_a_second, 1),
    "Repeated, %": (repeated_notes, 100),
    "Leaps, %": (leaps, 100),
    "Onward, %": (onward, 100),
    "Clashes, %": (clashes, 100),
    "Mud, %": (mud, 100),
}
"""Each with the scale at which it is shown."""


def composed(system: System, families: Iterable[str]) -> Music:
    """In those of the families' styles that the model has."""
    known = load_model(system.model).model.styles
    requests = [
        Compose(style=name, takes=system.scaled(TAKES[family]))
        for family in families
        for name in FAMILIES[family]
        if name in known
    ]
    if not requests:
        raise InputError(f"{system.model}: the judge knows none of its styles")
    answers = zip(requests, system.answer(requests, "Composing"), strict=True)
    return {request.stem: [[piece] for piece in pieces] for request, pieces in answers}


def pieces_tables(songs: list[Song], split: str, system: System) -> Iterator[Table]:
    real, reference = (real_music(songs, part, passages) for part in (split, "train"))
    ours = composed(system, families_of(real))
    ours = {name: groups for name, groups in ours.items() if name in real and name in reference}
    real, reference = ({name: music[name] for name in ours} for music in (real, reference))
    yield style_table({"ours": ours, "real": real}, reference)
    yield texture_table({"ours": ours, "real": real})


def families_of(music: Music) -> dict[str, tuple[str, ...]]:
    return {family: names for family, names in FAMILIES.items() if set(names) & set(music)}


def perfect(reference: Music, system: System) -> Music:
    """What a generator that drew training passages would give: the floor for that many takes."""
    rng, drawn = np.random.default_rng(system.seed), {}
    for family, names in FAMILIES.items():
        for name in filter(reference.__contains__, names):
            pool = [piece for group in reference[name] for piece in group]
            drawn[name] = [
                [pool[i]] for i in rng.integers(len(pool), size=system.scaled(TAKES[family]))
            ]
    return drawn


def judge_table(songs: list[Song], split: str) -> Table:
    table = new_table("The judge, on real held-out songs", "Styles", "Segments", "Recognised, %")
    music = real_music(songs, split, segments)
    for family, names in families_of(music).items():
        count = sum(len(group) for name in names for group in music.get(name, []))
        table.add_row(family, str(count), style.accuracy(style.verdicts(music, names)))
    return table


def real_music(songs: list[Song], split: str, cut: Callable[[Piece], list[Piece]]) -> Music:
    """Clips of one song, like movements of one work, are one group."""
    music: dict[str, dict[str, list[Piece]]] = {}
    for song in songs:
        if song.split == split and song.style and song.piece.qpm and (found := cut(song.piece)):
            music.setdefault(song.style, {}).setdefault(song.name, []).extend(found)
    return {name: list(groups.values()) for name, groups in music.items()}


def passages(piece: Piece) -> list[Piece]:
    """A few runs of as many bars as a take has, spread over the song."""
    starts = range(0, len(piece.metres) - DEFAULT_BARS + 1, DEFAULT_BARS)
    chosen = starts[:: -(-len(starts) // PASSAGES_A_SONG) or 1]
    found = (piece.excerpt(start, start + DEFAULT_BARS) for start in chosen)
    return [passage for passage in found if len(passage.notes) >= DEFAULT_BARS]


def segments(piece: Piece, size: int = MAX_WORDS) -> list[Piece]:
    """Runs of notes, as MidiBERT is scored on. A short remainder is left out."""
    found = []
    for start in range(0, max(len(piece.notes) - size // 2 + 1, 1), size):
        notes = piece.notes[start : start + size]
        first, last = piece.grid.bar_at(notes["onset"][[0, -1]]).tolist()
        found.append(piece.with_notes(notes).excerpt(first, last + 1))
    return found


def style_table(rows: dict[str, Music], reference: Music) -> Table:
    spreads = (f"Spread of {what}, %" for what in ("density", "register", "tempo"))
    title = "Style of 16 bars, against the training songs"
    table = new_table(title, "Styles", "Music", *style.Scorer.COLUMNS, *spreads)
    for family in filter(PAPER_FAMILIES.__contains__, families_of(reference)):
        scorer = style.Scorer(reference, FAMILIES[family])
        usual = style.measured(reference, scorer.styles, style.manner)
        for label, music in rows.items():
            manners = style.measured(music, scorer.styles, style.manner)
            table.add_row(family, label, *scorer.score(music)[0], *style.spreads(manners, usual))
    return table


def texture_table(rows: dict[str, Music]) -> Table:
    table = new_table("Texture of 16 bars", "Styles", "Music", "CA, %", *TEXTURE)
    for family, names in families_of(rows["ours"]).items():
        for label, music in rows.items():
            groups = [group for name in names for group in music.get(name, [])]
            cells = [
                estimate([list(map(measure, group)) for group in groups], 1, scale)
                for measure, scale in TEXTURE.values()
            ]
            table.add_row(family, label, style.accuracy(style.verdicts(music, names)), *cells)
    return table
