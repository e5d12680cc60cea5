"""A user's own folder of MIDI files, with one subfolder for each style."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from core.learn.song import Song
from core.music.read import read_theme
from train.corpus import OWN
from train.datasets.files import DataFolder, Job

HELD_OUT_EVERY = 10


def by_style(data: DataFolder) -> dict[str, list[Path]]:
    styles = defaultdict(list)
    for path in data.find(r"(.+\.midi?)").values():
        style, *inside = path.relative_to(data.root).parts
        if inside:
            styles[style.casefold()].append(path)
    return dict(styles)


def songs(data: DataFolder) -> Iterator[Job]:
    for style, paths in by_style(data).items():
        for index, path in enumerate(paths):
            yield partial(_song, path, f"{style}/{path.stem}", style, index)


def unsorted_songs(data: DataFolder) -> Iterator[Job]:
    """Every MIDI file at any depth, without a style."""
    for index, path in enumerate(data.find(r"(.+\.midi?)").values()):
        yield partial(_song, path, path.relative_to(data.root).as_posix(), None, index)


def _song(path: Path, name: str, style: str | None, index: int) -> Song:
    """Of each ten files, the second is for validation and the last for testing."""
    split = {1: "validation", HELD_OUT_EVERY - 1: "test"}.get(index % HELD_OUT_EVERY, "train")
    return Song(OWN, name, read_theme(path).piece, style, split)
