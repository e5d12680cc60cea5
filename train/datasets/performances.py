"""Transcribed performances: EMOPIA+, Pianist8 and Pop1K7."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from core.music.pulse import STEADY, find_pulse, on_pulse
from core.styles import EMOTIONS
from train.corpus import Song
from train.datasets.files import read_as_stored, read_table


def emopia(folder: Path) -> Iterator[Callable[[], Song]]:
    for row in read_table(folder / "emopia_plus/split.csv"):
        yield partial(_emopia_clip, folder / "emopia_plus/midis" / row["file"])


def _emopia_clip(path: Path) -> Song:
    """Clips are named like Q1_<song>_0. Their Chord track is an analysis, and was not played."""
    piece = read_as_stored(path, skip_track="Chord")
    return Song("emopia", path.name[3:14], piece, EMOTIONS[int(path.name[1]) - 1], ends=False)


def pianist8(folder: Path) -> Iterator[Callable[[], Song]]:
    for path in sorted(folder.glob("midi/*/*.mid")):
        yield partial(_pianist8_song, path)


def _pianist8_song(path: Path) -> Song:
    style = path.parent.name.lower().replace("ryuichi", "sakamoto")
    played = read_as_stored(path)
    piece = on_pulse(played, find_pulse(played, (4, 3), STEADY))
    return Song("pianist8", path.stem, piece, style, unsure_bars=True)


def pop1k7(folder: Path) -> Iterator[Callable[[], Song]]:
    for path in sorted(folder.glob("midi_synchronized/*/*.mid")):
        yield partial(_pop1k7_song, path)


def _pop1k7_song(path: Path) -> Song:
    return Song("pop1k7", path.stem, read_as_stored(path))
