"""VGMIDI: piano arrangements of game music, entered as scores."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from train.corpus import Song
from train.datasets.files import read_as_stored, read_table


def songs(folder: Path) -> Iterator[Callable[[], Song]]:
    for row in read_table(folder / "index.csv"):
        if not row["duplicate_of"]:
            yield partial(_song, folder / row["path"])


def _song(path: Path) -> Song:
    """Most of these loop, so their last bar is no ending. Their phrases tend to come in fours."""
    piece = read_as_stored(path)
    phrases = ((piece.first_bar, min(piece.bars, 32)),)
    return Song("vgmidi", path.stem, piece, "game", played=False, ends=False, phrases=phrases)
