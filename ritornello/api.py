"""The Python API. Bad input raises `InputError`, whose message names the cause.

Tempos are in quarter notes a minute. `on_progress` is called with the share that is done.
"""

import re
from collections.abc import Callable, Iterable
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from core.errors import InputError
from core.generate.checks import parse_bar_range
from core.generate.form import parse_form, parse_path
from core.generate.request import (
    DEFAULT_CLOSENESS,
    DEFAULT_TAKES,
    Compose,
    Request,
    Vary,
    fresh_seed,
)
from core.generate.reworking import REDO_CLOSENESS, Continue, Layers, Redo, Suite
from core.generate.take import Take
from core.learn.library import own_styles
from core.music.keys import Key
from core.music.metre import Metre
from core.music.read import parse_theme, read_theme
from core.music.theme import Theme
from core.styles import STYLES

if TYPE_CHECKING:
    from pretty_midi import PrettyMIDI

ThemeLike: TypeAlias = "str | PathLike[str] | bytes | PrettyMIDI | Theme | Take"
Names: TypeAlias = str | Iterable[str]
"""A list, or one string with commas."""
BarRange: TypeAlias = str | int | tuple[int, int]
"""Such as "5-8" or (5, 8)."""
Progress: TypeAlias = Callable[[float], None] | None


def read(theme: ThemeLike) -> Theme:
    """Read a MIDI, MusicXML, MXL or ABC file, such a file's bytes, a `PrettyMIDI` or a take."""
    if isinstance(theme, Theme):
        return theme
    if isinstance(theme, Take):
        return Theme(f"{theme.stem}-{theme.number}.mid", theme.piece)
    if isinstance(theme, str | PathLike):
        return read_theme(Path(theme))
    if isinstance(theme, bytes):
        return parse_theme(theme, "theme")

    from pretty_midi import PrettyMIDI

    if not isinstance(theme, PrettyMIDI):
        raise InputError(
            f"a theme is a path, bytes, a PrettyMIDI or a take, not {type(theme).__name__}"
        )
    buffer = BytesIO()
    theme.write(buffer)
    return parse_theme(buffer.getvalue(), "theme")


def inspect(theme: ThemeLike) -> dict[str, Any]:
    """How a theme is read: its key, bars, metres, tempo, notes, pickup, and what was left out."""
    return read(theme).summary()


def styles() -> list[str]:
    """The built-in styles, and then your own."""
    return [*STYLES, *own_styles()]


def compose(
    style: str | None = None,
    *,
    bars: int | None = None,
    seconds: float | None = None,
    key: str | None = None,
    tempo: float | None = None,
    metre: str = "4/4",
    form: str | None = None,
    chords: str | None = None,
    path: str | None = None,
    ending: str | None = None,
    takes: int = DEFAULT_TAKES,
    seed: int | None = None,
    model: str = "studio",
    on_progress: Progress = None,
) -> list[Take]:
    """New pieces in a style. Each take draws its own key and tempo unless they are given.

    `form` is like "AABA" and `chords` like "Am | F | C G | Am". `path`, such as "calm:8,tense:8",
    takes the place of a style. `ending` is "cadence", as by default, or "loop".
    """
    request = Compose(
        style=style,
        bars=bars,
        seconds=seconds,
        key=Key.parse(key) if key else None,
        qpm=tempo,
        metre=Metre.parse(metre),
        form=parse_form(form) if form else None,
        chords=chords or None,
        path=parse_path(path) if path else (),
        ending=ending,
        takes=takes,
        seed=_seed(seed),
    )
    return _generate(request, model, on_progress)


def vary(
    theme: ThemeLike,
    *,
    closeness: float = DEFAULT_CLOSENESS,
    style: str | None = None,
    keep: Names | None = None,
    melody: str | int | None = None,
    technique: str | None = None,
    bars: BarRange | None = None,
    tempo: float | None = None,
    ending: str | None = None,
    takes: int = DEFAULT_TAKES,
    seed: int | None = None,
    model: str = "studio",
    on_progress: Progress = None,
) -> list[Take]:
    """Variations that line up with the theme, bar for bar.

    `closeness` runs from 0, a free paraphrase, to 1, a light touch. `bars` picks a part of the
    theme. `keep` names any of melody, bass and harmony. `melody` is the name or number of the track
    that has the tune. `technique` is ornamented, triplets, running, simpler, bass, minor, major, or
    a new metre such as "3/4". `ending` is "cadence" or "loop"; by default it is the theme's.
    """
    request = Vary(
        **_theme_options(theme, closeness, keep, melody, bars),
        technique=technique,
        style=style,
        qpm=tempo,
        ending=ending,
        takes=takes,
        seed=_seed(seed),
    )
    return _generate(request, model, on_progress)


