"""Teach the studio model a user's style, and find that style again."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress

from safetensors import SafetensorError, safe_open

from core.errors import InputError
from core.learn import library
from core.learn.adapter import Adapted, fit, merged, nearest_style
from core.learn.habits import BARS, any_habits
from core.learn.song import Song, tidied
from core.limits import MAX_STYLE_PIECES
from core.models.contents import Contents
from core.models.weights import write_tensors
from core.music.read import read_theme
from core.music.theme import Theme

ADAPTER_NAME = "adapter.safetensors"
FEWEST_NOTES = 32
CHOOSING = 0.08
"""The share of a lesson that goes on finding the nearest built-in style."""
Report = Callable[[float], None]


def teach(name: str, themes: Sequence[Theme], weights: Contents, report: Report) -> None:
    """Add these pieces to the style, which need not exist yet, and fit it."""
    check_lesson(name, themes)
    library.add_pieces(name, (theme.piece for theme in themes))
    taught(name, weights, report)


def check_lesson(name: str, themes: Sequence[Theme]) -> None:
    library.check_name(name)
    if not themes or len(themes) + len(library.pieces_of(name)) > MAX_STYLE_PIECES:
        raise InputError(f"a style is learned from 1 to {MAX_STYLE_PIECES} pieces")
    for theme in themes:
        song_of(theme)


def taught(name: str, weights: Contents, report: Report) -> Adapted:
    """The style's adapter is used if it was fitted to these very pieces and weights."""
    paths, model = library.pieces_of(name), weights.model
    songs, cache = [song_of(read_theme(path)) for path in paths], paths[0].with_name(ADAPTER_NAME)
    digest = hashlib.sha256(model.pitch_head.weight.detach().cpu().numpy().tobytes())
    for path in paths:
        digest.update(path.read_bytes())
    with suppress(OSError, SafetensorError, KeyError, ValueError), safe_open(cache, "pt") as file:
        about = json.loads((file.metadata() or {})["about"])
        if about["fitted_to"] == digest.hexdigest():
            factors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
            return Adapted(merged(model, factors), about["nearest"], any_habits(songs))

    nearest = nearest_style(model, songs, lambda share: report(CHOOSING * share))
    factors = fit(model, songs, nearest, lambda share: report(1 - (1 - CHOOSING) * (1 - share)))
    with suppress(OSError):  # without its cache a style is slow, and no worse
        write_tensors(
            cache, factors, {"about": {"fitted_to": digest.hexdigest(), "nearest": nearest}}
        )
    return Adapted(merged(model, factors), nearest, any_habits(songs))


def song_of(theme: Theme) -> Song:
    piece = theme.piece
    played = piece.notes["velocity"].std() > 3 and len(set(piece.notes["velocity"])) > 8
    song = tidied(
        Song("own", theme.name, piece, played=played, phrases=((piece.first_bar, piece.bars),))
    )
    notes, bars = song.piece.notes, song.piece.grid.bar_at(song.piece.notes["onset"])
    if len(set(bars)) < BARS // 2 or len(notes) < max(FEWEST_NOTES, len(song.piece.metres)):
        raise InputError(
            f"{theme.name}: it is too slight to learn from; a piece needs {BARS // 2} bars, "
            f"{FEWEST_NOTES} notes, and as many notes as bars"
        )
    return song
