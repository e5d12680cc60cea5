"""Store pairs: as MIDI files with an index for people, and as one corpus file for the trainer."""

import csv
import re
from collections import Counter
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from core.errors import InputError
from core.learn.song import Song
from core.music.metre import QUARTER
from core.music.notes import edited
from core.music.write import to_midi
from core.spreadsheets import as_text
from train.corpus import PAIRS_FOLDER, PAIRS_NAME, write_corpus
from train.tvar.families import Found

INDEX = "index.csv"
COLUMNS = "source split theme variation song quarter bars found_by similarity".split()  # noqa: SIM905


def write_pairs(found: list[Found], out: Path) -> Path:
    """Returns the index. An earlier folder that differs is moved aside, since it may be edited."""
    folder = out / PAIRS_FOLDER
    try:
        out.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=out) as scratch:
            songs = _write_files(found, new := Path(scratch, PAIRS_FOLDER))
            if folder.exists() and _contents(folder) != _contents(new):
                asides = (out / f"{PAIRS_FOLDER}-old-{number}" for number in count(1))
                folder.rename(next(aside for aside in asides if not aside.exists()))
            if not folder.exists():
                new.rename(folder)
        write_corpus(songs, out / PAIRS_NAME)
    except OSError as error:
        raise InputError(f"{out}: cannot write there: {error.strerror}") from error
    return folder / INDEX


def _write_files(found: list[Found], folder: Path) -> list[Song]:
    """A theme's file ends in _0, and its variations count on from there."""
    taken, songs, rows = Counter[str](), [], []
    for label, theme, variations in found:
        song = theme.song
        name = _file_name(song.name, label, taken)
        paths = [f"{song.source}/{name}_{n}.mid" for n in range(len(variations) + 1)]
        (folder / song.source).mkdir(parents=True, exist_ok=True)
        for path, piece in zip(paths, (p.piece for p in (theme, *variations)), strict=True):
            # A note that rang on would give the file another bar.
            lengths = np.minimum(piece.notes["length"], piece.end - piece.notes["onset"])
            (folder / path).write_bytes(
                to_midi(piece.with_notes(edited(piece.notes, length=lengths)))
            )
            songs.append(Song(song.source, name, piece, None, song.split, song.played))
        rows += [
            (song.source, song.split, paths[0], path, as_text(v.song.name), v.start / QUARTER,
             len(v.metres), "annotation" if v.annotated else "search", v.likeness(theme))
            for path, v in zip(paths[1:], variations, strict=True)
        ]  # fmt: skip
    with (folder / INDEX).open("w", encoding="utf-8-sig", newline="") as index:
        csv.writer(index).writerows([COLUMNS, *rows])
    return songs


def _contents(folder: Path) -> dict[Path, bytes]:
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def _file_name(song: str, label: str, taken: Counter[str]) -> str:
    """Safe on any system. A lower-case letter is doubled, since many ignore case."""
    name = re.sub(r"\W+", "-", re.sub(r"(?i)\.midi?$", "", song)).strip("-")[-60:]
    name = f"{name}_{label * (1 + (len(label) == 1 and label.islower()))}"
    taken[name.casefold()] += 1
    return name if taken[name.casefold()] == 1 else f"{name}+{taken[name.casefold()]}"
