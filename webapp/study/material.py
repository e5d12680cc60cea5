"""Choose a study's music, by its seed, from models, folders and data sets."""

import itertools
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path
from random import Random
from typing import NamedTuple, TypeVar

from core.errors import InputError
from core.generate.checks import check_choice
from core.generate.request import Compose, Request, Vary
from core.models.shipped import MODELS
from core.music.piece import Piece
from core.music.read import read_theme
from core.music.theme import Theme
from webapp.study.design import MAX_GROUPS, PEOPLE, TVAR, Design

NOTE_FILES = (".mid", ".midi", ".musicxml", ".mxl", ".xml", ".abc")
AUDIO_FILES = (".wav", ".flac", ".aif", ".aiff", ".ogg", ".mp3")
EXAMPLE_THEMES = Path(__file__).parents[2] / "assets/themes"
DATA_SETS = {"pop909": "POP909-TVar", "vgmidi": "VGMIDI-TVar"}
LIKE_LENGTH = 0.8
"""Two pieces are of like length if the shorter is this share of the longer."""
FAST_QPM = 200
"""Models write enough bars to fill the time even at this tempo."""
ATTEMPTS = 4

T = TypeVar("T")


class Source(NamedTuple):
    music: Piece | Path
    """Notes, or a recording."""
    origin: str
    remarks: tuple[str, ...] = ()
    """What was left out or guessed in reading its file."""


@dataclass
class Material:
    """A group before it is rendered."""

    name: str
    data_set: str = ""
    style: str = ""
    theme: Source | None = None
    pieces: dict[str, Source] = field(default_factory=dict)


def choose_groups(design: Design, base: Path, data: Path | None) -> list[Material]:
    """The groups with all but what models write, and after them any spare ones for examples."""
    rng = Random(design.seed)
    folders = {s.name: _files(base, s.folder, s.name) for s in design.systems if s.folder}
    if design.styles:
        groups = [Material(name, style=style) for name, style in _rounds(design.styles, design)]
    elif design.themes == TVAR and data:
        groups = _held_out(design, data, rng)
    elif design.themes == TVAR:
        themes = {path.stem: _source(path) for path in sorted(EXAMPLE_THEMES.iterdir())}
        rounds = _rounds(_shuffled(list(themes), rng), design)
        groups = [Material(name, theme=themes[theme]) for name, theme in rounds]
    elif design.themes:
        paths = _some(list(_files(base, design.themes, "themes").values()), design.groups, rng)
        groups = [Material(path.stem, theme=_source(path)) for path in paths]
    else:
        paths = list({key: p for files in folders.values() for key, p in files.items()}.values())
        groups = [Material(path.stem) for path in _some(paths, design.groups, rng)]

    for group in groups[: design.groups or None]:
        for system, files in folders.items():
            if _key(group.name) not in files:
                raise InputError(f"systems: the folder of {system} has no file named {group.name}")
            group.pieces[system] = _source(files[_key(group.name)])
    return groups


def _rounds(items: Sequence[str], design: Design) -> Iterator[tuple[str, str]]:
    """Each group's name and item, going round the items: sad-1, calm-1, sad-2, ..."""
    for index in range(design.groups or len(items)):
        turn, place = divmod(index, len(items))
        yield f"{items[place]}-{turn + 1}", items[place]


def models_of(design: Design, base: Path) -> dict[str, str]:
    """The name or weights file of each system that is a model."""
    writers = (system for system in design.systems if system.model not in ("", PEOPLE))
    return {system.name: _model(system.model, base) for system in writers}


def written(design: Design, models: dict[str, str], group: Material, number: int) -> Material:
    """The group with each model's piece: its first take that is long enough, or its longest."""
    for system, model in models.items():
        from core.generate.answer import generate

        takes = []
        for attempt in range(ATTEMPTS):
            seed = (design.seed * MAX_GROUPS + number) * ATTEMPTS + attempt
            request, wanted = _request(design, group, seed)
            try:
                takes += generate(request, model)
            except InputError as error:
                raise InputError(f"systems: {system}: {error}") from error
            if _seconds(takes[-1].piece) >= LIKE_LENGTH * wanted:
                break
        take = max(takes, key=lambda take: _seconds(take.piece))
        group.pieces[system] = Source(take.piece, f"{Path(model).name}, seed {take.seed}")
    return group


def _model(name: str, base: Path) -> str:
    if name not in MODELS and (base / name).is_file():
        return str(base / name)
    try:
        check_choice("model", name, MODELS)
    except InputError as error:
        raise InputError(f"systems: {error}") from error
    return name


