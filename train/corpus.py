"""The corpus: every song, quantised, in one file that needs only numpy to read."""

import json
from dataclasses import fields
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from core.errors import InputError
from core.learn.song import Song
from core.music.metre import Metre
from core.music.notes import NOTE
from core.music.piece import Piece, Tempo

CORPUS_NAME, PAPER_CORPUS_NAME = "corpus.npz", "corpus-paper.npz"
"""The second holds EMOPIA and Pianist8 as the style paper read them."""
PAIRS_NAME = "pairs.npz"
"""Themes, each followed by its variations under the same name."""
PAIRS_FOLDER = "ritornello-pairs"
"""The same as MIDI files. It is never read as data."""
PAPER_QPM = 96
"""It gives that corpus back the speed at which it was played."""
OWN = "own"
"""The source of songs from a user's folder."""


_DETAILS = [field.name for field in fields(Song) if field.name != "piece"]


def write_corpus(songs: list[Song], path: Path) -> None:
    """Store the songs column by column, onsets as differences, which compresses well."""
    notes = np.concatenate([song.piece.notes for song in songs])
    index = [
        {name: getattr(song, name) for name in _DETAILS}
        | {"notes": len(song.piece.notes), "bars": len(song.piece.metres), "qpm": song.piece.qpm}
        for song in songs
    ]
    metres = [(metre.count, metre.unit) for song in songs for metre in song.piece.metres]
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        np.savez_compressed(
            file,
            index=np.frombuffer(json.dumps(index).encode(), np.uint8),
            metres=np.array(metres, np.uint16),
            onset=np.diff(notes["onset"], prepend=0).astype(np.int32),
            length=notes["length"].clip(max=65535).astype(np.uint16),
            pitch=notes["pitch"].astype(np.uint8),
            velocity=notes["velocity"].astype(np.uint8),
        )
    partial.replace(path)


def read_corpus(path: Path, name: str = CORPUS_NAME) -> list[Song]:
    """Read a corpus file, or the one in a data folder."""
    path = path / name if path.is_dir() else path
    try:
        with np.load(path) as file:
            index = json.loads(file["index"].tobytes())
            kinds, kind_of_bar = np.unique(file["metres"], axis=0, return_inverse=True)
            notes = np.zeros(sum(entry["notes"] for entry in index), NOTE)
            notes["onset"] = file["onset"].cumsum()
            for column in ("length", "pitch", "velocity"):
                notes[column] = file[column]
    except (OSError, BadZipFile, KeyError, ValueError, EOFError) as error:
        if name == PAIRS_NAME:
            raise InputError(f"{path}: no pairs are here; `data pairs` extracts them") from error
        source = (
            "the raw EMOPIA or Pianist8"
            if name == PAPER_CORPUS_NAME
            else "EMOPIA+ and the others, or your styles"
        )
        raise InputError(
            f"{path}: no corpus is here; `data prepare` makes it from {source}"
        ) from error

    metres = [Metre(*kind) for kind in kinds.tolist()]
    songs, note, bar = [], 0, 0
    for entry in index:
        piece = Piece(
            notes[note : note + entry["notes"]],
            tuple(metres[kind] for kind in kind_of_bar[bar : bar + entry["bars"]]),
            (Tempo(0, entry["qpm"]),) if entry["qpm"] else (),
        )
        entry["phrases"] = tuple(map(tuple, entry["phrases"]))
        songs.append(Song(piece=piece, **{name: entry[name] for name in _DETAILS}))
        note, bar = note + entry["notes"], bar + entry["bars"]
    return songs