def redo(
    piece: ThemeLike,
    bars: BarRange,
    *,
    closeness: float = REDO_CLOSENESS,
    style: str | None = None,
    keep: Names | None = None,
    melody: str | int | None = None,
    technique: str | None = None,
    takes: int = DEFAULT_TAKES,
    seed: int | None = None,
    model: str = "studio",
    on_progress: Progress = None,
) -> list[Take]:
    """The whole piece with these bars written anew, and every other note as it was."""
    request = Redo(
        **_theme_options(piece, closeness, keep, melody, bars),
        technique=technique,
        style=style,
        takes=takes,
        seed=_seed(seed),
    )
    return _generate(request, model, on_progress)


def extend(
    piece: ThemeLike,
    *,
    bars: int | None = None,
    seconds: float | None = None,
    style: str | None = None,
    chords: str | None = None,
    takes: int = DEFAULT_TAKES,
    seed: int | None = None,
    model: str = "studio",
    on_progress: Progress = None,
) -> list[Take]:
    """The piece, continued to a cadence: by 8 more `bars`, or until it lasts `seconds` in all."""
    request = Continue(
        theme=read(piece),
        bars=bars,
        seconds=seconds,
        style=style,
        chords=chords or None,
        takes=takes,
        seed=_seed(seed),
    )
    return _generate(request, model, on_progress)


def suite(
    theme: ThemeLike,
    variations: Names,
    *,
    closeness: float = DEFAULT_CLOSENESS,
    keep: Names | None = None,
    melody: str | int | None = None,
    bars: BarRange | None = None,
    tempo: float | None = None,
    takes: int = 1,
    seed: int | None = None,
    model: str = "studio",
    on_progress: Progress = None,
) -> list[Take]:
    """The theme and its variations as one piece.

    Each of `variations` is a technique, a style, both as in "triplets+happy", or "free".
    """
    like = Vary(**_theme_options(theme, closeness, keep, melody, bars), qpm=tempo)
    request = Suite(like=like, names=_names(variations), takes=takes, seed=_seed(seed))
    return _generate(request, model, on_progress)


def layers(
    theme: ThemeLike,
    styles: Names,
    *,
    melody: str | int | None = None,
    bars: BarRange | None = None,
    tempo: float | None = None,
    ending: str | None = "loop",
    takes: int = 1,
    seed: int | None = None,
    model: str = "studio",
    on_progress: Progress = None,
) -> list[Take]:
    """The theme in each style, on one grid, tempo and chord progression, for a game to switch
    between. Each of `takes` is a set of layers, whose audio shares one gain."""
    like = Vary(
        **_theme_options(theme, DEFAULT_CLOSENESS, None, melody, bars), qpm=tempo, ending=ending
    )
    request = Layers(like=like, names=_names(styles), takes=takes, seed=_seed(seed))
    return _generate(request, model, on_progress)


def learn(name: str, pieces: Iterable[ThemeLike], *, on_progress: Progress = None) -> None:
    """Teach it a style from your pieces, or add pieces to one. `name` then works like any style."""
    several = isinstance(pieces, Iterable) and not isinstance(pieces, str | bytes)
    themes = list(map(read, pieces if several else [pieces]))

    from core.generate.systems import load_model
    from core.learn.taught import teach

    teach(name, themes, load_model("studio"), on_progress or (lambda share: None))


def _names(names: Names | None) -> tuple[str, ...]:
    if not isinstance(names, str):
        return tuple(names or ())
    return tuple(re.sub(r"\s*\+\s*", "+", names).replace(",", " ").split())


def _seed(seed: int | None) -> int:
    return fresh_seed() if seed is None else seed


def _theme_options(
    theme: ThemeLike,
    closeness: float,
    keep: Names | None,
    melody: str | int | None,
    bars: BarRange | None,
) -> dict[str, Any]:
    return {
        "theme": read(theme),
        "closeness": closeness,
        "keep": _names(keep),
        "melody": None if melody is None else str(melody),
        "bars": parse_bar_range(str(bars)) if isinstance(bars, str | int) else bars,
    }


def _generate(request: Request, model: str, on_progress: Progress) -> list[Take]:
    from core.generate.answer import generate

    return generate(request, model, on_progress)
