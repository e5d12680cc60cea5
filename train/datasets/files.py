"""Find the data sets' files under one folder, and read the two kinds that they are made of."""

import csv
import os
import re
from functools import cached_property, partial
from pathlib import Path

from core.errors import InputError
from core.learn.song import Song
from core.music.metre import bars_until
from core.music.piece import Piece
from core.music.read.midi import draft_of, open_score
from train.corpus import PAIRS_FOLDER

Job = partial[Song]
"""Reads one song, unquantised, from the file that is its first argument."""


class DataFolder:
    """Each data set may lie at any depth, as its own archive unpacks."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise InputError(f"{root}: there is no such folder")
        self.root = root.resolve()

    def find(self, pattern: str) -> dict[str, Path]:
        """The files whose paths end like this, in order, by the pattern's first group."""
        ending = re.compile(rf"(?:^|/)(?:{pattern})$", re.I)
        matches = filter(None, map(ending.search, self._paths))
        return dict(sorted((match[1], self.root.parent / match.string) for match in matches))

    def need(self, found: dict[str, Path], name: str, what: str) -> Path:
        if name not in found:
            raise InputError(f"{self.root}: {what} is missing")
        return found[name]

    @cached_property
    def _paths(self) -> list[str]:
        """They begin with the folder's own name, which may be a data set's."""
        paths = []
        for folder, folders, files in os.walk(self.root, followlinks=True):
            folders[:] = [n for n in folders if not n.startswith((".", "__MACOSX", PAIRS_FOLDER))]
            inside = Path(folder).relative_to(self.root.parent).as_posix()
            paths += [f"{inside}/{name}" for name in files if not name.startswith(".")]
        return paths


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


def read_as_stored(path: Path, skip_track: str | None = None) -> Piece:
    """A MIDI file's pitched notes on the file's own grid, without the tidying that uploads get."""
    try:
        score, to_ticks = open_score(path.read_bytes())
        score.tracks = [track for track in score.tracks if track.name != skip_track]
        draft = draft_of(score, to_ticks)
        if not len(draft.notes):
            raise InputError("it has no notes")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    metres = tuple(bars_until(draft.notes["onset"][-1] + 1, draft.metres))
    return Piece(draft.notes, metres, tuple(draft.tempos))
