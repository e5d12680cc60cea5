"""POP909, on the bars of Dai, Zhang and Dannenberg's phrase annotations."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from core.music.metre import QUARTER, Metre
from core.music.notes import edited, ordered
from core.music.piece import EARLY, Piece, Tempo
from train.corpus import Song
from train.datasets.files import read_as_stored, read_table


class Phrase(NamedTuple):
    label: str
    """Repeats share a letter. Capitals have a melody; X and x never repeat."""
    start: int
    bars: int


def songs(folder: Path) -> Iterator[Callable[[], Song]]:
    for row in read_table(folder / "bar_alignment.csv"):
        yield partial(read_song, folder, row)


def read_phrases(folder: Path, name: str) -> list[Phrase]:
    text = (folder / "POP909" / name / "human_label1.txt").read_text(encoding="utf-8")
    phrases, start = [], 0
    for label, bars in re.findall(r"([A-Za-z])(\d+)", text.replace("C86b8", "C8x6b8")):  # a typo
        phrases.append(Phrase(label, start, int(bars)))
        start += int(bars)
    return phrases


def read_song(folder: Path, alignment: dict[str, str]) -> Song:
    """Bar n of the piece is annotated bar n. The files' own metres are wrong, and are ignored."""
    name, usual = alignment["song"], int(alignment["beats_per_bar"])
    stored = read_as_stored(folder / "POP909" / name / f"{name}.mid")
    starts = np.array(alignment["bar_start_beats"].split(), int)
    zero = round((int(alignment["first_beat_tick"]) / int(alignment["ppq"]) + starts[0]) * QUARTER)
    notes = stored.notes[stored.notes["onset"] >= zero - EARLY]
    notes = ordered(edited(notes, onset=(notes["onset"] - zero).clip(0)))

    # Where the annotation skips or pads a bar, that bar takes up the slack.
    counts, now = [], starts[0]
    for start in starts[1:]:
        counts.append(int(np.clip(start - now, 1, 32)))
        now += counts[-1]
    while sum(counts) * QUARTER <= notes["onset"][-1]:
        counts.append(usual)
    qpm = 60 * stored.end / QUARTER / float(stored.seconds_at(stored.end))
    piece = Piece(notes, tuple(Metre(count, 4) for count in counts), (Tempo(0, qpm),))
    phrases = tuple((phrase.start, phrase.bars) for phrase in read_phrases(folder, name))
    return Song("pop909", name, piece, "pop", phrases=phrases)
