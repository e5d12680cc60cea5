"""Files for a DAW, with names that say what they are."""

import io
import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from string import punctuation
from typing import Literal
from zipfile import ZipFile

from core.generate.take import safe_stem
from core.music.piece import Piece
from core.music.write import take_midi
from core.render.audio import encode_audio
from core.score.engrave import engraved
from core.score.musicxml import to_musicxml
from webapp.records import Card, Entry
from webapp.store import theme_of

Format = Literal["mid", "wav", "mp3", "ogg", "musicxml"]
File = tuple[str, bytes]
_WORD = re.compile(rf"[^\s{re.escape(punctuation)}]+")


def file_stem(card: Card) -> str:
    """Such as greensleeves-layer-calm-A-minor-90bpm-loop-take-7."""
    key = card.facts.key.replace("#", "-sharp")
    words = _WORD.findall(f"{card.title[:40]} {card.what[:40]}".lower())
    words += [key, f"{round(card.facts.tempo, 2):g}bpm"]
    words += ["loop"] * card.facts.loops + [card.name.lower()] * (card.kind == "take")
    return safe_stem("-".join(words).replace(" ", "-"))


def exported(
    entries: Sequence[Entry], formats: Sequence[Format], layers: Sequence[Entry], font: Path
) -> list[File]:
    """`layers` are the whole sets that any of the entries belong to, which share their gain."""
    sets: dict[str, list[Piece]] = {}
    for entry in layers:
        sets.setdefault(entry[0].batch, []).append(theme_of(entry).piece)
    files: dict[str, bytes] = {}
    for entry in entries:
        card, piece = entry[0], theme_of(entry).piece
        for format in formats:
            if format == "mid":
                data = take_midi(piece, card.order.options() if card.order else None)
            elif format == "musicxml":
                data = to_musicxml(piece, card.title)
            else:
                data = encode_audio(piece, format, sets.get(card.batch, ()), font)
            names = (f"{file_stem(card)}{f'-{n}' * (n > 1)}.{format}" for n in count(1))
            files[next(name for name in names if name not in files)] = data
    return list(files.items())


def zipped(files: Sequence[File]) -> bytes:
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, data in files:
            archive.writestr(name, data)
    return buffer.getvalue()


def score_pages(entry: Entry, width: int) -> list[str]:
    return engraved(theme_of(entry).piece, width)
