"""POP909, on the bars of Dai, Zhang and Dannenberg's phrase annotations."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from core.learn.song import Song
from core.music.metre import QUARTER, Ints, Metre
from core.music.notes import edited, ordered
from core.music.piece import EARLY, Piece, Tempo
from train.datasets.files import DataFolder, Job, read_as_stored, read_table

BARS = Path(__file__).with_name("pop909_bars.csv")
"""Where each song's first annotated bar starts, and its bars' beats, in runs: 70x4 is 70 bars of
four. They were found by fitting the annotators' melody and chords to the MIDI files."""


class Phrase(NamedTuple):
    label: str
    """Repeats share a letter. Capitals have a melody; X and x never repeat."""
    start: int
    bars: int


class Files(NamedTuple):
    midi: Path
    labels: Path
    alignment: dict[str, str]


def files(data: DataFolder, partly: bool = False) -> Iterator[Files]:
    """A missing file is refused. If the set may be `partly` there, only reading it fails."""
    midis, labels = data.find(r"POP909/(\d+)/\1\.mid"), data.find(r"POP909/(\d+)/human_label1\.txt")
    for row in read_table(BARS) if midis or labels else ():
        name = row["song"]
        wanted = (midis, f"POP909/{name}/{name}.mid"), (labels, f"POP909/{name}/human_label1.txt")
        midi, label = (
            found.get(name, data.root / what) if partly else data.need(found, name, what)
            for found, what in wanted
        )
        yield Files(midi, label, row)


def songs(data: DataFolder) -> Iterator[Job]:
    return (partial(read_song, *found) for found in files(data))


def read_phrases(path: Path) -> list[Phrase]:
    text = path.read_text(encoding="utf-8").replace("C86b8", "C8x6b8")  # a typo
    phrases, start = [], 0
    for label, bars in re.findall(r"([A-Za-z])(\d+)", text):
        phrases.append(Phrase(label, start, int(bars)))
        start += int(bars)
    return phrases


def on_even_bars(alignment: dict[str, str]) -> dict[str, str]:
    """As the variation paper read a song: bars of one length, at the offset that fits most."""
    usual, starts = int(alignment["beats_per_bar"]), _starts(alignment)
    offset = Counter((starts - usual * np.arange(len(starts))).tolist()).most_common(1)[0][0]
    zero = int(alignment["zero_tick"]) + offset * int(alignment["ppq"])
    return alignment | {"zero_tick": str(zero), "bar_beats": f"1x{usual}"}


def _starts(alignment: dict[str, str]) -> Ints:
    runs = np.array([run.split("x") for run in alignment["bar_beats"].split()], int)
    return np.r_[0, np.repeat(runs[:, 1], runs[:, 0]).cumsum()]


def read_song(midi: Path, labels: Path, alignment: dict[str, str]) -> Song:
    """Bar n of the piece is annotated bar n. The files' own metres are wrong, and are ignored."""
    stored = read_as_stored(midi)
    name, usual = alignment["song"], int(alignment["beats_per_bar"])
    starts = _starts(alignment)
    zero = round(int(alignment["zero_tick"]) / int(alignment["ppq"]) * QUARTER)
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
    phrases = tuple((phrase.start, phrase.bars) for phrase in read_phrases(labels))
    return Song("pop909", name, piece, "pop", phrases=phrases)
