"""Read a theme from MIDI, MusicXML, MXL or ABC. The content tells the format; a name is a label."""

import re
from pathlib import Path

from core.errors import InputError
from core.limits import MAX_FILE_BYTES
from core.music.read.abc import read_abc
from core.music.read.draft import Draft
from core.music.read.midi import read_midi
from core.music.read.musicxml import read_musicxml, unzip_score
from core.music.read.tidy import tidied
from core.music.theme import Theme

_AUDIO = re.compile(
    rb"(RIFF|RF64)....WAVE|FORM....AIF|ID3|OggS|fLaC|....ftyp|\xff[\xf1-\xfb]", re.S
)
# XML in UTF-16 has a zero beside every byte.
_XML = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*<")
_ABC = re.compile(rb"(^|[\r\n])[ \t]*K:")


def read_theme(path: Path, name: str | None = None) -> Theme:
    """Read a file, which messages call `name` if that is given."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{name or path}: cannot open it: {error.strerror}") from error
    return parse_theme(data, name or str(path))


def parse_theme(data: bytes, name: str) -> Theme:
    try:
        return tidied(_draft(data), name)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _draft(data: bytes) -> Draft:
    if len(data) > MAX_FILE_BYTES and not _AUDIO.match(data):
        raise InputError(f"the file is too large: the limit is {MAX_FILE_BYTES // 10**6} MB")
    if not data.strip():
        raise InputError("the file is empty")
    if _AUDIO.match(data):
        raise InputError("this is an audio recording, not MIDI; export the notes as a MIDI file")
    if data.startswith(b"PK"):
        return read_musicxml(unzip_score(data))
    if (start := data.find(b"MThd\0\0\0", 0, 4096)) >= 0:  # RMID and MacBinary put a header first
        return read_midi(data[start:])
    if _XML.match(data):
        return read_musicxml(data)
    if _ABC.search(data):
        return read_abc(data.decode("utf-8-sig", errors="replace"))
    raise InputError("this is not a MIDI file, a MusicXML score or ABC (UTF-8 text with a K: line)")
