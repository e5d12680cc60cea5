"""The two kinds of file that the data sets are made of."""

import csv
from pathlib import Path

from core.music.metre import bars_until
from core.music.piece import Piece
from core.music.read.midi import draft_of, open_score


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


def read_as_stored(path: Path, skip_track: str | None = None) -> Piece:
    """A MIDI file's pitched notes on the file's own grid, without the tidying that uploads get."""
    score, to_ticks = open_score(path.read_bytes())
    score.tracks = [track for track in score.tracks if track.name != skip_track]
    draft = draft_of(score, to_ticks)
    metres = tuple(bars_until(draft.notes["onset"][-1] + 1, draft.metres))
    return Piece(draft.notes, metres, tuple(draft.tempos))
