"""Turn the data sets into one corpus file."""

import json
import multiprocessing
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from rich.console import Console
from rich.progress import track

from core.errors import InputError
from core.learn.song import Song, tidied
from core.measure.originality import INDEX_NAME, Index
from core.music.melody import top_line
from core.music.notes import HIGHEST, LOWEST
from train.corpus import CORPUS_NAME, PAPER_CORPUS_NAME, write_corpus
from train.datasets import SOURCES, own
from train.datasets.files import DataFolder, Job
from train.datasets.performances import as_in_the_style_paper

HELD_OUT = Path(__file__).with_name("held_out.json")
MIN_NOTES = 32
FEW = 50
"""Files that are read sooner than other processes would start."""
TUNE_INTERVALS = 10
SAME_TUNE = 0.1
"""Two songs are one tune when they share this much of the shorter one's melodic figures."""


def prepare(data: Path, out: Path) -> list[Song]:
    """Write the corpus, its index and, if the raw performances are there, the style paper's corpus.

    A folder that holds none of the known data sets is taken for a user's own.
    """
    folder, console = DataFolder(data), Console(stderr=True, markup=False, soft_wrap=True)
    found = {name: list(source(folder)) for name, source in SOURCES.items()}
    raw = list(as_in_the_style_paper(folder))
    jobs = list(chain(*found.values())) if raw or any(found.values()) else list(own.songs(folder))
    if not (jobs or raw):
        raise InputError(f"{data}: it has no known data set, and no subfolder of MIDI files")
    if any(found.values()) and (absent := [name for name in found if not found[name]]):
        console.print(f"Going on without {', '.join(absent)}; `data fetch` downloads them.")

    songs = [song for song in read_songs(jobs, console, strict=any(found.values())) if song]
    songs = without_leaks(songs)
    if not (songs or raw):
        raise InputError(f"{data}: none of its files can be used; each needs {MIN_NOTES} notes")
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name, corpus in ((CORPUS_NAME, songs), (PAPER_CORPUS_NAME, raw)):
            if corpus:
                write_corpus(corpus, out / name)
        Index.of(song.piece.notes for song in songs if song.split == "train").save(out / INDEX_NAME)
    except OSError as error:
        raise InputError(f"{out}: cannot write there: {error.strerror}") from error
    return songs


def read_songs(jobs: list[Job], console: Console, strict: bool = False) -> Iterator[Song | None]:
    """Each job's song, quantised and in its split. A file that cannot be read is named and
    skipped, unless that is `strict`ly refused; None stands for it, and for too short a song."""
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        read = pool.map(_tidy, jobs, chunksize=8) if len(jobs) > FEW else map(_tidy, jobs)
        for song in track(read, "Reading", len(jobs), console=console, transient=True):
            if not isinstance(song, InputError):
                yield song and replace(
                    song, split=_SPLITS.get((song.source, song.name), song.split)
                )
            elif strict:
                pool.shutdown(cancel_futures=True)
                raise song
            else:
                console.print(f"Skipped {song}")
                yield None


_SPLITS = {
    (source, name): split
    for source, splits in json.loads(HELD_OUT.read_text(encoding="utf-8")).items()
    for split, names in splits.items()
    for name in names
}


def split_of(source: str, name: str) -> str:
    """Every model obeys this: "train", "validation" or "test"."""
    return _SPLITS.get((source, name), "train")


def _tidy(job: Job) -> Song | InputError | None:
    """None for a song that is too short."""
    try:
        song = job()
    except InputError as error:
        return error
    except OSError as error:
        return InputError(f"{error.filename}: cannot open it: {error.strerror}")
    except (ValueError, LookupError, TypeError):
        return InputError(f"{job.args[0]}: it, or a file that goes with it, is damaged")
    piece, notes = song.piece, song.piece.notes
    notes = notes[(notes["pitch"] >= LOWEST) & (notes["pitch"] <= HIGHEST) & (notes["length"] > 0)]
    if len(notes) < MIN_NOTES:
        return None
    return tidied(replace(song, piece=piece.with_notes(notes)))


def _figures(song: Song) -> set[bytes]:
    """The song's distinctive runs of melodic intervals, in any key and rhythm."""
    steps = np.diff(top_line(song.piece.notes)["pitch"])
    steps = steps[steps != 0].astype(np.int8)
    if len(steps) < TUNE_INTERVALS:
        return set()
    runs = {run.tobytes() for run in sliding_window_view(steps, TUNE_INTERVALS)}
    return {run for run in runs if len(set(run)) >= 5}


def without_leaks(songs: Iterable[Song]) -> list[Song]:
    """Drop training songs that are a held-out tune under another name, or in another data set."""
    described = [(song, _figures(song)) for song in songs]
    owners = defaultdict(list)
    for index, (song, figures) in enumerate(described):
        for figure in figures if song.split != "train" else ():
            owners[figure].append(index)

    def leaks(figures: set[bytes]) -> bool:
        shared = Counter(index for figure in figures for index in owners.get(figure, ()))
        return any(
            count >= max(8, SAME_TUNE * min(len(figures), len(described[index][1])))
            for index, count in shared.items()
        )

    return [song for song, figures in described if song.split != "train" or not leaks(figures)]
