"""Store pairs: as MIDI files with an index for people, and as one corpus file for the trainer."""

import csv
import re
from collections import Counter
from pathlib import Path

from core.errors import InputError
from core.learn.song import Song
from core.music.metre import QUARTER
from core.music.write import to_midi
from train.corpus import PAIRS_NAME, write_corpus
from train.datasets.files import PAIRS_FOLDER
from train.tvar.families import Found

INDEX = "index.csv"
COLUMNS = "source split theme variation song quarter bars found_by similarity".split()  # noqa: SIM905


def write_pairs(found: list[Found], out: Path) -> Path:
    """Returns the index. A theme's file ends in _0, and its variations count on from there."""
    folder, taken, songs, rows = out / PAIRS_FOLDER, Counter[str](), [], []
    try:
        _remove_earlier(folder)
        for label, theme, variations in found:
            song = theme.song
            name = _file_name(song.name, label, taken)
            paths = [f"{song.source}/{name}_{n}.mid" for n in range(len(variations) + 1)]
            (folder / song.source).mkdir(parents=True, exist_ok=True)
            for path, passage in zip(paths, (theme, *variations), strict=True):
                with (folder / path).open("xb") as file:
                    file.write(to_midi(passage.piece))
                songs.append(Song(song.source, name, passage.piece, None, song.split, song.played))
            rows += [
                (song.source, song.split, paths[0], path, _as_text(v.song.name), v.start / QUARTER,
                 len(v.metres), "annotation" if v.annotated else "search", v.likeness(theme))
                for path, v in zip(paths[1:], variations, strict=True)
            ]  # fmt: skip
        with (folder / INDEX).open("w", encoding="utf-8-sig", newline="") as index:
            csv.writer(index).writerows([COLUMNS, *rows])
        write_corpus(songs, out / PAIRS_NAME)
    except OSError as error:
        raise InputError(f"{error.filename}: cannot write there: {error.strerror}") from error
    return folder / INDEX


def _remove_earlier(folder: Path) -> None:
    """Only the files that an earlier index lists."""
    if (folder / INDEX).exists():
        with (folder / INDEX).open(encoding="utf-8-sig", newline="") as index:
            listed = {cell for row in csv.reader(index) for cell in row[2:4]}
        for path in folder.glob("*/*.mid"):
            if path.relative_to(folder).as_posix() in listed:
                path.unlink()


def _file_name(song: str, label: str, taken: Counter[str]) -> str:
    """Safe on any system. A lower-case letter is doubled, since many ignore case."""
    name = re.sub(r"\W+", "-", re.sub(r"(?i)\.midi?$", "", song)).strip("-")[-60:]
    name = f"{name}_{label * (1 + (len(label) == 1 and label.islower()))}"
    taken[name.casefold()] += 1
    return name if taken[name.casefold()] == 1 else f"{name}+{taken[name.casefold()]}"


def _as_text(cell: str) -> str:
    """A spreadsheet would run a name that begins like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