def _request(design: Design, group: Material, seed: int) -> tuple[Request, float]:
    """What a model is asked for, and how many seconds of it are wanted."""
    if group.theme is None:
        bars = ceil(design.seconds * FAST_QPM / 240)
        return Compose(style=group.style, bars=bars, takes=1, seed=seed), design.seconds
    piece = group.theme.music
    if isinstance(piece, Path):
        raise InputError(f"{group.theme.origin}: a model needs a theme's notes, not a recording")
    starts = piece.seconds_at(piece.grid.barlines[piece.first_bar : -1])
    heard = int((starts < starts[0] + design.seconds).sum())
    part = (1, heard) if heard < piece.bars else None
    request = Vary(theme=Theme(group.name, piece), bars=part, takes=1, seed=seed)
    return request, min(design.seconds, _seconds(piece))


def _seconds(piece: Piece) -> float:
    return piece.seconds - float(piece.seconds_at(piece.notes["onset"][0]))


def _held_out(design: Design, data: Path, rng: Random) -> list[Material]:
    """Equally many themes from each data set, from as many songs as can be, and long ones first."""
    from train.tvar import held_out_families

    people = [system.name for system in design.systems if system.model == PEOPLE]
    wanted, columns = design.groups + design.examples, []
    for index, (source, data_set) in enumerate(DATA_SETS.items()):
        pairs = [
            (family, max(_shuffled(family.variations, rng), key=lambda v: _fill(design, v)))
            for family in _shuffled(held_out_families(data, source), rng)
            if family.variations
        ]
        pairs.sort(key=lambda pair: -min(_fill(design, pair[0].theme), _fill(design, pair[1])))
        turns: dict[str, Iterator[int]] = defaultdict(itertools.count)
        pairs.sort(key=lambda pair: next(turns[pair[0].label.rpartition("_")[0]]))
        count = len(range(index, wanted, len(DATA_SETS)))
        if len(pairs) < count:
            raise InputError(f"groups: {data} has {len(pairs)} themes of {data_set}, not {count}")
        columns.append(
            [
                Material(
                    family.label,
                    data_set,
                    theme=Source(family.theme, f"{data_set}, {family.label}"),
                    pieces=dict.fromkeys(
                        people or [PEOPLE], Source(variation, f"{data_set}, {family.label}")
                    ),
                )
                for family, variation in pairs[:count]
            ]
        )
    return [columns[index % len(columns)][index // len(columns)] for index in range(wanted)]


def _fill(design: Design, piece: Piece) -> float:
    return min(_seconds(piece), LIKE_LENGTH * design.seconds)


def _shuffled(items: Sequence[T], rng: Random) -> list[T]:
    return rng.sample(items, len(items))


def _some(paths: list[Path], count: int, rng: Random) -> list[Path]:
    if count > len(paths):
        raise InputError(f"groups: it is {count}, but the files have only {len(paths)} names")
    if (count or len(paths)) > MAX_GROUPS:
        raise InputError(f"groups: say how many of the files to use, up to {MAX_GROUPS}")
    paths = sorted(paths, key=lambda path: _key(path.stem))
    return [paths[index] for index in sorted(rng.sample(range(len(paths)), count or len(paths)))]


def _key(stem: str) -> str:
    """One name, however a file system spells it."""
    return unicodedata.normalize("NFC", stem).strip().casefold()


def _files(base: Path, folder: str, owner: str) -> dict[str, Path]:
    """By name. Where there are both notes and a recording of one name, the notes are used."""
    try:
        paths = sorted(p for p in (base / folder).iterdir() if p.name[0] != ".")
    except OSError as error:
        raise InputError(f"{owner}: cannot open the folder {folder}: {error.strerror}") from error
    files: dict[str, Path] = {}
    for suffixes in (AUDIO_FILES, NOTE_FILES[2:], NOTE_FILES[:2]):
        found: dict[str, Path] = {}
        for path in (path for path in paths if path.suffix.lower() in suffixes):
            if (other := found.setdefault(_key(path.stem), path)) != path:
                raise InputError(f"{folder}: {other.name} and {path.name} have one name; keep one")
        files |= found
    if not files:
        kinds = ", ".join(NOTE_FILES + AUDIO_FILES)
        raise InputError(f"{owner}: the folder {folder} has no file that ends in {kinds}")
    return files


def _source(path: Path) -> Source:
    name = f"{path.parent.name}/{path.name}"
    if path.suffix.lower() in AUDIO_FILES:
        return Source(path, name)
    theme = read_theme(path, name)
    return Source(theme.piece, name, theme.remarks)
