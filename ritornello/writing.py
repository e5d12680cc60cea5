"""The commands that write music. Each passes its options, by name, to a function of the API."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Context, Option

from core.generate.request import DEFAULT_CLOSENESS, DEFAULT_TAKES, TECHNIQUE_NAMES, fresh_seed
from core.generate.reworking import REDO_CLOSENESS
from core.generate.take import Take, save_takes
from core.models.shipped import MODELS
from core.music.theme import Theme
from core.styles import STYLES
from ritornello import api
from ritornello.terminal import Device, for_each, printable, progress, tell


class Audio(StrEnum):
    MP3 = "mp3"
    WAV = "wav"
    OGG = "ogg"
    NONE = "none"


Themes = Annotated[list[Path], Argument(help="MIDI, MusicXML, MXL or ABC files.")]
Out = Annotated[Path, Option(help="The folder to write to. Nothing in it is overwritten.")]
Style = Annotated[str | None, Option(help=f"One of {', '.join(STYLES)}, or one of your own.")]
Tempo = Annotated[float | None, Option(metavar="QPM", help="Quarter notes a minute.")]
Chords = Annotated[str | None, Option(help='Such as "Am | F | C G | Am".')]
Ending = Annotated[str | None, Option(help="cadence or loop.")]
Closeness = Annotated[float, Option(help="From 0, a free paraphrase, to 1, a light touch.")]
Keep = Annotated[str, Option(help="Any of melody,bass,harmony.", show_default=False)]
Melody = Annotated[str | None, Option(metavar="TRACK", help="Its track, by name or number.")]
Technique = Annotated[
    str | None, Option(help=f"One of {', '.join(TECHNIQUE_NAMES)}, or a new metre such as 3/4.")
]
Part = Annotated[str | None, Option(help="Use only these bars, such as 5-8.")]
Takes = Annotated[int, Option(help="How many to write.")]
Seed = Annotated[int | None, Option(help="The same request and seed give the same notes.")]
Model = Annotated[str, Option(help=f"One of {', '.join(MODELS)}, or a weights file from `train`.")]
Sound = Annotated[Audio | None, Option(help="Default: mp3, or wav for a loop.")]
Score = Annotated[bool, Option("--score", help="Also write MusicXML.")]

app = typer.Typer()


@app.command()
def compose(
    context: Context,
    out: Out,
    style: Style = None,
    bars: Annotated[int | None, Option(help="The length. Default: 16.")] = None,
    seconds: Annotated[float | None, Option(help="The length, in place of --bars.")] = None,
    key: Annotated[str | None, Option(help='Such as "Eb major".')] = None,
    tempo: Tempo = None,
    metre: Annotated[str, Option(help="Such as 3/4 or 6/8.")] = "4/4",
    form: Annotated[str | None, Option(help="Such as AABA.")] = None,
    chords: Chords = None,
    path: Annotated[str | None, Option(help="Styles in turn, such as calm:8,tense:8.")] = None,
    ending: Ending = None,
    takes: Takes = DEFAULT_TAKES,
    seed: Seed = None,
    model: Model = "studio",
    audio: Sound = None,
    score: Score = False,
    device: Device = None,
) -> None:
    """Write new pieces in a style."""
    _run(api.compose, **context.params)


@app.command()
def vary(
    context: Context,
    themes: Themes,
    out: Out,
    closeness: Closeness = DEFAULT_CLOSENESS,
    style: Style = None,
    keep: Keep = "",
    melody: Melody = None,
    technique: Technique = None,
    bars: Part = None,
    tempo: Tempo = None,
    ending: Ending = None,
    takes: Takes = DEFAULT_TAKES,
    seed: Seed = None,
    model: Model = "studio",
    audio: Sound = None,
    score: Score = False,
    device: Device = None,
) -> None:
    """Write variations that line up with their theme, bar for bar."""
    _run(api.vary, **context.params)


@app.command()
def redo(
    context: Context,
    themes: Themes,
    bars: Annotated[str, Option(help="The bars to write anew, such as 5-6.")],
    out: Out,
    closeness: Closeness = REDO_CLOSENESS,
    style: Style = None,
    keep: Keep = "",
    melody: Melody = None,
    technique: Technique = None,
    takes: Takes = DEFAULT_TAKES,
    seed: Seed = None,
    model: Model = "studio",
    audio: Sound = None,
    score: Score = False,
    device: Device = None,
) -> None:
    """Write some bars of a piece anew, and keep the rest note for note."""
    _run(api.redo, **context.params)


@app.command("continue")
def extend(
    context: Context,
    themes: Themes,
    out: Out,
    bars: Annotated[int | None, Option(help="How many to add. Default: 8.")] = None,
    seconds: Annotated[float | None, Option(help="The length of the whole.")] = None,
    style: Style = None,
    chords: Chords = None,
    takes: Takes = DEFAULT_TAKES,
    seed: Seed = None,
    model: Model = "studio",
    audio: Sound = None,
    score: Score = False,
    device: Device = None,
) -> None:
    """Go on from the end of a piece, to a cadence."""
    _run(api.extend, **context.params)


@app.command()
def suite(
    context: Context,
    themes: Themes,
    variations: Annotated[str, Option(help="Such as ornamented,minor,triplets+happy,free.")],
    out: Out,
    closeness: Closeness = DEFAULT_CLOSENESS,
    keep: Keep = "",
    melody: Melody = None,
    bars: Part = None,
    tempo: Tempo = None,
    takes: Takes = 1,
    seed: Seed = None,
    model: Model = "studio",
    audio: Sound = None,
    score: Score = False,
    device: Device = None,
) -> None:
    """Write a theme and its variations as one piece."""
    _run(api.suite, **context.params)


@app.command()
def layers(
    context: Context,
    themes: Themes,
    styles: Annotated[str, Option(help="Such as calm,happy,tense.")],
    out: Out,
    melody: Melody = None,
    bars: Part = None,
    tempo: Tempo = None,
    ending: Ending = "loop",
    takes: Annotated[int, Option(help="How many sets to write.")] = 1,
    seed: Seed = None,
    model: Model = "studio",
    audio: Sound = None,
    score: Score = False,
    device: Device = None,
) -> None:
    """Write a theme in several moods that a game can switch between at any bar."""
    _run(api.layers, **context.params)


def _run(
    write: Callable[..., list[Take]],
    out: str,
    audio: str | None,
    score: bool,
    seed: int | None,
    device: str | None,
    themes: tuple[str, ...] | None = None,
    **options: Any,
) -> None:
    seed = fresh_seed() if seed is None else seed

    def answer(*given: Theme) -> None:
        with progress("Writing") as on_progress:
            takes = write(*given, seed=seed, on_progress=on_progress, **options)
        for theme in given:
            for remark in theme.remarks:
                tell(f"{theme.name}: {remark}")
        if audio == Audio.MP3 and takes[0].piece.loops:
            tell("MP3 pads both ends with silence, so it will not loop; wav and ogg do.")
        _save(takes, Path(out), Audio(audio or ("wav" if takes[0].piece.loops else "mp3")), score)

    if themes is None:
        answer()
    else:
        for_each(list(map(Path, themes)), answer)


def _save(takes: list[Take], out: Path, audio: Audio, score: bool) -> None:
    from core.render.audio import NoSynthError, load_fluidsynth

    try:
        if audio != Audio.NONE:
            load_fluidsynth()
    except NoSynthError as error:
        tell(f"Writing MIDI only: {error}")
        audio = Audio.NONE
    with progress("Saving") as on_progress:
        paths = save_takes(
            takes, out, None if audio == Audio.NONE else audio.value, score, on_progress
        )
    for take, path in zip(takes, paths, strict=True):
        print(printable(f"{path}: {take.describe()}"))
