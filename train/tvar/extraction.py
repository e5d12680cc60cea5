"""Extract POP909-TVar and VGMIDI-TVar, or the pairs in a user's own folder."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import track

from core.errors import InputError
from core.learn.song import Song
from core.measure.fingerprint import points_of
from core.measure.search import Corpus, prepared
from core.music.metre import COMMON_TIME
from train.corpus import OWN
from train.datasets import own, pop909, vgmidi
from train.datasets.files import DataFolder
from train.datasets.pop909 import Phrase
from train.prepare import read_songs, without_leaks
from train.tvar.families import (
    PUBLISHED,
    Bounds,
    Found,
    calibrate,
    from_annotations,
    from_windows,
    statements,
)

LEFT_OUT = "left out"
"""The split of a training song that is a held-out tune under another name."""


def extract(data: Path) -> tuple[list[Found], Bounds | None]:
    """The families, and the bounds that POP909 calibrates. Without it the paper's are used."""
    folder, console = DataFolder(data), Console(stderr=True, markup=False, soft_wrap=True)
    annotated = list(pop909.files(folder, partly=True))
    labels = {files.alignment["song"]: files.labels for files in annotated}
    jobs = [partial(pop909.read_song, *files) for files in annotated]
    jobs = [*jobs, *vgmidi.songs(folder)] or list(own.unsorted_songs(folder))
    if not jobs:
        raise InputError(f"{data}: it has no MIDI files")
    songs = [song for song in read_songs(jobs, console) if song]
    sound = set(map(id, without_leaks(songs)))
    songs = [song if id(song) in sound else replace(song, split=LEFT_OUT) for song in songs]

    found: list[Found] = []
    bounds = None
    if pop := [song for song in songs if song.source == "pop909"]:
        found, bounds = pop909_tvar(
            pop, [pop909.read_phrases(labels[song.name]) for song in pop], console
        )
    windowed = [
        song
        for song in songs
        if song.source == OWN or (song.source == "vgmidi" and _in_common_time(song))
    ]
    for song in track(windowed, "Sliding windows", console=console, transient=True):
        try:
            corpus = Corpus([prepared(points_of(song.piece.notes))])
            found += list(from_windows(song, corpus, (bounds or PUBLISHED).upper))
        except InputError as error:
            console.print(f"Skipped {song.name}: {error}")
    if not found:
        raise InputError(f"{data}: no piece in it has eight bars that come back varied")
    return found, bounds


def pop909_tvar(
    songs: list[Song], phrases: list[list[Phrase]], console: Console
) -> tuple[list[Found], Bounds]:
    def each(label: str) -> Iterator[int]:
        return iter(track(range(len(songs)), label, console=console, transient=True))

    repeats = list(map(statements, songs, phrases))
    bounds = calibrate(passages for n in each("Calibrating") for passages in repeats[n].values())
    corpus = Corpus(prepared(points_of(songs[n].piece.notes)) for n in each("Indexing"))
    return [
        family
        for n in each("Searching")
        for family in from_annotations(n, repeats[n], songs, corpus, bounds)
    ], bounds


def _in_common_time(song: Song) -> bool:
    return set(song.piece.metres[song.piece.first_bar :]) == {COMMON_TIME}
