"""The variation paper's data sets of themes and variations. Reading them needs only numpy."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from core.errors import InputError
from core.learn.song import Song
from core.music.piece import Piece
from train.corpus import PAIRS_NAME, read_corpus


class Family(NamedTuple):
    label: str
    theme: Piece
    variations: list[Piece]


def families_of(songs: Iterable[Song]) -> list[Family]:
    """From the file of pairs, where a theme's variations follow it under its name."""
    groups = groupby(songs, lambda song: song.name)
    runs = ((name, [song.piece for song in group]) for name, group in groups)
    return [Family(name, theme, variations) for name, (theme, *variations) in runs]


def prepare_pairs(data: Path) -> None:
    """Extract a folder's pairs into it."""
    from train.tvar.extraction import extract
    from train.tvar.files import write_pairs

    write_pairs(extract(data)[0], data)


def held_out_families(data: Path, source: str, split: str = "test") -> list[Family]:
    """Of "pop909" or "vgmidi"."""
    if data.is_dir() and not (data / PAIRS_NAME).exists():
        prepare_pairs(data)
    songs = read_corpus(data, PAIRS_NAME)
    if found := families_of(s for s in songs if (s.source, s.split) == (source, split)):
        return found
    raise InputError(
        f"{data}: it has no {split} pairs of {source}; `data fetch` downloads the data set, "
        "and `data pairs` extracts them"
    )
